package spare

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

// Needed reports whether the repository has lost most of the copy's objects.
// It compares objects and not files, since repacking moves them and loses only garbage.
func (c *Copy) Needed() bool {
	files := objectFiles(c.Dir)
	isGone := func(file string) bool { return !state.Exists(filepath.Join(c.GitDir, file)) }
	if !slices.ContainsFunc(files, isGone) {
		return false
	}

	before := objectNames(c.Dir, files)
	now := objectNames(c.GitDir, objectFiles(c.GitDir))
	lost := 0
	for _, name := range before {
		if _, found := slices.BinarySearchFunc(now, name, bytes.Compare); !found {
			lost++
		}
	}
	return 2*lost > len(before)
}

// objectFiles lists a repository's loose objects and packs, by their paths below gitDir.
func objectFiles(gitDir string) []string {
	loose, _ := fs.Glob(os.DirFS(gitDir), "objects/??/*")
	packs, _ := fs.Glob(os.DirFS(gitDir), "objects/pack/*.pack")
	return append(loose, packs...)
}

// objectNames returns the hashes of the objects in files, sorted.
func objectNames(gitDir string, files []string) (names [][]byte) {
	for _, file := range files {
		if pack, isPack := strings.CutSuffix(file, ".pack"); isPack {
			// A pack's name ends in a hash of the kind that the repository uses.
			digits := pack[strings.LastIndex(pack, "-")+1:]
			names = append(names, packedNames(filepath.Join(gitDir, pack+".idx"), hex.DecodedLen(len(digits)))...)
			continue
		}
		// A loose object's directory has the first two digits of its hash.
		digits := path.Base(path.Dir(file)) + path.Base(file)
		if name, err := hex.DecodeString(digits); err == nil {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, bytes.Compare)
	return names
}

// packedNames reads a pack's index: a header, 256 running counts of which the last is the total, then the hashes.
func packedNames(index string, hashSize int) [][]byte {
	const (
		headerSize   = 8
		countSize    = 4
		namesStart   = headerSize + 256*countSize
		maxIndexSize = 1 << 30
	)
	if info, err := os.Lstat(index); err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexSize {
		return nil
	}
	data, _ := os.ReadFile(index)
	if len(data) < namesStart || hashSize == 0 {
		return nil
	}
	total := int(binary.BigEndian.Uint32(data[namesStart-countSize:]))
	names := data[namesStart:]
	total = min(total, len(names)/hashSize)
	return slices.Collect(slices.Chunk(names[:total*hashSize], hashSize))
}
