package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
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
	// refresher keeps git from having to read the denied files. It is nil if the index is not the grant's to write.
	refresher *index.Refresher

	// tracked are those of the denied paths that the index had when it had this stamp.
	tracked []string
	stamp   filestamp.Stamp
	// files are the real paths of the files there that git expects to find.
	files []string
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

func newTrackedDenials(regions grant.Regions, options *Options) *trackedDenials {
	d := &trackedDenials{}
	frame := options.Frame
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
	for _, tree := range d.trees {
		// A stage's git has been told not to look, and its paths may be the original's.
		if options.stage == nil && regions.At(filepath.Join(tree.gitDir, "index")).Writable() {
			tree.addRefresher(regions)
		}
	}
	return d
}

func (t *workTree) addRefresher(regions grant.Regions) {
	t.refresher = &index.Refresher{
		Top:    t.top,
		Dir:    gitdir.Dir{Path: t.gitDir, Writable: func(path string) bool { return regions.At(path).Writable() }},
		Covers: func(rel string) bool { return grant.WithinAny(filepath.Join(t.top, rel), t.tracked) },
	}
}

// refresh is called before a program starts. It returns the denied paths that are tracked now.
func (d *trackedDenials) refresh() (tracked []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, tree := range d.trees {
		tree.refresh()
		tracked = append(tracked, tree.tracked...)
	}
	return tracked
}

// firstMissing returns a denied file that git tracks and that is not there, or "".
func (d *trackedDenials) firstMissing() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, tree := range d.trees {
		for _, path := range tree.files {
			if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
				return path
			}
		}
	}
	return ""
}

// checkCommit refuses to commit while git misses a denied file, as after a checkout that could not make it.
// `commit -a` would delete the file, and pre-commit would put the user's unstaged work aside and fail to bring it back.
func (p *programs) checkCommit(argv []string) error {
	if p.options.stage != nil || !mentionsGit(argv, "commit") {
		return nil
	}
	missing := p.policies.tracked().firstMissing()
	if missing == "" {
		return p.checkUnstaged()
	}
	return p.reporter.refused(refusal{
		effect: world.Effect{Kind: grant.Exec, Target: "git commit"},
		detail: ": git tracks the denied '" + missing + "', which is missing and which it cannot put back",
		help:   "go back to a commit that lacks the file, or tell the user",
		remedy: remedy{text: "run 'git restore' on that file yourself, or 'git rm' if it is to go"},
	})
}

// withTracked returns a policy that says which denied paths are tracked.
func withTracked(policy *sandbox.Policy, tracked []string) *sandbox.Policy {
	changed := *policy
	changed.Tracked = tracked
	changed.Key += fmt.Sprintf(" %q", tracked)
	return &changed
}

// refresh reads the index, if that has changed.
func (t *workTree) refresh() {
	stamp := filestamp.At(filepath.Join(t.gitDir, "index"))
	if stamp == t.stamp {
		return
	}
	t.stamp = stamp.Settled()

	staged, idSize, _ := index.Read(t.gitDir)
	t.tracked = slices.DeleteFunc(slices.Clone(t.denied), func(path string) bool {
		rel, _ := filepath.Rel(t.top, path)
		return !staged.Tracks(filepath.ToSlash(rel))
	})
	t.files = nil
	for _, entry := range staged.Entries {
		if path := filepath.Join(t.top, entry.Path); entry.Flags == 0 && grant.WithinAny(path, t.tracked) {
			t.files = append(t.files, path)
		}
	}
	if len(t.tracked) > 0 && t.refresher != nil && t.refresher.Refresh(staged, idSize, stamp) != nil {
		t.stamp = filestamp.Stamp{} // git may have held the lock, so the next program tries again
	}
}
