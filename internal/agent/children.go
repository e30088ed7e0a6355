package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

// A child that nothing else stops is stopped after this many turns.
const childTurns = 500

// kin is an agent's place in the tree. The team's family lock guards what can change.
type kin struct {
	parent *Agent
	spawn  *event.Spawn

	children []*Agent
	task     *task // while one runs
	flight   *flight
	restored bool // from the record, and its children have not been looked at since
	unheard  bool // it has ended, and its parent has not been told
}

// A flight is a child at work.
type flight struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

var errCancelled = &stopError{event.StopCancelled, "it was cancelled"}

// add puts an agent in the tree. The caller holds the family lock and the parent's, or is alone.
func (t *team) add(name string, parent *Agent, spawn *event.Spawn) *Agent {
	a := &Agent{team: t, name: name, woken: make(chan struct{}, 1), kin: kin{parent: parent, spawn: spawn}}
	if parent != nil {
		a.talk = parent.talk.Child(spawn.Inherit)
		a.snapshot = spawn.Shell
		if spawn.Inherit {
			a.lastModel = parent.lastModel
		}
		parent.children = append(slices.DeleteFunc(parent.children, func(c *Agent) bool { return c.name == name }), a)
	}
	t.agents[name] = a
	return a
}

// shortName is what the agent's parent calls it.
func (a *Agent) shortName() string { return path.Base(a.name) }

func (a *Agent) kids() []*Agent {
	a.family.Lock()
	defer a.family.Unlock()
	return slices.Clone(a.children)
}

func (a *Agent) child(name string) (*Agent, error) {
	var names []string
	for _, child := range a.kids() {
		if child.shortName() == name {
			return child, nil
		}
		names = append(names, child.shortName())
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no agent %q: you have started none", name)
	}
	return nil, fmt.Errorf("there is no agent %q; yours are %.500s", name, strings.Join(names, ", "))
}

// mayLaunch is called with the family lock held.
func (a *Agent) mayLaunch() error {
	switch {
	case a.task == nil || a.task.ctx.Err() != nil:
		return errors.New("agents can be set to work only while your own task runs")
	case a.running >= a.opts.Agents:
		return fmt.Errorf("%d agents are running, which is the limit; wait for some first", a.running)
	}
	return nil
}

// launch sets a child to work on its mail, unless it is at work already. The
// caller holds the family lock, and has asked mayLaunch.
func (a *Agent) launch() {
	if a.flight != nil {
		return
	}
	account := a.parent.task.account
	if limit := a.spawn.Budget; limit != nil && account != nil {
		account = account.Carve(max(*limit-a.spentWithChildren(), 0))
	}
	ctx, cancel := context.WithCancelCause(a.parent.task.ctx)
	a.flight = &flight{cancel, make(chan struct{})}
	a.unheard = false
	a.running++
	go func() {
		defer cancel(nil)
		for a.land(a.fly(ctx, Request{Account: account})) {
		}
	}()
}

// fly runs one task. A child's panic is its own failure, and no one else's.
func (a *Agent) fly(ctx context.Context, request Request) (done bool) {
	defer func() {
		if cause := recover(); cause != nil {
			a.append(&event.End{Stop: event.StopError, Error: a.opts.Redact(fmt.Sprint("internal error: ", cause))})
		}
	}()
	end, err := a.Run(ctx, request)
	return err == nil && end.Stop == event.StopDone && ctx.Err() == nil
}

// land ends a flight, unless a message came just as the child finished.
func (a *Agent) land(done bool) (again bool) {
	a.family.Lock()
	defer a.family.Unlock()
	if done && a.look().hasWork() {
		return true
	}
	close(a.flight.done)
	a.flight = nil
	a.unheard = true
	a.running--
	a.parent.wake()
	return false
}

func (a *Agent) spentWithChildren() float64 {
	spent := a.look().spent
	for _, child := range a.children {
		spent += child.spentWithChildren()
	}
	return spent
}

func (a *Agent) inFlight() *flight {
	a.family.Lock()
	defer a.family.Unlock()
	return a.flight
}

// heard says that the parent has seen for itself how the child ended.
func (a *Agent) heard() {
	a.family.Lock()
	defer a.family.Unlock()
	a.unheard = false
}

// stop ends a child's work, and its children's, and waits.
func stop(cause error, children ...*Agent) {
	var flights []*flight
	for _, child := range children {
		if f := child.inFlight(); f != nil {
			f.cancel(cause)
			flights = append(flights, f)
		}
	}
	for _, f := range flights {
		<-f.done
	}
}

// A child's states, as its parent is told them.
const (
	stateRunning     = "running"
	stateReplied     = "replied"
	stateFailed      = "failed"
	stateCancelled   = "cancelled"
	stateInterrupted = "interrupted"
)

// status says where a child stands and, if it failed, why.
func (a *Agent) status() (state, why string) {
	if a.inFlight() != nil {
		return stateRunning, ""
	}
	switch end := a.look().end; {
	case end == nil || end.Stop == event.StopInterrupted:
		return stateInterrupted, ""
	case end.Stop == event.StopDone:
		return stateReplied, ""
	case end.Stop == event.StopCancelled:
		return stateCancelled, ""
	default:
		return stateFailed, end.Error
	}
}

func (a *Agent) statusLine() string {
	switch state, why := a.status(); state {
	case stateReplied:
		return fmt.Sprintf("The agent %q has replied.", a.shortName())
	case stateRunning:
		return fmt.Sprintf("The agent %q is running.", a.shortName())
	case stateFailed:
		return fmt.Sprintf("The agent %q has failed: %.300s", a.shortName(), strings.Join(strings.Fields(why), " "))
	default:
		return fmt.Sprintf("The agent %q was %s.", a.shortName(), state)
	}
}

// announce gives the model a line for each child that has ended unobserved, and reports whether any still runs.
func (a *Agent) announce() (running bool) {
	var ended []*Agent
	a.family.Lock()
	for _, child := range a.children {
		running = running || child.flight != nil
		if child.unheard {
			child.unheard = false
			ended = append(ended, child)
		}
	}
	a.family.Unlock()
	var lines []string
	for _, child := range ended {
		lines = append(lines, child.statusLine())
	}
	if len(lines) > 0 {
		a.append(hostPrompt(event.FromNews, a.admit(strings.Join(lines, "\n"))))
	}
	return running
}

// awaitChildren lets a model that has stopped sleep until a child ends or a message comes.
func (t *task) awaitChildren(ctx context.Context) error {
	for t.announce() && !t.hasMail() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.woken:
		}
	}
	return nil
}
