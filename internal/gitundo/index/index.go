// Package index reads and writes git's index, in versions 2 to 4, whole, split or sparse.
package index

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo/cursor"
)

// ErrDamaged says that a file is not an index that this package understands.
var ErrDamaged = errors.New("the index is damaged, or in a format that exarch does not know")

// SharedPrefix starts the name of the file that holds most of a split index.
const SharedPrefix = "sharedindex."

const (
	signature = "DIRC"

	// These are the flags as stored, with the second sixteen moved up.
	lengthMask   = 0x0fff
	extendedFlag = 0x4000
	stageShift   = 12
	intentToAdd  = 0x2000 << 16
	skipWorkTree = 0x4000 << 16

	directoryMode = 0o040000
	submoduleMode = 0o160000

	// These are places in an entry's first bytes, which hold what stat said.
	statSize      = 40
	modifiedStart = 8
	modeStart     = 24
	sizeStart     = 36

	// No path is longer. Without a limit, a small index of version 4 could unfold into a vast one.
	longestPath = 1 << 15
)

// An Entry is one stage of one path.
type Entry struct {
	Path  string
	ID    []byte
	Mode  uint32
	Flags uint32 // the stage, and the assume-unchanged, skip-worktree and intent-to-add bits
	stat  []byte // nil makes git read the file
	// isConfirmed says that the file has just been compared with the entry.
	isConfirmed bool
}

func (e Entry) stage() uint32 { return e.Flags >> stageShift & 3 }

// NeedsObject reports whether the entry's ID must be in this repository.
func (e Entry) NeedsObject() bool { return e.Mode != submoduleMode && e.Flags&intentToAdd == 0 }

// Same reports whether two entries stage the same thing, whatever they remember of the file.
func Same(a, b Entry) bool {
	return a.Mode == b.Mode && a.Flags == b.Flags && bytes.Equal(a.ID, b.ID) && a.Path == b.Path
}

func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.stage(), b.stage()))
}

// An Index is a list of entries, sorted by path and stage.
type Index struct {
	Entries []Entry
	// compressed says that each path is stored as a change to the one before.
	compressed bool
	// resolved is the record of resolved conflicts. The other extensions are caches, which git rebuilds.
	resolved []byte
}

// Parse reads an index whose ids have idSize bytes. If it is split, readFile gives the shared file.
func Parse(data []byte, idSize int, readFile func(name string) ([]byte, error)) (Index, error) {
	index, link, err := parseFile(data, idSize)
	if err != nil {
		return Index{}, err
	}
	if len(link) >= idSize && !isZero(link[:idSize]) {
		sharedData, err := readFile(SharedPrefix + hex.EncodeToString(link[:idSize]))
		if err != nil {
			return Index{}, err
		}
		shared, _, err := parseFile(sharedData, idSize)
		if err != nil {
			return Index{}, err
		}
		index.Entries, err = join(shared.Entries, index.Entries, link[idSize:])
		if err != nil {
			return Index{}, err
		}
	}
	if !slices.IsSortedFunc(index.Entries, compare) {
		return Index{}, ErrDamaged
	}
	return index, nil
}

// IDSize returns the size of the ids in an index, or 0 if its checksum does not show it.
func IDSize(data []byte) int {
	for _, size := range []int{sha1.Size, sha256.Size} {
		if end := len(data) - size; end > 0 && bytes.Equal(data[end:], checksum(data[:end], size)) {
			return size
		}
	}
	return 0
}

// parseFile reads one file. Link is the extension that ties it to a shared file.
func parseFile(data []byte, idSize int) (index Index, link []byte, err error) {
	whole := cursor.Cursor{Rest: data}
	body := whole.Take(len(data) - idSize)
	// Git may be told to save time by writing no checksum.
	if whole.Failed || !(isZero(whole.Rest) || bytes.Equal(whole.Rest, checksum(body, idSize))) {
		return Index{}, nil, ErrDamaged
	}

	in := &cursor.Cursor{Rest: body}
	start := string(in.Take(len(signature)))
	version := in.Uint(4)
	count := in.Uint(4)
	if start != signature || version < 2 || version > 4 || count > uint64(len(body)/statSize) {
		return Index{}, nil, ErrDamaged
	}
	index.compressed = version == 4
	index.Entries = make([]Entry, count)
	previous := ""
	for i := range index.Entries {
		index.Entries[i] = readEntry(in, idSize, index.compressed, previous)
		previous = index.Entries[i].Path
	}

	for len(in.Rest) > 0 {
		name := string(in.Take(4))
		content := in.Take(int(in.Uint(4)))
		switch {
		case name == "link":
			link = content
		case name == "REUC":
			index.resolved = content
		case name != "sdir" && (name < "A" || name >= "["):
			// Only an extension that starts with a capital may be passed over.
			in.Fail()
		}
	}
	if in.Failed {
		return Index{}, nil, ErrDamaged
	}
	return index, link, nil
}

func readEntry(in *cursor.Cursor, idSize int, compressed bool, previous string) Entry {
	before := len(in.Rest)
	var entry Entry
	entry.stat = in.Take(statSize)
	entry.ID = in.Take(idSize)
	flags := in.Uint(2)
	if flags&extendedFlag != 0 {
		flags |= in.Uint(2) << 16
	}
	entry.Flags = uint32(flags &^ (extendedFlag | lengthMask))

	if compressed {
		dropped := in.Varint()
		if dropped > uint64(len(previous)) {
			in.Fail()
			return Entry{}
		}
		entry.Path = previous[:len(previous)-int(dropped)] + string(in.Terminated())
	} else {
		entry.Path = string(in.Terminated())
		in.Take(padding(before - len(in.Rest)))
	}
	if in.Failed || len(entry.Path) > longestPath {
		in.Fail()
		return Entry{}
	}
	entry.Mode = binary.BigEndian.Uint32(entry.stat[modeStart:])
	return entry
}

// padding is how many bytes bring an entry's size to a multiple of eight.
func padding(size int) int { return -size & 7 }

func isZero(data []byte) bool { return len(bytes.Trim(data, "\x00")) == 0 }

func checksum(data []byte, idSize int) []byte {
	if idSize == sha256.Size {
		sum := sha256.Sum256(data)
		return sum[:]
	}
	sum := sha1.Sum(data)
	return sum[:]
}

// Encode gives the index as one file. Written is when the file that it was read from was written: git distrusts what
// an entry remembers of a file as new as the index, and must still do so when the index is newer.
func (index Index) Encode(idSize int, written time.Time) []byte {
	var version uint64 = 2
	if slices.ContainsFunc(index.Entries, func(e Entry) bool { return e.Flags>>16 != 0 }) {
		version = 3
	}
	if index.compressed {
		version = 4
	}
	out := cursor.AppendUint([]byte(signature), version, 4)
	out = cursor.AppendUint(out, uint64(len(index.Entries)), 4)
	previous := ""
	for _, entry := range index.Entries {
		start := len(out)
		out = entry.appendFields(out, written)
		if index.compressed {
			out = appendCompressed(out, previous, entry.Path)
		} else {
			out = append(out, entry.Path...)
			out = append(out, 0)
			out = append(out, make([]byte, padding(len(out)-start))...)
		}
		previous = entry.Path
	}

	if len(index.resolved) > 0 {
		out = appendExtension(out, "REUC", index.resolved)
	}
	if slices.ContainsFunc(index.Entries, func(e Entry) bool { return e.Mode == directoryMode }) {
		out = appendExtension(out, "sdir", nil)
	}
	return append(out, checksum(out, idSize)...)
}

// appendFields adds all of an entry but its path.
func (e Entry) appendFields(out []byte, written time.Time) []byte {
	var stat [statSize]byte
	copy(stat[:], e.stat)
	binary.BigEndian.PutUint32(stat[modeStart:], e.Mode)
	if !e.isConfirmed && int64(binary.BigEndian.Uint32(stat[modifiedStart:])) >= written.Unix() {
		clear(stat[sizeStart:])
	}
	out = append(out, stat[:]...)
	out = append(out, e.ID...)

	flags := uint64(e.Flags) | uint64(min(len(e.Path), lengthMask))
	if flags>>16 == 0 {
		return cursor.AppendUint(out, flags, 2)
	}
	out = cursor.AppendUint(out, flags|extendedFlag, 2)
	return cursor.AppendUint(out, flags>>16, 2)
}

func appendCompressed(out []byte, previous, path string) []byte {
	shared := 0
	for shared < min(len(previous), len(path)) && previous[shared] == path[shared] {
		shared++
	}
	out = cursor.AppendVarint(out, uint64(len(previous)-shared))
	out = append(out, path[shared:]...)
	return append(out, 0)
}

func appendExtension(out []byte, name string, content []byte) []byte {
	out = append(out, name...)
	out = cursor.AppendUint(out, uint64(len(content)), 4)
	return append(out, content...)
}

// Format gives the stages of one path as text that compares equal when they stage the same thing.
func Format(stages []Entry) string {
	var texts []string
	for _, entry := range stages {
		texts = append(texts, fmt.Sprintf("%o %x %x", entry.Mode, entry.ID, entry.Flags))
	}
	return strings.Join(texts, ",")
}

// ParseStages reads what Format wrote.
func ParseStages(path, text string, idSize int) ([]Entry, error) {
	if text == "" {
		return nil, nil
	}
	var stages []Entry
	for stage := range strings.SplitSeq(text, ",") {
		entry := Entry{Path: path}
		_, err := fmt.Sscanf(stage, "%o %x %x", &entry.Mode, &entry.ID, &entry.Flags)
		if err != nil || len(entry.ID) != idSize {
			return nil, fmt.Errorf("%q is not an entry of this repository's index", stage)
		}
		stages = append(stages, entry)
	}
	return stages, nil
}
