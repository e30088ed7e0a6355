package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/sandbox"
)

// trackedDenials follows which of the project's denied paths git tracks, for [sandbox.Policy.Tracked].
type trackedDenials struct {
	mu    sync.Mutex
	trees []*workTree
}

// A workTree is the project or one of its submodules, with the denied paths that are in it.
type workTree struct {
	top, gitDir string
	denied      []string

	// tracked are those of the denied paths that the index had when it had this stamp.
	tracked []string
	stamp   filestamp.Stamp
}

// DeniedIn lists the outermost paths below a directory that may not be read.
func DeniedIn(regions grant.Regions, dir string) (paths []string) {
	for i, region := range regions {
		isBelow := region.Path != dir && grant.Within(region.Path, dir)
		if isBelow && !region.Readable() && regions.Above(i).Readable() {
			paths = append(paths, region.Path)
		}
	}
	return paths
}

func newTrackedDenials(regions grant.Regions, frame grant.Frame) *trackedDenials {
	d := &trackedDenials{}
	if len(frame.GitDirs) == 0 {
		return d
	}
	byTop := map[string]*workTree{}
	for _, path := range DeniedIn(regions, frame.Project) {
		top, _ := grant.FindProject(filepath.Dir(path), frame.Home)
		if byTop[top] == nil {
			byTop[top] = &workTree{top: top, gitDir: grant.RealPath(index.Locate(top).Git)}
			d.trees = append(d.trees, byTop[top])
		}
		byTop[top].denied = append(byTop[top].denied, path)
	}
	return d
}

// addTo returns a policy that says which paths are tracked now.
func (d *trackedDenials) addTo(policy *sandbox.Policy) *sandbox.Policy {
	d.mu.Lock()
	defer d.mu.Unlock()
	var tracked []string
	for _, tree := range d.trees {
		tree.refresh()
		tracked = append(tracked, tree.tracked...)
	}
	if len(tracked) == 0 {
		return policy
	}

	withTracked := *policy
	withTracked.Tracked = tracked
	withTracked.Key += fmt.Sprintf(" %q", tracked)
	return &withTracked
}

// refresh reads the index, if that has changed.
func (t *workTree) refresh() {
	stamp := filestamp.At(filepath.Join(t.gitDir, "index"))
	if stamp == t.stamp {
		return
	}
	t.stamp = stamp.Settled()

	staged, _, _ := index.Read(t.gitDir)
	t.tracked = slices.DeleteFunc(slices.Clone(t.denied), func(path string) bool {
		rel, _ := filepath.Rel(t.top, path)
		return !staged.Tracks(filepath.ToSlash(rel))
	})
}
