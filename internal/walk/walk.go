// Package walk visits a tree's files in parallel, through a World, leaving out
// what git would ignore.
package walk

import (
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/sandbox/world"
)

// Options say what a walk leaves out. A .git directory always is.
type Options struct {
	All    bool // also visit hidden and ignored entries
	Others bool // also visit directories and symbolic links
	Depth  int  // if not 0, go only so many names below the root

	// Home and ConfigHome locate the user's own git ignore rules.
	Home, ConfigHome string

	// Unreadable is told, concurrently, of each directory below the root that could not be listed.
	Unreadable func(path string, err error)
}

// A File is a regular file, unless others were asked for. Symbolic links below the root are not followed.
type File struct {
	Path string // absolute
	Rel  string // below the root, with slashes
	Dir  bool
}

// Files calls visit for each file below the directory root, from several
// goroutines and in no order. The first error ends the walk.
func Files(ctx context.Context, w world.World, root string, opts Options, visit func(File) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	wk := &walker{world: w, opts: opts, visit: visit}
	wk.changed.L = &wk.mu
	top := task{File: File{Path: root, Dir: true}}
	if !opts.All {
		top.rules, top.inRepo = wk.rulesAbove(ctx, root)
	}
	found, err := wk.list(ctx, top)
	if err != nil {
		return err
	}
	wk.stack = found
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() { wk.work(ctx, stop) })
	}
	workers.Wait()
	return context.Cause(ctx)
}

// Beyond this, workers mostly wait for the kernel's locks.
const maxWorkers = 12

// A task is a file to visit or a directory to list.
type task struct {
	File
	rules  *rules
	inRepo string // the directory as the rules name it
}

type walker struct {
	world world.World
	opts  Options
	visit func(File) error

	mu      sync.Mutex
	changed sync.Cond
	stack   []task
	busy    int // workers that may yet add to the stack
}

func (wk *walker) work(ctx context.Context, stop context.CancelCauseFunc) {
	for {
		t, ok := wk.take()
		if !ok {
			return
		}
		var found []task
		var err error
		if ctx.Err() == nil && (!t.Dir || wk.opts.Others) {
			if err := wk.visit(t.File); err != nil {
				stop(err)
			}
		}
		if ctx.Err() == nil && t.Dir && strings.Count(t.Rel, "/")+1 != wk.opts.Depth {
			found, err = wk.list(ctx, t)
			if err != nil && wk.opts.Unreadable != nil {
				wk.opts.Unreadable(t.Path, err)
			}
		}
		wk.finish(found)
	}
}

func (wk *walker) take() (task, bool) {
	wk.mu.Lock()
	defer wk.mu.Unlock()
	for len(wk.stack) == 0 {
		if wk.busy == 0 {
			return task{}, false
		}
		wk.changed.Wait()
	}
	t := wk.stack[len(wk.stack)-1]
	wk.stack = wk.stack[:len(wk.stack)-1]
	wk.busy++
	return t, true
}

func (wk *walker) finish(found []task) {
	wk.mu.Lock()
	defer wk.mu.Unlock()
	wk.stack = append(wk.stack, found...)
	wk.busy--
	if wk.busy == 0 || len(found) > 0 {
		wk.changed.Broadcast()
	}
}

// list returns the entries of a directory that the walk goes on to.
func (wk *walker) list(ctx context.Context, dir task) ([]task, error) {
	f, err := wk.world.Open(ctx, dir.Path)
	if err != nil {
		return nil, err
	}
	entries, err := f.ReadDir(-1)
	f.Close()
	if err != nil {
		return nil, err
	}
	if !wk.opts.All {
		dir.rules, dir.inRepo = wk.rulesIn(ctx, dir, entries)
	}
	found := make([]task, 0, len(entries))
	// Not cleaned: after a symbolic link, ".." does not undo the name before it.
	parent := strings.TrimSuffix(dir.Path, string(filepath.Separator)) + string(filepath.Separator)
	for _, e := range entries {
		name := e.Name()
		wanted := e.IsDir() || e.Type().IsRegular() || wk.opts.Others && e.Type() == fs.ModeSymlink
		if !wanted || name == ".git" || !wk.opts.All && strings.HasPrefix(name, ".") {
			continue
		}
		t := task{rules: dir.rules}
		if e.IsDir() || t.rules != nil {
			t.inRepo = below(dir.inRepo, name)
		}
		if t.rules.ignores(t.inRepo, e.IsDir()) {
			continue
		}
		t.File = File{Path: parent + name, Rel: below(dir.Rel, name), Dir: e.IsDir()}
		found = append(found, t)
	}
	return found, nil
}

func below(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func has(entries []fs.DirEntry, name string) bool {
	for _, e := range entries {
		if e.Name() == name {
			return true
		}
	}
	return false
}

// Compare orders slash-separated paths as a sorted, depth-first listing does.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}
