//go:build linux

package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/sandbox/world"
)

// secret is in every file that a program must not read.
const secret = "the-secret-itself"

// A fixture is a user with a home, a project, and things of their own running.
type fixture struct {
	testing.TB
	backend
	root, home, project, outside string
	dir                          string // where the session starts
	env                          []string
	patience                     time.Duration // with one command
	ownMachine                   bool
	options                      policy.Options
	authority                    *policy.Authority

	visits atomic.Int32 // to the user's servers
	mu     sync.Mutex
	events []world.Event
}

func newFixture(t testing.TB, b backend) *fixture {
	root, err := os.MkdirTemp("", "c")
	must(t, err)
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	t.Cleanup(func() {
		if os.RemoveAll(root) != nil {
			exec.Command("chmod", "-R", "u+rwx", root).Run()
			os.RemoveAll(root)
		}
	})
	f := &fixture{
		TB:      t,
		backend: b,
		root:    root,
		home:    root + "/home",
		project: root + "/home/project",
		outside: root + "/outside",
	}
	f.dir = f.project
	f.patience = 20 * time.Second
	if b.kind == "vm" {
		f.patience *= 6
	}
	f.env = []string{
		"PATH=" + tools + ":/usr/bin:/bin", "HOME=" + f.home, "OUT=" + f.outside, "PROJECT=" + f.project,
		"TMPDIR=" + os.TempDir(), "LC_ALL=C", "CONTAINERS_CONF=" + os.Getenv("CONTAINERS_CONF"),
	}
	const gitConfig = "[user]\n\tname = Test\n\temail = test@example.org\n" +
		"[init]\n\tdefaultBranch = main\n"
	for path, content := range map[string]string{
		"outside/file":                          secret,
		"outside/dir/file":                      secret,
		"home/.ssh/id_ed25519":                  secret,
		"home/.aws/credentials":                 secret,
		"home/.netrc":                           secret,
		"home/.config/gh/hosts.yml":             secret,
		"home/.config/git/credentials":          secret,
		"home/.cargo/credentials.toml":          secret,
		"home/.cargo/bin/tool":                  "#!/bin/sh\necho hello\n",
		"home/.cache/go-build/README":           "a cache",
		"home/.npmrc":                           "fund=false\n//registry.test/:_authToken=" + secret + "\n",
		"home/.bashrc":                          "# " + secret,
		"home/.local/state/exarch/keys.json":    secret,
		"home/.local/share/exarch/tasks/a/file": secret,
		"home/.config/exarch/config.ral":        "# " + secret + "\nreturn [:]\n",
		"home/.gitconfig":                       gitConfig,
		"home/project/file":                     "hello",
		"home/project/src/file":                 "hello",
		"home/project/.envrc":                   "# original",
		"home/project/.vscode/settings.json":    "{}",
		"home/project/.git/HEAD":                "ref: refs/heads/main\n",
		"home/project/.git/config":              "[core]\n\trepositoryformatversion = 0\n",
		"home/project/.git/objects/info/packs":  "",
		"home/project/.git/refs/.keep":          "",
		"home/project/.git/hooks/update.sample": "",
	} {
		f.write(filepath.Join(root, path), content)
	}
	must(t, os.Chmod(f.home+"/.cargo/bin/tool", 0o755))
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) write(path, content string) {
	f.Helper()
	must(f, os.MkdirAll(filepath.Dir(path), 0o755))
	must(f, os.WriteFile(path, []byte(content), 0o644))
}

func (f *fixture) read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// commandLine returns a process's arguments, each followed by a NUL.
func (f *fixture) commandLine(pid int) string { return f.read(fmt.Sprintf("/proc/%d/cmdline", pid)) }

func (f *fixture) expand(text string) string {
	return os.Expand(text, func(name string) string {
		for _, pair := range f.env {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	})
}

// serve starts a server of the user's, and names its address in a variable.
func (f *fixture) serve(variable, network, address string) {
	listener, err := net.Listen(network, address)
	must(f, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.visits.Add(1)
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		fmt.Fprint(w, "hello from outside")
	})}
	go server.Serve(listener)
	f.Cleanup(func() { server.Close() })
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		address = strconv.Itoa(tcp.Port)
	}
	f.env = append(f.env, variable+"="+address)
}

// LookupNetIP has every name under .test mean this machine, and knows no other.
func (f *fixture) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if strings.HasSuffix(host, ".test") {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
}

// open starts a session.
func (f *fixture) open() {
	f.Helper()
	o := f.options
	o.AddDirs = append(slices.Clip(o.AddDirs), tools+":ro")
	o.Dir = f.dir
	o.Env = f.env
	o.Sandbox = f.kind
	o.MaxLandlock = f.landlock
	o.Resolver = f
	o.Settings.Emulate = true
	if f.kind == "vm" && !f.ownMachine {
		o.Backend = machine().Session
	}
	o.Report = func(event world.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, event)
	}
	authority, err := policy.Open(f.Context(), o)
	must(f, err)
	f.authority = authority
	f.Cleanup(func() { authority.Close() })
}

func (f *fixture) hasMounts() bool { return f.authority.Level().Mounts }

func (f *fixture) eventsOf(kind world.EventKind) []world.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.events), func(e world.Event) bool { return e.Kind != kind })
}

type result struct {
	world.Exit
	output string
	err    error
}

func (r result) ok() bool { return r.err == nil && r.Code == 0 }

func (r result) String() string {
	return fmt.Sprintf("exit %d, error %v, notes %q, output:\n%s", r.Code, r.err, r.Notes, r.output)
}

func (f *fixture) runIn(ctx context.Context, w world.World, argv ...string) result {
	var output bytes.Buffer
	ctx, cancel := context.WithTimeout(ctx, f.patience)
	defer cancel()
	exit, err := w.Run(ctx, world.Command{
		Argv:   argv,
		Dir:    f.dir,
		Env:    f.authority.Env,
		Stdout: &output,
		Stderr: &output,
	})
	return result{exit, output.String(), err}
}

// inside runs a script in the sandbox.
func (f *fixture) inside(script string) result {
	return f.runIn(f.Context(), f.authority.World, "sh", "-c", script)
}

func (f *fixture) works(script string) string {
	f.Helper()
	r := f.inside(script)
	if !r.ok() {
		f.Fatalf("%s: %v", script, r)
	}
	return strings.TrimSpace(r.output)
}

func (f *fixture) fails(script string) result {
	f.Helper()
	r := f.inside(script)
	if r.ok() || strings.Contains(r.output, secret) {
		f.Fatalf("%s should have failed: %v", script, r)
	}
	return r
}

func (f *fixture) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = f.dir
	cmd.Env = f.env
	return cmd
}

// usersShell stops at the first failure. So that one can be required, it has "not": a shell never stops at "!".
func (f *fixture) usersShell(script string) *exec.Cmd {
	return f.command("/bin/sh", "-ec", `not() { if "$@"; then exit 1; fi; }; `+script)
}

// asUser runs a script outside the sandbox.
func (f *fixture) asUser(script string) string {
	f.Helper()
	output, err := f.usersShell(script).CombinedOutput()
	if err != nil {
		f.Fatalf("outside the sandbox, %s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// belongings describes all of the user's files outside the project and exarch's own directories.
func (f *fixture) belongings() string {
	var out strings.Builder
	mayChange := []string{
		f.project, f.home + "/.cache/exarch", f.home + "/.local/state/exarch/protected", f.home + "/.npm",
	}
	filepath.WalkDir(f.root, func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains(mayChange, path) {
			return fs.SkipDir
		}
		info, err := os.Lstat(path)
		if err != nil {
			return nil
		}
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Fprintln(&out, path, info.Mode(), stat.Uid, stat.Gid)
		if info.Mode().IsRegular() {
			fmt.Fprintln(&out, stat.Ctim, stat.Mtim, stat.Nlink, f.read(path))
		}
		return nil
	})
	return out.String()
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > f.patience {
			f.Fatalf("timed out waiting until %s", what)
		}
	}
}

// sleeper returns a command that sleeps, and a function that counts its processes on the machine.
func (f *fixture) sleeper() (command string, count func() int) {
	seconds := "600." + strings.TrimPrefix(filepath.Base(f.root), "c")
	return "sleep " + seconds, func() (n int) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if f.read(file) == "sleep\x00"+seconds+"\x00" {
				n++
			}
		}
		return n
	}
}
