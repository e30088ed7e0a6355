package paint

import (
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/exarch-go/exarch/internal/screen"
)

const (
	// Unlimited is the width of output that the terminal wraps by itself.
	Unlimited = math.MaxInt32
	// MinWidth is the least width that text is wrapped to, since one character may need that many cells.
	MinWidth = 2

	// Fit looks at no more than this many bytes for each cell, and this many cells.
	maxBytesPerCell = 32
	maxFittedCells  = 1 << 20
)

// Clusters yields each run of code points that a reader sees as one character, and its width in cells.
// Terminals differ on some emoji, which are given the larger width so that no row overflows.
func Clusters(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for text != "" {
			cluster := text[:1]
			width := 1
			if !startsWithLoneASCII(text) {
				cluster, width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
				width = max(width, ansi.WcWidth.StringWidth(cluster))
			}
			if !yield(cluster, width) {
				return
			}
			text = text[len(cluster):]
		}
	}
}

// startsWithLoneASCII reports whether text starts with an ASCII character that no accent can be joined to.
func startsWithLoneASCII(text string) bool {
	return text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf)
}

// Width counts the cells of text that has no control characters.
func Width(text string) (cells int) {
	for _, width := range Clusters(text) {
		cells += width
	}
	return cells
}

// Visible returns text as it is drawn: with its control characters spelled out, and its tabs as spaces.
func Visible(text string) string { return strings.ReplaceAll(screen.ForTerminal(text), "\t", "    ") }

// Fit puts a line on one row, and ends it with an ellipsis if it is too long.
func Fit(width int, line ...Span) Row {
	maxBytes := maxBytesPerCell * min(max(width, 1), maxFittedCells)
	var row Row
	for _, span := range line {
		if len(span.Text) > maxBytes {
			span.Text = strings.ToValidUTF8(span.Text[:maxBytes], "")
		}
		span.Text = strings.ReplaceAll(Visible(span.Text), "\n", " ")
		row.spans = append(row.spans, span)
	}

	if row.Width() <= width {
		return row
	}
	if width < 1 {
		return Row{}
	}
	ellipsis := Row{spans: []Span{Faint.Of("…")}}
	return Join(row.cut(0, width-1), ellipsis)
}

// Text puts a line on one row, however long it is.
func Text(line ...Span) Row { return Fit(Unlimited, line...) }

// Wrap lays a line out in rows, breaking between words where it can.
func Wrap(width int, line ...Span) []Row { return layOut(line, width, true) }

// Break lays a line out in full rows, as for code.
func Break(width int, line ...Span) []Row { return layOut(line, width, false) }

// A wrapper collects the characters of a line until they fill a row.
type wrapper struct {
	line       Line
	width      int
	keepsWords bool

	rows []Row
	// next is the row that is being filled. It gets its spans from pending when it ends.
	next         Row
	pending      []character
	pendingWidth int
	// lastSpace is the index in pending of the last space to break at. It is 0 if there is none.
	lastSpace int
}

// A character is the bytes from and to of the line's span at an index.
type character struct {
	span     int
	from, to int
	width    int
}

func layOut(line Line, width int, keepsWords bool) []Row {
	w := wrapper{line: slices.Clone(line), width: max(width, MinWidth), keepsWords: keepsWords}
	for i := range w.line {
		text := Visible(w.line[i].Text)
		w.line[i].Text = text
		offset := 0
		for cluster, cells := range Clusters(text) {
			w.add(cluster, character{span: i, from: offset, to: offset + len(cluster), width: cells})
			offset += len(cluster)
		}
	}
	// A space that ended a full row leaves nothing for another.
	if len(w.pending) > 0 || !w.next.continues {
		w.endRow(len(w.pending))
	}
	return w.rows
}

func (w *wrapper) add(cluster string, c character) {
	if cluster == "\n" {
		w.endRow(len(w.pending))
		return
	}
	isBreak := w.keepsWords && cluster == " "
	if !w.hasRoomFor(c) {
		if isBreak {
			w.pending = append(w.pending, c)
			w.wrapAtSpace(len(w.pending) - 1)
			return
		}
		w.makeRoomFor(c)
	}

	if isBreak {
		w.lastSpace = len(w.pending)
	}
	w.pending = append(w.pending, c)
	w.pendingWidth += c.width
}

func (w *wrapper) hasRoomFor(c character) bool { return w.pendingWidth+c.width <= w.width }

// makeRoomFor moves the last word to a new row or, if that does not help, breaks it. Wide scripts break anywhere.
func (w *wrapper) makeRoomFor(c character) {
	isWide := c.width > 1
	if w.lastSpace > 0 && !isWide {
		w.wrapAtSpace(w.lastSpace)
	}
	if !w.hasRoomFor(c) && len(w.pending) > 0 {
		w.endRow(len(w.pending))
		w.next.continues = true
	}
}

// wrapAtSpace ends the row before the pending space at an index, which is dropped.
func (w *wrapper) wrapAtSpace(index int) {
	w.pending = slices.Delete(w.pending, index, index+1)
	w.endRow(index)
	w.next.continues = true
	w.next.droppedSpace = true
}

// endRow makes a row of the first count pending characters. The others start the next one.
func (w *wrapper) endRow(count int) {
	for i := 0; i < count; {
		first := w.pending[i]
		for i < count && w.pending[i].span == first.span {
			i++
		}
		last := w.pending[i-1]
		span := w.line[first.span]
		span.Text = span.Text[first.from:last.to]
		w.next.spans = append(w.next.spans, span)
	}
	w.rows = append(w.rows, w.next)
	w.next = Row{}

	w.pending = append(w.pending[:0], w.pending[count:]...)
	w.lastSpace = 0
	w.pendingWidth = 0
	for _, c := range w.pending {
		w.pendingWidth += c.width
	}
}
