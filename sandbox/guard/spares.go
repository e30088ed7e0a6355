package guard

import (
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/namelist"
)

// sparePlaces lists where a sandbox may keep its spare files, for [sandbox.Policy.Spares]. A spare is moved into the
// project, so one of them has to be on the same mount. They go when the session ends.
func (s *session) sparePlaces() []string {
	root := s.scratchRoot
	root.mu.Lock()
	defer root.mu.Unlock()
	if root.dir == "" {
		return nil
	}
	name := "spares-of-" + filepath.Base(root.dir)
	places := []string{filepath.Join(root.dir, "spares")}
	for _, dir := range append([]string{s.State}, s.Frame.GitDirs...) {
		place := filepath.Join(grant.RealPath(dir), name)
		places = append(places, place)
		root.elsewhere = namelist.Union(root.elsewhere, []string{place})
	}
	os.MkdirAll(s.State, 0o700)
	return places
}

// hasWritableExceptions reports whether some path that may not be written lies in a tree that may.
func hasWritableExceptions(regions grant.Regions) bool {
	for i, region := range regions {
		if !region.Writable() && regions.Above(i).Writable() {
			return true
		}
	}
	return false
}
