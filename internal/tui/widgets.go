package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// This file draws the small pieces that pages, dialogs and the status line share.

const (
	// minValueWidth is the narrowest column of values that is still kept beside its labels.
	minValueWidth = 20
	// minRuleLabelRoom is the fewest cells in which a rule shows a label, with a space on each side.
	minRuleLabelRoom = 4
)

// paragraph makes a drawing of wrapped text.
func paragraph(text ...paint.Span) transcript.Drawing {
	return func(width int) []paint.Row { return paint.Wrap(width, text...) }
}

// markedRows draws a block outside any transcript.
func markedRows(width int, content transcript.Content) []paint.Row {
	mark := content.Mark(paint.Accent, transcript.Whole)
	mark.Text += " "
	return paint.IndentAfter(content.Rows(min(width, maxTextWidth)-transcript.RailWidth, transcript.Whole), mark)
}

// A field is a name and its value.
type field struct {
	name  string
	value paint.Line
}

func plainField(name, value string) field {
	return field{name: name, value: paint.Line{paint.Plain.Of(value)}}
}

// section makes a drawing of some fields under a title.
func section(title string, fields ...field) transcript.Drawing {
	return func(width int) []paint.Row {
		rows := paint.Wrap(width, paint.Plain.Bold(title))
		return append(rows, fieldRows(width, fields...)...)
	}
}

// fieldRows lines values up in a column beside their names.
func fieldRows(width int, fields ...field) (rows []paint.Row) {
	column := 0
	for _, f := range fields {
		column = max(column, paint.Width(f.name)+columnGap)
	}
	for _, f := range fields {
		padded := f.name + strings.Repeat(" ", column-paint.Width(f.name))
		rows = append(rows, labelledRows(width, padded, f.name+" ", f.value)...)
	}
	return rows
}

// labelledRows wraps a value beside its padded label. In a narrow window, it runs on from the short label instead.
func labelledRows(width int, paddedLabel, shortLabel string, value paint.Line) []paint.Row {
	valueWidth := width - paint.Width(paddedLabel)
	if valueWidth < minValueWidth {
		line := slices.Concat(paint.Line{paint.Name.Of(shortLabel)}, value)
		return paint.Wrap(width, line...)
	}
	return paint.Hang(paint.Wrap(valueWidth, value...), paint.Name.Of(paddedLabel))
}

// dotted joins the parts that are not empty, with a dot between them.
func dotted(parts ...paint.Line) (line paint.Line) {
	for _, part := range parts {
		if len(line) > 0 && len(part) > 0 {
			line = append(line, paint.Faint.Of(" · "))
		}
		line = append(line, part...)
	}
	return line
}

// tokenCount shortens a large number of tokens, as in "200k".
func tokenCount(n int) string {
	switch {
	case n >= 1_000_000:
		return fmt.Sprintf("%.3gM", float64(n)/1_000_000)
	case n >= 10_000:
		return fmt.Sprintf("%dk", n/1000)
	}
	return strconv.Itoa(n)
}

// bar fills a share of a track, rounded up to half a cell.
func bar(width int, share float64, ink paint.Ink) paint.Line {
	share = min(max(share, 0), 1)
	halves := int(math.Ceil(share * float64(2*width)))
	wholeCells := halves / 2
	halfCells := halves % 2

	filled := strings.Repeat("━", wholeCells) + strings.Repeat("╸", halfCells)
	track := strings.Repeat("┄", width-wholeCells-halfCells)
	return paint.Line{ink.Of(filled), paint.Faint.Dim(track)}
}

func captionedBar(width int, share float64, caption string) paint.Line {
	return append(bar(width, share, paint.Accent), paint.Plain.Of(" "+caption))
}

// plainRule is a line across the screen.
func plainRule(width int) paint.Row { return rule(width, paint.Span{}, paint.Span{}) }

// rule is a line across the screen, with a label near each end if there is room.
func rule(width int, left, right paint.Span) paint.Row {
	const ends = 2 // one cell of line outside each label
	room := width - ends
	leftLabel := ruleLabel(left, room)
	room -= leftLabel.Width()

	rightLabel := ruleLabel(right, room-1) // at least one cell of line parts the labels
	isReminder := right.Ink == paint.Faint
	if isReminder && rightLabel.Width() < paint.Width(right.Text) {
		rightLabel = paint.Row{} // half of a reminder is no use
	}
	room -= rightLabel.Width()
	return paint.Join(ruleLine(1), leftLabel, ruleLine(room), rightLabel, ruleLine(1))
}

func ruleLine(width int) paint.Row {
	return paint.Text(paint.Faint.Dim(strings.Repeat("─", max(width, 0))))
}

func ruleLabel(label paint.Span, room int) paint.Row {
	if label.Text == "" || room < minRuleLabelRoom {
		return paint.Row{}
	}
	space := paint.Text(paint.Plain.Of(" "))
	return paint.Join(space, paint.Fit(room-2*space.Width(), label), space)
}
