package history

import (
	"bufio"
	"compress/zlib"
	"container/heap"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// This file works out what an agent did to a repository during one stretch, and writes it in the ledgers.

// A baseline is a repository as it was when a stretch began.
type baseline struct {
	Tips tips `json:"tips"`
	// ByAgent says that an agent made the repository, so that none of its history is the user's.
	ByAgent bool `json:"by_agent,omitempty"`

	atStart tips // as the session began, if it is this one
}

// settle records how a repository has changed from a baseline. It adds the commits that were made there to made.
func (o *Options) settle(common string, before baseline, now tips, since time.Time, made set) error {
	loose := looseCommits(common, since)
	if len(loose) == 0 && now.equal(before.Tips) {
		return nil
	}
	file := o.ledgerOf(common)
	earlier, err := readLedger(file)
	if err != nil {
		return err
	}

	found := newLedger()
	moved := found.noteMoves(earlier, before.Tips, now)
	// A commit with an older date was fetched or copied, and may be the user's own in another repository.
	noteIfMade := func(name id, c *commit) {
		if c != nil && c.date >= since.Unix() {
			made[name] = true
		}
	}
	if before.ByAgent {
		for _, name := range moved {
			found.Stops[name] = true
		}
		for name, c := range loose {
			noteIfMade(name, c)
		}
		return found.addTo(file, since)
	}

	known := append(earlier.roots(before.Tips), earlier.roots(before.atStart)...)
	candidates := slices.DeleteFunc(slices.AppendSeq(moved, maps.Keys(loose)), func(name id) bool {
		return slices.Contains(known, name)
	})
	for name, c := range o.newCommits(common, now.ObjectFormat, candidates, known, earlier.Stops) {
		if c == nil {
			found.Stops[name] = true
		} else {
			found.Commits[name] = true
		}
		noteIfMade(name, c)
	}
	return found.addTo(file, since)
}

// noteMoves keeps the user's tips of the branches that have moved, and returns their new ones.
func (l *ledger) noteMoves(earlier *ledger, before, now tips) (moved []id) {
	for branch, tip := range now.Branches {
		if tip == before.Branches[branch] {
			continue
		}
		moved = append(moved, tip)
		if was := earlier.tip(before, branch); was != "" && !earlier.isAgents(was) {
			l.Kept[branch] = set{was: true}
		}
	}
	if now.Remote != before.Remote && now.Remote != "" {
		l.Remotes[now.Remote] = true
	}
	return moved
}

// newCommits returns the commits that some candidates reach, and that the known commits do not.
// One that cannot be read is nil. Nothing is known by way of a stop.
//
// It goes back from both sets at once, newest first, until only known commits are left. Wrong dates can make it
// take a known commit for a new one, but never the other way round.
func (o *Options) newCommits(common, objectFormat string, candidates, known []id, stops set) map[id]*commit {
	found := map[id]*commit{}
	for _, name := range candidates {
		found[name] = nil
	}
	if len(found) == 0 {
		return nil
	}
	store, err := o.openObjects(common, objectFormat)
	if err != nil {
		return found
	}
	defer store.close()

	w := &twoWayWalk{store: store, stops: stops, found: map[id]*commit{}, known: set{}, waiting: set{}}
	for _, name := range known {
		w.markKnown(name)
	}
	for _, name := range candidates {
		w.markNew(name)
	}
	w.run()
	return w.found
}

// A twoWayWalk is the state of newCommits.
type twoWayWalk struct {
	store   *objects
	stops   set
	queue   newestFirst
	found   map[id]*commit
	known   set
	waiting set // the new commits in the queue
}

func (w *twoWayWalk) markKnown(name id) {
	if w.known[name] || w.stops[name] {
		return
	}
	w.known[name] = true
	delete(w.found, name)
	delete(w.waiting, name)
	if c := w.store.commit(name); c != nil {
		heap.Push(&w.queue, queued{name: name, commit: c})
	}
}

func (w *twoWayWalk) markNew(name id) {
	if _, met := w.found[name]; met || w.known[name] {
		return
	}
	c := w.store.commit(name)
	w.found[name] = c
	if c != nil {
		w.waiting[name] = true
		heap.Push(&w.queue, queued{name: name, commit: c})
	}
}

// run goes a little further than it must, because commits often share a date, and clocks are sometimes wrong.
func (w *twoWayWalk) run() {
	const margin = 200
	for spare := margin; len(w.queue) > 0 && len(w.found) > 0 && spare > 0; spare-- {
		if len(w.waiting) > 0 {
			spare = margin
		}
		next := heap.Pop(&w.queue).(queued)
		delete(w.waiting, next.name)
		mark := w.markNew
		if w.known[next.name] {
			mark = w.markKnown
		}
		for _, parent := range next.parents {
			mark(parent)
		}
	}
}

type queued struct {
	name id
	*commit
}

// newestFirst is a queue for package heap.
type newestFirst []queued

func (q newestFirst) Len() int           { return len(q) }
func (q newestFirst) Less(i, j int) bool { return q[i].date > q[j].date }
func (q newestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *newestFirst) Push(item any)     { *q = append(*q, item.(queued)) }

func (q *newestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// looseCommits returns the commits that git has written to files of their own since some time.
// That finds those on no branch too: a stash, or work on a detached HEAD.
func looseCommits(common string, since time.Time) map[id]*commit {
	found := map[id]*commit{}
	objects := filepath.Join(common, "objects")
	for _, prefix := range writtenSince(objects, since) {
		for _, rest := range writtenSince(filepath.Join(objects, prefix), since) {
			if !isID(prefix + rest) {
				continue
			}
			if c, err := readLooseCommit(filepath.Join(objects, prefix, rest)); err == nil {
				found[prefix+rest] = c
			}
		}
	}
	return found
}

func writtenSince(dir string, since time.Time) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		// The time of the last change of status is no guide, since a backup's hard link sets that too.
		if err == nil && info.ModTime().Add(filestamp.Of(info).Tick()).After(since) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func readLooseCommit(path string) (*commit, error) {
	file, err := os.OpenFile(path, nolinks.ReadEntry, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errNoCommit
	}
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return nil, err
	}
	const enoughForTheDate = 64 << 10
	object := bufio.NewReader(io.LimitReader(inflated, enoughForTheDate))
	if header, _ := object.ReadString(0); !strings.HasPrefix(header, "commit ") {
		return nil, errNoCommit
	}
	content, err := io.ReadAll(object)
	return parseCommit(content), err
}

var errNoCommit = errors.New("not a commit")
