// Package protect looks after the files in a project that run later, outside
// the sandbox: git's configuration and hooks, and the settings of editors and agents.
//
// A sandbox with mounts keeps those that exist from being written. The rest are
// compared with a snapshot after each command. A change that a program may have
// made is moved to the state directory and undone; any other is the user's.
// So that git works, a file may still become any version that the user has committed, as package history tells.
// A journal keeps the snapshot on disk, so that the next session makes the check if this one is killed.
package protect

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/protect/history"
	"github.com/exarch-go/exarch/internal/protect/journal"
)

// settings are the files at a project's root that other programs act on.
var settings = []string{
	".exarch", ".larb", ".agents/skills", ".claude/skills", ".envrc", ".husky", ".pre-commit-config.yaml",
	".vscode/tasks.json", ".vscode/settings.json", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json",
	".claude/commands", ".claude/agents", ".codex/skills",
	".claude/hooks", ".codex/config.toml", ".codex/hooks.json",
}

// Options say what to watch.
type Options struct {
	// Project is searched for repositories. It may be empty.
	Project string
	// GitDirs hold the project's own repository, wherever that is.
	GitDirs []string
	// Roots are other directories that programs may write. Only their top is looked at.
	Roots []string
	// Extra are more files to protect.
	Extra []string
	// Absent are paths that the grant excludes, which no kernel can do while they do not exist.
	Absent []string
	Home   string
	// UserConfig lists git's configuration files for all repositories.
	UserConfig []string
	// Writable says where programs can write at all.
	Writable func(path string) bool
	// State is where the snapshot and the changes that were undone are kept.
	State string
	// Commits is where to note which commits agents have made. All projects should share it. The default is in State.
	Commits string
	// Remotes is where to note the addresses that agents have added to git's config. All projects should share it.
	// The default is in State.
	Remotes AddedRemotes
	// Path is the user's PATH, on which git is looked for.
	Path string
	// OnCheckout, which may be nil, hears that git has changed a file to another version of the user's.
	// One that does not exist has no content. After an error the change is undone.
	OnCheckout func(path string, before, after []byte) error
	// Notice, which may be nil, tells the user of what cannot be watched.
	Notice func(string)
}

// A Change is a change to a protected path that was undone.
type Change struct {
	Path string
	Kept string // where the changed version is now; empty if the path had been removed
	Err  error  // why it could not be undone
	// Proposal, if it is not nil, lets the user have the change after all.
	Proposal *Proposal
}

// String tells the user, and the model, what happened.
func (c Change) String() string {
	if c.Err != nil {
		return fmt.Sprintf(
			"'%s' is protected, but it changed while a program ran, and that could not be undone: %v", c.Path, c.Err)
	}
	return fmt.Sprintf("'%s' is protected from programs; it changed while one ran, and that was undone", c.Path)
}

// Remedy tells the user what to do about the change.
func (c Change) Remedy() string {
	switch {
	case c.Err != nil:
		return "look at " + c.Path + " before you use this project"
	case c.Kept == "":
		return "remove it yourself, if you want it gone"
	}
	return "if the change is yours, or you want it, it is kept in " + c.Kept
}

// A Watch protects one project for one session. It is safe for concurrent use.
type Watch struct {
	Options
	start    func() // takes the first snapshot, once
	closing  atomic.Bool
	accepted accepted

	mu      sync.Mutex
	items   map[string]*item // by path
	gitDirs map[string]bool
	sweep   *sweep
	journal journal.Journal
	running int       // how many commands are between Before and After
	lastEnd time.Time // of a command, or of the first survey
	exposed bool      // a program may have run since the last check
	undone  []Change  // not yet returned to the caller

	history   *history.Recorder
	trees     map[string]string // the common directory of each work tree's repository, by the tree's root
	versioned []string          // the items that git may check out
	// seen has the versions of them that have been the user's in this session, in any work tree. A program may bring
	// one back. It may not bring back all that is in accepted, which has what programs made too.
	seen map[place][]file
}

// New returns a watch that has looked at nothing yet. It asks for its options when it is first used.
func New(options func() Options) *Watch {
	w := &Watch{items: map[string]*item{}, gitDirs: map[string]bool{}, seen: map[place][]file{}}
	w.start = sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.Options = options()
		w.Remotes = cmp.Or(w.Remotes, AddedRemotes(filepath.Join(w.State, "remotes")))
		w.journal = journal.Journal{Dir: w.State, Pattern: journalPattern}
		w.history = history.NewRecorder(history.Options{
			Dir:      cmp.Or(w.Commits, filepath.Join(w.State, "commits")),
			Path:     w.Path,
			Writable: w.Writable,
			Notice:   w.notify,
		})
		w.findTrees()
		w.undone = w.recoverKilled()
		w.survey()
		w.lastEnd = time.Now()
	})
	return w
}

// Recover takes the first snapshot, after undoing what a killed session left unchecked.
// Any other method does so too, if this was not called first.
func (w *Watch) Recover() []Change {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.takeUndone()
}

func (w *Watch) takeUndone() []Change {
	changes := w.undone
	w.undone = nil
	return changes
}

func (w *Watch) notify(message string) {
	if w.Notice != nil {
		w.Notice(message)
	}
}

// surveyTime bounds the first search for repositories, which the first command waits for.
const surveyTime = 10 * time.Second

// An origin says who may have made what is at a path when the watch first sees it.
type origin bool

const (
	byUser    origin = true  // it is taken as it is
	byProgram origin = false // it counts as a change
)

// survey takes the first snapshot. No program has run yet, so all that it finds is the user's.
func (w *Watch) survey() {
	for _, root := range append([]string{w.Project}, w.Roots...) {
		if root == "" {
			continue
		}
		for _, name := range settings {
			w.track(filepath.Join(root, name), plain, byUser)
		}
		w.addRepository(filepath.Join(root, ".git"), byUser)
	}
	for _, dir := range w.GitDirs {
		w.addGitDir(dir, w.Project, byUser)
	}
	for _, path := range w.Extra {
		w.track(path, plain, byUser)
	}
	for _, path := range w.Absent {
		w.track(path, absent, byUser)
	}

	w.sweep = newSweep(w.Options)
	start := time.Now()
	giveUp := func() bool { return w.closing.Load() || time.Since(start) > surveyTime }
	for _, path := range w.sweep.run(giveUp) {
		w.addRepository(path, byUser)
	}
	if len(w.sweep.skipped) > 0 && !w.closing.Load() {
		w.notify(fmt.Sprintf(
			"%s is too large to search in %v, so repositories deep inside it are not protected", w.Project, surveyTime))
	}
}

// track starts to watch a path, if programs can write it.
func (w *Watch) track(path string, kind kind, origin origin) {
	if w.items[path] != nil || !w.Writable(path) {
		return
	}
	it := &item{Kind: kind, Mount: origin == byUser && kind != absent}
	if origin == byProgram {
		w.add(path, it)
		return
	}
	it.Files = snapshot(path, nil)
	w.add(path, it)
	w.trackLinks(path)
	w.remember(path, it)
}

func (w *Watch) add(path string, it *item) {
	w.items[path] = it
	w.accepted.note(path, it)
	w.journal.Stale = true
	if w.isVersioned(path, it) {
		w.versioned = append(w.versioned, path)
	}
}

// trackLinks also watches where the links in one of the user's paths lead, since that is what runs.
func (w *Watch) trackLinks(path string) {
	it := w.items[path]
	if it.Kind == absent {
		return
	}
	if real := grant.RealPath(path); real != path {
		dir := filepath.Dir(path)
		it.Alias = dir != grant.RealPath(dir)
		w.track(real, it.Kind, byUser)
	}
	for name, file := range it.Files {
		if file.Link == "" || name == "." {
			continue
		}
		if real := grant.RealPath(filepath.Join(path, name)); !grant.Within(w.Project, real) {
			w.track(real, plain, byUser)
		}
	}
}

// Covers reports whether writing a real path could change what runs later.
func (w *Watch) Covers(path string) bool {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	for watched, it := range w.items {
		if it.Kind != absent && grant.MayBeWithin(path, watched) {
			return true
		}
	}
	// It may belong to a repository that does not exist yet.
	inProject := grant.Within(path, w.Project) || grant.WithinAny(path, w.Roots)
	return inProject && namesGitFile(path)
}

// Paths lists what is watched.
func (w *Watch) Paths() []string {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.items))
}

// Accept makes a change that the user agreed to, at or above or below watched paths.
func (w *Watch) Accept(path string, change func() error) error {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check() // the yes must not cover a program's change to a neighbour
	err := change()
	for watched, it := range w.items {
		if grant.MayBeWithin(path, watched) || grant.MayBeWithin(watched, path) {
			w.accept(watched, it, snapshot(watched, it.Files), byUser)
		}
	}
	if tree, _, ok := strings.Cut(path+"/", "/.git/"); ok {
		w.addRepository(tree+"/.git", byUser)
	}
	w.saveJournalOrWarn()
	return err
}

// BeforeOwnWrite is called before the shell itself writes to a real path. Call done when that is over.
func (w *Watch) BeforeOwnWrite(path string) (done func(), err error) {
	w.start()
	// Any path will do for moving a branch, given a link.
	err = w.history.Begin()
	if err == nil {
		return w.history.EndOwn, nil
	}
	if w.history.Holds(path) {
		return nil, err
	}
	return func() {}, nil // which may be how room is made on a full disk
}

// Before is called before a command starts. It says what to mount read-only, if the sandbox has mounts.
// Lingering says whether an earlier command's descendants still run.
//
// An error means that the command must not start, because its changes could not be undone after a crash.
// After is then not to be called.
func (w *Watch) Before(lingering bool, can Abilities) (_ Mounts, undone []Change, err error) {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == 0 {
		w.check()
		w.exposed = lingering
		if time.Since(w.lastEnd) > pause {
			w.findRepositories(afterPause)
		}
	}

	wasExposed := w.exposed
	w.exposed = true
	err = w.saveJournal()
	if err == nil {
		err = w.history.Begin()
	}
	if err != nil {
		w.exposed = wasExposed
		return Mounts{}, w.takeUndone(), err
	}
	w.running++
	if !can.Mounts {
		return Mounts{}, w.takeUndone(), nil
	}
	return w.mount(lingering || w.running > 1, can.Announces), w.takeUndone(), nil
}

// After is called when a command has ended. It returns the changes that it undid.
// Lingering reports, then and later, whether a program may still be running.
func (w *Watch) After(lingering func() bool) []Change {
	w.mu.Lock()
	defer w.mu.Unlock()
	lingered := lingering()
	w.running--
	w.sweep.exposed = true
	w.lastEnd = time.Now()
	w.findRepositories(afterCommand)
	w.check()
	w.history.End(lingering)
	w.exposed = lingered || w.running > 0
	w.saveJournalOrWarn()
	return w.takeUndone()
}

// Close makes the last check. Every program must have ended.
func (w *Watch) Close(lingered bool) []Change {
	w.closing.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.history != nil {
		defer w.history.Close()
	}
	sweepOwed := w.sweep != nil && w.sweep.exposed
	if !w.journal.Exists() && !w.exposed && !sweepOwed {
		return w.takeUndone() // no program ever ran
	}
	w.exposed = w.exposed || lingered
	if w.exposed || sweepOwed {
		w.findRepositories(everything)
		w.check()
	}
	w.sweep.closed = true
	w.journal.Remove()
	return w.takeUndone()
}

// check compares every item with its snapshot.
func (w *Watch) check() {
	stamps := map[string]filestamp.Stamp{}
	for path, it := range w.items {
		if !it.exists() && !it.vacancy.holds(stamps) {
			it.vacancy = vacancyAt(path)
		}
		if it.exists() || it.vacancy.dir == "" {
			w.checkItem(path, it, w.exposed)
		}
	}
}

// checkItem compares an item with its snapshot, and accepts or undoes any difference.
// Exposed says that a program may have made it.
func (w *Watch) checkItem(path string, it *item, exposed bool) {
	if top := it.Files["."]; it.Mounted && top.Mode.IsDir() && top.stamp == filestamp.At(path) {
		return // only the user can have changed what is in it
	}
	if it.Kind == absent && it.exists() {
		return // the kernel protects it now
	}
	if it.Kind == absent && !exposed {
		if _, err := os.Lstat(path); err == nil { // the user made it
			it.Files = files{".": {}}
			w.journal.Stale = true
		}
		return
	}

	now := snapshot(path, it.Files)
	switch {
	case now.identical(it.Files):
	case now.equal(it.Files):
		it.Files = now // for its newer stamps
	case !exposed || it.Mounted:
		w.accept(path, it, now, byUser)
	case w.harmless(path, it, now):
		w.accept(path, it, now, byProgram)
	default:
		w.acceptUsersVersions(path, it, now)
		if now.equal(it.Files) {
			return
		}
		proposal := w.proposalOf(path, it, now)
		change := w.undo(path, it)
		change.Proposal = proposal
		w.undone = append(w.undone, change)
		it.Files = snapshot(path, nil)
	}
}

// accept takes an item's present content as its snapshot.
func (w *Watch) accept(path string, it *item, now files, origin origin) {
	w.journal.Stale = true
	// What a program made is its own to change and remove, as long as it stays harmless.
	isUsers := origin == byUser || (it.Mount && it.exists())
	it.Mount = isUsers && it.Kind != absent
	it.Files = now
	w.accepted.note(path, it)
	if origin == byProgram {
		return
	}
	w.trackLinks(path)
	w.remember(path, it)
	if it.Kind == gitConfig {
		w.followConfig(filepath.Dir(path), "")
	}
}
