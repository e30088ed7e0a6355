package landing

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
)

// A Hash is the SHA-256 of a file's bytes, or of a link's target.
type Hash [sha256.Size]byte

// A File is one version of a file or a link. The zero File is nothing.
type File struct {
	Exists bool
	Mode   fs.FileMode
	Size   int64
	Hash   Hash
	// Stamp is that of the file which it was read from, if that can show it to be unchanged.
	Stamp filestamp.Stamp

	// Pack and Offset say where the content is stored, if it is.
	Pack   string
	Offset int64

	// The content is in one of these places.
	packDir string
	real    string
	content []byte
}

// ErrChanged says that a file no longer holds what it did a moment ago.
var ErrChanged = errors.New("it changed while it was being read")

var errDamagedPack = errors.New("its stored content is damaged")

func inMemory(mode fs.FileMode, content []byte) File {
	return File{Exists: true, Mode: mode, Size: int64(len(content)), Hash: sha256.Sum256(content), content: content}
}

// Holds reports whether it is a file with some content.
func (f File) Holds(content []byte) bool { return !f.IsLink() && f.Hash == sha256.Sum256(content) }

// Holding returns the file with other content.
func (f File) Holding(content []byte) File { return inMemory(f.Mode, content) }

// IsLink reports whether it is a symbolic link.
func (f File) IsLink() bool { return f.Mode.Type() == fs.ModeSymlink }

// IsExecutable goes by the owner's permission, as git does.
func (f File) IsExecutable() bool { return !f.IsLink() && f.Mode&0o100 != 0 }

// Same reports whether git would see no difference between two versions.
func (f File) Same(other File) bool {
	return f.Exists == other.Exists && f.Hash == other.Hash && f.GitMode() == other.GitMode()
}

// GitMode is the mode as git writes it.
func (f File) GitMode() string {
	switch {
	case !f.Exists:
		return "000000"
	case f.IsLink():
		return "120000"
	case f.IsExecutable():
		return "100755"
	}
	return "100644"
}

// Copy writes the content, and fails if that is not what the hash says.
func (f File) Copy(w io.Writer) error {
	if f.Pack == "" && f.real == "" {
		_, err := w.Write(f.content)
		return err
	}
	from, mismatch, err := f.open()
	if err != nil {
		return err
	}
	defer from.Close()
	sum := sha256.New()
	if _, err := pour(io.MultiWriter(w, sum), io.NewSectionReader(from, f.Offset, f.Size)); err != nil {
		return err
	}
	if Hash(sum.Sum(nil)) != f.Hash {
		return mismatch
	}
	return nil
}

// open also returns the error for a content that does not fit the hash.
func (f File) open() (from *os.File, mismatch, err error) {
	if f.Pack != "" {
		from, err = os.Open(filepath.Join(f.packDir, f.Pack))
		return from, errDamagedPack, err
	}
	from, err = openForReading(f.real)
	if nolinks.IsAbsent(err) {
		err = ErrChanged
	}
	return from, ErrChanged, err
}

// Bytes returns the content.
func (f File) Bytes() ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, f.Size))
	err := f.Copy(content)
	return content.Bytes(), err
}

// Edit returns what puts this version at a path of a copy.
func (f File) Edit(rel string) ready.Edit {
	return ready.Edit{Path: rel, Remove: !f.Exists, Mode: f.Mode, Content: f.Copy}
}

// buffers spare the collector, which would otherwise take much of the time of reading many small files.
var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// pour is io.Copy.
func pour(to io.Writer, from io.Reader) (int64, error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(to, from, buffer[:])
}

func openForReading(real string) (*os.File, error) {
	return nolinks.Open(real, os.O_RDONLY|nolinks.NoWait, 0)
}

func join(root, rel string) string { return filepath.Join(root, filepath.FromSlash(rel)) }

func isFileOrLink(mode fs.FileMode) bool { return mode.IsRegular() || mode.Type() == fs.ModeSymlink }

// look describes what is at a real path, without keeping its content. All but a file or a link is nothing.
func look(real string) (File, error) {
	info, err := nolinks.Lstat(real)
	if nolinks.IsAbsent(err) {
		return File{}, nil
	}
	if err != nil {
		return File{}, err
	}
	return read(real, info.Mode(), func(int64) io.Writer { return io.Discard })
}

// read describes a file or a link, which was of some mode a moment ago, and copies its content to a writer that is
// made for its size.
func read(real string, mode fs.FileMode, into func(size int64) io.Writer) (File, error) {
	if mode.Type() == fs.ModeSymlink {
		return readLink(real, into)
	}
	if !mode.IsRegular() {
		return File{}, nil
	}
	from, err := openForReading(real)
	if nolinks.IsAbsent(err) {
		return File{}, nil
	}
	if err != nil {
		return File{}, err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return File{}, err
	}

	f := File{Exists: true, Mode: info.Mode().Perm(), Stamp: stampOf(info).Settled(), real: real}
	sum := sha256.New()
	f.Size, err = pour(io.MultiWriter(sum, into(info.Size())), io.LimitReader(from, info.Size()))
	sum.Sum(f.Hash[:0])
	return f, err
}

func readLink(real string, into func(size int64) io.Writer) (File, error) {
	dir, err := nolinks.OpenDir(filepath.Dir(real))
	if err != nil {
		return File{}, unlessAbsent(err)
	}
	defer dir.Close()
	target, err := dir.Readlink(filepath.Base(real))
	if err != nil {
		return File{}, unlessAbsent(err)
	}
	f := inMemory(fs.ModeSymlink, []byte(target))
	_, err = io.Copy(into(f.Size), strings.NewReader(target))
	return f, err
}

func unlessAbsent(err error) error {
	if nolinks.IsAbsent(err) {
		return nil
	}
	return err
}

// stampOf returns the zero stamp where a program could change a file and keep its stamp.
func stampOf(info fs.FileInfo) filestamp.Stamp {
	if !filestamp.IsReliable {
		return filestamp.Stamp{}
	}
	return filestamp.Of(info)
}

// isStill reports whether a file that is seen now is known to be this version.
func (f File) isStill(info fs.FileInfo) bool {
	return f.Stamp != filestamp.Stamp{} && f.Stamp == stampOf(info)
}
