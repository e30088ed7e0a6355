// Package ral is a typed, persistent shell that checks a program whole before
// any of it runs.
//
// A Shell keeps its bindings, directory and environment from one Run to the
// next. Everything that a program does to files and processes goes through the
// World that the shell was given. A host adds functions of its own with Define.
package ral

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

type (
	// A Function is a name, a type, a line of documentation and a body.
	Function = eval.Function
	// A Call is a host function's view of the shell that calls it.
	Call = eval.Thread
	// A Host is what all the calls of one shell share.
	Host = eval.Host
)

// Options set up a Shell. Only World and Dir are required.
type Options struct {
	World world.World
	Dir   string
	Env   []string // KEY=value
	Args  []string

	// Caller says on whose behalf the shell runs. A function finds it in Host().Caller, even
	// when it is called from a block that was made in the shell that this one was forked from.
	Caller any

	// OnWorkerDone hears of a worker that has ended with nobody waiting for it.
	OnWorkerDone func(Worker)
	// Ask serves `ask`, and Surface serves `surface`.
	Ask     func(ctx context.Context, prompt string) (string, error)
	Surface func(value.Value)
	// Terminal allows `styled` its colours.
	Terminal bool

	MaxWorkers int // 64 by default
	MaxFrames  int // 100,000 by default
}

// A Shell runs one unit at a time. Its other methods are safe at any moment.
type Shell struct {
	options Options
	host    *eval.Host
	running sync.Mutex

	mu       sync.Mutex
	library  *library
	bindings map[string]*binding
	shared   bool // bindings is also a fork's, and must be copied before it changes
	state    eval.State
	notes    []string
	teller   func(string) // the running unit's Tell
	busy     bool
	saved    saved
	ended    []*eval.Worker // while busy: the unit may yet await them
}

type binding struct {
	value  value.Value
	scheme *types.Scheme
	stored storedAs
}

// New returns a shell that has the builtins and nothing else bound.
func New(options Options) *Shell {
	state := eval.State{Dir: options.Dir, Env: options.Env}
	state.Setenv("PWD", options.Dir, true)
	return newShell(options, newLibrary(), map[string]*binding{}, state)
}

func newShell(options Options, library *library, bindings map[string]*binding, state eval.State) *Shell {
	s := &Shell{options: options, library: library, bindings: bindings, shared: true, state: state}
	s.host = &eval.Host{
		World:     options.World,
		Workers:   eval.NewWorkers(cmp.Or(options.MaxWorkers, 64), s.workerEnded),
		MaxFrames: cmp.Or(options.MaxFrames, 100_000),
		Note:      s.note,
		Tell:      s.tell,
		Explain:   s.Explain,
		Caller:    options.Caller,
		Args:      options.Args,
		Ask:       options.Ask,
		Surface:   options.Surface,
		Terminal:  options.Terminal,
	}
	return s
}

// Fork returns a shell with the same bindings, directory, environment and
// functions. From then on neither sees the other's changes. The cost does not
// depend on how much is bound. Each change may alter the options, but for Dir and Env.
func (s *Shell) Fork(changes ...func(*Options)) *Shell {
	s.mu.Lock()
	defer s.mu.Unlock()
	options := s.options
	for _, change := range changes {
		change(&options)
	}
	s.shared = true
	fork := newShell(options, s.library, s.bindings, s.state)
	fork.saved = s.saved
	fork.saved.changed = maps.Clone(s.saved.changed)
	return fork
}

// Close cancels the shell's workers, and waits for them.
func (s *Shell) Close() { s.host.Workers.Close() }

// Dir is the shell's working directory.
func (s *Shell) Dir() string { return s.currentState().Dir }

// Env is the shell's environment.
func (s *Shell) Env() []string { return slices.Clone(s.currentState().Env) }

func (s *Shell) currentState() eval.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// A Binding is a name that a unit has bound.
type Binding struct {
	Name, Type string
	Value      value.Value
}

// Bindings returns what units have bound, by name.
func (s *Shell) Bindings() []Binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Binding
	for _, name := range slices.Sorted(maps.Keys(s.bindings)) {
		all = append(all, Binding{name, s.bindings[name].scheme.String(), s.bindings[name].value})
	}
	return all
}

func (s *Shell) binding(name string) *binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bindings[name]
}

func (s *Shell) bind(name string, b *binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared {
		s.bindings = maps.Clone(s.bindings)
		s.shared = false
	}
	s.bindings[name], s.saved.changed = b, s.saved.mark(name)
}

// maxNotes keeps a loop from burying the result in remarks.
const maxNotes = 12

func (s *Shell) tell(text string) {
	s.mu.Lock()
	tell := s.teller
	s.mu.Unlock()
	if tell == nil {
		tell = s.note
	}
	tell(text)
}

func (s *Shell) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.notes) < maxNotes && !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}
