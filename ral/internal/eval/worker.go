package eval

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// WorkerOutput is how much of each stream a worker may write.
const WorkerOutput = 16 << 20

// ErrWorkerOutput is the failure of a worker that writes more.
func ErrWorkerOutput() error {
	return Errorf("the worker wrote more than 16 MiB").WithHelp("send its output to a file: `spawn { … &> log }`")
}

// A Worker is a block that runs in the background. It is also the value of its handle.
type Worker struct {
	ID      int
	Title   string
	Owner   string // "session", or "gather"
	Started time.Time

	Stdout, Stderr *Buffer

	cancel  context.CancelCauseFunc
	ctx     context.Context
	claimed atomic.Bool // someone has taken, or is waiting for, the result
	done    chan struct{}
	// These are set before done is closed.
	ended   time.Time
	value   value.Value
	failure *Failure
}

// Workers is a shell's workers.
type Workers struct {
	session *group
	cancel  context.CancelCauseFunc
	limit   int
	onDone  func(*Worker)

	mu     sync.Mutex
	listed []*Worker
	lastID int
}

// A group owns the workers that start in one gather, or in none.
type group struct {
	ctx     context.Context
	mu      sync.Mutex
	started []*Worker
}

// NewWorkers returns an empty set, in which at most limit may run at once.
// It calls onDone when one that the session owns ends.
func NewWorkers(limit int, onDone func(*Worker)) *Workers {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Workers{session: &group{ctx: ctx}, cancel: cancel, limit: limit, onDone: onDone}
}

// List returns the workers that are running, or whose result nobody has taken, oldest first.
func (ws *Workers) List() []*Worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.prune()
	return slices.Clone(ws.listed)
}

func (ws *Workers) prune() {
	ws.listed = slices.DeleteFunc(ws.listed, func(w *Worker) bool { return w.Claimed() && w.IsDone() })
}

// Close cancels every worker, and waits for them.
func (ws *Workers) Close() {
	ws.cancel(Cancelled)
	for _, w := range ws.List() {
		<-w.done
	}
}

func (ws *Workers) add(w *Worker) error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.prune()
	live := 0
	for _, other := range ws.listed {
		if !other.IsDone() {
			live++
		}
	}
	if live >= ws.limit {
		return Errorf("%d workers are running, which is the limit", live).
			WithHelp("`await` or `cancel` some; `par` runs a list a few at a time")
	}
	ws.lastID++
	w.ID = ws.lastID
	ws.listed = append(ws.listed, w)
	return nil
}

// titleFor makes a worker's title from the source of its block.
func titleFor(source string) string {
	title := strings.Join(strings.Fields(strings.Trim(diag.Clip(source, 200), "{}")), " ")
	if title == "" {
		return "worker"
	}
	return diag.Clip(title, 60)
}

// Spawn starts a worker on a copy of the shell. If live is not nil, the
// worker's output goes there as it is written.
func (t *Thread) Spawn(title string, block value.Value, live *Streams) (*Worker, error) {
	if title == "" || strings.ContainsAny(title, "\r\n") {
		return nil, Errorf("a worker's title is one line of text")
	}
	workers := t.host.Workers
	owner := t.owner
	w := &Worker{Title: title, Owner: "gather", Started: time.Now(), done: make(chan struct{})}
	if owner == workers.session {
		w.Owner = "session"
	}
	w.ctx, w.cancel = context.WithCancelCause(owner.ctx)
	streams := w.bufferOutput()
	if live != nil {
		streams = *live
	}
	if err := workers.add(w); err != nil {
		w.cancel(nil)
		return nil, err
	}
	if owner != workers.session {
		owner.mu.Lock()
		owner.started = append(owner.started, w)
		owner.mu.Unlock()
	}
	t.Observe("worker", map[string]value.Value{"id": value.Int(w.ID), "title": value.String(title)})

	from := t.inherited
	from.streams = streams
	child, release := newWatchedThread(w.ctx, from)
	go func() {
		w.run(child, block)
		release()
		w.ended = time.Now()
		close(w.done)
		if owner == workers.session && owner.ctx.Err() == nil {
			workers.onDone(w)
		}
		w.cancel(nil)
	}()
	return w, nil
}

// run runs the worker's block, and the workers that this starts in turn, and keeps the result.
func (w *Worker) run(t *Thread, block value.Value) {
	v, err := t.Gather(func() (value.Value, error) { return t.Run(block) })
	if w.Stdout.Overflowed() || w.Stderr.Overflowed() {
		err = StopFor(w.ctx)
	}
	if err != nil {
		w.failure = t.fail(t.site, err)
	}
	w.value = v
}

// ownedWorkers returns the workers whose results are kept for this thread, whether it has their handles or not.
func (t *Thread) ownedWorkers() []*Worker {
	if t.owner == t.host.Workers.session {
		return t.host.Workers.List()
	}
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	return t.owner.started
}

// bufferOutput gives the worker its two buffers, and returns them as its streams.
func (w *Worker) bufferOutput() Streams {
	overflow := func() { w.cancel(ErrWorkerOutput()) }
	w.Stdout = NewBuffer(WorkerOutput, overflow)
	w.Stderr = NewBuffer(WorkerOutput, overflow)
	return Streams{Stdout: w.Stdout, Stderr: w.Stderr}
}

// Gather owns the workers that body starts: it awaits those that nobody else
// has, or cancels them all if anything fails.
func (t *Thread) Gather(body func() (value.Value, error)) (value.Value, error) {
	ctx, cancel := context.WithCancelCause(t.ctx)
	outer := t.owner
	mine := &group{ctx: ctx}
	t.owner = mine
	v, err := body()
	t.owner = outer
	for _, w := range mine.started {
		if err == nil && !w.Claimed() {
			_, err = t.Await(w)
		}
	}
	cancel(Cancelled)
	for _, w := range mine.started {
		w.claimed.Store(true)
		<-w.done
	}
	return v, err
}

// Await waits for a worker, replays its output, and ends as it did.
func (t *Thread) Await(w *Worker) (value.Value, error) {
	wasClaimed := w.claimed.Swap(true)
	select {
	case <-w.done:
	case <-t.ctx.Done():
		w.claimed.Store(wasClaimed)
		return nil, StopFor(t.ctx).WithHelp("the worker goes on, and can be awaited again")
	}
	if err := t.Replay(w.Stdout, w.Stderr); err != nil {
		return nil, err
	}
	v, failure := w.Result()
	if failure != nil {
		return nil, failure
	}
	return v, nil
}

// Replay writes out what another thread wrote.
func (t *Thread) Replay(stdout, stderr *Buffer) error {
	if err := t.replay(stdout, t.streams.Stdout); err != nil {
		return err
	}
	return t.replay(stderr, t.streams.Stderr)
}

// Result returns how a worker that is done ended. To anyone else, its being stopped is an ordinary failure.
func (w *Worker) Result() (value.Value, *Failure) {
	if w.failure == nil {
		return w.value, nil
	}
	f := w.failure.clone()
	if f.Kind == Stopped {
		f.Kind = Failed
		f.Cause = ""
		f.Message = "the worker '" + w.Title + "' was " + f.Message
	}
	return nil, f
}

// Cancel stops the worker, and does not wait for it.
func (w *Worker) Cancel() {
	w.claimed.Store(true)
	w.cancel(Cancelled)
}

// Done is closed when the worker has ended.
func (w *Worker) Done() <-chan struct{} { return w.done }

// IsDone reports whether the worker has ended.
func (w *Worker) IsDone() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// Claimed reports whether someone has taken the result, is waiting for it, or has cancelled the worker.
func (w *Worker) Claimed() bool { return w.claimed.Load() }

// The states of a worker. Programs see them as tags.
const (
	Running  = "running"
	Ready    = "ready"    // it has ended
	Stopping = "stopping" // it has been cancelled, but has not ended yet
	Consumed = "consumed" // it has been cancelled, and has ended
)

// State returns Running, Ready, Stopping or Consumed.
func (w *Worker) State() string {
	done := w.IsDone()
	cancelled := context.Cause(w.ctx) == Cancelled
	switch {
	case done && cancelled:
		return Consumed
	case done:
		return Ready
	case cancelled:
		return Stopping
	}
	return Running
}

// Elapsed is how long the worker has run, or ran.
func (w *Worker) Elapsed() time.Duration {
	if w.IsDone() {
		return w.ended.Sub(w.Started)
	}
	return time.Since(w.Started)
}

// TypeName is "handle".
func (*Worker) TypeName() string { return "handle" }

// Describe returns the handle's text form.
func (w *Worker) Describe() string { return "<handle:" + w.Title + ">" }
