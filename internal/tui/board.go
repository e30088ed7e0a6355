package tui

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	// boardInterval is the least time between two looks at the tasks.
	boardInterval = 300 * time.Millisecond
	// boardRest is how many times as long as a look took the board then rests, so that many tasks cost little.
	boardRest = 10
)

// board is the screen that lists the project's background tasks. This file has its state and its keys,
// board_actions.go what can be done to a task, and board_view.go how it is drawn.
type board struct {
	background *background
	terminal   *terminal
	setup      *exarch.Setup
	// viewport is for pages, such as a task's diff.
	viewport *viewport
	// dialogs are shown even if the board is not, since a landing goes on without it.
	dialogs *dialogStack
	// onOpenTask is called with a task that the user wants to attach to.
	onOpenTask func(exarch.TaskStatus)
	// onOutcome is called with how an action has ended, to be kept where the user can find it later.
	onOutcome func(transcript.Content)

	isOpen bool
	// stopLooking ends the refreshing that open began.
	stopLooking context.CancelFunc
	// all is nil until the tasks have been listed, and listErr is from the last time that they were.
	all      []exarch.TaskStatus
	listErr  error
	lookedAt time.Time
	// showsLanded is for every landed task. Those in lingering are shown anyway: the user saw them land.
	showsLanded bool
	lingering   map[string]bool
	// tasks are those that are shown, in their order, and current is the id of the one that is picked.
	tasks   []exarch.TaskStatus
	current string

	// actions are those that are under way, by their tasks' ids.
	actions map[string]*action
	// outcome is that of the last action. It is shown until the next key, and may be nil.
	outcome transcript.Content

	// firstRow is how many rows of the list are above the window, and taskAt says which task each row there shows.
	firstRow int
	taskAt   map[int]string
}

func newBoard(b *background, t *terminal, secrets *redactor, setup *exarch.Setup) *board {
	return &board{
		background: b,
		terminal:   t,
		setup:      setup,
		viewport:   newViewport(setup.Place(), secrets),
		dialogs:    &dialogStack{background: b},
		actions:    map[string]*action{},
	}
}

func (b *board) showsList() bool { return b.isOpen && b.viewport.page == nil }

// open shows the board, and keeps it up to date until close.
func (b *board) open() {
	if b.isOpen {
		return
	}
	b.isOpen = true
	b.outcome = nil
	b.lingering = map[string]bool{}
	b.all = nil
	b.tasks = nil
	ctx, cancel := context.WithCancel(b.background.ctx)
	b.stopLooking = cancel
	b.background.run(func() callback {
		b.keepLooking(ctx)
		return nil
	})
}

func (b *board) close() {
	if b.isOpen {
		b.isOpen = false
		b.viewport.page = nil
		b.stopLooking()
	}
}

// keepLooking runs in the background.
func (b *board) keepLooking(ctx context.Context) {
	for {
		began := time.Now()
		b.background.post(b.look())
		select {
		case <-time.After(max(boardInterval, boardRest*time.Since(began))):
		case <-ctx.Done():
			return
		}
	}
}

// look lists the tasks, in the background. It returns the callback that shows them, unless a later look has been shown.
func (b *board) look() callback {
	began := time.Now()
	tasks, err := b.setup.Tasks().List()
	return func() {
		if b.isOpen && !began.Before(b.lookedAt) {
			b.lookedAt = began
			b.take(tasks, err)
		}
	}
}

func (b *board) take(tasks []exarch.TaskStatus, err error) {
	b.all = append([]exarch.TaskStatus{}, tasks...)
	b.listErr = err
	for _, task := range tasks {
		if task.State != exarch.TaskLanded || task.Undone {
			b.lingering[task.ID] = true
		}
	}
	b.arrange()
}

// arrange chooses the tasks to show. If the one that was picked has gone, the one in its place is.
func (b *board) arrange() {
	place := b.currentIndex()
	isHidden := func(task exarch.TaskStatus) bool { return !b.showsLanded && !b.lingering[task.ID] }
	b.tasks = inBoardOrder(slices.DeleteFunc(slices.Clone(b.all), isHidden))
	if b.currentIndex() < 0 && len(b.tasks) > 0 {
		b.current = b.tasks[min(max(place, 0), len(b.tasks)-1)].ID
	}
}

// inBoardOrder takes tasks with the oldest first. It puts the newest first, and attempts together with the best first.
// The state plays no part, so that no task moves from under the user's finger as it works.
func inBoardOrder(tasks []exarch.TaskStatus) []exarch.TaskStatus {
	age := map[string]int{}
	for i, task := range slices.Backward(tasks) {
		age[groupOf(task)] = i
	}
	slices.SortStableFunc(tasks, func(a, b exarch.TaskStatus) int {
		if groupOf(a) != groupOf(b) || a.Attempt == nil || b.Attempt == nil {
			return age[groupOf(b)] - age[groupOf(a)]
		}
		return cmp.Or(a.Attempt.Rank-b.Attempt.Rank, a.Attempt.Number-b.Attempt.Number)
	})
	return tasks
}

func groupOf(task exarch.TaskStatus) string {
	if task.Attempt != nil {
		return task.Attempt.Group
	}
	return task.ID
}

// currentIndex returns -1 if no task is picked.
func (b *board) currentIndex() int {
	return slices.IndexFunc(b.tasks, func(task exarch.TaskStatus) bool { return task.ID == b.current })
}

func (b *board) move(steps int) {
	if len(b.tasks) > 0 {
		b.current = b.tasks[min(max(b.currentIndex()+steps, 0), len(b.tasks)-1)].ID
	}
}

// pickAt is for a click on a row of the screen.
func (b *board) pickAt(row int) {
	if id, isTask := b.taskAt[row]; isTask {
		b.current = id
		b.outcome = nil
	}
}

func (b *board) handleKey(name string) {
	if b.viewport.page != nil {
		b.handlePageKey(name)
		return
	}
	b.outcome = nil
	page := max(b.terminal.height/4, 1)
	switch name {
	case "esc", "q", "ctrl+c", "ctrl+d":
		b.close()
	case "up", "k", "ctrl+p", "shift+tab":
		b.move(-1)
	case "down", "j", "ctrl+n", "tab":
		b.move(1)
	case "pgup":
		b.move(-page)
	case "pgdown":
		b.move(page)
	case "home", "ctrl+home":
		b.move(-len(b.tasks))
	case "end", "ctrl+end":
		b.move(len(b.tasks))
	case "a":
		b.showsLanded = !b.showsLanded
		b.arrange()
	default:
		if i := b.currentIndex(); i >= 0 {
			b.act(name, b.tasks[i])
		}
	}
}

func (b *board) handlePageKey(name string) {
	switch name {
	case "q", "ctrl+c":
		b.viewport.page = nil
	case "l":
		b.viewport.page = nil
		b.handleKey(name)
	case "tab", "shift+tab":
		// The board has no agents to walk.
	default:
		b.viewport.handleKey(name, false)
	}
}
