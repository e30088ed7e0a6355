package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/verdict"
)

const (
	// slowVerification is how long the commands must take for the user to be asked before they run again.
	slowVerification = 2 * time.Minute
	// maxRejections is how many failures are sent back to the model.
	maxRejections = 3
	// maxNamesShown is how many tests of one list the model is told of by name.
	maxNamesShown = 30
)

// A verifier holds one task to the user's verify commands.
type verifier struct {
	agent *Agent

	// mu is for the function verify, which the jobs of one call may all be calling.
	mu   sync.Mutex
	last *verdict.Result // nil until the task's changes have been judged
	// rejected is the last result that was sent back to the model.
	rejected   *verdict.Result
	rejections int
	took       time.Duration
	// told has the old failures, changed tests and doubts that the model has heard of.
	told map[string]bool
}

// isCurrent reports whether the last result is about the files as they are now.
func (v *verifier) isCurrent() bool {
	team := v.agent.team
	return v.last != nil && !team.project.isUnverified() && team.judge.Holds(v.last)
}

// verdict is exarch's word on the files as they are now.
func (v *verifier) verdict() event.Verification {
	team := v.agent.team
	if v.last == nil || (v.last.Status != event.Failed && team.project.isUnverified()) {
		return event.Verification{Status: event.Skipped, Commands: team.judge.Commands()}
	}
	return v.last.Verification
}

// run verifies the files as they are, unless that has been done.
func (v *verifier) run(ctx context.Context) (*verdict.Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.isCurrent() {
		return v.last, nil
	}
	team := v.agent.team
	started := time.Now()
	result, err := team.judge.Verify(ctx)
	v.took = time.Since(started)
	// A task that has changed nothing is not to blame for what it has merely found out.
	if err == nil && team.project.owesVerdict() {
		v.last = result
	}
	return result, err
}

// verify reports whether the task may end. If not, and there is no error, the model has been told why.
func (v *verifier) verify(ctx context.Context) (bool, error) {
	team := v.agent.team
	if len(team.opts.Verdict.Commands) == 0 || v.agent.Planning() || !team.project.owesVerdict() {
		return true, nil
	}
	if !v.isCurrent() && !v.userAgrees(ctx) {
		return false, stopf(event.StopUnverified, "the last changes were not verified, at your wish")
	}
	result, err := v.run(ctx)
	switch {
	case err != nil:
		return false, err
	case result.Accepted:
		return true, nil
	case result.Status == event.Failed:
		return false, v.reject(result)
	}
	if news := v.takeNews(result); news != "" {
		return false, v.tell("The user's verification found nothing that newly fails, but it is not a plain pass.\n" +
			news + "If any of this is not what the task calls for, put it right. Otherwise make no more calls, " +
			"and give your closing account again, with a word on this.")
	}
	return true, nil
}

// needsReview returns the reason why a task that has ended is not simply done, or nil.
func (v *verifier) needsReview() error {
	if v.last == nil || v.last.Accepted {
		return nil
	}
	return stopf(event.StopNeedsReview, "%s", v.last.Reason())
}

// userAgrees asks before a slow verification is run again.
func (v *verifier) userAgrees(ctx context.Context) bool {
	confirm := v.agent.team.opts.Confirm
	if v.took <= slowVerification || confirm == nil {
		return true
	}
	return confirm(ctx, fmt.Sprintf("Verification took %v. Run it again?", v.took.Round(time.Second)))
}

// reject sends a failure back to the model, or stops the task if the model has had its chances.
func (v *verifier) reject(result *verdict.Result) error {
	if v.rejected == result {
		return stopf(event.StopUnverified, "verification failed, and the model changed nothing more")
	}
	v.rejected = result
	v.rejections++
	failure := result.Failure
	if v.rejections > maxRejections {
		return stopf(event.StopUnverified, "verification still fails after %d attempts to fix it: %s",
			maxRejections, failure.Command)
	}

	failing := listNames("Failing tests:", slices.DeleteFunc(slices.Clone(result.NewFailures), isCommandOf(result)))
	if failing != "" && failure.Tests != nil && len(failure.Tests.Incomplete) > 0 {
		failing += "The run was not complete, so more may be wrong.\n"
	}
	otherwise := "If your change is not the cause, make no more calls and say so."
	if v.agent.team.judge.IsRequired(failure.Command) {
		otherwise = "The user needs this command to pass, even if it failed before. " +
			"If that is beyond the task, make no more calls and say so."
	}
	log := v.agent.team.log
	return v.tell(fmt.Sprintf("The task is not done: the user's verification failed.\n$ %s\n%s\n%s%s"+
		"Fix the cause, without weakening the tests. %s",
		log.Sanitize(failure.Command), failure.Output, log.Sanitize(failing), v.takeNews(result), otherwise))
}

func isCommandOf(result *verdict.Result) func(string) bool {
	return func(name string) bool { return slices.Contains(result.Commands, name) }
}

func (v *verifier) tell(words string) error {
	return v.agent.journal.Record(record.HostPrompt(event.FromVerification, words))
}

// takeNews words what a result has beside new failures, and the model has not heard of.
func (v *verifier) takeNews(result *verdict.Result) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.told == nil {
		v.told = map[string]bool{}
	}
	news := ""
	add := func(heading string, names []string) {
		var untold []string
		for _, name := range names {
			if !v.told[heading+name] {
				untold = append(untold, name)
			}
			v.told[heading+name] = true
		}
		news += listNames(heading, untold)
	}
	add("Already failing before your changes:", result.AlreadyFailing)
	if !v.agent.team.opts.Verdict.AllowTestChanges {
		add("Changed tests, which do not pass as they were written (changed, removed, skipped or no longer run):",
			result.TestsChanged)
	}
	add("Flaky (they failed, and then passed):", result.Flaky)
	add("Doubts:", result.Doubts)
	return v.agent.team.log.Sanitize(news)
}

// listNames names some tests, since the output may have been cut where it names them.
func listNames(heading string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	shown := names[:min(len(names), maxNamesShown)]
	list := heading + "\n- " + strings.Join(shown, "\n- ") + "\n"
	if more := len(names) - len(shown); more > 0 {
		list += fmt.Sprintf("and %d more\n", more)
	}
	return list
}

// TryRival runs the new tests of another attempt at the same task on the agent's code. No task may be running.
func (a *Agent) TryRival(ctx context.Context, rival verdict.Rival) (passed, failed []string, err error) {
	return a.team.judge.TryRival(ctx, rival)
}

// VerifySince judges the files against a revision, with no model. No task may be running.
func (a *Agent) VerifySince(ctx context.Context, revision string) (*verdict.Result, error) {
	return a.team.judge.VerifySince(ctx, revision)
}
