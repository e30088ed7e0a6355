package index

import (
	"crypto/sha1"
	"crypto/sha256"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// Locate finds the git directories of a work tree.
func Locate(top string) gitfile.Dirs {
	const maxPointer = 8 << 10
	return gitfile.Locate(top, func(file string) []byte { return nolinks.ReadStart(grant.RealPath(file), maxPointer) })
}

// Read reads the index in a git directory, given by its real path. It also returns the size of the index's ids.
func Read(gitDir string) (index Index, idSize int, err error) {
	dir := gitdir.Dir{Path: gitDir}
	data, err := dir.Read("index")
	if err != nil {
		return Index{}, 0, err
	}
	// The index does not say which hash it uses, but it parses with only one.
	if index, err := Parse(data, sha1.Size, dir.Read); err == nil {
		return index, sha1.Size, nil
	}
	index, err = Parse(data, sha256.Size, dir.Read)
	return index, sha256.Size, err
}

// Tracks reports whether the index has a path, or anything below it.
func (index Index) Tracks(path string) bool {
	below := index.from(path + "/")
	return len(index.Stages(path)) > 0 || (len(below) > 0 && strings.HasPrefix(below[0].Path, path+"/"))
}

// SkipInWorkTree has git take some entries' files to be as they are staged, without looking for them.
// It reports whether that has changed any entry.
func (index Index) SkipInWorkTree(skips func(path string) bool) (changed bool) {
	for i, entry := range index.Entries {
		if entry.Flags&skipWorkTree == 0 && entry.stage() == 0 && skips(entry.Path) {
			index.Entries[i].Flags |= skipWorkTree
			changed = true
		}
	}
	return changed
}
