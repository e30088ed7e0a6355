package paint

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/exarch-go/exarch/internal/screen"
)

// A Span is text in one style.
type Span struct {
	Text string
	Style
}

// A Line is text of any length and content.
type Line []Span

// A Row is one line of a screen, and safe to draw. The zero Row is blank.
type Row struct {
	spans []Span
	// gutter is how many spans at the start are decoration, and padding how many at the end. Neither is copied.
	gutter, padding int
	// A row that continues the one before is joined to it by glue, which wrapping took out.
	continues bool
	glue      string
}

// Unlimited is the width of output that the terminal wraps by itself.
const Unlimited = math.MaxInt32

// Clusters yields what a reader sees as one character, and its width in cells. Terminals differ
// on some emoji, which are given the larger width so that no row overflows.
func Clusters(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for text != "" {
			cluster, width := text[:1], 1
			if text[0] >= 0x80 || len(text) > 1 && text[1] >= 0x80 {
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

// Width counts the cells of text that has no control characters.
func Width(text string) (cells int) {
	for _, width := range Clusters(text) {
		cells += width
	}
	return cells
}

// Visible is text as it is drawn.
func Visible(text string) string {
	return strings.ReplaceAll(screen.ForTerminal(text), "\t", "    ")
}

// Wrap lays a line out in rows, breaking between words where it can.
func Wrap(width int, line ...Span) []Row { return layOut(line, width, true) }

// Break lays a line out in full rows, as for code.
func Break(width int, line ...Span) []Row { return layOut(line, width, false) }

type cell struct{ span, from, to, width int }

func layOut(line Line, width int, words bool) (rows []Row) {
	width = max(width, 2)
	line = slices.Clone(line)
	var cells []cell
	var next Row
	used, space := 0, 0 // space is the last place to break, if not 0
	// emit ends a row after n cells, and drops the next few.
	emit := func(n, drop int, continues bool) {
		for i := 0; i < n; {
			first := cells[i]
			for i < n && cells[i].span == first.span {
				i++
			}
			next.spans = append(next.spans, Span{line[first.span].Text[first.from:cells[i-1].to], line[first.span].Style})
		}
		rows = append(rows, next)
		next = Row{continues: continues, glue: strings.Repeat(" ", drop)}
		cells = cells[:copy(cells, cells[n+drop:])]
		used = 0
		space = 0
		for _, c := range cells {
			used += c.width
		}
	}
	for i := range line {
		line[i].Text = Visible(line[i].Text)
		at := 0
		for cluster, w := range Clusters(line[i].Text) {
			c := cell{i, at, at + len(cluster), w}
			at = c.to
			switch {
			case cluster == "\n":
				emit(len(cells), 0, false)
				continue
			case used+w > width && words && cluster == " ":
				cells = append(cells, c)
				emit(len(cells)-1, 1, true)
				continue
			case used+w > width && space > 0 && w < 2: // wide scripts break anywhere
				emit(space, 1, true)
			}
			if used+w > width && len(cells) > 0 {
				emit(len(cells), 0, true)
			}
			if words && cluster == " " {
				space = len(cells)
			}
			cells, used = append(cells, c), used+w
		}
	}
	if len(cells) > 0 || !next.continues {
		emit(len(cells), 0, false)
	}
	return rows
}

// Fit puts a line on one row, and ends it with an ellipsis if it is too long.
func Fit(width int, line ...Span) Row {
	var row Row
	for _, span := range line {
		if most := 32 * min(max(width, 1), 1<<20); len(span.Text) > most {
			span.Text = strings.ToValidUTF8(span.Text[:most], "")
		}
		row.spans = append(row.spans, Span{strings.ReplaceAll(Visible(span.Text), "\n", " "), span.Style})
	}
	if row.Width() <= width {
		return row
	} else if width < 1 {
		return Row{}
	}
	return Join(row.Cut(0, width-1), Row{spans: []Span{Faint.Of("…")}})
}

// Text is a row with no limit on its width.
func Text(line ...Span) Row { return Fit(Unlimited, line...) }

// Join puts rows side by side.
func Join(rows ...Row) (joined Row) {
	for _, row := range rows {
		joined.spans = append(joined.spans, row.spans...)
	}
	return joined
}

// Width counts a row's cells.
func (r Row) Width() (cells int) {
	for _, span := range r.spans {
		cells += Width(span.Text)
	}
	return cells
}

// String is a row without its styles.
func (r Row) String() string { return Unstyled.Draw(r) }

// Cut keeps the characters that end after the cell from, and no later than the cell to.
func (r Row) Cut(from, to int) (cut Row) {
	x := 0
	for _, span := range r.spans {
		start := 0
		end := 0
		at := 0
		for cluster, width := range Clusters(span.Text) {
			x, at = x+width, at+len(cluster)
			if x <= from {
				start, end = at, at
			} else if x <= to {
				end = at
			}
		}
		if start < end {
			cut.spans = append(cut.spans, Span{span.Text[start:end], span.Style})
		}
	}
	return cut
}

// Restyle changes the style of every span.
func (r Row) Restyle(change func(*Style)) Row {
	r.spans = slices.Clone(r.spans)
	for i := range r.spans {
		change(&r.spans[i].Style)
	}
	return r
}

// Fill pads a row to a width, and puts all of it on a ground.
func (r Row) Fill(width int, ground Ground) Row {
	r.spans = append(slices.Clip(r.spans), Span{Text: strings.Repeat(" ", max(0, width-r.Width()))})
	r.padding = r.padding + 1
	if ground == Bare {
		return r
	}
	return r.Restyle(func(s *Style) { s.Ground = ground })
}

// Indent puts decoration before rows: first before the first, and rest before the others.
func Indent(rows []Row, first, rest Span) []Row {
	for i := range rows {
		rows[i] = rows[i].Behind(first)
		first = rest
	}
	return rows
}

// Behind puts decoration before a row.
func (r Row) Behind(decoration ...Span) Row {
	r.spans = append(Text(decoration...).spans, r.spans...)
	r.gutter = r.gutter + len(decoration)
	return r
}

// Hang puts a bullet before rows, and lines the others up with the first. Unlike decoration, it is copied.
func Hang(rows []Row, bullet Span) []Row {
	blank := Plain.Of(strings.Repeat(" ", Width(bullet.Text)))
	for i, row := range rows {
		rows[i] = row.Behind(bullet)
		if !row.continues && row.gutter == 0 {
			rows[i].gutter = 0
		}
		bullet = blank
	}
	return rows
}

// content gives the cells in which a row's own text starts and ends.
func (r Row) content() (from, to int) {
	return Row{spans: r.spans[:r.gutter]}.Width(), Row{spans: r.spans[:len(r.spans)-r.padding]}.Width()
}

// Select shows a row's text between two cells as selected.
func (r Row) Select(from, to int) Row {
	start, end := r.content()
	from, to = max(from, start), min(to, end)
	if from >= to {
		return r
	}
	return Join(r.Cut(0, from), r.Cut(from, to).Restyle(func(s *Style) { *s = Style{Attr: Reverse} }), r.Cut(to, Unlimited))
}

// Copy gives the text of rows from a cell of the first to a cell of the last,
// without decoration, and with wrapped lines whole again.
func Copy(rows []Row, from, to int) string {
	var b strings.Builder
	for i, row := range rows {
		start, end := row.content()
		if i == 0 {
			start = max(start, from)
		} else if row.continues {
			b.WriteString(row.glue)
		} else {
			b.WriteString("\n")
		}
		if i == len(rows)-1 {
			end = min(end, to)
		}
		b.WriteString(row.Cut(start, end).String())
	}
	return b.String()
}
