package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

// A copyRig is a rig for looking at the place in which a task works.
type copyRig struct {
	*taskRig
	sandbox string
}

// onBothSandboxes runs a test with each kind of copy: an overlay under namespaces, and a portable one under landlock.
func onBothSandboxes(t *testing.T, test func(r *copyRig)) {
	t.Parallel()
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			test(&copyRig{taskRig: newTaskRig(t), sandbox: sandbox})
		})
	}
}

// user runs a script in the user's project, and returns what it printed.
func (r *copyRig) user(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.project
	cmd.Env = append(r.command().Env, "OLLAMA_HOST="+r.server.URL)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// begin starts a task that runs a script.
func (r *copyRig) begin(script string, flags ...string) string {
	r.Helper()
	return r.start(append(flags, "--sandbox", r.sandbox, "run: "+inShell(script))...)
}

// expect waits for a task, whose last call must have printed something that matches a pattern.
func (r *copyRig) expect(id, pattern string) {
	r.Helper()
	r.exarch(0, "wait", id)
	if said := r.lastResult(id); !regexp.MustCompile(pattern).MatchString(said) {
		r.Fatalf("the task's call did not print %q:\n%s", pattern, said)
	}
}

// continues has a task run another script, and expects something of that.
func (r *copyRig) continues(id, script, pattern string) {
	r.Helper()
	r.exarch(0, "send", id, "run: "+inShell(script))
	r.expect(id, pattern)
}

func (r *copyRig) events(id string) []event.Event {
	r.Helper()
	stored, err := record.Read(r.sessions().Dir(id))
	r.must(err)
	return stored.Events
}

func (r *copyRig) lastResult(id string) (said string) {
	for _, e := range r.events(id) {
		if result, ok := e.Data.(*event.Result); ok {
			said = result.Text
		}
	}
	return said
}

func (r *copyRig) tree(id string) string {
	return filepath.Join(r.home, ".local", "share", "exarch", "tasks", id, filepath.Base(r.project))
}

// root is where a task sees its files.
func (r *copyRig) root(id string) string {
	if r.hasOverlays() {
		return r.project
	}
	return r.tree(id)
}

// hasOverlays is false under namespaces too if the test's files are themselves on one, as in a container.
func (r *copyRig) hasOverlays() bool {
	var disk unix.Statfs_t
	r.must(unix.Statfs(r.home, &disk))
	return r.sandbox == "namespaces" && disk.Type != unix.OVERLAYFS_SUPER_MAGIC
}

// newOverlayRig is for a test of what only an overlay needs.
func newOverlayRig(t *testing.T) *copyRig {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "namespaces"}
	if !r.hasOverlays() {
		t.Skip("no overlay can be mounted over the directory for temporary files")
	}
	return r
}

// stored lists the files in exarch's directories, but for those that belong to no one task.
func (r *copyRig) stored() (files []string) {
	shared := []string{
		"sessions", "spend", "maps", "trash", "checkpoints/reserve", "tasks/recent", "projects/[^/]*/config",
		`snapshots/[^/]*\.tasks[^/]*`, "git/helpers-[^/]*",
	}
	isShared := regexp.MustCompile(`/exarch/(` + strings.Join(shared, "|") + `)(/|$)|\.lock$`)
	for _, dir := range []string{".local/share", ".local/state", ".cache"} {
		filepath.WalkDir(filepath.Join(r.home, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !isShared.MatchString(path) {
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// usersFiles sums up the content of the user's project, with its repository.
const usersFiles = "find . -type f -exec cksum {} + | sort; find . | sort"

// usedProject is sh that makes a project with history, an uncommitted change and ignored files that name its path.
const usedProject = `printf 'deps\n.env\nlink\n' > .gitignore; mkdir -p src deps/a deps/b; echo one > src/code
	echo a > deps/a/file; echo b > deps/b/file; echo "ROOT=$PWD" > .env; ln -s "$PWD/src/code" link
	echo "see $PWD" > notes; ` + firstCommit + `; echo two > src/code`

const commit = "git -c user.name=a -c user.email=a@b commit -q"

func TestTaskCopyHasTheProjectAndChangesNothingOfIt(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject)
		before := r.user(usersFiles)
		const work = `. ./.env; echo $PWD $ROOT; cat notes link; git status -s; ` +
			`echo three > link; echo x >> deps/a/file; rm -r deps/b; ` +
			`git checkout -qb mine; ` + commit + ` -am second; git gc -q; git log --format=%s`
		id := r.begin(work, "--add-dir", filepath.Dir(r.project))
		root := regexp.QuoteMeta(r.root(id))
		original := regexp.QuoteMeta(r.project)
		r.expect(id, fmt.Sprintf("%s %[1]s\nsee %s\ntwo\n M src/code\nsecond\nfirst\n", root, original))

		// The grant is wide enough to reach the original, its objects and the other tasks.
		other := r.begin(fmt.Sprintf("cat %s/src/code || echo hidden; echo mine > %s/new || true; "+
			"chmod -R u+w $(cat .git/objects/info/alternates) || echo kept", r.tree(id), r.project),
			"--add-dir", filepath.Dir(r.project))
		r.expect(other, `(?s)hidden\n.*kept`)
		if after := r.user(usersFiles); after != before {
			r.Errorf("the user had:\n%s\nand has:\n%s", before, after)
		}
		if code := r.user("cat " + r.tree(id) + "/src/code"); code != "three" {
			r.Errorf("the task's folder has %q", code)
		}
		said := r.user("exarch undo 2>&1 || true; cat src/code")
		if !regexp.MustCompile(`(?s)nothing.*two`).MatchString(said) {
			r.Errorf("the user's undo said: %s", said)
		}
		if report, _ := r.exarch(0, "report", id); strings.Contains(report, "history is gone") {
			r.Errorf("the report looks among the user's checkpoints:\n%s", report)
		}
		if disk := r.task(id).Disk; disk == 0 {
			r.Error("the task takes no disk")
		}

		r.exarch(0, "drop", "--yes", id)
		r.exarch(0, "drop", "--yes", other)
		if left := r.stored(); len(left) > 0 {
			r.Errorf("left behind: %q", left)
		}
	})
}

func TestTaskCopyOutlastsAKillAndWhateverTheUserDoes(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject)
		id := r.begin("echo three > src/code; echo mine > deps/a/file; rm deps/b/file")
		r.expect(id, "EXIT: 0")
		r.exarch(0, "send", id, "gate held; run: "+inShell("cat src/code deps/*/*; git log --format=%s; git fsck"))
		r.awaitGate("held")
		r.killHost(id, syscall.SIGKILL)

		r.user(`echo later > src/code; echo later > deps/b/later; ` + commit + ` --amend -am rewritten
			git reflog expire --expire=now --all; git gc -q --prune=now`)
		r.gate("held").open()
		r.exarch(0, "send", id, "run: "+inShell("cat src/code deps/*/*; git log --format=%s; git fsck"))
		r.expect(id, `three\nmine\nfirst\n(?s:.*)EXIT: 0`)

		// A later task has the later files, although the first still lies over the same snapshot.
		r.expect(r.begin("cat src/code deps/*/*"), "later\na\nb\nlater\n")

		r.must(os.RemoveAll(filepath.Join(r.home, ".cache")))
		r.continues(id, "cat src/code deps/a/file link; ls deps/b/file || echo removed", `three\nmine\nthree\nremoved`)
	})
}

func TestTaskCopyNeedsNoCommitAndNoGit(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("mkdir -p sub node_modules/a; echo one > sub/code; echo a > node_modules/a/file")
		r.expect(r.begin("cat sub/code node_modules/a/file; echo two > sub/code"), "one\na\n")
		r.user("git init -q")
		id := r.begin("cat sub/code; git add sub; " + commit + " -m first; git log --format=%s")
		r.expect(id, "one\nfirst\n")
		if status := r.user("git status -s sub"); status != "?? sub/" {
			r.Errorf("the user's status is %q", status)
		}
	})
}

func TestTaskCopyMayLieInTheProject(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject + "; mkdir -p own/tmp; echo own >> .gitignore")
		r.write("../message", "run: "+inShell("echo mine | tee src/code $TMPDIR/a; echo mine > "+r.project+"/src/code"))
		const format = `export XDG_DATA_HOME=$PWD/own/data XDG_CACHE_HOME=$PWD/own/cache TMPDIR=$PWD/own/tmp
			id=$(exarch start --trust --sandbox %s --add-dir src "$(cat ../message)" 2> /dev/null)
			exarch wait $id > /dev/null; cat src/code own/data/exarch/tasks/$id/*/src/code`
		if code := r.user(fmt.Sprintf(format, r.sandbox)); code != "two\nmine" {
			r.Errorf("the user and the task have %q", code)
		}
	})
}

func TestTaskCopyIsSetUpOnceAndMadeAgainIfThatWasCutShort(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject)
		signals := filepath.Join(r.home, "signals")
		r.must(os.Mkdir(signals, 0o700))
		const stallsOnce = "echo set up >> made; [ -e %s/tried ] || { touch %[1]s/tried; sleep 600; }"
		setup := inShell(fmt.Sprintf(stallsOnce, signals))
		r.configure(strings.NewReplacer("return [", "return [setup: [##'"+setup+"'##], "))
		id := r.begin("cat made src/code; ls new || echo absent", "--add-dir", signals)
		r.user("until [ -e ~/signals/tried ]; do sleep 0.02; done")
		r.killHost(id, syscall.SIGKILL)

		// The copy is made again, from the files as they were at the start.
		r.user("echo later > src/code; touch new")
		r.exarch(0, "send", id, "Go on.")
		r.exarch(0, "wait", id)
		r.continues(id, "echo all: $(cat made src/code); ls new || echo absent", "all: set up two\nabsent")
		if task := r.task(id); len(task.Files) > 0 {
			r.Errorf("the setup counts as work: %q", task.Files)
		}
	})
}

func TestTaskCopyRenamesIgnoredDirectoriesAndGivesNoCapability(t *testing.T) {
	r := newOverlayRig(t)
	r.user(usedProject)
	// Unlike mv, this does not copy when the kernel refuses.
	const rename = `perl -e "rename(q(deps/a), q(deps/c)) or die \$!"; cat deps/c/file; echo deps/*`
	for _, flags := range [][]string{nil, {"--no-undo"}} {
		r.expect(r.begin(rename, flags...), "a\ndeps/b deps/c\n")
	}

	id := r.start("gate held; Go.")
	r.awaitGate("held")
	sets := "Cap(Amb|Inh|Prm)"
	if os.Geteuid() == 0 {
		sets = "Cap(Amb|Inh)"
	}
	status := r.user(fmt.Sprintf("grep -Eh '^%s' /proc/%d/task/*/status | cut -f2 | sort -u", sets, r.task(id).Process))
	if status != "0000000000000000" {
		t.Errorf("the task's process has capabilities:\n%s", status)
	}
}

func TestTaskCopyRefusesToGoOnWhereAPathWouldMeanTheOriginal(t *testing.T) {
	r := newOverlayRig(t)
	r.user(usedProject)
	id := r.begin("echo three > src/code")
	r.expect(id, "EXIT: 0")
	r.configure(strings.NewReplacer("return [", "return [mcp: [box: [command: './absent/docker']], "))
	r.exarch(0, "send", id, "Go on.")
	out, _ := r.subcommand("wait", id).CombinedOutput()
	if !strings.Contains(string(out), "the MCP server box would find your files") {
		t.Errorf("wait printed:\n%s", out)
	}
	later := r.begin("pwd")
	r.expect(later, regexp.QuoteMeta(r.tree(later)))
}

func TestTaskCopySharesNotesAndCachesButNoBuildOutput(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject)
		const work = "remember 'Use tabs' 'Always.'; sh -c #'mkdir -p $npm_config_cache $CARGO_TARGET_DIR; " +
			"touch $npm_config_cache/fetched $CARGO_TARGET_DIR/built'#"
		const look = "recall 'Use tabs'; sh -c #'ls $npm_config_cache; ls $CARGO_TARGET_DIR || echo unbuilt'#"
		const found = `(?s)fetched\nunbuilt.*Always|Always.*fetched\nunbuilt`
		for _, step := range [][2]string{{work, "EXIT: 0"}, {look, found}} {
			cmd := r.subcommand("start", "--trust", "--sandbox", r.sandbox, "run: "+step[0])
			cmd.Env = append(cmd.Env, "CARGO_TARGET_DIR="+r.home+"/target")
			out, err := cmd.Output()
			r.must(err)
			id := strings.TrimSpace(string(out))
			r.expect(id, step[1])
			r.exarch(0, "drop", id)
		}
	})
}

func TestTaskCopyIsNotMistakenForAFolderThatReplacesTheProject(t *testing.T) {
	r := newOverlayRig(t)
	r.user(usedProject)
	id := r.start("--sandbox", r.sandbox, "gate held; run: echo mine > src/code")
	r.awaitGate("held")
	r.user(`cp -a "$PWD" ../new; mv "$PWD" ../old; mv ../new "$PWD"`)
	r.gate("held").open()
	r.subcommand("wait", id).Run()
	r.wantState(id, "stopped")

	r.continues(id, "echo mine > src/code", "EXIT: 0")
	if code := r.user("cat src/code " + r.tree(id) + "/src/code"); code != "two\nmine" {
		t.Errorf("the user and the task have %q", code)
	}
}

func TestTaskCopyGetsAVerdictAgainstItsOwnBaseline(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(usedProject + `; echo 'echo 1..2; grep -q a deps/a/file && echo ok 1 dep
			grep -q two src/code && echo ok 2 code || { echo not ok 2 code; exit 1; }' > test.sh`)
		r.configure(strings.NewReplacer("return [", "return [verify: ['sh test.sh'], "))
		id := r.start("--sandbox", r.sandbox, "gate held; run: echo three > src/code")
		r.awaitGate("held")
		r.user("echo broken > src/code; rm -r deps") // which must not make the failure look like an old one
		r.gate("held").open()
		if out, _ := r.exarch(3, "wait", id); !strings.Contains(out, "code") {
			r.Errorf("wait printed:\n%s", out)
		}
		if trees, _ := filepath.Glob(r.home + "/.cache/exarch/snapshots/*/tree"); r.hasOverlays() && len(trees) != 1 {
			r.Errorf("the task and its stages do not share one snapshot: %q", trees)
		}
	})
}

// listens is sh that keeps port 3000 until five tasks have it, each of which leaves its mark in a shared directory.
const listens = `node -e "const fs = require(\"fs\"), dir = process.argv[1]; ` +
	`require(\"net\").createServer().listen(3000, () => { fs.writeFileSync(dir + \"/$N\", \"\"); ` +
	`setInterval(() => fs.readdirSync(dir).length == 5 && process.exit(0), 20) })"`

func TestTaskCopiesRunTheirOwnCodeFiveAtOnce(t *testing.T) {
	python := os.Getenv("EXARCH_TEST_PYTHON")
	if python == "" || os.Getenv("EXARCH_TEST_FULL") == "" {
		t.Skip("set EXARCH_TEST_FULL=1, and EXARCH_TEST_PYTHON to a Python that has pip")
	}
	pip := python + " -m pip"
	onBothSandboxes(t, func(r *copyRig) {
		r.configure(strings.NewReplacer("return [", "return [limits: [tasks: 5], "))
		// Putting pip in the environment would take most of this test's time.
		r.user(strings.NewReplacer("-m venv", "-m venv --without-pip", "pip install", pip+" --python .venv install").
			Replace(installedProject) + "; mkdir ~/marks")
		marks := filepath.Join(r.home, "marks")
		var ids []string
		for n := range 5 {
			work := fmt.Sprintf("N=%d; sed -i s/old/task$N/ src/word.py packages/word/main.js; ", n)
			if r.sandbox == "namespaces" {
				work += listens + " " + marks + "; "
			}
			work += `echo $(pyword; python -c "import word; word.main()"; npm test --silent)`
			message := fmt.Sprintf("gate all; run: %s", inShell(work))
			r.write("../message", message)
			const format = `. .venv/bin/activate
				exarch start --trust --no-verify --sandbox %s --add-dir %s "$(cat ../message)" 2> /dev/null`
			ids = append(ids, r.user(fmt.Sprintf(format, r.sandbox, marks)))
		}
		r.user("sed -i s/old/users/ src/word.py packages/word/main.js")
		r.gate("all").open()
		for n, id := range ids {
			r.expect(id, fmt.Sprintf("python task%d python task%[1]d node task%[1]d\n", n))
		}
		if said := r.user(".venv/bin/pyword; node_modules/.bin/jsword"); said != "python users\nnode users" {
			r.Errorf("the user's programs say %q", said)
		}
	})
}

// BenchmarkTaskCopy times `exarch start` until the task's first call has run, among 100,000 ignored files of 2 KB.
func BenchmarkTaskCopy(b *testing.B) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		b.Run(sandbox, func(b *testing.B) {
			r := &copyRig{taskRig: newTaskRig(b), sandbox: sandbox}
			content := strings.Repeat("x", 2000)
			for n := range 100_000 {
				r.write(fmt.Sprintf("node_modules/%d/%d", n/100, n), content)
			}
			for n := range 200 {
				r.write(fmt.Sprintf("src/%d/%d", n/20, n), content)
			}
			r.user("echo node_modules > .gitignore; " + firstCommit + "; sync; sleep 1")

			var disk int64
			untilFirstCall := func() (took time.Duration) {
				began := time.Now()
				id := r.begin("ls node_modules/999", "--no-verify")
				r.expect(id, "99999")
				for _, e := range r.events(id) {
					if _, ok := e.Data.(*event.Result); ok {
						took = e.Time.Sub(began)
					}
				}
				disk = r.task(id).Disk
				return took
			}
			first := untilFirstCall()
			r.user("sync")
			var total time.Duration
			for b.Loop() {
				total += untilFirstCall()
			}
			b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(first.Seconds(), "s/first")
			b.ReportMetric(float64(disk)/(1<<20), "MiB/task")
		})
	}
}
