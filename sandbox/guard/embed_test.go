//go:build linux

package guard

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// withWritable returns w with a layer, put on by With, that allows writing only its directory.
func withWritable(t *testing.T, w *World) *World {
	layer, err := w.Frame.Freeze("the test", grant.Spec{FS: &grant.FSSpec{Write: here(".")}})
	must(t, err)
	return w.With(layer)
}

func TestAWorldWithoutAnAgentStillHasScratch(t *testing.T) {
	for name, derive := range map[string]func(*World) (*World, error){
		"as it is":          func(w *World) (*World, error) { return w, nil },
		"named":             func(w *World) (*World, error) { return w.Named("a"), nil },
		"with private /tmp": (*World).WithPrivateTemp,
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := setUp(t, Options{})
			w, err := derive(withWritable(t, w))
			must(t, err)
			_, output, err := shell(t.Context(), w, dir, `echo kept > "$TMPDIR/file"`)
			if err != nil || content(filepath.Join(w.TempDir(), "file")) != "kept\n" {
				t.Errorf("%q, %v", output, err)
			}
		})
	}
}

func TestAnUnrestrictedWorldCanBeNamed(t *testing.T) {
	var agent string
	w, _ := setUp(t, Options{Report: func(event world.Event) { agent = event.Agent }})
	must(t, w.Named("a").Use(t.Context(), world.Effect{Kind: world.Call, Target: "server/tool"}))
	if agent != "a" {
		t.Errorf("the event is %q's", agent)
	}
}

func TestScratchThatCannotBeMadeIsAnError(t *testing.T) {
	dir := grant.RealPath(t.TempDir())
	w := New(Options{Frame: grant.NewFrame(dir, []string{"TMPDIR=" + dir + "/missing"})})
	defer w.Close()
	_, _, err := shell(t.Context(), withWritable(t, w), dir, "true")
	if err == nil || !strings.Contains(err.Error(), "cannot make a scratch directory") {
		t.Errorf("got %v", err)
	}
}

func TestNothingRunsUnlessItsCheckCanBeRecovered(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	must(t, os.WriteFile(state, nil, 0o600)) // in the way of the directory
	var project string
	watch := NewWatch(func() WatchOptions {
		return WatchOptions{Project: project, State: state, Writable: func(string) bool { return true }}
	})
	w, project := setUp(t, Options{Watch: watch})
	w = under(t, w, project, grant.Spec{FS: &grant.FSSpec{Write: here(".")}})

	_, _, err := shell(t.Context(), w, project, "echo x > ran")
	if !errors.As(err, new(*world.Denial)) || !strings.Contains(err.Error(), state) || content(project+"/ran") != "" {
		t.Fatalf("without a journal: %v", err)
	}

	must(t, os.Remove(state))
	_, _, err = shell(t.Context(), w, project, "echo x > ran")
	if err != nil || content(project+"/ran") != "x\n" {
		t.Errorf("once the journal can be saved: %v", err)
	}
}

func TestRunningLeavesTheHostsSignalsAlone(t *testing.T) {
	signal.Ignore(syscall.SIGPIPE)
	w, dir := setUp(t, Options{})
	_, _, err := shell(t.Context(), w, dir, "true")
	if err != nil || !signal.Ignored(syscall.SIGPIPE) {
		t.Errorf("SIGPIPE is no longer ignored, or: %v", err)
	}
}

func TestDenialsAreReportedAsData(t *testing.T) {
	var last world.Event
	w, dir := setUp(t, Options{Report: func(event world.Event) { last = event }}, "in/file", "", "out/file", "")
	w, err := w.Under("the test", grant.Spec{FS: &grant.FSSpec{Write: here("in")}}, dir)
	must(t, err)
	w.Open(t.Context(), dir+"/out/file")
	want := world.Flag{Name: "--add-dir", Value: dir + "/out:ro"}
	if last.Flag != want || last.Remedy != want.Name+" "+want.Value {
		t.Errorf("the remedy is %q, and the flag %+v", last.Remedy, last.Flag)
	}
	if last.Subject != "reading '"+dir+"/out/file'" || last.Subject+" denied"+last.Detail != last.Message {
		t.Errorf("%q is not made of %q and %q", last.Message, last.Subject, last.Detail)
	}
}
