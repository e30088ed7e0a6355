package exarch

import (
	"time"

	"github.com/exarch-go/exarch/internal/session"
)

// ErrNoWorker is wrapped by the error for an ID that nothing running has.
var ErrNoWorker = session.ErrNoWorker

// A Worker is something that runs in the background: a block that an agent has spawned,
// or the programs that one of its commands has left running, as `bash -c 'server &'` does.
type Worker struct {
	// ID is a small number, which the session gives to nothing else.
	ID int
	// Agent is the name of the agent that started it, as events have it.
	Agent string
	// Title is a block's title, or the command, with secrets redacted. It is the model's text, and may be long.
	Title   string
	Started time.Time

	// PIDs are the machine's numbers for the programs that were left running. A block has none.
	PIDs []int
	// Memory is how many bytes those programs hold.
	Memory int64
}

// Workers lists what is running in the background, for every agent. It may be called while a task runs.
func (s *Session) Workers() (workers []Worker) {
	if s.lifetime.Err() != nil {
		return nil
	}
	for _, worker := range s.inner.Tasks.Workers() {
		workers = append(workers, Worker(worker))
	}
	return workers
}

// StopWorkers ends some of those, and returns when they are gone. If any ID is unknown it ends none.
// The model learns of it at its next step, and is not woken for it. It may be called while a task runs.
func (s *Session) StopWorkers(ids ...int) error {
	if s.lifetime.Err() != nil {
		return ErrClosed
	}
	return s.inner.Tasks.StopWorkers(ids)
}
