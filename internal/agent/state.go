package agent

import (
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
)

// The two folds in this file depend on nothing but the events that they are given.

// state is what one agent's events add up to.
type state struct {
	talk      record.Conversation
	lastModel string
	todo      []event.Item
	snapshot  string   // of the shell
	workers   []string // that were running at the end of the last call
	planning  bool
	changed   []string // the files that this agent wrote, in order of path
	spent     float64

	answer   *event.Answer
	answered bool       // since it was last given work
	end      *event.End // nil while a task is open
}

// child returns the state that a child of this agent starts with.
func (s *state) child(spawn *event.Spawn) state {
	child := state{talk: s.talk.Child(spawn.Inherit), snapshot: spawn.Shell}
	if spawn.Inherit {
		child.lastModel = s.lastModel
	}
	return child
}

func (s *state) apply(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Task:
		s.end = nil
	case *event.End:
		s.end = body
	case *event.Plan:
		s.planning = body.On
	case *event.Todo:
		s.todo = body.Items
	case *event.Answer:
		s.answer = body
		s.answered = true
	case *event.Charge:
		if body.Cost != nil {
			s.spent += *body.Cost
		}
	case *event.Request:
		if body.Purpose == "" {
			s.answered = s.answered && !s.talk.HasUnsentWork()
			s.lastModel = body.Model
		}
	case *event.Change:
		if i, found := slices.BinarySearch(s.changed, body.Path); !found {
			s.changed = slices.Insert(s.changed, i, body.Path)
		}
	case *event.Result:
		s.applyResult(body)
	}
	s.talk.Apply(e)
}

func (s *state) applyResult(result *event.Result) {
	if result.Refused {
		return
	}
	s.workers = result.Workers
	if result.Shell != "" {
		s.snapshot = result.Shell
	}
}

func (s state) endedWell() bool { return s.end != nil && s.end.Stop.IsFinished() }

// wasCutShort reports whether the last task was interrupted, or ended with the process.
func (s state) wasCutShort() bool { return s.end == nil || s.end.Stop == event.StopInterrupted }

// projectState is what all agents' events say about whether the project needs verifying.
type projectState struct {
	mu sync.Mutex
	// tracked says that checkpoints find each change. If not, any call may have changed anything.
	tracked bool
	// unverified says that the project may have changed since the verify commands last ran.
	unverified bool
	// owed says that there are changes on which no task has ended with a verdict.
	owed bool
	// failed says that the last task ended with its verification failing.
	failed bool
	// work names the checkpoints of the tasks that the next verdict is about.
	work []string
	// hasWork says that those tasks may have changed something.
	hasWork bool
}

func (p *projectState) apply(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch body := e.Data.(type) {
	case *event.Task:
		if e.Agent == event.Root {
			p.beginTask(body)
		}
	case *event.Change:
		p.noteChange()
	case *event.Result:
		changesAreKnown := p.tracked && body.Status != runner.StatusInterrupted
		if !body.Refused && !changesAreKnown {
			p.noteChange()
		}
	case *event.Verdict:
		p.unverified = p.unverified && !body.Final
	case *event.End:
		if e.Agent == event.Root {
			p.owed = p.owed && (p.unverified || body.Verification.Status == event.Skipped)
			p.failed = body.Verification.Status == event.Failed
		}
	}
}

// beginTask takes over the work that has had no verdict. A failure is verified again only if its own task goes on,
// since the user may have mended the cause.
func (p *projectState) beginTask(task *event.Task) {
	p.tracked = task.Checkpoint != ""
	if p.owed || (p.failed && task.Continued) {
		p.noteChange()
	} else if !task.Extends || !p.hasWork {
		p.work = nil
		p.hasWork = false
	}
	p.work = append(p.work, task.Checkpoint)
}

func (p *projectState) noteChange() {
	p.unverified = true
	p.owed = true
	p.hasWork = true
}

func (p *projectState) isUnverified() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unverified
}

func (p *projectState) owesVerdict() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.owed
}

func (p *projectState) tasksToJudge() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.work)
}
