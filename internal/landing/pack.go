package landing

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	atomicfile "github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/internal/state"
)

// Contents are stored end to end in packs, since making a file for each would be most of the cost of starting a task.
// A pack never changes once it is written. Each task that needs it has a hard link to it, so it is freed with the last.

const packExt = ".pack"

// A packWriter fills a new pack, from several goroutines. The file is made when it is first needed.
type packWriter struct {
	dir, name string
	file      func() (*os.File, error)
	isMade    atomic.Bool
	end       atomic.Int64
}

func newPack(dir string) *packWriter {
	p := &packWriter{dir: dir, name: rand.Text() + packExt}
	p.file = sync.OnceValues(func() (*os.File, error) {
		p.isMade.Store(true)
		return os.OpenFile(filepath.Join(dir, p.name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	})
	return p
}

// reserve returns the offset of some room that nobody else will write.
func (p *packWriter) reserve(size int64) int64 { return p.end.Add(size) - size }

// WriteAt writes in room that has been reserved.
func (p *packWriter) WriteAt(data []byte, offset int64) (int, error) {
	file, err := p.file()
	if err != nil {
		return 0, err
	}
	return file.WriteAt(data, offset)
}

// read stores what is at a real path.
func (p *packWriter) read(real string, mode fs.FileMode) (File, error) {
	var offset int64
	f, err := read(real, mode, func(size int64) io.Writer {
		offset = p.reserve(size)
		return io.NewOffsetWriter(p, offset)
	})
	return p.holding(f, offset), err
}

// put stores a version that is held elsewhere.
func (p *packWriter) put(f File) (File, error) {
	offset := p.reserve(f.Size)
	err := f.Copy(io.NewOffsetWriter(p, offset))
	return p.holding(f, offset), err
}

// holding returns a version whose content is in this pack. An empty one needs none.
func (p *packWriter) holding(f File, offset int64) File {
	stored := File{Exists: f.Exists, Mode: f.Mode, Size: f.Size, Hash: f.Hash, Stamp: f.Stamp}
	if f.Size > 0 {
		stored.Pack = p.name
		stored.Offset = offset
		stored.packDir = p.dir
	}
	return stored
}

func (p *packWriter) close() error {
	if !p.isMade.Load() {
		return nil
	}
	file, err := p.file()
	if err != nil {
		return err
	}
	return file.Close()
}

// syncDir makes the files in a directory outlast a power cut.
func syncDir(dir string) error {
	for _, path := range state.Glob(dir, "*") {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// formatVersion starts each of this package's lists. They are in gob, which keeps paths that are not UTF-8.
const formatVersion = 1

func encodeList(list any) (*bytes.Buffer, error) {
	data := bytes.NewBuffer([]byte{formatVersion})
	return data, gob.NewEncoder(data).Encode(list)
}

// writeList replaces a file, so that a crash leaves the old one or the new.
func writeList(path string, list any) error {
	data, err := encodeList(list)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data)
}

func readList(path string, list any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file := state.File{Path: path, Version: formatVersion, Remedy: "the task's files are still in its copy"}
	if len(data) == 0 {
		return file.Damaged()
	}
	if err := file.CheckVersion(int(data[0])); err != nil {
		return err
	}
	if gob.NewDecoder(bytes.NewReader(data[1:])).Decode(list) != nil {
		return file.Damaged()
	}
	return nil
}
