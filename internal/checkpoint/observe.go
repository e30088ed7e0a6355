package checkpoint

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/xattr"
)

// Saving and restoring run with the user's authority in directories that the agent can change meanwhile.
// So they follow no link, and check that what they opened is what they had looked at.

const (
	ownerRead   fs.FileMode = 0o400
	ownerWrite  fs.FileMode = 0o200
	ownerSearch fs.FileMode = 0o100
	ownerAll                = ownerRead | ownerWrite | ownerSearch
)

// A sighting is what was found at a path.
type sighting struct {
	State
	path Path
	info fs.FileInfo // nil if nothing is there
}

// glance is observe without a link's target or any attributes. What cannot be seen counts as nothing.
func glance(path Path) sighting {
	info, _ := nolinks.Lstat(path.native())
	return sighting{State: stateOf(info), path: path, info: info}
}

func (s sighting) stamp() filestamp.Stamp {
	if s.info == nil {
		return filestamp.Stamp{}
	}
	return filestamp.Of(s.info)
}

func (s sighting) changedAfter(moment time.Time) bool { return s.stamp().Changed > moment.UnixNano() }

// observe finds all about a path but a file's content. The blobs that it adds still need a flush.
func observe(path Path, blobs *blobs) (seen sighting, err error) {
	seen.path = path
	info, err := nolinks.Lstat(path.native())
	if nolinks.IsAbsent(err) || errors.Is(err, syscall.ENAMETOOLONG) {
		return seen, nil
	}
	if err != nil || kindOf(info) == "" {
		return seen, err
	}
	seen.info = info
	seen.State = stateOf(info)
	if seen.Kind == Link {
		return seen, seen.readLink(blobs)
	}
	seen.readAttributes(blobs)
	return seen, nil
}

func (s *sighting) readLink(blobs *blobs) error {
	return inParent(s.path, func(dir *os.Root, name string) error {
		destination, err := dir.Readlink(name)
		s.Size = int64(len(destination))
		s.Hash = blobs.put([]byte(destination))
		return err
	})
}

func (s *sighting) readAttributes(blobs *blobs) {
	if s.Kind == Link || s.Kind == Pipe || !xattr.MayHave(s.path.native()) {
		return
	}
	err := s.read(func(file *os.File) error {
		if attributes := xattr.Get(file); len(attributes) > 0 {
			list, _ := json.Marshal(attributes)
			s.Attributes = blobs.put(list)
		}
		return nil
	})
	if err != nil {
		s.Owner = ""
	}
}

// inParent calls use with a handle on the directory that holds a path, and the path's name in it.
func inParent(path Path, use func(dir *os.Root, name string) error) error {
	dir, err := nolinks.OpenDir(path.parent().native())
	if err != nil {
		return err
	}
	defer dir.Close()
	_, name := path.split()
	return use(dir, name)
}

func setMode(path Path, mode fs.FileMode) error {
	return inParent(path, func(dir *os.Root, name string) error { return dir.Chmod(name, mode) })
}

// open opens what was seen, to read it.
func (s sighting) open() (*os.File, error) {
	file, err := nolinks.Open(s.path.native(), os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(opened, s.info) {
		file.Close()
		return nil, errMoved
	}
	return file, nil
}

// read calls use with what was seen. If its owner may not read it, it is made readable for that long.
func (s sighting) read(use func(*os.File) error) error {
	file, err := s.open()
	mode := s.info.Mode() & modeBits
	if errors.Is(err, fs.ErrPermission) && mode&ownerRead == 0 && setMode(s.path, mode|ownerRead) == nil {
		defer setMode(s.path, mode)
		file, err = s.open()
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

// names lists the directory that was seen.
func (s sighting) names() (names []string, err error) {
	err = s.read(func(dir *os.File) error {
		names, err = dir.Readdirnames(-1)
		return err
	})
	return names, err
}

// walkTree calls visit for a path and all below it, parents first. It enters a directory only if visit says so.
func walkTree(path Path, visit func(sighting) (enter bool)) {
	seen := glance(path)
	if seen.info == nil || !visit(seen) || seen.Kind != Dir {
		return
	}
	names, _ := seen.names()
	for _, name := range names {
		walkTree(path.join(name), visit)
	}
}
