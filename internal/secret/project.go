package secret

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/walk/ignore"
)

const (
	// searchDepth is how many folders below a project's root are searched. Folders of settings do not count.
	searchDepth = 4
	maxFileSize = 1 << 20

	// Refresh always checks this many folders, the shallowest first. It checks the others too, unless that
	// would take more than one part in refreshShare of the time. Only a model that answers at once gets there.
	alwaysChecked = 100
	refreshShare  = 20
)

// A folder is one that is searched for files with credentials.
type folder struct {
	path  string
	depth int
	// inherited is the rules of the ignore files above it.
	inherited ignore.Scope
	isIgnored bool

	// These are from the last time that it was listed.
	stamp filestamp.Stamp
	files []*settingsFile
}

// A settingsFile is a file that may hold credentials, with the stamp that it had when it was last read.
type settingsFile struct {
	path  string
	stamp filestamp.Stamp
}

// A projectSearch has the folders that have been searched, so that a later change to them can be found cheaply.
type projectSearch struct {
	mu      sync.Mutex
	folders []*folder // the shallowest first
	byPath  map[string]*folder
	logins  []*settingsFile // the user's own, outside any project
	started time.Time
	// spent is how long Refresh has taken in all.
	spent time.Duration
}

// AddProject hides the credentials in a project, and in the working directory in it: those in .env files and their
// like, and in any file of settings that git ignores.
// It stops early if ctx ends.
func (r *Redactor) AddProject(ctx context.Context, root, dir string) {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	if search.byPath == nil {
		search.byPath = map[string]*folder{}
		search.started = time.Now()
	}
	excludes := nolinks.ReadStart(filepath.Join(root, ".git", "info", "exclude"), maxFileSize)
	r.searchFrom(ctx, []*folder{{path: root, inherited: ignore.Scope{}.With(excludes)}})
	if search.byPath[dir] == nil {
		r.searchFrom(ctx, []*folder{{path: dir, depth: searchDepth}})
	}
}

// Refresh hides what has been added to those files since, and the credentials in any new ones.
func (r *Redactor) Refresh() {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	start := time.Now()
	hasTime := search.spent <= start.Sub(search.started)/refreshShare

	for _, file := range search.logins {
		r.addIfChanged(file)
	}
	var changed []*folder
	for i, f := range search.folders {
		if (hasTime || i < alwaysChecked) && f.mayHaveChanged() {
			changed = append(changed, f)
			continue
		}
		for _, file := range f.files {
			r.addIfChanged(file)
		}
	}
	var added []*folder
	for _, f := range changed {
		added = append(added, slices.DeleteFunc(r.list(f), search.has)...)
	}
	r.searchFrom(context.Background(), added)
	search.spent += time.Since(start)
}

func (s *projectSearch) has(f *folder) bool { return s.byPath[f.path] != nil }

// mayHaveChanged is also true of a folder that was listed so soon after a change that another could share its time.
func (f *folder) mayHaveChanged() bool {
	info, err := os.Stat(f.path)
	return err == nil && filestamp.Of(info) != f.stamp
}

// searchFrom lists some folders and those below them, and remembers each. The caller holds the search's lock.
func (r *Redactor) searchFrom(ctx context.Context, start []*folder) {
	if len(start) == 0 {
		return
	}
	search := &r.search
	var adding sync.Mutex
	walk.Parallel(start, func(f *folder) []*folder {
		if ctx.Err() != nil {
			return nil
		}
		below := r.list(f)
		adding.Lock()
		defer adding.Unlock()
		if !search.has(f) {
			search.byPath[f.path] = f
			search.folders = append(search.folders, f)
		}
		return below
	})
	slices.SortFunc(search.folders, func(a, b *folder) int { return cmp.Compare(a.depth, b.depth) })
}

// list reads the files of one folder that may hold credentials, and returns the folders in it that are worth a search.
func (r *Redactor) list(f *folder) (below []*folder) {
	dir, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	if info, err := dir.Stat(); err == nil {
		f.stamp = filestamp.Of(info).Settled()
	}

	entries, _ := dir.ReadDir(-1)
	scope := f.inherited
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == ".gitignore" }) {
		scope = scope.With(nolinks.ReadStart(filepath.Join(f.path, ".gitignore"), maxFileSize))
	}
	f.files = nil
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case entry.IsDir() && !isSkipped(name) && (f.depth < searchDepth || isSettingsFolder(name)):
			below = append(below, f.child(name, scope))
		case !entry.IsDir() && f.isWorthReading(name, scope):
			file := &settingsFile{path: filepath.Join(f.path, name)}
			f.files = append(f.files, file)
			r.addIfChanged(file)
		}
	}
	return below
}

func (f *folder) child(name string, scope ignore.Scope) *folder {
	child := &folder{path: filepath.Join(f.path, name), depth: f.depth, inherited: scope.Below(name)}
	child.isIgnored = f.isIgnored || scope.Ignores(name, true)
	if !isSettingsFolder(name) {
		child.depth++
	}
	return child
}

// isWorthReading passes over most files in an ignored folder, which may be thousands that a build has made.
func (f *folder) isWorthReading(name string, scope ignore.Scope) bool {
	switch {
	case isSecretFile(name):
		return true
	case !mayHoldSettings(name):
		return false
	case f.isIgnored:
		return isSettingsFolder(filepath.Base(f.path)) && !isTemplate(name)
	}
	return scope.Ignores(name, false) && !isTemplate(name)
}

// addIfChanged hides the credentials in a file, unless it is sure to be as it was when last read.
func (r *Redactor) addIfChanged(file *settingsFile) {
	info, err := os.Stat(file.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return
	}
	stamp := filestamp.Of(info)
	if stamp == file.stamp {
		return
	}

	settled := stamp.Settled()
	content, err := os.ReadFile(file.path)
	if err == nil {
		file.stamp = settled
	}
	r.AddFile(file.path, content)
}
