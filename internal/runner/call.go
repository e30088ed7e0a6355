package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/state"
)

// The statuses of a program that was stopped from outside.
const (
	statusTimedOut    = 124
	StatusInterrupted = 130
)

// Call runs one program of the model's, and returns the result for the caller to record.
// A program that fails is no error: that is for a checkpoint or a record that could not be written.
func (r *Runner) Call(ctx context.Context, id string, args Arguments) (*event.Result, error) {
	if err := r.opts.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := r.slot.take(ctx); err != nil {
		return nil, err
	}
	defer r.slot.release()
	if err := r.beginWork(ctx); err != nil {
		return nil, err
	}
	defer r.endWork()
	if err := r.owner.Record(&event.Call{ID: id, Command: args.Command, Description: args.Description}); err != nil {
		return nil, err
	}

	out := r.execute(ctx, r.shell, program{name: "turn.ral", source: args.Command, timeout: args.timeout()})
	out.notes = append(out.notes, advice(out)...)
	r.changes.recordFound(false)
	out.notes = append(out.notes, r.runHooksAfter(ctx)...)
	failedChecks, err := r.check(ctx)
	if err != nil {
		return nil, err
	}
	out.notes = append(out.notes, failedChecks...)

	result := &event.Result{ID: id, Text: out.text(), Status: out.Status, Refused: out.Refused}
	if err := r.collectExtras(result); err != nil {
		return nil, err
	}
	return result, r.saveShell(result)
}

// advice tells the model what to do about a timeout, and which bindings a failure has left it.
func advice(out outcome) (notes []string) {
	if out.timedOut && out.Status == statusTimedOut {
		notes = append(notes, "Pass a larger timeout_secs, or spawn the work and go on.")
	}
	if out.Err == nil || out.Refused {
		return notes
	}
	if len(out.Bound) > 0 {
		notes = append(notes, "Bound before the failure, and still bound: "+strings.Join(out.Bound, ", "))
	}
	if len(out.Unbound) > 0 {
		notes = append(notes, "Not bound by this call: "+strings.Join(out.Unbound, ", "))
	}
	return notes
}

// collectExtras attaches the call's images, queues new directory instructions and records todo changes.
func (r *Runner) collectExtras(result *event.Result) error {
	caller := r.changes.caller
	result.Images = caller.TakeImages()
	text, warnings := caller.TakeInstructions()
	if text != "" {
		r.owner.Tell("Instructions for the files that you have just worked on:\n" + text)
	}
	for _, warning := range warnings {
		if err := r.owner.Record(&event.Notice{Text: warning, Warning: true}); err != nil {
			return err
		}
	}
	items := caller.Tasks()
	if slices.Equal(items, r.todo) {
		return nil
	}
	r.todo = items
	return r.owner.Record(&event.Todo{Items: items})
}

// saveShell notes in a result what a resumed shell needs: a snapshot, and which workers were running.
func (r *Runner) saveShell(result *event.Result) error {
	result.Workers = r.Workers()
	id, err := r.shell.Snapshot(r.opts.Log.Store())
	if state.IsDiskFull(err) {
		// The task can go on, and make room. The next snapshot will have what this one would have had.
		const warning = "the disk is too full to save the shell's values, so a resumed session would lack the newest"
		return r.owner.Record(&event.Notice{Text: warning, Warning: true})
	}
	if err != nil {
		return err
	}
	// A reader of the record passes over a refused call, so its snapshot would be lost.
	if id != r.saved && !result.Refused {
		result.Shell = id
		r.saved = id
	}
	return nil
}

// Restore brings back the bindings of the snapshot that Start was given, and names those that it could not.
func (r *Runner) Restore(ctx context.Context) (lost []string, err error) {
	if r.saved == "" {
		return nil, nil
	}
	lost, err = r.shell.Restore(ctx, r.opts.Log.Store(), r.saved)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return []string{"all of them: " + err.Error()}, nil
	}
	return lost, nil
}

// Work runs something that is no call of the model's, but whose changes are the task's all the same.
func (r *Runner) Work(ctx context.Context, act func()) error {
	if err := r.opts.Prepare(ctx); err != nil {
		return err
	}
	if err := r.beginWork(ctx); err != nil {
		return err
	}
	defer r.endWork()
	act()
	r.changes.recordFound(false)
	return nil
}
