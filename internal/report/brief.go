package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
)

// briefItems is how many names a Point shows in the short form of a report.
const briefItems = 3

// A Point is one line of a report's short form.
type Point struct {
	Mark  paint.Span
	Title string
	Items []string
}

// Text gives the title and at most limit items.
func (p Point) Text(limit int) string {
	var shown []string
	for _, item := range p.Items[:min(limit, len(p.Items))] {
		shown = append(shown, OneLine(item))
	}
	if hidden := len(p.Items) - len(shown); hidden > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", hidden))
	}
	return p.Title + ": " + strings.Join(shown, ", ")
}

// Short is Text with a few items.
func (p Point) Short() string { return p.Text(briefItems) }

// A Brief gathers the root agent's last task, for the short form of its report.
type Brief struct{ events []event.Event }

// Apply takes the next event.
func (b *Brief) Apply(e event.Event) {
	switch e.Data.(type) {
	case *event.Task:
		if e.Agent == event.Root {
			b.events = []event.Event{e}
		}
	case *event.Change, *event.Decision, *event.End:
		b.events = append(b.events, e)
	}
}

// Points returns the evidence, and then what needs a look.
func (b *Brief) Points() []Point {
	report := exarch.ReportOf(b.events)
	return points(report.Verification, report.Concerns)
}

// PointsOf is Brief.Points for a verification alone.
func PointsOf(v event.Verification) []Point { return points(v, exarch.ConcernsOf(v)) }

func points(v event.Verification, concerns []exarch.Concern) []Point {
	var failedBefore, passedBefore, untried []string
	for _, test := range v.NewTests {
		switch {
		case test.FailedBefore == nil:
			untried = append(untried, test.Name)
		case *test.FailedBefore:
			failedBefore = append(failedBefore, test.Name)
		default:
			passedBefore = append(passedBefore, test.Name)
		}
	}
	good := paint.Good.Bold(paint.MarkPassed)
	plain := paint.Faint.Of(paint.MarkNotice)
	all := []Point{
		{Mark: good, Title: "Fixed", Items: v.Fixed},
		{Mark: good, Title: "New tests that fail on the old code", Items: failedBefore},
		{Mark: plain, Title: "New tests that pass on the old code too", Items: passedBefore},
		{Mark: plain, Title: "New tests", Items: untried},
		{Mark: plain, Title: "Already failing", Items: v.AlreadyFailing},
		{Mark: plain, Title: "Not run, since the change cannot reach them", Items: v.Unaffected},
	}
	for _, concern := range concerns {
		all = append(all, Point{Mark: paint.Warn.Bold(paint.MarkWarning), Title: concern.Title, Items: concern.Items})
	}
	return slices.DeleteFunc(all, func(p Point) bool { return len(p.Items) == 0 })
}

// Verification writes all of a verification's lists, an item on a line, and then its status.
func Verification(v event.Verification) string {
	var text strings.Builder
	for _, point := range PointsOf(v) {
		text.WriteString(point.Title + ":\n")
		for _, item := range point.Items {
			text.WriteString("  " + OneLine(item) + "\n")
		}
	}
	return text.String() + Status(v.Status)
}
