// Package guard is the [world.World] that a grant shows. It judges what the
// shell does itself, in this process, and hands programs to a sandbox.
//
// A path is judged by its real path and then opened in a way that follows no
// symbolic link, so a swap between the check and the use gains nothing.
package guard

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/seatbelt"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options describe a session. Only Frame is required.
type Options struct {
	Frame grant.Frame
	// Backend makes the sandbox when it is first needed. The default is the best that the machine has.
	Backend func(sandbox.Hooks) sandbox.Backend
	// Imaged says that the sandbox will have an image, in which programs must be looked for.
	Imaged bool
	// Watch looks after the files that run later.
	Watch *protect.Watch
	// State is where to keep what a program made at an excluded path. The default is the user's state directory.
	State string
	// Getenv reads the settings for the user's own proxy, which may be withheld from programs. The default is the frame's.
	Getenv func(string) string
	// Approver answers what the grant leaves to the user. Without one, the answer is no.
	Approver Approver
	// Report hears of denials, connections and the like.
	Report func(world.Event)
	// Sockets are the user's Unix sockets that programs may connect to.
	Sockets []string
	// Withheld names variables that were kept from programs, so that a program which misses one is explained.
	Withheld []string
	// Environ adapts a confined program's environment to the world that it runs in.
	Environ func(w *World, env []string) []string
	// Vet may refuse a write for its content.
	Vet func(before, after []byte) error
	// Resolver looks up hosts. The default is the system's.
	Resolver proxy.Resolver
}

// A session is what all the worlds that come from one Options share.
type session struct {
	Options
	proxy   *proxy.Server
	scratch scratchRoot

	mu      sync.Mutex
	backend sandbox.Backend
	closed  bool
}

// A World is files, programs and hosts as one stack of grants shows them.
type World struct {
	*session
	stack grant.Stack
	// open is true where nothing about files is restricted, so that paths need no judging.
	open     bool
	agent    *agent
	regions  func() grant.Regions
	policy   func() *sandbox.Policy
	promised *promises
}

var _ world.World = (*World)(nil)

// New starts a session and returns its unrestricted world. Close it when done.
func New(options Options) *World {
	s := &session{Options: options}
	if s.Getenv == nil {
		s.Getenv = options.Frame.Getenv
	}
	s.State = cmp.Or(s.State, filepath.Join(options.Frame.Anchor("xdg-state"), "exarch"))
	s.proxy = proxy.New(s.Getenv, options.Resolver)
	s.scratch.parent = options.Frame.Anchor("tempdir")
	return s.world(grant.Stack{}, nil, new(promises))
}

// Own returns a world with the user's own authority and no sandbox. Programs
// under a narrower grant are confined, which needs [warden.Main].
func Own(env []string) *World {
	dir, _ := os.Getwd()
	return New(Options{Frame: grant.NewFrame(cmp.Or(dir, "/"), env)})
}

func (s *session) world(stack grant.Stack, agent *agent, promised *promises) *World {
	w := &World{session: s, stack: stack, open: !stack.Restricts(grant.Write), agent: agent, promised: promised}
	w.regions = sync.OnceValue(stack.Regions)
	w.policy = sync.OnceValue(func() *sandbox.Policy { return w.newPolicy(w.regions()) })
	return w
}

// With returns this world under the given grants in place of its own.
// It is for the host that made the session: the result may be wider.
func (w *World) With(layers ...*grant.Layer) *World {
	stack := grant.Stack{Scratch: w.stack.Scratch, Inherited: w.stack.Inherited}
	for _, layer := range layers {
		stack = stack.Meet(layer)
	}
	return w.world(stack, w.agent, w.promised)
}

// Stack returns the grants that the world is under.
func (w *World) Stack() grant.Stack { return w.stack }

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
	if w.agent == nil && (spec.FS != nil || spec.NoGPU) {
		agent, err := w.scratch.shared()
		if err != nil {
			return nil, err
		}
		w = w.as(agent)
	}
	frame := w.Frame
	frame.Scratch = w.TempDir()
	frame.Real = func(path string) string { return w.outside(w.resolve(path)) }
	if dir != "" {
		frame.Dir = dir
		frame.Project = cmp.Or(frame.Project, w.projectOf(dir))
	}
	layer, err := frame.Freeze(name, spec)
	if err != nil {
		return nil, err
	}
	for _, notice := range layer.Notices {
		w.report(world.Event{Kind: world.Notice, Message: notice})
	}
	return w.world(w.stack.Meet(layer), w.agent, w.promised), nil
}

// projectOf gives `project a meaning in a shell that started outside any and has moved into one.
func (w *World) projectOf(dir string) string {
	if len(w.stack.Layers()) > 0 {
		return ""
	}
	project, _ := grant.FindProject(dir, w.Frame.Home)
	return project
}

// Confined reports whether programs go to the sandbox.
func (w *World) Confined() bool {
	return !w.open || w.stack.Restricts(grant.Exec) || w.stack.Restricts(grant.Connect)
}

// Sandbox returns the session's back end, and starts it if it has not started.
func (w *World) Sandbox() sandbox.Backend {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.backend != nil {
		return w.backend
	}
	hooks := sandbox.Hooks{Proxy: w.proxy.Serve, Listening: w.session.listening}
	if w.Backend != nil {
		w.backend = w.Backend(hooks)
	} else if runtime.GOOS == "darwin" {
		w.backend = seatbelt.Start(hooks)
	} else {
		w.backend = warden.Start(warden.Options{Hooks: hooks})
	}
	if w.closed {
		w.backend.Close()
	}
	return w.backend
}

// Close ends the session: every confined program, and every world's scratch.
func (w *World) Close() error {
	w.mu.Lock()
	backend, again := w.backend, w.closed
	w.closed = true
	w.mu.Unlock()
	if again {
		return nil
	}
	var err error
	lingering := backend != nil && backend.Lingering()
	if backend != nil {
		err = backend.Close()
	}
	w.proxy.Close()
	if w.Watch != nil {
		w.quarantined(w.Watch.Close(lingering))
	}
	return errors.Join(err, w.scratch.remove())
}

func (s *session) report(event world.Event) {
	if s.Report != nil {
		s.Report(event)
	}
}

// report files an event under this world's agent.
func (w *World) report(event world.Event) {
	if w.agent != nil {
		event.Agent = w.agent.name
	}
	w.session.report(event)
}

// Permits reports why an effect would be refused, without having it or asking anyone.
func (w *World) Permits(effect world.Effect) error {
	request, decision, err := w.Judge(effect)
	if err != nil {
		return err
	}
	if decision.Verdict == grant.Deny {
		return w.denial(effect, request, decision)
	}
	return nil
}

// Judge returns the decision on an effect, and the request that it was made on.
func (w *World) Judge(effect world.Effect) (grant.Request, grant.Decision, error) {
	request := grant.Request{Kind: effect.Kind, Target: effect.Target}
	var err error
	switch effect.Kind {
	case grant.Read, grant.Write, grant.Chdir:
		if !w.open && effect.Target != "" {
			request.Target = w.outside(w.resolve(effect.Target))
		}
	case grant.Exec:
		_, request, err = w.findProgram(effect.Target, w.Frame.Dir, w.Frame.Getenv("PATH"))
	case grant.Connect:
		request.Target, err = grant.Destination(effect.Target)
	}
	if err != nil {
		return request, grant.Decision{}, err
	}
	return request, w.decide(request), nil
}

// Use obtains leave for an effect that the caller has itself, such as a call to an MCP tool.
func (w *World) Use(ctx context.Context, effect world.Effect) error {
	request, decision, err := w.Judge(effect)
	if err != nil {
		return err
	}
	err = w.obtain(ctx, effect, request, decision)
	if err == nil {
		w.report(world.Event{
			Kind:    world.Allowed,
			Effect:  effect,
			Message: "using " + effect.Target,
			Rule:    decision.Rule,
		})
	}
	return err
}
