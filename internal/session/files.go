package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/world"
)

var errNoCheckpoints = errors.New(
	"this session takes no checkpoints, since it has no project or was started with --no-undo")

// Files is a session's view of the project, and the backups that let its changes be undone.
type Files struct {
	place     Place
	workspace *workspace.Workspace
	history   historyCopy
	gate      *record.Gate
	report    reporter
}

func openFiles(place Place, w world.World, gate *record.Gate, noUndo bool, report reporter) *Files {
	options := place.workspaceOptions(w)
	options.NoCheckpoints = noUndo
	options.Redact = gate.Text
	return &Files{place: place, workspace: workspace.New(options), gate: gate, report: report}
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

// startBackups begins the first checkpoint and the copy of the git history, which are made while the model thinks.
func (f *Files) startBackups() {
	f.workspace.Start()
	f.startHistoryCopy()
}

// awaitBackups waits for what startBackups began. If the first checkpoint has failed, taking the next one says so.
func (f *Files) awaitBackups(ctx context.Context) error {
	checkpoints := f.workspace.Checkpoints
	if checkpoints == nil {
		return nil
	}
	f.startHistoryCopy()
	f.history.wait()
	checkpoints.Wait(ctx, func(files int) { f.report.notef("saving the first checkpoint: %d files so far", files) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if leftOut := checkpoints.NewlyLeftOut(); len(leftOut) > 0 {
		f.report.notef("undo does not cover %s", checkpoint.Some(leftOut))
	}
	return nil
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
