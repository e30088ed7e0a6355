package record

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
)

// A feed keeps a log's events and hands them to readers. It never waits for a reader.
type feed struct {
	mu      sync.Mutex
	events  []event.Event // events[i].Seq is i+1
	readers []*Reader
	closed  bool
	// drafts has the pieces of each agent's unfinished reply, for a reader that comes in the middle of it.
	drafts map[string][]event.Event
}

// A Reader follows a log at its own pace. One goroutine may call Next, and any may call the rest.
type Reader struct {
	feed *feed
	// gate is nil if the events have passed one already.
	gate *Gate
	// after keeps a reader that starts ahead of the log from seeing the events in between.
	after int
	// arrived wakes Next. It holds one signal, so a writer never blocks on it.
	arrived chan struct{}

	// The feed's lock guards these.
	queue    []event.Event
	queued   int // how many events have ever joined the queue
	finished int // how many the caller of Next is done with
	waiters  []waiter
	stopped  bool
}

// A waiter is a call of CatchUp.
type waiter struct {
	count int
	done  chan struct{}
}

// publish hands an event to the readers, and keeps it for later ones.
func (f *feed) publish(e event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.Seq > 0 {
		f.events = append(f.events, e)
	}
	f.trackDraft(e)
	for _, r := range f.readers {
		if len(f.events) > r.after || (e.Seq == 0 && len(f.events) == r.after) {
			r.queue = append(r.queue, e)
			r.queued++
			r.wake()
		}
	}
}

func (f *feed) trackDraft(e event.Event) {
	switch e.Data.(type) {
	case *event.Draft:
		if f.drafts == nil {
			f.drafts = map[string][]event.Event{}
		}
		f.drafts[e.Agent] = append(f.drafts[e.Agent], e)
	case *event.Request, *event.Reply, *event.End:
		delete(f.drafts, e.Agent)
	case *event.Run:
		f.drafts = nil // the process that was writing them is gone
	}
}

func (f *feed) all() []event.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.events)
}

func (f *feed) follow(after int, gate *Gate) *Reader {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &Reader{feed: f, gate: gate, after: max(after, 0), arrived: make(chan struct{}, 1)}
	r.queue = slices.Clip(f.events[min(r.after, len(f.events)):])
	if r.after <= len(f.events) {
		for _, pieces := range f.drafts {
			r.queue = append(r.queue, pieces...)
		}
	}
	r.queued = len(r.queue)
	f.readers = append(f.readers, r)
	return r
}

func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for _, r := range f.readers {
		r.wake()
	}
}

func (r *Reader) wake() {
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

// Next waits for the next event or draft. Once the log is closed and all have been read, it returns io.EOF.
func (r *Reader) Next(ctx context.Context) (event.Event, error) {
	for ctx.Err() == nil {
		e, found, ended := r.take()
		if found && r.gate == nil {
			return e, nil
		}
		if found {
			return r.gate.Shown(e), nil
		}
		if ended {
			return event.Event{}, io.EOF
		}
		select {
		case <-r.arrived:
		case <-ctx.Done():
		}
	}
	return event.Event{}, context.Cause(ctx)
}

func (r *Reader) take() (e event.Event, found, ended bool) {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	// Asking for another event shows that the caller is done with those that it has taken.
	r.finished = r.queued - len(r.queue)
	r.releaseWaiters()
	if len(r.queue) == 0 {
		return e, false, r.feed.closed || r.stopped
	}
	e = r.queue[0]
	r.queue = r.queue[1:]
	return e, true, false
}

func (r *Reader) releaseWaiters() {
	for len(r.waiters) > 0 && (r.stopped || r.waiters[0].count <= r.finished) {
		close(r.waiters[0].done)
		r.waiters = r.waiters[1:]
	}
}

// CatchUp waits until the caller of Next has dealt with every event so far, the reader is closed, or ctx ends.
func (r *Reader) CatchUp(ctx context.Context) {
	done := make(chan struct{})
	r.feed.mu.Lock()
	r.waiters = append(r.waiters, waiter{count: r.queued, done: done})
	r.releaseWaiters()
	r.feed.mu.Unlock()

	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Close drops what has not been read, and queues no more.
func (r *Reader) Close() {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	r.feed.readers = slices.DeleteFunc(r.feed.readers, func(other *Reader) bool { return other == r })
	r.queue = nil
	r.stopped = true
	r.releaseWaiters()
	r.wake()
}
