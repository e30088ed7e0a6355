package ral

import (
	"context"
	"io"
	"time"

	"github.com/exarch-go/exarch/ral/internal/eval"
)

// A Worker describes a block that runs in the background.
type Worker struct {
	ID      int
	Title   string
	Name    string // bound to its handle, if one is
	Elapsed time.Duration
	Done    bool
	Status  int
	Err     error // one line; nil unless it failed
}

// Workers returns the workers that are running.
func (s *Shell) Workers() []Worker {
	var running []Worker
	for _, w := range s.host.Workers.List() {
		if described := s.describe(w); !described.Done {
			running = append(running, described)
		}
	}
	return running
}

// StopWorker cancels a worker and waits for it, as `cancel` does. OnWorkerDone does not hear of it.
func (s *Shell) StopWorker(id int) {
	for _, w := range s.host.Workers.List() {
		if w.ID == id {
			w.Cancel()
			<-w.Done()
		}
	}
}

// describe adds to what a worker knows of itself the first name that its handle is bound to.
func (s *Shell) describe(w *eval.Worker) Worker {
	described := Worker{ID: w.ID, Title: w.Title, Elapsed: w.Elapsed(), Done: w.IsDone()}
	if described.Done {
		if _, failure := w.Result(); failure != nil && failure.Status != 0 {
			described.Status = failure.Status
			described.Err = failure
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, b := range s.bindings {
		if b.value == w && (described.Name == "" || name < described.Name) {
			described.Name = name
		}
	}
	return described
}

// workerEnded tells the host of a worker that nobody awaits. While a unit runs, that waits for the unit's end.
func (s *Shell) workerEnded(w *eval.Worker) {
	s.mu.Lock()
	busy := s.busy
	if busy {
		s.ended = append(s.ended, w)
	}
	s.mu.Unlock()
	if !busy && !w.Claimed() && s.options.OnWorkerDone != nil {
		s.options.OnWorkerDone(s.describe(w))
	}
}

// Wait waits for the workers whose result nobody has taken, and prints their
// output. A script does this before it ends. Their failures are ignored.
func (s *Shell) Wait(ctx context.Context, stdout, stderr io.Writer) {
	t, release := eval.NewThread(ctx, s.host, s.currentState(), eval.Streams{Stdout: stdout, Stderr: stderr})
	defer release()
	for _, w := range s.host.Workers.List() {
		if !w.Claimed() && ctx.Err() == nil {
			_, _ = t.Await(w)
		}
	}
}
