package verdict

import (
	"context"
	"time"
)

// A job is work on a goroutine of its own. A nil job has finished.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func startJob(work func(context.Context)) *job {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer cancel()
		work(ctx)
	}()
	return j
}

func (j *job) isRunning() bool {
	if j == nil {
		return false
	}
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

// wait returns when the job has finished, or ctx has ended.
func (j *job) wait(ctx context.Context) error {
	if j == nil {
		return nil
	}
	select {
	case <-j.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (j *job) waitAtMost(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	j.wait(ctx)
}

// interrupt tells the job to stop, and does not wait for that.
func (j *job) interrupt() {
	if j != nil {
		j.cancel()
	}
}

// finishWithin stops the job if it does not finish in time.
func (j *job) finishWithin(patience time.Duration) {
	if j == nil {
		return
	}
	j.waitAtMost(patience)
	j.cancel()
	<-j.done
}
