package runner

import (
	"context"
	"strings"

	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/phrase"
)

// Hooks returns the user's hooks as they watch this runner's agent. It is nil if there are none, and before Start.
func (r *Runner) Hooks() *hook.Agent { return r.hooks }

// runHooksAfter shows the hooks what has been done, and returns what the model should hear of them.
func (r *Runner) runHooksAfter(ctx context.Context) (notes []string) {
	if r.hooks.AfterCall(ctx) {
		notes = r.recordHooksChanges()
	}
	for _, note := range r.hooks.TakeNotes() {
		notes = append(notes, r.opts.Log.Sanitize(note))
	}
	return notes
}

func (r *Runner) recordHooksChanges() (notes []string) {
	r.changes.recordFound(false)
	if paths := r.hooks.ForgetChanges(); len(paths) > 0 {
		names := strings.TrimSuffix(phrase.Lines(paths), "\n")
		notes = append(notes, "The user's hooks then changed:\n"+r.opts.Log.Sanitize(names))
	}
	return notes
}

// Stopping runs the hooks for a model that has finished, and returns what they want done first, or "".
// What they change is recorded as the task's work, so that it is verified and can be undone.
func (r *Runner) Stopping(ctx context.Context, words string, again bool) (objections string, err error) {
	if !r.hooks.WatchesStop() {
		return "", nil
	}
	if err := r.opts.Prepare(ctx); err != nil {
		return "", err
	}
	if err := r.beginWork(ctx); err != nil {
		return "", err
	}
	defer r.endWork()
	objections = r.hooks.Stopping(ctx, words, again)
	r.recordHooksChanges()
	return objections, context.Cause(ctx)
}
