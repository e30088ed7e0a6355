package secret

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/walk"
)

const (
	// dotenvDepth is how many folders below a project's root .env files are looked for.
	dotenvDepth   = 4
	maxDotenvSize = 1 << 20

	// Refresh always checks this many folders, the shallowest first. It checks the others too, unless that
	// would take more than one part in refreshShare of the time. Only a model that answers at once gets there.
	alwaysChecked = 100
	refreshShare  = 20
)

// A folder is one that is searched for .env files.
type folder struct {
	path  string
	depth int

	// These are from the last time that it was listed.
	stamp   filestamp.Stamp
	dotenvs []*dotenvFile
}

// A dotenvFile is a .env file, with the stamp that it had when it was last read.
type dotenvFile struct {
	path  string
	stamp filestamp.Stamp
}

// A projectSearch has the folders that have been searched, so that a later change to them can be found cheaply.
type projectSearch struct {
	mu      sync.Mutex
	folders []*folder // the shallowest first
	byPath  map[string]*folder
	started time.Time
	// spent is how long Refresh has taken in all.
	spent time.Duration
}

// AddProject hides the credentials in the .env files of a project, and of the working directory in it.
// It stops early if ctx ends.
func (r *Redactor) AddProject(ctx context.Context, root, dir string) {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	if search.byPath == nil {
		search.byPath = map[string]*folder{}
		search.started = time.Now()
	}
	r.searchFrom(ctx, []*folder{{path: root}})
	if search.byPath[dir] == nil {
		r.searchFrom(ctx, []*folder{{path: dir, depth: dotenvDepth}})
	}
}

// Refresh hides what has been added to those .env files since, and the credentials in any new ones.
func (r *Redactor) Refresh() {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	start := time.Now()
	hasTime := search.spent <= start.Sub(search.started)/refreshShare

	var changed []*folder
	for i, f := range search.folders {
		if (hasTime || i < alwaysChecked) && f.mayHaveChanged() {
			changed = append(changed, f)
			continue
		}
		for _, file := range f.dotenvs {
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

// list reads the .env files of one folder, and returns the folders in it that are worth a search.
func (r *Redactor) list(f *folder) (below []*folder) {
	dir, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	if info, err := dir.Stat(); err == nil {
		f.stamp = filestamp.Of(info).Settled()
	}

	f.dotenvs = nil
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case entry.IsDir() && f.depth < dotenvDepth && !isSkipped(name):
			below = append(below, &folder{path: filepath.Join(f.path, name), depth: f.depth + 1})
		case !entry.IsDir() && isDotenv(name):
			file := &dotenvFile{path: filepath.Join(f.path, name)}
			f.dotenvs = append(f.dotenvs, file)
			r.addIfChanged(file)
		}
	}
	return below
}

// isSkipped reports whether a folder is hidden, or holds other people's code or build output.
func isSkipped(name string) bool {
	return name[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "target", "venv"}, name)
}

// isDotenv leaves out the templates that are committed with placeholders.
func isDotenv(name string) bool {
	isTemplate := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
	return !isTemplate && (strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env"))
}

// addIfChanged hides the credentials in a .env file, unless it is sure to be as it was when last read.
func (r *Redactor) addIfChanged(file *dotenvFile) {
	info, err := os.Stat(file.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxDotenvSize {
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
	r.AddDotenv(content)
}
