// Package protect looks after the files in a project that run later, outside
// the sandbox: git's configuration and hooks, and the settings of editors and agents.
//
// A sandbox with mounts keeps those that exist from being written. The rest are
// compared with a snapshot after each command. A change that a program may have
// made is moved to the state directory and undone; any other is the user's.
package protect

import (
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
)

// settings are the files at a project's root that other programs act on.
var settings = []string{".exarch", ".larb", ".agents/skills", ".claude/skills", ".envrc", ".husky", ".pre-commit-config.yaml",
	".vscode/tasks.json", ".vscode/settings.json", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json"}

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
	// Notice, which may be nil, tells the user of what cannot be watched.
	Notice func(string)
}

// A Change is a change to a protected path that was undone.
type Change struct {
	Path string
	Kept string // where the changed version is now; empty if the path had been removed
	Err  error  // why it could not be undone
}

func (c Change) String() string {
	if c.Err != nil {
		return fmt.Sprintf("'%s' is protected, but it changed while a program ran, and that could not be undone: %v", c.Path, c.Err)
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

// A Watch is one session's care of one project. It is safe for concurrent use.
type Watch struct {
	Options
	start   func()
	closing atomic.Bool

	mu       sync.Mutex
	items    map[string]*item
	gitDirs  map[string]bool
	sweep    *sweep
	journal  journal
	running  int
	lastEnd  time.Time // of a command, or of the first survey
	exposed  bool      // a program may have run since the last check
	reported []Change
}

// New returns a watch that has looked at nothing yet. It asks for its options when it is first used.
func New(options func() Options) *Watch {
	w := &Watch{items: map[string]*item{}, gitDirs: map[string]bool{}}
	w.start = sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.Options = options()
		w.reported = w.recover()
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
	return w.takeReported()
}

func (w *Watch) takeReported() []Change {
	changes := w.reported
	w.reported = nil
	return changes
}

// surveyTime bounds the first search for repositories, which the first command waits for.
const surveyTime = 10 * time.Second

func (w *Watch) survey() {
	for _, root := range append([]string{w.Project}, w.Roots...) {
		if root == "" {
			continue
		}
		for _, name := range settings {
			w.track(filepath.Join(root, name), plain, true)
		}
		w.found(filepath.Join(root, ".git"), true)
	}
	for _, dir := range w.GitDirs {
		w.addGitDir(dir, w.Project, true)
	}
	for _, path := range w.Extra {
		w.track(path, plain, true)
	}
	for _, path := range w.Absent {
		w.track(path, absent, true)
	}
	w.sweep = newSweep(w.Options)
	start := time.Now()
	for _, path := range w.sweep.run(func() bool { return w.closing.Load() || time.Since(start) > surveyTime }) {
		w.found(path, true)
	}
	if len(w.sweep.skipped) > 0 && !w.closing.Load() && w.Notice != nil {
		w.Notice(fmt.Sprintf("%s is too large to search in %v, so repositories deep inside it are not protected", w.Project, surveyTime))
	}
}

// track starts to watch a path. Unless it is trusted, whatever is there now counts as a change.
func (w *Watch) track(path string, kind kind, trusted bool) {
	if w.items[path] != nil || !w.Writable(path) {
		return
	}
	it := &item{Kind: kind, Mount: trusted && kind != absent}
	w.items[path] = it
	w.journal.stale = true
	if !trusted {
		return
	}
	it.Files = snapshot(path, nil)
	w.trackLinks(path)
}

// trackLinks also watches where the links in a trusted path lead, since that is what runs.
func (w *Watch) trackLinks(path string) {
	it := w.items[path]
	if it.Kind == absent {
		return
	}
	if real := grant.RealPath(path); real != path {
		it.Alias = filepath.Dir(path) != grant.RealPath(filepath.Dir(path))
		w.track(real, it.Kind, true)
	}
	for name, file := range it.Files {
		if real := grant.RealPath(filepath.Join(path, name)); file.Link != "" && name != "." && !grant.Within(w.Project, real) {
			w.track(real, plain, true)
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
	if !grant.Within(path, w.Project) && !slices.ContainsFunc(w.Roots, func(root string) bool { return grant.Within(path, root) }) {
		return false
	}
	// A repository that does not exist yet.
	_, inside, ok := strings.Cut(grant.Fold(filepath.ToSlash(path))+"/", "/.git/")
	first, _, _ := strings.Cut(inside, "/")
	return ok && (inside == "" || slices.Contains([]string{"config", "config.worktree", "commondir", "hooks"}, first))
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
			w.accept(watched, it, snapshot(watched, it.Files), true)
		}
	}
	if dir, _, ok := strings.Cut(path+"/", "/.git/"); ok {
		w.found(dir+"/.git", true)
	}
	w.journal.save(w)
	return err
}

// Before is called before a command starts. It returns the paths to mount read-only.
// Lingering says whether an earlier command's descendants still run.
func (w *Watch) Before(lingering, mounts bool) (protect []string, undone []Change) {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == 0 {
		w.check()
		w.exposed = lingering
		if time.Since(w.lastEnd) > pause {
			w.look(afterPause)
		}
	}
	w.running++
	w.exposed = true
	w.journal.save(w)
	for path, it := range w.items {
		it.Mounted = mounts && it.Mount && !it.Alias && len(it.Files) > 0
		if it.Mounted {
			protect = append(protect, path)
		}
	}
	slices.Sort(protect)
	return protect, w.takeReported()
}

// After is called when a command has ended.
func (w *Watch) After(lingering bool) []Change {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running--
	w.sweep.exposed = true
	w.lastEnd = time.Now()
	w.look(afterCommand)
	w.check()
	w.exposed = lingering || w.running > 0
	w.journal.save(w)
	return w.takeReported()
}

// Close makes the last check. Every program must have ended.
func (w *Watch) Close(lingered bool) []Change {
	w.closing.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.journal.file == nil && !w.exposed && (w.sweep == nil || !w.sweep.exposed) {
		return w.takeReported() // no program ever ran
	}
	w.exposed = w.exposed || lingered
	if w.exposed || w.sweep.exposed {
		w.look(everything)
		w.check()
	}
	w.sweep.closed = true
	w.journal.remove()
	return w.takeReported()
}

// check compares every item with its snapshot.
func (w *Watch) check() {
	for path, it := range w.items {
		w.checkItem(path, it, w.exposed)
	}
}

func (w *Watch) checkItem(path string, it *item, exposed bool) {
	if top := it.Files["."]; it.Mounted && top.Mode.IsDir() && top.stamp == stampAt(path) {
		return // only the user can have changed what is in it
	}
	if it.Kind == absent && (len(it.Files) > 0 || !exposed) {
		if _, err := os.Lstat(path); err == nil && len(it.Files) == 0 {
			it.Files = files{".": {}}
			w.journal.stale = true // the user made it, and now the kernel can hold it
		}
		return
	}
	now := snapshot(path, it.Files)
	switch {
	case now.identical(it.Files):
	case now.equal(it.Files):
		it.Files = now
	case !exposed || it.Mounted:
		w.accept(path, it, now, true)
	case w.harmless(path, it, now):
		w.accept(path, it, now, false)
	default:
		w.reported = append(w.reported, w.undo(path, it))
		it.Files = snapshot(path, nil)
	}
}

func (w *Watch) accept(path string, it *item, now files, byUser bool) {
	w.journal.stale = true
	// What a program made is its own to change and remove, as long as it stays harmless.
	it.Mount = it.Kind != absent && (byUser || it.Mount && len(it.Files) > 0)
	it.Files = now
	if !byUser {
		return
	}
	w.trackLinks(path)
	if it.Kind == gitConfig {
		w.followConfig(filepath.Dir(path), "")
	}
}
