package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// errMoved says that a path had a symbolic link in it when it was opened.
var errMoved = syscall.ELOOP

// paths translates between two views of the file system: a confined program's, in which /tmp may be private,
// and the machine's. The shell uses the program's view, so that both mean the same file by the same path.
type paths struct {
	sandbox *lazySandbox
	private []sandbox.Private
	tempDir string
	// unrestricted is true where the grant says nothing about files, so that paths need no judging.
	unrestricted bool
}

// real returns the machine's path, free of links, for one that a program would use. It is what a grant judges.
func (p *paths) real(path string) string { return p.outside(p.resolve(path)) }

// outside returns the machine's path for one that a program would use, without following links.
func (p *paths) outside(path string) string {
	for _, private := range p.private {
		if mapped, ok := private.Outside(path); ok && p.sandbox.hasMounts() {
			return mapped
		}
	}
	return path
}

// resolve follows a path's links as a program would, and stays in the program's view.
func (p *paths) resolve(path string) string {
	if filepath.Clean(path) == path && hasNoLinks(p.outside(path)) {
		return path
	}
	return grant.Resolve(path, func(step string) (string, error) {
		if isProcessFile(step) && !p.unrestricted {
			return "", fs.ErrPermission // its links would lead to exarch's own files
		}
		return os.Readlink(p.outside(step))
	})
}

// realEntry is real for a directory entry: if the entry itself is a link, that is not followed.
func (p *paths) realEntry(path string) string {
	dir, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." {
		return p.real(path)
	}
	if len(dir) > 1 {
		dir = dir[:len(dir)-1] // the separator
	}
	return p.outside(filepath.Join(p.resolve(dir), name))
}

// openReal opens a path that must have no symbolic link in it.
func openReal(real string, flag int, perm fs.FileMode) (*os.File, error) {
	return openRealAs(real, real, flag, perm)
}

// openParent returns a handle on the directory of a real path, which was reached through no link.
func openParent(real string) (*os.Root, error) {
	dir := filepath.Dir(real)
	checked, err := openReal(dir, directoryFlags, 0)
	if err != nil {
		return nil, err
	}
	defer checked.Close()

	// OpenRoot follows links, so it must be shown to have found the same directory.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	want, wantErr := checked.Stat()
	got, gotErr := root.Stat(".")
	if wantErr != nil || gotErr != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, errMoved
	}
	return root, nil
}

// pathError makes an error speak of the path that the caller gave, and not of the real one. Nil stays nil.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
