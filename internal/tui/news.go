package tui

import (
	"fmt"
	"strconv"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// taskNews follows the user's background tasks, in every project.
type taskNews struct {
	background *background
	setup      *exarch.Setup
	// tell is called with a task that has begun to wait for an answer, or has ended.
	tell    func(exarch.TaskStatus)
	started bool
	// states has that of each task that has been active since the start, by its id.
	states map[string]exarch.TaskState
}

func newTaskNews(b *background, setup *exarch.Setup, tell func(exarch.TaskStatus)) *taskNews {
	return &taskNews{background: b, setup: setup, tell: tell, states: map[string]exarch.TaskState{}}
}

// start begins to watch, unless it has already. It waits for the first session, so as not to hold that up.
func (n *taskNews) start() {
	if n.started {
		return
	}
	n.started = true
	go n.setup.Tasks().Watch(n.background.ctx, func(task exarch.TaskStatus) {
		n.background.post(func() { n.take(task) })
	})
}

// expect counts a task that has just been started, for a user who leaves before it has been seen.
func (n *taskNews) expect(task exarch.TaskStatus) {
	if _, wasSeen := n.states[task.ID]; !wasSeen {
		n.states[task.ID] = task.State
	}
}

func (n *taskNews) take(task exarch.TaskStatus) {
	n.states[task.ID] = task.State
	switch task.State {
	case exarch.TaskWaiting, exarch.TaskDone, exarch.TaskFailed, exarch.TaskStopped:
		n.tell(task)
	}
}

// A taskCount says how many tasks are active, how many of those wait for the user, and how many are being landed.
type taskCount struct{ active, waiting, landing int }

// count leaves out one task, which is the one on screen.
func (n *taskNews) count(except string) (count taskCount) {
	for id, state := range n.states {
		if id == except || !state.IsActive() {
			continue
		}
		count.active++
		if state == exarch.TaskWaiting {
			count.waiting++
		}
	}
	return count
}

// long is the count for the status line. It is empty if there are no tasks.
func (c taskCount) long() (line paint.Line) {
	if c.active > 0 {
		line = paint.Line{paint.Faint.Of(report.Count(c.active, "task"))}
	}
	if c.waiting > 0 {
		line = append(line, paint.Faint.Of(", "), paint.Warn.Of(strconv.Itoa(c.waiting)+" waiting"))
	}
	if c.landing > 0 {
		line = dotted(line, paint.Line{paint.Accent.Of("landing " + strconv.Itoa(c.landing))})
	}
	return line
}

// short has only what matters most.
func (c taskCount) short() paint.Line {
	if c.waiting > 0 {
		return paint.Line{paint.Warn.Of(strconv.Itoa(c.waiting) + " waiting")}
	}
	return c.long()
}

// farewell reminds a user who leaves of the tasks that go on, but for one.
func (n *taskNews) farewell(except string) []paint.Row {
	switch count := n.count(except).active; count {
	case 0:
		return nil
	case 1:
		return []paint.Row{commandRow("1 background task goes on: ", "exarch ps")}
	default:
		return []paint.Row{commandRow(fmt.Sprintf("%d background tasks go on: ", count), "exarch ps")}
	}
}

// A newsLine is the block that says that a task waits or has ended.
type newsLine struct {
	task exarch.TaskStatus
	// place is the terminal's, whose project may not be the task's.
	place exarch.Place
}

func (l *newsLine) Mark(paint.Ink, transcript.Detail) paint.Span {
	return markOf(l.task)
}

func (l *newsLine) headline() string {
	name := "task " + l.task.Name
	if l.task.Project != l.place.Root {
		name += " in " + l.place.Abbreviate(l.task.Project)
	}
	switch l.task.State {
	case exarch.TaskWaiting:
		return name + " waits for your answer"
	case exarch.TaskFailed:
		return name + " has failed"
	}
	return name + " is " + string(l.task.State)
}

// Rows cuts what the task says of itself, rather than where to find it.
func (l *newsLine) Rows(width int, detail transcript.Detail) []paint.Row {
	headline := paint.Line{markOf(l.task).Ink.Of(l.headline())}
	where := paint.Line{paint.Faint.Of("/ps")}
	if l.task.Project != l.place.Root {
		where = paint.Line{paint.Faint.Of("exarch attach " + report.ShortID(l.task.ID) + ", there")}
	}
	about := paint.Line{paint.Faint.Of(doingOf(l.task).Text)}
	if l.task.State == exarch.TaskDone && len(l.task.Files) > 0 {
		about = dotted(paint.Line{verdictOf(l.task)}, paint.Line{paint.Faint.Of(filesOf(l.task))})
	}
	if detail == transcript.Whole {
		return paint.Wrap(width, dotted(headline, about, where)...)
	}

	end := paint.Text(paint.Faint.Of(" · "), where[0])
	if paint.Text(headline...).Width()+end.Width() > width {
		return paint.Wrap(width, dotted(headline, where)...)
	}
	return []paint.Row{paint.Join(paint.Fit(width-end.Width(), dotted(headline, about)...), end)}
}
