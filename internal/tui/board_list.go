package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// This file lays out the board's list. A task has one row if the window is wide, and otherwise
// a second one for what it is doing. A narrow window leaves out the figures that matter least.

// These widths are in cells.
const (
	// listMargin has the pointer and the mark, each with a space.
	listMargin    = 4
	minNameWidth  = 10
	maxNameWidth  = 30
	minDoingWidth = 34
	// In less than minWidthForVerdict, a task's verdict takes the place of its state.
	minWidthForVerdict = 64
)

// A listRow is a row of the list, which is drawn only if it comes on screen.
type listRow struct {
	// task is the id of the one that it belongs to. It is empty for a heading or a gap.
	task string
	draw func() paint.Row
}

// A column is one fact about each task.
type column struct {
	cell func(exarch.TaskStatus) paint.Span
	// isFigure puts it at the right edge, and lines it up to the right.
	isFigure bool
	// need says which columns get room first: those with the highest.
	need  int
	width int
}

// A listLayout says where each part of a task goes.
type listLayout struct {
	width     int
	nameWidth int
	// words are the columns after the name, and figures those at the right edge.
	words, figures []*column
	// doingWidth is zero if that has a row of its own.
	doingWidth int
}

func (b *board) layOutList(width int) (list []listRow) {
	layout := b.newListLayout(width - 1) // as the status line, it keeps off the right edge
	blank := listRow{draw: func() paint.Row { return paint.Row{} }}
	for i, task := range b.tasks {
		startsGroup := i == 0 || groupOf(b.tasks[i-1]) != groupOf(task)
		if i > 0 && startsGroup && (task.Attempt != nil || b.tasks[i-1].Attempt != nil) {
			list = append(list, blank)
		}
		if startsGroup && task.Attempt != nil {
			list = append(list, listRow{draw: func() paint.Row { return attemptsHeading(width, task) }})
		}
		isCurrent := task.ID == b.current
		list = append(list, listRow{task: task.ID, draw: func() paint.Row { return layout.mainRow(task, isCurrent) }})
		if layout.doingWidth == 0 {
			draw := func() paint.Row { return layout.doingRow(task, isCurrent) }
			list = append(list, listRow{task: task.ID, draw: draw})
		}
	}
	return list
}

// columns returns them in the order in which they stand, each as wide as its widest cell.
func (b *board) columns(hasRoomForVerdict bool) []*column {
	now := time.Now()
	figure := func(need int, text func(exarch.TaskStatus) string) *column {
		cell := func(task exarch.TaskStatus) paint.Span { return paint.Faint.Of(text(task)) }
		return &column{cell: cell, isFigure: true, need: need}
	}
	columns := []*column{
		{cell: b.stateOf, need: 6},
		{cell: verdictOf, need: 5},
		figure(3, filesOf),
		figure(4, report.TaskCost),
		figure(1, diskOf),
		figure(2, func(task exarch.TaskStatus) string { return report.Age(now.Sub(task.Started)) }),
	}
	if !hasRoomForVerdict {
		columns[0].cell = b.verdictOrState
		columns = slices.Delete(columns, 1, 2)
	}
	for _, c := range columns {
		for _, task := range b.tasks {
			c.width = max(c.width, paint.Width(c.cell(task).Text))
		}
	}
	return slices.DeleteFunc(columns, func(c *column) bool { return c.width == 0 })
}

func (b *board) newListLayout(width int) listLayout {
	widestName := 1
	for _, task := range b.tasks {
		widestName = max(widestName, paint.Fit(maxNameWidth, paint.Plain.Of(labelOf(task))).Width())
	}
	// A name gives up half of what it has beyond the least before any column goes.
	leastName := min(widestName, (widestName+minNameWidth+1)/2)
	room := width - listMargin - leastName

	columns := b.columns(width >= minWidthForVerdict)
	for _, c := range slices.SortedFunc(slices.Values(columns), func(a, b *column) int { return b.need - a.need }) {
		if columnGap+c.width > room {
			c.width = 0
		} else {
			room -= columnGap + c.width
		}
	}

	layout := listLayout{width: width, nameWidth: max(min(widestName, leastName+room), 1)}
	if spare := leastName + room - layout.nameWidth - columnGap; spare >= minDoingWidth {
		layout.doingWidth = spare
	}
	for _, c := range columns {
		if c.width > 0 && c.isFigure {
			layout.figures = append(layout.figures, c)
		} else if c.width > 0 {
			layout.words = append(layout.words, c)
		}
	}
	return layout
}

func (l listLayout) mainRow(task exarch.TaskStatus, isCurrent bool) paint.Row {
	pointer := "  "
	name := paint.Plain.Of(labelOf(task))
	if isCurrent {
		pointer = paint.MarkPrompt + " "
		name = paint.Accent.Bold(name.Text)
	}
	mark := markOf(task)
	row := paint.Text(paint.Accent.Bold(pointer), mark, paint.Plain.Of(" "))
	row = paint.Join(row, paint.Fit(l.nameWidth, name).Pad(l.nameWidth), cellsOf(l.words, task))
	if l.doingWidth > 0 {
		row = paint.Join(row.Pad(row.Width()+columnGap), paint.Fit(l.doingWidth, doingOf(task)))
	}
	figures := cellsOf(l.figures, task)
	return l.raisedIf(isCurrent, paint.Join(row.Pad(l.width-figures.Width()), figures))
}

func (l listLayout) doingRow(task exarch.TaskStatus, isCurrent bool) paint.Row {
	rail := paint.Text(paint.Plain.Of("  "), markOf(task).Ink.Dim("│ "))
	return l.raisedIf(isCurrent, paint.Join(rail, paint.Fit(l.width-listMargin, doingOf(task))))
}

func (l listLayout) raisedIf(isCurrent bool, row paint.Row) paint.Row {
	if isCurrent {
		return row.Fill(l.width+1, paint.Raised)
	}
	return row
}

func cellsOf(columns []*column, task exarch.TaskStatus) (row paint.Row) {
	for _, c := range columns {
		cell := paint.Fit(c.width, c.cell(task))
		before := columnGap
		if c.isFigure {
			before += c.width - cell.Width()
		}
		row = paint.Join(row, paint.Join(paint.Row{}.Pad(before), cell).Pad(columnGap+c.width))
	}
	return row
}

func attemptsHeading(width int, best exarch.TaskStatus) paint.Row {
	title := report.Count(best.Attempt.Of, "attempt")
	if best.Attempt.Rank > 0 {
		title += ", the best first"
	}
	asked := strings.Join(strings.Fields(best.Task), " ")
	return paint.Fit(width-1, paint.Plain.Bold("  "+title), paint.Faint.Of(" · "+asked))
}

// labelOf is a task's name, after its rank if it has one.
func labelOf(task exarch.TaskStatus) string {
	if a := task.Attempt; a != nil && a.Rank > 0 {
		return fmt.Sprintf("#%d %s", a.Rank, task.Name)
	}
	return task.Name
}

// taskStates returns all of them, those that need the user most first.
func taskStates() []exarch.TaskState {
	return []exarch.TaskState{
		exarch.TaskWaiting, exarch.TaskRunning, exarch.TaskQueued,
		exarch.TaskDone, exarch.TaskFailed, exarch.TaskStopped, exarch.TaskLanded,
	}
}

// markOf gives each state a shape, so that none depends on colour.
func markOf(task exarch.TaskStatus) paint.Span {
	switch task.State {
	case exarch.TaskQueued:
		return paint.Faint.Of("□")
	case exarch.TaskRunning:
		return paint.Accent.Of(paint.MarkChild)
	case exarch.TaskWaiting:
		return paint.Warn.Bold(paint.MarkQuestion)
	case exarch.TaskFailed:
		return paint.Bad.Bold(paint.MarkError)
	case exarch.TaskStopped:
		return paint.Faint.Of("■")
	case exarch.TaskLanded:
		return paint.Faint.Of(paint.MarkPassed)
	}
	if task.Stop == event.StopNeedsReview {
		return paint.Warn.Bold(paint.MarkWarning)
	}
	return paint.Good.Bold(paint.MarkPassed)
}

// stateOf gives what the board is doing to a task, or else its state.
func (b *board) stateOf(task exarch.TaskStatus) paint.Span {
	if running := b.actions[task.ID]; running != nil && running.isLanding() {
		return paint.Accent.Of(running.verb)
	}
	if task.State == exarch.TaskDone {
		return paint.Plain.Of(string(task.State)) // the verdict has the colour
	}
	return markOf(task).Ink.Of(string(task.State))
}

func (b *board) verdictOrState(task exarch.TaskStatus) paint.Span {
	hasVerdict := task.State == exarch.TaskDone || task.State == exarch.TaskFailed
	if verdict := verdictOf(task); hasVerdict && verdict.Text != "" && b.actions[task.ID] == nil {
		return verdict
	}
	return b.stateOf(task)
}

func verdictOf(task exarch.TaskStatus) paint.Span {
	switch status := task.Verification.Status; status {
	case event.Passed:
		return paint.Good.Of("passed")
	case event.NoNewFailures:
		return markOf(task).Ink.Of("no new failures") // which may still need a look
	case event.NeedsReview:
		return paint.Warn.Of("needs review")
	case event.Failed:
		return paint.Bad.Of("tests fail")
	}
	if task.State == exarch.TaskDone && len(task.Files) > 0 {
		return paint.Faint.Of("not verified")
	}
	return paint.Span{}
}

// doingOf spares the user the project's path. An attempt has its model there, which is how attempts differ.
func doingOf(task exarch.TaskStatus) paint.Span {
	doing := report.Doing(task)
	a := task.Attempt
	switch {
	case task.Killed:
		doing = "its process was killed; opening it goes on"
	case a != nil && a.Rank > 0 && task.State != exarch.TaskLanded:
		doing = a.Why
	case doing == "":
		doing = task.Task
	}
	doing = strings.ReplaceAll(strings.Join(strings.Fields(doing), " "), " "+task.Project+"/", " ")
	if a != nil {
		doing = task.Model + " · " + doing
	}
	if task.State == exarch.TaskWaiting {
		return paint.Warn.Of(doing)
	}
	return paint.Faint.Of(doing)
}

func filesOf(task exarch.TaskStatus) string {
	if len(task.Files) == 0 {
		return ""
	}
	return report.Count(len(task.Files), "file")
}

func diskOf(task exarch.TaskStatus) string {
	if task.Disk == 0 {
		return ""
	}
	return report.Size(task.Disk)
}
