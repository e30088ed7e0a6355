package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// paths translates between two views of the file system: a confined program's, in which /tmp may be private,
// and the machine's. The shell uses the program's view, so that both mean the same file by the same path.
type paths struct {
	sandbox *lazySandbox
	private []sandbox.Private
	tempDir string
	// mount is how this process reaches a real path. It is nil unless programs see an overlay.
	mount *nolinks.Mount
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
	if filepath.Clean(path) == path && !p.mount.Holds(path) {
		if free, _ := nolinks.IsFreeOfLinks(p.outside(path)); free {
			return path
		}
	}
	return grant.Resolve(path, func(step string) (string, error) {
		if isProcessFile(step) && !p.unrestricted {
			return "", fs.ErrPermission // its links would lead to exarch's own files
		}
		return os.Readlink(p.mount.Path(p.outside(step)))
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

// lstat describes what is at a real path.
func (p *paths) lstat(real string) (fs.FileInfo, error) { return os.Lstat(p.mount.Path(real)) }

// hasDir reports whether a program would find a directory at a path.
func (p *paths) hasDir(path string) bool {
	return isDir(p.mount.Path(p.outside(path))) || isDir(p.mount.Path(p.real(path)))
}

// pathError makes an error speak of the path that the caller gave, and not of the real one.
// Nil stays nil, and a denial stays as it is.
func pathError(op, path string, err error) error {
	if err == nil || isDenial(err) {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func isDenial(err error) bool {
	_, denied := errors.AsType[*world.Denial](err)
	return denied
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
