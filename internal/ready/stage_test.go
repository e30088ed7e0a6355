//go:build linux

package ready

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A kind is one way to make a stage.
type kind struct{ name, sandbox string }

var (
	overlaid = kind{name: "overlay", sandbox: "namespaces"}
	kinds    = []kind{overlaid, {name: "copy", sandbox: "namespaces"}, {name: "landlock", sandbox: "landlock"}}
)

// A session is a project under the default grant, with a stager.
type session struct {
	*fixture
	authority *policy.Authority
	stager    *Stager
	kind      kind

	mu     sync.Mutex
	events []world.Event
}

func eachKind(t *testing.T, test func(t *testing.T, k kind)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

func newSession(t testing.TB, k kind, script string) *session {
	return newFixture(t, script).start(k, policy.Flags{})
}

func (f *fixture) start(k kind, flags policy.Flags) *session {
	s := &session{fixture: f, kind: k}
	flags.Sandbox = k.sandbox
	report := func(event world.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, event)
	}
	options := policy.Options{Flags: flags, Dir: f.Source, Env: f.Env, Report: report}
	options.Getenv = func(name string) string { return grant.Getenv(f.Env, name) }
	var err error
	s.authority, err = policy.Open(f.Context(), options)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { s.authority.Close() })
	if level := s.authority.Level(); level.Name == "unavailable" {
		f.Skip(level.Summary)
	}
	s.stager = NewStager(StagerOptions{Source: f.Source, Cache: f.cache()})
	s.stager.hasNoOverlays.Store(k != overlaid)
	f.Cleanup(func() {
		s.stager.Close()
		for _, removed := range s.stager.removing {
			<-removed
		}
	})
	return s
}

func (f *fixture) cache() string { return filepath.Dir(f.Source) + "/.cache/exarch" }

func (s *session) open(request StageRequest) *Stage {
	s.Helper()
	if request.World == nil {
		request.World = s.authority.World
	}
	request.Env = append(slices.Clone(s.authority.Env), "SOURCE="+s.Source)
	stage, err := s.stager.Open(s.Context(), request)
	if err != nil {
		s.Fatal(err)
	}
	if s.kind == overlaid && s.stager.hasNoOverlays.Load() {
		var disk unix.Statfs_t
		unix.Statfs(s.Source, &disk)
		if os.Getenv("EXARCH_TEST_FULL") == "" || disk.Type == unix.OVERLAYFS_SUPER_MAGIC {
			s.Skip("no overlay can be mounted over the directory for temporary files")
		}
		s.Fatal("no overlay could be mounted")
	}
	return stage
}

func (s *session) under(spec grant.Spec) *guard.World {
	narrowed, err := s.authority.World.Under("a test", spec, s.Source)
	if err != nil {
		s.Fatal(err)
	}
	return narrowed
}

// run runs a script of sh's in a stage, and returns what it printed, with the stage's root written as ROOT.
func (s *session) run(stage *Stage, script string) string {
	s.Helper()
	var out bytes.Buffer
	command := world.Command{Argv: []string{"sh", "-c", script}, Dir: stage.Root, Env: stage.Env}
	command.Stdout = &out
	command.Stderr = &out
	if _, err := stage.World.Run(s.Context(), command); err != nil {
		s.Fatal(err)
	}
	return strings.ReplaceAll(strings.TrimSpace(out.String()), stage.Root, "ROOT")
}

func (s *session) expectIn(stage *Stage, script, want string) {
	s.Helper()
	if got := s.run(stage, script); got != want {
		s.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

func (s *session) expectOfRal(stage *Stage, program, want string) {
	s.Helper()
	shell := ral.New(ral.Options{World: stage.World, Dir: stage.Root, Env: stage.Env})
	defer shell.Close()
	functions := workspace.New(workspace.Options{World: s.authority.World, Project: s.Source, NoCheckpoints: true})
	defer functions.Close()
	functions.Define(shell)
	var out bytes.Buffer
	result := shell.Run(s.Context(), ral.Unit{Name: "test.ral", Source: program, Stdout: &out, Stderr: &out})
	if got := strings.TrimSpace(out.String()); got != want || result.Err != nil {
		s.Errorf("%s\n got %q, %v\nwant %q", program, got, result.Err, want)
	}
}

const checksums = "find . -type f -exec cksum {} + | sort"

func TestAStageIsTheProjectAndCannotChangeIt(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newSession(t, k, "echo out > .gitignore; echo old > code; "+commit+`git tag -am one v1
			echo new > code; echo staged > staged; git add staged; mkdir out; echo $SOURCE/lib > out/path`)
		before := s.sh(s.Source, checksums)
		readOnly := s.under(grant.Spec{FS: &grant.FSSpec{Protect: []grant.Place{{Anchor: "project", Path: "."}}}})
		stage := s.open(StageRequest{World: readOnly})

		s.expectIn(stage, "git status --short; git describe; git log --format=%s; git diff | tail -1",
			"M code\nA  staged\nv1\nstart\n+new")
		s.expectIn(stage, "cat out/path; echo program > code; git commit -qam more; git config a.b c", "ROOT/lib")
		s.expectOfRal(stage, "cat < code; echo redirect > code; echo hook > .git/hooks/pre-commit; cat code",
			"program\nredirect")
		s.expectIn(stage, "cd $EXARCH_SCRATCH; echo 'echo ran' > tool; chmod +x tool; ./tool", "ran")
		if text, err := os.ReadFile(stage.HostRoot + "/code"); string(text) != "redirect\n" {
			t.Errorf("this process read %q, %v", text, err)
		}
		if len(s.events) > 0 {
			t.Errorf("the session heard of %+v", s.events)
		}

		stage = s.open(StageRequest{})
		s.run(stage, "cd "+s.Source+"; echo lost > code; echo lost > .git/HEAD; rm -rf .git/objects")
		stage.World.RemoveAll(t.Context(), s.Source+"/staged")
		s.expectIn(stage, "{ echo lost > $HOME/file; } 2> /dev/null || echo refused", "refused")
		if after := s.sh(s.Source, checksums); after != before {
			t.Errorf("the original was\n%s\nand is\n%s", before, after)
		}
	})
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func TestEditsChangeAStageAndBringNothingHidden(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newSession(t, k, `rm -rf .git; mkdir -p dir/deep lib; echo a | tee dir/deep/a lib/a file secret old
			touch -t 200101010000 old; ln -s lib link; ln -s lib link2`)
		edits := []Edit{
			{Path: "dir", Mode: 0o755, Content: writing("echo " + s.Source)},
			{Path: "file/below", Mode: 0o644, Content: writing("below\n")},
			{Path: "lib", Mode: fs.ModeDir | 0o755},
			{Path: "link/a", Mode: 0o644, Content: writing("b\n")},
			{Path: "link2/a", Remove: true},
			{Path: "new", Mode: fs.ModeSymlink, Content: writing(s.Source + "/link/a")},
			{Path: "old", Mode: 0o644, Content: writing("a\n")},
			{Path: "secret", Mode: 0o644, Content: writing("key")},
		}
		s.expectIn(s.open(StageRequest{}), "cat secret", "a")
		hiding := s.under(grant.Spec{FS: &grant.FSSpec{Deny: []grant.Place{{Anchor: "project", Path: "secret"}}}})
		stage := s.open(StageRequest{World: hiding, Edits: func() ([]Edit, error) { return edits, nil }})
		s.expectIn(stage, "./dir; cat file/below lib/a new; find old -mtime +1; cat secret 2> /dev/null",
			"ROOT\nbelow\na\nb")
		if content, err := os.ReadFile(stage.HostRoot + "/secret"); err != nil || len(content) > 0 {
			t.Errorf("the placeholder has %q: %v", content, err)
		}
	})
}

func TestAStageOfALinkedWorkTreeHasItsOwnRepositories(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, "echo a > code; "+commit+`git clone -q . ../library
			git -c protocol.file.allow=always submodule -q add ../library; `+commit+`git worktree add -q ../linked
			cd ../linked; git -c protocol.file.allow=always submodule -q update --init; echo b > code; git add code`)
		s := f.start(k, policy.Flags{})
		s.expectIn(s.open(StageRequest{}), "echo b > library/code; git status --short; git -C library log --format=%s",
			"m library\nstart")

		f.Source = filepath.Dir(f.Source) + "/linked"
		s = f.start(k, policy.Flags{})
		s.expectIn(s.open(StageRequest{}), "git status --short; git commit -qm more; git branch --show-current",
			"M  code\nlinked")
		if status := f.sh(f.Source, "git status --short"); status != "M  code" {
			t.Errorf("the original's status is %q", status)
		}
	})
}

func TestClosingAStageEndsItsProgramsAndRemovesIt(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newSession(t, k, "")
		killed := s.open(StageRequest{})
		s.stager.forget(killed)
		killed.World.Close()
		killed.site.lease.Release()
		s.stager.options.Setup = []string{"echo made > made"}
		stage := s.open(StageRequest{})
		s.expectIn(stage, "cat made", "made")

		reader, writer, _ := os.Pipe()
		defer reader.Close()
		command := world.Command{Argv: []string{"sh", "-c", "sleep 600 &"}, Env: stage.Env, Stdout: writer}
		if _, err := stage.World.Run(t.Context(), command); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		s.stager.Close()
		io.ReadAll(reader) // returns when the program is gone
		for _, removed := range s.stager.removing {
			<-removed
		}
		if left := s.sh(s.cache(), "find . -path '*stages/*' -o -path './trash/*'"); left != "" {
			t.Errorf("left: %s", left)
		}
	})
}

// BenchmarkStage opens stages of a project with 100,000 ignored files of 2 KB, after one file has changed.
func BenchmarkStage(b *testing.B) {
	s := newLargeFixture(b).start(overlaid, policy.Flags{})
	time.Sleep(quietTime)
	began := time.Now()
	s.open(StageRequest{}).Close()
	first := time.Since(began)
	before := processorTime()
	for b.Loop() {
		if err := os.WriteFile(s.Source+"/code", []byte(time.Now().String()), 0o644); err != nil {
			b.Fatal(err)
		}
		stage := s.open(StageRequest{})
		s.run(stage, "true")
		stage.Close()
	}
	b.ReportMetric(first.Seconds(), "s/first")
	b.ReportMetric((processorTime()-before).Seconds()/float64(b.N), "cpu-s/op")
}

func processorTime() time.Duration {
	var usage unix.Rusage
	unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestAStageOfAnUnconfinedSessionIsUnconfinedToo(t *testing.T) {
	s := newFixture(t, "echo old > code").start(kind{}, policy.Flags{Base: "dangerous"})
	stage := s.open(StageRequest{})
	s.expectIn(stage, "touch $HOME/file; echo new > code; cat code", "new")
	if err := stage.World.RemoveAll(t.Context(), s.Source+"/code"); err == nil || s.stager.CanSeal(s.authority.World) {
		t.Errorf("removing the original gave %v, or else it can be sealed", err)
	}

	pid, _ := strconv.Atoi(s.run(stage, "sleep 600 > /dev/null 2>&1 & echo $!"))
	_, livedBefore := proctree.Parent(pid)
	stage.Close()
	if _, lives := proctree.Parent(pid); lives || !livedBefore {
		t.Errorf("its program lived before the stage was closed: %t, and after: %t", livedBefore, lives)
	}
}
