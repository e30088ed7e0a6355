package testrun

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// A project is the tree that the tests run in.
type project struct {
	// roots are the paths by which a runner may know the root, the longest first.
	roots []string
	files *os.Root
}

func openProject(root, hostRoot string) (*project, error) {
	files, err := os.OpenRoot(cmp.Or(hostRoot, root))
	if err != nil {
		return nil, err
	}
	roots := []string{filepath.Clean(root)}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		roots = append(roots, resolved)
	}
	slices.SortFunc(roots, func(a, b string) int { return len(b) - len(a) })
	return &project{roots: slices.Compact(roots), files: files}, nil
}

// relative returns a file's path from the root, or "" if it is outside the project.
func (p *project) relative(file string) string {
	if filepath.IsLocal(file) {
		return filepath.ToSlash(filepath.Clean(file))
	}
	for _, root := range p.roots {
		if below, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(below) {
			return filepath.ToSlash(below)
		}
	}
	return ""
}

// withoutRoot replaces the project's path in a name, where a test's parameter has put it.
func (p *project) withoutRoot(name string) string {
	for _, root := range p.roots {
		if filepath.Dir(root) != root {
			name = strings.ReplaceAll(name, root, ".")
		}
	}
	return name
}

func (p *project) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := p.files.Lstat(name)
		return err == nil
	})
}

// text is "" for a file that cannot be read.
func (p *project) text(name string) string {
	data, _ := readFile(p.files, name)
	return string(data)
}

// openFile opens a file that the command could have replaced with anything, such as a pipe that never ends.
func openFile(dir *os.Root, name string) (*os.File, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case info.Size() > maxKept:
		err = fmt.Errorf("it is larger than %d MiB", maxKept>>20)
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

func readFile(dir *os.Root, name string) ([]byte, error) {
	file, err := openFile(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxKept))
}

// readDir lists a directory by name, with the same care as openFile.
func readDir(dir *os.Root, name string) ([]fs.DirEntry, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
