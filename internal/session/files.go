package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
)

var errNoCheckpoints = errors.New(
	"this session takes no checkpoints, since it has no project or was started with --no-undo")

// Files is a session's view of the project, and the backups that let its changes be undone.
type Files struct {
	place     Place
	world     *guard.World
	workspace *workspace.Workspace
	history   historyCopy
	gate      *record.Gate
	report    reporter
}

// openFiles has every write under a grant saved for undo, unless noUndo. Trees is where children's own trees go.
func openFiles(place Place, w *guard.World, trees string, gate *record.Gate, noUndo bool, report reporter) *Files {
	options := place.guardedWorkspaceOptions(w)
	options.NoCheckpoints = noUndo
	options.Redact = gate.Text
	options.Session.Trees = trees
	options.Session.Notify = func(news string) { report.notef("%s", news) }
	f := &Files{place: place, world: w, workspace: workspace.New(options), gate: gate, report: report}
	saveWrites(w, f.workspace)
	return f
}

func (p Place) guardedWorkspaceOptions(w *guard.World) workspace.Options {
	options := p.workspaceOptions(w)
	options.Scratch = w.ScratchRoot()
	options.Session.GitDirs = w.Frame.GitDirs
	options.Session.Lingering = func() bool { return len(w.Leftovers()) > 0 }
	// With nothing confined, nothing is protected either.
	if w.Watch != nil && w.Stack().Restricts(grant.Write) {
		options.Session.RunsLater = w.Watch
	}
	return options
}

func saveWrites(w *guard.World, ws *workspace.Workspace) {
	if ws.Checkpoints != nil {
		w.SaveWith(ws.Checkpoints)
		w.FreeRoom = ws.Checkpoints.FreeRoom
	}
}

// List returns the files below the working directory that are not ignored, for completion.
func (f *Files) List(ctx context.Context) []string { return f.workspace.Files(ctx, f.place.Dir) }

// opening is news for the start of a conversation: a small map of the project, if one is ready.
func (f *Files) opening() string {
	repoMap := f.workspace.SmallMap()
	if repoMap == "" {
		return ""
	}
	return "The project's most used definitions (lines may have moved; see repo-map):\n" + repoMap
}

// startBackups gets undo ready while the model thinks.
func (f *Files) startBackups() {
	f.workspace.Start()
	f.startCopies()
}

// awaitBackups waits for the spare copy of the git history, if one is needed.
func (f *Files) awaitBackups() {
	f.startCopies()
	f.history.wait()
}

// beginTask starts what one undo takes back, and returns its id. That is "" if there are no checkpoints.
func (f *Files) beginTask(request string) (id string, err error) {
	if f.workspace.Checkpoints == nil {
		return "", nil
	}
	title, _, _ := strings.Cut(strings.TrimSpace(f.gate.Text(request)), "\n")
	return f.workspace.Checkpoints.BeginTask(fmt.Sprintf("%.200s", title))
}

// Diff returns what the tasks among some events have changed and not had undone: all of
// them, or the last that changed anything.
func (f *Files) Diff(ctx context.Context, events []event.Event, all bool) ([]event.Change, error) {
	if f.workspace.Checkpoints == nil {
		return nil, errNoCheckpoints
	}
	var ids []string
	for _, e := range events {
		if task, ok := e.Data.(*event.Task); ok && task.Checkpoint != "" {
			ids = append(ids, task.Checkpoint)
		}
	}
	changes, err := f.workspace.Diff(ctx, ids, all)
	for i := range changes {
		changes[i] = *f.gate.Body(&changes[i]).(*event.Change)
	}
	return changes, err
}

func (f *Files) close() error { return errors.Join(f.workspace.Close(), f.history.close()) }
