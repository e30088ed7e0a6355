package report

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

// These are the words for events, which every front end shares.

// terms says where a run works, and under which profile.
func terms(run *event.Run) string {
	project := "project " + run.Project
	if run.Project == "" {
		project = "no project"
	}
	return project + " · grant " + run.Profile
}

// enforcement says what a sandbox does and does not enforce.
func enforcement(s *event.Sandbox) string {
	text := "sandbox " + s.Kind + ": " + s.Summary
	for _, gap := range s.Gaps {
		text += "\nnot enforced: " + gap
	}
	return text
}

// Decision says what became of an effect.
func Decision(d *event.Decision) string {
	if d.Message != "" {
		return d.Outcome + ": " + d.Message
	}
	return fmt.Sprintf("%s: %s %s", d.Outcome, d.Effect, d.Target)
}

// Summary is one line for a call.
func Summary(call *event.Call) string {
	if call.Description != "" {
		return firstLine(call.Description)
	}
	return firstLine(call.Command)
}

// Asked names one effect that the user is asked about.
func Asked(item exarch.QuestionItem) string {
	text := fmt.Sprintf("%s %s", item.Effect.Kind, item.Effect.Target)
	if item.By != "" {
		text += ", by " + item.By
	}
	for _, line := range item.Detail {
		text += "\n  " + line
	}
	return text
}

// TallyOf adds up some events.
func TallyOf(events []event.Event) *event.Tally {
	var tally event.Tally
	for _, e := range events {
		tally.Apply(e)
	}
	return &tally
}

func totals(t *event.Tally) string {
	return Count(t.Turns, "turn") + " · " + Tokens(t.Usage) + " · " + Cost(t)
}

// Tokens says how many tokens went to a model, and how many came back.
func Tokens(usage event.Usage) string {
	return fmt.Sprintf("%d tokens in, %d out", usage.Prompt(), usage.Output)
}

// Price writes an amount of dollars, which is nil if it is unknown.
func Price(dollars *float64) string {
	if dollars == nil {
		return "cost unknown"
	}
	return event.Dollars(*dollars)
}

// Cost is the Price of all the requests in a tally.
func Cost(t *event.Tally) string {
	if t.Unpriced {
		return Price(nil)
	}
	return Price(&t.Cost)
}

// Closing sums up a task that has ended.
func Closing(t *event.Tally) string {
	parts := []string{elapsed(t.First, t.Last), Count(t.Turns, "turn"), Cost(t)}
	if len(t.Files) > 0 {
		parts = append(parts, Count(len(t.Files), "file")+" changed")
	}
	if status := t.End.Verification.Status; status != event.Skipped || len(t.Files) > 0 {
		parts = append(parts, Status(status))
	}
	return strings.Join(parts, " · ")
}

// Item is a mark for an item's status, and then its text.
func Item(item event.Item) paint.Line {
	mark, text := itemSpans(item)
	return paint.Line{mark, text}
}

func itemSpans(item event.Item) (mark, text paint.Span) {
	switch item.Status {
	case event.ItemDone:
		return paint.Good.Of(paint.MarkPassed + " "), paint.Faint.Of(item.Text)
	case event.ItemDoing:
		return paint.Accent.Bold("■ "), paint.Plain.Bold(item.Text)
	case event.ItemBlocked:
		return paint.Warn.Bold(paint.MarkWarning + " "), paint.Plain.Of(item.Text + " (blocked)")
	}
	return paint.Faint.Of("□ "), paint.Plain.Of(item.Text)
}

// diffSize counts the added and the removed lines, in words to put after a file's name.
func diffSize(diff string) string {
	if diff == "" {
		return ""
	}
	return fmt.Sprintf(" +%d -%d", strings.Count(diff, "\n+"), strings.Count(diff, "\n-"))
}
