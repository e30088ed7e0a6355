//go:build linux

package guard

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

func names(t *testing.T, dir string) string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func TestReplaceKeepsLinksModeAndGroup(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		group := os.Getegid()
		if os.Geteuid() == 0 {
			group = 4242
		}
		must(t, errors.Join(os.Symlink("single", dir+"/soft"), os.Link(dir+"/shared", dir+"/hard")))
		hasAttributes := unix.Setxattr(dir+"/single", "user.note", []byte("kept"), 0) == nil
		for _, name := range []string{"/single", "/shared"} {
			must(t, errors.Join(os.Chown(dir+name, -1, group), os.Chmod(dir+name, 0o775|fs.ModeSetgid)))
		}
		for written, read := range map[string]string{"/soft": "/single", "/shared": "/hard"} {
			must(t, put(t.Context(), w, dir+written, world.Replace, "new"))
			info, err := os.Lstat(dir + read)
			must(t, err)
			keptGroup := int(info.Sys().(*syscall.Stat_t).Gid) == group
			if content(dir+read) != "new" || info.Mode() != 0o775|fs.ModeSetgid || !keptGroup {
				t.Errorf("%s holds %q, with the mode %v", read, content(dir+read), info.Mode())
			}
		}
		if _, err := unix.Getxattr(dir+"/single", "user.note", nil); hasAttributes && err != nil {
			t.Error("the extended attribute was lost")
		}
		if got := names(t, dir); got != "hard shared single soft" {
			t.Errorf("the directory holds %s", got)
		}
	}, "single", "a longer old text", "shared", "a longer old text")
}

func TestDraftShowsNothingUntilCommit(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		for _, name := range []string{"/file", "/new"} {
			draft, err := w.Create(t.Context(), dir+name, world.Replace)
			must(t, err)
			draft.File().WriteString("half")
			if content(dir+"/file") != "old" || !draft.Abort() || names(t, dir) != "file" {
				t.Errorf("%s: the directory holds %s", name, names(t, dir))
			}
		}
		must(t, put(t.Context(), w, dir+"/file", world.Append, "er"))
		must(t, put(t.Context(), w, "/dev/null", world.Replace, "gone"))
		if content(dir+"/file") != "older" {
			t.Errorf("appending gave %q", content(dir+"/file"))
		}
		if err := put(t.Context(), w, dir, world.Replace, ""); !errors.Is(err, syscall.EISDIR) {
			t.Errorf("writing a directory: %v", err)
		}
	}, "file", "old")
}

// A limit on the size of files stands in for a full disk.
func TestFailedOverwriteLosesNothing(t *testing.T) {
	w, dir := setUp(t, Options{}, "file", "precious")
	must(t, os.Link(dir+"/file", dir+"/hard"))
	draft, err := w.Create(t.Context(), dir+"/file", world.Replace)
	must(t, err)
	draft.File().WriteString(strings.Repeat("x", 2<<20))
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	signal.Notify(make(chan os.Signal, 1), unix.SIGXFSZ)
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	err = draft.Commit(t.Context())
	unix.Setrlimit(unix.RLIMIT_FSIZE, &usual)
	if !errors.Is(err, unix.EFBIG) || content(dir+"/hard") != "precious" || names(t, dir) != "file hard" {
		t.Errorf("%v; %d bytes are left, in %s", err, len(content(dir+"/hard")), names(t, dir))
	}
}

func TestFIFOs(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		fifo := dir + "/fifo"
		must(t, unix.Mkfifo(fifo, 0o600))
		brief := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			t.Cleanup(cancel)
			return ctx
		}
		if _, err := w.Open(brief(), fifo); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("opening with no writer: %v", err)
		}
		if _, err := w.Create(brief(), fifo, world.Replace); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("opening with no reader: %v", err)
		}
		go put(t.Context(), w, fifo, world.Replace, "through")
		file, err := w.Open(t.Context(), fifo)
		must(t, err)
		if got, _ := io.ReadAll(file); string(got) != "through" {
			t.Errorf("read %q", got)
		}
		file.Close()

		silent, err := os.OpenFile(fifo, os.O_RDWR, 0)
		must(t, err)
		defer silent.Close()
		silent.WriteString("x")
		file, err = w.Open(brief(), fifo)
		if err == nil {
			_, err = io.ReadAll(file)
			file.Close()
		}
		if err == nil {
			t.Error("reading ended without an error")
		}
	})
}

func TestDenials(t *testing.T) {
	w, dir := setUp(t, Options{}, "in/file", "", "in/tree/kept", "", "in/tree/other", "", "out/file", "secret")
	for link, target := range map[string]string{
		"dir":      "../out",
		"link":     dir + "/out/file",
		"dangling": "../out/new",
		"loop":     "loop",
	} {
		must(t, os.Symlink(target, dir+"/in/"+link))
	}
	w = under(t, w, dir, grant.Spec{FS: &grant.FSSpec{Write: here("in"), Protect: here("in/tree/kept")}})
	ctx := t.Context()
	open := func(path string) error {
		_, err := w.Open(ctx, path)
		return err
	}
	_, statErr := w.Stat(dir + "/in/link")
	for name, err := range map[string]error{
		"read outside":                  open(dir + "/out/file"),
		"read what does not exist":      open(dir + "/out/none"),
		"read through a link":           open(dir + "/in/link"),
		"read by dot-dot":               open(dir + "/in/../out/file"),
		"read by dot-dot after a link":  open(dir + "/in/dir/../out/file"),
		"read exarch's memory":          open("/proc/self/environ"),
		"read through exarch's root":    open("/proc/self/root" + dir + "/out/file"),
		"stat through a link":           statErr,
		"write below a link":            put(ctx, w, dir+"/in/dir/new", world.Replace, ""),
		"write through a dangling link": put(ctx, w, dir+"/in/dangling", world.Append, ""),
		"write exarch's descriptors":    put(ctx, w, "/dev/stdout", world.Truncate, ""),
		"mkdir below a link":            w.Mkdir(ctx, dir+"/in/dir/new", 0o755),
		"remove below a link":           w.RemoveAll(ctx, dir+"/in/dir/file"),
		"remove around a protected":     w.RemoveAll(ctx, dir+"/in/tree"),
	} {
		if !errors.As(err, new(*world.Denial)) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := open(dir + "/in/loop"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop: %v", err)
	}
	must(t, w.RemoveAll(ctx, dir+"/in/dir"))
	if names(t, dir+"/out") != "file" || names(t, dir+"/in/tree") != "kept other" {
		t.Error("something was changed")
	}
	if _, err := w.Stat(dir); err != nil {
		t.Errorf("the way to a granted directory: %v", err)
	}
}

func TestSwappingALinkGainsNothing(t *testing.T) {
	w, dir := setUp(t, Options{}, "in/d/file", "mine", "out/file", "secret")
	must(t, os.Symlink("../out", dir+"/in/l"))
	w = under(t, w, dir, grant.Spec{FS: &grant.FSSpec{Write: here("in")}})
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		for ctx.Err() == nil {
			unix.Renameat2(unix.AT_FDCWD, dir+"/in/d", unix.AT_FDCWD, dir+"/in/l", unix.RENAME_EXCHANGE)
		}
		close(stopped)
	}()
	for range 1000 {
		if file, err := w.Open(ctx, dir+"/in/d/file"); err == nil {
			if got, _ := io.ReadAll(file); string(got) == "secret" {
				t.Fatal("read the secret")
			}
			file.Close()
		}
		put(ctx, w, dir+"/in/d/file", world.Replace, "mine")
		put(ctx, w, dir+"/in/d/file", world.Append, "more")
		w.Mkdir(ctx, dir+"/in/d/new", 0o755)
	}
	stop()
	<-stopped
	if content(dir+"/out/file") != "secret" || names(t, dir+"/out") != "file" {
		t.Error("wrote outside")
	}
}

func TestVet(t *testing.T) {
	marked := errors.New("marked")
	w, dir := setUp(t, Options{Vet: func(_, after []byte) error {
		if strings.Contains(string(after), "marker") {
			return marked
		}
		return nil
	}}, "file", "old")
	for _, mode := range []world.WriteMode{world.Replace, world.Append} {
		err := put(t.Context(), w, dir+"/file", mode, "a marker")
		if !errors.Is(err, marked) || content(dir+"/file") != "old" {
			t.Errorf("mode %d: %v, leaving %q", mode, err, content(dir+"/file"))
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	w, dir := setUp(b, Options{}, "a/b/file", "")
	w = under(b, w, dir, grant.Spec{FS: &grant.FSSpec{Read: here(".")}})
	for name, open := range map[string]func(string) (*os.File, error){
		"bare": os.Open, "guarded": func(path string) (*os.File, error) { return w.Open(b.Context(), path) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				file, err := open(dir + "/a/b/file")
				must(b, err)
				file.Close()
			}
		})
	}
}
