package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

const (
	// slowVerification is how long the commands must take for the user to be asked before they run again.
	slowVerification = 2 * time.Minute
	// maxRejections is how many failures are sent back to the model.
	maxRejections = 3
	// maxNamesShown is how many failing tests the model is told of by name.
	maxNamesShown = 30
)

// A verifier holds one task to the user's verify commands.
type verifier struct {
	agent      *Agent
	status     string // of the last run, if there was one
	rejections int
	took       time.Duration
}

// verdict is exarch's word on the files as they are now.
func (v *verifier) verdict() event.Verification {
	team := v.agent.team
	verdict := event.Verification{Status: v.status, Commands: append([]string{}, team.opts.Verify...)}
	outdated := v.status == event.Passed && team.project.isUnverified()
	if v.status == "" || outdated {
		verdict.Status = event.Skipped
	}
	return verdict
}

// verify reports whether the task may end. If not, and there is no error, the model has been told why.
func (v *verifier) verify(ctx context.Context) (bool, error) {
	team := v.agent.team
	changed := team.project.isUnverified()
	switch {
	case len(team.opts.Verify) == 0 || v.agent.Planning():
		return true, nil
	case !changed && v.status == event.Failed:
		return false, stopf(event.StopUnverified, "verification failed, and the model changed nothing more")
	case !changed:
		return true, nil
	case !v.userAgrees(ctx):
		return false, stopf(event.StopUnverified, "the last changes were not verified, at your wish")
	}

	started := time.Now()
	failure, err := v.agent.runner.Verify(ctx, team.opts.Verify)
	v.took = time.Since(started)
	if err != nil {
		return false, err
	}
	if failure != nil {
		v.status = event.Failed
		return false, v.reject(failure)
	}
	v.status = event.Passed
	return true, nil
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
func (v *verifier) reject(failure *event.Verdict) error {
	v.rejections++
	if v.rejections > maxRejections {
		return stopf(event.StopUnverified, "verification still fails after %d attempts to fix it: %s",
			maxRejections, failure.Command)
	}
	log := v.agent.team.log
	words := fmt.Sprintf("The task is not done: the user's verification failed.\n$ %s\n%s\n%s"+
		"Fix the cause, without weakening the tests. If your change is not the cause, make no more calls and say so.",
		log.Sanitize(failure.Command), failure.Output, log.Sanitize(listFailing(failure.Tests)))
	return v.agent.journal.Record(record.HostPrompt(event.FromVerification, words))
}

// listFailing names the tests that failed, since the output may have been cut where it names them.
func listFailing(tests *event.Tests) string {
	if tests == nil || tests.Failed == 0 {
		return ""
	}
	shown := tests.Failing[:min(len(tests.Failing), maxNamesShown)]
	list := "Failing tests:\n- " + strings.Join(shown, "\n- ") + "\n"
	if more := tests.Failed - len(shown); more > 0 {
		list += fmt.Sprintf("and %d more\n", more)
	}
	if len(tests.Incomplete) > 0 {
		list += "The run was not complete, so more may be wrong.\n"
	}
	return list
}
