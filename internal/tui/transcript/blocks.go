package transcript

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// follows reports whether a block belongs with the one before, with no blank row between them.
func follows(c, before Content) bool {
	speech := func(c Content) bool {
		switch c.(type) {
		case *prompt, *prose, *banner, Drawing, *Shell:
			return true
		}
		return false
	}
	switch before.(type) {
	case *changes, *closing:
		return false
	}
	return !speech(c) && !speech(before)
}

// clip keeps the first rows, and says that there are more.
func clip(rows []paint.Row, most, width int) []paint.Row {
	if len(rows) <= most+1 {
		return rows
	}
	return append(rows[:most:most], paint.Fit(width, paint.Faint.Of("… "+report.Count(len(rows)-most, "more line"))))
}

// tail gives the last rows of some output.
func tail(text string, most, width int) []paint.Row {
	text = strings.TrimRight(text, "\n")
	if text == "" {
		return nil
	}
	text = strings.ToValidUTF8(text[max(0, len(text)-4*most*max(width, 2)):], "")
	rows := paint.Break(width, paint.Faint.Of(text))
	return rows[max(0, len(rows)-most):]
}

func indent(rows []paint.Row) []paint.Row {
	return paint.Indent(rows, paint.Plain.Of("  "), paint.Plain.Of("  "))
}

type prompt struct {
	text     string
	attached []string
	queued   bool
}

func newPrompt(p *event.Prompt) *prompt {
	said := &prompt{text: p.Said()}
	for _, attachment := range p.Attachments {
		said.attached = append(said.attached, attachment.Name)
	}
	if len(p.Images) > 0 {
		said.attached = append(said.attached, report.Count(len(p.Images), "image"))
	}
	return said
}

func (p *prompt) Mark(hue paint.Ink, _ Detail) paint.Span { return hue.Bold(paint.MarkPrompt) }

func (p *prompt) Rows(width int, d Detail) []paint.Row {
	const most, mostBytes = 10, 8 << 10
	text := p.text
	if d < Whole && len(text) > mostBytes {
		text = strings.ToValidUTF8(text[:mostBytes], "")
	}
	rows := paint.Wrap(width, paint.Plain.Bold(text))
	if d < Whole && len(rows) > most+1 {
		rows = append(rows[:most], paint.Fit(width, paint.Faint.Of(fmt.Sprintf("… %s in all", size(p.text)))))
	}
	for i := range rows {
		rows[i] = rows[i].Fill(width, paint.Raised)
	}
	if len(p.attached) > 0 {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of("attached: "+strings.Join(p.attached, ", ")))...)
	}
	if p.queued {
		rows = append(rows, paint.Fit(width, paint.Faint.Of("joins at the next step")))
	}
	return rows
}

func size(text string) string {
	if lines := strings.Count(text, "\n") + 1; lines > 10 {
		return report.Count(lines, "line")
	}
	return report.Count(len(text), "byte")
}

type prose struct{ text string }

func (p *prose) Mark(hue paint.Ink, _ Detail) paint.Span {
	return paint.Span{Text: paint.MarkProse, Style: hue.Sized(len(p.text))}
}

func (p *prose) Rows(width int, _ Detail) []paint.Row { return markup.Markdown(width, p.text) }

type thinking struct{ text string }

func (t *thinking) Mark(hue paint.Ink, _ Detail) paint.Span {
	return paint.Span{Text: paint.MarkThinking, Style: hue.Sized(len(t.text))}
}

func (t *thinking) Rows(width int, d Detail) []paint.Row {
	text := paint.Span{
		Text:  strings.ReplaceAll(t.text, "**", ""),
		Style: paint.Style{Ink: paint.Faint, Attr: paint.Italic},
	}
	if d < Whole {
		text.Text = strings.ReplaceAll(text.Text, "\n\n", " ")
		return []paint.Row{paint.Fit(width, text)}
	}
	return paint.Wrap(width, text)
}

// A note is a few words of exarch's own, and perhaps more behind them.
type note struct {
	mark       paint.Span
	ink        paint.Ink
	text, more string
}

// Notice is news that needs nothing of the user.
func Notice(text string) Content {
	return &note{mark: paint.Faint.Of(paint.MarkNotice), ink: paint.Faint, text: text}
}

// Warning is news that may.
func Warning(text string) Content {
	return &note{mark: paint.Warn.Bold(paint.MarkWarning), ink: paint.Warn, text: text}
}

// Problem is an error.
func Problem(text string) Content {
	return &note{mark: paint.Bad.Bold(paint.MarkError), ink: paint.Bad, text: text}
}

func (n *note) Mark(paint.Ink, Detail) paint.Span { return n.mark }

func (n *note) Rows(width int, d Detail) []paint.Row {
	rows := paint.Wrap(width, n.ink.Of(strings.TrimSpace(n.text)))
	if d < Whole {
		return clip(rows, 20, width)
	} else if n.more != "" {
		rows = append(rows, markup.Markdown(width, n.more)...)
	}
	return rows
}

// A Drawing is content that lays itself out, and has no mark.
type Drawing func(width int) []paint.Row

func (Drawing) Mark(paint.Ink, Detail) paint.Span { return paint.Plain.Of(" ") }

func (d Drawing) Rows(width int, _ Detail) []paint.Row { return d(width) }

// A banner gives a run's terms.
type banner struct {
	run     event.Run
	sandbox *event.Sandbox
	again   bool
}

func (*banner) Mark(paint.Ink, Detail) paint.Span { return paint.Plain.Of(" ") }

func (b *banner) Rows(width int, _ Detail) []paint.Row {
	title := paint.Line{paint.Accent.Bold("exarch"), paint.Faint.Of(" " + b.run.Version)}
	if b.again {
		title = append(title, paint.Faint.Of(" · resumed"))
	}
	rows := []paint.Row{paint.Fit(width, title...)}
	term := func(name string, value ...paint.Span) {
		if width < 40 {
			rows = append(rows, paint.Wrap(width, append(paint.Line{paint.Faint.Of(name + " ")}, value...)...)...)
		} else {
			rows = append(rows, paint.Hang(paint.Wrap(width-9, value...), paint.Faint.Of(fmt.Sprintf("%-9s", name)))...)
		}
	}
	if b.run.Project == "" {
		term("project", paint.Warn.Of("none"))
	} else {
		term("project", paint.Plain.Of(ShortPath(b.run.Project)))
	}
	if b.sandbox == nil {
		term("grant", paint.Plain.Of(b.run.Profile))
	} else {
		term("grant", paint.Plain.Of(b.run.Profile), paint.Faint.Of(" · sandbox "), paint.Plain.Of(b.sandbox.Kind), paint.Faint.Of(": "+b.sandbox.Summary))
		for _, gap := range b.sandbox.Gaps {
			term("", paint.Warn.Of("not enforced: "+gap))
		}
	}
	if len(b.run.Verify) > 0 {
		term("verify", paint.Plain.Of(strings.Join(b.run.Verify, "; ")))
	}
	return rows
}

// ShortPath writes the home directory as a tilde.
func ShortPath(name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, home+string(filepath.Separator)) {
		return "~" + name[len(home):]
	}
	return name
}

// A closing sums up a task.
type closing struct {
	text string
}

func (*closing) Mark(paint.Ink, Detail) paint.Span { return paint.Faint.Of(paint.MarkNotice) }

func (c *closing) Rows(width int, _ Detail) []paint.Row {
	return paint.Wrap(width, paint.Faint.Of(c.text))
}

// changes are the files that changed in a row.
type changes struct {
	files []event.Change
	whole bool
}

// Change is one file's whole diff.
func Change(file event.Change) Content { return &changes{[]event.Change{file}, true} }

func (c *changes) Mark(hue paint.Ink, _ Detail) paint.Span {
	bytes := 0
	for _, file := range c.files {
		bytes += len(file.Diff)
	}
	return paint.Span{Text: paint.MarkChange, Style: hue.Sized(bytes)}
}

func (c *changes) Rows(width int, d Detail) (rows []paint.Row) {
	const mostDiffs, mostFiles = 3, 8
	whole := c.whole || d == Whole
	for i, file := range c.files {
		if i == mostFiles && !whole {
			return append(rows, paint.Fit(width, paint.Faint.Of("… "+report.Count(len(c.files)-i, "more file"))))
		}
		heading := markup.Heading(file.Path, file.Diff)
		if file.Reverted {
			heading = append(heading, paint.Faint.Of("  is as it was"))
		}
		rows = append(rows, paint.Break(width, heading...)...)
		if file.Diff == "" {
			continue
		} else if whole {
			rows = append(rows, markup.Diff(width, file.Path, file.Diff)...)
		} else if i < mostDiffs && !file.Reverted {
			rows = append(rows, diffStart(width, file)...)
		}
	}
	return rows
}

// diffStart lays out only the lines that it shows.
func diffStart(width int, file event.Change) []paint.Row {
	const most = 14
	lines := strings.SplitAfter(strings.TrimSuffix(file.Diff, "\n"), "\n")
	if len(lines) <= most+1 {
		return clip(markup.Diff(width, file.Path, file.Diff), 2*most, width)
	}
	rows := markup.Diff(width, file.Path, strings.Join(lines[:most], ""))
	return append(rows[:min(len(rows), 2*most)], paint.Fit(width, paint.Faint.Of("… "+report.Count(len(lines)-most, "more line"))))
}

// started is the children that were started in a row.
type started struct{ names []string }

func (*started) Mark(hue paint.Ink, _ Detail) paint.Span {
	return paint.Span{Text: paint.MarkChild, Style: hue.Sized(0)}
}

func (s *started) Rows(width int, d Detail) []paint.Row {
	line := paint.Line{paint.Faint.Of("started " + report.Count(len(s.names), "agent") + ":")}
	for _, name := range s.names {
		line = append(line, paint.Hue(name).Of(" "+path.Base(name)))
	}
	if d < Whole {
		return []paint.Row{paint.Fit(width, line...)}
	}
	return paint.Wrap(width, line...)
}

type childResult struct {
	name, reply string
	end         *event.End
}

func (c *childResult) Mark(paint.Ink, Detail) paint.Span {
	return paint.Hue(c.name).Of(paint.MarkChild)
}

func (c *childResult) Rows(width int, d Detail) []paint.Row {
	line := paint.Line{paint.Hue(c.name).Bold(path.Base(c.name)), paint.Faint.Of(" replied "), paint.Plain.Of(c.reply)}
	if c.end.Stop != event.StopDone {
		line = append(line[:1], paint.Bad.Of(" stopped: "+c.end.Error))
	}
	if d < Whole {
		return []paint.Row{paint.Fit(width, line...)}
	}
	return paint.Wrap(width, line...)
}
