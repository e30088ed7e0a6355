package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// A project is a directory with a tracker and one agent.
type project struct {
	testing.TB
	*Tracker
	agent *Agent
	root  string
	news  []string
}

func options(root string) Options {
	return Options{
		Root:  root,
		Store: filepath.Join(filepath.Dir(root), "stores", "store"),
		Ignored: func() func(string, bool) bool {
			return func(path string, _ bool) bool {
				return strings.Contains(path, "node_modules") || strings.HasSuffix(path, ".log")
			}
		},
	}
}

// newProject runs a script to fill the directory. The tracker starts on first use.
func newProject(t testing.TB, script string) *project {
	if runtime.GOOS == "windows" {
		t.Skip("the changes are made by sh")
	}
	p := &project{TB: t, root: filepath.Join(t.TempDir(), "project")}
	p.must(os.Mkdir(p.root, 0o755))
	p.sh(script)
	p.reopen()
	t.Cleanup(func() {
		p.Close()
		exec.Command("chmod", "-R", "u+rwx", p.root).Run()
	})
	return p
}

// reopen stands for a new process.
func (p *project) reopen() {
	old := p.Tracker
	if old != nil {
		p.must(old.Close())
	}
	opts := options(p.root)
	opts.Notify = func(news string) { p.news = append(p.news, news) }
	p.Tracker = New(opts)
	p.agent = p.NewAgent()
	if old != nil {
		p.unseen.scanner.limits = old.unseen.scanner.limits
		p.unseen.scanner.noWatch = old.unseen.scanner.noWatch
		p.store.maxHistory = old.store.maxHistory
	}
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) sh(script string) {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.root
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %s", script, out)
	}
}

// during makes a change as an agent's call would, and returns the files that are reported.
func (p *project) during(change func()) (files []string) {
	p.Helper()
	p.must(p.agent.Begin(p.Context()))
	p.must(p.BeforeUnseenWrites(p.Context()))
	change()
	reports, err := p.agent.Changes(false)
	p.must(err)
	p.agent.EndCall()
	p.agent.Rest()
	for _, r := range reports {
		if r.IsFile() {
			files = append(files, string(r.Path))
		}
	}
	return files
}

func (p *project) call(script string) []string { return p.during(func() { p.sh(script) }) }

func (p *project) begin(title string) {
	_, err := p.BeginTask(title)
	p.must(err)
}

func (p *project) doTask(script string) []string {
	p.begin(script)
	return p.call(script)
}

// undo returns why each path was left.
func (p *project) undo() map[Path]string {
	p.Helper()
	out, err := p.Undo(p.Context(), Request{})
	if !errors.Is(err, ErrIncomplete) {
		p.must(err)
	}
	left := map[Path]string{}
	for _, step := range out.Steps {
		if step.Left != "" {
			left[step.Path] = step.Left
		}
	}
	return left
}

func (p *project) redo() {
	p.Helper()
	_, err := p.Undo(p.Context(), Request{Redo: true})
	p.must(err)
}

func (p *project) picture() map[string]string {
	picture := map[string]string{}
	filepath.WalkDir(p.root, func(path string, d fs.DirEntry, _ error) error {
		info, _ := d.Info()
		content, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		picture[strings.TrimPrefix(path, p.root+"/")] = fmt.Sprint(info.Mode(), " ", content)
		return nil
	})
	return picture
}

func (p *project) looksLike(want map[string]string) {
	p.Helper()
	got := p.picture()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[path] != want[path] {
			p.Fatalf("%q is %.200q, want %.200q", path, got[path], want[path])
		}
	}
}

func (p *project) holds(name, want string) {
	p.Helper()
	if got, err := os.ReadFile(filepath.Join(p.root, name)); string(got) != want || err != nil {
		p.Errorf("%s holds %.200q (%v), want %q", name, got, err, want)
	}
}

func (p *project) wasTold(end string) {
	p.Helper()
	if !slices.ContainsFunc(p.news, func(news string) bool { return strings.HasSuffix(news, end) }) {
		p.Errorf("the user was told %q, and not %q", p.news, end)
	}
}

// bothWays runs a test with the kernel's watches, and again with scans alone.
func bothWays(t *testing.T, script string, test func(p *project)) {
	for name, noWatch := range map[string]bool{"watched": false, "scanned": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, script)
			p.unseen.scanner.noWatch = noWatch
			test(p)
		})
	}
}

func TestEveryKindOfChange(t *testing.T) {
	setup := `mkdir -p a/b empty swap ro; echo 1 >a/b/f; echo 2 >swap/x; echo 3 >file
		echo secret >debug.log; ln -s a link; ln -s loop loop
		echo 4 >run; chmod 2775 run; echo 5 >ro/f; chmod 555 ro; echo 6 >one; ln one two; echo 7 >'odd
name%41'; mkfifo pipe; : >same; : >nothing; echo aaa >timed`
	bothWays(t, setup, func(p *project) {
		before := p.picture()
		files := p.doTask(`mv a c; echo more >>c/b/f; rmdir empty; rm -r swap; echo now a file >swap
			rm file; mkdir file; echo x >file/x
			rm debug.log nothing; ln -sfn c link; chmod 600 run; chmod 755 ro; echo y >ro/g; rm -f ro/f
				chmod 500 ro; echo 8 >>one; rm odd*; touch same
			cp -p timed t; echo bbb >timed; touch -r t timed; rm t; mkdir -p new/deep; ln -s /etc new/deep/out`)
		if !slices.Contains(files, "two") || !slices.Contains(files, "timed") || slices.Contains(files, "same") {
			p.Errorf("reported %q", files)
		}
		if files := p.call("echo later >c/b/g"); !slices.Equal(files, []string{"c/b/g"}) {
			p.Errorf("in a moved directory: %q", files)
		}
		after := p.picture()
		for range 2 {
			p.reopen()
			if left := p.undo(); len(left) > 0 {
				p.Errorf("left %q", left)
			}
			p.looksLike(before)
			p.sh("test one -ef two")
			p.redo()
			p.looksLike(after)
		}
	})
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse them")
	}
	p := newProject(t, `echo x >"$(printf 'caf\351')"`)
	p.doTask("rm caf*")
	p.reopen()
	p.undo()
	p.holds("caf\xe9", "x\n")
}

func TestTheUsersWorkIsKept(t *testing.T) {
	bothWays(t, `seq 9 >merged; seq 9 >clash; seq 9 >earlier; echo x >removed; mkdir d; echo x >d/f`, func(p *project) {
		p.must(p.Wait(p.Context()))
		p.sh("echo mine >>earlier")
		p.doTask(`edit() { sed "$1" $2 >t; mv t $2; }; edit s/2/two/ merged; edit s/2/two/ clash
			: >earlier; mkdir made; echo a >made/f; echo a >taken; echo y >removed; rm d/f`)
		p.sh(`echo mine >n.txt; echo mine >made/n.txt; sed s/5/five/ merged >t; mv t merged
			echo mine >>taken; rm removed; rmdir d`)
		p.call("sed s/8/eight/ merged >t; mv t merged")
		p.sh("sed s/two/zwei/ clash >t; mv t clash; chmod 600 merged")
		left := p.undo()
		got := slices.Sorted(maps.Keys(left))
		if !slices.Equal(got, []Path{"clash", "d/f", "made", "removed", "taken"}) {
			p.Errorf("left %q", left)
		}
		p.holds("n.txt", "mine\n")
		p.holds("made/n.txt", "mine\n")
		p.holds("taken", "a\nmine\n")
		p.holds("merged", "1\n2\n3\n4\nfive\n6\n7\n8\n9\n")
		p.sh("grep -q zwei clash; grep -q mine earlier; test ! -e made/f; ls -l merged | grep -q '^-rw-------'")
	})
}

func TestAChangeThatTheTaskTookBackClashesWithNothing(t *testing.T) {
	p := newProject(t, "seq 2 >f")
	p.doTask("seq 1 >f")
	p.call("seq 2 >f; echo x >g")
	p.sh("echo mine >>f")
	if left := p.undo(); len(left) > 0 {
		t.Errorf("left %q", left)
	}
	p.holds("f", "1\n2\nmine\n")
}

func TestTasksAreUndoneOneByOne(t *testing.T) {
	p := newProject(t, "echo 0 >f")
	p.doTask("echo 1 >f")
	p.doTask("echo 2 >f")
	p.doTask("echo 3 >f; cat f; echo 2 >f; mkdir node_modules")
	p.undo()
	p.holds("f", "1\n")
	p.undo()
	p.holds("f", "0\n")
	p.redo()
	p.holds("f", "1\n")
	p.redo()
	p.holds("f", "2\n")
	p.Undo(p.Context(), Request{Preview: true})
	p.holds("f", "2\n")
	if _, err := p.Undo(p.Context(), Request{Redo: true}); !errors.Is(err, ErrNothingToRedo) {
		t.Error(err)
	}
}

func TestTheRootItselfIsRemoved(t *testing.T) {
	bothWays(t, "mkdir d; echo x >d/f", func(p *project) {
		before := p.picture()
		p.doTask(`rm -r "$PWD"`)
		p.during(func() {
			p.must(os.Mkdir(p.root, 0o755))
			p.sh("echo y >g")
		})
		p.reopen()
		p.undo()
		p.looksLike(before)
	})
}

func TestScansNeverEnterGit(t *testing.T) {
	p := newProject(t, "mkdir -p .git sub/.git; echo a >.git/HEAD; echo a >sub/.git/HEAD; echo a >sub/f")
	p.doTask("echo b >.git/HEAD; echo b >sub/.git/HEAD; echo b >sub/f; mkdir -p new/.git; echo b >new/.git/HEAD")
	p.undo()
	for name, want := range map[string]string{
		".git/HEAD":     "b\n",
		"sub/.git/HEAD": "b\n",
		"new/.git/HEAD": "b\n",
		"sub/f":         "a\n",
	} {
		p.holds(name, want)
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	p := newProject(t, "mkdir node_modules build; echo x >node_modules/m; echo x >build/tracked; "+
		"seq 999 >big; echo x >grows")
	p.unseen.scanner.limits.file = 100
	p.doTask("rm -r node_modules build big; seq 999 >grows; seq 998 >made")
	p.wasTold("programs do to big, node_modules")
	after := p.picture()
	if left := p.undo(); len(left) != 2 || left["big"] == "" || left["node_modules"] == "" {
		t.Errorf("left %q", left)
	}
	p.holds("build/tracked", "x\n")
	p.holds("grows", "x\n")
	p.sh("test ! -e made")
	p.redo()
	p.looksLike(after)
}

func TestIgnoredFilesAreLeftOutFirst(t *testing.T) {
	p := newProject(t, "seq 99 >a; seq 99 >b.log; seq 99 >c")
	p.unseen.scanner.limits.ignored = 100
	p.doTask("true")
	p.wasTold("programs do to b.log")
}

func TestOverflowingWatch(t *testing.T) {
	p := newProject(t, "mkdir d; echo x >a; echo x >b; echo x >d/last")
	before := p.picture()
	p.begin("flood")
	files := p.during(func() {
		a, _ := os.OpenFile(filepath.Join(p.root, "a"), os.O_WRONLY, 0)
		b, _ := os.OpenFile(filepath.Join(p.root, "b"), os.O_WRONLY, 0)
		for range 20_000 { // by turns, so that the kernel cannot fold the events
			a.WriteString("a")
			b.WriteString("b")
		}
		a.Close()
		b.Close()
		p.sh("rm d/last; mkdir e")
	})
	files = append(files, p.call("echo x >e/f")...)
	if !slices.Equal(files, []string{"a", "b", "d/last", "e/f"}) {
		t.Errorf("reported %q", files)
	}
	p.undo()
	p.looksLike(before)
}

func TestAWriteThroughALinkFromOutside(t *testing.T) {
	p := newProject(t, "echo x >f; sleep 0.03")
	p.begin("a link")
	p.during(func() {
		p.sh("ln f ../out; echo y >../out; rm ../out")
		_, err := p.agent.Changes(true)
		p.must(err)
	})
	p.reopen()
	p.undo()
	p.holds("f", "x\n")
}

func TestKilledInMidCall(t *testing.T) {
	if root := os.Getenv("CHECKPOINT_TEST_ROOT"); root != "" {
		p := &project{TB: t, root: root}
		p.reopen()
		p.doTask("echo 1 >first")
		p.sh("echo mine >between")
		p.during(func() {
			p.sh("rm -r d; echo 2 >>between; echo 2 >second")
			fmt.Println("ready")
			time.Sleep(time.Minute)
		})
	}
	t.Parallel()
	p := newProject(t, "mkdir -p d/.git; echo x >d/f; echo x >later")
	cmd := exec.Command(os.Args[0], "-test.run=TestKilledInMidCall")
	cmd.Env = append(os.Environ(), "CHECKPOINT_TEST_ROOT="+p.root)
	out, _ := cmd.StdoutPipe()
	p.must(cmd.Start())
	bufio.NewReader(out).ReadString('\n')
	if _, err := p.Undo(p.Context(), Request{}); err == nil || !strings.Contains(err.Error(), "at work") {
		t.Errorf("undo beside a working agent: %v", err)
	}
	cmd.Process.Kill()
	cmd.Wait()
	time.Sleep(4 * heartbeat)
	p.sh("echo mine >later; echo mine >n.txt")
	p.reopen()
	if left := p.undo(); len(left) != 1 || left["d/.git"] == "" {
		t.Errorf("left %q", left)
	}
	p.holds("d/f", "x\n")
	for _, name := range []string{"between", "later", "n.txt"} {
		p.holds(name, "mine\n")
	}
	p.sh("test ! -e first; test ! -e second")
}

func TestAStoreThatCannotBeWritten(t *testing.T) {
	p := newProject(t, "echo x >f")
	p.doTask("true")
	p.store.blobs.pack.contents.Close() // every write now fails, as on a full disk
	p.sh("echo mine >f")
	err := p.BeforeUnseenWrites(p.Context())
	if err == nil || !strings.Contains(err.Error(), "cannot keep checkpoints") {
		t.Fatalf("a program that could not be undone may run: %v", err)
	}
	p.call("rm f")
	p.undo()
	p.holds("f", "mine\n")
}

func TestADamagedStoreWritesNothingWrong(t *testing.T) {
	p := newProject(t, "echo old >f")
	p.doTask("echo new >f")
	p.must(p.Close())
	p.sh(`cd ../stores/store; echo junk >index; for f in blobs/*.pack
		do echo BAD | dd of=$f conv=notrunc; done; for f in tasks/*; do printf '\n{"chan' >>$f; done`)
	p.reopen()
	if left := p.undo(); !strings.Contains(left["f"], "damaged") {
		t.Errorf("left %q", left)
	}
	p.holds("f", "new\n")
}

func TestPruning(t *testing.T) {
	p := newProject(t, "echo kept >steady; mkdir -p ../stores/gone/tasks; : >../stores/gone/tasks/t; "+
		"printf /no/such/project >../stores/gone/project; touch -t 200001010000 ../stores/gone/project")
	p.store.maxHistory = 40_000
	for n := range 30 {
		p.doTask(fmt.Sprintf("seq %d 1500 >f", n))
		if n%7 == 0 {
			p.reopen()
		}
	}
	p.doTask("rm steady")
	p.reopen()
	tasks, _ := p.Tasks(p.Context())
	if p.store.blobs.size > 60_000 || len(tasks) < 3 || len(tasks) > 10 {
		t.Errorf("%d bytes for %d tasks", p.store.blobs.size, len(tasks))
	}
	for range tasks {
		if left := p.undo(); len(left) > 0 {
			t.Fatalf("left %q", left)
		}
	}
	p.holds("steady", "kept\n")
	p.wasTold("can no longer be undone")
	p.wasTold("has gone: /no/such/project")
	p.sh("test ! -e ../stores/gone")
}

func TestAtomicallyKeepsOtherAgentsOut(t *testing.T) {
	p := newProject(t, "echo x >f")
	p.begin("two agents")
	other := p.NewAgent()
	all := func(string) bool { return true }
	brief := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	p.must(other.Begin(t.Context()))
	if _, err := p.agent.Atomically(brief(), false, all, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("beside another's call: %v", err)
	}
	other.EndCall()
	files := p.during(func() {
		mayRestore := func(path string) bool { return filepath.Base(path) != "denied" }
		p.agent.Atomically(t.Context(), false, mayRestore, func() error {
			p.sh("echo y >f; echo y >denied")
			return other.Begin(brief())
		})
	})
	p.holds("f", "x\n")
	if !slices.Equal(files, []string{"denied"}) {
		t.Errorf("reported %q", files)
	}
}

func FuzzIndex(f *testing.F) {
	root := &node{State: State{Kind: Dir}}
	root.set("f", &node{State: State{Kind: File, Size: 3}, stamp: 9})
	f.Add(root.appendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := indexReader{rest: data}
		tree := r.node()
		if r.err != nil {
			return
		}
		again, err := decodeTree(encodeTree(tree))
		if err != nil || again.State != tree.State || len(again.children) != len(tree.children) {
			t.Error(err)
		}
	})
}

func TestAStoreIsMovedUnderARunningSession(t *testing.T) {
	p := newProject(t, "echo old >f")
	old := p.store.dir
	current := old + "-moved"
	p.begin("a task")
	p.during(func() {
		p.sh("echo new >f")
		if got := MoveStore(old, current); got != current {
			t.Fatalf("the store is %s", got)
		}
	})
	p.must(p.Close())

	opts := options(p.root)
	opts.Store = MoveStore(old, current)
	p.Tracker = New(opts)
	p.undo()
	p.holds("f", "old\n")
	if _, err := os.Lstat(old); err == nil {
		t.Error("the link has outlived the session")
	}
}
