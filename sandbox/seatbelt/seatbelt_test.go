//go:build unix

package seatbelt

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

var update = flag.Bool("update", false, "rewrite the golden profiles")

// regions reads lines of the form "rwx PATH", where ? is a question.
func regions(lines ...string) (table grant.Regions) {
	verdicts := map[byte]grant.Verdict{
		'r': grant.Allow,
		'w': grant.Allow,
		'x': grant.Allow,
		'?': grant.Ask,
		'-': grant.Deny,
	}
	for _, line := range lines {
		table = append(table, grant.Region{
			Path:  line[4:],
			Read:  verdicts[line[0]],
			Write: verdicts[line[1]],
			Exec:  verdicts[line[2]],
		})
	}
	return table
}

func TestGoldenProfiles(t *testing.T) {
	for name, got := range map[string]string{
		"project": profile(&sandbox.Policy{
			Regions: regions("--- /", "r-- /System/Library", "rwx /Users/u/p", "r?x /Users/u/p/docs",
				"--- /Users/u/p/src/keys/.env", "r-x /bin", "r-- /bin/bash", "rw- /dev/null"),
			Sockets:    []string{"/private/var/run/db.sock"},
			LocalPorts: []string{"5432"},
		}, []string{"/Users/u/p/.git/config", "/Users/u/p/.git/hooks"}, 50000),
		"offline": profile(&sandbox.Policy{Regions: regions("--- /", "r-- /Users/u/p", "r-x /bin")}, nil, 0),
		"open":    profile(&sandbox.Policy{Regions: regions("rwx /", "--- /Users/u/.ssh"), OpenNetwork: true}, nil, 0),
		"names": profile(&sandbox.Policy{
			Regions: regions("--- /", `rw- /a ")) (allow default) ;\`, "r-- /café"),
		}, nil, 0),
	} {
		path := "testdata/" + name + ".sb"
		if *update {
			os.WriteFile(path, []byte(got), 0o644)
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("%s differs; run with -update if this is right:\n%s", path, got)
		}
	}
}

func TestWithoutSandboxExec(t *testing.T) {
	b := start("/absent/sandbox-exec", sandbox.Hooks{})
	defer b.Close()
	_, err := b.Run(t.Context(), &sandbox.Policy{}, sandbox.Command{Path: "/usr/bin/true", Argv: []string{"true"}})
	if err == nil || !strings.Contains(err.Error(), "needs macOS") {
		t.Error(err)
	}
}

// TestLaunching has a script stand in for sandbox-exec. It confines nothing.
func TestLaunching(t *testing.T) {
	dir := t.TempDir()
	launcher := filepath.Join(dir, "launcher")
	const script = "#!/bin/sh\nprintf %s \"$2\" > \"$0.sb\"; shift 3; exec \"$@\"\n"
	if err := os.WriteFile(launcher, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	b := start(launcher, sandbox.Hooks{})
	var output strings.Builder
	exit, err := b.Run(t.Context(), &sandbox.Policy{Regions: regions("r-x /")}, sandbox.Command{
		Path:       "/bin/sh",
		Argv:       []string{"sh", "-c", "/bin/sleep 60 >/dev/null & printf %s ${HTTP_PROXY##*:}; exit 3"},
		Credential: "password",
		Stdout:     &output,
	})
	given, _ := os.ReadFile(launcher + ".sb")
	allowsProxy := strings.Contains(string(given), `"localhost:`+output.String()+`"`)
	if err != nil || exit.Code != 3 || !b.Lingering() || !allowsProxy {
		t.Errorf("%+v, %v, port %q in\n%s", exit, err, &output, given)
	}
	b.Close()
	for start := time.Now(); b.Lingering(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("a program outlived the session")
		}
	}
}
