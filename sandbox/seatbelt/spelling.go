package seatbelt

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// asStored returns a policy with its paths as the disk spells them, which is how the kernel sees them, however a rule was typed.
func asStored(policy *sandbox.Policy) *sandbox.Policy {
	stored, names := *policy, spellings{}
	stored.Regions = slices.Clone(policy.Regions)
	for i := range stored.Regions {
		stored.Regions[i].Path = names.of(stored.Regions[i].Path)
	}
	slices.SortStableFunc(stored.Regions, func(a, b grant.Region) int { return len(a.Path) - len(b.Path) })
	return &stored
}

type spellings map[string]string

func (known spellings) of(path string) string {
	if filepath.Dir(path) == path {
		return path
	}
	if known[path] == "" {
		dir := known.of(filepath.Dir(path))
		name := filepath.Base(path)
		if file, err := os.Lstat(path); err == nil {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if grant.Fold(entry.Name()) != grant.Fold(name) {
					continue
				}
				if other, err := entry.Info(); err == nil && os.SameFile(file, other) {
					name = entry.Name()
				}
			}
		}
		known[path] = filepath.Join(dir, name)
	}
	return known[path]
}
