package tui

import "github.com/exarch-go/exarch/internal/paint"

const (
	// listPointer marks the current choice in a list that typing narrows.
	listPointer = "▸"
	// noChoice is the current index of a list in which nothing is marked.
	noChoice = -1

	// Labels that have details take at most this share of the width, unless that is less than minLabelWidth.
	maxLabelPercent = 60
	minLabelWidth   = 16
	// Details are left out where they would have fewer cells than this.
	minDetailWidth = 4
	columnGap      = 2
)

// A choiceList draws the choices around the current one, with their details in a column.
type choiceList struct {
	choices []choice
	current int
	pointer string
}

func (l choiceList) rows(width, height int) (rows []paint.Row) {
	first, end := visibleRange(len(l.choices), l.current, height)
	labelWidth := labelColumnWidth(l.choices[first:end], width)
	for i := first; i < end; i++ {
		rows = append(rows, l.row(i, width, labelWidth))
	}
	return rows
}

func labelColumnWidth(choices []choice, width int) (widest int) {
	limit := max(width*maxLabelPercent/100, minLabelWidth)
	for _, c := range choices {
		if c.detail != "" {
			widest = max(widest, paint.Fit(limit, paint.Plain.Of(c.label)).Width())
		}
	}
	return widest
}

func (l choiceList) row(index, width, labelWidth int) paint.Row {
	c := l.choices[index]
	pointer := " "
	label := paint.Plain.Of(c.label)
	if index == l.current {
		pointer = l.pointer
		label = paint.Accent.Bold(c.label)
	}
	start := paint.Text(paint.Accent.Bold(pointer + " "))
	if c.key != "" {
		start = paint.Join(start, paint.Text(paint.Name.Bold(c.key+"  ")))
	}

	room := width - start.Width()
	detailWidth := room - labelWidth - columnGap
	if c.detail == "" || detailWidth < minDetailWidth {
		return paint.Join(start, paint.Fit(room, label))
	}
	paddedLabel := paint.Fit(labelWidth, label).Pad(labelWidth + columnGap)
	return paint.Join(start, paddedLabel, paint.Fit(detailWidth, paint.Faint.Of(c.detail)))
}

// visibleRange chooses at most height of count items, with the current one near their middle.
func visibleRange(count, current, height int) (first, end int) {
	first = max(0, min(current-height/2, count-height))
	return first, min(count, first+max(height, 0))
}

// cycle moves an index one step among count items, going round at either end.
func cycle(index, step, count int) int { return (index + step + count) % count }
