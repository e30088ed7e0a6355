package digest

import (
	"slices"

	"github.com/exarch-go/exarch/event"
)

// A task is what the record says of one of the root agent's, its children's work included.
type task struct {
	event.Task
	// fate is zero if undo does not know the task.
	fate        Fate
	asked       []string
	tally       event.Tally
	runs        []Run
	quarantined []string
	// isRoundOver says that the next verify command starts a new round.
	isRoundOver bool
	// isUntracked says that it ran programs with no checkpoint, so that the record may lack some of its changes.
	isUntracked bool
	// changedLater says that a file changed after the task had ended.
	changedLater bool
}

func splitTasks(events []event.Event, past Past) (tasks []*task) {
	var open *task
	var waiting []string // what the user said between tasks
	for _, e := range events {
		switch body := e.Data.(type) {
		case *event.Task:
			if e.Agent == event.Root {
				open = &task{Task: *body, fate: past.Tasks[body.Checkpoint]}
				tasks = append(tasks, open)
			}
		case *event.Prompt:
			if body.From == event.FromUser && body.Said() != "" {
				waiting = append(waiting, body.Said())
			}
		case *event.Change:
			// A program that the last task left running has made it.
			if open == nil && len(tasks) > 0 {
				last := tasks[len(tasks)-1]
				last.tally.Apply(event.Event{Time: last.tally.Last, Data: body})
				last.changedLater = true
			}
		case *event.Run:
			open = nil // the process that had it was killed
		}
		if open == nil {
			continue
		}

		open.asked = append(open.asked, waiting...)
		waiting = nil
		open.apply(e)
		if open.tally.End != nil {
			open = nil
		}
	}
	return tasks
}

func (t *task) apply(e event.Event) {
	t.tally.Apply(e)
	switch body := e.Data.(type) {
	case *event.Call:
		t.isUntracked = t.Checkpoint == ""
	case *event.Verdict:
		if !body.Check && body.Extra == "" {
			t.runs = slices.DeleteFunc(t.runs, func(run Run) bool { return run.Command == body.Command })
			t.runs = append(t.runs, Run{Command: body.Command, Status: body.Status, Tests: body.Tests})
			t.isRoundOver = body.Final
		}
	case *event.Verify:
		if !body.Check && body.Extra == "" && t.isRoundOver {
			t.runs = nil
		}
	case *event.Decision:
		if body.Outcome == event.Quarantined {
			t.quarantined = append(t.quarantined, body.Target)
		}
	}
}

// end is empty for a task that has not ended.
func (t *task) end() event.End {
	if t.tally.End == nil {
		return event.End{}
	}
	return *t.tally.End
}

func (t *task) changedFiles() bool { return len(t.tally.Files) > 0 || t.isUntracked }

// wasVerified reports whether the task's verification is of the files as it left them.
func (t *task) wasVerified() bool {
	status := t.end().Verification.Status
	return status != "" && status != event.Skipped && t.fate != PartlyUndone && !t.changedLater
}
