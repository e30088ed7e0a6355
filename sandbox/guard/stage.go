package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
)

// StageOptions describe a short-lived copy of the project.
type StageOptions struct {
	// Source and Dir are the real paths of the original and of the copy, which holds only what the grant lets be read.
	Source, Dir string
	// Borrowed are the trees of the original that the copy needs to read.
	Borrowed []string
	// Overlay, if set, is mounted at Source, which is then Dir too. See [World.CanOverlay].
	Overlay *sandbox.Overlay
	// Sealed needs [World.CanSeal].
	Sealed bool
}

// A stage is what sets a stage's session apart.
type stage struct {
	StageOptions
	scratch *scratch
	// unconfinedLayers is how many layers the stage starts with, if the grant that it came from has no sandbox.
	unconfinedLayers int
	outer            *lazySandbox   // of the session that it came from
	mount            *nolinks.Mount // nil unless it is an overlay
	withheld         *sandbox.Seal  // nil unless it is sealed
	triedToLeave     atomic.Bool

	mu         sync.Mutex
	unconfined []proctree.Tree // the commands that no sandbox will end
}

// CanOverlay reports whether a stage of this world could be an overlay at the project's own path.
// The kernel may yet refuse to mount one.
func (w *World) CanOverlay(source string, sealed bool) bool {
	// Sandboxes with and without the machine's network cannot share one mount.
	if !w.Stack().Restricts(grant.Connect) || w.stage != nil {
		return false
	}
	// To undo, and to a server such as Docker's, a path in the overlay would mean the original.
	sharesPaths := !sealed && (len(w.Sockets) > 0 || len(w.writableElsewhere(source)) > 0)
	return w.CanSeeOverlay(source) && !sharesPaths
}

// CanSeeOverlay reports whether a world like this one could work with an overlay at the project's own path.
func (w *World) CanSeeOverlay(source string) bool {
	_, isOverlayer := w.Sandbox().(sandbox.Overlayer)
	wouldHideOwnFiles := grant.Within(w.scratchRoot.parent, source) || grant.Within(w.Frame.BuildCache, source)
	return isOverlayer && w.session.sandbox.hasMounts() && !wouldHideOwnFiles
}

// HostPath returns the path by which this process finds a real path of this world's. They differ in an overlay.
func (w *World) HostPath(real string) string { return w.paths.mount.Path(real) }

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
	st := &stage{StageOptions: options, outer: w.session.sandbox}
	if !w.Confined() {
		st.unconfinedLayers = len(stack.Layers())
	}

	s := &session{Options: w.Options, scratchRoot: w.scratchRoot, watchdog: w.session.watchdog}
	s.stage = st
	s.Frame = st.moveFrame(w.Frame)
	if options.Sealed || len(w.writableElsewhere(options.Source)) == 0 {
		s.Watch = nil
		s.saver = nil
	} else if s.saver != nil {
		s.saver = stageSaver{Saver: s.saver, stage: st}
	}
	s.egress = w.egress
	s.proxy = s.egress.newProxy()
	s.sandbox = &lazySandbox{options: &s.Options, proxy: s.proxy, watchdog: s.watchdog}

	var err error
	st.scratch, err = w.newStageScratch(stack, s.Frame)
	if err != nil {
		return nil, err
	}
	if options.Sealed {
		var seal *grant.Layer
		seal, err = st.seal(&s.Options, w)
		stack = stack.Meet(seal)
	}
	if options.Overlay != nil && err == nil {
		err = st.mountOverlay(s.sandbox)
	}
	if err != nil {
		return nil, errors.Join(err, st.close())
	}
	agent := newAgent(st.scratch)
	agent.name = w.agent.name
	return s.newWorld(stack, agent), nil
}

// mountOverlay starts the stage's sandbox, with the overlay in it.
func (st *stage) mountOverlay(own *lazySandbox) error {
	overlayer, ok := st.outer.get().(sandbox.Overlayer)
	if !ok {
		return errors.New("this sandbox has no overlays")
	}
	backend, root, err := overlayer.WithOverlay(own.hooks(), *st.Overlay)
	if err != nil {
		return err
	}
	own.backend = backend
	st.mount = &nolinks.Mount{At: st.Overlay.At, Root: root}
	return nil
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

// writableElsewhere lists the trees of the user's that may be written and are not the project's.
// A stage that is not sealed can write those too, so there they must still be watched and saved.
func (w *World) writableElsewhere(source string) (trees []string) {
	stack := w.Stack()
	own := slices.Concat([]string{source}, w.Frame.GitDirs, stack.Scratch)
	if w.Frame.BuildCache != "" {
		own = append(own, w.Frame.BuildCache)
	}
	for _, region := range w.judge.regions() {
		isDevice := grant.Within(region.Path, "/dev")
		if region.Write != grant.Deny && !isDevice && !grant.WithinAny(region.Path, own) {
			trees = append(trees, region.Path)
		}
	}
	return trees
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

// noteSurvivors is for a command that has ended, and that ran in no sandbox.
func (st *stage) noteSurvivors(command proctree.Tree) {
	if command.Root == 0 || len(proctree.Census([]proctree.Tree{command})) == 0 {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.unconfined = append(st.unconfined, command)
}

// close ends what the stage has beside its sandbox, and removes its own part of the session's scratch.
func (st *stage) close() (err error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, command := range st.unconfined {
		command.Kill()
	}
	if st.mount != nil {
		st.mount.Root.Close()
	}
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
