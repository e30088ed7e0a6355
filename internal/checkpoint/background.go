package checkpoint

import (
	"context"
	"sync/atomic"
	"time"
)

// A background is a job that runs once, on a goroutine of its own, when it is first started or waited for.
type background struct {
	job     func() error
	started atomic.Bool
	done    chan struct{}
	err     error // set before done is closed
}

func newBackground(job func() error) *background {
	return &background{job: job, done: make(chan struct{})}
}

func (b *background) start() {
	if b.started.Swap(true) {
		return
	}
	go func() {
		defer close(b.done)
		b.err = b.job()
	}()
}

func (b *background) isDone() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *background) succeeded() bool { return b.isDone() && b.err == nil }

// wait returns the job's error. Until then it calls stillWaiting, ever more rarely.
func (b *background) wait(ctx context.Context, stillWaiting func()) error {
	const maxPause = 10 * time.Second
	b.start()
	pause := time.Second
	for !b.isDone() {
		select {
		case <-b.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
			stillWaiting()
			pause = min(2*pause, maxPause)
		}
	}
	return b.err
}

// finish returns once the job has ended, so that it cannot start later.
func (b *background) finish() {
	b.start()
	<-b.done
}
