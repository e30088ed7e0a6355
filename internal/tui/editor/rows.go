package editor

import "github.com/exarch-go/exarch/internal/paint"

// A row is the range of the draft's bytes that is on one row of the screen.
type row struct{ from, to int }

// shownWidth counts the cells that text takes once its control characters are spelled out.
func shownWidth(text string) int {
	isPrintableASCII := len(text) == 1 && ' ' <= text[0] && text[0] <= '~'
	if isPrintableASCII {
		return 1
	}
	return paint.Width(paint.Visible(text))
}

// wrap breaks the draft into rows, between words where it can. Each row keeps a cell free for the caret.
func (e *Editor) wrap(width int) (rows []row) {
	rowStart := 0
	wordStart := 0
	offset := 0
	usedCells := 0
	for cluster := range paint.Clusters(e.text) {
		if cluster == "\n" {
			rows = append(rows, row{from: rowStart, to: offset})
			offset++
			rowStart = offset
			usedCells = 0
			continue
		}

		cells := shownWidth(cluster)
		if usedCells+cells >= width && offset > rowStart {
			// A word that fills the row is broken, and so are wide scripts, which have no spaces.
			if wordStart <= rowStart || cells > 1 {
				wordStart = offset
			}
			rows = append(rows, row{from: rowStart, to: wordStart})
			rowStart = wordStart
			usedCells = shownWidth(e.text[rowStart:offset])
		}
		offset += len(cluster)
		usedCells += cells
		if cluster == " " {
			wordStart = offset
		}
	}
	return append(rows, row{from: rowStart, to: offset})
}

// caretRow returns the index of the row that has the caret. Where a line wraps, that is the later row.
func (e *Editor) caretRow(rows []row) int {
	index := len(rows) - 1
	for rows[index].from > e.caret {
		index--
	}
	return index
}

// MoveVertically moves the caret one row down, or with a step of -1 up. It reports whether there is such a row.
func (e *Editor) MoveVertically(width, step int) bool {
	rows := e.wrap(width)
	current := e.caretRow(rows)
	target := current + step
	if target < 0 || target >= len(rows) {
		return false
	}
	if !e.hasGoalColumn {
		e.goalColumn = shownWidth(e.text[rows[current].from:e.caret])
		e.hasGoalColumn = true
	}

	labelStart, labelEnd := e.labelAround(e.offsetAtGoalColumn(rows, target))
	if step > 0 {
		e.caret = labelEnd
	} else {
		e.caret = labelStart
	}
	e.inWord = false
	return true
}

// offsetAtGoalColumn returns the last place for the caret on a row that is not past the goal column.
func (e *Editor) offsetAtGoalColumn(rows []row, index int) int {
	offset := rows[index].from
	column := 0
	for cluster := range paint.Clusters(e.text[offset:rows[index].to]) {
		column += shownWidth(cluster)
		startsNextRow := index+1 < len(rows) && offset+len(cluster) == rows[index+1].from
		if column > e.goalColumn || startsNextRow {
			break
		}
		offset += len(cluster)
	}
	return offset
}

// View draws at most height rows around the caret.
// It also returns which of them has the caret, and the text before the caret there.
func (e *Editor) View(width, height int) (shown []paint.Row, caretRow int, beforeCaret string) {
	rows := e.wrap(width)
	current := e.caretRow(rows)

	// Scroll as little as shows the caret, and leave no room unused at the end.
	e.topRow = max(e.topRow, current-height+1)
	e.topRow = min(e.topRow, current, max(0, len(rows)-height))

	end := min(len(rows), e.topRow+height)
	for _, r := range rows[e.topRow:end] {
		shown = append(shown, paint.Fit(width, paint.Plain.Of(e.text[r.from:r.to])))
	}
	return shown, current - e.topRow, paint.Visible(e.text[rows[current].from:e.caret])
}
