package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/state"
)

// An entry is a line of a task's journal, and has one field set. The first has Task.
type entry struct {
	Task *Task `json:"task,omitempty"`

	// An Intent comes before a write. A change to its path follows, or Dropped if there was none.
	Intent  *intent  `json:"intent,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	Dropped *Change  `json:"dropped,omitempty"`
	// A Window is written when it opens, and again when it closes.
	Window *window `json:"window,omitempty"`
	// A Checkout follows the changes that were made on it.
	Checkout *checkout `json:"checkout,omitempty"`

	// An undo or a redo writes these in turn, so that it can go on from anywhere. Progress is for each step.
	Plan     *plan           `json:"plan,omitempty"`
	Progress *verdict        `json:"progress,omitempty"`
	GitPlan  *[]gitundo.Step `json:"git_plan,omitempty"`
	Finished *finish         `json:"finished,omitempty"`

	// Version 1 wrote Undoing before an undo, and Undone or Redone at the end.
	Undoing []Change  `json:"undoing,omitempty"`
	Undone  time.Time `json:"undone,omitzero"`
	Redone  bool      `json:"redone,omitempty"`
}

// A checkout is the branch that the project is on.
type checkout struct {
	GitDir Path `json:"git_dir"`
	Branch Path `json:"branch,omitempty"`
}

func checkoutOf(gitDir Path) checkout {
	return checkout{GitDir: gitDir, Branch: Path(gitundo.Branch(gitDir.native()))}
}

// A plan is what an undo or a redo sets out to do to files.
type plan struct {
	Redo bool `json:"redo,omitempty"`
	// Force says that it takes back the unclear changes too.
	Force bool `json:"force,omitempty"`
	// Changes and Windows say how many of those in effect it is about. A running task may add more meanwhile.
	Changes int `json:"changes,omitempty"`
	Windows int `json:"windows,omitempty"`

	Temp  string `json:"temp"`  // the name of its temporary files
	Steps []Step `json:"steps"` // in the order of doing
	// Left are the paths that it leaves, and AsFiles the git directories that it takes back file by file.
	Left    []Step `json:"left,omitempty"`
	AsFiles []Path `json:"as_files,omitempty"`

	// Staying are files that need no step, and that steps may give more names.
	Staying []Step `json:"staying,omitempty"`

	done    int // how many steps have been tried
	git     []gitundo.Step
	hasGit  bool
	windows []window // that it takes back
}

// finish ends a plan.
type finish struct {
	At  time.Time      `json:"at"`
	Git []gitundo.Step `json:"git,omitempty"`
}

// A journal is a stored task, with its entries summed up.
type journal struct {
	Task
	root Path

	inEffect  deeds
	gitToUndo []gitundo.Step // what an undo has failed to do
	undone    deeds
	undoSteps []Change // what undo did, which a redo takes back
	gitToRedo []gitundo.Step
	undoneAt  time.Time // zero unless there is something to redo
	wasUndone bool
	checkout  checkout
	gitDirs   map[string]bool // in which objects may be kept for it

	// These have begun, and not ended.
	intents map[Path]*intent
	moves   []*intent
	windows map[windowKey]window
	plan    *plan
}

func (j *journal) apply(e entry) {
	switch {
	case e.Task != nil:
		j.Task = *e.Task
	case e.Intent != nil && e.Intent.From != "":
		j.moves = append(j.moves, e.Intent)
	case e.Intent != nil:
		j.intents[e.Intent.Path] = e.Intent
	case e.Dropped != nil:
		j.endIntent(*e.Dropped)
	case e.Window != nil:
		j.addWindow(*e.Window)
	case e.Checkout != nil:
		j.checkout = *e.Checkout
	case e.Plan != nil:
		j.beginPlan(e.Plan)
	case j.plan != nil && e.Progress != nil:
		j.plan.advance(*e.Progress)
	case j.plan != nil && e.GitPlan != nil:
		j.plan.git = *e.GitPlan
		j.plan.hasGit = true
	case j.plan != nil && e.Finished != nil:
		j.finishPlan(*e.Finished)
	default:
		j.applyVersion1(e)
	}
	for _, change := range e.Changes {
		j.addChange(change.absolute(j.root))
	}
}

func (j *journal) applyVersion1(e entry) {
	for _, step := range e.Undoing {
		j.undoSteps = append(j.undoSteps, step.absolute(j.root))
		j.undoneAt = j.Started
	}
	switch {
	case !e.Undone.IsZero():
		j.undoneAt = e.Undone
		j.undone.changes = append(j.undone.changes, j.inEffect.changes...)
		j.inEffect.changes = nil
	case e.Redone:
		j.undoneAt = time.Time{}
		j.undoSteps = nil
		j.inEffect.changes = append(j.undone.changes, j.inEffect.changes...)
		j.undone = deeds{}
	}
}

func (j *journal) endIntent(change Change) {
	if change.From == "" {
		delete(j.intents, change.Path)
		return
	}
	j.moves = slices.DeleteFunc(j.moves, func(m *intent) bool { return m.From == change.From && m.Path == change.Path })
}

func (j *journal) addChange(change Change) {
	j.endIntent(change)
	j.inEffect.changes = append(j.inEffect.changes, change)
	if change.From == "" {
		return
	}
	for path, carried := range maps.Clone(j.intents) {
		if path.isWithin(change.From) {
			delete(j.intents, path)
			carried.Path = path.moved(change.From, change.Path)
			j.intents[carried.Path] = carried
		}
	}
}

func (j *journal) addWindow(w window) {
	if w.After == (Hash{}) {
		j.windows[w.windowKey] = w
		return
	}
	delete(j.windows, w.windowKey)
	j.gitDirs[w.GitDir.native()] = true
	if w.After != w.Before {
		j.inEffect.windows = append(j.inEffect.windows, w)
		j.checkout.Branch = "" // it is not known until the next entry says
	}
}

// beginPlan takes what the plan is about off the task's books. What it fails to do comes back on when it finishes.
func (j *journal) beginPlan(p *plan) {
	j.plan = p
	if p.Redo {
		j.undoSteps = nil
		return
	}
	var changes []Change
	changes, j.inEffect.changes = take(j.inEffect.changes, p.Changes, p.takesChange)
	p.windows, j.inEffect.windows = take(j.inEffect.windows, p.Windows, p.takesWindow)
	j.undone.changes = append(j.undone.changes, changes...)
	j.undone.windows = append(j.undone.windows, p.windows...)
}

func (p *plan) takesChange(c Change) bool { return p.Force || !c.Unclear }

func (p *plan) takesWindow(w window) bool { return p.Force || !w.Unclear }

// take splits off those of a list's first count items that are wanted.
func take[T any](list []T, count int, wanted func(T) bool) (taken, rest []T) {
	for i, item := range list {
		if i < count && wanted(item) {
			taken = append(taken, item)
		} else {
			rest = append(rest, item)
		}
	}
	return taken, rest
}

func (p *plan) advance(tried verdict) {
	if p.done < len(p.Steps) {
		p.Steps[p.done].verdict = tried
		p.done++
	}
}

func (j *journal) finishPlan(f finish) {
	p := j.plan
	j.plan = nil
	j.checkout.Branch = ""
	done, remaining := sumUp(p.Steps)
	gitRemaining := stepsToRetry(f.Git)

	if !p.Redo {
		j.wasUndone = true
		j.undoSteps = append(j.undoSteps, done...)
		j.gitToRedo = append(gitundo.Reverse(f.Git), j.gitToRedo...)
		j.inEffect.changes = append(remaining, j.inEffect.changes...)
		j.gitToUndo = gitRemaining
		j.undoneAt = f.At
		return
	}
	j.inEffect.changes = append(j.inEffect.changes, done...)
	j.inEffect.windows = append(j.undone.windows, j.inEffect.windows...)
	j.gitToUndo = nil
	j.undoSteps = remaining
	j.gitToRedo = gitRemaining
	j.undone = deeds{}
	if len(remaining) == 0 && len(gitRemaining) == 0 {
		j.undoneAt = time.Time{}
	}
}

// sumUp returns what some steps did, and the changes that would have to be taken back to do those that failed.
func sumUp(steps []Step) (done, remaining []Change) {
	for _, step := range steps {
		switch {
		case step.Failed:
			remaining = append(remaining, step.Change.inverse())
		case step.Left == "":
			done = append(done, step.Change)
			followMove(remaining, step.Change)
		}
	}
	slices.Reverse(remaining)
	return done, remaining
}

func followMove(changes []Change, move Change) {
	if move.From == "" {
		return
	}
	for i, change := range changes {
		if change.From == "" && change.Path.isWithin(move.From) {
			changes[i].Path = change.Path.moved(move.From, move.Path)
		}
	}
}

func stepsToRetry(steps []gitundo.Step) (again []gitundo.Step) {
	for _, step := range steps {
		if step.Failed && !step.Final {
			step.Left = ""
			step.Failed = false
			again = append(again, step)
		}
	}
	return again
}

func (s *store) readJournal(taskID string) (*journal, error) {
	file := state.File{Path: s.journalPath(taskID), Version: journalVersion}
	data, err := os.ReadFile(file.Path)
	if err != nil {
		return nil, err
	}
	j := &journal{
		root:    s.root,
		gitDirs: map[string]bool{},
		intents: map[Path]*intent{},
		windows: map[windowKey]window{},
	}
	for line := range bytes.Lines(data) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			j.apply(e)
		}
	}
	return j, file.CheckVersion(j.Version)
}

// tasks lists the project's tasks, the newest first. It reads only the start of each journal.
func (s *store) tasks() (tasks []Task) {
	for _, path := range s.journalFiles() {
		if task := readTask(path); task != nil {
			tasks = append(tasks, *task)
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return b.Started.Compare(a.Started) })
	return tasks
}

// readTask returns nil if not even a journal's first line was written.
func readTask(path string) *Task {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var first struct{ Task *Task }
		if json.Unmarshal(lines.Bytes(), &first) == nil && first.Task != nil {
			return first.Task
		}
	}
	return nil
}
