package exarch

import (
	"context"
	"errors"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tasks"
)

// This file has the main loop of a task's host.

// live works on the task whenever it is active, until the host is to end. Then it closes everything.
func (h *taskHost) live() {
	h.open()
	var last *event.End // of work that has ended, if the status does not have it yet
	for h.lifetime.Err() == nil {
		if work, ticket := h.activeWork(); ticket != nil {
			last = h.conclude(h.workOn(work, ticket))
			continue
		}
		if h.leaveIf(func() bool { return h.ticket == nil && h.holders == 0 }) {
			break
		}
		select {
		case <-h.nudge:
		case <-h.lifetime.Done():
		}
	}
	h.close(last)
}

// open opens the session even if the task is queued, so that its copy is of the project as it was at the start.
func (h *taskHost) open() {
	defer close(h.opened)
	h.session, h.openErr = h.setup.Open(h.lifetime)
	if h.openErr == nil {
		h.progress.follow(h.session)
		h.forgetDelivered()
	}
}

// awaitSession returns the task's session once it is open.
func (h *taskHost) awaitSession(ctx context.Context) (*Session, error) {
	select {
	case <-h.opened:
		return h.session, h.openErr
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// exclusively is for work other than the task's own, such as an undo. It fails with ErrBusy while the task is active,
// and a task that becomes active waits for it.
func (h *taskHost) exclusively(ctx context.Context, work func(*Session) error) error {
	session, err := h.awaitSession(ctx)
	if err != nil {
		return err
	}
	if _, ticket := h.activeWork(); ticket != nil {
		return ErrBusy
	}
	select {
	case h.agent <- struct{}{}:
		defer func() { <-h.agent }()
	default:
		return ErrBusy
	}
	err = work(session)
	h.progress.measure(ctx)
	return errors.Join(err, h.progress.save())
}

func (h *taskHost) activeWork() (context.Context, *tasks.Ticket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.work, h.ticket
}

// takeMail reports whether the inbox is worth reading.
func (h *taskHost) takeMail() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	hadMail := h.hasMail
	h.hasMail = false
	return hadMail
}

// workOn waits for the task's turn, and then works through its inbox.
func (h *taskHost) workOn(ctx context.Context, ticket *tasks.Ticket) event.End {
	h.takeMail()
	if h.openErr != nil {
		return endFor(ctx, h.openErr)
	}
	if err := ticket.Await(ctx, h.limit); err != nil {
		return endFor(ctx, err)
	}
	select {
	case h.agent <- struct{}{}:
		defer func() { <-h.agent }()
	case <-ctx.Done():
		return endFor(ctx, ctx.Err())
	}
	if err := h.progress.begin(TaskRunning, "thinking"); err != nil {
		return endFor(ctx, err)
	}
	h.shareSpending()
	end, err := h.runNext(ctx)
	h.progress.catchUp()
	if err != nil {
		return endFor(ctx, err)
	}
	return *end
}

// endFor stands in for the End of work that the record has none for.
func endFor(ctx context.Context, err error) event.End {
	end := event.End{Stop: event.StopError, Error: err.Error(), Verification: event.Verification{Status: event.Skipped}}
	if ctx.Err() != nil {
		end.Stop = event.StopInterrupted
		end.Error = "interrupted"
	}
	return end
}

// runNext runs a task with the oldest letter, and steers it with the others. With none, it goes on with the last task.
func (h *taskHost) runNext(ctx context.Context) (*event.End, error) {
	letter, content := h.nextLetter()
	if content.Updated {
		h.session.inner.Tasks.JudgeAfresh()
	}
	if content.AcceptPlan {
		return h.steerDuring(ctx, nil, func() (*event.End, error) { return h.session.AcceptPlan(ctx) })
	}
	if letter == nil && !h.session.Unfinished() && !h.session.inner.Tasks.Agent().HasUnsentWork() {
		return h.progress.lastEnd()
	}
	return h.steerDuring(ctx, letter, func() (*event.End, error) { return h.session.Run(ctx, content.message()) })
}

// nextLetter returns the oldest that has something to say, marked as being sent. One that only asks the task to go on
// needs no keeping, since an active task does that anyway.
func (h *taskHost) nextLetter() (*tasks.Letter, taskLetter) {
	for _, letter := range h.folder.Inbox().Letters() {
		var content taskLetter
		if err := letter.Read(&content); err != nil {
			h.progress.warn("a message could not be read: " + err.Error())
		}
		if !content.isEmpty() {
			letter.MarkSending(len(h.session.inner.Log.Events()))
			return &letter, content
		}
		letter.Remove()
		if content.AcceptPlan {
			return nil, content
		}
	}
	return nil, taskLetter{}
}

// steerDuring runs a task that starts with a letter, or with none, and passes it those that come meanwhile.
func (h *taskHost) steerDuring(
	ctx context.Context, first *tasks.Letter, run func() (*event.End, error),
) (end *event.End, err error) {
	recorded := h.progress.nextPrompt()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		end, err = run()
	}()

	if first != nil {
		select {
		case <-recorded:
		case <-finished:
		}
		h.settle(*first, func() error { return err }, finished)
	}
	for {
		h.steerWithInbox(ctx)
		select {
		case <-h.nudge:
		case <-finished:
			return end, err
		}
	}
}

// settle removes a letter that has been recorded, or that never can be.
func (h *taskHost) settle(letter tasks.Letter, runErr func() error, finished <-chan struct{}) {
	if h.isRecorded(letter) {
		letter.Remove()
		return
	}
	<-finished
	if _, cannotAttach := errors.AsType[MessageError](runErr()); cannotAttach {
		letter.Remove()
	}
}

func (h *taskHost) steerWithInbox(ctx context.Context) {
	for ctx.Err() == nil {
		letter, content := h.nextLetter()
		if letter == nil {
			return
		}
		err := h.session.Steer(ctx, content.message())
		if _, cannotAttach := errors.AsType[MessageError](err); cannotAttach {
			h.progress.warn("a message was not sent: " + err.Error())
		} else if err != nil {
			return
		}
		letter.Remove()
	}
}

// forgetDelivered removes the letters that a host which was killed had recorded already.
func (h *taskHost) forgetDelivered() {
	for _, letter := range h.folder.Inbox().Letters() {
		if h.isRecorded(letter) {
			letter.Remove()
		}
	}
}

func (h *taskHost) isRecorded(letter tasks.Letter) bool {
	before, wasMarked := letter.Sending()
	events := h.session.inner.Log.Events()
	return wasMarked && before <= len(events) && slices.ContainsFunc(events[before:], isUsersPrompt)
}

func isUsersPrompt(e event.Event) bool {
	prompt, isPrompt := e.Data.(*event.Prompt)
	return isPrompt && e.Agent == event.Root && prompt.From == event.FromUser
}

// conclude ends the task's work, unless a message has come meanwhile. If the host is to end too, it returns the End for
// close to store, so that a task is only seen to have ended once its programs have.
func (h *taskHost) conclude(end event.End) *event.End {
	willCompare := h.isWorthComparing(end)
	if h.isHeld() || willCompare {
		h.progress.measure(h.lifetime)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cancelWork()
	if h.hasMail && h.openErr == nil && h.lifetime.Err() == nil && h.hasMoreToDo() {
		h.work, h.cancelWork = context.WithCancel(h.lifetime)
		return nil
	}
	if h.holders == 0 && !willCompare {
		h.end(errHostIdle)
	}
	if h.lifetime.Err() != nil {
		return &end
	}
	h.ticket.Release()
	h.ticket = nil
	h.progress.end(end, willCompare)
	if willCompare {
		if h.holders == 0 {
			go h.notify()
		}
		h.holders++
		h.work, h.cancelWork = context.WithCancel(h.lifetime)
		go h.compare(h.work)
	}
	return nil
}

func (h *taskHost) hasMoreToDo() bool {
	return len(h.folder.Inbox().Letters()) > 0 || h.session.inner.Tasks.Agent().HasUnsentWork()
}

// close ends the session and its programs, and stores how the task was left. last is nil if no work has just ended.
func (h *taskHost) close(last *event.End) {
	_, ticket := h.activeWork()
	if last == nil && ticket != nil {
		last = new(endFor(h.lifetime, h.lifetime.Err()))
	}
	if h.session != nil {
		h.session.Close()
		h.progress.catchUp()
		h.progress.measure(context.WithoutCancel(h.lifetime))
	}
	ticket.Release()
	h.progress.leave(last, context.Cause(h.lifetime) == errHostKilled)
	h.server.Close()
	if last != nil && last.Stop != event.StopInterrupted {
		h.notify()
	}
}
