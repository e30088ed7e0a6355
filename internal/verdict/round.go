package verdict

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// How many names of a list are kept, and how many characters of each.
const (
	maxListed     = 1000
	maxNameLength = 300
)

// A round is one verification. It makes only the runs that its verdict needs, since any run may have side effects.
type round struct {
	*Judge
	start *start

	choice   choice
	commands []string // those of the usual ones that have run
	evidence []*evidence
	// ofNewPackages is the evidence that needs no comparing, since nothing was there before.
	ofNewPackages []*evidence
	findings      findings

	differences *past.Differences // nil if they are not known
	touched     *touchedTests

	earlyOldTests, earlyOldCode *headStart
	spares                      *claim
}

func (r *round) play(ctx context.Context) (*Result, error) {
	began := time.Now()
	steps := []func(context.Context) error{
		r.prepare, r.runNow, r.findChanges, r.learnBaseline, r.runAgain, r.runAsWritten, r.weigh, r.runOnOldCode,
	}
	defer func() {
		r.earlyOldTests.stop()
		r.earlyOldCode.stop()
		r.spares.release()
		r.start.standby.stop()
	}()
	for _, step := range steps {
		err := step(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.findings.Flaky) == 0 && r.differences != nil && !r.differences.OnlyTests {
		r.remember(r.firstRuns(), began)
	}
	return r.result(), nil
}

// prepare chooses the commands, and gives a head start to the runs that can be sealed.
func (r *round) prepare(ctx context.Context) error {
	var differences *past.Differences
	if r.start.past != nil {
		differences, _ = r.start.past(ctx) // findChanges tells of a failure
	}
	r.choice = r.chooseCommands(differences)
	r.findings.Unaffected = r.choice.unaffected
	for _, command := range r.choice.orphaned {
		r.findings.doubt("`%s` did not run, since its package is gone.", command)
	}
	if differences == nil || len(differences.Paths()) == 0 || !r.opts.Stager.CanSeal(r.runner.World()) {
		return nil
	}

	baseline := r.start.baseline
	if !differences.OnlyTests {
		baseline.startSealed(r.choice.usual)
	}
	sides := r.sealedSides(differences, r.choice.usual)
	if len(sides) == 0 {
		return nil
	}
	r.spares = r.start.standby.claim()
	r.earlyOldTests = r.startSide(sides[0], r.spares, nil)
	if len(sides) > 1 {
		r.earlyOldCode = r.startSide(sides[1], r.spares, baseline.sealed)
	}
	return nil
}

// runNow runs the commands in the project. It goes on after a failure, which may turn out to be an old one.
func (r *round) runNow(ctx context.Context) error {
	all := slices.Concat(r.choice.usual, r.choice.added)
	for i, command := range all {
		trial := runner.Trial{Verify: event.Verify{Command: command}, Stage: r.edited.subject()}
		judged, err := r.judge(ctx, trial)
		if err != nil {
			return err
		}
		e := &evidence{now: newRun(judged), isRequired: r.IsRequired(command)}
		if i < len(r.choice.usual) {
			r.commands = append(r.commands, command)
			r.evidence = append(r.evidence, e)
		} else {
			e.before = &run{Report: new(testrun.Report), command: command}
			r.ofNewPackages = append(r.ofNewPackages, e)
		}
		isSettled := e.now.Status != 0 && (e.isRequired || e.now.isBroken())
		judged.Verdict.Final = isSettled || i == len(all)-1
		if err := r.runner.Record(judged.Verdict); err != nil || isSettled {
			return err
		}
	}
	return nil
}

func (r *round) firstRuns() map[string]*run {
	runs := map[string]*run{}
	for _, e := range r.evidence {
		runs[e.now.command] = e.now
	}
	return runs
}

// findChanges comes after the first runs, since those can rewrite tests too.
func (r *round) findChanges(ctx context.Context) error {
	r.touched = new(touchedTests)
	if r.start.past == nil {
		return nil
	}
	differences, err := r.start.past(ctx)
	if err != nil {
		r.findings.doubt("It is not known whether the tests were changed: %v.", err)
		return nil
	}
	r.differences = differences
	r.touched = r.sortChanges(differences)
	r.findings.TestFiles = r.touched.suspects()
	return nil
}

// learnBaseline takes what comes at no risk. It runs the baseline under the whole grant only if something is amiss.
func (r *round) learnBaseline(ctx context.Context) error {
	if r.differences != nil && !r.differences.OnlyTests && len(r.differences.Paths()) == 0 {
		for _, e := range r.evidence {
			e.before = e.now
		}
		return nil
	}

	baseline := r.start.baseline
	if err := baseline.awaitSealed(ctx, r.commands); err != nil {
		return err
	}
	lastAmiss := -1
	for i, e := range r.evidence {
		e.before = baseline.of(e.now.command)
		ranNoTest := len(e.now.Runners) > 0 && !e.now.ranAny()
		if !e.now.isClean() || ranNoTest || r.touched.any() || len(r.touched.examples) > 0 {
			lastAmiss = i
		}
	}
	if lastAmiss < 0 {
		return nil
	}
	if err := baseline.establish(ctx, r.commands[:lastAmiss+1]); err != nil {
		r.findings.remark("There is no baseline to compare with: %v.", err)
	}
	for _, e := range r.evidence {
		e.before = baseline.of(e.now.command)
	}
	return nil
}

func (r *round) runAgain(ctx context.Context) (err error) {
	for _, e := range slices.Concat(r.evidence, r.ofNewPackages) {
		if !e.isWorthRepeating() {
			continue
		}
		// A test that failed for want of time must have the machine to itself.
		r.earlyOldTests.await(ctx)
		r.earlyOldCode.stop()
		again := event.Verify{Command: e.now.command, Extra: event.Again}
		e.again, err = r.run(ctx, runner.Trial{Verify: again, Stage: r.edited.subject()}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) runAsWritten(ctx context.Context) error {
	isBroken := slices.ContainsFunc(r.evidence, func(e *evidence) bool { return e.now.isBroken() && e.now.Status != 0 })
	if !r.touched.any() || isBroken {
		return nil
	}
	if err := r.tryAsWritten(ctx); err != nil {
		r.findings.remark("The tests could not be run as they were written: %v.", err)
		r.findings.TestsChanged = r.touched.suspects()
	}
	return nil
}

func (r *round) tryAsWritten(ctx context.Context) error {
	if r.touched.oldTestsErr != nil {
		return r.touched.oldTestsErr
	}
	// A run that was sealed, and beside others, can clear the tests. It takes one on its own to blame them.
	runs, hadHeadStart := r.earlyOldTests.await(ctx)
	isUsable := hadHeadStart && r.earlyOldTests.side.covers(r.touched.oldTests) && len(runs.rewritten) == 0
	if isUsable && r.clearsTests(runs) {
		return nil
	}
	r.earlyOldCode.await(ctx)
	runs, err := r.runSide(ctx, side{extra: event.AsWritten, edits: r.touched.oldTests, commands: r.commands}, false)
	r.useAsWritten(runs)
	if len(runs.rewritten) > 0 {
		r.findings.remark("Running the tests rewrites %s, so it cannot be run as it was written.", runs.rewritten[0])
		r.findings.TestsChanged = runs.rewritten
	}
	return err
}

func (r *round) useAsWritten(runs sideRuns) {
	for _, e := range r.evidence {
		e.asWritten = runs.byCommand[e.now.command]
	}
}

// clearsTests takes some runs of the old tests as evidence, and reports whether they show none to be changed.
func (r *round) clearsTests(runs sideRuns) bool {
	if runs.isHandicapped() {
		return false
	}
	r.useAsWritten(runs)
	var f findings
	for _, e := range r.evidence {
		e.weighTests(&f, r.touched)
	}
	return len(f.TestsChanged) == 0
}

func (r *round) weigh(context.Context) error {
	r.findings.Compared = true
	for _, e := range r.evidence {
		e.weighFailures(&r.findings)
		e.weighTests(&r.findings, r.touched)
		r.findings.Compared = r.findings.Compared && e.soundBefore() != nil
	}
	for _, e := range r.ofNewPackages {
		e.weighFailures(&r.findings)
		e.weighNewTests(&r.findings)
	}
	r.weighWithheld()
	return nil
}

// weighWithheld says if tests may have skipped themselves for want of a variable.
func (r *round) weighWithheld() {
	withheld := r.runner.World().NotGiven()
	if len(withheld) > 0 && slices.ContainsFunc(r.evidence, func(e *evidence) bool { return e.now.skipsAny() }) {
		r.findings.remark("Some tests were skipped, and the tests ran without %s. If they need it, pass --pass-env %s.",
			strings.Join(withheld, ", "), withheld[0])
	}
}

// runOnOldCode finds out whether the new tests prove anything. That can wait while the task is still failing.
func (r *round) runOnOldCode(ctx context.Context) error {
	if !r.touched.any() {
		return nil
	}
	lastWithNewTests := -1
	for i, e := range r.evidence {
		if len(e.newTests()) > 0 {
			lastWithNewTests = i
		}
	}

	var runs map[string]*run
	switch {
	case lastWithNewTests < 0 || !r.triesOldCode(r.differences) || r.touched.oldCodeErr != nil:
	case len(r.touched.oldCode) == 0:
		runs = r.firstRuns()
	case r.findings.failure == nil:
		runs = r.tryOnOldCode(ctx, r.commands[:lastWithNewTests+1])
	}
	for _, e := range r.evidence {
		e.oldCode = runs[e.now.command]
		e.weighNewTests(&r.findings)
	}
	return nil
}

// triesOldCode says no for changes that are about to land. Their task has made that run, and it sways no verdict.
func (j *Judge) triesOldCode(differences *past.Differences) bool {
	return !differences.OnlyTests && j.edited == nil
}

// tryOnOldCode returns no error, after which it is merely not known how the new tests fare.
func (r *round) tryOnOldCode(ctx context.Context, commands []string) map[string]*run {
	runs, hadHeadStart := r.earlyOldCode.await(ctx)
	if !hadHeadStart || runs.isHandicapped() {
		runs, _ = r.runSide(ctx, side{extra: event.OldCode, edits: r.touched.oldCode, commands: commands}, false)
	}
	return runs.byCommand
}

func (r *round) result() *Result {
	f := &r.findings
	f.Status = f.status()
	f.Commands = append(r.Commands(), r.choice.added...)
	result := &Result{Accepted: f.Status == event.Passed || (r.opts.AllowTestChanges && f.passesWithChangedTests())}
	if f.failure != nil {
		result.Failure = f.failure.verdict
	}
	r.shortenLists()
	result.Verification = f.Verification
	return result
}

// shortenLists makes the findings fit for the record.
func (r *round) shortenLists() {
	f := &r.findings
	// A name is redacted before it is cut, so that no half of a secret remains.
	shorten := func(name string) string { return fmt.Sprintf("%.*s", maxNameLength, r.runner.Redact(name)) }
	isCut := len(f.NewTests) > maxListed
	f.NewTests = f.NewTests[:min(len(f.NewTests), maxListed)]
	for i := range f.NewTests {
		f.NewTests[i].Name = shorten(f.NewTests[i].Name)
	}
	lists := []*[]string{
		&f.Fixed, &f.NewFailures, &f.AlreadyFailing, &f.Flaky, &f.TestsChanged, &f.TestsRemoved, &f.TestFiles,
	}
	for _, list := range lists {
		names := distinct(*list)
		isCut = isCut || len(names) > maxListed
		*list = nil
		for _, name := range names[:min(len(names), maxListed)] {
			*list = append(*list, shorten(name))
		}
	}
	for i, doubt := range f.Doubts {
		f.Doubts[i] = r.runner.Redact(doubt)
	}
	if isCut {
		f.remark("Only the first %d names of a list are given.", maxListed)
	}
}

// distinct leaves out the repeats that come of two commands running one test.
func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
