package gitundo

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

const indexFile = "index"

// Files lists the regular files that now make up a part, by their slash-separated paths below gitDir. It follows no
// symbolic link. Reading them in this order misses no ref that git is packing meanwhile.
//
// Some only give context. Remote-tracking refs show what had been pushed, and HEAD's log shows which commit the index
// was based on.
func Files(gitDir string, part Part) []string {
	dir := gitdir.Dir{Path: gitDir}
	var files []string
	add := func(name string, kind fs.FileMode) {
		if kind.IsRegular() && !strings.HasSuffix(name, ".lock") {
			files = append(files, name)
		}
	}

	names := []string{refs.Head, "packed-refs", "logs/" + refs.Stash}
	if part == Refs {
		dir.Walk("refs", add)
	} else {
		names = []string{refs.Head, indexFile, "logs/" + refs.Head}
		for _, entry := range dir.List(".") {
			if strings.HasPrefix(entry.Name(), index.SharedPrefix) {
				names = append(names, entry.Name())
			}
		}
	}
	for _, name := range names {
		if info, err := dir.Stat(name); err == nil {
			add(name, info.Mode())
		}
	}
	dir.Walk("reftable", add)
	return files
}

// read returns a file's content, or fs.ErrNotExist.
func (s Snapshot) read(name string) ([]byte, error) {
	if s[name] == nil {
		return nil, fs.ErrNotExist
	}
	return s[name]()
}

func (s Snapshot) source() refs.Source {
	return refs.Source{Names: slices.Collect(maps.Keys(s)), Read: s.read}
}
