package ignore

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"path"
	"path/filepath"
	"slices"
)

// placeholders are committed only to keep a directory there.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

// TrackedDirs returns the directories in which the repository at top tracks a
// file, at any depth, whatever its ignore rules say.
func (r Reader) TrackedDirs(ctx context.Context, top string) map[string]bool {
	gitDir := r.gitDirs(ctx, top).Git
	index := r.read(ctx, filepath.Join(gitDir, "index"))
	// The index does not say which hash it uses, but it parses with only one.
	names := indexNames(index, sha1.Size)
	if names == nil {
		names = indexNames(index, sha256.Size)
	}

	dirs := map[string]bool{}
	for _, name := range names {
		if slices.Contains(placeholders, path.Base(name)) {
			continue
		}
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return dirs
}

// The layout of git's index, from gitformat-index(5). Sizes are in bytes.
const (
	headerSize     = 12 // "DIRC", the version and the number of entries
	statSize       = 40 // an entry starts with the file's status, then has its hash, flags and name
	flagsSize      = 2
	flagExtended   = 0x4000 // a second word of flags follows
	nameLengthMask = 0xfff
	entryAlignment = 8 // before version 4
)

// indexNames reads the paths in an index of version 2, 3 or 4. It returns nil for anything else.
func indexNames(index []byte, hashSize int) (names []string) {
	if len(index) < headerSize || string(index[:4]) != "DIRC" {
		return nil
	}
	compressed := binary.BigEndian.Uint32(index[4:]) == 4
	count := binary.BigEndian.Uint32(index[8:])
	rest := index[headerSize:]
	previous := ""
	for range count {
		name, size := indexEntry(rest, hashSize, compressed, previous)
		if name == "" {
			return nil
		}
		names = append(names, name)
		previous = name
		rest = rest[min(size, len(rest)):]
	}
	return names
}

// indexEntry returns the name and the size of the entry at the start of data. The name is "" if that is no entry.
// A compressed name says how much to drop from the end of the previous one, and then what to add.
func indexEntry(data []byte, hashSize int, compressed bool, previous string) (name string, size int) {
	size = statSize + hashSize + flagsSize
	if len(data) <= size+flagsSize {
		return "", 0
	}
	flags := int(binary.BigEndian.Uint16(data[size-flagsSize:]))
	if flags&flagExtended != 0 {
		size += flagsSize
	}
	if compressed {
		drop, width := readOffset(data[size:])
		if drop > len(previous) {
			return "", 0
		}
		name = previous[:len(previous)-drop]
		size += width
	}

	added, _, ended := bytes.Cut(data[size:], []byte{0})
	name += string(added)
	if !ended || len(name) != flags&nameLengthMask {
		return "", 0
	}
	size += len(added) + 1
	if !compressed {
		size = (size + entryAlignment - 1) / entryAlignment * entryAlignment
	}
	return name, size
}

// readOffset reads git's variable-width number: seven bits a byte, with the high bit set on all but the last.
// It stops early once the number is too large to be a length of a name.
func readOffset(data []byte) (number, width int) {
	const more, digit = 0x80, 0x7f
	number = int(data[0] & digit)
	width = 1
	for data[width-1]&more != 0 && width < len(data) && number <= nameLengthMask {
		number = (number+1)<<7 | int(data[width]&digit)
		width++
	}
	return number, width
}
