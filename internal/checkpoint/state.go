package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A State is what is at a path. The zero State is nothing.
type State struct {
	Kind Kind        `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"` // permissions, with the set-id and sticky bits
	Size int64       `json:"size,omitempty"`
	// Hash names a file's content, or a link's target.
	Hash Hash `json:"hash,omitzero"`
	// LeftOut marks a file or a tree whose content is not kept. Hash is then
	// made from the file's size and time, and only tells whether it changed.
	LeftOut bool `json:"left_out,omitempty"`
}

// Kind sorts what can be at a path. Pipes, sockets and devices count as nothing.
type Kind string

const (
	File Kind = "file"
	Dir  Kind = "dir"
	Link Kind = "link"
)

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func kindOf(info fs.FileInfo) Kind {
	switch {
	case info == nil:
		return ""
	case info.Mode().IsRegular():
		return File
	case info.IsDir():
		return Dir
	case info.Mode().Type() == fs.ModeSymlink:
		return Link
	}
	return ""
}

// hasBlob reports whether the state's content should be in the store.
func (s State) hasBlob() bool { return (s.Kind == File || s.Kind == Link) && !s.LeftOut }

// A Hash is a SHA-256.
type Hash [sha256.Size]byte

func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return errors.New("not a hash")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Path is below the project's root, with slashes. It need not be UTF-8, so in
// JSON it is escaped as in a URL.
type Path string

func (p Path) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(p)}).EscapedPath()), nil
}

func (p *Path) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*p = Path(name)
	return err
}

func (p Path) split() (dir Path, name string) {
	i := strings.LastIndexByte(string(p), '/')
	return p[:max(i, 0)], string(p[i+1:])
}

func (p Path) join(name string) Path {
	if p == "" {
		return Path(name)
	}
	return p + "/" + Path(name)
}

func (p Path) names() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), "/")
}

// A Change is what became of one path.
type Change struct {
	Path   Path  `json:"path"`
	Before State `json:"before,omitzero"`
	After  State `json:"after,omitzero"`

	changed int64 // when, in Unix nanoseconds; 0 for a removal, whose time is not known
}

// IsFile reports whether a file or a link is concerned, and not only a directory.
func (c Change) IsFile() bool {
	return c.Before.Kind != "" && c.Before.Kind != Dir || c.After.Kind != "" && c.After.Kind != Dir
}

// runs groups changes by path, and joins those that follow on from each other.
// Where two remain for a path, someone else changed it in between.
func runs(changes []Change) map[Path][]Change {
	byPath := map[Path][]Change{}
	for _, c := range changes {
		run := byPath[c.Path]
		if n := len(run) - 1; n >= 0 && run[n].After == c.Before {
			c.Before = run[n].Before
			run = run[:n]
		}
		if c.Before != c.After {
			run = append(run, c)
		}
		byPath[c.Path] = run
		if len(run) == 0 {
			delete(byPath, c.Path)
		}
	}
	return byPath
}

// net gives one change for each path that did not end as it began, in order of path.
func net(changes []Change) (sum []Change) {
	byPath := runs(changes)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		run := byPath[path]
		sum = append(sum, Change{Path: path, Before: run[0].Before, After: run[len(run)-1].After})
	}
	return sum
}
