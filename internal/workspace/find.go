package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sahilm/fuzzy"

	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/ral/value"
)

// listTree gives what is below a directory, in the order of a sorted listing.
func listTree(c call, opts walk.Options, name string) (files []walk.File, err error) {
	info, err := stat(c.Context(), c.World(), c.Path(name))
	if err == nil && !info.IsDir() {
		err = errors.New("not a directory")
	}
	var mu sync.Mutex
	if err == nil {
		err = walk.Files(c.Context(), c.World(), c.Path(name), opts, func(f walk.File) error {
			mu.Lock()
			defer mu.Unlock()
			files = append(files, f)
			if len(files) > maxHits {
				return errors.New("it holds over a million files; name a directory in it")
			}
			return nil
		})
	}
	if err != nil {
		return nil, pathError(name, err)
	}
	slices.SortFunc(files, func(a, b walk.File) int { return walk.Compare(a.Rel, b.Rel) })
	return files, nil
}

// exploreDir lists a tree to a depth. Directories end in a slash.
func exploreDir(c call, opts walk.Options, depth int64, name string) (value.Value, error) {
	if depth < 1 {
		return nil, errors.New("the depth must be at least 1, which lists the directory itself")
	}
	opts.Others = true
	opts.Depth = int(min(depth, 1<<20))
	files, err := listTree(c, opts, name)
	items := make([]value.Value, len(files))
	for i, f := range files {
		shown := path.Join(filepath.ToSlash(name), f.Rel)
		if f.Dir {
			shown += "/"
		}
		items[i] = value.String(shown)
	}
	return value.NewList(items), err
}

// findFiles ranks the files whose path has the letters of each of the query's words, in order.
func findFiles(c call, opts walk.Options, query, name string) (value.Value, error) {
	const most = 50
	words := strings.Fields(query)
	if len(words) == 0 {
		return nil, errors.New("the query is empty; to list files, use explore-dir")
	}
	opts.Others = true
	files, err := listTree(c, opts, name)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, f := range files {
		if !f.Dir {
			paths = append(paths, f.Rel)
		}
	}
	scores := map[string]int{}
	for _, word := range words {
		matches := fuzzy.FindNoSort(word, paths)
		paths = paths[:0]
		for _, m := range matches {
			paths = append(paths, m.Str)
			scores[m.Str] += closeness(word, m)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Or(scores[b]-scores[a], len(a)-len(b)) })
	if len(paths) > most {
		c.Note(fmt.Sprintf("these are the best %d of %d matches", most, len(paths)))
	} else if len(paths) == 0 && strings.ContainsAny(query, "*?[") {
		c.Note("nothing matched; the query is letters of a name, and a pattern is for glob")
	}
	var items []value.Value
	for _, p := range paths[:min(len(paths), most)] {
		items = append(items, value.String(path.Join(filepath.ToSlash(name), p)))
	}
	return value.NewList(items), nil
}

// closeness puts a word found whole above any scattering of its letters, and one in the file's own name above that.
func closeness(word string, m fuzzy.Match) int {
	const tier = 1 << 20
	word = strings.ToLower(word)
	whole := strings.ToLower(m.Str)
	switch base := path.Base(whole); {
	case strings.HasSuffix("/"+whole, "/"+word), strings.HasSuffix("/"+strings.TrimSuffix(whole, path.Ext(base)), "/"+word):
		return 4 * tier
	case strings.HasPrefix(base, word):
		return 3 * tier
	case strings.Contains(base, word):
		return 2 * tier
	case strings.Contains(whole, word):
		return tier
	}
	return min(m.Score, tier-1)
}
