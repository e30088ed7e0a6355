package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// Runs writes a table of sessions. One that cannot be read is listed with the reason.
func Runs(out io.Writer, entries []exarch.StoredSession, withProject bool) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(project string, cells ...string) {
		if withProject {
			cells = slices.Insert(cells, len(cells)-1, project)
		}
		for i, cell := range cells {
			cells[i] = strings.Join(strings.Fields(screen.ForTerminal(cell)), " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("PROJECT", "ID", "LAST ACTIVE", "STATE", "TURNS", "COST", "TASK")
	for _, entry := range entries {
		about := About(entry)
		row(entry.Project, entry.ID, entry.Changed.Local().Format("2006-01-02 15:04"), about.State, about.Turns, about.Cost, about.Task)
	}
	return w.Flush()
}

// An Outline is what a list of sessions says of one.
type Outline struct{ State, Turns, Cost, Task string }

// About reads a stored session.
func About(entry exarch.StoredSession) Outline {
	rec, err := entry.Read()
	if err != nil {
		return Outline{State: "unreadable", Task: err.Error()}
	}
	var tally event.Tally
	task := ""
	for _, e := range rec.Events {
		tally.Apply(e)
		if p, ok := e.Data.(*event.Prompt); ok && task == "" && p.From == event.FromUser {
			task = firstLine(p.Said())
		}
	}
	return Outline{state(entry, rec, tally.End), fmt.Sprint(tally.Turns), Cost(&tally), task}
}

func state(entry exarch.StoredSession, rec *exarch.Record, end *event.End) string {
	switch {
	case entry.Running():
		return "running"
	case rec.Damage != nil:
		return "damaged"
	case end == nil:
		return "unfinished"
	case end.Stop != event.StopDone:
		return string(end.Stop)
	case end.Verification.Status == event.Passed:
		return "verified"
	}
	return "done"
}
