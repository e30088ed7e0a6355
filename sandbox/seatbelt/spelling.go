package seatbelt

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// asStored returns a policy with its paths as the disk spells them.
// That is how the kernel sees them, however a rule was typed.
func asStored(policy *sandbox.Policy) *sandbox.Policy {
	stored := *policy
	stored.Regions = slices.Clone(policy.Regions)
	known := spellings{}
	for i := range stored.Regions {
		stored.Regions[i].Path = known.of(stored.Regions[i].Path)
	}
	slices.SortStableFunc(stored.Regions, func(a, b grant.Region) int { return len(a.Path) - len(b.Path) })
	return &stored
}

// spellings remembers how the disk spells each path, since the paths share most of their directories.
type spellings map[string]string

func (known spellings) of(path string) string {
	if filepath.Dir(path) == path {
		return path
	}
	if known[path] == "" {
		dir := known.of(filepath.Dir(path))
		known[path] = filepath.Join(dir, storedName(dir, path))
	}
	return known[path]
}

// storedName returns the name under which dir lists the file at path.
func storedName(dir, path string) string {
	name := filepath.Base(path)
	file, err := os.Lstat(path)
	if err != nil {
		return name
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if grant.Fold(entry.Name()) != grant.Fold(name) {
			continue
		}
		if other, err := entry.Info(); err == nil && os.SameFile(file, other) {
			name = entry.Name()
		}
	}
	return name
}
