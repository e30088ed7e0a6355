// Package history tells which versions of a file the user has committed, in a repository that the agent may write.
//
// A [Recorder] notes where the branches are when a session begins. It then compares them before and after each
// stretch of time in which the agent acts. Whatever a stretch adds is the agent's, and goes in a ledger outside the
// repository, for good. A [Search] goes back from the tips that were noted, and passes over what the ledger lists.
//
// Nothing in the repository is believed. Refs are read only to be recorded, each object is checked against its id,
// and git runs in an empty repository that borrows the objects. Whatever cannot be established counts as the agent's.
package history

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect/journal"
)

// Options say where a recorder keeps its files, and how it finds git.
type Options struct {
	// Dir holds the ledgers of all repositories. The agent must not be able to write it.
	Dir string
	// Path is the user's PATH.
	Path string
	// Writable says where the agent can write.
	Writable func(path string) bool
	// Notice tells the user of what could not be recorded.
	Notice func(string)
}

// quiet is how long after the agent's last action a stretch ends. Commands that follow each other share one.
const quiet = 200 * time.Millisecond

const journalVersion = 1

// journalContent is what another session needs to settle a stretch of this one's.
type journalContent struct {
	Version      int                 `json:"version"`
	Repositories map[string]baseline `json:"repositories"` // by common directory
}

// A Recorder remembers what one session's agents commit. It is safe for concurrent use.
type Recorder struct {
	options  Options
	settling sync.Mutex // is held while a stretch is settled, which actions do not wait for

	mu        sync.Mutex
	baselines map[string]baseline // by common directory
	readers   map[string]*tipReader
	journal   journal.Journal
	acting    int         // how many actions are between Begin and End
	actions   int         // how many have begun
	since     time.Time   // when the present stretch began; zero if there is none
	lingering func() bool // whether a program may have outlived its command
	timer     *time.Timer
	closed    bool
	// unsettled says why another session's commits may be missing from the ledgers.
	unsettled error
}

// NewRecorder returns a recorder that knows of no repository yet. It settles what killed sessions have left.
func NewRecorder(options Options) *Recorder {
	r := &Recorder{
		options:   options,
		lingering: func() bool { return false },
		baselines: map[string]baseline{},
		readers:   map[string]*tipReader{},
		journal:   journal.Journal{Dir: filepath.Join(options.Dir, "running"), Pattern: "session-*.json"},
	}
	r.journal.Recover(r.settleKilled)
	return r
}

func (r *Recorder) settleKilled(entry journal.Entry) (done bool) {
	if !entry.Owed {
		return entry.Err == nil
	}
	var content journalContent
	if err := entry.Decode(&content); err != nil {
		r.options.Notice(fmt.Sprintf("%s is damaged, so a killed session's last commits count as yours", entry.Path))
		return true
	}
	if content.Version > journalVersion {
		return false // a newer exarch will see to it
	}
	now := map[string]tips{}
	for common := range content.Repositories {
		now[common] = newTipReader(common).read()
	}
	return r.options.settleAll(content.Repositories, now, entry.Written) == nil
}

// settleAll records a stretch, given how its repositories are now.
func (o *Options) settleAll(before map[string]baseline, now map[string]tips, since time.Time) (err error) {
	shared := newLedger()
	for common, tips := range now {
		err = errors.Join(err, o.settle(common, before[common], tips, since, shared.Commits))
	}
	return errors.Join(err, shared.addTo(o.sharedLedger(), since))
}

// Add notes where the branches are in a git directory of the user's, unless that was done before.
// The directory of a linked work tree has no branches, and is ignored.
func (r *Recorder) Add(gitDir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admit(gitDir) {
		return
	}
	now := r.readers[gitDir].read()
	r.baselines[gitDir] = baseline{Tips: now, atStart: now}
	r.settleOthers(gitDir, now)
}

// settleOthers is for sessions that are in the middle of a stretch. What they have added is not the user's either.
func (r *Recorder) settleOthers(gitDir string, now tips) {
	for _, entry := range r.journal.Others() {
		var other journalContent
		if !entry.Owed || entry.Decode(&other) != nil {
			continue
		}
		if _, shared := other.Repositories[gitDir]; shared {
			err := r.options.settleAll(other.Repositories, map[string]tips{gitDir: now}, entry.Written)
			r.unsettled = errors.Join(r.unsettled, err)
		}
	}
}

// AddAgents is Add for a repository that a program has made. It may have done so in an earlier stretch.
func (r *Recorder) AddAgents(gitDir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// It is known already if a killed session made it, and this one has taken it for the user's.
	if r.readers[gitDir] == nil && !r.admit(gitDir) {
		return
	}
	r.baselines[gitDir] = baseline{ByAgent: true}
	r.journal.Stale = true
	if r.since.IsZero() {
		r.since = time.Now()
		r.endSoon()
	}
	r.saveJournal() // a failure shows at the next action
}

// admit reports whether a git directory is new to the recorder and has branches.
func (r *Recorder) admit(gitDir string) bool {
	if r.closed || r.readers[gitDir] != nil || !r.options.Writable(gitDir) {
		return false
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "objects")); err != nil {
		return false
	}
	r.readers[gitDir] = newTipReader(gitDir)
	r.journal.Stale = true
	return true
}

// Holds reports whether a path is in one of the git directories that were added.
func (r *Recorder) Holds(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for gitDir := range r.readers {
		if grant.MayBeWithin(path, gitDir) {
			return true
		}
	}
	return false
}

// Begin is called before the agent does something that may write a repository.
// Call End or EndOwn after it, unless this fails.
func (r *Recorder) Begin() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		r.acting++
		return nil
	}
	if r.since.IsZero() {
		r.since = time.Now()
		now := r.readAll()
		for common, tips := range now {
			if !tips.equal(r.baselines[common].Tips) {
				r.settleOthers(common, tips)
			}
		}
		r.advance(now) // all else that has happened since the last stretch is the user's doing
	}
	r.actions++
	if err := r.saveJournal(); err != nil {
		r.endSoon()
		return fmt.Errorf("cannot save what tells the agent's commits from yours, in %s: %w", r.options.Dir, err)
	}
	r.acting++
	return nil
}

// End is called when a command is over. Lingering reports, then and later, whether a program may still be running.
func (r *Recorder) End(lingering func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acting--
	r.lingering = lingering
	r.endSoon()
}

// EndOwn is End for a write of the shell's own, which neither starts nor ends a program.
func (r *Recorder) EndOwn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acting--
	r.endSoon()
}

// endSoon arranges for the stretch to end, unless another action has begun by then.
func (r *Recorder) endSoon() {
	if r.timer != nil {
		r.timer.Stop()
	}
	actions := r.actions
	r.timer = time.AfterFunc(quiet, func() {
		r.endStretch(func() bool {
			isQuiet := r.acting == 0 && r.actions == actions && !r.closed
			if isQuiet && r.lingering() {
				r.endSoon() // git itself leaves a program behind for a moment, to tidy up
				return false
			}
			return isQuiet
		})
	})
}

// endStretch settles the present stretch, and ends it, for as long as it is over. IsOver is called with the lock held.
func (r *Recorder) endStretch(isOver func() bool) error {
	r.settling.Lock()
	defer r.settling.Unlock()
	r.mu.Lock()
	if r.since.IsZero() || !isOver() {
		r.mu.Unlock()
		return nil
	}
	before := maps.Clone(r.baselines)
	since := r.since
	readAt := time.Now()
	now := r.readAll()
	r.mu.Unlock()

	if err := r.options.settleAll(before, now, since); err != nil {
		return err // the stretch goes on, so nothing is forgotten
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.advance(now)
	r.since = readAt
	if isOver() && len(now) == len(r.readers) {
		r.since = time.Time{}
	}
	return r.saveJournal()
}

func (r *Recorder) readAll() map[string]tips {
	now := map[string]tips{}
	for common, reader := range r.readers {
		now[common] = reader.read()
	}
	return now
}

// advance makes some tips the baselines.
func (r *Recorder) advance(now map[string]tips) {
	for common, tips := range now {
		if b := r.baselines[common]; !b.Tips.equal(tips) {
			b.Tips = tips
			r.baselines[common] = b
			r.journal.Stale = true
		}
	}
}

func (r *Recorder) saveJournal() error {
	content := journalContent{Version: journalVersion, Repositories: r.baselines}
	return r.journal.Write(content, !r.since.IsZero() && len(r.baselines) > 0)
}

// Close settles the last stretch. Every program must have ended.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	err := r.endStretch(func() bool { return true })

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.journal.Exists() {
		r.options.Notice("the agent's commits could not be recorded, which the next session will try: " + err.Error())
		r.journal.Abandon()
		return
	}
	r.journal.Remove()
}
