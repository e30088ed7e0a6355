package watchdog

import (
	"slices"
	"time"
)

// A Leftover is what a command that has ended has left running.
type Leftover struct {
	ID      int
	Argv    []string // the command's
	Agent   string
	Started time.Time
	PIDs    []int
	Memory  int64 // in bytes
}

// Leftovers lists them, oldest first.
func (d *Watchdog) Leftovers() (leftovers []Leftover) {
	uses := d.census()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, u := range uses {
		job := u.job
		if !job.ended || len(u.processes) == 0 {
			continue
		}
		leftover := Leftover{ID: job.id, Argv: job.Argv, Agent: job.Agent, Started: job.started, Memory: u.memory}
		for _, process := range u.processes {
			leftover.PIDs = append(leftover.PIDs, process.PID)
		}
		leftovers = append(leftovers, leftover)
	}
	return leftovers
}

// StopLeftover ends one that Leftovers has listed, politely at first. It returns when that is gone.
func (d *Watchdog) StopLeftover(id int) {
	d.mu.Lock()
	i := slices.IndexFunc(d.jobs, func(job *Job) bool { return job.id == id })
	if i < 0 {
		d.mu.Unlock()
		return
	}
	tree := d.jobs[i].tree()
	d.mu.Unlock()
	tree.Terminate()
}
