package ready

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
)

// syncSources waits until the files below a root have reached the disk, but for some paths, which are in order.
func syncSources(ctx context.Context, root string, ignored []string) error {
	// A file system with a journal serves all who are waiting with one commit.
	const together = 64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(together)
	var visit func(dir string)
	visit = func(dir string) {
		entries, _ := readDir(filepath.Join(root, filepath.FromSlash(dir)))
		for _, entry := range entries {
			rel := path.Join(dir, entry.Name())
			if _, isIgnored := slices.BinarySearch(ignored, rel); isIgnored || ctx.Err() != nil {
				continue
			}
			if entry.IsDir() {
				visit(rel)
			} else if entry.Type() == fs.FileMode(0) {
				group.Go(func() error { return syncFile(filepath.Join(root, filepath.FromSlash(rel))) })
			}
		}
	}
	visit(".")
	return group.Wait()
}
