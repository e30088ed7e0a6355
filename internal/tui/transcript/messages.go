package transcript

import (
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// This file has the content for what the user, the model and exarch itself say.

// These limits hold until a block is fully open.
const (
	maxPromptRows  = 10
	maxPromptBytes = 8 << 10
	maxNoteRows    = 20
)

// A prompt is what the user, or a sub-agent's parent, has said.
type prompt struct {
	text        string
	attachments []string
	// queued says that the model has not been sent it yet.
	queued bool
}

func newPrompt(p *event.Prompt) *prompt {
	content := &prompt{text: p.Said()}
	for _, attachment := range p.Attachments {
		content.attachments = append(content.attachments, attachment.Name)
	}
	if len(p.Images) > 0 {
		content.attachments = append(content.attachments, report.Count(len(p.Images), "image"))
	}
	return content
}

func (p *prompt) Mark(hue paint.Ink, _ Detail) paint.Span { return hue.Bold(paint.MarkPrompt) }

func (p *prompt) Rows(width int, detail Detail) []paint.Row {
	rows := p.textRows(width, detail)
	for i := range rows {
		rows[i] = rows[i].Fill(width, paint.Raised)
	}
	if len(p.attachments) > 0 {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of("attached: "+strings.Join(p.attachments, ", ")))...)
	}
	if p.queued {
		rows = append(rows, paint.Fit(width, paint.Faint.Of("joins at the next step")))
	}
	return rows
}

func (p *prompt) textRows(width int, detail Detail) []paint.Row {
	if detail == Whole {
		return paint.Wrap(width, paint.Plain.Bold(p.text))
	}
	start := p.text
	if len(start) > maxPromptBytes {
		start = strings.ToValidUTF8(start[:maxPromptBytes], "")
	}
	rows := paint.Wrap(width, paint.Plain.Bold(start))
	if len(rows) <= maxPromptRows+1 {
		return rows
	}
	return append(rows[:maxPromptRows], paint.Fit(width, paint.Faint.Of("… "+p.size()+" in all")))
}

func (p *prompt) size() string {
	if lines := strings.Count(p.text, "\n") + 1; lines > maxPromptRows {
		return report.Count(lines, "line")
	}
	return report.Count(len(p.text), "byte")
}

// prose is what the model has written for its reader, as markdown.
type prose struct{ text string }

func (p *prose) Mark(hue paint.Ink, _ Detail) paint.Span {
	return hue.Sized(paint.MarkProse, len(p.text))
}

func (p *prose) Rows(width int, _ Detail) []paint.Row { return markup.Markdown(width, p.text) }

// thinking is the model's reasoning.
type thinking struct{ text string }

func (t *thinking) Mark(hue paint.Ink, _ Detail) paint.Span {
	return hue.Sized(paint.MarkThinking, len(t.text))
}

func (t *thinking) Rows(width int, detail Detail) []paint.Row {
	text := strings.ReplaceAll(t.text, "**", "")
	if detail != Whole {
		text = strings.ReplaceAll(text, "\n\n", " ")
	}
	span := paint.Span{Text: text, Style: paint.Style{Ink: paint.Faint, Attr: paint.Italic}}
	return oneRowUnlessWhole(width, detail, span)
}

// A note is a few words of exarch's own.
type note struct {
	mark paint.Span
	ink  paint.Ink
	text string
	// details is markdown that is shown only when the block is fully open.
	details string
}

func newNotice(text string) *note {
	return &note{mark: paint.Faint.Of(paint.MarkNotice), ink: paint.Faint, text: text}
}

// Notice returns the content for news that needs nothing of the user.
func Notice(text string) Content { return newNotice(text) }

// Warning returns the content for news that the user may have to act on.
func Warning(text string) Content {
	return &note{mark: paint.Warn.Bold(paint.MarkWarning), ink: paint.Warn, text: text}
}

// Problem returns the content for an error.
func Problem(text string) Content {
	return &note{mark: paint.Bad.Bold(paint.MarkError), ink: paint.Bad, text: text}
}

func (n *note) Mark(paint.Ink, Detail) paint.Span { return n.mark }

func (n *note) Rows(width int, detail Detail) []paint.Row {
	rows := paint.Wrap(width, n.ink.Of(strings.TrimSpace(n.text)))
	if detail != Whole {
		return firstRows(rows, maxNoteRows, width)
	}
	if n.details != "" {
		rows = append(rows, markup.Markdown(width, n.details)...)
	}
	return rows
}

// A taskSummary is the line that closes a task.
type taskSummary struct {
	text        string
	needsReview bool
}

func (*taskSummary) Mark(paint.Ink, Detail) paint.Span { return paint.Faint.Of(paint.MarkNotice) }

func (s *taskSummary) Rows(width int, _ Detail) []paint.Row {
	if s.needsReview {
		return paint.Wrap(width, paint.Warn.Of(s.text))
	}
	return paint.Wrap(width, paint.Faint.Of(s.text))
}
