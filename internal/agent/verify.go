package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	verifyTimeout    = 30 * time.Minute
	slowVerification = 2 * time.Minute
	maxRejections    = 3
)

// A verification is where a task stands with the user's verify commands.
type verification struct {
	status     string // of the last run, if there was one
	rejections int    // failures sent back to the model
	took       time.Duration
}

// verdict is the host's word on the files as they are now.
func (t *task) verdict() event.Verification {
	v := event.Verification{Status: t.verification.status, Commands: []string{}}
	if v.Status == "" || v.Status == event.Passed && t.unverified.Load() {
		v.Status = event.Skipped
	}
	for _, command := range t.opts.Verify {
		v.Commands = append(v.Commands, t.opts.Redact(command))
	}
	return v
}

// verify reports whether the task may end. If not, the model has been told why.
func (t *task) verify(ctx context.Context) (bool, error) {
	v := &t.verification
	changed := t.unverified.Load()
	switch {
	case len(t.opts.Verify) == 0 || t.planning || !changed && v.status != event.Failed:
		return true, nil
	case !changed:
		return false, stopf(event.StopUnverified, "verification failed, and the model changed nothing more")
	case v.took > slowVerification && t.opts.Confirm != nil &&
		!t.opts.Confirm(ctx, fmt.Sprintf("Verification took %v. Run it again?", v.took.Round(time.Second))):
		return false, stopf(event.StopUnverified, "the last changes were not verified, at your wish")
	}
	defer func(start time.Time) { v.took = time.Since(start) }(time.Now())
	if err := t.beginWork(ctx); err != nil {
		return false, err
	}
	defer t.endWork()
	defer t.views.Changes(false) // undo takes back what these commands leave, but it is not the model's work
	for _, command := range t.opts.Verify {
		verdict, err := t.judge(ctx, command, false)
		if err != nil {
			return false, err
		}
		if verdict.Status == 0 {
			continue
		}
		v.status = event.Failed
		v.rejections++
		if v.rejections > maxRejections {
			return false, stopf(event.StopUnverified, "verification still fails after %d attempts to fix it: %s", maxRejections, command)
		}
		return false, t.append(hostPrompt(event.FromVerification, fmt.Sprintf(
			"The task is not done: the user's verification failed.\n$ %s\n%s\n"+
				"Fix the cause, without weakening the tests. If your change is not the cause, make no more calls and say so.",
			t.admit(command), verdict.Output)))
	}
	v.status = event.Passed
	return true, nil
}

// check runs the user's quick commands if a file was written, and returns what the failing ones said.
func (t *task) check(ctx context.Context) (failures []string, err error) {
	t.mu.Lock()
	edited := t.edited
	t.mu.Unlock()
	if !edited {
		return nil, nil
	}
	defer func() {
		t.recordChanges(false) // the commands may rewrite files too
		t.mu.Lock()
		t.edited = false
		t.mu.Unlock()
	}()
	for _, command := range t.opts.Check {
		verdict, err := t.judge(ctx, command, true)
		if ctx.Err() != nil {
			break // the call's own result is still worth recording
		} else if err != nil {
			return nil, err
		}
		if verdict.Status != 0 {
			failures = append(failures, fmt.Sprintf("The user's check failed: %s\n%s", t.admit(command), verdict.Output))
		}
	}
	return failures, nil
}

// judge runs a command of the user's in a shell of its own, where nothing that
// the model bound, exported or changed directory to can sway it.
func (t *task) judge(ctx context.Context, command string, check bool) (*event.Verdict, error) {
	started := event.Verify{Command: t.opts.Redact(command), Check: check}
	if err := t.append(&started); err != nil {
		return nil, err
	}
	shell := t.freshShell()
	defer shell.Close()
	out := t.execute(ctx, shell, "verify.ral", command, verifyTimeout)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if out.Value == value.Bool(false) { // a success to ral, but not to whoever wrote it
		out.Status = 1
	}
	verdict := &event.Verdict{Verify: started, Status: out.Status}
	if out.Status != 0 {
		if out.stdout+out.stderr != "" {
			out.diagnostic = "" // it would only repeat the command and the status
		}
		verdict.Output = out.text()
		if check {
			verdict.Output = strings.TrimSpace(out.stdout + "\n" + out.stderr + "\n" + out.diagnostic)
		}
	}
	return verdict, t.append(verdict)
}
