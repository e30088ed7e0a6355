package exarch_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/scripted"
)

func TestUndoBesideAServerAndAnotherSession(t *testing.T) {
	const server = "sh -c 'sleep 600 >>server.log 2>&1 &'"
	options, _ := project(t, scripted.Turns(
		call(server), say("It runs."),
		call("sh -c 'echo first >first; sed -i s/1/one/ both'"), say("Done."),
		call("sh -c 'echo second >second; sed -i s/3/three/ both'"), say("Done."),
	))
	holds := func(name, want string) {
		t.Helper()
		if got, _ := os.ReadFile(filepath.Join(options.Dir, name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	must(t, os.WriteFile(filepath.Join(options.Dir, "both"), []byte("1\n2\n3\n"), 0o644))
	one := open(t, options)
	run(t, one, "Start the server.")
	run(t, one, "Edit.")
	other := open(t, options)
	run(t, other, "Edit too.")

	_, err := one.Undo(t.Context(), exarch.UndoOptions{})
	must(t, err)
	holds("first", "")
	holds("second", "second\n")
	holds("both", "1\n2\nthree\n")

	// The server's log goes only once the server has.
	outcome, err := one.Undo(t.Context(), exarch.UndoOptions{})
	if err == nil || len(outcome.Files) != 1 || outcome.Files[0].Left == "" {
		t.Errorf("beside the server: %+v, %v", outcome, err)
	}
	must(t, one.StopWorkers(one.Workers()[0].ID))
	_, err = one.Undo(t.Context(), exarch.UndoOptions{})
	must(t, err)
	if _, err := os.Lstat(filepath.Join(options.Dir, "server.log")); err == nil {
		t.Error("the log is still there")
	}
	if _, err := one.Undo(t.Context(), exarch.UndoOptions{}); err == nil {
		t.Error("the other session's task was undone")
	}
	holds("second", "second\n")
}
