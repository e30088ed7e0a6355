package transcript

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

func (t *Transcript) applyDecision(agent *Agent, d *event.Decision) {
	switch d.Outcome {
	case event.Allowed:
		// These are too many to show. The audit has them.
	case event.Denied:
		t.applyDenial(agent, d)
	case event.Answered:
		t.declined[d.Target] = d.Answer == event.ChoiceNo
		agent.Add(&note{mark: paint.Warn.Of(paint.MarkQuestion), ink: paint.Faint, text: describeAnswer(d)})
	case event.Listening:
		text := t.describe(d)
		if d.Remedy != "" {
			text += "; to reach it: " + d.Remedy
		}
		agent.Add(Notice(text))
	default:
		agent.Add(Warning(t.describe(d) + "\n" + t.describeRemedy(d)))
	}
}

func (t *Transcript) applyDenial(agent *Agent, d *event.Decision) {
	if agent.runningCall != nil {
		t.DeniedCommand = agent.runningCall.Command
	}
	if t.declined[d.Target] {
		delete(t.declined, d.Target)
		return
	}

	next := &denial{
		subject:  t.shortenPaths(d.Subject),
		detail:   t.shortenPaths(d.Detail),
		remedy:   t.describeRemedy(d),
		runnable: agent.runningCall != nil,
	}
	if d.Subject == "" {
		next.detail = ": " + t.describe(d)
	}
	last, endsWithDenial := editLast[*denial](&agent.View)
	isRepeat := endsWithDenial && last.subject == next.subject && last.detail == next.detail
	if !isRepeat {
		agent.Add(next)
	}
}

// describe returns a decision's message or, if it has none, its effect.
func (t *Transcript) describe(d *event.Decision) string {
	if d.Message == "" {
		return d.Effect + " " + d.Target
	}
	return t.shortenPaths(d.Message)
}

// shortenPaths makes the quoted paths that are in the project relative to it.
func (t *Transcript) shortenPaths(text string) string {
	if t.Run.Project == "" {
		return text
	}
	return strings.ReplaceAll(text, "'"+t.Run.Project+string(filepath.Separator), "'")
}

func describeAnswer(d *event.Decision) string {
	who := "you"
	if d.Automatic {
		who = "--yes"
	}
	return d.Effect + " " + d.Target + ": " + who + " said " + exarch.AnswerOf(d.Answer).Phrase()
}

// describeRemedy words a flag for someone who is in a session already.
func (t *Transcript) describeRemedy(d *event.Decision) string {
	switch d.Flag.Name {
	case "":
		return d.Remedy
	case "--add-dir":
		return "/add-dir " + t.place.Abbreviate(d.Flag.Value) + " allows it"
	}
	return "to allow it, start with " + d.Remedy
}

// A denial is an effect that did not happen.
type denial struct {
	// subject and detail come before and after the word "denied". The subject may be empty.
	subject string
	detail  string
	remedy  string
	// runnable says that a call was denied, which the user could run themselves.
	runnable bool
}

func (*denial) Mark(paint.Ink, Detail) paint.Span { return paint.Bad.Bold(paint.MarkError) }

func (d *denial) Rows(width int, _ Detail) []paint.Row {
	var line paint.Line
	if d.subject != "" {
		line = append(line, paint.Plain.Of(d.subject+" "))
	}
	line = append(line, paint.Bad.Bold("denied"), paint.Plain.Of(d.detail))
	rows := paint.Wrap(width, line...)

	var advice []string
	if d.remedy != "" {
		advice = append(advice, d.remedy)
	}
	if d.runnable {
		advice = append(advice, "ctrl+x to run it yourself")
	}
	if len(advice) > 0 {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of(strings.Join(advice, " · ")))...)
	}
	return rows
}
