package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
)

func TestMain(m *testing.M) {
	warden.Main()
	m.Run()
}

// A bench is an agent's shell in a directory of its own.
type bench struct {
	testing.TB
	dir, home string
	ws        *Workspace
	caller    *Caller
	shell     *ral.Shell
	wrote     []string
}

func newBench(t testing.TB, files map[string]string) *bench {
	b := &bench{TB: t, dir: t.TempDir(), home: t.TempDir()}
	b.dir, _ = filepath.EvalSymlinks(b.dir)
	for name, content := range files {
		b.write(name, content)
	}
	w := guard.Own(os.Environ())
	b.ws = New(Options{
		World:      w,
		Project:    b.dir,
		Home:       b.home,
		ConfigHome: b.path("~/.config"),
		Config:     b.path("~/.config/exarch"),
		State:      b.path("~/state"),
		Cache:      b.path("~/cache"),
	})
	w.SaveWith(b.ws.Checkpoints)
	b.caller = b.ws.NewCaller(w)
	writes := b.caller.Writes()
	go func() {
		for write := range writes {
			b.wrote = append(b.wrote, filepath.Base(write.Path))
		}
	}()
	options := ral.Options{Dir: b.dir, Env: os.Environ()}
	b.caller.Attach(&options, w)
	b.shell = ral.New(options)
	b.ws.Define(b.shell)
	t.Cleanup(func() {
		b.shell.Close()
		b.ws.Close()
		w.Close()
	})
	return b
}

func (b *bench) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(b.home, rest)
	}
	return filepath.Join(b.dir, name)
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(name, content string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	b.must(os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b *bench) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.path(name)); string(got) != want {
		b.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// call runs a program with no checkpoints around it.
func (b *bench) call(source string) ral.Result {
	b.caller.views.markOthersChanges()
	defer b.caller.views.acceptOwnChanges()
	return b.shell.Run(context.Background(), ral.Unit{Name: "test.ral", Source: source})
}

// work makes a call as the loop does, between two checkpoints.
func (b *bench) work(source string) {
	b.Helper()
	b.must(b.caller.BeginCall(b.Context()))
	if result := b.call(source); result.Refused {
		b.Fatal(result.Err)
	}
	_, err := b.caller.Changes(false)
	b.must(err)
	b.caller.EndCall(false)
}

func (b *bench) run(source string) value.Value {
	b.Helper()
	result := b.call(source)
	b.must(result.Err)
	return result.Value
}

func (b *bench) fails(source string, wants ...string) {
	b.Helper()
	result := b.call(source)
	for _, want := range wants {
		if result.Err == nil || result.Refused || !strings.Contains(result.Err.Error(), want) {
			b.Errorf("%s: got %v, want a failure with %q", source, result.Err, want)
		}
	}
}

func TestView(t *testing.T) {
	b := newBench(t, map[string]string{"f": "\uFEFFa\r\n\xE9\nc", "bin": "\x00", "d/x": ""})
	for source, want := range map[string]string{
		"view-text f 1 3":        "[[line: 1, text: a], [line: 2, text: \uFFFD]]",
		"view-text f 3 99":       "[[line: 3, text: c]]",
		"view-text f 9 99":       "[]",
		"view-text-around f 1 0": "[[line: 1, text: a]]",
		"view-text-around f 4 1": "[[line: 3, text: c]]",
		"length !{view-text-around f 2 9223372036854775807}": "3",
	} {
		if got := value.Text(b.run(source)); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	b.fails("view-text bin 1 2", "binary file")
	b.fails("view-text d 1 2", "d is a directory")
	b.fails("view-text nope 1 2", "nope: no such file")
}
