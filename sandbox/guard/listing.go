package guard

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Excludes makes a World a [world.Excluder]. Only an entry that is named like some exclusion is looked into,
// so a walk over a large tree costs next to nothing.
func (j *judge) Excludes(dir string, entry fs.DirEntry) error {
	if j.paths.unrestricted {
		return nil
	}
	for _, name := range j.excludedNames() {
		if strings.EqualFold(name, entry.Name()) {
			return j.Permits(world.Effect{Kind: grant.Read, Target: join(dir, entry.Name())})
		}
	}
	return nil
}

// unreadableNames returns the last name of each path that may not be read, though the directory that it is in may.
func unreadableNames(regions grant.Regions) (names []string) {
	for i, region := range regions {
		if !region.Readable() && regions.Above(i).Readable() {
			names = append(names, filepath.Base(region.Path))
		}
	}
	return names
}
