package session

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trust"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSetup returns a setup in a new Go project, for a new user.
func newSetup(t *testing.T, variables ...string) *Setup {
	env := secret.NewEnv(append(variables, "HOME="+t.TempDir()))
	dirs, err := state.FindDirs(env.Get)
	must(t, err)
	place, err := PlaceAt(dirs, t.TempDir())
	must(t, err)
	setup := NewSetup(Options{Place: place, Env: env})
	writeFile(t, setup, "go.mod", "module m\n")
	return setup
}

func writeFile(t *testing.T, setup *Setup, name, content string) {
	path := filepath.Join(setup.Place.Project, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestFullTrustIsRefusedForABrokenConfig(t *testing.T) {
	setup := newSetup(t)
	writeFile(t, setup, trust.ConfigPath, "return [model: $nothing]")
	if err := setup.Decide(t.Context(), TrustChoice{Level: trust.Full}); err == nil {
		t.Error("it was accepted")
	}
	if _, err := setup.TrustInEffect(); !errors.As(err, new(*UntrustedError)) {
		t.Errorf("afterwards: %v", err)
	}
	must(t, setup.Decide(t.Context(), TrustChoice{Level: trust.ReadOnly}))
}

func TestTrustAcceptsOnlyTheConfigThatWasShown(t *testing.T) {
	setup := newSetup(t)
	writeFile(t, setup, trust.ConfigPath, "return [verify: ['shown']]\n")
	_, err := setup.ReviewTrust(t.Context())
	must(t, err)
	writeFile(t, setup, trust.ConfigPath, "return [verify: ['slipped-in']]\n")
	must(t, setup.Decide(t.Context(), TrustChoice{Level: trust.Full}))

	_, err = setup.TrustInEffect()
	untrusted, ok := errors.AsType[*UntrustedError](err)
	if !ok || !strings.Contains(untrusted.Change, "+return [verify: ['slipped-in']]") {
		t.Errorf("got %v", err)
	}
}

func TestVerifyCommandsStoredWithTrust(t *testing.T) {
	replace := func([]string) []string { return []string{"confirmed"} }
	cases := map[string]struct {
		flag   []string
		choice TrustChoice
		want   []string
	}{
		"detected":          {want: []string{"go test ./..."}},
		"given":             {choice: TrustChoice{Verify: []string{"a", "a"}}, want: []string{"a"}},
		"skipped":           {choice: TrustChoice{NoVerify: true}},
		"confirmed":         {choice: TrustChoice{ConfirmVerify: replace}, want: []string{"confirmed"}},
		"settled by a flag": {flag: []string{"make"}},
	}
	for name, c := range cases {
		setup := newSetup(t)
		setup.Verify = c.flag
		c.choice.Level = trust.Full
		must(t, setup.Decide(t.Context(), c.choice))
		stored, err := setup.TrustInEffect()
		must(t, err)
		if !slices.Equal(stored.Verify, c.want) {
			t.Errorf("%s: got %q, want %q", name, stored.Verify, c.want)
		}
	}
}

func TestRedactedVerifyCommandsAreNeverRun(t *testing.T) {
	const exact = "check --key Zx81kQ-77aaB-0011x"
	setup := newSetup(t, "MY_TOKEN=Zx81kQ-77aaB-0011x")
	log, err := record.Create(filepath.Join(t.TempDir(), "s"), event.Session{}, setup.Gate)
	must(t, err)
	defer log.Close()
	old := &event.Run{Verify: []string{"make", setup.Gate.Text(exact)}}

	if commands, err := earlierVerify(log, old, nil); err == nil {
		t.Errorf("with nothing to recognise it among, got %q", commands)
	}
	commands, err := earlierVerify(log, old, []string{"other", exact})
	if err != nil || !slices.Equal(commands, []string{"make", exact}) {
		t.Errorf("with the user's config, got %q, %v", commands, err)
	}
	lost := &event.Run{Revision: record.Revision, Verify: []string{"make"}, VerifyID: "00"}
	if commands, err := earlierVerify(log, lost, nil); err == nil {
		t.Errorf("with a damaged store, got %q", commands)
	}
}

func TestAShellKnowsEveryExtensionsNameBeforeLoadingIt(t *testing.T) {
	setup := newSetup(t)
	setup.Config = "return [mcp: [files: [command: 'never-started']]]"
	shell, err := setup.OpenShell(t.Context(), ShellOptions{OwnAuthority: true, Extensions: true})
	must(t, err)
	defer shell.Close()

	before := shell.Names()
	must(t, shell.DefineDeferred(t.Context()))
	added := slices.DeleteFunc(shell.Names(), func(name string) bool { return slices.Contains(before, name) })
	if !slices.Contains(added, "skill") || !slices.Contains(added, "mcp-read") {
		t.Errorf("only %q were added", added)
	}
	for _, name := range added {
		if !isExtensionName(name) {
			t.Errorf("add %q to isExtensionName, or no script can use it", name)
		}
	}
}
