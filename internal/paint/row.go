package paint

import (
	"slices"
	"strings"
)

// IndentWidth is how many cells Indent adds.
const IndentWidth = 2

// A Row is one line of a screen, and safe to draw. The zero Row is blank.
type Row struct {
	spans []Span
	// decorations counts the spans at the start that are left out of a copy, and paddings those at the end.
	decorations int
	paddings    int
	// continues says that the row goes on with the line of the row before.
	continues bool
	// droppedSpace says that wrapping took out a space between the two.
	droppedSpace bool
}

// Join puts rows side by side.
func Join(rows ...Row) (joined Row) {
	for _, row := range rows {
		joined.spans = append(joined.spans, row.spans...)
	}
	return joined
}

// Width counts the row's cells.
func (r Row) Width() int { return spansWidth(r.spans) }

func spansWidth(spans []Span) (cells int) {
	for _, span := range spans {
		cells += Width(span.Text)
	}
	return cells
}

// String returns the row's text without its styles.
func (r Row) String() string { return Unstyled.Draw(r) }

// cut keeps the characters that end after the cell from, and no later than the cell to.
func (r Row) cut(from, to int) (kept Row) {
	column := 0
	for _, span := range r.spans {
		start := 0
		end := 0
		offset := 0
		for cluster, width := range Clusters(span.Text) {
			column += width
			offset += len(cluster)
			if column <= from {
				start = offset
			}
			if column <= to {
				end = offset
			}
		}
		if start < end {
			span.Text = span.Text[start:end]
			kept.spans = append(kept.spans, span)
		}
	}
	return kept
}

// Pad adds spaces to the row until it has a width. They are left out of a copy.
func (r Row) Pad(width int) Row {
	padding := Plain.Of(strings.Repeat(" ", max(0, width-r.Width())))
	r.spans = append(slices.Clip(r.spans), padding)
	r.paddings++
	return r
}

// Fill pads the row to a width, and gives all of it a background.
func (r Row) Fill(width int, background Background) Row {
	r = r.Pad(width) // which copies the spans
	for i := range r.spans {
		r.spans[i].Background = background
	}
	return r
}

// Decorate puts spans before the row that are left out of a copy.
func (r Row) Decorate(decoration ...Span) Row {
	r.spans = append(Text(decoration...).spans, r.spans...)
	r.decorations += len(decoration)
	return r
}

// Indent moves rows to the right by IndentWidth. Like the two functions below, it changes the slice that it is given.
func Indent(rows []Row) []Row { return IndentAfter(rows, Plain.Of(strings.Repeat(" ", IndentWidth))) }

// IndentAfter puts a mark before the first row, and lines the others up with it. Neither is copied.
func IndentAfter(rows []Row, mark Span) []Row {
	blank := Plain.Of(strings.Repeat(" ", Width(mark.Text)))
	prefix := mark
	for i := range rows {
		rows[i] = rows[i].Decorate(prefix)
		prefix = blank
	}
	return rows
}

// Hang is IndentAfter for a bullet or a label, which is copied along with the text.
func Hang(rows []Row, bullet Span) []Row {
	rows = IndentAfter(rows, bullet)
	for i, row := range rows {
		// What is copied has to be in one piece, so a row that was decorated before stays so.
		if !row.continues && row.decorations == 1 {
			rows[i].decorations = 0
		}
	}
	return rows
}

// textCells returns the cells at which the row's own text starts and ends.
func (r Row) textCells() (start, end int) {
	return spansWidth(r.spans[:r.decorations]), spansWidth(r.spans[:len(r.spans)-r.paddings])
}

// Select shows the row's text between two cells as selected.
func (r Row) Select(from, to int) Row {
	start, end := r.textCells()
	from = max(from, start)
	to = min(to, end)
	if from >= to {
		return r
	}
	selected := r.cut(from, to)
	for i := range selected.spans {
		selected.spans[i].Style = Style{Attr: Reverse}
	}
	return Join(r.cut(0, from), selected, r.cut(to, Unlimited))
}

// Copy returns the text of rows, from a cell of the first to a cell
// of the last. It leaves decorations out, and makes wrapped lines whole again.
func Copy(rows []Row, from, to int) string {
	var text strings.Builder
	for i, row := range rows {
		start, end := row.textCells()
		switch {
		case i == 0:
			start = max(start, from)
		case !row.continues:
			text.WriteString("\n")
		case row.droppedSpace:
			text.WriteString(" ")
		}
		if i == len(rows)-1 {
			end = min(end, to)
		}
		text.WriteString(row.cut(start, end).String())
	}
	return text.String()
}
