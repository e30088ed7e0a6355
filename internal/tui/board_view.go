package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// This file lays the board out: a heading, the list, the details of the picked task, and what actions come to.

const (
	// maxBoardWidth keeps a task's figures near enough to its name.
	maxBoardWidth = 160
	// minRoomForHeading is the least height that shows the heading.
	minRoomForHeading = 6
	minRoomForMargins = 5
	// The details need minDetailRows, and take no more from a list that does not fit.
	minDetailRows = 4
	// minRoomForDetails is the least height in which the details take rows from the list.
	minRoomForDetails = 16
	maxDetailedFiles  = 12
	// maxDetailRows is for each thing that the details say.
	maxDetailRows = 3
)

// rows draws exactly height rows.
func (b *board) rows(width, height int) (rows []paint.Row) {
	b.viewport.height = height
	if b.viewport.page != nil {
		return padRows(b.viewport.view().Frame(min(width, maxTextWidth), height), height)
	}
	width = min(width, maxBoardWidth)
	if height >= minRoomForHeading {
		rows = append(rows, b.heading(width))
	}
	news := b.newsRows(width, height/2)
	listRoom := height - len(rows) - len(news)
	if height >= minRoomForDetails && len(news) == 0 {
		listRoom -= minDetailRows
	}
	rows = append(rows, b.listRows(width, listRoom, len(rows))...)

	room := height - len(rows) - len(news)
	if i := b.currentIndex(); i >= 0 && room >= minDetailRows {
		details := detailRows(width, b.tasks[i])
		rows = append(rows, details[:min(len(details), room)]...)
	}
	return append(padRows(rows, height-len(news)), news...)
}

// padRows cuts rows to a height, or adds blank ones.
func padRows(rows []paint.Row, height int) []paint.Row {
	rows = rows[:min(len(rows), height)]
	return append(rows, make([]paint.Row, height-len(rows))...)
}

// heading counts the tasks in each state.
func (b *board) heading(width int) paint.Row {
	counts := map[exarch.TaskState]int{}
	for _, task := range b.tasks {
		counts[task.State]++
	}
	var states []paint.Line
	for _, state := range taskStates() {
		ink := paint.Faint
		if state == exarch.TaskWaiting {
			ink = paint.Warn
		}
		if counts[state] > 0 {
			states = append(states, paint.Line{ink.Of(fmt.Sprintf("%d %s", counts[state], state))})
		}
	}

	title := paint.Line{paint.Plain.Of("  "), paint.Accent.Bold("Background tasks"), paint.Plain.Of("  ")}
	if paint.Text(append(title, dotted(states...)...)...).Width() > width {
		title[1].Text = "Tasks"
	}
	return paint.Fit(width, append(title, dotted(states...)...)...)
}

// totals sums what the tasks that are shown have cost, and the disk that they take.
func (b *board) totals() string {
	var spent event.Tally
	var disk int64
	for _, task := range b.tasks {
		disk += task.Disk
		if task.Cost != nil {
			spent.Cost += *task.Cost
		} else {
			spent.Unpriced = true
		}
	}
	if disk == 0 {
		return report.Cost(&spent)
	}
	return report.Cost(&spent) + " · " + report.Size(disk) + " on disk"
}

// listRows draws the part of the list that has the picked task, to start at the screen's row top.
// If there is room, a row before it and one after it are blank, or say how many tasks are out of sight.
func (b *board) listRows(width, room, top int) (rows []paint.Row) {
	b.taskAt = map[int]string{}
	if len(b.tasks) == 0 {
		return b.emptyRows(width)
	}
	hasMargins := room >= minRoomForMargins
	if hasMargins {
		room -= 2
		top++
	}
	list := b.layOutList(width)
	first, end := b.scrollList(list, room)
	for _, row := range list[first:end] {
		if row.task != "" {
			b.taskAt[top+len(rows)] = row.task
		}
		rows = append(rows, row.draw())
	}
	if !hasMargins {
		return rows
	}
	return slices.Concat(outOfSight(width, "↑", list[:first]), rows, outOfSight(width, "↓", list[end:]))
}

// scrollList moves the window as little as shows the picked task, and returns the rows in it. It parts no task's rows.
func (b *board) scrollList(list []listRow, room int) (first, end int) {
	continues := func(i int) bool {
		return i > 0 && i < len(list) && list[i].task != "" && list[i].task == list[i-1].task
	}
	pickedFirst := slices.IndexFunc(list, func(row listRow) bool { return row.task == b.current })
	pickedEnd := pickedFirst + 1
	if continues(pickedEnd) {
		pickedEnd++
	}
	if pickedFirst > 0 && list[pickedFirst-1].task == "" && pickedEnd-pickedFirst < room {
		pickedFirst-- // the heading of its group
	}

	first = max(min(b.firstRow, len(list)-room), pickedEnd-room)
	first = max(0, min(first, pickedFirst))
	if continues(first) {
		first++
	}
	b.firstRow = first
	end = min(len(list), first+max(room, 0))
	if continues(end) && end > pickedEnd {
		end--
	}
	return first, end
}

// outOfSight is one row, which counts the tasks in some rows of the list.
func outOfSight(width int, arrow string, hidden []listRow) []paint.Row {
	count := 0
	for i, row := range hidden {
		if row.task != "" && (i == 0 || hidden[i-1].task != row.task) {
			count++
		}
	}
	if count == 0 {
		return []paint.Row{{}}
	}
	return []paint.Row{paint.Fit(width, paint.Faint.Of(fmt.Sprintf("  %s %d more", arrow, count)))}
}

func (b *board) emptyRows(width int) []paint.Row {
	if b.all == nil {
		return nil
	}
	text := paint.Line{
		paint.Plain.Of("There are none here.\n\n"),
		paint.Name.Of("/start TASK"),
		paint.Faint.Of(" hands one off. It works in a copy of the project, goes on when you " +
			"leave, and changes none of your files until you land it."),
	}
	if len(b.all) > 0 {
		text[0].Text = "All have landed.\n\n"
	}
	return append([]paint.Row{{}}, paint.Indent(paint.Wrap(min(width, maxTextWidth)-paint.IndentWidth, text...))...)
}

// detailRows says what a task was asked, where it stands, and what it has changed.
func detailRows(width int, task exarch.TaskStatus) []paint.Row {
	textWidth := min(width, maxTextWidth) - transcript.RailWidth
	about := report.ShortID(task.ID) + " · " + task.Model
	rows := []paint.Row{rule(width, paint.Plain.Bold(task.Name), paint.Faint.Of(about))}
	add := func(mark paint.Span, text string) {
		wrapped := paint.Wrap(textWidth, paint.Plain.Of(strings.Join(strings.Fields(text), " ")))
		if len(wrapped) > maxDetailRows {
			last := paint.Fit(textWidth, paint.Plain.Of(wrapped[maxDetailRows-1].String()+" …"))
			wrapped = append(wrapped[:maxDetailRows-1], last)
		}
		rows = append(rows, paint.IndentAfter(wrapped, mark.Style.Of(mark.Text+" "))...)
	}

	add(paint.Accent.Bold(paint.MarkPrompt), task.Task)
	if len(task.Files) > 0 {
		files := report.Point{Title: report.Count(len(task.Files), "file"), Items: task.Files}
		add(paint.Accent.Of(paint.MarkChange), files.Text(maxDetailedFiles))
	}
	if task.Error != "" && (task.State == exarch.TaskFailed || task.State == exarch.TaskDone) {
		add(markOf(task), task.Error)
	}
	for _, point := range report.PointsOf(task.Verification) {
		add(point.Mark, point.Short())
	}
	if task.Attempt != nil && task.Attempt.Rank > 0 {
		add(paint.Faint.Of(paint.MarkNotice), report.Doing(task))
	}
	return rows
}

// newsRows shows how the last action ended, and those that are under way.
func (b *board) newsRows(width, room int) (rows []paint.Row) {
	outcome := b.outcome
	if outcome == nil && b.listErr != nil {
		outcome = b.problem(b.listErr)
	}
	if outcome != nil {
		rows = markedRows(width, outcome)
	}

	byStart := func(a, b *action) int { return cmp.Or(a.started.Compare(b.started), cmp.Compare(a.task.ID, b.task.ID)) }
	for _, running := range slices.SortedFunc(maps.Values(b.actions), byStart) {
		label := running.verb + " " + running.task.Name
		if running.step != "" {
			label += ": " + running.step
		}
		line := bar(min(waitingBarWidth, width/3), waitShare(time.Since(running.started)), paint.Accent)
		rows = append(rows, paint.Fit(width, append(line, paint.Faint.Of(" "+label))...))
	}
	if len(rows) > room && room > 0 {
		rows[room-1] = paint.Fit(width, paint.Faint.Of("  … the rest is in your session's transcript"))
	}
	return rows[:min(len(rows), room)]
}

// footerRows stands in the prompt's place, and names the keys. A hint from the desk goes on the rule.
func (b *board) footerRows(width int, hint string) []paint.Row {
	title := paint.Span{}
	var keys []boardKey
	i := b.currentIndex()
	switch {
	case b.viewport.page != nil:
		title = paint.Accent.Bold(b.viewport.page.title)
		keys = append(keys, boardKey{key: "↑↓", label: "scroll"})
		if i >= 0 && canLand(b.tasks[i]) {
			keys = append(keys, boardKey{key: "l", label: "land"})
		}
	case i >= 0:
		keys = b.keysFor(b.tasks[i])
	}
	if hidden := len(b.all) - len(b.tasks); hidden > 0 && b.viewport.page == nil {
		keys = append(keys, boardKey{key: "a", label: fmt.Sprintf("%d landed", hidden)})
	}
	keys = append(keys, boardKey{key: "esc", label: "back"})

	note := paint.Warn.Of(hint)
	if hint == "" && b.showsList() && len(b.tasks) > 1 {
		note = paint.Faint.Of(b.totals())
	}
	rows := []paint.Row{rule(width, title, note)}
	rows = append(rows, keyRows(width, keys)...)
	if b.terminal.height >= minWindowForBottomRule {
		rows = append(rows, plainRule(width))
	}
	return rows
}

// keyRows never parts a key from its label.
func keyRows(width int, keys []boardKey) []paint.Row {
	const gap = "   "
	rows := []paint.Row{{}}
	room := width - paint.IndentWidth
	for _, k := range keys {
		named := paint.Fit(room, paint.Name.Bold(k.key), paint.Plain.Of(" "+k.label))
		last := &rows[len(rows)-1]
		switch {
		case last.Width() == 0:
			*last = named
		case last.Width()+len(gap)+named.Width() <= room:
			*last = paint.Join(*last, paint.Text(paint.Plain.Of(gap)), named)
		default:
			rows = append(rows, named)
		}
	}
	return paint.Indent(rows)
}
