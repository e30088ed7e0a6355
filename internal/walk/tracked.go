package walk

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// placeholders are committed only to keep a directory there.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

// TrackedDirs gives the directories in which the repository at top tracks a
// file, at any depth, whatever its ignore rules say.
func TrackedDirs(ctx context.Context, w world.World, top string) map[string]bool {
	wk := &walker{world: w}
	gitDir := filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(string(wk.read(ctx, gitDir)), "gitdir:"); ok {
		gitDir = from(top, strings.TrimSpace(target))
	}
	index := wk.read(ctx, filepath.Join(gitDir, "index"))
	names := indexNames(index, sha1.Size)
	if names == nil {
		names = indexNames(index, sha256.Size)
	}
	dirs := map[string]bool{}
	for _, name := range names {
		if !slices.Contains(placeholders, path.Base(name)) {
			for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
				dirs[dir] = true
			}
		}
	}
	return dirs
}

// indexNames reads the paths in an index of version 2, 3 or 4, as
// gitformat-index(5) lays it out. It gives nil for anything else.
func indexNames(index []byte, hashSize int) (names []string) {
	const header, status, extended, longest = 12, 40, 0x4000, 0xfff
	if len(index) < header || string(index[:4]) != "DIRC" {
		return nil
	}
	rest, name := index[header:], ""
	for range binary.BigEndian.Uint32(index[8:]) {
		at := status + hashSize + 2
		if len(rest) < at+3 {
			return nil
		}
		flags := int(binary.BigEndian.Uint16(rest[at-2:]))
		shared := 0
		if flags&extended != 0 {
			at += 2
		}
		compressed := index[7] == 4 // a name starts with how much of the one before to drop
		if compressed {
			drop := int(rest[at] & 0x7f)
			for ; rest[at] >= 0x80 && at+1 < len(rest) && drop <= longest; at++ {
				drop = (drop+1)<<7 | int(rest[at+1]&0x7f)
			}
			at, shared = at+1, len(name)-drop
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || shared < 0 || shared+length != flags&longest || shared+length == 0 {
			return nil
		}
		name = name[:shared] + string(rest[at:at+length])
		at += length + 1
		if !compressed {
			at = (at + 7) &^ 7
		}
		names, rest = append(names, name), rest[min(at, len(rest)):]
	}
	return names
}
