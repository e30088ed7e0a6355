package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox"
)

// StageOptions describe a short-lived copy of the project.
type StageOptions struct {
	// Source and Dir are the real paths of the original and of the copy, which holds only what the grant lets be read.
	Source, Dir string
	// Borrowed are the trees of the original that the copy needs to read.
	Borrowed []string
}

// A stage is what sets a stage's session apart.
type stage struct {
	StageOptions
	scratch *scratch
	// unconfinedLayers is how many layers the stage starts with, if the grant that it came from has no sandbox.
	unconfinedLayers int
}

// Stage returns a world for work in a copy of the project. It has this world's grant, as [grant.Stack.InCopy] changes
// it, and its limits. It has a sandbox and a scratch directory of its own, and closing it ends only those.
// If this world's programs are not confined, neither are the stage's.
func (w *World) Stage(options StageOptions) (*World, error) {
	stack := w.Stack().InCopy(grant.Copy{
		Source:    options.Source,
		Dir:       options.Dir,
		Protected: w.Frame.GitDirs,
		// A mount cannot hide a tree and still show what is borrowed from it.
		Hidden:   w.Stack().Verdict(grant.Read, filepath.Dir(options.Source)) != grant.Allow,
		Borrowed: options.Borrowed,
	})
	st := &stage{StageOptions: options}
	if !w.Confined() {
		st.unconfinedLayers = len(stack.Layers())
	}

	s := &session{Options: w.Options, scratchRoot: w.scratchRoot, watchdog: w.session.watchdog}
	s.stage = st
	s.Frame = st.moveFrame(w.Frame)
	if !w.writesElsewhere(options.Source) {
		s.Watch = nil
		s.saver = nil
	} else if s.saver != nil {
		s.saver = stageSaver{Saver: s.saver, stage: st}
	}
	s.proxy = proxy.New(s.Getenv, s.Resolver)
	s.sandbox = &lazySandbox{options: &s.Options, proxy: s.proxy, watchdog: s.watchdog}

	var err error
	st.scratch, err = w.newStageScratch(stack, s.Frame)
	if err != nil {
		return nil, err
	}
	agent := newAgent(st.scratch)
	agent.name = w.agent.name
	return s.newWorld(stack, agent), nil
}

// newStageScratch returns a scratch directory from which this world's can be read.
func (w *World) newStageScratch(stack grant.Stack, frame grant.Frame) (*scratch, error) {
	own, err := w.scratchRoot.newScratch()
	if err != nil || w.agent.scratch == nil {
		return own, err
	}
	own.inherited = append(slices.Clip(w.agent.scratch.inherited), w.agent.scratch.dir)
	if len(w.agent.scratch.private) == 0 {
		return own, nil
	}
	return own.withPrivateTemp(stack, frame)
}

// writesElsewhere reports whether the grant lets any of the user's files be written that are not the project's.
// A stage can write those too, so there they must still be watched and saved.
func (w *World) writesElsewhere(source string) bool {
	stack := w.Stack()
	own := slices.Concat([]string{source}, w.Frame.GitDirs, stack.Scratch)
	if w.Frame.BuildCache != "" {
		own = append(own, w.Frame.BuildCache)
	}
	return slices.ContainsFunc(w.judge.regions(), func(region grant.Region) bool {
		isDevice := grant.Within(region.Path, "/dev")
		return region.Write != grant.Deny && !isDevice && !grant.WithinAny(region.Path, own)
	})
}

// moveFrame returns a frame in which the project is the copy.
func (st *stage) moveFrame(frame grant.Frame) grant.Frame {
	if grant.Within(frame.Dir, st.Source) {
		frame.Dir = st.Dir + strings.TrimPrefix(frame.Dir, st.Source)
	}
	frame.Project = st.Dir
	if len(frame.GitDirs) > 0 {
		frame.GitDirs = []string{filepath.Join(st.Dir, ".git")}
	}
	return frame
}

// holds reports whether a real path is in the copy. It is false for the nil stage of an ordinary session.
func (st *stage) holds(real string) bool { return st != nil && grant.Within(real, st.Dir) }

// leavesUnconfined reports whether a stack is the one that a stage got from a grant with no sandbox.
func (st *stage) leavesUnconfined(stack grant.Stack) bool {
	return st != nil && len(stack.Layers()) == st.unconfinedLayers
}

// removeScratch removes the stage's own part of the session's scratch.
func (st *stage) removeScratch() (err error) {
	for _, dir := range st.scratch.writable() {
		err = errors.Join(err, RemoveTree(dir))
	}
	return err
}

// A stageSaver passes on the writes that a stage makes outside its own files.
type stageSaver struct {
	sandbox.Saver
	stage *stage
}

func (s stageSaver) BeforeWrite(write sandbox.Write) (done func(), err error) {
	isOwn := func(path string) bool {
		return path == "" || s.stage.holds(path) || grant.WithinAny(path, s.stage.scratch.writable())
	}
	if isOwn(write.Path) && isOwn(write.From) {
		return nil, nil
	}
	return s.Saver.BeforeWrite(write)
}
