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

// These are the kinds. The empty Kind is nothing.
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

func (s State) isFileOrLink() bool { return s.Kind == File || s.Kind == Link }

// hasBlob reports whether the state's content should be in the store.
func (s State) hasBlob() bool { return s.isFileOrLink() && !s.LeftOut }

// A Hash is a SHA-256.
type Hash [sha256.Size]byte

// MarshalText writes the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText is the opposite of MarshalText.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("not a hash")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Path is below the project's root, with slashes. It need not be UTF-8, so in
// JSON it is escaped as in a URL.
type Path string

// MarshalText escapes the path as in a URL.
func (p Path) MarshalText() ([]byte, error) {
	address := url.URL{Path: string(p)}
	return []byte(address.EscapedPath()), nil
}

// UnmarshalText is the opposite of MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*p = Path(name)
	return err
}

func (p Path) split() (dir Path, name string) {
	slash := strings.LastIndexByte(string(p), '/')
	if slash < 0 {
		return "", string(p)
	}
	return p[:slash], string(p[slash+1:])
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
func (c Change) IsFile() bool { return c.Before.isFileOrLink() || c.After.isFileOrLink() }

// groupByPath sorts changes by path, and joins those that follow on from each other.
// Where two remain for a path, someone else changed it in between.
func groupByPath(changes []Change) map[Path][]Change {
	byPath := map[Path][]Change{}
	for _, change := range changes {
		group := byPath[change.Path]
		if last := len(group) - 1; last >= 0 && group[last].After == change.Before {
			change.Before = group[last].Before
			group = group[:last]
		}
		if change.Before != change.After {
			group = append(group, change)
		}
		if len(group) == 0 {
			delete(byPath, change.Path)
		} else {
			byPath[change.Path] = group
		}
	}
	return byPath
}

// netChanges returns one change for each path that did not end as it began, in order of path.
func netChanges(changes []Change) (net []Change) {
	byPath := groupByPath(changes)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		group := byPath[path]
		net = append(net, Change{Path: path, Before: group[0].Before, After: group[len(group)-1].After})
	}
	return net
}
