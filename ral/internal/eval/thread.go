// Package eval compiles a checked program to Go closures, and runs it.
//
// Each variable has a slot in its block's frame, and frames live on one stack
// for each Thread. A block captures values by copying them, which is safe
// because nothing is mutable. Every effect goes through the Thread's World.
package eval

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Host is what the threads of one shell share.
type Host struct {
	World     world.World // outside any grant block
	Workers   *Workers
	MaxFrames int
	// Note adds a remark to the result of the unit that is running.
	Note func(text string)
	// Tell is Note for a remark whose place among the unit's output matters.
	Tell func(text string)

	// Caller is whatever the embedding program gave the shell for its own functions to find.
	Caller any

	Args []string
	// Terminal is set if the shell as a whole writes to one.
	Terminal bool
	// Explain describes a name, or with "" lists them all.
	Explain func(ctx context.Context, name string) (string, error)
	// Ask puts a question to the user, and Surface hands the host an event. Either may be nil.
	Ask     func(ctx context.Context, prompt string) (string, error)
	Surface func(value.Value)

	explainedEscapes atomic.Bool
}

// State is what outlives a unit, apart from its bindings.
type State struct {
	Dir string
	Env []string // KEY=value; never changed in place
}

// Streams are a thread's standard streams. A nil Stdin is empty.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Thread evaluates on one goroutine. Host functions receive it as their view of the call.
type Thread struct {
	dynamic

	stack     []value.Value
	base, top int // of the current frame
	tail      *Closure
	tailArgs  int // where the arguments of the tail call start
	applied   int // blocks run by host functions

	ints       value.Boxer[value.Int]
	texts      value.Boxer[value.String]
	shortTexts strings.Builder
}

// dynamic is what a block inherits from its caller, and a new thread from its parent.
type dynamic struct {
	host     *Host
	ctx      context.Context
	stopped  *atomic.Bool // follows ctx, and is cheaper to ask
	world    world.World
	narrowed bool // by a grant block
	state    State
	streams  Streams
	handlers []*handlerFrame
	trail    *trail
	owner    *group
	site     *site // of the host function that is running

	frames, nesting int
}

// NewThread returns a thread for one unit. Call release when it is done.
func NewThread(ctx context.Context, host *Host, state State, streams Streams) (t *Thread, release func()) {
	t = &Thread{dynamic: dynamic{
		host:    host,
		world:   host.World,
		state:   state,
		streams: shareable(streams),
		owner:   host.Workers.session,
	}}
	ctx, unwatch := watchMemory(ctx)
	leave := t.enter(ctx)
	return t, func() {
		leave()
		unwatch()
	}
}

// enter makes ctx the thread's context, until leave is called.
func (t *Thread) enter(ctx context.Context) (leave func()) {
	outer := t.ctx
	outerStopped := t.stopped
	stopped := new(atomic.Bool)
	stopped.Store(ctx.Err() != nil)
	detach := context.AfterFunc(ctx, func() { stopped.Store(true) })
	t.ctx = ctx
	t.stopped = stopped
	return func() {
		detach()
		t.ctx = outer
		t.stopped = outerStopped
	}
}

// Fork returns a copy of the shell for another goroutine. Call release when it is done.
func (t *Thread) Fork(ctx context.Context, streams Streams) (child *Thread, release func()) {
	child = &Thread{dynamic: t.dynamic}
	child.streams = streams
	return child, child.enter(ctx)
}

// Context ends when the call should stop.
func (t *Thread) Context() context.Context { return t.ctx }

// World is files and programs under the grant in force.
func (t *Thread) World() world.World { return t.world }

// Narrowed reports whether the call is inside a grant block, so that World is not the Host's.
func (t *Thread) Narrowed() bool { return t.narrowed }

// State returns the directory and the environment.
func (t *Thread) State() State { return t.state }

// Dir is the shell's working directory.
func (t *Thread) Dir() string { return t.state.Dir }

// Streams returns the call's three streams.
func (t *Thread) Streams() Streams { return t.streams }

// Stdout is where the call's output goes.
func (t *Thread) Stdout() io.Writer { return t.streams.Stdout }

// Stderr is where the call's messages go.
func (t *Thread) Stderr() io.Writer { return t.streams.Stderr }

// Host returns what the shell's threads share.
func (t *Thread) Host() *Host { return t.host }

// Note adds a remark to the unit's result. One made twice is kept once.
func (t *Thread) Note(text string) { t.host.Note(text) }

// Tell says what has just been done. No capture or redirect takes it for data.
func (t *Thread) Tell(text string) { t.host.Tell(text) }

// Path makes a path absolute. It keeps `..`, whose meaning depends on symbolic links.
func (t *Thread) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = t.state.Dir + string(filepath.Separator) + path
	}
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return path
	}
	return filepath.Clean(path)
}

// Getenv reads the shell's environment.
func (t *Thread) Getenv(name string) (string, bool) { return t.state.Getenv(name) }

// Getenv reads a variable.
func (s State) Getenv(name string) (string, bool) {
	if i := s.find(name); i >= 0 {
		return s.Env[i][len(name)+1:], true
	}
	return "", false
}

func (s State) find(name string) int {
	return slices.IndexFunc(s.Env, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name
	})
}

// Setenv sets a variable, or with set false removes it.
func (s *State) Setenv(name, text string, set bool) {
	i := s.find(name)
	s.Env = slices.Clone(s.Env)
	switch {
	case set && i >= 0:
		s.Env[i] = name + "=" + text
	case set:
		s.Env = append(s.Env, name+"="+text)
	case i >= 0:
		s.Env = slices.Delete(s.Env, i, i+1)
	}
}

// Chdir changes the shell's directory. As in sh, `..` undoes the last step even if that was a link.
func (t *Thread) Chdir(path string) error {
	dir := filepath.Clean(t.Path(path))
	if err := t.world.Permits(world.Effect{Kind: world.Chdir, Target: dir}); err != nil {
		return err
	}
	return t.enterDir(path)
}

func (t *Thread) enterDir(path string) error {
	dir := filepath.Clean(t.Path(path))
	if info, err := t.world.Stat(dir); err != nil {
		return PathError("cannot enter", path, err)
	} else if !info.IsDir() {
		return Errorf("cannot enter '%s': it is not a directory", path)
	}
	t.state.Setenv("OLDPWD", t.state.Dir, true)
	t.state.Setenv("PWD", dir, true)
	t.state.Dir = dir
	return nil
}

// Poll returns the error that ends the call if it should stop, and otherwise nil.
func (t *Thread) Poll() error {
	if t.stopped.Load() {
		return StopFor(t.ctx)
	}
	return nil
}

// Stopped reports whether Poll would give an error.
func (t *Thread) Stopped() bool { return t.stopped.Load() }
