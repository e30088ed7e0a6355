package hook

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/sandbox/world"
)

// maxFound is how many of the files that programs changed in one call are shown to hooks. A checkout changes thousands.
const maxFound = 100

// finished is a use that has had its effect.
type finished struct {
	Use
	response any
	failure  string // empty if it went well
}

func (f finished) event() Event {
	if f.failure != "" {
		return PostToolUseFailure
	}
	return PostToolUse
}

// Done notes how a use ended. Hooks hear of it when the call ends, so that a formatter
// does not change a file between two edits of one program.
func (a *Agent) Done(use Use, response any, err error) {
	if a == nil {
		return
	}
	done := finished{Use: use, response: response}
	if err != nil {
		done.failure = err.Error()
	}
	a.outline(use)
	if a.set.has(done.event(), use.Tool) || use.Effect.Kind == world.Write {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.done = append(a.done, done)
	}
}

// outline adds a use to the transcript, without any file's content.
func (a *Agent) outline(use Use) {
	input := map[string]any{}
	if use.file() != "" {
		input["file_path"] = use.file()
	} else if use.Tool == toolBash {
		input["command"] = a.set.shorten(use.Effect.Target)
	}
	block := map[string]any{"type": "tool_use", "id": use.id, "name": use.Tool, "input": input}
	a.set.transcript.add("assistant", []map[string]any{block})
}

// Changed notes that a file of the project has changed, by whatever means.
func (a *Agent) Changed(change *event.Change) {
	if a == nil {
		return
	}
	path := filepath.Join(a.set.Project, filepath.FromSlash(change.Path))
	a.mu.Lock()
	defer a.mu.Unlock()
	if change.Reverted {
		delete(a.found, path)
	} else {
		a.found[path] = change.Diff
	}
}

// ForgetChanges is for the changes that hooks and the user's own commands have made, which are not shown to hooks.
// It returns the paths in the project of those that git does not ignore.
func (a *Agent) ForgetChanges() (paths []string) {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, path := range a.set.Unignored(slices.Sorted(maps.Keys(a.found))) {
		rel, _ := filepath.Rel(a.set.Project, path)
		paths = append(paths, rel)
	}
	clear(a.found)
	return paths
}

// AfterCall shows the hooks all that has been done since it was last called, and reports whether any ran.
// What they say is kept for TakeNotes.
func (a *Agent) AfterCall(ctx context.Context) (ran bool) {
	if a == nil {
		return false
	}
	for _, done := range a.takeDone(ctx) {
		if ctx.Err() != nil {
			break
		}
		more := map[string]any{"tool_response": done.response}
		if done.failure != "" {
			more = map[string]any{"error": done.failure, "is_interrupt": false}
		}
		replies := a.set.fire(ctx, a.toolOccasion(done.event(), done.Use, more))
		ran = ran || len(replies) > 0
		a.listen(replies)
		a.noteObjections(replies)
	}
	return ran
}

// noteObjections is for what cannot be prevented any more, but can be mended.
func (a *Agent) noteObjections(replies []reply) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range replies {
		if r.blocks {
			a.note(r.says(r.reason))
		}
	}
}

// takeDone returns the uses in order, and then one for each other file that has changed.
// It leaves out the files that are gone, and the ignored ones that only programs wrote.
func (a *Agent) takeDone(ctx context.Context) []finished {
	a.mu.Lock()
	done := a.done
	found := maps.Clone(a.found)
	a.done = nil
	clear(a.found)
	a.mu.Unlock()

	for _, f := range done {
		if f.Effect.Kind == world.Write {
			real, _ := a.set.Host.RealPath(f.file())
			delete(found, real)
		}
	}
	isGone := func(path string) bool {
		info, err := a.set.Host.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	}
	done = slices.DeleteFunc(done, func(f finished) bool { return f.Effect.Kind == world.Write && isGone(f.file()) })
	paths := slices.DeleteFunc(a.set.Unignored(slices.Sorted(maps.Keys(found))), isGone)
	isWatched := a.set.has(PostToolUse, toolEdit) || a.set.has(PostToolUse, toolWrite)
	if isWatched && len(paths) > maxFound {
		a.set.warnf("programs changed %s in one call, and the PostToolUse hooks see only the first %d",
			phrase.Count(len(paths), "file"), maxFound)
	}
	for _, path := range paths[:min(len(paths), maxFound)] {
		use := a.foundUse(ctx, path, found[path])
		a.outline(use)
		done = append(done, finished{Use: use, response: fileResponse(path)})
	}
	return done
}

// foundUse describes a change that a program made. If there is no diff, all that is known is the new content.
func (a *Agent) foundUse(ctx context.Context, path, diff string) Use {
	isNew := strings.HasPrefix(diff, "@@ -0,0 ")
	if diff != "" && !isNew {
		old, new := sidesOf(diff)
		return editUse(path, old, new)
	}
	if !a.set.has(PostToolUse, toolWrite) {
		// A hook that sees only edits must not miss a change for want of its diff.
		if !isNew {
			return editUse(path, "", "")
		}
		return writeUse(path, "")
	}
	return writeUse(path, contentOf(ctx, a.set.Host, path, 0))
}

func fileResponse(path string) map[string]any {
	return map[string]any{"filePath": path, "success": true}
}
