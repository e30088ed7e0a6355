package builtin

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

// maxParallel bounds "all at once", so that a long list does not run out of descriptors.
const maxParallel = 256

func par(t thread, args values) (value.Value, error) {
	list := items(args[1])
	run := func(t thread, i int) (value.Value, error) { return t.Run(args[0], list[i]) }
	results, err := inParallel(t, len(list), integer(args[2]), run)
	return value.NewList(results), err
}

func both(t thread, args values) (value.Value, error) {
	run := func(t thread, i int) (value.Value, error) { return t.Run(args[i]) }
	results, err := inParallel(t, 2, 2, run)
	return value.NewSorted([]string{"fst", "snd"}, results), err
}

// A batch is numbered jobs that run at once, each on a copy of the shell.
type batch struct {
	parent thread
	run    func(t thread, job int) (value.Value, error)
	ctx    context.Context
	stop   context.CancelCauseFunc
	taken  atomic.Int64 // how many jobs have been started

	// The results have a lock of their own, because the memory watch reads them and printing can block.
	resultsMu sync.Mutex
	results   values

	mu      sync.Mutex
	outputs []jobOutput // of the jobs that are done and not yet printed
	printed int
	failure error // the first
}

type jobOutput struct{ stdout, stderr *eval.Buffer }

// release stops counting the output toward the program's memory. A job that never ran has none.
func (o jobOutput) release() {
	if o != (jobOutput{}) {
		o.stdout.Release()
		o.stderr.Release()
	}
}

// inParallel runs count jobs, atOnce at a time, and stops them all at the first failure.
// A job's output is printed once those before it are done.
func inParallel(t thread, count, atOnce int, run func(thread, int) (value.Value, error)) (values, error) {
	if atOnce <= 0 || atOnce > maxParallel {
		atOnce = maxParallel
	}
	const jobSize = 32 // its places in results and in outputs
	meter := t.NewMeter()
	defer meter.Close()
	if err := meter.Add(count * jobSize); err != nil {
		return nil, err
	}
	b := &batch{parent: t, run: run, results: make(values, count), outputs: make([]jobOutput, count)}
	b.ctx, b.stop = context.WithCancelCause(t.Context())
	defer b.stop(nil)
	t.Hold(b.results, &b.resultsMu)
	defer t.Unhold()

	var running sync.WaitGroup
	for range min(atOnce, count) {
		running.Go(b.work)
	}
	running.Wait()
	for _, unprinted := range b.outputs[b.printed:] {
		unprinted.release()
	}
	if b.ctx.Err() != nil {
		// The cause is shared with every other job that it stopped, so each takes a copy to place.
		b.fail(eval.StopFor(b.ctx))
	}
	return b.results, b.failure
}

// work runs jobs until none is left, or the batch is stopped.
func (b *batch) work() {
	overflow := func() { b.stop(eval.ErrWorkerOutput()) }
	for b.ctx.Err() == nil {
		job := int(b.taken.Add(1)) - 1
		if job >= len(b.results) {
			return
		}
		output := jobOutput{
			stdout: b.parent.NewJobOutput(overflow),
			stderr: b.parent.NewJobOutput(overflow),
		}
		child, release := b.parent.ForkAndWait(b.ctx, eval.Streams{Stdout: output.stdout, Stderr: output.stderr})
		v, err := b.run(child, job)
		release()

		b.resultsMu.Lock()
		b.results[job] = v
		b.resultsMu.Unlock()
		b.finish(job, output, err)
	}
}

// finish records how a job ended, and prints the output of every job that no longer waits for an earlier one.
func (b *batch) finish(job int, output jobOutput, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fail(err)
	b.outputs[job] = output
	for b.printed < len(b.outputs) && b.outputs[b.printed] != (jobOutput{}) {
		next := b.outputs[b.printed]
		b.fail(b.parent.Replay(next.stdout, next.stderr))
		next.release()
		b.outputs[b.printed] = jobOutput{}
		b.printed++
	}
}

// fail stops the batch, if err is its first error.
func (b *batch) fail(err error) {
	if b.failure == nil && err != nil {
		b.failure = err
		b.stop(eval.Cancelled)
	}
}
