package agent

import (
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

// state is what an agent's events add up to. Its own loop reads the parts that
// only it writes without a lock; all else is read through look.
type state struct {
	talk      record.Conversation
	lastModel string
	todo      []event.Item
	snapshot  string   // of the shell
	workers   []string // running at the end of the last call
	planning  bool
	failing   bool // the last verification failed

	changed []string // the files that this agent wrote
	edited  bool     // since the check commands last ran
	spent   float64

	answer   *event.Answer
	answered bool       // since it was last given work
	end      *event.End // nil while a task is open
}

// look returns the state as it is now.
func (a *Agent) look() state {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state
}

// hasWork reports whether the user, or a parent, has said something that the model has not been sent.
func (s state) hasWork() bool {
	said := s.talk.Said
	return len(said) > 0 && slices.Contains(s.talk.Waiting, said[len(said)-1].Message)
}

func (t *team) replay(history []event.Event) {
	for _, e := range history {
		if spawn, ok := e.Data.(*event.Spawn); ok && t.agents[record.Parent(e.Agent)] != nil {
			t.add(e.Agent, t.agents[record.Parent(e.Agent)], spawn)
		} else if a := t.agents[e.Agent]; a != nil {
			a.fold(e)
		}
	}
	if t.root.failing {
		t.unverified.Store(true)
	}
}

func (a *Agent) fold(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Task:
		a.end = nil
	case *event.End:
		a.end = body
	case *event.Plan:
		a.planning = body.On
	case *event.Todo:
		a.todo = body.Items
	case *event.Answer:
		a.answer = body
		a.answered = true
	case *event.Charge:
		if body.Cost != nil {
			a.spent += *body.Cost
		}
	case *event.Request:
		if body.Purpose == "" {
			a.answered = a.answered && !a.hasWork()
			a.lastModel = body.Model
		}
	case *event.Epoch:
		if a.views != nil {
			a.views.ForgetInstructions()
		}
	case *event.Change:
		if i, found := slices.BinarySearch(a.changed, body.Path); !found {
			a.changed = slices.Insert(a.changed, i, body.Path)
		}
		a.edited = true
		a.unverified.Store(true)
	case *event.Result:
		a.foldResult(body)
	case *event.Verdict:
		// The commands stop at a failure, and the last has the final word.
		last := len(a.opts.Verify) > 0 && body.Command == a.opts.Verify[len(a.opts.Verify)-1]
		if !body.Check && (last || body.Status != 0) {
			a.unverified.Store(false)
			a.failing = body.Status != 0
		}
	}
	a.talk.Apply(e)
}

func (a *Agent) foldResult(result *event.Result) {
	if result.Refused {
		return
	}
	a.workers = result.Workers
	if result.Shell != "" {
		a.snapshot = result.Shell
	}
	// What a call changed is known, unless there are no checkpoints or it was cut short.
	if !a.root.views.Tracks() || result.Status == statusInterrupted {
		a.unverified.Store(true)
	}
}
