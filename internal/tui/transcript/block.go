package transcript

import (
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
)

// RailWidth is how many cells are to the left of every block's text. The rail has the block's mark.
const RailWidth = 2

// copyWidth is the width at which a block is laid out to be copied.
const copyWidth = 1000

// A Detail says how far a block is open.
type Detail int

// The details, from the least open to the most.
const (
	// Tally shows a group of calls as one row.
	Tally Detail = iota
	// Summaries shows a row for each call.
	Summaries
	// Whole shows everything, such as each call's source and output.
	Whole
)

// Next returns the detail that is one step more open, or after Whole the first again.
func (d Detail) Next() Detail {
	if d == Whole {
		return Tally
	}
	return d + 1
}

// Content is what a block shows.
type Content interface {
	// Mark returns what stands for the block on the rail, given its agent's hue.
	Mark(hue paint.Ink, detail Detail) paint.Span
	// Rows lays the content out.
	Rows(width int, detail Detail) []paint.Row
}

// A Drawing is content that has no mark, and looks the same at every detail.
type Drawing func(width int) []paint.Row

const noMark = " "

// Mark returns a blank.
func (Drawing) Mark(paint.Ink, Detail) paint.Span { return paint.Plain.Of(noMark) }

// Rows calls the function.
func (d Drawing) Rows(width int, _ Detail) []paint.Row { return d(width) }

// A Block is some content in a view, with its rows as they were last laid out.
type Block struct {
	// Link names the agent whose view a click opens. It is empty for a block that opens in place.
	Link string

	content Content
	detail  Detail
	// spaced says that a blank row parts the block from the one before.
	spaced bool
	// rows is nil if the block has to be laid out afresh. Otherwise it is for this width.
	rows  []paint.Row
	width int
}

// Edit returns the block's content for the caller to change. The block will be laid out afresh.
func (b *Block) Edit() Content {
	b.invalidate()
	return b.content
}

func (b *Block) invalidate() { b.rows = nil }

// edit is Block.Edit for a block that may be nil, or may have content of another type than T.
func edit[T Content](b *Block) (content T, ok bool) {
	if b == nil {
		return content, false
	}
	content, ok = b.content.(T)
	if ok {
		b.invalidate()
	}
	return content, ok
}

// Text returns all of a block, as it would be copied.
func (b *Block) Text() string {
	if p, ok := b.content.(*prose); ok {
		return screen.ForTerminal(p.text)
	}
	return paint.Copy(b.content.Rows(copyWidth, Whole), 0, paint.Unlimited)
}

// layOut draws the block with its rail, which has the mark on the first row and a line on the others.
func (b *Block) layOut(width int, hue paint.Ink, picked bool) {
	mark := b.content.Mark(hue, b.detail)
	line := mark.Ink.Dim("│")
	if mark.Text == noMark || mark.Text == paint.MarkNotice {
		line.Text = " "
	}
	if picked {
		mark.Attr = paint.Reverse
		line = hue.Of("┃")
	}

	b.width = width
	b.rows = []paint.Row{}
	if b.spaced {
		b.rows = append(b.rows, paint.Row{})
	}
	rail := mark
	for _, row := range b.content.Rows(width-RailWidth, b.detail) {
		b.rows = append(b.rows, row.Decorate(rail, paint.Plain.Of(" ")))
		rail = line
	}
}

// needsSpace reports whether a blank row goes between two blocks. The steps of an agent's work have none.
func needsSpace(above, below Content) bool {
	switch above.(type) {
	case *changeList, *taskSummary:
		return true
	}
	return standsAlone(above) || standsAlone(below)
}

func standsAlone(content Content) bool {
	switch content.(type) {
	case *prompt, *prose, *banner, Drawing, *UserCommand:
		return true
	}
	return false
}

// omissionRow says how many things, such as "more line", are not shown.
func omissionRow(width, count int, thing string) paint.Row {
	return paint.Fit(width, paint.Faint.Of("… "+report.Count(count, thing)))
}

// firstRows keeps limit rows, and says how many more there are. It does not trade a single row for that remark.
func firstRows(rows []paint.Row, limit, width int) []paint.Row {
	if len(rows) <= limit+1 {
		return rows
	}
	return append(rows[:limit], omissionRow(width, len(rows)-limit, "more line"))
}

// oneRowUnlessWhole cuts a line to one row, or wraps it if the block is fully open.
func oneRowUnlessWhole(width int, detail Detail, line ...paint.Span) []paint.Row {
	if detail == Whole {
		return paint.Wrap(width, line...)
	}
	return []paint.Row{paint.Fit(width, line...)}
}
