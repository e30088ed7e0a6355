package checkpoint

import (
	"cmp"
	"os"
	"slices"
)

// deeds are what agents have done, oldest first.
type deeds struct {
	changes []Change
	windows []window
}

// activity is what agents have done during the present task. Every change reaches the journal through here.
type activity struct {
	store *store
	// Before the first task there is no journal, and the task only names a place for kept files.
	task     *Task
	journal  *journalWriter
	hasDeeds bool
	// checkoutIsOwed says that there have been deeds since the journal last said which branch they were on.
	checkoutIsOwed bool

	blocks int   // atomically blocks that are running
	recent deeds // since the first of them began

	version Version

	unreported []Change // to source files
	// These say how the task found each path that has been reported, and how it has left it.
	original, latest map[Path]State
}

func newActivity(s *store) *activity {
	return &activity{store: s, task: newTask(""), original: map[Path]State{}, latest: map[Path]State{}}
}

// isRecording reports whether anything could take a change back.
func (a *activity) isRecording() bool { return a.journal != nil || a.blocks > 0 }

func (a *activity) beginTask(task *Task) error {
	err := a.endTask()
	a.task = task
	a.journal = a.store.newJournal(task)
	a.hasDeeds = false
	a.checkoutIsOwed = false
	a.unreported = nil
	clear(a.original)
	clear(a.latest)
	return err
}

// endTask makes the journal, and the contents that it names, outlast a power cut. A task that did nothing leaves none.
func (a *activity) endTask() error {
	if a.journal == nil {
		return os.RemoveAll(a.store.keptPath(a.task.ID))
	}
	if !a.hasDeeds {
		a.journal.remove()
		return nil
	}
	flushErr := a.flush()
	blobsErr := a.store.blobs.sync()
	journalErr := a.journal.close()
	return cmp.Or(flushErr, blobsErr, journalErr)
}

// write queues an entry for the journal, until flush.
func (a *activity) write(e entry) {
	if a.journal != nil {
		a.journal.add(e)
	}
}

func (a *activity) hasUnwritten() bool { return a.journal != nil && a.journal.hasUnwritten() }

func (a *activity) flush() error {
	// The journal is written even if some contents were not, since undo needs only the old ones.
	blobsErr := a.store.blobs.flush()
	if !a.hasUnwritten() {
		return blobsErr
	}
	return cmp.Or(a.store.withRoom(a.journal.flush), blobsErr)
}

func (a *activity) addChange(change Change) {
	a.hasDeeds = true
	a.checkoutIsOwed = true
	a.write(entry{Changes: []Change{change}})
	a.version.count(change, a.store.root)
	if a.blocks > 0 {
		a.recent.changes = append(a.recent.changes, change)
	}
}

// addWindow is for one that has closed.
func (a *activity) addWindow(w window) {
	a.write(entry{Window: &w})
	if w.After == w.Before {
		return
	}
	a.hasDeeds = true
	a.checkoutIsOwed = true
	if a.blocks > 0 {
		a.recent.windows = append(a.recent.windows, w)
	}
}

// noteCheckout is given the project's git directories, its own first.
func (a *activity) noteCheckout(gitDirs []string) {
	if a.checkoutIsOwed && len(gitDirs) > 0 {
		a.write(entry{Checkout: new(checkoutOf(pathOf(gitDirs[0])))})
	}
	a.checkoutIsOwed = false
}

// report keeps a change for the next agent that asks.
func (a *activity) report(change Change) {
	if change.isReported(a.store.root) && a.journal != nil {
		a.unreported = append(a.unreported, change)
	}
}

// A Report is a change that an agent has not been told of yet.
type Report struct {
	Change
	// Reverted says that the path is now as the task found it.
	Reverted bool
}

// takeReports sums up the changes since it was last called.
func (a *activity) takeReports() (reports []Report) {
	fresh := withoutMoves(a.unreported)
	a.unreported = nil
	for _, change := range fresh {
		if _, seen := a.original[change.Path]; !seen {
			a.original[change.Path] = change.Before
		}
		a.latest[change.Path] = change.After
	}
	for _, change := range netChanges(fresh) {
		if !change.Path.isWithin(a.store.root) {
			continue // it is the other end of a move
		}
		reverted := a.original[change.Path].same(change.After)
		reports = append(reports, Report{Change: change.relative(a.store.root), Reverted: reverted})
	}
	return reports
}

// A bookmark is where an atomically block began.
type bookmark struct{ changes, windows int }

func (a *activity) beginBlock() bookmark {
	a.blocks++
	return bookmark{changes: len(a.recent.changes), windows: len(a.recent.windows)}
}

func (a *activity) since(mark bookmark) deeds {
	return deeds{
		changes: slices.Clone(a.recent.changes[mark.changes:]),
		windows: slices.Clone(a.recent.windows[mark.windows:]),
	}
}

func (a *activity) endBlock() {
	a.blocks--
	if a.blocks == 0 {
		a.recent = deeds{}
	}
}
