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
)

// How many directories are looked over while the caller waits: after a command, and
// before one that follows a pause in which the user may have made a repository.
const (
	afterCommand = 64
	afterPause   = 2000
	pause        = 200 * time.Millisecond
)

// A sweep finds the repositories in a project. It reads a directory again only if that has changed.
type sweep struct {
	dirs map[string]stamp
	// skipped are the directories that the first pass had no time for.
	skipped map[string]bool

	// The watch's lock guards the rest.
	exposed bool // a program may have run since the last pass began
	busy    chan struct{}
	rest    time.Time // no pass starts in the background before this
	waiting bool
	closed  bool
}

// newSweep starts from the project, and from its repository, which has those of its submodules and other work trees.
func newSweep(o Options) *sweep {
	s := &sweep{dirs: map[string]stamp{}, skipped: map[string]bool{}}
	for _, dir := range append([]string{o.Project}, o.GitDirs...) {
		if dir != "" {
			s.dirs[dir] = stamp{}
		}
	}
	return s
}

func never() bool { return false }

// run returns the .git entries and bare repositories in the directories that changed.
// It goes from the top down, and leaves the rest for good when it is told to give up.
func (s *sweep) run(giveUp func() bool) (found []string) {
	for queue := slices.Collect(maps.Keys(s.dirs)); len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if giveUp() {
			s.skipped[dir] = true
			delete(s.dirs, dir)
			continue
		}
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() {
			delete(s.dirs, dir)
			continue
		}
		now, _ := stampOf(info)
		if now == s.dirs[dir] {
			continue
		}
		s.dirs[dir] = settled(now)
		entries := list(dir)
		if info.Mode()&0o500 == 0o100 && entries == nil {
			entries = listClosed(dir, info.Mode())
			s.dirs[dir] = stampAt(dir)
		}
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
		}
		repository := has("HEAD") && (has("objects") && has("refs") || has("commondir"))
		if repository || filepath.Base(dir) == ".git" {
			found = append(found, dir)
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			_, known := s.dirs[path]
			switch {
			case !entry.IsDir() && strings.EqualFold(entry.Name(), ".git"):
				found = append(found, path)
			case !entry.IsDir() || known || s.skipped[path]:
			case repository && filepath.Base(dir) == ".git" && entry.Name() != "modules" && entry.Name() != "worktrees":
			case repository && (entry.Name() == "objects" || entry.Name() == "refs" || entry.Name() == "logs"):
			default:
				s.dirs[path] = stamp{}
				queue = append(queue, path)
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(a) - len(b) }) // a repository before its work trees
	return found
}

func list(dir string) []fs.DirEntry {
	file, err := os.OpenFile(dir, os.O_RDONLY|readSafely, 0)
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

// everything makes look wait, however large the project.
const everything = math.MaxInt

// look searches for new repositories. In a project of more directories than
// limit it does so in the background, for a twentieth of the time at most.
func (w *Watch) look(limit int) {
	s := w.sweep
	for limit == everything && s.busy != nil {
		busy := s.busy
		w.mu.Unlock()
		<-busy
		w.mu.Lock()
	}
	s.exposed = s.exposed || w.exposed
	if s.busy == nil && len(s.dirs) <= limit {
		for _, path := range s.run(never) {
			w.found(path, !s.exposed)
		}
		s.exposed = false
	} else if s.exposed && !s.waiting && s.busy == nil {
		s.waiting = true
		time.AfterFunc(time.Until(s.rest), w.lookInBackground)
	}
}

func (w *Watch) lookInBackground() {
	w.mu.Lock()
	s := w.sweep
	s.waiting = false
	if s.closed {
		w.mu.Unlock()
		return
	}
	s.busy = make(chan struct{})
	s.exposed = false
	w.mu.Unlock()

	start := time.Now()
	found := s.run(never)

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range found {
		w.found(path, false)
	}
	close(s.busy)
	s.busy = nil
	s.rest = time.Now().Add(19 * time.Since(start))
	if s.exposed {
		w.look(0)
	}
	w.journal.save(w)
}
