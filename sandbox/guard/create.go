package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// maxReviewed is the largest write that is read back, to be vetted or shown as a diff.
const maxReviewed = 16 << 20

// Create opens a file for writing, following symbolic links. If the write needs
// a yes, the question waits for Commit, when there is a diff to show.
func (w *World) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	write := &write{w: w, path: path, request: grant.Request{Kind: grant.Write, Target: w.outside(w.resolve(path))}}
	write.decision = w.decide(write.request)
	real, open := write.request.Target, openReal
	special := false
	if w.open {
		// The links in /dev and /proc are descriptors, whatever they seem to name.
		special = strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") || strings.HasPrefix(path, "/proc/")
		if special {
			real, open = path, openAny
		}
	}
	if write.decision.Verdict == grant.Ask {
		if yes, answered := w.settled(itemFor(write.request, write.decision), write.decision.Rule == runsLater); yes {
			write.decision.Verdict = grant.Allow
		} else if answered {
			return nil, write.refuse()
		}
	}
	if write.decision.Verdict == grant.Deny {
		return nil, write.refuse()
	}
	if strings.HasSuffix(path, "/") {
		return nil, failure("open", path, syscall.EISDIR)
	}
	if info, err := os.Lstat(real); err == nil && !info.Mode().IsRegular() {
		special = true
	}
	if !special && (mode == world.Replace || write.decision.Verdict == grant.Ask) {
		draft, err := newDraft(write, mode == world.Append)
		return draft, failure("open", path, err)
	}
	if err := w.obtain(ctx, write.effect(), write.request, write.decision); err != nil {
		return nil, err
	}
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if mode == world.Append {
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	file, err := awaitReader(ctx, func() (*os.File, error) { return open(real, flag|noWait, 0o666) }, real)
	if err != nil {
		return nil, failure("open", path, err)
	}
	s := &stream{write: write, file: file, start: -1}
	if info, err := file.Stat(); err == nil && !special && w.Vet != nil {
		s.start = info.Size()
	}
	s.stop = context.AfterFunc(ctx, func() { file.SetDeadline(time.Now()) })
	return s, nil
}

// awaitReader opens a file, and if it is a FIFO that nobody reads yet, waits as a shell would.
func awaitReader(ctx context.Context, open func() (*os.File, error), real string) (*os.File, error) {
	for {
		file, err := open()
		if !errors.Is(err, syscall.ENXIO) {
			return file, err
		}
		if info, statErr := os.Stat(real); statErr != nil || info.Mode().Type() != fs.ModeNamedPipe {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// A write is a request to write one file, with the grant's decision on it.
type write struct {
	w        *World
	path     string
	request  grant.Request
	decision grant.Decision
}

func (wr *write) effect() world.Effect { return world.Effect{Kind: grant.Write, Target: wr.path} }

func (wr *write) refuse() error { return wr.w.refuse(wr.effect(), wr.request, wr.decision) }

// content returns the file's bytes from an offset, or nothing if it cannot.
func (wr *write) content(offset int64) []byte {
	file, err := openReal(wr.request.Target, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, maxReviewed))
	return content
}

// review vets the new content, and asks about it if the grant says so.
func (wr *write) review(ctx context.Context, after []byte) error {
	before := wr.content(0)
	if wr.w.Vet != nil {
		if err := wr.w.Vet(before, after); err != nil {
			return failure("write", wr.path, err)
		}
	}
	if wr.decision.Verdict != grant.Ask {
		return nil
	}
	item := itemFor(wr.request, wr.decision)
	if isText(before) && isText(after) {
		item.Diff = udiff.Unified(wr.path, wr.path, string(before), string(after))
	} else {
		item.Diff = fmt.Sprintf("%d bytes become %d; they are not text, or too many to show\n", len(before), len(after))
	}
	if !wr.w.confirm(ctx, item, wr.decision.Rule == runsLater) {
		return wr.refuse()
	}
	if !bytes.Equal(before, wr.content(0)) {
		return failure("write", wr.path, errors.New("it changed while the user was being asked; read it again"))
	}
	return nil
}

func isText(content []byte) bool {
	return len(content) < 1<<20 && utf8.Valid(content) && !bytes.ContainsRune(content, 0)
}

// A stream is a draft that is the file itself.
type stream struct {
	*write
	file  *os.File
	start int64 // where this write began, or -1 if it is not to be vetted
	stop  func() bool
}

func (s *stream) File() *os.File { return s.file }

func (s *stream) Commit(context.Context) error {
	s.stop()
	var err error
	if s.start >= 0 {
		err = s.w.Vet(nil, s.content(s.start))
		if err != nil {
			s.file.Truncate(s.start)
		}
	}
	return failure("write", s.path, errors.Join(err, s.file.Close()))
}

func (s *stream) Abort() bool {
	s.stop()
	s.file.Close()
	return false
}
