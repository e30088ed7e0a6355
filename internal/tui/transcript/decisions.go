package transcript

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

func (t *Transcript) decision(a *Agent, d *event.Decision) {
	text := strings.TrimPrefix(report.Decision(d), d.Outcome+": ")
	if project := t.Run.Project; project != "" {
		text = strings.ReplaceAll(text, "'"+project+string(filepath.Separator), "'")
	}
	switch d.Outcome {
	case "allowed":
	case event.Denied:
		if a.call != nil {
			t.Denied = a.call.Command
		}
		if last, ok := lastOf[*denial](&a.View); !t.refused[d.Target] && !(ok && last.text == text) {
			a.Add(&denial{text: text, remedy: remedy(d.Remedy), runnable: a.call != nil})
		}
		delete(t.refused, d.Target)
	case "answered":
		t.refused[d.Target] = strings.HasSuffix(text, " said no")
		a.Add(&note{
			mark: paint.Warn.Of(paint.MarkQuestion),
			ink:  paint.Faint,
			text: strings.Replace(text, ": the user said ", ": you said ", 1),
		})
	case "listening":
		a.Add(Notice(strings.TrimSuffix(text+"; to reach it: "+d.Remedy, "; to reach it: ")))
	default:
		a.Add(Warning(text + "\n" + remedy(d.Remedy)))
	}
}

// remedy words a flag for someone who is in a session already.
func remedy(text string) string {
	if dir, ok := strings.CutPrefix(text, "--add-dir "); ok {
		return "/add-dir " + ShortPath(dir) + " allows it"
	} else if strings.HasPrefix(text, "--") {
		return "to allow it, start with " + text
	}
	return text
}

type denial struct {
	text, remedy string
	runnable     bool
}

func (*denial) Mark(paint.Ink, Detail) paint.Span { return paint.Bad.Bold(paint.MarkError) }

func (d *denial) Rows(width int, _ Detail) []paint.Row {
	before, after, says := strings.Cut(d.text, " denied")
	if !says {
		before, after = "", ": "+d.text
	} else {
		before += " "
	}
	rows := paint.Wrap(width, paint.Plain.Of(before), paint.Bad.Bold("denied"), paint.Plain.Of(after))
	advice := d.remedy
	if d.runnable {
		advice = strings.TrimPrefix(advice+" · ctrl+x to run it yourself", " · ")
	}
	if advice != "" {
		rows = append(rows, paint.Wrap(width, paint.Faint.Of(advice))...)
	}
	return rows
}
