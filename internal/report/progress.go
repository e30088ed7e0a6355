// Package report folds a record's events into text for people and programs: progress, a task's result,
// the audit tree and a markdown transcript. It also has the wording and tables that front ends share.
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

// The levels of Detail. Each shows all that the one before does.
const (
	Terms Detail = iota // what the run may do, denials and notices
	Steps               // also prose, and a line or two for each call
	Whole               // also each program, and its result
)

const (
	// maxChanges is how many lines one call's changed files get.
	maxChanges = 20
	// failureLines is how much of a failed verify command's output is shown.
	failureLines = 12
	// underCall indents the mark of something that a call did.
	underCall = "  "
)

// Progress writes a running session as lines that are never redrawn, with the marks that the terminal interface uses.
type Progress struct {
	Out    io.Writer
	Detail Detail
	Theme  paint.Theme

	tally   event.Tally
	brief   Brief
	started map[string]time.Time    // when each agent's running call began
	judging map[string]time.Time    // when each agent's running check or verify command began
	todo    map[string][]event.Item // each agent's list, as it was last shown
	changes int                     // since the last call began
	// announced is the last command that was seen to start. One that runs in the background is not.
	announced event.Verify
}

// An entry is one thing that Progress says.
type entry struct {
	detail Detail // the least that shows it
	mark   paint.Span
	ink    paint.Ink
	text   string
}

// heading is an entry with no mark.
func heading(detail Detail, text string) entry {
	return entry{detail: detail, ink: paint.Faint, text: text}
}

func remark(detail Detail, text string) entry {
	return entry{detail: detail, mark: paint.Faint.Of(paint.MarkNotice), ink: paint.Faint, text: text}
}

func step(mark paint.Span, text string) entry { return entry{detail: Steps, mark: mark, text: text} }

func failedStep(text string) entry { return step(paint.Bad.Bold(underCall+paint.MarkError), text) }

// from returns the entry, to be shown from another level of detail.
func (e entry) from(detail Detail) entry {
	e.detail = detail
	return e
}

// Apply takes the next event.
func (p *Progress) Apply(e event.Event) {
	p.tally.Apply(e)
	p.brief.Apply(e)
	if p.started == nil {
		p.started = map[string]time.Time{}
		p.judging = map[string]time.Time{}
		p.todo = map[string][]event.Item{}
	}

	var text strings.Builder
	for _, said := range p.allEntries(e) {
		if p.Detail >= said.detail {
			p.draw(&text, e.Agent, said)
		}
	}
	if text.Len() > 0 {
		io.WriteString(p.Out, text.String())
	}
}

// draw writes nothing for an entry with no text.
func (p *Progress) draw(out *strings.Builder, agent string, said entry) {
	text := strings.TrimRight(said.text, "\n")
	if text == "" {
		return
	}
	var line paint.Line
	if agent != event.Root {
		line = append(line, paint.Hue(agent).Of("["+agent+"] "))
	}
	line = append(line, said.ink.Of(text))

	mark := said.mark
	if mark.Text != "" {
		mark.Text += " "
	}
	for _, row := range paint.Hang(paint.Break(paint.Unlimited, line...), mark) {
		out.WriteString(p.Theme.Draw(row) + "\n")
	}
}

func (p *Progress) allEntries(e event.Event) []entry {
	switch body := e.Data.(type) {
	case *event.Run:
		title := fmt.Sprintf("exarch %s · %s · session %s", body.Version, body.Model, body.Session)
		if body.Model == "" {
			title = "exarch " + body.Version
		}
		return []entry{heading(Terms, title), heading(Terms, terms(body))}
	case *event.Todo:
		return p.todoEntries(e.Agent, body.Items)
	case *event.End:
		if e.Agent == event.Root {
			return append(pointEntries(p.brief.Points()), p.endEntry(e, body))
		}
	}
	return []entry{p.entryFor(e)}
}

func pointEntries(points []Point) (entries []entry) {
	for _, point := range points {
		entries = append(entries, step(point.Mark, point.Short()))
	}
	return entries
}

// entryFor returns an empty entry for an event that is not shown.
func (p *Progress) entryFor(e event.Event) entry {
	hue := paint.Hue(e.Agent)
	switch body := e.Data.(type) {
	case *event.Spawn:
		return step(hue.Of(paint.MarkChild), "started on "+body.Model)
	case *event.Answer:
		return step(hue.Of(paint.MarkChild), "replied "+firstLine(body.Preview))
	case *event.Sandbox:
		return heading(Terms, enforcement(body))
	case *event.Notice:
		return noticeEntry(body)
	case *event.Decision:
		return decisionEntry(body)
	case *event.Prompt:
		return promptEntry(hue, body)
	case *event.Reply:
		return replyEntry(hue, body)
	case *event.Call:
		return p.callEntry(e, body)
	case *event.Change:
		return p.changeEntry(hue, body)
	case *event.Result:
		return p.resultEntry(e, body)
	case *event.Epoch:
		if body.Reason == event.EpochCompaction {
			return remark(Steps, "summarised earlier turns to make room")
		}
	case *event.Verify:
		return p.verifyEntry(e, body)
	case *event.Verdict:
		return p.verdictEntry(e, body)
	case *event.Finding:
		return step(hue.Of(underCall+paint.MarkWarning), "finding at "+Place(body))
	case *event.End:
		return p.endEntry(e, body)
	}
	return entry{}
}

func noticeEntry(notice *event.Notice) entry {
	if !notice.Warning {
		return remark(Terms, notice.Text)
	}
	mark := paint.Warn.Bold(paint.MarkWarning)
	return entry{detail: Terms, mark: mark, ink: paint.Warn, text: "warning: " + notice.Text}
}

func decisionEntry(decision *event.Decision) entry {
	text := Decision(decision) + "\n" + decision.Remedy
	switch decision.Outcome {
	case event.Allowed:
		return entry{}
	case event.Denied:
		return failedStep(text).from(Terms)
	}
	return step(paint.Warn.Bold(underCall+paint.MarkWarning), text).from(Terms)
}

func promptEntry(hue paint.Ink, prompt *event.Prompt) entry {
	switch prompt.From {
	case event.FromUser:
		return step(hue.Bold(paint.MarkPrompt), prompt.Text).from(Whole)
	case event.FromParent, event.FromChild:
		return step(hue.Bold(paint.MarkPrompt), firstLine(prompt.Said()))
	case event.FromNudge:
		return remark(Steps, firstLine(prompt.Said()))
	}
	return entry{}
}

func replyEntry(hue paint.Ink, reply *event.Reply) entry {
	prose := step(hue.Of(paint.MarkProse), strings.TrimSpace(reply.Message.Text()))
	if len(reply.Message.Calls()) == 0 {
		// A reply with no calls is the result, which is printed apart from the progress.
		return prose.from(Whole)
	}
	return prose
}

func (p *Progress) callEntry(e event.Event, call *event.Call) entry {
	p.started[e.Agent] = e.Time
	p.changes = 0
	mark := paint.Hue(e.Agent).Of(paint.MarkCalls)
	if p.Detail == Whole {
		return step(mark, call.Command)
	}
	return step(mark, Summary(call))
}

func (p *Progress) changeEntry(hue paint.Ink, change *event.Change) entry {
	p.changes++
	mark := hue.Of(underCall + paint.MarkChange)
	switch {
	case p.changes > maxChanges:
		return entry{}
	case p.changes == maxChanges:
		return step(mark, "and more")
	case change.Reverted:
		return step(mark, change.Path+" is as it was")
	}
	return step(mark, change.Path+diffSize(change.Diff))
}

func (p *Progress) resultEntry(e event.Event, result *event.Result) entry {
	started := p.started[e.Agent]
	switch {
	case p.Detail == Whole:
		return entry{detail: Whole, mark: paint.Plain.Of(underCall + " "), ink: paint.Faint, text: result.Text}
	case result.Refused:
		return failedStep(firstLine(result.Text))
	case started.IsZero(): // the call was an earlier run's
		return remark(Steps, "the last call was cut short")
	case result.Status != 0:
		return failedStep(fmt.Sprintf("exit %d after %s", result.Status, elapsed(started, e.Time)))
	}
	return entry{}
}

func (p *Progress) verifyEntry(e event.Event, verify *event.Verify) entry {
	p.judging[e.Agent] = e.Time
	p.announced = *verify
	return step(paint.Hue(e.Agent).Of(paint.MarkVerify), Verb(*verify)+": "+verify.Command)
}

func (p *Progress) verdictEntry(e event.Event, verdict *event.Verdict) entry {
	took := elapsed(p.judging[e.Agent], e.Time)
	if verdict.Extra != "" {
		return p.comparisonEntry(verdict, took)
	}
	if verdict.Status == 0 {
		return step(paint.Good.Bold(underCall+paint.MarkPassed), "passed in "+took)
	}
	return failedStep("failed in " + took + "\n" + lastLines(verdict.Output, failureLines))
}

// comparisonEntry is faint however the run ended, since its failure says nothing by itself.
func (p *Progress) comparisonEntry(verdict *event.Verdict, took string) entry {
	if verdict.Verify != p.announced {
		return remark(Steps, Comparison(verdict))
	}
	p.announced = event.Verify{}
	said := remark(Steps, Outcome(verdict)+" in "+took)
	said.mark.Text = underCall + said.mark.Text
	return said
}

func (p *Progress) endEntry(e event.Event, end *event.End) entry {
	if e.Agent == event.Root {
		took := elapsed(p.tally.First, e.Time)
		return heading(Steps, totals(&p.tally)+" · "+took+" · "+Status(end.Verification.Status))
	}
	if end.Stop == event.StopDone {
		return entry{}
	}
	return step(paint.Hue(e.Agent).Of(paint.MarkChild), "stopped: "+firstLine(end.Error))
}

// todoEntries shows the items that are new or have changed.
func (p *Progress) todoEntries(agent string, items []event.Item) (entries []entry) {
	for _, item := range event.Listed(items) {
		if slices.Contains(p.todo[agent], item) {
			continue
		}
		mark, text := itemSpans(item)
		mark.Text = underCall + strings.TrimSpace(mark.Text)
		entries = append(entries, entry{detail: Steps, mark: mark, ink: text.Ink, text: text.Text})
	}
	p.todo[agent] = items
	return entries
}
