package report

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// aboutLanding outlines a landing's own record.
func aboutLanding(stored exarch.StoredSession, record *exarch.Record) Outline {
	about := Outline{State: stateOf(stored, record, nil), Task: "a landing"}
	for _, e := range record.Events {
		if l, ok := e.Data.(*event.Landing); ok {
			about.State = strings.ReplaceAll(l.Outcome, "_", " ")
			about.Task = "the landing of " + l.Task
		}
	}
	return about
}

// landingText is a landing's entry in the audit.
func landingText(l *event.Landing) string {
	lines := []string{fmt.Sprintf("landing of %s: %s · %s", l.Task, l.Outcome, Status(l.Verification.Status))}
	add := func(title string, items ...string) {
		if text := strings.Join(items, ", "); text != "" {
			lines = append(lines, title+": "+OneLine(text))
		}
	}
	add("files", l.Files...)
	add("new failures", l.Verification.NewFailures...)
	add("agreed to what runs later", l.RunsLater...)
	add("left out", l.Ignored...)
	add("commit", l.Commit)
	if l.Overruled {
		lines = append(lines, "the user let it land though it needed review")
	}
	add("record", l.Record)
	return strings.Join(lines, "\n")
}
