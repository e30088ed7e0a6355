package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/scripted"
)

// quickExit keeps a program that is built with the race detector from sleeping for a second as it ends.
const quickExit = "GORACE=atexit_sleep_ms=0"

// A rig is a home, a project and a scripted model, for tests that a script cannot express.
type rig struct {
	testing.TB
	home, project string
	server        *scripted.Server
	env           []string // added to each command's
}

func newRig(t testing.TB, protocol string, window int, script scripted.Script) *rig {
	r := &rig{TB: t, home: t.TempDir(), project: t.TempDir()}
	r.server = scripted.Start(func(req scripted.Request) scripted.Turn {
		switch {
		case len(req.Body)/4 > window:
			t.Errorf("a request of %d bytes overflowed the window", len(req.Body))
			return scripted.Turn{Overflow: true}
		case strings.HasPrefix(req.System, "You summarise"):
			return scripted.Turn{Text: "So far, so good."}
		}
		return script(req)
	})
	t.Cleanup(func() {
		r.server.Close()
		if rejections := r.server.Rejections(); len(rejections) > 0 {
			t.Errorf("the real API would have rejected: %q", rejections)
		}
	})
	config := filepath.Join(r.home, ".config", "exarch", "config.ral")
	r.must(os.MkdirAll(filepath.Dir(config), 0o700))
	const format = "return [test: [endpoint: '%s', protocol: '%s', key: `none], model: 'test/m',\n" +
		"models: [:, 'test/m': [window: %d, max-output: 2000, reasons: true, input: 0.01, output: 0.01]]]"
	r.must(os.WriteFile(config, fmt.Appendf(nil, format, r.server.URL, protocol, window), 0o600))
	return r
}

// configure edits the user's config.
func (r *rig) configure(edit *strings.Replacer) {
	path := filepath.Join(r.home, ".config", "exarch", "config.ral")
	config, err := os.ReadFile(path)
	r.must(err)
	r.must(os.WriteFile(path, []byte(edit.Replace(string(config))), 0o600))
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command("exarch", append([]string{"--trust"}, args...)...)
	cmd.Dir = r.project
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "TMPDIR=" + r.home + "/tmp", quickExit}
	cmd.Env = append(cmd.Env, r.env...)
	r.must(os.MkdirAll(r.home+"/tmp", 0o700))
	return cmd
}

func (r *rig) run(args ...string) string {
	r.Helper()
	out, err := r.command(args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%v\n%s", err, out[max(0, len(out)-3000):])
	}
	return string(out)
}

func (r *rig) write(name, content string) {
	r.Helper()
	path := filepath.Join(r.project, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(content), 0o644))
}

func (r *rig) sessions() record.Sessions {
	return record.Sessions(filepath.Join(r.home, ".local", "state", "exarch", "sessions"))
}

// record reads the newest session that got as far as its first line, or gives nil.
func (r *rig) record() *record.Record {
	entries, err := r.sessions().List()
	r.must(err)
	for _, entry := range entries {
		if entry.Err == nil {
			rec, err := record.Read(entry.Dir)
			r.must(err)
			return rec
		}
	}
	return nil
}

func say(text string) scripted.Turn { return scripted.Turn{Text: text} }

func call(format string, args ...any) scripted.Turn {
	return scripted.Turn{Thinking: "Hm.", Calls: []scripted.Call{scripted.Ral(fmt.Sprintf(format, args...))}}
}

// helloServer stands for a development server.
func helloServer() {
	if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	}
}

// mainThatPanics is exarch with one more goroutine, which panics once there is a file called "panic".
func mainThatPanics() {
	go func() {
		for {
			if _, err := os.Stat("panic"); err == nil {
				panic("on purpose")
			}
			time.Sleep(time.Millisecond)
		}
	}()
	main()
}
