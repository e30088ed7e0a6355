package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
)

// An undoing is one undo or redo of a task. Each step goes in the journal as it is done, and the journal in memory
// follows, so that going on after an interruption is the same as going on without one.
type undoing struct {
	tools
	request Request
	journal *journal
	writer  *journalWriter
	out     *Outcome
	// isRunning says that the task's session is another process, which has not ended.
	isRunning bool
}

func (t *Tracker) newUndoing(j *journal, request Request) *undoing {
	hasBegun := func(other liveState) bool { return other.hasBegun(j.ID) }
	return &undoing{
		isRunning: slices.ContainsFunc(t.live.others(t.store.dir), hasBegun),
		tools:     t.recorder.tools,
		request:   request,
		journal:   j,
		writer:    t.store.newJournal(&j.Task),
		out:       &Outcome{Task: j.Task, request: request},
	}
}

func (u *undoing) run(ctx context.Context) (*Outcome, error) {
	defer u.writer.close()
	if err := u.planAndCarryOut(ctx); err != nil {
		return nil, u.store.explain(err)
	}
	return u.end()
}

// resume finishes the journal's plan. What has been changed meanwhile needs a new one.
func (u *undoing) resume(ctx context.Context) (*Outcome, error) {
	defer u.writer.close()
	p := u.journal.plan
	if p == nil {
		// Only the word of it is missing, unless it never began.
		if !u.request.Preview {
			os.Remove(u.store.path("undoing"))
		}
		return nil, nil
	}
	if u.request.Preview {
		u.out.add(u.store.root, p.Steps[p.done:], p.Left, p.git)
		return u.out, nil
	}
	u.request.Force = p.Force
	err := u.carryOut(ctx)
	if err == nil && u.out.HasFailed() {
		u.out.forgetFailed()
		err = u.planAndCarryOut(ctx)
	}
	if err != nil {
		return nil, u.store.explain(err)
	}
	return u.end()
}

func (u *undoing) end() (*Outcome, error) {
	if u.request.Preview {
		return u.out, nil
	}
	u.doors.shut()
	if u.out.HasFailed() {
		return u.out, fmt.Errorf("%w; mend the cause and run the same command again", ErrIncomplete)
	}
	if !u.out.isComplete() {
		return u.out, fmt.Errorf("%w; the lines that start with 'leave' say what is left, and why", ErrIncomplete)
	}
	return u.out, nil
}

func (u *undoing) planAndCarryOut(ctx context.Context) error {
	p, err := u.plan(ctx)
	if err != nil {
		return err
	}
	if u.request.Preview {
		u.journal.apply(entry{Plan: p})
		git, err := u.planGit(ctx)
		u.out.add(u.store.root, p.Steps, p.Left, git)
		return err
	}

	u.keepForRedo(p.Steps)
	u.putEarlierAside(p.Left)
	os.Remove(filepath.Join(u.store.keptPath(u.journal.ID), sizeNote))
	err = u.store.withRoom(func() error { return os.WriteFile(u.store.path("undoing"), []byte(u.journal.ID), 0o600) })
	if err != nil {
		return err
	}
	// What the files hold, and the intent to change them, reach the disk first.
	u.store.blobs.sync()
	if err := u.write(entry{Plan: p}); err != nil {
		return err
	}
	if err := u.writer.file.Sync(); err != nil {
		return err
	}
	return u.carryOut(ctx)
}

func (u *undoing) write(e entry) error {
	u.writer.add(e)
	u.journal.apply(e)
	return u.store.withRoom(u.writer.flush)
}

func (u *undoing) plan(ctx context.Context) (*plan, error) {
	j := u.journal
	p := &plan{Redo: u.request.Redo, Force: u.request.Force, Temp: newTempName()}
	planner := &planner{tools: u.tools}
	var unclear []Change
	if p.Redo {
		planner.playBack(forRedo(j.undoSteps))
	} else {
		p.Changes = len(j.inEffect.changes)
		p.Windows = len(j.inEffect.windows)
		var clear []Change
		clear, unclear = take(j.inEffect.changes, p.Changes, p.takesChange)
		p.AsFiles = planner.playBackWithGit(clear)
	}
	planner.makeSense()
	p.Steps, p.Left = planner.steps(p.Temp)
	p.Staying = planner.staying

	for _, change := range netChanges(unclear) {
		if change.Class == Source && change.IsFile() && !change.isToSharedMemory() {
			p.Left = append(p.Left, Step{Change: change.inverse(), verdict: leftUnclear})
		}
	}
	p.Left = append(p.Left, u.unclearRepositories(ctx, p)...)
	for path, intended := range j.intents {
		isChanging := u.isRunning && glance(path).stamp() != intended.Stamp
		if isChanging && !p.Redo && !slices.ContainsFunc(p.Steps, isAt(path)) {
			p.Left = append(p.Left, Step{Change: intended.Change, verdict: leftStillWritten})
		}
	}
	return p, planner.err
}

// unclearRepositories names those in which a plan leaves something that Force would take back.
func (u *undoing) unclearRepositories(ctx context.Context, p *plan) (left []Step) {
	_, unclear := take(u.journal.inEffect.windows, len(u.journal.inEffect.windows), p.takesWindow)
	if p.Redo || len(unclear) == 0 {
		return nil
	}
	steps, _ := u.store.planGit(ctx, unclear, p.AsFiles)
	for _, dir := range gitundo.Dirs(steps) {
		step := Step{Change: Change{Path: pathOf(dir)}, verdict: leftUnclear}
		if gitundo.IsBare(dir) {
			step.verdict = leftPushed
		}
		left = append(left, step)
	}
	return left
}

func isAt(path Path) func(Step) bool { return func(s Step) bool { return s.Path == path } }

func newTempName() string { return tempPrefix + rand.Text()[:12] }

// forRedo leaves the objects that an undo put back where they are.
func forRedo(undoSteps []Change) []Change {
	fates := fatesOf(undoSteps)
	var changes []Change
	for _, change := range undoSteps {
		if change.Class == GitHistory && fates[change.Tree] == created {
			change.Class = GitOwn
		}
		if change.Class != GitHistory {
			changes = append(changes, change)
		}
	}
	return changes
}

// keepForRedo saves the files that steps will destroy. They are as the task left them, so lack of room is no reason
// to leave one: that may well be what has filled the disk.
func (u *undoing) keepForRedo(steps []Step) {
	for i := range steps {
		step := &steps[i]
		if step.Before.Kind != File || step.SameContent || step.From != "" || step.Left != "" {
			continue
		}
		if step.Before.Shared == 0 && u.store.has(step.Before) {
			continue
		}
		file := sighting{State: step.Before, path: step.origin, info: glance(step.origin).info}
		room := u.store.room()
		isTooLarge := (file.Size > max(maxCompared, room.free)) || (file.isLarge() && !room.hasSpare(0))
		if isTooLarge || file.info == nil || u.saver.beforeRemoval(&u.journal.Task, step.Class, &file) != nil {
			file.LeftOut = !u.store.has(step.Before)
		}
		if file.LeftOut && !step.Class.isDisposable() {
			u.out.NoRedo = append(u.out.NoRedo, step.Path.relative(u.store.root))
		}
		step.Before = file.State
	}
}

// putEarlierAside gives the user the earlier version of each file that is left, since no later undo will.
func (u *undoing) putEarlierAside(left []Step) {
	r := newRestorer(u.tools, newTempName())
	r.keepsSaved = true
	for i, step := range left {
		isWanted := step.After.Kind == File && !step.Failed && step.verdict != leftUnclear && !step.Class.isDisposable()
		if !isWanted || !u.store.has(step.After) {
			continue
		}
		below := step.Path.relative(u.store.root).native()
		path := pathOf(filepath.Join(u.store.path("left"), u.journal.ID, below[len(filepath.VolumeName(below)):]))
		os.MkdirAll(path.parent().native(), 0o700)
		if err := r.putFile(path.parent().join(r.temp), path, step.After); err == nil {
			left[i].Earlier = path
		}
	}
}

// carryOut does what remains of the journal's plan.
func (u *undoing) carryOut(ctx context.Context) error {
	p := u.journal.plan
	r := newRestorer(u.tools, p.Temp)
	r.recall(p.Staying)
	r.recall(p.Steps[:p.done])
	if p.done < len(p.Steps) {
		removeEntry(p.Steps[p.done].Path.parent().join(p.Temp))
	}
	for p.done < len(p.Steps) {
		step := p.Steps[p.done]
		r.do(&step)
		if err := u.write(entry{Progress: &step.verdict}); err != nil {
			return err
		}
	}
	u.doors.shut()

	git, err := u.carryOutGit(ctx)
	if err != nil {
		return err
	}
	if err := u.write(entry{Finished: &finish{At: time.Now(), Git: git}}); err != nil {
		return err
	}
	if gitDir := u.journal.checkout.GitDir; gitDir != "" {
		u.write(entry{Checkout: new(checkoutOf(gitDir))})
	}
	os.Remove(u.store.path("undoing"))
	u.out.add(u.store.root, p.Steps, p.Left, git)
	return nil
}

// carryOutGit comes after the files, since those include the objects that it needs.
func (u *undoing) carryOutGit(ctx context.Context) ([]gitundo.Step, error) {
	p := u.journal.plan
	if !p.hasGit {
		steps, err := u.planGit(ctx)
		if err != nil || len(steps) == 0 {
			return nil, err
		}
		if err := u.write(entry{GitPlan: &steps}); err != nil {
			return nil, err
		}
	}
	if !u.store.room().hasSpare(0) {
		u.store.releaseReserve()
	}
	return u.store.applyGit(ctx, p.git, u.journal.ID)
}

func (u *undoing) planGit(ctx context.Context) ([]gitundo.Step, error) {
	j := u.journal
	if j.plan.Redo {
		return j.gitToRedo, nil
	}
	steps, err := u.store.planGit(ctx, j.plan.windows, j.plan.AsFiles)
	if errors.Is(err, errLost) {
		why := verdict{Left: "what was saved of its branches and index is missing or damaged"}
		j.plan.Left = append(j.plan.Left, Step{Change: Change{Path: j.plan.windows[0].GitDir}, verdict: why})
		err = nil
	}
	return append(steps, j.gitToUndo...), cmp.Or(err, ctx.Err())
}
