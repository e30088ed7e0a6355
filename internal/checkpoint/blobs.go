package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// blobs keeps contents by their hash. Each process appends to a pack of its own,
// since making a file for each content would be most of the cost of a first checkpoint.
type blobs struct {
	dir     string
	buffers sync.Pool // of *smallFile

	mu        sync.Mutex
	locations map[Hash]location
	size      int64       // of all packs
	pack      *packWriter // nil until there is something to write
	err       error       // of writing, since the last flush
}

// A smallFile is read whole, in one go.
type smallFile [256 << 10]byte

var errLost = errors.New("its saved content is missing or damaged")

// packSizes returns the size of each pack on the disk, by its path without an extension.
func (b *blobs) packSizes() (map[string]int64, error) {
	entries, err := os.ReadDir(b.dir)
	sizes := map[string]int64{}
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), packExt)
		if !isPack {
			continue
		}
		if info, err := entry.Info(); err == nil {
			sizes[filepath.Join(b.dir, name)] = info.Size()
		}
	}
	return sizes, err
}

// load reads the lists of all packs, those of other processes too.
func (b *blobs) load() error {
	if err := b.flush(); err != nil {
		return err
	}
	packs, err := b.packSizes()
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.locations = make(map[Hash]location, len(b.locations))
	b.size = 0
	for pack, size := range packs {
		b.size += size
		readList(pack, size, b.locations)
	}
	return nil
}

func (b *blobs) locate(hash Hash) (at location, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found = b.locations[hash]
	return at, found
}

func (b *blobs) has(hash Hash) bool {
	_, found := b.locate(hash)
	return found
}

// saveFile keeps the content of the file that was seen under a name, and sets the hash and the size in saved.
func (b *blobs) saveFile(dir *os.Root, name string, seen fs.FileInfo, saved *State) error {
	f, err := openFile(dir, name, seen, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	if seen.Size() < int64(len(smallFile{})) {
		saved.Hash, saved.Size, err = b.saveSmall(f, seen.Size())
	} else {
		saved.Hash, saved.Size, err = b.saveLarge(f, seen.Size())
	}
	return err
}

func (b *blobs) saveSmall(f *os.File, size int64) (Hash, int64, error) {
	buffer, _ := b.buffers.Get().(*smallFile)
	if buffer == nil {
		buffer = new(smallFile)
	}
	defer b.buffers.Put(buffer)
	n, err := io.ReadFull(f, buffer[:size])
	hasShrunk := err == io.ErrUnexpectedEOF || err == io.EOF
	if err != nil && !hasShrunk {
		return Hash{}, 0, err
	}
	return b.put(buffer[:n]), int64(n), nil
}

// saveLarge first reads the file only to see whether it is new, so that touching a large file stores nothing.
func (b *blobs) saveLarge(f *os.File, size int64) (Hash, int64, error) {
	hash, read, err := hashingCopy(io.Discard, io.NewSectionReader(f, 0, size))
	if err != nil || b.has(hash) {
		return hash, read, err
	}
	return b.putStream(io.NewSectionReader(f, 0, size))
}

// hashingCopy is io.Copy that also returns the hash of what it copied.
func hashingCopy(w io.Writer, r io.Reader) (Hash, int64, error) {
	hasher := sha256.New()
	size, err := io.Copy(io.MultiWriter(w, hasher), r)
	return Hash(hasher.Sum(nil)), size, err
}

// put keeps a content. A failure to write is reported by flush.
func (b *blobs) put(content []byte) Hash {
	hash := Hash(sha256.Sum256(content))
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, found := b.locations[hash]; !found && b.openPack() {
		b.pack.Write(content)
		b.finishContent(hash, int64(len(content)))
	}
	return hash
}

// putStream is put for a content of any size, even one that is there already. The error is the reader's.
func (b *blobs) putStream(r io.Reader) (Hash, int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.openPack() {
		return hashingCopy(io.Discard, r)
	}
	hash, size, err := hashingCopy(b.pack, r)
	b.finishContent(hash, size)
	return hash, size, err
}

// openPack starts a pack if there is none, and reports whether there is one to write to.
func (b *blobs) openPack() bool {
	if b.pack == nil && b.err == nil {
		b.pack, b.err = newPackWriter(b.dir)
	}
	return b.err == nil
}

func (b *blobs) finishContent(hash Hash, size int64) {
	b.locations[hash] = b.pack.finishContent(hash, size)
	b.size += size
}

// flush makes what was put readable. If it fails, that is forgotten, and the next put starts a new pack.
func (b *blobs) flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pack == nil {
		err := b.err
		b.err = nil
		return err
	}
	err := b.pack.flush()
	if err != nil {
		for _, hash := range b.pack.discardUnlisted() {
			delete(b.locations, hash)
		}
		b.closePack()
	}
	return err
}

// sync makes what was put outlast a power cut.
func (b *blobs) sync() error {
	if err := b.flush(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pack == nil {
		return nil
	}
	return b.pack.sync()
}

func (b *blobs) closePack() {
	if b.pack != nil {
		b.pack.close()
		b.pack = nil
	}
}

// open calls use with a content that has been flushed.
func (b *blobs) open(hash Hash, use func(io.Reader) error) error {
	at, found := b.locate(hash)
	if !found {
		return errLost
	}
	pack, err := os.Open(at.pack + packExt)
	if err != nil {
		return errLost
	}
	defer pack.Close()
	return use(io.NewSectionReader(pack, at.offset, at.size))
}

// writeTo copies out a content that has been flushed, and fails if it is not what was put.
func (b *blobs) writeTo(w io.Writer, hash Hash) error {
	return b.open(hash, func(r io.Reader) error {
		copied, _, err := hashingCopy(w, r)
		if err == nil && copied != hash {
			return errLost
		}
		return err
	})
}

func (b *blobs) read(hash Hash) ([]byte, error) {
	var content bytes.Buffer
	err := b.writeTo(&content, hash)
	return content.Bytes(), err
}

// keepOnly moves the wanted contents out of every pack that also has others,
// and removes those packs. No other process may be using the store.
func (b *blobs) keepOnly(wanted map[Hash]bool) error {
	if err := b.sync(); err != nil {
		return err
	}
	b.closePack()
	packs, err := b.packSizes()
	if err != nil {
		return err
	}
	wantedIn := map[string][]Hash{}
	wantedBytes := map[string]int64{}
	for hash, at := range b.locations {
		if wanted[hash] {
			wantedIn[at.pack] = append(wantedIn[at.pack], hash)
			wantedBytes[at.pack] += at.size
		}
	}

	for pack, size := range packs {
		if len(wantedIn[pack]) > 0 && wantedBytes[pack] == size {
			continue
		}
		err = b.repack(pack, wantedIn[pack])
		if err != nil {
			break
		}
	}
	loadErr := b.load()
	return cmp.Or(err, loadErr)
}

// repack removes a pack, once the contents to keep from it are safe in the present one.
func (b *blobs) repack(pack string, keep []Hash) error {
	for _, hash := range keep {
		err := b.open(hash, func(r io.Reader) error {
			_, _, err := b.putStream(r)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := b.sync(); err != nil {
		return err
	}
	os.Remove(pack + listExt)
	os.Remove(pack + packExt)
	return nil
}
