package guard

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A World is files, programs and hosts as one stack of grants shows them.
// Its own methods derive other worlds; its parts do the rest.
type World struct {
	*session
	*judge
	*approvals
	*files
	*network
	*programs
	*variables

	agent    agent
	reporter reporter
	paths    *paths
}

var _ world.World = (*World)(nil)

// An agent is whoever acts in a world. It stays the same when the world is narrowed.
type agent struct {
	name      string   // for events; it may be empty
	scratch   *scratch // nil until one is needed
	announced *announced
	// onStop hears that a program which the agent had left running was stopped.
	onStop *atomic.Pointer[func(news string)]
}

func newAgent(scratch *scratch) agent {
	return agent{scratch: scratch, announced: new(announced), onStop: new(atomic.Pointer[func(string)])}
}

// newWorld puts together the parts of a world.
func (s *session) newWorld(stack grant.Stack, agent agent) *World {
	options := &s.Options
	paths := &paths{
		sandbox:      s.sandbox,
		unrestricted: !stack.Restricts(grant.Write),
		tempDir:      s.scratchRoot.parent,
	}
	if s.stage != nil {
		paths.mount = s.stage.mount
	}
	if agent.scratch != nil {
		stack.Scratch = agent.scratch.writable()
		stack.Inherited = agent.scratch.inherited
		paths.private = agent.scratch.private
		paths.tempDir = agent.scratch.dir
	}
	reporter := reporter{options: options, agent: agent.name}
	restricts := !paths.unrestricted || stack.Restricts(grant.Exec) || stack.Restricts(grant.Connect)
	finder := &finder{
		options:  options,
		sandbox:  s.sandbox,
		reporter: reporter,
		paths:    paths,
		confined: restricts && !s.stage.leavesUnconfined(stack),
	}

	w := &World{session: s, agent: agent, reporter: reporter, paths: paths}
	w.judge = &judge{
		options:  options,
		reporter: reporter,
		paths:    paths,
		finder:   finder,
		stack:    stack,
		regions:  oncePerVersion(stack, stack.Regions),
		offers:   &offers{options: options, all: sync.OnceValue(stack.Offers)},
	}
	w.judge.excludedNames = oncePerVersion(stack, func() []string { return unreadableNames(w.judge.regions()) })
	w.approvals = &approvals{options: options, reporter: reporter, judge: w.judge, announced: agent.announced}
	w.files = &files{options: options, paths: paths, judge: w.judge, approvals: w.approvals}
	w.network = &network{
		world:     w,
		proxy:     s.proxy,
		sandbox:   s.sandbox,
		reporter:  reporter,
		judge:     w.judge,
		approvals: w.approvals,
		files:     w.files,
	}
	w.variables = &variables{options: options, reporter: reporter, approvals: w.approvals}
	w.programs = &programs{
		variables: w.variables,
		declined:  &s.declined,
		unstaged:  &s.unstaged,
		limits:    newLimits(s.watchdog, w.judge, reporter, agent),
		options:   options,
		sandbox:   s.sandbox,
		reporter:  reporter,
		paths:     paths,
		finder:    finder,
		judge:     w.judge,
		approvals: w.approvals,
		network:   w.network,
		policies:  newPolicies(w.judge, s.sparePlaces),
		environ:   w.programEnv,
	}
	return w
}

// With returns this world under the given grants in place of its own.
// It is for the host that made the session: the result may be wider.
func (w *World) With(layers ...*grant.Layer) *World {
	var stack grant.Stack
	for _, layer := range layers {
		stack = stack.Meet(layer)
	}
	agent := w.agent
	if agent.scratch == nil && stack.Restricts(grant.Write) {
		// If this fails, no program starts: programEnv returns the error.
		agent.scratch, _ = w.scratchRoot.shared()
	}
	return w.newWorld(stack, agent)
}

// Narrow returns this world under a grant block, whose `cwd is dir.
func (w *World) Narrow(layer grant.Spec, dir string) (world.World, error) {
	narrowed, err := w.Under("", layer, dir)
	if err != nil {
		return nil, err
	}
	return narrowed, nil
}

// Under is Narrow for a layer that denials should name, such as "plan mode".
func (w *World) Under(name string, spec grant.Spec, dir string) (*World, error) {
	if spec.FS != nil || spec.NoGPU {
		var err error
		w, err = w.ensureScratch()
		if err != nil {
			return nil, err
		}
	}

	frame := w.Frame
	frame.Scratch = w.TempDir()
	frame.Real = w.paths.real
	if dir != "" {
		frame.Dir = dir
		frame.Project = cmp.Or(frame.Project, w.projectOf(dir))
	}
	layer, err := frame.Freeze(name, spec)
	if err != nil {
		return nil, err
	}
	for _, notice := range layer.Notices {
		w.reporter.report(world.Event{Kind: world.Notice, Message: notice})
	}
	return w.newWorld(w.Stack().Meet(layer), w.agent), nil
}

// projectOf gives `project a meaning in a shell that started outside any project and has moved into one.
func (w *World) projectOf(dir string) string {
	if len(w.Stack().Layers()) > 0 {
		return ""
	}
	project, _ := grant.FindProject(dir, w.Frame.Home)
	return project
}

// ForAgent returns this world with a scratch directory of its own, in which the
// present one can only be read. Narrow it afterwards, and see [World.Env].
func (w *World) ForAgent() (*World, error) {
	scratch, err := w.scratchRoot.newScratch()
	if err != nil {
		return nil, err
	}
	if w.agent.scratch != nil {
		err = scratch.inheritFrom(w.agent.scratch)
	}
	return w.newWorld(w.Stack(), newAgent(scratch)), err
}

// Named returns this world with an agent's name for its events to carry.
func (w *World) Named(name string) *World {
	named := w.agent
	named.name = name
	return w.newWorld(w.Stack(), named)
}

// WithPrivateTemp returns this world with a /tmp and a /dev/shm of its own,
// where the sandbox can give it those and the grant does not name them outright.
// What is granted below them stays where it is.
func (w *World) WithPrivateTemp() (*World, error) {
	if w.paths.unrestricted {
		return w, nil
	}
	w, err := w.ensureScratch()
	if err != nil {
		return nil, err
	}
	agent := w.agent
	agent.scratch, err = agent.scratch.withPrivateTemp(w.Stack(), w.Frame)
	if err != nil {
		return nil, err
	}
	return w.newWorld(w.Stack(), agent), nil
}

// ensureScratch returns this world, with the session's shared scratch directory if it has none.
func (w *World) ensureScratch() (*World, error) {
	if w.agent.scratch != nil {
		return w, nil
	}
	shared, err := w.scratchRoot.shared()
	if err != nil {
		return nil, err
	}
	agent := w.agent
	agent.scratch = shared
	return w.newWorld(w.Stack(), agent), nil
}

// TempDir is the agent's scratch directory, or else the system's directory for temporary files.
func (w *World) TempDir() string { return w.paths.tempDir }
