package protect

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
)

// These are the most directories that are searched for repositories while the caller waits.
// A larger project is searched in the background.
const (
	afterCommand = 64
	afterPause   = 2000 // before a command that follows a pause, in which the user may have made a repository
	everything   = math.MaxInt
)

const (
	pause = 200 * time.Millisecond
	// restFactor is how many times longer than its last pass a sweep in the background rests.
	restFactor = 19
)

// A sweep finds the repositories in a project. It reads a directory again only if that has changed.
type sweep struct {
	dirs map[string]filestamp.Stamp // each known directory, as it was when it was last read
	// skipped are the directories that the first pass had no time for.
	skipped map[string]bool

	// The watch's lock guards the rest.
	exposed   bool          // a program may have run since the last pass began
	scheduled bool          // a pass in the background is waiting for its time
	running   chan struct{} // not nil during a pass in the background, and closed at its end
	restUntil time.Time     // no pass starts in the background before this
	closed    bool
}

// newSweep starts from the project, and from its repository, which has those of its submodules and other work trees.
func newSweep(o Options) *sweep {
	s := &sweep{dirs: map[string]filestamp.Stamp{}, skipped: map[string]bool{}}
	for _, dir := range append([]string{o.Project}, o.GitDirs...) {
		if dir != "" {
			s.dirs[dir] = filestamp.Stamp{}
		}
	}
	return s
}

func never() bool { return false }

// run returns the .git entries and bare repositories in the directories that changed.
// It goes from the top down, and leaves the rest for good when it is told to give up.
func (s *sweep) run(giveUp func() bool) (found []string) {
	walk.BreadthFirst(slices.Collect(maps.Keys(s.dirs)), func(dir string) []string {
		if giveUp() {
			s.skipped[dir] = true
			delete(s.dirs, dir)
			return nil
		}
		entries, changed := s.readIfChanged(dir)
		if !changed {
			return nil
		}
		repositories, newDirs := s.examine(dir, entries)
		found = append(found, repositories...)
		return newDirs
	})
	slices.SortFunc(found, func(a, b string) int { return len(a) - len(b) }) // a repository before its work trees
	return found
}

// readIfChanged lists a directory, unless it is gone or is as it was at the last pass.
func (s *sweep) readIfChanged(dir string) (entries []fs.DirEntry, changed bool) {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		delete(s.dirs, dir)
		return nil, false
	}
	now := filestamp.Of(info)
	if now == s.dirs[dir] {
		return nil, false
	}
	s.dirs[dir] = now.Settled()
	entries = list(dir)

	const mayRead, mayEnter = 0o400, 0o100
	if entries == nil && info.Mode()&(mayRead|mayEnter) == mayEnter {
		entries = listClosed(dir, info.Mode())
		s.dirs[dir] = filestamp.At(dir) // which listClosed has changed
	}
	return entries, true
}

// examine returns the repositories that a directory is or has, and its subdirectories that are new to the sweep.
func (s *sweep) examine(dir string, entries []fs.DirEntry) (repositories, newDirs []string) {
	isRepository := hasRepositoryLayout(entries)
	if isRepository || filepath.Base(dir) == ".git" {
		repositories = append(repositories, dir)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			if strings.EqualFold(entry.Name(), ".git") {
				repositories = append(repositories, filepath.Join(dir, entry.Name()))
			}
			continue
		}
		path := filepath.Join(dir, entry.Name())
		_, known := s.dirs[path]
		if known || s.skipped[path] || (isRepository && holdsOnlyGitData(dir, entry.Name())) {
			continue
		}
		s.dirs[path] = filestamp.Stamp{}
		newDirs = append(newDirs, path)
	}
	return repositories, newDirs
}

// hasRepositoryLayout reports whether git would take a directory with these entries for a repository.
func hasRepositoryLayout(entries []fs.DirEntry) bool {
	if !walk.Has(entries, "HEAD") {
		return false
	}
	return walk.Has(entries, "commondir") || (walk.Has(entries, "objects") && walk.Has(entries, "refs"))
}

// holdsOnlyGitData reports whether a subdirectory of a repository need not be searched for others.
func holdsOnlyGitData(repository, name string) bool {
	if filepath.Base(repository) == ".git" {
		return name != "modules" && name != "worktrees"
	}
	return name == "objects" || name == "refs" || name == "logs"
}

func list(dir string) []fs.DirEntry {
	file, err := os.OpenFile(dir, nolinks.ReadEntry, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(-1)
	return entries
}

// listClosed lists a directory that its owner may enter but not read. Git could still find a repository in it.
func listClosed(dir string, mode fs.FileMode) []fs.DirEntry {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return nil
	}
	defer parent.Close()
	if grant.RealPath(dir) != dir || parent.Chmod(filepath.Base(dir), mode|0o400) != nil {
		return nil
	}
	defer parent.Chmod(filepath.Base(dir), mode)
	return list(dir)
}

// findRepositories searches for new repositories, and watches them. In a project of more directories than
// limit it does so in the background, for a twentieth of the time at most.
func (w *Watch) findRepositories(limit int) {
	s := w.sweep
	for limit == everything && s.running != nil {
		running := s.running
		w.mu.Unlock()
		<-running
		w.mu.Lock()
	}
	s.exposed = s.exposed || w.exposed
	if s.running != nil {
		return
	}
	if len(s.dirs) > limit {
		if s.exposed && !s.scheduled {
			s.scheduled = true
			time.AfterFunc(time.Until(s.restUntil), w.findInBackground)
		}
		return
	}

	origin := byUser
	if s.exposed {
		origin = byProgram
	}
	for _, path := range s.run(never) {
		w.addRepository(path, origin)
	}
	s.exposed = false
}

// findInBackground makes one pass without holding the watch's lock, so that commands need not wait for it.
func (w *Watch) findInBackground() {
	w.mu.Lock()
	s := w.sweep
	s.scheduled = false
	if s.closed {
		w.mu.Unlock()
		return
	}
	s.running = make(chan struct{})
	s.exposed = false
	w.mu.Unlock()

	start := time.Now()
	found := s.run(never)

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range found {
		w.addRepository(path, byProgram)
	}
	close(s.running)
	s.running = nil
	s.restUntil = time.Now().Add(restFactor * time.Since(start))
	if s.exposed {
		w.findRepositories(0) // schedules the next pass
	}
	w.saveJournalOrWarn()
}
