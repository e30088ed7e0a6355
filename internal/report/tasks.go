package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/phrase"
)

// This file words the status of background tasks.

// taskJSON is the documented form of a background task's status.
type taskJSON struct {
	ID           string              `json:"id"`
	Name         string              `json:"name"`
	Task         string              `json:"task"`
	State        exarch.TaskState    `json:"state"`
	Undone       bool                `json:"undone,omitempty"`
	Doing        string              `json:"doing"`
	Cost         *float64            `json:"cost_usd"`
	Files        []string            `json:"files_changed"`
	Verification *event.Verification `json:"verification"`
	Stop         *event.Stop         `json:"stop_reason"`
	Model        string              `json:"model"`
	Project      string              `json:"project"`
	Started      time.Time           `json:"started"`
	Disk         int64               `json:"disk_bytes"`
	Process      int                 `json:"pid,omitempty"`
	Attempt      *attemptJSON        `json:"attempt,omitempty"`
}

type attemptJSON struct {
	Group  string `json:"group"`
	Number int    `json:"number"`
	Of     int    `json:"of"`
	Rank   int    `json:"rank,omitempty"`
	Why    string `json:"why,omitempty"`
}

// WriteTasksJSON writes an array on one line.
func WriteTasksJSON(out io.Writer, tasks []exarch.TaskStatus) error {
	all := make([]taskJSON, len(tasks))
	for i, task := range tasks {
		all[i] = taskJSON{
			ID:      task.ID,
			Name:    task.Name,
			Task:    task.Task,
			State:   task.State,
			Undone:  task.Undone,
			Doing:   task.Doing,
			Cost:    task.Cost,
			Files:   orEmpty(task.Files),
			Model:   task.Model,
			Project: task.Project,
			Started: task.Started,
			Disk:    task.Disk,
			Process: task.Process,
		}
		if a := task.Attempt; a != nil {
			all[i].Attempt = &attemptJSON{Group: a.Group, Number: a.Number, Of: a.Of, Rank: a.Rank, Why: a.Why}
		}
		if task.Verification.Status != "" {
			all[i].Verification = new(task.Verification.WithLists())
		}
		if task.Stop != "" {
			all[i].Stop = &task.Stop
		}
	}
	return WriteJSON(out, all)
}

// A TaskTable lists background tasks, one on a line.
type TaskTable struct {
	Now time.Time
	// Width is the most columns that a line may take.
	Width       int
	WithProject bool
}

// Write draws the table.
func (t TaskTable) Write(out io.Writer, tasks []exarch.TaskStatus) error {
	rows := [][]string{{"ID", "NAME", "STATE", "VERDICT", "FILES", "COST", "DISK", "AGE", "PROJECT", "DOING"}}
	for _, task := range tasks {
		rows = append(rows, []string{
			ShortID(task.ID), task.Name, string(task.State), cmp.Or(task.Verification.Status, "-"),
			strconv.Itoa(len(task.Files)), TaskCost(task), Size(task.Disk), Age(t.Now.Sub(task.Started)),
			task.Project, Doing(task),
		})
	}
	if !t.WithProject {
		column := slices.Index(rows[0], "PROJECT")
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}

	var table, fitted strings.Builder
	Table(&table, rows)
	for line := range strings.Lines(table.String()) {
		fitted.WriteString(paint.Fit(t.Width, paint.Plain.Of(strings.TrimRight(line, " \n"))).String() + "\n")
	}
	_, err := io.WriteString(out, fitted.String())
	return err
}

// TaskCost is short enough for a column.
func TaskCost(task exarch.TaskStatus) string {
	if task.Cost == nil {
		return "?"
	}
	return event.Dollars(*task.Cost)
}

// ShortID is the end of a task's id, which every command takes for the whole.
func ShortID(id string) string { return id[strings.LastIndexByte(id, '-')+1:] }

// Doing says what a task is doing, or how it fares among the attempts at the same thing.
func Doing(task exarch.TaskStatus) string {
	if a := task.Attempt; a != nil && a.Rank > 0 && !task.State.IsActive() && task.State != exarch.TaskLanded {
		return fmt.Sprintf("ranks %d of %d: %s", a.Rank, a.Of, a.Why)
	}
	if task.IsComparing() {
		return "to be compared with the other attempts"
	}
	return cmp.Or(task.Doing, task.Error)
}

// Size rounds a number of bytes.
func Size(bytes int64) string {
	switch {
	case bytes == 0:
		return "-"
	case bytes < 1<<20:
		return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
	case bytes < 1<<30:
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}

// Age gives a time in its largest unit.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// SomeOf lists the first few of some paths, one on a line.
func SomeOf(paths []string) string {
	const most = 10
	var lines []string
	for _, path := range paths[:min(len(paths), most)] {
		lines = append(lines, phrase.Name(path))
	}
	if len(paths) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(lines, "\n")
}

// WriteTaskEnd says how a task has ended or what it waits for, and what the user can do next.
func WriteTaskEnd(out io.Writer, task exarch.TaskStatus) error {
	const mostNamed = 5
	facts := []string{string(task.State), phrase.Count(len(task.Files), "file") + " changed", Price(task.Cost)}
	if task.Verification.Status != "" {
		facts = slices.Insert(facts, 1, Status(task.Verification.Status))
	}
	lines := []string{Doing(task)}
	for _, point := range PointsOf(task.Verification) {
		lines = append(lines, point.Text(mostNamed))
	}
	lines = append(lines, nextStep(task))

	text := fmt.Sprintf("%s (%s): %s\n", OneLine(task.Name), ShortID(task.ID), strings.Join(facts, ", "))
	for _, line := range lines {
		if line != "" {
			text += "  " + OneLine(line) + "\n"
		}
	}
	_, err := io.WriteString(out, text)
	return err
}

func nextStep(task exarch.TaskStatus) string {
	id := ShortID(task.ID)
	switch {
	case task.State == exarch.TaskLanded:
		return ""
	case task.State == exarch.TaskWaiting:
		return "To answer: exarch attach " + id
	case task.State != exarch.TaskDone:
		return "To go on: exarch attach " + id
	case len(task.Files) == 0:
		return "To read its answer: exarch attach " + id
	}
	return fmt.Sprintf("To look: exarch diff %s. To take it: exarch land %[1]s", id)
}
