package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrNoWorker is wrapped by the error for an ID that nothing running has.
var ErrNoWorker = errors.New("nothing is running with that number")

// A Worker is something that runs in the background. See exarch.Worker.
type Worker struct {
	ID      int
	Agent   string
	Title   string
	Started time.Time
	PIDs    []int
	Memory  int64
}

// A stoppable is a Worker as it is found, with no ID yet.
type stoppable struct {
	Worker
	key  any
	stop func()
}

// workerIDs gives out small numbers that are never used twice, so that an old list cannot stop the wrong thing.
type workerIDs struct {
	mu    sync.Mutex
	byKey map[any]int
	last  int
}

// assign numbers what is running, and forgets the rest.
func (ids *workerIDs) assign(running []stoppable) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	kept := map[any]int{}
	for i := range running {
		id, known := ids.byKey[running[i].key]
		if !known {
			ids.last++
			id = ids.last
		}
		kept[running[i].key] = id
		running[i].ID = id
	}
	ids.byKey = kept
}

func (t *Tasks) running() (running []stoppable) {
	for agent, workers := range t.Agent().Workers() {
		for _, w := range workers {
			worker := Worker{Agent: agent, Title: w.Title, Started: time.Now().Add(-w.Elapsed)}
			running = append(running, stoppable{Worker: worker, key: w.Key, stop: w.Stop})
		}
	}
	world := t.session.Authority.World
	for _, left := range world.Leftovers() {
		worker := Worker{
			Agent:   left.Agent,
			Title:   strings.Join(left.Argv, " "),
			Started: left.Started,
			PIDs:    left.PIDs,
			Memory:  left.Memory,
		}
		stop := func() { world.StopLeftover(left.ID) }
		running = append(running, stoppable{Worker: worker, key: left.ID, stop: stop})
	}

	gate := t.session.Log.Gate()
	for i := range running {
		running[i].Title = gate.Text(running[i].Title)
	}
	slices.SortFunc(running, func(a, b stoppable) int { return a.Started.Compare(b.Started) })
	t.workerIDs.assign(running)
	slices.SortFunc(running, func(a, b stoppable) int { return cmp.Compare(a.ID, b.ID) })
	return running
}

// Workers lists every agent's workers, and the programs that their commands have left running.
func (t *Tasks) Workers() (workers []Worker) {
	for _, found := range t.running() {
		workers = append(workers, found.Worker)
	}
	return workers
}

// StopWorkers ends some of those, or none if any ID is unknown. Their agents and the user are told.
func (t *Tasks) StopWorkers(ids []int) error {
	running := t.running()
	for _, id := range ids {
		if !slices.ContainsFunc(running, func(found stoppable) bool { return found.ID == id }) {
			return fmt.Errorf("%d: %w; /workers lists what is", id, ErrNoWorker)
		}
	}

	var stopping sync.WaitGroup
	for _, found := range running {
		if slices.Contains(ids, found.ID) {
			stopping.Go(func() { t.stopWorker(found) })
		}
	}
	stopping.Wait()
	return nil
}

func (t *Tasks) stopWorker(found stoppable) {
	found.stop()
	t.session.reporter().notef("stopped %d: %.80s", found.ID, found.Title)
	const news = "The user has stopped %.80q, which was running in the background. Do not start it again unasked."
	t.Agent().TellAgent(found.Agent, fmt.Sprintf(news, found.Title))
}
