package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sahilm/fuzzy"

	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

var errTooManyFiles = errors.New("it holds over a million files; name a directory in it")

// collectFiles returns what is below a directory, in the order of a sorted listing.
// If there are more than limit entries, it returns that many of them, and errTooManyFiles.
func collectFiles(ctx context.Context, w world.World, dir string, opts walk.Options, limit int) ([]walk.File, error) {
	var mu sync.Mutex
	var files []walk.File
	err := walk.Files(ctx, w, dir, opts, func(f walk.File) error {
		mu.Lock()
		defer mu.Unlock()
		if len(files) == limit {
			return errTooManyFiles
		}
		files = append(files, f)
		return nil
	})
	slices.SortFunc(files, func(a, b walk.File) int { return walk.Compare(a.Rel, b.Rel) })
	return files, err
}

// listTree is collectFiles for a directory that a call has named.
func listTree(c call, opts walk.Options, name string) ([]walk.File, error) {
	info, err := stat(c.Context(), c.World(), c.Path(name))
	if err != nil {
		return nil, pathError(name, err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: not a directory", name)
	}
	var leftOut atomic.Pointer[world.Denial]
	opts.Unreadable = func(_ string, err error) {
		if denial, ok := errors.AsType[*world.Denial](err); ok {
			leftOut.Store(denial)
		}
	}
	files, err := collectFiles(c.Context(), c.World(), c.Path(name), opts, maxResults)
	if err != nil {
		return nil, pathError(name, err)
	}
	if denial := leftOut.Load(); denial != nil {
		c.Note("what may not be read is left out, such as this: " + denial.Message)
	}
	return files, nil
}

// shownPath returns the path of a file below a directory that the call named, starting as the call wrote it.
func shownPath(dir, rel string) string { return path.Join(filepath.ToSlash(dir), rel) }

// Files lists the files and directories below dir that are not hidden or ignored, up to a
// limit. Directories end in a slash.
func (ws *Workspace) Files(ctx context.Context, dir string) (paths []string) {
	const limit = 200_000
	opts := ws.walkOptions()
	opts.Others = true
	files, _ := collectFiles(ctx, ws.opts.World, dir, opts, limit) // part of the list is still of use
	for _, f := range files {
		if f.Dir {
			f.Rel += "/"
		}
		paths = append(paths, f.Rel)
	}
	return paths
}

// exploreDir lists a tree to a depth. Directories end in a slash.
func (ws *Workspace) exploreDir(c call, depth int64, name string) (value.Value, error) {
	if depth < 1 {
		return nil, errors.New("the depth must be at least 1, which lists the directory itself")
	}
	opts := ws.walkOptions()
	opts.Others = true
	opts.Depth = int(min(depth, math.MaxInt32))
	files, err := listTree(c, opts, name)
	if err != nil {
		return nil, err
	}
	items := make([]value.Value, len(files))
	for i, f := range files {
		shown := shownPath(name, f.Rel)
		if f.Dir {
			shown += "/"
		}
		items[i] = value.String(shown)
	}
	return value.NewList(items), nil
}

// findFiles returns the files below a directory that match a query best.
func (ws *Workspace) findFiles(c call, query, name string) (value.Value, error) {
	const maxShown = 50
	words := strings.Fields(query)
	if len(words) == 0 {
		return nil, errors.New("the query is empty; to list files, use explore-dir")
	}
	opts := ws.walkOptions()
	opts.Others = true
	files, err := listTree(c, opts, name)
	if err != nil {
		return nil, err
	}

	paths := rankFiles(c.Context(), files, words)
	if err := c.Poll(); err != nil {
		return nil, err
	}
	if len(paths) > maxShown {
		c.Note(fmt.Sprintf("these are the best %d of %d matches", maxShown, len(paths)))
		paths = paths[:maxShown]
	}
	if len(paths) == 0 && strings.ContainsAny(query, "*?[") {
		c.Note("nothing matched; the query is letters of a name, and a pattern is for glob")
	}
	var items []value.Value
	for _, rel := range paths {
		items = append(items, value.String(shownPath(name, rel)))
	}
	return value.NewList(items), nil
}

// rankFiles returns the paths of the files that have the letters of each word in order, the best match first.
// It gives up if ctx ends.
func rankFiles(ctx context.Context, files []walk.File, words []string) (paths []string) {
	for _, f := range files {
		if !f.Dir {
			paths = append(paths, f.Rel)
		}
	}
	scores := map[string]int{}
	for _, word := range words {
		if ctx.Err() != nil {
			return nil
		}
		matches := fuzzy.FindNoSort(word, paths)
		paths = paths[:0]
		for _, match := range matches {
			paths = append(paths, match.Str)
			scores[match.Str] += matchScore(word, match)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Or(scores[b]-scores[a], len(a)-len(b)) })
	return paths
}

// matchScore puts a word found whole above any scattering of its letters, and one in the file's own name above that.
func matchScore(word string, match fuzzy.Match) int {
	const tier = 1 << 20
	word = strings.ToLower(word)
	file := strings.ToLower(match.Str)
	base := path.Base(file)
	endsInWord := func(name string) bool { return strings.HasSuffix("/"+name, "/"+word) }
	switch {
	case endsInWord(file), endsInWord(strings.TrimSuffix(file, path.Ext(base))):
		return 4 * tier
	case strings.HasPrefix(base, word):
		return 3 * tier
	case strings.Contains(base, word):
		return 2 * tier
	case strings.Contains(file, word):
		return tier
	}
	return min(match.Score, tier-1)
}
