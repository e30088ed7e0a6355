// Package nolinks reaches files by real paths, and fails if a symbolic link has appeared anywhere on the way.
//
// exarch acts with the user's authority in directories that a confined program can change meanwhile. A path that was
// judged must therefore still mean the same place when it is used. Paths may be longer than the system's limit.
package nolinks

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrLink says that a path had a symbolic link in it.
const ErrLink = syscall.ELOOP

// IsAbsent reports whether an error says that a path leads to nothing: a name in it is missing, or is a file or a link
// that cannot be passed.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, ErrLink)
}

// Open is os.OpenFile for a path that must have no symbolic link in it.
func Open(real string, flag int, perm fs.FileMode) (*os.File, error) {
	return OpenAs(real, real, flag, perm)
}

// ReadStart returns up to so many bytes of a file. It is nil if that cannot be read, and only then.
func ReadStart(real string, limit int64) []byte {
	file, err := Open(real, os.O_RDONLY|NoWait, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil
	}
	return content
}

// OpenDir returns a handle on a directory.
func OpenDir(real string) (*os.Root, error) {
	checked, err := Open(real, directoryFlags, 0)
	if err != nil {
		return nil, err
	}
	defer checked.Close()

	// A root is opened by following links, so it must be shown to be the same directory.
	root, err := openRoot(real)
	if err != nil {
		return nil, err
	}
	want, wantErr := checked.Stat()
	got, gotErr := root.Stat(".")
	if wantErr != nil || gotErr != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, ErrLink
	}
	return root, nil
}

func openRoot(path string) (*os.Root, error) {
	start, rest := splitLong(path)
	root, err := os.OpenRoot(start)
	if err != nil || rest == "" {
		return root, err
	}
	defer root.Close()
	return root.OpenRoot(rest)
}

// splitLong cuts a path after as many names as the system takes in one call.
func splitLong(path string) (start, rest string) {
	if len(path) <= longestPath {
		return path, ""
	}
	cut := strings.LastIndexByte(path[:longestPath], filepath.Separator)
	if cut <= 0 {
		return path, ""
	}
	return path[:cut], path[cut+1:]
}
