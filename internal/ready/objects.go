package ready

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file gives a lasting copy git's objects. If it only borrowed the original's, a rebase and a `git gc` there could
// take its history away. So it has hard links to them, which take no room. They are outside its tree, since a program
// that could write one would change the original.

// giveRepository makes the copy's .git, if the original has one.
func (l Lasting) giveRepository(ctx context.Context, c Copy, root *os.Root, layout *Layout) error {
	loans, err := c.copyRepository(ctx, root)
	if err != nil {
		return err
	}
	for i, loan := range loans {
		objects := filepath.Join(l.own("objects"), strconv.Itoa(i))
		if linkObjects(loan.from, objects) != nil {
			// They are on another file system, so they are borrowed after all.
			if err := errors.Join(guard.RemoveTree(objects), os.MkdirAll(objects, 0o700)); err != nil {
				return err
			}
			objects = layout.borrow(loan.from, objects)
		}
		if err := loan.lend(root, objects); err != nil {
			return err
		}
	}
	if len(loans) > 0 {
		layout.Objects = append(layout.Objects, l.own("objects"))
	}
	return nil
}

// borrow returns the path at which the copy finds a directory of the original's objects.
func (layout *Layout) borrow(objects, mountPoint string) string {
	if !layout.IsOverlay() {
		layout.Objects = append(layout.Objects, objects)
		return objects
	}
	if layout.Borrowed == nil {
		layout.Borrowed = map[string]string{}
	}
	layout.Borrowed[mountPoint] = objects // which is itself under the overlay
	return mountPoint
}

// linkObjects links all the files in a directory of objects. If git packs them meanwhile, it goes round again.
func linkObjects(from, to string) (err error) {
	for range attempts {
		// Git makes a pack before it removes what is in that, so the packs come last.
		err = linkTree(from, to)
		if err == nil {
			err = linkTree(filepath.Join(from, "pack"), filepath.Join(to, "pack"))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// linkTree leaves alone the files that are there already.
func linkTree(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	entries, err := readDir(from)
	if nolinks.IsAbsent(err) {
		return nil
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if entry.IsDir() {
			err = linkTree(source, target)
		} else if entry.Type().IsRegular() {
			err = nolinks.Link(source, target)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		err = nil
	}
	return err
}
