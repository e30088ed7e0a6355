package workspace

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/instruction"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A CallState is what one agent's calls leave for its loop to pick up: changed files, images, directory
// instructions and the to-do list.
type CallState struct {
	ws           *Workspace
	checkpoints  *checkpoint.Agent // nil if the workspace has none
	views        *views
	instructions *instruction.Reader
	writes       atomic.Pointer[writeStream]

	mu sync.Mutex
	// written has the files that edits and redirects have written since the last Changes.
	// The value says whether Writes has reported every one of those writes.
	written map[checkpoint.Path]bool
	tasks   []event.Item
	images  []event.Part
}

func (ws *Workspace) newCallState(w world.World) *CallState {
	s := &CallState{ws: ws, written: map[checkpoint.Path]bool{}, instructions: ws.newInstructionReader()}
	if ws.Checkpoints != nil {
		s.checkpoints = ws.Checkpoints.NewAgent()
	}
	s.views = newViews(w, s.checkpoints)
	return s
}

// Tracks reports whether there are checkpoints, and so whether Changes finds what programs have changed.
func (s *CallState) Tracks() bool { return s.checkpoints != nil }

func (s *CallState) takeCheckpoint(ctx context.Context) error {
	if !s.Tracks() {
		return nil
	}
	return s.checkpoints.Begin(ctx)
}

// yieldTurn lets other agents use atomically. Changes are still this agent's.
func (s *CallState) yieldTurn() {
	if s.Tracks() {
		s.checkpoints.EndCall()
	}
}

// Rest is for when the agent's last worker ends between calls: later changes are the user's. Call Changes first.
func (s *CallState) Rest() {
	if s.Tracks() {
		s.checkpoints.Rest()
	}
}

// noteWrite reports a write at once, unless it has no diff and Changes can find one later.
func (s *CallState) noteWrite(write Write) {
	rel, inProject := s.ws.relative(write.Path)
	if !inProject || !s.Tracks() {
		s.sendWrite(write)
		return
	}

	hasDiff := write.Diff != ""
	s.mu.Lock()
	allReported, writtenBefore := s.written[checkpoint.Path(rel)]
	s.written[checkpoint.Path(rel)] = hasDiff && (allReported || !writtenBefore)
	s.mu.Unlock()
	if hasDiff {
		s.sendWrite(write)
	}
}

// Changes reports the files that have changed since it was last called, except those that Writes has reported and
// whose change still stands. Thorough is worth passing once, when a task is about to end.
func (s *CallState) Changes(thorough bool) (changes []*event.Change, err error) {
	const maxDiffs = 20
	if !s.Tracks() {
		return nil, nil
	}
	reports, err := s.checkpoints.Changes(thorough)
	written := s.takeWritten()
	for _, report := range reports {
		s.views.acceptOwn(s.ws.absolute(string(report.Path)), &report.Change)
		reported := written[report.Path]
		delete(written, report.Path)
		if !report.IsFile() || (reported && !report.Reverted) {
			continue
		}
		s.instructions.Touch(context.Background(), string(report.Path), false)
		change := &event.Change{Path: string(report.Path), Reverted: report.Reverted}
		if len(changes) < maxDiffs {
			change.Diff = s.ws.diffOf(report.Change)
		}
		changes = append(changes, change)
	}

	// These were written, and are now as they were before, or are where checkpoints do not look.
	for _, path := range slices.Sorted(maps.Keys(written)) {
		if untouched := s.checkpoints.Untouched(path); untouched || !written[path] {
			changes = append(changes, &event.Change{Path: string(path), Reverted: untouched})
		}
	}
	return changes, err
}

func (s *CallState) takeWritten() map[checkpoint.Path]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	written := maps.Clone(s.written)
	clear(s.written)
	return written
}
