package transcript

import (
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// A point is one line of the short report that closes a task. It opens to show all its items.
type point struct{ report.Point }

// Point returns the content for one line of a short report.
func Point(p report.Point) Content { return &point{p} }

func (p *point) Mark(paint.Ink, Detail) paint.Span { return p.Point.Mark }

func (p *point) Rows(width int, detail Detail) []paint.Row {
	if detail != Whole {
		return paint.Wrap(width, paint.Plain.Of(p.Short()))
	}
	rows := paint.Wrap(width, paint.Plain.Of(p.Title+":"))
	for _, item := range p.Items {
		rows = append(rows, paint.Indent(paint.Wrap(width-paint.IndentWidth, paint.Plain.Of(item)))...)
	}
	return rows
}
