package session

import (
	"context"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/digest"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Digest sums up a stored session's events, and asks undo which of its changes are still in effect.
func (s *Setup) Digest(ctx context.Context, events []event.Event, gate *record.Gate) (*digest.Report, error) {
	// The session may be another project's, or may have worked in a worktree.
	place := s.Place
	place.Project = ""
	for _, e := range events {
		switch body := e.Data.(type) {
		case *event.Session:
			// A task's checkpoints are about its copy, which only its own process may be able to see.
			if body.Purpose == event.PurposeTask {
				return digest.Of(events, digest.Past{}), nil
			}
		case *event.Run:
			place.Project = body.Project
			place.Dir = body.Project
		}
	}
	forgotten := digest.Past{Tasks: map[string]digest.Fate{}}
	if place.Project == "" || !state.Exists(place.Project) {
		return digest.Of(events, forgotten), nil
	}

	own := guard.Own(nil)
	defer own.Close()
	ws := workspace.New(place.workspaceOptions(own))
	defer ws.Close()
	if !ws.Checkpoints.HasTasks() {
		return digest.Of(events, forgotten), nil
	}
	return digestIn(ctx, ws, events, gate)
}

// Digest is Setup.Digest for the session that is open.
func (f *Files) Digest(ctx context.Context, events []event.Event) (*digest.Report, error) {
	if f.workspace.Checkpoints == nil {
		return digest.Of(events, digest.Past{}), nil
	}
	return digestIn(ctx, f.workspace, events, f.gate)
}

func digestIn(
	ctx context.Context, ws *workspace.Workspace, events []event.Event, gate *record.Gate,
) (*digest.Report, error) {
	fates := map[checkpoint.Standing]digest.Fate{
		checkpoint.InEffect:     digest.Kept,
		checkpoint.PartlyUndone: digest.PartlyUndone,
		checkpoint.Undone:       digest.Undone,
	}
	past := digest.Past{Tasks: map[string]digest.Fate{}}
	var ids []string
	for _, task := range pastTasks(events) {
		if task.checkpoint == "" {
			continue
		}
		standing, err := ws.Checkpoints.StandingOf(ctx, task.checkpoint)
		if err != nil {
			return nil, err
		}
		past.Tasks[task.checkpoint] = fates[standing]
		ids = append(ids, task.checkpoint)
	}

	var err error
	past.Edits, err = editsOf(ctx, ws, ids, gate)
	if err != nil {
		return nil, err
	}
	return digest.Of(events, past), nil
}

// editsOf returns the changes of some tasks that are still in effect.
func editsOf(ctx context.Context, ws *workspace.Workspace, ids []string, gate *record.Gate) ([]digest.Edit, error) {
	changes, err := ws.Checkpoints.ChangesOf(ctx, ids, true)
	if err != nil {
		return nil, err
	}
	var edits []digest.Edit
	for _, change := range changes {
		if !change.IsFile() {
			continue
		}
		edit := digest.Edit{File: digest.File{Path: gate.Text(string(change.Path)), Change: digest.Modified}}
		if change.Before.Kind == "" {
			edit.Change = digest.Added
		} else if change.After.Kind == "" {
			edit.Change = digest.Removed
		}

		before, hasBefore := ws.SavedText(change.Before)
		after, hasAfter := ws.SavedText(change.After)
		if hasBefore && hasAfter {
			edit.Insertions, edit.Deletions = countLines(before, after)
		}
		if hasBefore && hasAfter && packages.ListsDependencies(edit.Path) {
			edit.Texts = &[2]string{gate.Text(before), gate.Text(after)}
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func countLines(before, after string) (insertions, deletions int) {
	lines := func(text string) int { return len(slices.Collect(strings.Lines(text))) }
	for _, edit := range udiff.Lines(before, after) {
		insertions += lines(edit.New)
		deletions += lines(before[edit.Start:edit.End])
	}
	return insertions, deletions
}
