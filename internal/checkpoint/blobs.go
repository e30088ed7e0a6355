package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// blobs keeps contents by their hash. Each process appends to a pack of its own,
// since making a file for each content would be most of the cost of saving it.
type blobs struct {
	dir     string
	buffers sync.Pool // of *chunk

	mu        sync.Mutex
	locations map[Hash]location
	size      int64       // of all packs
	pack      *packWriter // nil until there is something to write
	err       error       // of writing, since the last flush
}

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
	_, isWhole := b.locate(hash)
	if isWhole {
		return true
	}
	_, isChunked := b.locate(listKey(hash))
	return isChunked
}

// put keeps a content. A failure to write is reported by flush.
func (b *blobs) put(content []byte) Hash {
	hash := Hash(sha256.Sum256(content))
	b.putAs(hash, content)
	return hash
}

func (b *blobs) putAs(hash Hash, content []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, found := b.locations[hash]; !found && b.openPack() {
		b.pack.Write(content)
		b.finishContent(hash, int64(len(content)))
	}
}

// putAgain copies a content that is in another pack into the present one. The error is the reader's.
func (b *blobs) putAgain(hash Hash, r io.Reader) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.openPack() {
		return nil
	}
	size, err := io.Copy(b.pack, r)
	b.finishContent(hash, size)
	return err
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
	hasher := sha256.New()
	both := io.MultiWriter(w, hasher)
	chunks, _ := b.parts(hash)
	for _, part := range chunks {
		err := b.open(part, func(r io.Reader) error {
			_, err := io.Copy(both, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	if Hash(hasher.Sum(nil)) != hash {
		return errLost
	}
	return nil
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
			return b.putAgain(hash, r)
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
