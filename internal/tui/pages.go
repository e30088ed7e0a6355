package tui

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These are the commands that only show something.

type entry struct {
	name  string
	value paint.Line
}

// terms lines values up beside their names, or below them in a narrow window.
func terms(width int, list ...entry) (rows []paint.Row) {
	column := 0
	for _, t := range list {
		column = max(column, paint.Width(t.name)+2)
	}
	for _, t := range list {
		if width-column < 20 {
			rows = append(rows, paint.Wrap(width, append(paint.Line{paint.Name.Of(t.name + " ")}, t.value...)...)...)
		} else {
			rows = append(rows, paint.Hang(paint.Wrap(width-column, t.value...), paint.Name.Of(t.name+strings.Repeat(" ", column-paint.Width(t.name))))...)
		}
	}
	return rows
}

func section(title string, list ...entry) transcript.Content {
	return transcript.Drawing(func(width int) []paint.Row {
		return append(paint.Wrap(width, paint.Plain.Bold(title)), terms(width, list...)...)
	})
}

func plain(name, value string) entry { return entry{name, paint.Line{paint.Plain.Of(value)}} }

func tokens(n int) string {
	switch {
	case n >= 1_000_000:
		return fmt.Sprintf("%.3gM", float64(n)/1e6)
	case n >= 10_000:
		return fmt.Sprintf("%dk", n/1000)
	}
	return fmt.Sprint(n)
}

func (m *model) help(string) {
	var commands []entry
	for _, c := range m.commands() {
		commands = append(commands, plain(strings.TrimSpace("/"+c.name+" "+c.args), c.doc))
	}
	m.show("help", section("Writing",
		plain("enter", "send, or steer a task that is running"),
		plain("shift+enter", `a new line; also alt+enter, ctrl+j, or \ then enter`),
		plain("↑ ↓, ctrl+r", "earlier prompts, and a search of them"),
		plain("ctrl+g", "write in your own editor"),
		plain("@path", "attach a file; an image needs only its path"),
		plain("! command", "run ral with your own authority; !! gives it the terminal"),
		plain("ctrl+x", "put the last denied command there"),
		plain("esc", "interrupt"),
		plain("ctrl+c", "clear the prompt; twice more leaves"),
	), section("Reading",
		plain("pgup pgdown", "scroll, as does the wheel"),
		plain("ctrl+o", "tallies, summaries, or source and output"),
		plain("shift+↑ ↓", "pick a block; enter opens it, as does a click"),
		plain("tab", "the next agent's view"),
		plain("drag", "select and copy, without the rail"),
	), section("Commands", commands...))
}

func (m *model) legend(string) {
	mark := func(span paint.Span, meaning string) paint.Line {
		return paint.Line{span, paint.Plain.Of(" " + meaning)}
	}
	lines := func(title string, list ...paint.Line) transcript.Content {
		return transcript.Drawing(func(width int) []paint.Row {
			rows := paint.Wrap(width, paint.Plain.Bold(title))
			for _, line := range list {
				rows = append(rows, paint.Wrap(width, line...)...)
			}
			return rows
		})
	}
	sized := func(bytes int, meaning string) paint.Line {
		return mark(paint.Span{Text: paint.MarkProse, Style: paint.Accent.Sized(bytes)}, meaning)
	}
	wait := func(d time.Duration, meaning string) paint.Line {
		return append(bar(20, waitShare(d), paint.Accent), paint.Plain.Of(" "+meaning))
	}
	hue := paint.Accent
	m.show("legend", lines("Shape is the kind of block",
		mark(hue.Of(paint.MarkPrompt), "a prompt"), mark(hue.Of(paint.MarkProse), "prose"), mark(hue.Of(paint.MarkThinking), "thinking"),
		mark(hue.Of(paint.MarkCalls), "calls, and "+paint.MarkOpen+" when they are open"), mark(hue.Of(paint.MarkChange), "a changed file"),
		mark(hue.Of(paint.MarkChild), "a sub-agent"), mark(hue.Of(paint.MarkVerify), "verification under way"), mark(paint.Good.Of(paint.MarkPassed), "passed"),
		mark(paint.Bad.Of(paint.MarkError), "an error or a denial"), mark(paint.Warn.Of(paint.MarkWarning), "a warning"),
		mark(paint.Warn.Of(paint.MarkQuestion), "your answer"), mark(paint.Warn.Of(paint.MarkShell), "your own command"), mark(paint.Faint.Of(paint.MarkNotice), "a notice"),
	), lines("Hue is the agent",
		mark(hue.Of(paint.MarkProse), "the main one"), mark(paint.Hue("1").Of(paint.MarkProse), "a sub-agent, whose name is always beside it or on the rule"),
	), lines("Lightness is size", sized(0, "under 200 bytes"), sized(200, "under 2,000"), sized(2000, "more")),
		lines("The bar is the logarithm of the wait", wait(time.Second, "a second"), wait(30*time.Second, "half a minute"), wait(17*time.Minute, "17 minutes")))
}

func gauge(name string, share float64, text string) entry {
	return entry{name, append(bar(16, share, paint.Accent), paint.Plain.Of(" "+text))}
}

func (m *model) context(string) {
	if m.job != nil && !m.job.task {
		m.hint = "not just now"
		return
	}
	var list []entry
	total, window := 0, max(m.window, 1)
	for _, share := range m.session.Context() {
		total += share.Tokens
		if share.Tokens > 0 {
			list = append(list, gauge(share.What, float64(share.Tokens)/float64(window), tokens(share.Tokens)))
		}
	}
	m.say(section(fmt.Sprintf("About %s of %s tokens are in use", tokens(total), tokens(window)), list...))
}

func (m *model) cost(string) {
	t := m.transcript
	usage := t.Total.Usage
	counts := []entry{plain("tokens", fmt.Sprintf("%s in, of which %s cached; %s out", tokens(usage.Prompt()), tokens(usage.CacheRead), tokens(usage.Output)))}
	if t.Total.Unpriced {
		counts = append(counts, entry{"", paint.Line{paint.Warn.Of("some requests had no known price, and count for nothing here")}})
	}
	for _, a := range t.Agents[1:min(len(t.Agents), 21)] {
		counts = append(counts, plain(path.Base(a.Name), event.Dollars(a.Cost)+" on "+a.Model))
	}
	m.look(func(s *exarch.Session) (func(), error) {
		standings, err := s.Spend()
		var list []entry
		for _, s := range standings {
			list = append(list, gauge(string(s.Scope), s.Spent/max(s.Limit, 1e-9), event.Dollars(s.Spent)+" of "+event.Dollars(s.Limit)))
		}
		return func() { m.say(section("Spend", append(list, counts...)...)) }, err
	})
}

func (m *model) policy(string) {
	m.look(func(s *exarch.Session) (func(), error) {
		text := s.Policy()
		return func() { m.show("policy", transcript.Drawing(columns(text))) }, nil
	})
}

// columns wraps text that was laid out with spaces, keeping each value clear of its name.
func columns(text string) func(int) []paint.Row {
	var list [][2]string
	label := regexp.MustCompile(`^ *(\S.{0,10}?\S  +|ask to \S+ +)?`)
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		name := label.FindString(line)
		if n := len(list) - 1; n >= 0 && name != "" && name == strings.Repeat(" ", len(list[n][0])) && strings.HasSuffix(list[n][1], ",") {
			list[n][1] += " " + line[len(name):]
		} else {
			list = append(list, [2]string{name, line[len(name):]})
		}
	}
	return func(width int) (rows []paint.Row) {
		for _, line := range list {
			if room := width - paint.Width(line[0]); room < 20 {
				rows = append(rows, paint.Wrap(width, paint.Name.Of(strings.TrimLeft(line[0], " ")), paint.Plain.Of(line[1]))...)
			} else {
				rows = append(rows, paint.Hang(paint.Wrap(room, paint.Plain.Of(line[1])), paint.Name.Of(line[0]))...)
			}
		}
		return rows
	}
}

func (m *model) tasks(string) {
	items := m.viewed().Todo
	if len(items) == 0 {
		m.hint = "the agent has made no task list"
		return
	}
	m.show("tasks", transcript.Drawing(func(width int) (rows []paint.Row) {
		for _, item := range items {
			line := report.Item(item)
			rows = append(rows, paint.Hang(paint.Wrap(width-2, line[1:]...), line[0])...)
		}
		return rows
	}))
}
