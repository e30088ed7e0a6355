package tui

import (
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"
)

// A callback is called on Bubble Tea's goroutine, so it may use the interface's state. It must not block.
type callback = func()

// background runs work on other goroutines, and carries callbacks from them to Bubble Tea's.
type background struct {
	// ctx ends when the user leaves.
	ctx     context.Context
	running sync.WaitGroup
	stopped bool
	// orderedDone is closed when all that runInOrder has been given so far is done.
	orderedDone chan struct{}

	mu        sync.Mutex
	callbacks []callback
	// posted holds one signal, so that post never waits.
	posted chan struct{}
}

// callbacksMsg tells Update that callbacks are waiting.
type callbacksMsg struct{}

func newBackground(ctx context.Context) *background {
	b := &background{ctx: ctx, orderedDone: make(chan struct{}), posted: make(chan struct{}, 1)}
	close(b.orderedDone)
	return b
}

// run calls work on a new goroutine, and posts the callback that it returns, unless that is nil.
func (b *background) run(work func() callback) {
	if b.stopped {
		return
	}
	b.running.Go(func() {
		if then := work(); then != nil {
			b.post(then)
		}
	})
}

// runInOrder is run for short work that must not overtake what runInOrder was given before.
func (b *background) runInOrder(work func() callback) {
	previous := b.orderedDone
	done := make(chan struct{})
	b.orderedDone = done
	b.run(func() callback {
		defer close(done)
		<-previous
		return work()
	})
}

// runAfterOrdered is run for long work that must wait for what runInOrder was given before, but holds up nothing.
func (b *background) runAfterOrdered(work func() callback) {
	previous := b.orderedDone
	b.run(func() callback {
		<-previous
		return work()
	})
}

// stop starts no more work, and waits for that which is running.
func (b *background) stop() {
	b.stopped = true
	b.running.Wait()
}

// post queues a callback. Any goroutine may call it, and callbacks run in the order in which they were posted.
func (b *background) post(f callback) {
	b.mu.Lock()
	b.callbacks = append(b.callbacks, f)
	b.mu.Unlock()

	select {
	case b.posted <- struct{}{}:
	default:
	}
}

// runCallbacks calls those that have been posted so far.
func (b *background) runCallbacks() {
	b.mu.Lock()
	callbacks := b.callbacks
	b.callbacks = nil
	b.mu.Unlock()

	for _, f := range callbacks {
		f()
	}
}

// announceCallbacks sends the program a callbacksMsg whenever there are new callbacks, until the user leaves.
func (b *background) announceCallbacks(program *tea.Program) {
	for {
		select {
		case <-b.posted:
			program.Send(callbacksMsg{})
		case <-b.ctx.Done():
			return
		}
	}
}
