package ral

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options set up a Shell. Only World and Dir are required.
type Options struct {
	World world.World
	Dir   string
	Env   []string // KEY=value
	Args  []string // what `args` gives

	// Caller says on whose behalf the shell runs. A function finds it in Host().Caller, even
	// when it is called from a block that was made in the shell that this one was forked from.
	Caller any

	// OnWorkerDone hears of a worker that has ended with nobody waiting for it.
	OnWorkerDone func(Worker)
	// Ask serves `ask`, and Surface serves `surface`.
	Ask     func(ctx context.Context, prompt string) (string, error)
	Surface func(value.Value)
	// Unset is asked about a variable that a program reads, and the environment lacks. It may supply the value, or
	// say why there is none. A guard.World's Variable is one.
	Unset func(ctx context.Context, name string) (text string, ok bool, err error)
	// Terminal allows `styled` its colours.
	Terminal bool

	// OnBusy is called, again and again, while a program computes in a long loop. ctx ends with the program.
	// A shell never changes the garbage collector's settings, but a host that owns the process may do so here.
	OnBusy func(ctx context.Context)

	// WatchWrites is called when a unit or a worker first redirects to a file, and done when it ends. Meanwhile
	// written gives how far such files have grown, and stop ends the unit or worker. A guard.World has one.
	WatchWrites func(written func() int64, stop func(reason string)) (done func())

	MaxWorkers int // 64 by default
	MaxFrames  int // 100,000 by default
	MaxMemory  int // bytes of values that one unit or worker may hold; 2 GiB by default
	// MaxHeapGrowth stops a unit or worker if the whole process's heap grows by so many bytes while it runs.
	// The default is 8 GiB, or four times MaxMemory if that is more.
	MaxHeapGrowth int64
}

// IsTerminal reports whether a stream is a terminal, as Options.Terminal needs to know.
func IsTerminal(stream any) bool { return eval.IsTerminal(stream) }

// A Shell runs one unit at a time. Its other methods are safe at any moment.
type Shell struct {
	options  Options
	host     *eval.Host
	running  sync.Mutex // held while a unit runs
	defining sync.Mutex // held while the deferred functions are defined

	mu       sync.Mutex
	library  *library
	bindings map[string]*binding
	shared   bool // bindings is also a fork's, and must be copied before it changes
	state    eval.State
	notes    []string
	teller   func(string) // the running unit's Tell
	busy     bool         // a unit is running
	saved    saved
	ended    []*eval.Worker // those that ended while busy, which the unit may yet await
}

// A binding is a name's value and type. It never changes, so forks share it.
type binding struct {
	value  value.Value
	scheme *types.Scheme
	stored storedAs
	trees  atomic.Pointer[[]*eval.Tree] // its large parts, once it is stored; nil if it has none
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
		World:         options.World,
		Workers:       eval.NewWorkers(cmp.Or(options.MaxWorkers, defaultMaxWorkers), s.workerEnded),
		MaxFrames:     cmp.Or(options.MaxFrames, defaultMaxFrames),
		MaxMemory:     cmp.Or(options.MaxMemory, DefaultMaxMemory),
		MaxHeapGrowth: options.MaxHeapGrowth,
		Public:        &Host{World: options.World, Caller: options.Caller},
		OnBusy:        options.OnBusy,
		Note:          s.note,
		Tell:          s.tell,
		Explain:       s.Explain,
		Args:          options.Args,
		Ask:           options.Ask,
		Surface:       options.Surface,
		Terminal:      options.Terminal,
		Unset:         options.Unset,

		WatchWrites: options.WatchWrites,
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

func (s *Shell) publicHost() *Host { return s.host.Public.(*Host) }

// Dir is the shell's working directory.
func (s *Shell) Dir() string { return s.currentState().Dir }

// Env is the shell's environment.
func (s *Shell) Env() []string { return slices.Clone(s.currentState().Env) }

// SetState moves the shell to a directory and an environment, between units.
// A fork made during a call takes the call's this way.
func (s *Shell) SetState(state State) {
	state.Setenv("PWD", state.Dir, true)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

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
		b := s.bindings[name]
		all = append(all, Binding{Name: name, Type: b.scheme.String(), Value: b.value})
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
	s.bindings[name] = b
	s.saved.markChanged(name)
}

// maxNotes keeps a loop from burying the result in remarks.
const maxNotes = 12

// tell passes text to the running unit's Tell, or keeps it as a note if there is none.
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

// The limits that Options may change.
const (
	defaultMaxWorkers = 64
	defaultMaxFrames  = 100_000
)

// DefaultMaxMemory is what [Options.MaxMemory] is unless it is set.
const DefaultMaxMemory = 2 << 30
