package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// judgeTimeout limits one check or verify command.
const judgeTimeout = 30 * time.Minute

// A Trial is one run of a command of the user's.
type Trial struct {
	event.Verify
	// Stage, if it is set, is the copy to run in.
	Stage *ready.Stage
	// InBackground is for a run in a copy that goes on beside the agent's calls. Only its end is worth recording.
	InBackground bool
}

// Judged is how a trial ended.
type Judged struct {
	// Verdict is for the caller to record. Its Command is exact, and its Output is fit for the model.
	Verdict *event.Verdict
	Report  *testrun.Report
	// Stopped says that the command was cut off.
	Stopped bool
}

// BeginVerifying is called before the trials of a verification, and end after them. That may be within a call.
func (r *Runner) BeginVerifying(ctx context.Context) (end func(), err error) {
	// Undo takes back what the commands leave, but it is not recorded as the model's work.
	forgetChanges := func() { r.changes.caller.Changes(false) }
	if InCall(ctx) {
		return forgetChanges, nil
	}
	if err := r.beginWork(ctx); err != nil {
		return nil, err
	}
	return func() {
		forgetChanges()
		r.endWork()
	}, nil
}

// Record appends an event as the runner's owner.
func (r *Runner) Record(body event.Body) error { return r.owner.Record(body) }

// Redact takes the secrets out of a text.
func (r *Runner) Redact(text string) string { return r.opts.Log.Gate().Text(text) }

// check runs the user's quick commands if a file has changed, and returns what the failing ones said.
func (r *Runner) check(ctx context.Context) (failures []string, err error) {
	if len(r.opts.Check) == 0 || !r.changes.unchecked.Load() {
		return nil, nil
	}
	// The commands may rewrite files too, which is no reason to run them again.
	defer r.changes.unchecked.Store(false)
	defer r.hooks.ForgetChanges()
	defer r.changes.recordFound(false)

	for _, command := range r.opts.Check {
		judged, err := r.Judge(ctx, Trial{Verify: event.Verify{Command: command, Check: true}})
		if ctx.Err() != nil {
			break // the call's own result is still worth recording
		}
		if err != nil {
			return nil, err
		}
		verdict := judged.Verdict
		if err := r.owner.Record(verdict); err != nil {
			return nil, err
		}
		if verdict.Status != 0 {
			failure := fmt.Sprintf("The user's check failed: %s\n%s", r.opts.Log.Sanitize(command), verdict.Output)
			failures = append(failures, failure)
		}
	}
	return failures, nil
}

// Judge runs a command of the user's in a new shell, where nothing that
// the model has bound, exported or changed directory to can sway it.
func (r *Runner) Judge(ctx context.Context, trial Trial) (*Judged, error) {
	if !trial.InBackground {
		if err := r.owner.Record(&trial.Verify); err != nil {
			return nil, err
		}
	}
	place := trial.Stage
	if place == nil {
		place = &ready.Stage{World: r.world, Root: r.root, Env: r.Env()}
	} else {
		ctx = workspace.InCopy(ctx)
	}
	options := ral.Options{World: place.World, Dir: place.Root, Env: place.Env}
	FitToWorld(&options, place.World)
	tests := r.prepareTests(trial.Verify, place)
	if tests != nil {
		options.Env = tests.Env()
	}
	shell := r.opts.Library.NewShell(options)
	defer shell.Close()
	verify := program{name: "verify.ral", source: trial.Command, timeout: judgeTimeout, tests: tests}
	verify.inBackground = trial.InBackground
	out := r.execute(world.ChosenByUser(ctx), shell, verify)
	if out.Value == value.Bool(false) {
		out.Status = 1 // ral counts that a success, but whoever wrote the command does not
	}

	judged := &Judged{Verdict: &event.Verdict{Verify: trial.Verify, Status: out.Status}}
	judged.Stopped = out.timedOut || out.flooded
	judged.Report = testrun.Unread()
	if tests != nil {
		judged.Report = tests.Finish(testrun.Ending{Status: out.Status, Stopped: judged.Stopped})
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	judged.Verdict.Tests = r.sumUp(judged.Report)
	if out.Status != 0 {
		judged.Verdict.Output = failureOutput(out, trial.Check)
	}
	return judged, nil
}

func failureOutput(out outcome, isCheck bool) string {
	if out.stdout != "" || out.stderr != "" {
		out.diagnostic = "" // it would only repeat the command and the status
	}
	if isCheck {
		return strings.TrimSpace(out.stdout + "\n" + out.stderr + "\n" + out.diagnostic)
	}
	return out.text()
}
