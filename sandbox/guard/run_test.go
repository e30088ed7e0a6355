//go:build linux

package guard

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

func TestExecDenialReadsAsDocumented(t *testing.T) {
	w, dir := setUp(t, Options{})
	w = under(t, w, dir, grant.Spec{Exec: &grant.ExecSpec{Allow: []grant.Target{{Name: "true"}, {Name: "ls"}}}})
	w = under(t, w, dir, grant.Spec{Exec: &grant.ExecSpec{
		Allow: []grant.Target{{Name: "true"}},
		Deny:  []grant.Target{{Name: "ls"}},
	}})
	exit, err := w.Run(t.Context(), world.Command{Argv: []string{"true"}, Dir: dir, Env: testEnv})
	if err != nil || exit.Code != 0 {
		t.Errorf("true: %+v, %v", exit, err)
	}
	_, err = w.Run(t.Context(), world.Command{Argv: []string{"ls"}, Dir: dir, Env: testEnv})
	denial, ok := errors.AsType[*world.Denial](err)
	message := "command 'ls' denied by active grant: '" + grant.RealPath("/bin/ls") +
		"' is excluded by `` `name ls ``; an allowance cannot override an exclusion"
	const help = "the exclusion belongs to the policy that imposes it; change that policy"
	if !ok || denial.Message != message || denial.Help != help {
		t.Errorf("%#v", err)
	}
}

func TestRun(t *testing.T) {
	signal.Ignore(syscall.SIGPIPE)
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		for script, want := range map[string]string{
			"cat; echo out; echo err >&2; exit 3": "3 out\nerr\n", "kill -9 $$": "137 ", "pwd": "0 " + dir + "\n",
			"{ yes; echo $? >&2; } | head -0": "0 141\n", "sleep 20 & echo hi": "0 hi\n",
		} {
			start := time.Now()
			exit, output, err := shell(t.Context(), w, dir, script)
			got := strconv.Itoa(exit.Code) + " " + output
			if err != nil || got != want || time.Since(start) > 19*time.Second {
				t.Errorf("%s: %q, %v, after %v", script, got, err, time.Since(start))
			}
		}
		for name, want := range map[string]error{
			"no-such-program": world.ErrNotFound,
			"./none":          world.ErrNotFound,
			"./file":          fs.ErrPermission,
			"./sub":           syscall.EISDIR,
		} {
			_, err := w.Run(t.Context(), world.Command{Argv: []string{name}, Dir: dir, Env: testEnv})
			if !errors.Is(err, want) {
				t.Errorf("%s: %v", name, err)
			}
		}
		var output bytes.Buffer
		input := strings.Repeat("\xff\x00 line\n", 50_000)
		long := strings.Repeat("\xff", 100_000)
		_, err := w.Run(t.Context(), world.Command{
			Argv:   []string{"sh", "-c", `cat; printf %s "$0$1$2"`, long, long, long},
			Dir:    dir,
			Env:    testEnv,
			Stdin:  strings.NewReader(input),
			Stdout: &output,
		})
		if err != nil || output.String() != input+long+long+long {
			t.Errorf("copying: %d bytes, %v", output.Len(), err)
		}
	}, "file", "", "sub/file", "")
}

type slowWriter struct{ bytes.Buffer }

func (s *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(150 * time.Millisecond)
	return s.Buffer.Write(p)
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestWriters(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		var slow slowWriter
		w.Run(t.Context(), world.Command{
			Argv:   []string{"sh", "-c", "echo a; sleep 0.02; echo b"},
			Dir:    dir,
			Env:    testEnv,
			Stdout: &slow,
		})
		if slow.String() != "a\nb\n" {
			t.Errorf("a slow writer got %q", slow.String())
		}
		yes := world.Command{Argv: []string{"yes"}, Dir: dir, Env: testEnv, Stdout: brokenWriter{}}
		exit, _ := w.Run(t.Context(), yes)
		if exit.Signal != int(syscall.SIGPIPE) {
			t.Errorf("with nobody reading: %+v", exit)
		}
	})
}

func TestCancelKillsTheWholeTree(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *World, dir string) {
		seconds := "600." + strconv.Itoa(os.Getpid())
		sleepers := func() (n int) {
			files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range files {
				if content(file) == "sleep\x00"+seconds+"\x00" {
					n++
				}
			}
			return n
		}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		go func() {
			for sleepers() < 3 && ctx.Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
			cancel()
		}()
		const script = "echo before; (setsid env -i sleep N &); (trap '' TERM; sleep N) & sleep N | cat"
		exit, output, err := shell(ctx, w, dir, strings.ReplaceAll(script, "N", seconds))
		wasKilled := exit.Signal != 0 && ctx.Err() == context.Canceled
		if err != nil || !wasKilled || !strings.HasPrefix(output, "before\n") || sleepers() > 0 {
			t.Errorf("%+v, %q, %v; %d are left", exit, output, err, sleepers())
		}
	})
}

func TestDetach(t *testing.T) {
	w, dir := setUp(t, Options{})
	cmd := world.Command{Argv: []string{"true"}, Dir: dir, Env: testEnv}
	if pid, err := w.Detach(t.Context(), cmd); pid <= 0 || err != nil {
		t.Errorf("%d, %v", pid, err)
	}
	for _, spec := range []grant.Spec{{Shell: []string{"chdir"}}, {Net: &grant.NetSpec{Offline: true}}} {
		if _, err := under(t, w, dir, spec).Detach(t.Context(), cmd); !errors.As(err, new(*world.Denial)) {
			t.Errorf("under %+v: %v", spec, err)
		}
	}
}

type unavailable struct{ sandbox.Direct }

func (unavailable) Level() (sandbox.Level, error) { return sandbox.Level{}, errors.New("no kernel") }

func TestNothingRunsOpenForWantOfASandbox(t *testing.T) {
	w, dir := setUp(t, Options{Backend: func(sandbox.Hooks) sandbox.Backend { return unavailable{} }})
	offline := under(t, w, dir, grant.Spec{Net: &grant.NetSpec{Offline: true}})
	_, _, err := shell(t.Context(), offline, dir, "echo x > ran")
	if !errors.As(err, new(*world.Denial)) || !strings.Contains(err.Error(), "no kernel") || content(dir+"/ran") != "" {
		t.Errorf("%v", err)
	}
}

func TestGrantBlockConfinesPrograms(t *testing.T) {
	for _, kind := range []string{"", warden.Landlock} {
		w, dir := setUp(t, Options{Backend: func(hooks sandbox.Hooks) sandbox.Backend {
			return warden.Start(warden.Options{Hooks: hooks, Kind: kind})
		}}, "in/file", "", "out/file", "")
		for _, spec := range []grant.FSSpec{{Write: here("in")}, {Protect: here("out")}, {Deny: here("out")}} {
			const script = "echo x > in/file && echo wrote; echo x > out/file"
			exit, output, err := shell(t.Context(), under(t, w, dir, grant.Spec{FS: &spec}), dir, script)
			wroteOnlyInside := strings.HasPrefix(output, "wrote\n") && content(dir+"/out/file") == ""
			if err != nil || exit.Code == 0 || !wroteOnlyInside || len(exit.Notes) != 1 {
				t.Errorf("%q under %+v: %+v, %q, %v", kind, spec, exit, output, err)
			}
		}
	}
}

// The gate is asked directly, so that no mistake in it could lead to a connection.
func TestLocalAddressesNeedTheirVeryName(t *testing.T) {
	w, dir := setUp(t, Options{})
	hosts := grant.NameSpec{
		Allow: []string{"*.example.org", "intranet.example.org", "192.168.0.7"},
		Deny:  []string{"203.0.113.9"},
	}
	g := &gate{network: under(t, w, dir, grant.Spec{Net: &grant.NetSpec{Hosts: hosts}}).network, ctx: t.Context()}
	for _, c := range []struct {
		name, resolvesTo string
		allowed          bool
	}{
		{"a.example.org", "203.0.113.1", true},
		{"a.example.org", "203.0.113.9", false},
		{"a.example.org", "127.0.0.1", false},
		{"a.example.org", "10.0.0.1", false},
		{"a.example.org", "169.254.0.1", false},
		{"a.example.org", "fe80::1", false},
		{"a.example.org", "::ffff:172.16.0.1", false},
		{"a.example.org", "192.168.0.7", true},
		{"intranet.example.org", "10.0.0.1", true},
	} {
		address := netip.AddrPortFrom(netip.MustParseAddr(c.resolvesTo), 443)
		err := errors.Join(g.Host(c.name+":443"), g.Address(c.name+":443", address))
		if (err == nil) != c.allowed {
			t.Errorf("%s at %s: %v", c.name, c.resolvesTo, err)
		}
	}
}
