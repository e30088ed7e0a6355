// Package report folds a record's events into text for people and programs:
// progress, a task's result, the audit tree and a markdown transcript.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

// Detail is how much Progress shows.
type Detail int

const (
	Terms Detail = iota // what the run may do, denials and notices
	Steps               // also prose, and a line or two for each call
	Whole               // also each program, and its result
)

// Progress writes a running session as lines that are never redrawn, with the marks that the terminal interface uses.
type Progress struct {
	Out    io.Writer
	Detail Detail
	Theme  paint.Theme

	tally   event.Tally
	started map[string]time.Time // each agent's running command
	todo    map[string][]event.Item
	changes int // since the last call began
}

// maxChanges is how many of one call's changed files are shown.
const maxChanges = 20

// Apply takes the next event.
func (p *Progress) Apply(e event.Event) {
	p.tally.Apply(e)
	if p.started == nil {
		p.started = map[string]time.Time{}
		p.todo = map[string][]event.Item{}
	}
	var b strings.Builder
	hue := paint.Hue(e.Agent)
	say := func(from Detail, mark paint.Span, ink paint.Ink, text string) {
		text = strings.TrimRight(text, "\n")
		if p.Detail < from || text == "" {
			return
		}
		line := paint.Line{ink.Of(text)}
		if e.Agent != event.Root {
			line = slices.Insert(line, 0, hue.Of("["+e.Agent+"] "))
		}
		if mark.Text != "" {
			mark.Text += " "
		}
		for _, row := range paint.Hang(paint.Break(paint.Unlimited, line...), mark) {
			b.WriteString(p.Theme.Draw(row) + "\n")
		}
	}
	none := paint.Span{}
	notice := paint.Faint.Of(paint.MarkNotice)
	failed := paint.Bad.Bold("  " + paint.MarkError)
	switch body := e.Data.(type) {
	case *event.Spawn:
		say(Steps, hue.Of(paint.MarkChild), paint.Plain, "started on "+body.Model)
	case *event.Answer:
		say(Steps, hue.Of(paint.MarkChild), paint.Plain, "replied "+firstLine(body.Preview))
	case *event.Run:
		say(Terms, none, paint.Faint, fmt.Sprintf("exarch %s · %s · session %s", body.Version, body.Model, body.Session))
		say(Terms, none, paint.Faint, terms(body))
	case *event.Sandbox:
		say(Terms, none, paint.Faint, enforcement(body))
	case *event.Notice:
		if body.Warning {
			say(Terms, paint.Warn.Bold(paint.MarkWarning), paint.Warn, "warning: "+body.Text)
		} else {
			say(Terms, notice, paint.Faint, body.Text)
		}
	case *event.Decision:
		mark := paint.Warn.Bold("  " + paint.MarkWarning)
		if body.Outcome == event.Denied {
			mark = failed
		}
		if body.Outcome != "allowed" {
			say(Terms, mark, paint.Plain, Decision(body)+"\n"+body.Remedy)
		}
	case *event.Prompt:
		if body.From == event.FromUser {
			say(Whole, hue.Bold(paint.MarkPrompt), paint.Plain, body.Text)
		} else if body.From == event.FromParent || body.From == event.FromChild {
			say(Steps, hue.Bold(paint.MarkPrompt), paint.Plain, firstLine(body.Said()))
		} else if body.From == event.FromNudge {
			say(Steps, notice, paint.Faint, firstLine(body.Said()))
		}
	case *event.Reply:
		if len(body.Message.Calls()) > 0 {
			say(Steps, hue.Of(paint.MarkProse), paint.Plain, strings.TrimSpace(body.Message.Text()))
		} else {
			say(Whole, hue.Of(paint.MarkProse), paint.Plain, strings.TrimSpace(body.Message.Text()))
		}
	case *event.Call:
		p.started[e.Agent] = e.Time
		p.changes = 0
		if p.Detail == Whole {
			say(Whole, hue.Of(paint.MarkCalls), paint.Plain, body.Command)
		} else {
			say(Steps, hue.Of(paint.MarkCalls), paint.Plain, Summary(body))
		}
	case *event.Change:
		p.changes++
		if p.changes == maxChanges {
			say(Steps, hue.Of("  "+paint.MarkChange), paint.Plain, "and more")
		} else if p.changes < maxChanges && body.Reverted {
			say(Steps, hue.Of("  "+paint.MarkChange), paint.Plain, body.Path+" is as it was")
		} else if p.changes < maxChanges {
			say(Steps, hue.Of("  "+paint.MarkChange), paint.Plain, body.Path+diffSize(body.Diff))
		}
	case *event.Todo:
		for _, item := range event.Listed(body.Items) {
			if !slices.Contains(p.todo[e.Agent], item) {
				line := Item(item)
				line[0].Text = "  " + strings.TrimSpace(line[0].Text)
				say(Steps, line[0], line[1].Ink, line[1].Text)
			}
		}
		p.todo[e.Agent] = body.Items
	case *event.Result:
		if p.Detail == Whole {
			say(Whole, paint.Plain.Of("   "), paint.Faint, body.Text)
		} else if body.Refused {
			say(Steps, failed, paint.Plain, firstLine(body.Text))
		} else if p.started[e.Agent].IsZero() { // it was an earlier run's
			say(Steps, notice, paint.Faint, "the last call was cut short")
		} else if body.Status != 0 {
			say(Steps, failed, paint.Plain, fmt.Sprintf("exit %d after %s", body.Status, span(p.started[e.Agent], e.Time)))
		}
	case *event.Epoch:
		if body.Reason == event.EpochCompaction {
			say(Steps, notice, paint.Faint, "summarised earlier turns to make room")
		}
	case *event.Verify:
		p.started[e.Agent] = e.Time
		say(Steps, hue.Of(paint.MarkVerify), paint.Plain, Verb(*body)+": "+body.Command)
	case *event.Verdict:
		if took := span(p.started[e.Agent], e.Time); body.Status == 0 {
			say(Steps, paint.Good.Bold("  "+paint.MarkPassed), paint.Plain, "passed in "+took)
		} else {
			say(Steps, failed, paint.Plain, "failed in "+took+"\n"+lastLines(body.Output, 12))
		}
	case *event.End:
		if e.Agent == event.Root {
			say(Steps, none, paint.Faint, fmt.Sprintf("%s · %s · verification %s", totals(&p.tally), span(p.tally.First, e.Time), body.Verification.Status))
		} else if body.Stop != event.StopDone {
			say(Steps, hue.Of(paint.MarkChild), paint.Plain, "stopped: "+firstLine(body.Error))
		}
	}
	if b.Len() > 0 {
		io.WriteString(p.Out, b.String())
	}
}
