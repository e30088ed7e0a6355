package exarch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/internal/control"
	"github.com/exarch-go/exarch/internal/openfiles"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// A taskHost is the process that has one background task. It lives while the task has work, or somebody holds it.
// This file has its life, taskwork.go its work, and taskprogress.go what it tells others of that.
type taskHost struct {
	setup     *Setup
	folder    tasks.Folder
	progress  *taskProgress
	questions *waitingQuestions
	server    *control.Server
	limit     int // of tasks that run at once

	// lifetime ends when the host is told to, with a cause that says by whom.
	lifetime context.Context
	end      context.CancelCauseFunc
	// nudge tells the main loop that one of the fields below has changed.
	nudge chan struct{}
	// opened is closed once session and openErr are set.
	opened  chan struct{}
	session *Session
	openErr error
	// agent holds a value while something has the session to itself.
	agent chan struct{}

	mu      sync.Mutex
	holders int
	// ticket is the task's place in the queue. It is nil unless the task is active.
	ticket *tasks.Ticket
	// hasMail says that the inbox may have letters that were not there when it was last read.
	hasMail bool
	// work ends when the active task is interrupted. Between tasks it is for comparing attempts.
	work       context.Context
	cancelWork context.CancelFunc
}

var (
	errHostKilled  = errors.New("the task's process was told to end")
	errHostStopped = errors.New("the task was stopped")
	errHostIdle    = errors.New("the task's process has nothing more to do")
)

// hostMain turns this process into a task's host if it was started as one, and then never returns.
func hostMain() {
	if len(os.Args) != 3 || os.Args[0] != hostProcessName {
		return
	}
	openfiles.CloseInherited()
	// Whoever started it may have gone by the time that it answers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	// It is started early, and told when the task is ready for it.
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		os.Exit(0)
	}
	h, lease, err := startHost(os.Args[1], Options{Env: os.Environ(), WipeEnv: true, Version: os.Args[2]})
	greeting := hostGreeting{Held: errors.Is(err, state.ErrHeld), Landed: errors.Is(err, ErrTaskLanded)}
	if err != nil {
		greeting.Error = err.Error()
	}
	json.NewEncoder(os.Stdout).Encode(greeting)
	if err != nil {
		os.Exit(1)
	}
	go func() {
		<-signals
		h.end(errHostKilled)
	}()
	go func() {
		io.Copy(io.Discard, os.Stdin)
		h.releaseHold()
	}()
	h.live()
	lease.Release()
	os.Exit(0)
}

// startHost takes the task that is kept in a folder. The host starts out held by whoever launched it.
func startHost(private string, process Options) (*taskHost, *state.Lease, error) {
	folder := tasks.Folder{Private: private}
	lease, err := folder.Acquire(context.Background())
	if err != nil {
		return nil, nil, err
	}
	var request storedRequest
	if err := folder.Request().Read(&request); err != nil {
		return nil, nil, err
	}
	status, err := folder.Stored()
	if errors.Is(err, fs.ErrNotExist) {
		status, err = request.First, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if status.State == TaskLanded {
		return nil, nil, ErrTaskLanded
	}

	h := &taskHost{
		nudge:   make(chan struct{}, 1),
		opened:  make(chan struct{}),
		agent:   make(chan struct{}, 1),
		holders: 1,

		cancelWork: func() {},
	}
	h.lifetime, h.end = context.WithCancelCause(context.Background())
	if err := h.resolve(request, process, status); err != nil {
		return nil, nil, err
	}
	return h, lease, h.setup.redacted(h.begin(status))
}

// resolve gives the host its setup and its parts.
func (h *taskHost) resolve(request storedRequest, process Options, status tasks.Status) (err error) {
	options := request.optionsIn(process)
	options.ID = status.ID
	options.WholeTasks = true
	h.questions = &waitingQuestions{}
	if !request.Headless {
		options.Asker = h.questions
	}
	h.setup, err = Resolve(h.lifetime, options)
	if err != nil {
		return err
	}
	h.folder = h.setup.Tasks().store.Folder(status.ID)
	inner := h.setup.inner
	inner.Task = &h.folder
	inner.Before = request.Before
	if inner.Place.HasRun(status.ID) {
		// The record knows better which model the task has now, and whether it is still planning.
		inner.Resume = true
		inner.ResumeID = status.ID
		inner.Model.Model = ""
		inner.Model.Provider = ""
		inner.Plan = false
	}
	h.progress = newTaskProgress(h.setup, h.folder, status)
	h.questions.onChange = h.showQuestions
	return nil
}

// begin has the host answer calls, and queues a task that is new or was killed.
func (h *taskHost) begin(status tasks.Status) (err error) {
	h.limit, err = h.setup.inner.TaskLimit(h.lifetime)
	if err != nil {
		return err
	}
	h.server, err = control.Listen(h.folder.Socket())
	if err != nil {
		return err
	}
	if status.State.IsActive() || status.Killed {
		err = h.wake()
	} else {
		err = h.progress.save()
	}
	if err != nil {
		return err
	}
	tasks.Announce(h.setup.inner.Place.Dirs, h.folder)
	h.handleCalls()
	h.serveAttachments()
	h.server.Serve()
	return nil
}

func (h *taskHost) handleCalls() {
	control.HandleStream(h.server, callHold, func(ctx context.Context, _ any, send func(bool) error) error {
		if err := h.addHold(); err != nil {
			return untilHostEnds(ctx)
		}
		defer h.releaseHold()
		send(true)
		return untilHostEnds(ctx)
	})
	control.Handle(h.server, callWake, func(ctx context.Context, _ any) (struct{}, error) {
		err := h.wake()
		if h.lifetime.Err() != nil {
			err = untilHostEnds(ctx)
		}
		return struct{}{}, h.setup.redacted(err)
	})
	control.Handle(h.server, callLeave, func(ctx context.Context, _ any) (struct{}, error) {
		// A comparison may be cut short for a landing, but an undo from an attached terminal may not.
		isComparing := h.progress.keeper.Status().IsComparing()
		if !h.leaveIf(func() bool { return h.ticket == nil && (len(h.agent) == 0 || isComparing) }) {
			return struct{}{}, &control.Error{Kind: refusedAsActive, Text: ErrTaskActive.Error()}
		}
		return struct{}{}, untilHostEnds(ctx)
	})
	control.Handle(h.server, callStop, func(ctx context.Context, _ any) (struct{}, error) {
		h.end(errHostStopped)
		return struct{}{}, untilHostEnds(ctx)
	})
}

// untilHostEnds keeps a call open until the socket is closed, or the caller goes away. The caller then gets ErrGone.
func untilHostEnds(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// addHold keeps the host from ending for want of work, until releaseHold. It fails if the host is ending already.
func (h *taskHost) addHold() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lifetime.Err() != nil {
		return context.Cause(h.lifetime)
	}
	h.holders++
	return nil
}

func (h *taskHost) releaseHold() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holders--
	h.nudgeLoop()
}

func (h *taskHost) isHeld() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.holders > 0
}

// leaveIf ends the host if a condition on its fields holds. It reports whether the host is ending.
func (h *taskHost) leaveIf(condition func() bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if condition() {
		h.end(errHostIdle)
	}
	return h.lifetime.Err() != nil
}

func (h *taskHost) nudgeLoop() {
	select {
	case h.nudge <- struct{}{}:
	default:
	}
}

// wake makes the task active, and has it read its inbox. Once it returns, the stored status says so.
func (h *taskHost) wake() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lifetime.Err() != nil {
		return context.Cause(h.lifetime)
	}
	h.hasMail = true
	h.nudgeLoop()
	if h.ticket != nil {
		return nil
	}

	ticket, err := tasks.Enqueue(h.setup.inner.Place.Dirs, h.folder.ID, time.Now())
	if err != nil {
		return err
	}
	h.ticket = ticket
	h.cancelWork()
	h.work, h.cancelWork = context.WithCancel(h.lifetime)
	if isRunning, _ := ticket.TryTurn(h.limit); isRunning {
		return h.progress.begin(TaskRunning, "getting ready")
	}
	return h.progress.begin(TaskQueued, "waiting for other tasks to end")
}

// interrupt ends what the task is doing, or takes it out of the queue. The host stays while it is held.
func (h *taskHost) interrupt() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ticket != nil {
		h.hasMail = false
		h.cancelWork()
	}
}

// showQuestions is called when the questions that wait have changed.
func (h *taskHost) showQuestions(waiting []waitingQuestion) {
	if h.progress.showQuestions(waiting) && !h.isHeld() {
		go h.notify()
	}
}
