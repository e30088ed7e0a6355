package grant

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(path, dir string) bool {
	if dir == "" || !strings.HasPrefix(path, dir) {
		return false
	}
	if len(path) == len(dir) {
		return true
	}
	dirIsRoot := os.IsPathSeparator(dir[len(dir)-1])
	return dirIsRoot || os.IsPathSeparator(path[len(dir)])
}

// WithinAny reports whether path is [Within] one of dirs.
func WithinAny(path string, dirs []string) bool {
	for _, dir := range dirs {
		if Within(path, dir) {
			return true
		}
	}
	return false
}

// RealPath resolves the symbolic links in an absolute path, of which any part may be missing.
func RealPath(path string) string { return Resolve(path, os.Readlink) }

// Resolve is [RealPath] in a file system whose links readlink reads. A loop of
// links is left unresolved, so that opening the result fails.
func Resolve(path string, readlink func(string) (string, error)) string {
	const maxLinks = 40 // as in Linux
	resolved, rest := splitRoot(path)
	links := 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(resolved, name)
		if name == "" || name == "." || name == ".." || links >= maxLinks {
			resolved = next
			continue
		}
		target, err := readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			resolved, target = splitRoot(target)
		}
		rest = target + separator + rest
	}
	return resolved
}

const separator = string(filepath.Separator)

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, filepath.FromSlash(path[len(volume):])
}
