package report

import (
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// Runs writes a table of sessions. One that cannot be read is listed with the reason.
func Runs(out io.Writer, sessions []exarch.StoredSession, withProject bool) error {
	rows := [][]string{{"ID", "NAME", "LAST ACTIVE", "STATE", "TURNS", "COST", "PROJECT", "TASK"}}
	for _, stored := range sessions {
		about := About(stored)
		changed := stored.Changed.Local().Format("2006-01-02 15:04")
		rows = append(rows, []string{
			stored.ID, stored.Name, changed, about.State, about.Turns, about.Cost, stored.Project, about.Task,
		})
	}

	if !withProject {
		dropColumn(rows, "PROJECT")
	}
	if !slices.ContainsFunc(sessions, func(stored exarch.StoredSession) bool { return stored.Name != "" }) {
		dropColumn(rows, "NAME")
	}
	return Table(out, rows)
}

func dropColumn(rows [][]string, heading string) {
	column := slices.Index(rows[0], heading)
	for i, row := range rows {
		rows[i] = slices.Delete(row, column, column+1)
	}
}

// A listedRun is a session as RunsJSON writes it.
type listedRun struct {
	ID         string    `json:"session_id"`
	Name       string    `json:"name"`
	Project    string    `json:"project"`
	Purpose    string    `json:"purpose"`
	LastActive time.Time `json:"last_active"`
	State      string    `json:"state"`
	Turns      int       `json:"num_turns"`
	Cost       *float64  `json:"total_cost_usd"` // nil if some request had no price
	Task       string    `json:"task"`
}

// RunsJSON is Runs for programs: one JSON list.
func RunsJSON(out io.Writer, sessions []exarch.StoredSession) error {
	runs := []listedRun{}
	for _, stored := range sessions {
		about := About(stored)
		run := listedRun{
			ID:         stored.ID,
			Name:       stored.Name,
			Project:    stored.Project,
			Purpose:    stored.Purpose,
			LastActive: stored.Changed.UTC(),
			State:      about.State,
			Task:       about.Task,
		}
		if about.tally != nil {
			run.Turns = about.tally.Turns
		}
		if about.tally != nil && !about.tally.Unpriced {
			run.Cost = &about.tally.Cost
		}
		runs = append(runs, run)
	}
	return WriteJSON(out, runs)
}

// An Outline is what a list of sessions says of one.
type Outline struct {
	// State is a word such as "running" or "verified".
	State string
	Turns string
	Cost  string
	// Task is the start of the user's first prompt.
	Task string

	tally *event.Tally // nil for a landing, or a record that cannot be read
}

// About reads a stored session. If it cannot, the outline's Task says why.
func About(stored exarch.StoredSession) Outline {
	record, err := stored.Read()
	if err != nil {
		return Outline{State: "unreadable", Task: err.Error()}
	}
	if stored.Purpose == event.PurposeLanding {
		return aboutLanding(stored, record)
	}
	tally := TallyOf(record.Events)
	return Outline{
		State: stateOf(stored, record, tally.End),
		Turns: strconv.Itoa(tally.Turns),
		Cost:  Cost(tally),
		Task:  firstTask(record.Events),
		tally: tally,
	}
}

func firstTask(events []event.Event) string {
	for _, e := range events {
		prompt, ok := e.Data.(*event.Prompt)
		if !ok || prompt.From != event.FromUser {
			continue
		}
		if task := firstLine(prompt.Said()); task != "" {
			return task
		}
	}
	return ""
}

func stateOf(stored exarch.StoredSession, record *exarch.Record, end *event.End) string {
	switch {
	case stored.Running():
		return "running"
	case record.Damage != nil:
		return "damaged"
	case end == nil:
		return "unfinished"
	case end.Stop == event.StopNeedsReview && end.Verification.Status == event.NoNewFailures:
		return event.NoNewFailures
	case end.Stop != event.StopDone:
		return string(end.Stop)
	case end.Verification.Status == event.Passed:
		return "verified"
	}
	return "done"
}
