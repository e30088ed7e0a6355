package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Desk is what one agent's calls leave for its loop to pick up, and its part in
// the checkpoints. The zero Desk belongs to no workspace, and has no checkpoints.
type Desk struct {
	ws          *Workspace
	checkpoints *checkpoint.Agent

	mu           sync.Mutex
	written      map[checkpoint.Path]bool // by edits and redirects, since Changes; true if it was told of, with its diff
	tasks        []event.Item
	images       []event.Part
	instructed   map[string]bool // the directories whose instructions the agent has
	instructions []string
}

func (ws *Workspace) newDesk() *Desk {
	d := &Desk{ws: ws, written: map[checkpoint.Path]bool{}, instructed: map[string]bool{}}
	if ws.Checkpoints != nil {
		d.checkpoints = ws.Checkpoints.NewAgent()
	}
	return d
}

func (ws *Workspace) deskOf(c call) *Desk {
	if views := viewsOf(c.World()); views != nil {
		return views.Desk
	}
	return ws.alone
}

// Tracks reports whether Changes tells of everything that changes in the project.
func (d *Desk) Tracks() bool { return d.checkpoints != nil }

// BeginWork takes a checkpoint, after which changes are the agent's. If it fails, nothing may run.
func (d *Desk) BeginWork(ctx context.Context) error {
	if d.checkpoints == nil {
		return nil
	}
	return d.checkpoints.Begin(ctx)
}

// EndWork ends a call. Changes stay the agent's if it has workers running. Call Changes first.
func (d *Desk) EndWork(workers bool) {
	if d.checkpoints == nil {
		return
	}
	d.checkpoints.EndCall()
	if !workers {
		d.checkpoints.Rest()
	}
}

// Pause is for a call that is about to wait for other agents, so that they can use atomically meanwhile.
func (d *Desk) Pause() (resume func(context.Context) error) {
	d.EndWork(true)
	return d.BeginWork
}

// noteWrite reports whether the write is left for Changes to tell of, which can find a diff for one that has none.
func (d *Desk) noteWrite(real string, hasDiff bool) (later bool) {
	if d.checkpoints == nil {
		return false
	}
	rel, ok := d.ws.inProject(real)
	if ok {
		d.mu.Lock()
		defer d.mu.Unlock()
		told, before := d.written[checkpoint.Path(rel)]
		d.written[checkpoint.Path(rel)] = hasDiff && (told || !before)
	}
	return ok && !hasDiff
}

// Changes reports the files that have changed since it was last called, but for
// those whose writing was told of at the time and still stands. With thorough it
// scans the whole project, as is worth doing once when a task is about to end.
func (d *Desk) Changes(thorough bool) (changes []*event.Change, err error) {
	const maxDiffs = 20
	if d.checkpoints == nil {
		return nil, nil
	}
	reports, err := d.checkpoints.Changes(thorough)
	d.mu.Lock()
	written := maps.Clone(d.written)
	clear(d.written)
	d.mu.Unlock()
	for _, r := range reports {
		told := written[r.Path]
		delete(written, r.Path)
		if !r.IsFile() || told && !r.Reverted {
			continue
		}
		change := &event.Change{Path: string(r.Path), Reverted: r.Reverted}
		if len(changes) < maxDiffs {
			change.Diff = d.diff(r.Change)
		}
		changes = append(changes, change)
	}
	// These were written, and are now as they were before, or are where checkpoints do not look.
	for _, path := range slices.Sorted(maps.Keys(written)) {
		if untouched := d.checkpoints.Untouched(path); untouched || !written[path] {
			changes = append(changes, &event.Change{Path: string(path), Reverted: untouched})
		}
	}
	return changes, err
}

// diff is "" unless both sides are text of a modest size that the session may read.
func (d *Desk) diff(c checkpoint.Change) string {
	var texts [2]string
	for i, state := range []checkpoint.State{c.Before, c.After} {
		if state.Size > 256<<10 || state.LeftOut || state.Kind == checkpoint.Dir {
			return ""
		}
		content, err := d.ws.Checkpoints.Content(state)
		texts[i], _ = decode(content)
		if err != nil || strings.Contains(texts[i], "\x00") {
			return ""
		}
	}
	if !readable(d.ws.opts.World, filepath.Join(d.ws.opts.Project, string(c.Path))) {
		return ""
	}
	return hunks(texts[0], texts[1])
}

// insideKey marks the context of an atomically block, for as long as it runs.
type insideKey struct{}

func (ws *Workspace) atomically(c *ral.Call, block value.Value) (result value.Value, err error) {
	d := ws.deskOf(c)
	if d.checkpoints == nil {
		return nil, errors.New("there are no checkpoints here, so nothing could be put back; the block did not run")
	}
	outer, _ := c.Context().Value(insideKey{}).(*atomic.Bool)
	inside := new(atomic.Bool)
	inside.Store(true)
	defer inside.Store(false)
	thread, release := c.Fork(context.WithValue(c.Context(), insideKey{}, inside), c.Streams())
	defer release()

	// What the block could not have written is someone else's change. The grant
	// would judge a path with a link in it by where that leads, which is not what changed.
	may := func(rel checkpoint.Path) bool {
		path := filepath.Join(ws.opts.Project, string(rel))
		return grant.RealPath(path) != path || c.World().Permits(world.Effect{Kind: world.Write, Target: path}) == nil
	}
	undone, err := d.checkpoints.Atomically(c.Context(), outer != nil && outer.Load(), may, func() (err error) {
		result, err = thread.Apply(block)
		return err
	})
	if undone != nil {
		c.Note(describeRollback(undone))
	} else if result == value.Bool(false) {
		c.Note("atomically: the block gave false, which is a value and no failure, so its changes stay")
	}
	return result, err
}

func describeRollback(undone *checkpoint.Outcome) string {
	var back, left []string
	for _, step := range undone.Steps {
		if step.Left != "" {
			left = append(left, fmt.Sprintf("%s (%s)", step.Path, step.Left))
		} else if step.IsFile() {
			back = append(back, string(step.Path))
		}
	}
	text := "atomically: the block failed, and had changed no file"
	if len(back) > 0 {
		text = "atomically: the block failed, so these are as they were before it: " + checkpoint.Some(back)
	} else if len(left) > 0 {
		text = "atomically: the block failed"
	}
	if len(left) > 0 {
		text += "; not put back: " + checkpoint.Some(left)
	}
	return text
}
