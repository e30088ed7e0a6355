package transcript

import (
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// These limits hold until a block is fully open.
const (
	maxListedFiles = 8
	maxShownDiffs  = 3
	maxDiffLines   = 14
	// maxDiffRows allows for lines that wrap.
	maxDiffRows = 2 * maxDiffLines
)

// A changeList is the files that changed one after another.
type changeList struct {
	changes []event.Change
	// alwaysWhole shows every diff in full, whatever the block's detail.
	alwaysWhole bool
}

// WholeDiff returns the content that shows all of one file's change.
func WholeDiff(change event.Change) Content {
	return &changeList{changes: []event.Change{change}, alwaysWhole: true}
}

func (l *changeList) Mark(hue paint.Ink, _ Detail) paint.Span {
	bytes := 0
	for _, change := range l.changes {
		bytes += len(change.Diff)
	}
	return hue.Sized(paint.MarkChange, bytes)
}

func (l *changeList) Rows(width int, detail Detail) (rows []paint.Row) {
	whole := l.alwaysWhole || detail == Whole
	for i, change := range l.changes {
		if i == maxListedFiles && !whole {
			return append(rows, omissionRow(width, len(l.changes)-i, "more file"))
		}
		heading := markup.DiffHeading(change.Path, change.Diff)
		if change.Reverted {
			heading = append(heading, paint.Faint.Of("  is as it was"))
		}
		rows = append(rows, paint.Break(width, heading...)...)

		switch {
		case change.Diff == "":
			// The heading is all there is.
		case whole:
			rows = append(rows, markup.Diff(width, change.Path, change.Diff)...)
		case i < maxShownDiffs && !change.Reverted:
			rows = append(rows, diffStart(width, change)...)
		}
	}
	return rows
}

// diffStart lays out the first lines of a diff, and spends no time on the others.
func diffStart(width int, change event.Change) []paint.Row {
	lines := strings.SplitAfter(strings.TrimSuffix(change.Diff, "\n"), "\n")
	if len(lines) <= maxDiffLines+1 {
		return firstRows(markup.Diff(width, change.Path, change.Diff), maxDiffRows, width)
	}
	rows := markup.Diff(width, change.Path, strings.Join(lines[:maxDiffLines], ""))
	rows = rows[:min(len(rows), maxDiffRows)]
	return append(rows, omissionRow(width, len(lines)-maxDiffLines, "more line"))
}
