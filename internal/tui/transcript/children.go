package transcript

import (
	"path"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// startedChildren is the sub-agents that were started one after another.
type startedChildren struct{ names []string }

func (*startedChildren) Mark(hue paint.Ink, _ Detail) paint.Span { return hue.Dim(paint.MarkChild) }

func (s *startedChildren) Rows(width int, detail Detail) []paint.Row {
	line := paint.Line{paint.Faint.Of("started " + report.Count(len(s.names), "agent") + ":")}
	for _, name := range s.names {
		line = append(line, paint.Hue(name).Of(" "+path.Base(name)))
	}
	return oneRowUnlessWhole(width, detail, line...)
}

// A childResult is what a sub-agent replied, or why it stopped.
type childResult struct {
	name  string
	reply string
	// end is nil in the sub-agent's own view, which shows the reply before the task has ended.
	end *event.End
}

func (c *childResult) Mark(paint.Ink, Detail) paint.Span {
	return paint.Hue(c.name).Of(paint.MarkChild)
}

func (c *childResult) Rows(width int, detail Detail) []paint.Row {
	name := paint.Hue(c.name).Bold(path.Base(c.name))
	if c.end != nil && c.end.Stop != event.StopDone {
		return oneRowUnlessWhole(width, detail, name, paint.Bad.Of(" stopped: "+c.end.Error))
	}
	return oneRowUnlessWhole(width, detail, name, paint.Faint.Of(" replied "), paint.Plain.Of(c.reply))
}
