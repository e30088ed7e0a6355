package nolinks

import (
	"io/fs"
	"os"
	"strconv"

	"github.com/exarch-go/exarch/grant"
)

// A Mount is a tree that is mounted at a path only in another mount namespace, on Linux. Its methods reach the real
// paths in that tree through a handle on its root, and all other paths as usual. A nil Mount holds no path.
type Mount struct {
	At   string
	Root *os.File
}

// Holds reports whether a real path is in the tree.
func (m *Mount) Holds(real string) bool { return m != nil && grant.Within(real, m.At) }

// Path returns the path by which this process finds what is at a real path, until Root is closed.
// An absolute link that is followed from there leads out of the tree, so use it only to look at the entry itself.
func (m *Mount) Path(real string) string {
	if !m.Holds(real) {
		return real
	}
	return descriptorPath(m.Root) + "/" + m.below(real)
}

// below returns a real path as it is from the tree's root.
func (m *Mount) below(real string) string { return "." + real[len(m.At):] }

// Open is [Open] for a path that may be in the tree.
func (m *Mount) Open(real string, flag int, perm fs.FileMode) (*os.File, error) {
	return m.OpenAs(real, real, flag, perm)
}

// OpenAs is [OpenAs] for a path that may be in the tree.
func (m *Mount) OpenAs(real, name string, flag int, perm fs.FileMode) (*os.File, error) {
	if !m.Holds(real) {
		return OpenAs(real, name, flag, perm)
	}
	return m.open(real, name, flag, perm)
}

// OpenDir is [OpenDir] for a path that may be in the tree.
func (m *Mount) OpenDir(real string) (*os.Root, error) {
	if !m.Holds(real) {
		return OpenDir(real)
	}
	dir, err := m.Open(real, directoryFlags, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(descriptorPath(dir))
}

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
