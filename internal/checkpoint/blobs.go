package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// blobs keeps contents by their hash. Each process appends to a pack of its own,
// since making a file for each content would be most of the cost of a first
// checkpoint. NAME.pack is contents end to end. NAME.list has for each its hash,
// offset and size, and is written after it, so that a kill leaves no false entry.
type blobs struct {
	dir string

	mu     sync.Mutex
	places map[Hash]place
	size   int64 // of all packs

	// The pack being written.
	name       string
	pack, list *os.File
	buffer     *bufio.Writer
	end        int64
	unlisted   []Hash
	unsynced   bool
	err        error // since the last flush
}

type place struct {
	pack         string
	offset, size int64
}

const listEntry = sha256.Size + 16

var errLost = errors.New("its saved content is missing or damaged")

// load reads the lists of all packs.
func (b *blobs) load() error {
	if err := b.flush(); err != nil {
		return err
	}
	entries, err := os.ReadDir(b.dir)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.places = make(map[Hash]place, len(b.places))
	b.size = 0
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), ".pack")
		info, err := entry.Info()
		if !isPack || err != nil {
			continue
		}
		b.size += info.Size()
		list, _ := os.ReadFile(filepath.Join(b.dir, name+".list"))
		for ; len(list) >= listEntry; list = list[listEntry:] {
			at := place{name, int64(binary.BigEndian.Uint64(list[sha256.Size:])), int64(binary.BigEndian.Uint64(list[sha256.Size+8:]))}
			if at.offset >= 0 && at.size >= 0 && at.size <= info.Size()-at.offset {
				b.places[Hash(list)] = at
			}
		}
	}
	return nil
}

func (b *blobs) has(h Hash) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, ok := b.places[h]
	return ok
}

// put keeps a content. A failure to write is reported by flush.
func (b *blobs) put(content []byte) Hash {
	h := Hash(sha256.Sum256(content))
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.places[h]; !ok && b.start() {
		b.buffer.Write(content)
		b.wrote(h, int64(len(content)))
	}
	return h
}

// copy keeps a content of any size. The error is the reader's.
func (b *blobs) copy(r io.Reader) (h Hash, size int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sum := sha256.New()
	writing := b.start()
	var chunk [32 << 10]byte
	for err == nil {
		var n int
		n, err = r.Read(chunk[:])
		sum.Write(chunk[:n])
		size += int64(n)
		if writing {
			b.buffer.Write(chunk[:n])
		}
	}
	h = Hash(sum.Sum(nil))
	if writing {
		b.wrote(h, size)
	}
	if err == io.EOF {
		err = nil
	}
	return h, size, err
}

func (b *blobs) start() bool {
	if b.pack == nil && b.err == nil {
		b.name = rand.Text()
		b.end = 0
		create := func(ext string) (*os.File, error) {
			return os.OpenFile(filepath.Join(b.dir, b.name+ext), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		}
		b.pack, b.err = create(".pack")
		if b.err == nil {
			b.list, b.err = create(".list")
			b.buffer = bufio.NewWriterSize(b.pack, 256<<10)
		}
	}
	return b.err == nil
}

func (b *blobs) wrote(h Hash, size int64) {
	b.places[h] = place{b.name, b.end, size}
	b.unlisted = append(b.unlisted, h)
	b.end = b.end + size
	b.size = b.size + size
}

// flush makes what was put readable. If it fails, that is forgotten, and the next put starts a new pack.
func (b *blobs) flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil && len(b.unlisted) > 0 {
		list := make([]byte, 0, len(b.unlisted)*listEntry)
		for _, h := range b.unlisted {
			at := b.places[h]
			list = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(list, h[:]...), uint64(at.offset)), uint64(at.size))
		}
		b.err = b.buffer.Flush()
		b.unsynced = true
		if b.err == nil {
			_, b.err = b.list.Write(list)
		}
	}
	err := b.err
	if err != nil {
		if len(b.unlisted) > 0 { // give the disk its space back
			b.pack.Truncate(b.places[b.unlisted[0]].offset)
		}
		for _, h := range b.unlisted {
			delete(b.places, h)
		}
		b.closePack()
	}
	b.unlisted = nil
	b.err = nil
	return err
}

// sync makes what was put outlast a power cut.
func (b *blobs) sync() error {
	err := b.flush()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil && b.unsynced && b.pack != nil {
		err = cmp.Or(b.pack.Sync(), b.list.Sync())
		b.unsynced = false
	}
	return err
}

func (b *blobs) closePack() {
	b.pack.Close()
	b.list.Close()
	b.pack = nil
	b.list = nil
	b.buffer = nil
}

// writeTo gives out a content that has been flushed, and fails if it is not what was put.
func (b *blobs) writeTo(w io.Writer, h Hash) error {
	return b.open(h, func(r io.Reader) error {
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, sum), r); err != nil {
			return err
		}
		if Hash(sum.Sum(nil)) != h {
			return errLost
		}
		return nil
	})
}

func (b *blobs) open(h Hash, use func(io.Reader) error) error {
	b.mu.Lock()
	at, ok := b.places[h]
	b.mu.Unlock()
	if !ok {
		return errLost
	}
	pack, err := os.Open(filepath.Join(b.dir, at.pack+".pack"))
	if err != nil {
		return errLost
	}
	defer pack.Close()
	return use(io.NewSectionReader(pack, at.offset, at.size))
}

func (b *blobs) read(h Hash) ([]byte, error) {
	var content bytes.Buffer
	err := b.writeTo(&content, h)
	return content.Bytes(), err
}

// keepOnly moves the wanted contents out of every pack that also has others,
// and removes those packs. No other process may be using the store.
func (b *blobs) keepOnly(wanted map[Hash]bool) error {
	if err := b.sync(); err != nil {
		return err
	}
	b.closePack()
	entries, err := os.ReadDir(b.dir)
	if err != nil {
		return err
	}
	contents, used := map[string][]Hash{}, map[string]int64{}
	for h, at := range b.places {
		if wanted[h] {
			contents[at.pack] = append(contents[at.pack], h)
			used[at.pack] += at.size
		}
	}
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), ".pack")
		if info, err := entry.Info(); !isPack || err != nil || info.Size() == used[name] && len(contents[name]) > 0 {
			continue
		}
		for _, h := range contents[name] {
			err = cmp.Or(err, b.open(h, func(r io.Reader) error {
				_, _, err := b.copy(r)
				return err
			}))
		}
		err = cmp.Or(err, b.sync())
		if err != nil {
			break
		}
		os.Remove(filepath.Join(b.dir, name+".list"))
		os.Remove(filepath.Join(b.dir, name+".pack"))
	}
	return cmp.Or(err, b.load())
}
