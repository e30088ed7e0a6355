package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
)

// Resume brings back the root's shell as History left it, and runs nothing. The
// model is told news, and what has not come back. Children that were cut short
// go on when the next task begins. moved is the project's old root, if it has a new one.
func (a *Agent) Resume(ctx context.Context, news, moved string) error {
	if a.planning {
		if err := a.confine(true); err != nil {
			return err
		}
	}
	err := a.restore(ctx, news)
	if rel, relErr := filepath.Rel(moved, a.shell.Dir()); moved != "" && relErr == nil && filepath.IsLocal(rel) {
		a.shell.SetState(ral.State{Dir: filepath.Join(a.opts.Project, rel), Env: a.shell.Env()})
	}
	if info, statErr := a.world.Stat(a.shell.Dir()); statErr != nil || !info.IsDir() {
		a.Tell(fmt.Sprintf("%s is gone, so your shell is in %s.", a.shell.Dir(), a.opts.Dir))
		a.shell.SetState(ral.State{Dir: a.opts.Dir, Env: a.shell.Env()})
	}
	return err
}

// Unfinished reports whether the last task has more to do without a new prompt.
func (a *Agent) Unfinished() bool {
	s := a.look()
	return len(s.talk.Said) > 0 && (s.end == nil || s.end.Stop != event.StopDone)
}

func (a *Agent) restore(ctx context.Context, news string) error {
	lines := []string{news}
	if a.snapshot != "" {
		lost, err := a.shell.Restore(ctx, a.opts.Log.Store(), a.snapshot)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			lost = []string{"all of them: " + err.Error()}
		}
		if len(lost) > 0 {
			line := fmt.Sprintf("These bindings could not be brought back: %.2000s", strings.Join(lost, "; "))
			lines = append(lines, line)
			a.append(&event.Notice{Text: a.opts.Redact(line), Warning: true})
		}
	}
	if len(a.workers) > 0 {
		lines = append(lines, "These workers were cancelled: "+strings.Join(a.workers, ", "))
	}
	a.family.Lock()
	a.restored = true
	a.family.Unlock()
	return a.append(hostPrompt(event.FromNews, a.admit(strings.Join(lines, "\n"))))
}

// revive equips a child that came from the record. Its parent is at work, and so equipped.
func (a *Agent) revive(ctx context.Context) (err error) {
	a.model = a.parent.model
	if a.spawn.Model != a.model.Model().Name() {
		a.model, err = a.opts.Models.Named(ctx, a.spawn.Model)
		if err != nil {
			return err
		}
	}
	caller, err := standpoint{World: a.parent.world}.under(a.spawn.Blocks...)
	if err != nil {
		return err
	}
	if tree := a.spawn.Tree; tree != "" {
		if _, err := caller.Lstat(tree); err != nil { // it was cleared away, having no work in it
			if err := a.parent.git(caller).Copy(ctx, a.parent.files(), tree); err != nil {
				return fmt.Errorf("cannot copy the project: %w", err)
			}
		}
	}
	w, err := childWorld(caller, a.name, a.spawn)
	if err != nil {
		return err
	}
	a.occupy(w, nil)
	return a.restore(ctx, "The session was stopped and has been resumed. Your scratch directory is new. Go on.")
}

// reviveChildren sets to work again those that were cut short, and tells the model where all stand.
func (t *task) reviveChildren() error {
	t.family.Lock()
	restored := t.restored
	children := slices.Clone(t.children)
	t.restored = false
	t.family.Unlock()
	if !restored {
		return nil
	}
	var lines []string
	for _, child := range children {
		s := child.look()
		if len(s.talk.Said) == 0 {
			continue
		}
		cutShort := s.end == nil || s.end.Stop == event.StopInterrupted
		switch {
		case s.end == nil && s.answered && len(s.talk.Open)+len(s.talk.Waiting) == 0:
			if err := child.append(&event.End{Stop: event.StopDone}); err != nil {
				return err
			}
		case (cutShort || s.hasWork()) && (!t.planning || slices.ContainsFunc(child.spawn.Blocks, isPlanLayer)):
			t.family.Lock()
			if t.mayLaunch() == nil {
				child.launch()
			}
			t.family.Unlock()
		}
		lines = append(lines, child.statusLine())
	}
	if len(lines) == 0 {
		return nil
	}
	return t.append(hostPrompt(event.FromNews, t.admit(strings.Join(lines, "\n"))))
}
