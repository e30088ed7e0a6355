package checkpoint

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
)

// A pack is two files. NAME.pack is contents end to end. NAME.list has an entry for each: its hash, and its offset and
// size as big-endian numbers. An entry is written after its content, so that a kill leaves no false one.
const (
	packExt = ".pack"
	listExt = ".list"

	listOffsetAt  = sha256.Size
	listSizeAt    = listOffsetAt + 8
	listEntrySize = listSizeAt + 8
)

// A location is where a content is.
type location struct {
	pack         string // the path without an extension
	offset, size int64
}

// readList adds a pack's contents to locations. It skips any that does not lie within the pack.
func readList(pack string, packSize int64, locations map[Hash]location) {
	list, _ := os.ReadFile(pack + listExt)
	for len(list) >= listEntrySize {
		offset := int64(binary.BigEndian.Uint64(list[listOffsetAt:]))
		size := int64(binary.BigEndian.Uint64(list[listSizeAt:]))
		if offset >= 0 && size >= 0 && size <= packSize-offset {
			locations[Hash(list)] = location{pack: pack, offset: offset, size: size}
		}
		list = list[listEntrySize:]
	}
}

// A packWriter appends to a new pack.
type packWriter struct {
	path           string // without an extension
	contents, list *os.File
	buffer         *bufio.Writer // in front of contents

	end       int64  // of the last content
	listedEnd int64  // of the last content that is in the list
	unlisted  []byte // entries that wait for flush
	unsynced  bool
}

func newPackWriter(dir string) (*packWriter, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	path := filepath.Join(dir, rand.Text())
	contents, err := os.OpenFile(path+packExt, flags, 0o600)
	if err != nil {
		return nil, err
	}
	list, err := os.OpenFile(path+listExt, flags, 0o600)
	if err != nil {
		contents.Close()
		return nil, err
	}
	return &packWriter{path: path, contents: contents, list: list, buffer: bufio.NewWriterSize(contents, 256<<10)}, nil
}

// Write adds to the present content. It never fails: the buffer keeps an error for flush.
func (w *packWriter) Write(data []byte) (int, error) {
	w.buffer.Write(data)
	return len(data), nil
}

// finishContent names the last size bytes that were written, and returns where they are.
func (w *packWriter) finishContent(hash Hash, size int64) location {
	at := location{pack: w.path, offset: w.end, size: size}
	w.unlisted = append(w.unlisted, hash[:]...)
	w.unlisted = binary.BigEndian.AppendUint64(w.unlisted, uint64(at.offset))
	w.unlisted = binary.BigEndian.AppendUint64(w.unlisted, uint64(at.size))
	w.end += size
	return at
}

// flush writes the new contents, and then their entries.
func (w *packWriter) flush() error {
	if len(w.unlisted) == 0 {
		return nil
	}
	w.unsynced = true
	if err := w.buffer.Flush(); err != nil {
		return err
	}
	if _, err := w.list.Write(w.unlisted); err != nil {
		return err
	}
	w.unlisted = nil
	w.listedEnd = w.end
	return nil
}

// discardUnlisted gives the disk back the space of the contents that flush failed on, and returns their hashes.
func (w *packWriter) discardUnlisted() (hashes []Hash) {
	w.contents.Truncate(w.listedEnd)
	for at := 0; at < len(w.unlisted); at += listEntrySize {
		hashes = append(hashes, Hash(w.unlisted[at:]))
	}
	return hashes
}

// sync waits until what has been flushed is on the disk.
func (w *packWriter) sync() error {
	if !w.unsynced {
		return nil
	}
	w.unsynced = false
	if err := w.contents.Sync(); err != nil {
		return err
	}
	return w.list.Sync()
}

func (w *packWriter) close() {
	w.contents.Close()
	w.list.Close()
}
