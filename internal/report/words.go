package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

// These are the words for events, which every front end shares.

func terms(run *event.Run) string {
	project := "project " + run.Project
	if run.Project == "" {
		project = "no project"
	}
	return project + " · grant " + run.Profile
}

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

// Verb says what a command of the user's is for.
func Verb(v event.Verify) string {
	if v.Check {
		return "check"
	}
	return "verify"
}

func totals(t *event.Tally) string {
	return fmt.Sprintf("%s · %d tokens in, %d out · %s", Count(t.Turns, "turn"), t.Usage.Prompt(), t.Usage.Output, Cost(t))
}

// Cost is in dollars, if it is known.
func Cost(t *event.Tally) string {
	if t.Unpriced {
		return "cost unknown"
	}
	return event.Dollars(t.Cost)
}

// Count gives a noun its number.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func span(from, to time.Time) string { return Duration(to.Sub(from)) }

// Duration rounds to what a reader cares about.
func Duration(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	} else if d < time.Minute {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Closing sums up a task that has ended.
func Closing(t *event.Tally) string {
	parts := []string{span(t.First, t.Last), Count(t.Turns, "turn"), Cost(t)}
	if len(t.Files) > 0 {
		parts = append(parts, Count(len(t.Files), "file")+" changed")
	}
	if status := t.End.Verification.Status; status != event.Skipped || len(t.Files) > 0 {
		parts = append(parts, "verification "+status)
	}
	return strings.Join(parts, " · ")
}

// Item is a mark for an item's status, and then its text.
func Item(item event.Item) paint.Line {
	switch item.Status {
	case event.ItemDone:
		return paint.Line{paint.Good.Of(paint.MarkPassed + " "), paint.Faint.Of(item.Text)}
	case event.ItemDoing:
		return paint.Line{paint.Accent.Bold("■ "), paint.Plain.Bold(item.Text)}
	case event.ItemBlocked:
		return paint.Line{paint.Warn.Bold(paint.MarkWarning + " "), paint.Plain.Of(item.Text + " (blocked)")}
	}
	return paint.Line{paint.Faint.Of("□ "), paint.Plain.Of(item.Text)}
}

func diffSize(diff string) string {
	if diff == "" {
		return ""
	}
	return fmt.Sprintf(" +%d -%d", strings.Count(diff, "\n+"), strings.Count(diff, "\n-"))
}

func firstLine(text string) string {
	const width = 100
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > width {
		line, more = string(runes[:width]), true
	}
	if more {
		line += " …"
	}
	return line
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > n {
		return "…\n" + strings.Join(lines[len(lines)-n:], "\n")
	}
	return strings.Join(lines, "\n")
}
