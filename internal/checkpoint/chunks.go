package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"slices"
)

// A content of more than one chunk is stored as its chunks and a list of their hashes. So a file that grows, or
// changes in a few places, costs only those. The list is stored under a key that is made from the content's hash.
const chunkSize = 256 << 10

type chunk [chunkSize]byte

func listKey(content Hash) Hash { return sha256.Sum256(append([]byte("chunks of "), content[:]...)) }

// readChunks calls use with each chunk of a file's first size bytes, or of fewer if it has shrunk.
func (b *blobs) readChunks(f *os.File, size int64, use func([]byte)) error {
	buffer, _ := b.buffers.Get().(*chunk)
	if buffer == nil {
		buffer = new(chunk)
	}
	defer b.buffers.Put(buffer)
	for at := int64(0); ; at += chunkSize {
		n, err := f.ReadAt(buffer[:min(size-at, chunkSize)], at)
		if err != nil && err != io.EOF {
			return err
		}
		use(buffer[:n])
		if err == io.EOF || at+chunkSize >= size {
			return nil
		}
	}
}

// putFile keeps the content of an open file, and sets the hash and the size in saved.
func (b *blobs) putFile(f *os.File, saved *State) error {
	if !saved.isLarge() {
		return b.readChunks(f, saved.Size, func(content []byte) {
			saved.Hash = b.put(content)
			saved.Size = int64(len(content))
		})
	}
	whole := sha256.New()
	var list []byte
	var size int64
	err := b.readChunks(f, saved.Size, func(content []byte) {
		whole.Write(content)
		hash := b.put(content)
		list = append(list, hash[:]...)
		size += int64(len(content))
	})
	if err != nil {
		return err
	}
	saved.Hash = Hash(whole.Sum(nil))
	saved.Size = size
	b.putAs(listKey(saved.Hash), list)
	return nil
}

// newBytes returns how much putFile would add to the store.
func (b *blobs) newBytes(f *os.File, size int64) (missing int64) {
	seen := map[Hash]bool{}
	b.readChunks(f, size, func(content []byte) {
		hash := Hash(sha256.Sum256(content))
		if !seen[hash] && !b.has(hash) {
			missing += int64(len(content))
		}
		seen[hash] = true
	})
	return missing
}

// parts returns the keys of all that a content is stored as.
func (b *blobs) parts(content Hash) (chunks []Hash, keys []Hash) {
	if _, isWhole := b.locate(content); isWhole {
		return []Hash{content}, []Hash{content}
	}
	var list bytes.Buffer
	b.open(listKey(content), func(r io.Reader) error {
		_, err := list.ReadFrom(r)
		return err
	})
	for list.Len() >= len(content) {
		chunks = append(chunks, Hash(list.Next(len(content))))
	}
	return chunks, append(slices.Clone(chunks), listKey(content))
}

// A sparseWriter writes a new file, and leaves a hole for each block of zeros.
type sparseWriter struct {
	file   *os.File
	offset int64
}

// Write leaves the file short if it ends in a hole.
func (w *sparseWriter) Write(data []byte) (n int, err error) {
	const smallestHole = 4 << 10
	n = len(data)
	if n < smallestHole || bytes.Count(data, []byte{0}) < n {
		n, err = w.file.WriteAt(data, w.offset)
	}
	w.offset += int64(n)
	return n, err
}
