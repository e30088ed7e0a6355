//go:build linux && (amd64 || arm64)

package container

import (
	"encoding/csv"
	"os"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// A share is a tree of the machine's that the container has at the same path.
type share struct {
	path     string
	writable bool
}

// shares lists the fewest trees that hold all that may be read or written.
// The warden makes the exceptions within them.
func shares(regions grant.Regions, hasImage bool) (all []share) {
	for _, region := range splitRoot(regions) {
		s := share{path: region.Path, writable: region.Write != grant.Deny}
		comesFromImage := hasImage && !s.writable && sandbox.InImage(s.path)
		if region.Read == grant.Deny || belongsToContainer(s.path) || comesFromImage {
			continue
		}
		if slices.ContainsFunc(all, s.isHeldBy) {
			continue
		}
		if _, err := os.Lstat(s.path); err == nil && grant.RealPath(s.path) == s.path {
			all = append(all, s)
		}
	}
	return all
}

// isHeldBy reports whether another share already gives all that s would.
func (s share) isHeldBy(other share) bool {
	return grant.Within(s.path, other.path) && (other.writable || !s.writable)
}

// belongsToContainer reports whether a container has its own files at a path.
func belongsToContainer(path string) bool {
	isDevice := grant.Within(path, "/dev") && !strings.HasPrefix(path, "/dev/shm/")
	return isDevice || grant.Within(path, "/proc") || grant.Within(path, "/sys")
}

// splitRoot puts the root's entries in place of the root, which cannot be mounted.
func splitRoot(regions grant.Regions) (top grant.Regions) {
	entries, _ := os.ReadDir("/")
	for _, entry := range entries {
		region := regions.At("/" + entry.Name())
		region.Path = "/" + entry.Name()
		top = append(top, region)
	}
	return append(top, regions[1:]...)
}

// mount returns a --mount flag. Its fields are CSV, so a path may hold any character.
func mount(fields ...string) string {
	var text strings.Builder
	csv.NewWriter(&text).WriteAll([][]string{fields})
	return "--mount=" + strings.TrimSuffix(text.String(), "\n")
}

func bind(from, to string, writable bool) string {
	if writable {
		return mount("type=bind", "source="+from, "target="+to)
	}
	return mount("type=bind", "source="+from, "target="+to, "readonly")
}

func mountFlags(reach sandbox.Reach, hasImage bool) (flags []string) {
	all := shares(reach.Regions, hasImage)
	// Programs must be able to start in the session's directory, even if they may not read it.
	providesDir := func(s share) bool { return grant.Within(reach.Dir, s.path) || grant.Within(s.path, reach.Dir) }
	if !slices.ContainsFunc(all, providesDir) {
		flags = append(flags, mount("type=tmpfs", "target="+reach.Dir))
	}
	for _, s := range all {
		flags = append(flags, bind(s.path, s.path, s.writable))
	}
	return flags
}

// forImage extends a policy to an image in which /bin and its like are directories,
// where on this machine they are links into /usr.
func forImage(policy *sandbox.Policy) *sandbox.Policy {
	extended := *policy
	extended.Regions = slices.Clone(policy.Regions)
	for _, dir := range sandbox.ImageDirs() {
		if real := grant.RealPath(dir); real != dir {
			extended.Regions = append(extended.Regions, policy.Regions.Moved(real, dir)...)
		}
	}
	slices.SortStableFunc(extended.Regions, func(a, b grant.Region) int { return strings.Compare(a.Path, b.Path) })
	return &extended
}
