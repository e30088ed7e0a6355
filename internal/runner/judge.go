package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// judgeTimeout limits one check or verify command.
const judgeTimeout = 30 * time.Minute

// Verify runs the user's verify commands until one fails, and returns that one's verdict. It is nil if all pass.
// The verdict's Command is exact, and its Output is fit for the model.
func (r *Runner) Verify(ctx context.Context, commands []string) (failure *event.Verdict, err error) {
	if err := r.beginWork(ctx); err != nil {
		return nil, err
	}
	defer r.endWork()
	// Undo takes back what these commands leave, but it is not recorded as the model's work.
	defer r.changes.caller.Changes(false)

	for i, command := range commands {
		verdict, err := r.judge(ctx, event.Verify{Command: command})
		if err != nil {
			return nil, err
		}
		verdict.Final = verdict.Status != 0 || i == len(commands)-1
		if err := r.owner.Record(verdict); err != nil {
			return nil, err
		}
		if verdict.Status != 0 {
			return verdict, nil
		}
	}
	return nil, nil
}

// check runs the user's quick commands if a file has changed, and returns what the failing ones said.
func (r *Runner) check(ctx context.Context) (failures []string, err error) {
	if len(r.opts.Check) == 0 || !r.changes.unchecked.Load() {
		return nil, nil
	}
	// The commands may rewrite files too, which is no reason to run them again.
	defer r.changes.unchecked.Store(false)
	defer r.changes.recordFound(false)

	for _, command := range r.opts.Check {
		verdict, err := r.judge(ctx, event.Verify{Command: command, Check: true})
		if ctx.Err() != nil {
			break // the call's own result is still worth recording
		}
		if err != nil {
			return nil, err
		}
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

// judge runs a command of the user's in a new shell, where nothing that
// the model has bound, exported or changed directory to can sway it.
func (r *Runner) judge(ctx context.Context, command event.Verify) (*event.Verdict, error) {
	if err := r.owner.Record(&command); err != nil {
		return nil, err
	}
	options := ral.Options{World: r.world, Dir: r.root, Env: r.Env()}
	ApplyLimits(&options, r.world)
	tests := r.prepareTests(command, options.Env)
	if tests != nil {
		options.Env = tests.Env()
	}
	shell := r.opts.Library.NewShell(options)
	defer shell.Close()
	verify := program{name: "verify.ral", source: command.Command, timeout: judgeTimeout, tests: tests}
	out := r.execute(ctx, shell, verify)
	if out.Value == value.Bool(false) {
		out.Status = 1 // ral counts that a success, but whoever wrote the command does not
	}

	verdict := &event.Verdict{Verify: command, Status: out.Status}
	if tests != nil {
		report := tests.Finish(testrun.Ending{Status: out.Status, Stopped: out.timedOut || out.flooded})
		verdict.Tests = r.sumUp(report)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if out.Status == 0 {
		return verdict, nil
	}
	if out.stdout != "" || out.stderr != "" {
		out.diagnostic = "" // it would only repeat the command and the status
	}
	if command.Check {
		verdict.Output = strings.TrimSpace(out.stdout + "\n" + out.stderr + "\n" + out.diagnostic)
	} else {
		verdict.Output = out.text()
	}
	return verdict, nil
}
