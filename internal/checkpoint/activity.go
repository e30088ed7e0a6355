package checkpoint

import (
	"slices"
	"time"
)

// activity is what agents have done during the present task. It decides which changes are theirs.
type activity struct {
	journal *journalWriter // nil before the first task
	working int            // agents at work now; the one thing that carries over to the next task
	spans   []span

	changes  []Change       // the agents'
	reported int            // how many of them an agent has been told of
	original map[Path]State // how the task found each path that has been reported
}

// A span is a time in which at least one agent was at work, in Unix nanoseconds. end is 0 while it lasts.
type span struct{ start, end int64 }

func (a *activity) hasWorked() bool { return len(a.spans) > 0 }

// beginSpan returns the present task, if any. A task gets its time and its commit with its first span.
func (a *activity) beginSpan(head func() string) *Task {
	now := time.Now()
	a.spans = append(a.spans, span{start: now.UnixNano()})
	if a.journal == nil {
		return nil
	}
	task := a.journal.task
	if task.Started.IsZero() {
		task.Started = now
		task.Head = head()
	}
	return task
}

func (a *activity) endSpan() { a.spans[len(a.spans)-1].end = time.Now().UnixNano() }

// happenedDuringWork judges a change by the time on its file.
func (a *activity) happenedDuringWork(change Change) bool {
	const clockLag = int64(10 * time.Millisecond) // the kernel's clock for files lags by up to this
	return slices.ContainsFunc(a.spans, func(s span) bool {
		beforeEnd := s.end == 0 || change.changed <= s.end
		return beforeEnd && s.start-clockLag <= change.changed
	})
}

// add keeps the changes that are the agents', and writes them to the journal.
func (a *activity) add(changes []Change, byAgent func(Change) bool) error {
	for _, change := range changes {
		if byAgent(change) {
			a.changes = append(a.changes, change)
		}
	}
	if a.journal == nil {
		return nil
	}
	return a.journal.catchUp(a.changes)
}

// A Report is a change that an agent has not been told of yet.
type Report struct {
	Change
	// Reverted says that the path is now as the task found it.
	Reverted bool
}

// takeReports sums up the changes since it was last called.
func (a *activity) takeReports() (reports []Report) {
	fresh := a.changes[a.reported:]
	a.reported = len(a.changes)
	if a.original == nil {
		a.original = map[Path]State{}
	}
	for _, change := range fresh {
		if _, seen := a.original[change.Path]; !seen {
			a.original[change.Path] = change.Before
		}
	}
	for _, change := range netChanges(fresh) {
		reverted := a.journal != nil && a.original[change.Path] == change.After
		reports = append(reports, Report{Change: change, Reverted: reverted})
	}
	return reports
}

// isUntouched reports whether a path whose state is now is as the task found it, as far as agents are concerned.
func (a *activity) isUntouched(path Path, now State) bool {
	if a.journal == nil {
		return false
	}
	original, changed := a.original[path]
	return !changed || original == now
}

// A bookmark is a place in the agents' changes.
type bookmark struct {
	journal *journalWriter
	count   int
}

func (a *activity) bookmark() bookmark { return bookmark{journal: a.journal, count: len(a.changes)} }

// since returns the present task's changes after a bookmark. A worker can hold one from an earlier task.
func (a *activity) since(mark bookmark) []Change {
	if mark.journal != a.journal {
		return a.changes
	}
	return a.changes[mark.count:]
}
