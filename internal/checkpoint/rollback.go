package checkpoint

import (
	"context"

	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/sandbox"
)

// rollBack takes back what an atomically block has done. That is part of the task, so its own writes are announced
// like the agent's: an undo of the task then takes back both, wherever a kill may have come between them.
func (t *Tracker) rollBack(ctx context.Context, done deeds) *Outcome {
	r := t.recorder
	defer r.doors.shut()
	planner := &planner{tools: r.tools}
	asFiles := planner.playBackWithGit(done.changes)
	planner.makeSense()
	temp := newTempName()
	steps, left := planner.steps(temp)

	restorer := newRestorer(r.tools, temp)
	restorer.keepsSaved = true
	restorer.recall(planner.staying)
	var dones []func()
	announce := func(write sandbox.Write) {
		write.WithoutUndo = true
		if done, _ := r.beforeWrite(write, t.flush); done != nil {
			dones = append(dones, done)
		}
	}
	for i, step := range steps {
		for _, write := range step.writes(temp) {
			announce(write)
		}
		restorer.do(&steps[i])
		for _, done := range dones {
			done()
		}
		dones = nil
	}
	r.doors.shut()

	git, err := t.rollBackGit(ctx, done.windows, asFiles)
	if err != nil {
		left = append(left, Step{Change: Change{Path: done.windows[0].GitDir}, verdict: failure(err)})
	}
	out := &Outcome{}
	out.add(t.store.root, steps, left, git)
	return out
}

// writes says what carrying out a step does.
func (s Step) writes(temp string) []sandbox.Write {
	path := s.Path.native()
	switch {
	case s.From != "":
		return []sandbox.Write{{Kind: sandbox.Rename, From: s.From.native(), Path: path}}
	case s.SameContent:
		return []sandbox.Write{{Kind: sandbox.Metadata, Path: path}}
	}
	return []sandbox.Write{
		{Kind: sandbox.Create, Path: s.Path.parent().join(temp).native()},
		{Kind: sandbox.Remove, Path: path},
	}
}

func (t *Tracker) rollBackGit(ctx context.Context, windows []window, asFiles []Path) ([]gitundo.Step, error) {
	steps, err := t.store.planGit(ctx, windows, asFiles)
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	for _, w := range windows {
		open, err := t.recorder.windows.enter(w.windowKey)
		if err != nil {
			return nil, err
		}
		defer open.leave()
	}
	if err := t.flush(); err != nil {
		return nil, err
	}
	return t.store.applyGit(ctx, steps, t.activity.task.ID)
}
