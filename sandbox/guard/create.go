package guard

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// readerPoll is how often a FIFO is tried while nobody reads it.
const readerPoll = 5 * time.Millisecond

// Create opens a file for writing, following symbolic links. If the write needs
// a yes, the question waits for Commit, when there is a diff to show.
func (f *files) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	write := f.judgeWrite(path, f.paths.real(path))
	if err := write.applyKnownAnswer(); err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, "/") {
		return nil, pathError("open", path, syscall.EISDIR)
	}

	target := streamTarget{path: write.request.Target, open: f.paths.mount.Open, stat: f.paths.lstat}
	if f.paths.unrestricted && mayBeDescriptor(path) {
		target = streamTarget{path: path, open: os.OpenFile, stat: os.Stat, special: true}
	}
	if info, err := f.paths.lstat(target.path); err == nil && !info.Mode().IsRegular() {
		target.special = true
	}
	if !target.special && (mode == world.Replace || write.decision.Verdict == grant.Ask) {
		draft, err := newDraft(write, mode == world.Append)
		return draft, pathError("open", path, err)
	}

	if err := write.authorize(ctx); err != nil {
		return nil, err
	}
	return newStream(ctx, write, target, mode)
}

// mayBeDescriptor reports whether a path is in /dev or /proc, whose links are descriptors whatever they seem to name.
func mayBeDescriptor(path string) bool {
	isDevice := strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
	return isDevice || strings.HasPrefix(path, "/proc/")
}

// A streamTarget says how to open a file that is written directly.
type streamTarget struct {
	path    string
	open    func(path string, flag int, perm fs.FileMode) (*os.File, error)
	stat    func(path string) (fs.FileInfo, error)
	special bool // it is not a regular file
}

// awaitReader opens the target. If that is a FIFO that nobody reads yet, it waits as a shell would.
func (t streamTarget) awaitReader(ctx context.Context, flag int) (*os.File, error) {
	for {
		file, err := t.open(t.path, flag|nolinks.NoWait, 0o666)
		if !errors.Is(err, syscall.ENXIO) {
			return file, err
		}
		if info, statErr := t.stat(t.path); statErr != nil || info.Mode().Type() != fs.ModeNamedPipe {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(readerPoll):
		}
	}
}

// A stream is a [world.Draft] that is the file itself.
type stream struct {
	*write
	file   *os.File
	vetted bool  // Commit vets what was written
	start  int64 // the offset at which this write began
	// stop ends the arrangement that interrupts a blocked write when the context ends.
	stop func() bool
	done func() // tells the saver that the shell has finished with the file
}

func newStream(ctx context.Context, write *write, target streamTarget, mode world.WriteMode) (world.Draft, error) {
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if mode == world.Append {
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	done := func() {}
	if !target.special {
		var err error
		done, err = write.files.announce(ctx, sandbox.Modify, write.request.Target)
		if err != nil {
			return nil, err
		}
	}
	file, err := target.awaitReader(ctx, flag)
	if err != nil {
		done()
		return nil, pathError("open", write.path, err)
	}
	s := &stream{write: write, file: file, done: done}
	if info, err := file.Stat(); err == nil && !target.special && write.files.options.Vet != nil {
		s.vetted = true
		s.start = info.Size()
	}
	s.stop = context.AfterFunc(ctx, func() { file.SetDeadline(time.Now()) })
	return s, nil
}

func (s *stream) File() *os.File { return s.file }

// Commit takes back what was written if Vet refuses it.
func (s *stream) Commit(context.Context) error {
	defer s.done()
	s.stop()
	var err error
	if s.vetted {
		err = s.files.options.Vet(nil, s.contentFrom(s.start))
		if err != nil {
			s.file.Truncate(s.start)
		}
	}
	return pathError("write", s.path, errors.Join(err, s.file.Close()))
}

func (s *stream) Abort() (discarded bool) {
	defer s.done()
	s.stop()
	s.file.Close()
	return false
}
