package exarch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/desktop"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/tasks"
)

// A taskProgress folds a task's events into its status. It is safe for concurrent use.
type taskProgress struct {
	setup  *Setup
	folder tasks.Folder
	keeper *tasks.Keeper
	// session and watcher are nil until follow.
	session *Session
	watcher *Watcher

	mu       sync.Mutex
	tally    event.Tally
	prompted chan struct{} // nil unless somebody waits for the user's next prompt
	changed  chan struct{} // closed and replaced at each change of state or of the questions
}

func newTaskProgress(setup *Setup, folder tasks.Folder, status tasks.Status) *taskProgress {
	status.LoseHost()
	status.Process = os.Getpid()
	return &taskProgress{setup: setup, folder: folder, keeper: tasks.Keep(folder, status), changed: make(chan struct{})}
}

// follow starts to fold a session's events, and waits until it has those of the past.
func (p *taskProgress) follow(session *Session) {
	p.session = session
	p.keeper.Note(func(s *tasks.Status) { s.Redact(p.setup.Redact) })
	p.watcher = session.Watch(0, p.apply)
	p.catchUp()
}

func (p *taskProgress) catchUp() { p.watcher.CatchUp(context.Background()) }

func (p *taskProgress) apply(e event.Event) {
	if _, isDraft := e.Data.(*event.Draft); isDraft {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tally.Apply(e)
	if isUsersPrompt(e) && p.prompted != nil {
		close(p.prompted)
		p.prompted = nil
	}
	if e.Seq <= p.session.Earlier() {
		return
	}
	p.keeper.Note(func(s *tasks.Status) {
		s.Cost = new(p.tally.Cost)
		if p.tally.Unpriced {
			s.Cost = nil
		}
		if change, ok := e.Data.(*event.Change); ok && !slices.Contains(s.Files, change.Path) {
			s.Files = append(slices.Clip(s.Files), change.Path)
			slices.Sort(s.Files)
		}
		if request, ok := e.Data.(*event.Request); ok && e.Agent == event.Root && request.Purpose == "" {
			s.Model = request.Model
		}
		if doing := activityOf(e); doing != "" && s.State == TaskRunning {
			s.Doing = tasks.Line(doing)
		}
	})
}

// activityOf says what a task is doing after an event, or is "" if that is as before.
func activityOf(e event.Event) string {
	switch body := e.Data.(type) {
	case *event.Request:
		if e.Agent == event.Root {
			return "thinking"
		}
	case *event.Call:
		return cmp.Or(body.Description, body.Command)
	case *event.Verify:
		return "verifying: " + body.Command
	}
	return ""
}

// nextPrompt returns a channel that is closed when the user's next message has been recorded.
func (p *taskProgress) nextPrompt() <-chan struct{} {
	p.catchUp()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prompted = make(chan struct{})
	return p.prompted
}

// lastEnd says how the record's last task ended.
func (p *taskProgress) lastEnd() (*event.End, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tally.End == nil {
		return nil, errors.New("the task has nothing to go on with; send it a message")
	}
	return p.tally.End, nil
}

// warn adds to the record.
func (p *taskProgress) warn(text string) {
	p.session.inner.Log.Append(event.Root, &event.Notice{Text: text, Warning: true})
}

// changes returns a channel that is closed at the next change of the task's state or of its questions.
func (p *taskProgress) changes() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

// set changes the status, saves it, and tells those who wait for a change.
func (p *taskProgress) set(change func(*tasks.Status)) error {
	err := p.keeper.Set(change)
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.changed = make(chan struct{})
	return err
}

func (p *taskProgress) save() error { return p.set(func(*tasks.Status) {}) }

func (p *taskProgress) begin(state TaskState, doing string) error {
	return p.set(func(s *tasks.Status) { s.Begin(state, doing) })
}

func (p *taskProgress) end(end event.End, willCompare bool) {
	p.set(func(s *tasks.Status) {
		s.End(end)
		s.ChangeAttempt(func(a *Attempt) { a.Comparing = willCompare })
	})
}

// leave stores the last status. end is nil if no work has just ended.
func (p *taskProgress) leave(end *event.End, wasKilled bool) {
	p.set(func(s *tasks.Status) {
		isCutShort := wasKilled && end != nil && end.Stop == event.StopInterrupted
		if end != nil && !isCutShort {
			s.End(*end)
		}
		s.LoseHost()
	})
}

// showQuestions reports whether the task has only now begun to wait.
func (p *taskProgress) showQuestions(waiting []waitingQuestion) (beganToWait bool) {
	p.set(func(s *tasks.Status) {
		switch {
		case len(waiting) > 0 && s.State.IsActive():
			beganToWait = s.State != TaskWaiting
			s.Begin(TaskWaiting, tasks.Line(waiting[0].summary()))
		case s.State == TaskWaiting:
			s.Begin(TaskRunning, "going on")
		}
	})
	return beganToWait
}

// measure looks at the task's copy, for the files that it has changed and the disk that it takes.
func (p *taskProgress) measure(ctx context.Context) {
	work, err := workIn(ctx, p.folder)
	if err != nil {
		return
	}
	paths := work.Paths()
	lines := 0
	if p.keeper.Status().Attempt != nil {
		lines = work.Lines()
	}
	disk := session.TaskDiskUse(p.setup.inner.Place.Dirs, p.folder)
	p.keeper.Note(func(s *tasks.Status) {
		s.Disk = disk
		s.Files = paths
		s.SetWork(work.Sum())
		s.ChangeAttempt(func(a *Attempt) { a.Lines = lines })
	})
}

// notify tells the user's desktop what has become of the task.
func (h *taskHost) notify() {
	status := h.progress.keeper.Status()
	title := fmt.Sprintf("exarch: %s is %s", status.Name, status.State)
	if status.State == TaskFailed {
		title = fmt.Sprintf("exarch: %s has failed", status.Name)
	}
	notifier := desktop.Notifier{Env: h.setup.Environ(), MayBePlanted: h.mayBePlanted}
	notifier.Notify(title, status.Doing)
}

func (h *taskHost) mayBePlanted(path string) bool {
	if grant.WithinAny(path, []string{h.folder.Project, grant.RealPath(h.folder.Work)}) {
		return true
	}
	if h.session == nil {
		return false
	}
	// An agent that can write anywhere has nothing to gain.
	stack := h.session.inner.Authority.World.Stack()
	return stack.Restricts(grant.Write) && stack.Verdict(grant.Write, path) != grant.Deny
}
