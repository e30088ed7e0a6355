package ready

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/walk"
)

// An Edit makes one path of a copy differ from the original's.
type Edit struct {
	// Path is below the project's root, with slashes.
	Path string
	// Remove takes away whatever is there, with all that is below it.
	Remove bool
	// Mode says whether a file, a directory or a link is put there, and with which permissions.
	Mode fs.FileMode
	// Content writes a file's bytes, or a link's target.
	Content func(io.Writer) error
}

// applyEdits makes edits below a root in which no program runs yet. It returns the paths that it has filled.
// What the grant hides in the original is passed over.
func (c Copy) applyEdits(root *os.Root, edits []Edit) (filled []string, err error) {
	for _, edit := range edits {
		if !fs.ValidPath(edit.Path) || edit.Path == "." || !filepath.IsLocal(filepath.FromSlash(edit.Path)) {
			return nil, fmt.Errorf("%q is not a path in the project", edit.Path)
		}
		if !c.mayRead(c.inSource(edit.Path)) {
			continue
		}
		if err := edit.Apply(root); err != nil {
			return nil, fmt.Errorf("changing %s in the copy: %w", edit.Path, err)
		}
		if !edit.Remove {
			filled = append(filled, edit.Path)
		}
	}
	return filled, nil
}

// Apply makes the edit below a root in which no program runs.
func (e Edit) Apply(root *os.Root) error {
	for _, parent := range walk.Parents(e.Path) {
		if isDirIn(root, parent) {
			continue
		}
		if e.Remove {
			return nil // nothing is there, unless by way of a link
		}
		if err := replaceWithDir(root, parent); err != nil {
			return err
		}
	}
	if !e.Remove && e.Mode.IsDir() {
		if err := replaceWithDir(root, e.Path); err != nil {
			return err
		}
		return root.Chmod(e.Path, e.Mode.Perm()|0o700)
	}

	if err := root.RemoveAll(e.Path); err != nil || e.Remove {
		return err
	}
	if e.Mode.Type() == fs.ModeSymlink {
		var target strings.Builder
		if err := e.Content(&target); err != nil {
			return err
		}
		return root.Symlink(target.String(), e.Path)
	}
	file, err := root.OpenFile(e.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(e.Content(file), file.Chmod(e.Mode.Perm()), file.Close())
}

func isDirIn(root *os.Root, rel string) bool {
	info, err := root.Lstat(rel)
	return err == nil && info.IsDir()
}

// replaceWithDir leaves a directory that is there already as it is.
func replaceWithDir(root *os.Root, rel string) error {
	if isDirIn(root, rel) {
		return nil
	}
	if err := root.RemoveAll(rel); err != nil {
		return err
	}
	return root.Mkdir(rel, 0o777)
}
