package report

import (
	"io"
	"slices"
	"strconv"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// Runs writes a table of sessions. One that cannot be read is listed with the reason.
func Runs(out io.Writer, sessions []exarch.StoredSession, withProject bool) error {
	rows := [][]string{{"ID", "LAST ACTIVE", "STATE", "TURNS", "COST", "PROJECT", "TASK"}}
	for _, stored := range sessions {
		about := About(stored)
		changed := stored.Changed.Local().Format("2006-01-02 15:04")
		rows = append(rows, []string{
			stored.ID, changed, about.State, about.Turns, about.Cost, stored.Project, about.Task,
		})
	}

	if !withProject {
		column := slices.Index(rows[0], "PROJECT")
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return Table(out, rows)
}

// An Outline is what a list of sessions says of one.
type Outline struct {
	// State is a word such as "running" or "verified".
	State string
	Turns string
	Cost  string
	// Task is the start of the user's first prompt.
	Task string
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
