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

// Resume brings back the root's shell as History left it, and runs nothing. The model is told news,
// and what has not come back. Children that were cut short go on when the next task begins.
// moved is the project's old root, if it has a new one.
func (a *Agent) Resume(ctx context.Context, news, moved string) error {
	if a.Planning() {
		if err := a.forbidWrites(); err != nil {
			return err
		}
	}
	if err := a.restore(ctx, news); err != nil {
		return err
	}

	shell := a.runner.Shell()
	moveTo := func(dir string) { shell.SetState(ral.State{Dir: dir, Env: shell.Env()}) }
	opts := a.team.opts.Runner
	rel, err := filepath.Rel(moved, shell.Dir())
	if moved != "" && err == nil && filepath.IsLocal(rel) {
		moveTo(filepath.Join(opts.Project, rel))
	}
	info, err := a.runner.World().Stat(shell.Dir())
	if err != nil || !info.IsDir() {
		a.Tell(fmt.Sprintf("%s is gone, so your shell is in %s.", shell.Dir(), opts.Dir))
		moveTo(opts.Dir)
	}
	return nil
}

// restore brings back the agent's bindings, and tells the model news and what is lost.
func (a *Agent) restore(ctx context.Context, news string) error {
	lost, err := a.runner.Restore(ctx)
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		line := fmt.Sprintf("These bindings could not be brought back: %.2000s", strings.Join(lost, "; "))
		news += "\n" + line
		if err := a.journal.Record(&event.Notice{Text: line, Warning: true}); err != nil {
			return err
		}
	}
	if workers := a.journal.now().workers; len(workers) > 0 {
		news += "\nThese workers were cancelled: " + strings.Join(workers, ", ")
	}

	a.team.family.mu.Lock()
	a.node.restored = true
	a.team.family.mu.Unlock()
	return a.journal.recordNews(news)
}

// revive gives a child that came from the record its model, its grant and its shell.
// Its parent is at work, and so has them.
func (a *Agent) revive(ctx context.Context) (err error) {
	parent := a.node.parent
	spawn := a.node.spawn
	a.model = parent.model
	if spawn.Model != a.model.Model().Name() {
		a.model, err = a.team.opts.Models.Named(ctx, spawn.Model)
		if err != nil {
			return err
		}
	}

	starter, err := caller{World: parent.runner.World(), agent: parent}.under(spawn.Blocks...)
	if err != nil {
		return err
	}
	tree, err := restoreTree(ctx, starter, spawn)
	if err != nil {
		return err
	}
	a.env = tree.moveEnv(parent.env)
	w, err := starter.childWorld(a.name, spawn)
	if err != nil {
		return err
	}
	a.startRunner(w, nil)
	return a.restore(ctx, "The session was stopped and has been resumed. Your scratch directory is new. Go on.")
}

// reviveChildren sets to work again those that were cut short, and tells the model where all stand.
func (t *task) reviveChildren() error {
	node := t.agent.node
	node.family.mu.Lock()
	restored := node.restored
	node.restored = false
	node.family.mu.Unlock()
	if !restored {
		return nil
	}

	// A child that a crash left with no prompt is as good as never started.
	neverStarted := func(child *Agent) bool { return len(child.journal.now().talk.Said) == 0 }
	children := slices.DeleteFunc(node.childList(), neverStarted)
	var lines []string
	for _, child := range children {
		if err := t.reviveChild(child); err != nil {
			return err
		}
		lines = append(lines, statusOf(child).String())
	}
	if len(lines) == 0 {
		return nil
	}
	return t.journal.recordNews(strings.Join(lines, "\n"))
}

func (t *task) reviveChild(child *Agent) error {
	now := child.journal.now()
	lackedOnlyItsEnd := now.end == nil && now.answered && len(now.talk.Open) == 0 && len(now.talk.Waiting) == 0
	if lackedOnlyItsEnd {
		return child.journal.Record(&event.End{Stop: event.StopDone})
	}
	hasWork := now.wasCutShort() || now.talk.HasUnsentWork()
	mustRest := t.agent.Planning() && !startedInPlanMode(child)
	if !hasWork || mustRest {
		return nil
	}

	node := t.agent.node
	node.family.mu.Lock()
	defer node.family.mu.Unlock()
	if node.mayLaunch() == nil {
		child.node.launch()
	}
	return nil
}
