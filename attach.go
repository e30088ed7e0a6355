package exarch

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/tasks"
)

// AttachOptions say who hears from a task that is attached to.
type AttachOptions struct {
	// Asker is asked each question that the task waits on, also one from before. The context ends when somebody
	// else has answered, or the attachment is left. What Ask returns after that counts for nothing.
	// If Asker is nil, the questions go on waiting.
	Asker Asker
	// OnChange, which may be nil, is called when State or Model may have changed.
	// It runs on a goroutine of its own, and several changes may make one call.
	OnChange func()
}

// An Attachment is a background task's session, as another process sees it. It has the methods of a [Session] that
// a front end needs, and they act in the task's process, on the task's copy. Those that need that process start it
// again if it has ended. Any number of attachments can share a task, and leaving one never stops it.
//
// A task that has landed or been dropped has only its record. The methods that need more then fail, with
// ErrTaskLanded for one that has landed. Those that return no error return nothing.
//
// It is safe for concurrent use.
type Attachment struct {
	tasks   *Tasks
	folder  tasks.Folder
	options AttachOptions
	mirror  record.Mirror
	earlier int

	// lifetime ends at Leave, or with the context of Attach.
	lifetime context.Context
	end      context.CancelFunc
	// linking holds a value while a link is being made.
	linking chan struct{}

	mu sync.Mutex
	// link is nil while no host is followed.
	link  *hostLink
	state AttachedState
	// session is the last view in which that was open.
	session hostView
	hasLeft bool
	// changed is closed and replaced at each change of the fields above.
	changed chan struct{}
}

// An AttachedState says where a task stands.
type AttachedState struct {
	// Task is the status as of the last change of state. Its Doing and Cost may be older than the events.
	Task TaskStatus
	// Hosted says that the task has a process, and that the attachment follows it.
	Hosted  bool
	Dropped bool
	// Err says why the task's last process could not open its session, if it could not.
	Err error
}

// IsWorking reports whether the task is queued, running or waiting for an answer.
func (s AttachedState) IsWorking() bool { return s.Hosted && s.Task.State.IsActive() }

// IsReadOnly reports whether the task has only its record left.
func (s AttachedState) IsReadOnly() bool { return s.Dropped || s.Task.State == TaskLanded }

// Attach follows a task in any state, until the caller leaves it or ctx ends. A task that was killed goes on.
// The task's process stays while it is attached to, unless it is stopped, landed or dropped.
func (t *Tasks) Attach(ctx context.Context, id string, o AttachOptions) (*Attachment, error) {
	folder, err := t.find(id)
	if err != nil {
		return nil, t.setup.redacted(err)
	}
	a := &Attachment{tasks: t, folder: folder, options: o, linking: make(chan struct{}, 1)}
	a.changed = make(chan struct{})
	a.lifetime, a.end = context.WithCancel(ctx)
	// No session of this setup's will learn the project's secrets, and a front end counts on Setup.Redact.
	go t.setup.inner.ProjectGate(a.lifetime, t.setup.inner.Place).Prepare()
	if err := a.begin(); err != nil {
		a.end()
		return nil, t.setup.redacted(err)
	}

	a.earlier = countEarlier(a.History(), a.State().IsWorking())
	context.AfterFunc(a.lifetime, a.mirror.Close)
	go a.watchWhileHostless()
	if o.OnChange != nil {
		go a.announceChanges()
	}
	return a, nil
}

func (a *Attachment) begin() error {
	status, err := a.folder.Status()
	if err != nil {
		return err
	}
	a.state.Task = status
	if status.State != TaskLanded {
		if status.Process == 0 {
			a.readRecord() // which is quicker than to have a new host read it, and pass it on
		}
		_, err = a.needLink(a.lifetime)
		if err == nil || a.lifetime.Err() != nil {
			return err
		}
	}

	// With no process for the task, there is still its record to look at.
	state := a.storedState()
	if !state.IsReadOnly() {
		state.Err = a.tasks.setup.redacted(err)
	}
	a.change(func() { a.state = state })
	if a.readRecord() != nil && state.Err != nil {
		return err
	}
	return nil
}

// countEarlier counts the events before the work that is under way.
func countEarlier(events []event.Event, isWorking bool) int {
	if !isWorking {
		return len(events)
	}
	for i, e := range slices.Backward(events) {
		switch e.Data.(type) {
		case *event.Task:
			if e.Agent == event.Root {
				return i
			}
		case *event.Run, *event.Rewind:
			return i + 1
		}
	}
	return len(events)
}

// change runs edit with the lock, and wakes those who wait for a change.
func (a *Attachment) change(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit()
	close(a.changed)
	a.changed = make(chan struct{})
}

// await waits until a condition holds, which it tests with the lock.
func (a *Attachment) await(ctx context.Context, holds func() bool) error {
	for {
		a.mu.Lock()
		changed := a.changed
		isMet := holds()
		a.mu.Unlock()
		if isMet {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-a.lifetime.Done():
			return ErrClosed
		}
	}
}

func (a *Attachment) announceChanges() {
	var seen chan struct{}
	isNews := func() bool {
		before := seen
		seen = a.changed
		return seen != before
	}
	for a.await(a.lifetime, isNews) == nil {
		a.options.OnChange()
	}
}

// State says where the task stands. The attachment has every event that led to that.
func (a *Attachment) State() AttachedState {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state
}

// Steer gives the task a message, as [Tasks.Send] does: it steers a task that is at work, and sets one going that
// is not. When it returns, the message is stored.
func (a *Attachment) Steer(ctx context.Context, m Message) error {
	letter, err := letterOf(m)
	if err != nil {
		return a.tasks.setup.redacted(err)
	}
	if err := a.checkAttachments(ctx, letter); err != nil {
		return err
	}
	return a.post(ctx, letter)
}

// checkAttachments refuses a letter that would only fail the task, if the task's session is open to say so.
func (a *Attachment) checkAttachments(ctx context.Context, letter taskLetter) error {
	attached := taskLetter{Text: letter.Text, Files: letter.Files, Skill: letter.Skill, Images: letter.Images}
	hasNone := attached.Skill == "" && len(attached.Files)+len(attached.Images) == 0
	if hasNone || !a.lastSessionView().IsOpen {
		return nil
	}
	_, err := callCheckLetter.on(ctx, a, attached, nil)
	if _, isRefusal := errors.AsType[*callFailure](err); isRefusal {
		return err
	}
	return nil
}

// post works even after the context of Attach has ended, so that a front end which is closing loses no message.
func (a *Attachment) post(ctx context.Context, letter taskLetter) error {
	a.mu.Lock()
	hasLeft := a.hasLeft
	a.mu.Unlock()
	if hasLeft {
		return ErrClosed
	}
	if err := a.tasks.post(ctx, a.folder, letter); err != nil {
		return a.tasks.setup.redacted(err)
	}
	// The message is stored whatever comes of this, after which State knows that the task is active.
	callLook.on(ctx, a, nothing{}, nil)
	return nil
}

// Run is Steer and then Wait. An empty message has the task go on with what was cut short.
// Unlike a Session's, it does not interrupt the task when ctx ends.
func (a *Attachment) Run(ctx context.Context, m Message) (*event.End, error) {
	if err := a.Steer(ctx, m); err != nil {
		return nil, err
	}
	return a.Wait(ctx)
}

// AcceptPlan has a task in plan mode carry out its plan, and then waits as Wait does.
func (a *Attachment) AcceptPlan(ctx context.Context) (*event.End, error) {
	if a.State().IsWorking() {
		return nil, ErrBusy
	}
	if !a.Planning() {
		return nil, ErrNoPlan
	}
	if err := a.post(ctx, taskLetter{Version: tasks.Version, AcceptPlan: true}); err != nil {
		return nil, err
	}
	return a.Wait(ctx)
}

// Wait says how the task's work has ended, once it has. It goes on waiting while the task waits for an answer.
// If that is not in the record, as after a kill, the End is made from the task's status.
func (a *Attachment) Wait(ctx context.Context) (*event.End, error) {
	var state AttachedState
	err := a.await(ctx, func() bool {
		state = a.state
		return !state.Task.State.IsActive() || state.Err != nil
	})
	if err != nil {
		return nil, err
	}
	task := state.Task
	if task.State.IsActive() {
		task.End(endFor(ctx, state.Err))
	}
	for _, e := range slices.Backward(a.History()) {
		end, isEnd := e.Data.(*event.End)
		if !isEnd || e.Agent != event.Root {
			continue
		}
		if end.Stop == task.Stop && end.Error == task.Error {
			return end, nil
		}
		break
	}
	return &event.End{Stop: task.Stop, Error: task.Error, Verification: task.Verification}, nil
}

// Interrupt ends what the task is doing, or takes it out of the queue, and returns at once. Wait says when it has.
// Unlike [Tasks.Stop], it leaves the task's process and its background workers.
func (a *Attachment) Interrupt(ctx context.Context) error {
	link := a.liveLink()
	if link == nil {
		return nil
	}
	err := a.callOn(ctx, link, string(callInterrupt), nothing{}, new(nothing), nil)
	if errors.Is(err, errHostGone) {
		return nil
	}
	return err
}

// Leave lets go of the task, which goes on with any work that it has. It ends the calls that are under way, and the
// programs that Command has started. Events can still be read afterwards. A second call does nothing.
func (a *Attachment) Leave() error {
	a.change(func() { a.hasLeft = true })
	a.end()
	return nil
}
