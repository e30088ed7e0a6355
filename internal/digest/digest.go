// Package digest sums a session up for whoever must judge its work: what was asked, what changed, the evidence,
// what needs a look first, and the cost. All of it is what exarch saw, but for each task's Account.
package digest

import (
	"maps"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
)

// A Report is the work of a session that is still in effect. Its lists are never nil.
type Report struct {
	Session string `json:"session_id"`
	Tasks   []Task `json:"tasks"`
	// TakenBack counts the tasks that were undone or rewound. Nothing of them is in the report but their cost.
	TakenBack int    `json:"tasks_taken_back"`
	Files     []File `json:"files"`
	// Verification is the tasks' taken together, so that a later pass does not hide what an earlier task did.
	Verification event.Verification `json:"verification"`
	// Runs are the verify commands as they last ended.
	Runs []Run `json:"runs"`
	// Concerns are what needs a look first, the most pressing first.
	Concerns []Concern `json:"concerns"`

	Models []string    `json:"models"`
	Turns  int         `json:"num_turns"`
	Usage  event.Usage `json:"usage"`
	// Cost is in dollars, and is nil if a request had no known price.
	Cost *float64 `json:"total_cost_usd"`
	// Milliseconds is how long the tasks took, without the time between them.
	Milliseconds int64 `json:"duration_ms"`
}

// A Task is one request of the user's, and how it ended.
type Task struct {
	// Asked is the user's messages, without their attachments.
	Asked []string `json:"asked"`
	// Stop is empty if the task has not ended.
	Stop event.Stop `json:"stop_reason"`
	// Account is the model's own last word. Nothing has checked it.
	Account string `json:"model_account"`
}

// A File is one that the tasks left changed.
type File struct {
	Path string `json:"path"`
	// Change is Added, Removed or Modified. It is empty if only the record is left, which does not say.
	Change string `json:"change,omitempty"`
	// These count lines. Both are zero for a file that is large or is not text.
	Insertions int `json:"insertions,omitempty"`
	Deletions  int `json:"deletions,omitempty"`
}

// What can become of a File.
const (
	Added    = "added"
	Removed  = "removed"
	Modified = "modified"
)

// A Run is how a verify command ended.
type Run struct {
	Command string       `json:"command"`
	Status  int          `json:"status"`
	Tests   *event.Tests `json:"tests,omitempty"`
}

// Past is what undo knows, and a record does not: a task can be undone with no session open.
// The zero Past is for a record that is taken at its word.
type Past struct {
	// Tasks has those that undo knows, by their checkpoints. It is nil if undo was not asked.
	Tasks map[string]Fate
	// Edits are the changes of those tasks that are still in effect.
	Edits []Edit
}

// A Fate is what became of a task's changes.
type Fate int

// The fates of a task.
const (
	Kept Fate = iota + 1
	PartlyUndone
	Undone
)

// An Edit is the sum of the changes to one file.
type Edit struct {
	File
	// Texts has the file's text before and after, if it lists dependencies and both are known.
	Texts *[2]string
}

// Of makes the report of some events.
func Of(events []event.Event, past Past) *Report {
	all := splitTasks(events, past)
	inEffect := slices.DeleteFunc(splitTasks(event.InEffect(events), past), func(t *task) bool {
		return t.fate == Undone
	})

	r := &Report{TakenBack: countRequests(all) - countRequests(inEffect)}
	r.addTasks(inEffect)
	r.addFiles(inEffect, past)
	r.addVerification(inEffect)
	r.addConcerns(inEffect, past)
	r.addCost(events, all)
	return r
}

func countRequests(tasks []*task) (count int) {
	for _, t := range tasks {
		if !t.Continued {
			count++
		}
	}
	return count
}

func (r *Report) addTasks(tasks []*task) {
	r.Tasks = []Task{}
	for _, t := range tasks {
		if !t.Continued || len(r.Tasks) == 0 {
			r.Tasks = append(r.Tasks, Task{Asked: []string{}})
		}
		last := &r.Tasks[len(r.Tasks)-1]
		last.Asked = append(last.Asked, t.asked...)
		last.Stop = t.end().Stop
		// After a partial undo, the account tells of work that is no longer there.
		if account := t.end().Result; account != "" && t.fate != PartlyUndone {
			last.Account = account
		}
	}
}

// addFiles takes undo's word for the tasks that it knows, and the record's for the rest.
func (r *Report) addFiles(tasks []*task, past Past) {
	byPath := map[string]File{}
	for _, edit := range past.Edits {
		byPath[edit.Path] = edit.File
	}
	for _, t := range tasks {
		if t.fate != 0 {
			continue
		}
		for _, path := range t.tally.Files {
			byPath[path] = File{Path: path}
		}
	}
	r.Files = []File{}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		r.Files = append(r.Files, byPath[path])
	}
}

func (r *Report) addCost(events []event.Event, tasks []*task) {
	var tally event.Tally
	r.Models = []string{}
	for _, e := range events {
		tally.Apply(e)
		switch body := e.Data.(type) {
		case *event.Run:
			r.Session = body.Session
		case *event.Request:
			if !slices.Contains(r.Models, body.Model) {
				r.Models = append(r.Models, body.Model)
			}
		}
	}
	r.Turns = tally.Turns
	r.Usage = tally.Usage
	if !tally.Unpriced {
		r.Cost = &tally.Cost
	}

	var took time.Duration
	for _, t := range tasks {
		took += t.tally.Last.Sub(t.tally.First)
	}
	r.Milliseconds = took.Milliseconds()
}
