package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/exarch-go/exarch/internal/filestamp"
)

// A State is what is at a path. The zero State is nothing.
//
// A file's content is saved under its Hash, or as the file Kept, or not at all. One that is not saved is known by
// its size and time. That is enough for what a task leaves, and for what it passes through on the way.
type State struct {
	Kind Kind        `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"` // permissions, with the set-id and sticky bits
	// Owner is "user:group", by number. If it is empty, neither it nor Attributes is known.
	Owner string `json:"owner,omitempty"`
	// Attributes names the saved list of extended attributes, if there are any.
	Attributes Hash `json:"attributes,omitzero"`

	Size int64 `json:"size,omitempty"`
	Time int64 `json:"time,omitempty"` // of a file's last modification, in Unix nanoseconds; 0 if it is not known
	// Hash names a file's content, or a link's target.
	Hash Hash `json:"hash,omitzero"`
	// Kept is the name in the store of a hard link to the file, or of a clone.
	Kept string `json:"kept,omitempty"`
	// LeftOut marks a file or a tree whose content would be needed, but is not saved.
	// A scan then makes Hash from the file's size and time.
	LeftOut bool `json:"left_out,omitempty"`
	// Suspect marks a version of a file that runs later which a program may have slipped in.
	Suspect bool `json:"suspect,omitempty"`
	// Shared is the inode of a file that has other names, by which they are joined again.
	Shared uint64 `json:"shared,omitempty"`
}

// Kind sorts what can be at a path. Sockets and devices count as nothing.
type Kind string

// These are the kinds. The empty Kind is nothing.
const (
	File Kind = "file"
	Dir  Kind = "dir"
	Link Kind = "link"
	Pipe Kind = "pipe"
)

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func kindOf(info fs.FileInfo) Kind {
	if info == nil {
		return ""
	}
	switch info.Mode().Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Dir
	case fs.ModeSymlink:
		return Link
	case fs.ModeNamedPipe:
		return Pipe
	}
	return ""
}

// stateOf returns all of a state that needs no reading.
func stateOf(info fs.FileInfo) State {
	kind := kindOf(info)
	if kind == "" {
		return State{}
	}
	status := filestamp.StatusOf(info)
	state := State{Kind: kind, Owner: strconv.Itoa(status.User) + ":" + strconv.Itoa(status.Group)}
	if kind != Link {
		state.Mode = info.Mode() & modeBits
	}
	if kind != File {
		return state
	}
	state.Size = info.Size()
	state.Time = info.ModTime().UnixNano()
	if state.Time == 0 {
		state.Time = 1 // some packers really do date files to 1970
	}
	if status.Links > 1 {
		state.Shared = status.Inode
	}
	return state
}

func (s State) isFileOrLink() bool { return s.Kind == File || s.Kind == Link }

// hasBlob reports whether the state's content should be among the blobs.
func (s State) hasBlob() bool { return s.Hash != Hash{} && !s.LeftOut }

// IsReadable reports whether [Tracker.Content] should have the content. Nothing has the empty one.
func (s State) IsReadable() bool { return s.Kind == "" || s.hasBlob() }

func (s State) isLarge() bool { return s.Size > chunkSize }

// stampHash stands for a file's size and time.
func (s State) stampHash() Hash {
	if s.Time == 0 && s.LeftOut {
		return s.Hash
	}
	return sha256.Sum256(fmt.Append(nil, s.Size, s.Time))
}

// sameContent reports whether two states are of one kind, and hold the same.
func (s State) sameContent(other State) bool {
	switch {
	case s.Kind != other.Kind:
		return false
	case !s.isFileOrLink():
		return true
	case s.hasBlob() && other.hasBlob():
		return s.Hash == other.Hash
	case s.Time != 0 && other.Time != 0:
		return s.Size == other.Size && s.Time == other.Time
	}
	return (s.LeftOut || other.LeftOut) && s.stampHash() == other.stampHash()
}

// sameMetadata compares what both states know, apart from their times.
func (s State) sameMetadata(other State) bool {
	if s.Owner == "" || other.Owner == "" {
		return s.Mode == other.Mode
	}
	return s.Mode == other.Mode && s.Owner == other.Owner && s.Attributes == other.Attributes
}

func (s State) same(other State) bool { return s.sameContent(other) && s.sameMetadata(other) }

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
