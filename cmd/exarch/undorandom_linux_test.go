package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/scripted"
)

// The user works in the project, and in a twin that the agent never sees. Whatever the agent does, and whatever
// befalls the task and the undo, the two must be alike in the end.
func TestUndoLeavesTheUsersEditsAndNoneOfTheAgents(t *testing.T) {
	first, count := 0, 16
	if os.Getenv("EXARCH_TEST_FULL") != "" && os.Getenv("EXARCH_TEST_SEEDS") == "" {
		count = 64
	}
	fmt.Sscanf(os.Getenv("EXARCH_TEST_SEEDS"), "%d+%d", &first, &count)
	for i, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			// Filling a disk needs one of the test's own, and so another process.
			disk := t.TempDir()
			self, _ := os.Executable()
			cmd := exec.Command("with-disks", disk, "size=96m", "--", `exec "$SELF" -test.run=^TestRandomTasks$`)
			cmd.Env = append(os.Environ(), "SELF="+self,
				fmt.Sprintf("RANDOM_TASKS=%s %s %d %d", sandbox, disk, first+(first+i)%2, first+count))
			cmd.SysProcAttr = ownMounts()
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "PASS") {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

const randomProject = `mkdir -p d/e mine; printf '*.log\nbuild\n' >.gitignore
		 echo one >a; printf 'one\351' >b.log
		printf '\0one' >d/a; : >d/e/b.log; seq 60000 >d/c; echo u >mine/u; ln -s a n; ln a d/e/a
		seq -f 'line %g.' 0 39 >both; git init -qb main --template=; git config user.name a
		git config user.email a@example.org; git add .; git commit -qm first; git tag first
		git switch -qc topic; echo two >d/a; git commit -qam topic; git switch -q main
		echo stashed >d/a; git stash -q; echo staged >c; git add c`

// TestRandomTasks is the other process of that test. It takes every second seed.
func TestRandomTasks(t *testing.T) {
	var sandbox, disk string
	var first, end int
	if _, err := fmt.Sscan(os.Getenv("RANDOM_TASKS"), &sandbox, &disk, &first, &end); err != nil {
		t.Skip("it is started by another test")
	}
	template := t.TempDir()
	shell(t, template, undoFunctions+randomProject)
	for seed := first; seed < end; seed += 2 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			task := &randomTask{random: rand.New(rand.NewPCG(uint64(seed), 15)), disk: disk}
			task.run(t, template, sandbox)
		})
	}
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// A randomTask is one run. Its seed decides what is done, but not the moment at which a kill lands.
type randomTask struct {
	*rig
	random     *rand.Rand
	disk, twin string
	session    *exec.Cmd
	dirs       []string // in which the agent works
	mishap     string   // what befalls the undo

	mu             sync.Mutex // held while the model thinks, and the user acts
	turn           int
	killAt, fillAt int // turns
	isFull         bool
	story          []string
}

const randomTurns = 10

func (r *randomTask) run(t *testing.T, template, sandbox string) {
	r.rig = newRig(t, "anthropic", 1_000_000, r.think)
	r.project = filepath.Join(r.disk, "project")
	r.twin = filepath.Join(t.TempDir(), "twin")
	defer shell(t, r.disk, "chmod -R u+rwx .; rm -rf ./*")
	shell(t, template, fmt.Sprintf("cp -a . %s; cp -a . %s", r.project, r.twin))
	if r.random.IntN(5) == 0 {
		r.userDoes("truncate -s 9M e")
	}
	r.killAt = r.random.IntN(3 * randomTurns)
	r.fillAt = r.random.IntN(3 * randomTurns)
	r.mishap = r.pick("kill", "kill twice", "full disk", "", "")
	r.dirs = []string{"", "", "d/", "d/e/", "n/"}
	if r.fillAt >= randomTurns && r.mishap != "full disk" { // on a full disk, build output is given up
		r.dirs = append(r.dirs, "build/", "build/d/")
	}

	r.mu.Lock()
	r.session = r.exarch("--sandbox", sandbox, "--prompt", "go")
	r.must(r.session.Start())
	r.mu.Unlock()
	r.session.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turn = randomTurns
	r.awaitQuiet()
	r.free()
	r.userDoes("echo last >u-last")

	after := picture(r.project)
	wasSmooth := r.undo()
	r.compare(r.state(r.project), r.state(r.twin))
	if wasSmooth {
		r.note("redo: %s", r.output("undo", "--redo"))
		r.compare(picture(r.project), after)
	}
}

func (r *randomTask) exarch(args ...string) *exec.Cmd {
	cmd := r.command(args...)
	if args[0] == "undo" {
		cmd.Args = append([]string{"exarch"}, args...)
	}
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+r.disk+"/state", "OLLAMA_HOST="+r.server.URL)
	return cmd
}

func (r *randomTask) output(args ...string) string {
	out, err := r.exarch(args...).CombinedOutput()
	crashes, _ := filepath.Glob(r.home + "/tmp/exarch-crash-*")
	for _, crash := range crashes {
		details, _ := os.ReadFile(crash)
		r.Errorf("%.3000s", details)
	}
	return fmt.Sprintf("%s(%v)", out, err)
}

func (r *randomTask) note(format string, args ...any) {
	r.story = append(r.story, fmt.Sprintf(format, args...))
}

func (r *randomTask) pick(from ...string) string { return from[r.random.IntN(len(from))] }

// think is the model. The user acts while it thinks, or else while its call runs.
func (r *randomTask) think(request scripted.Request) scripted.Turn {
	r.mu.Lock()
	if r.turn >= randomTurns {
		defer r.mu.Unlock()
		return say("Done.")
	}
	if r.turn > 0 {
		r.note("  %.300q", request.Last())
	}
	turn := r.turn
	r.turn++
	if turn == r.fillAt+2 {
		r.free()
	}
	if !r.isFull {
		r.userDoes(r.usersEdit())
	}
	if turn == r.fillAt {
		r.fill()
	}
	program := r.agentsProgram()
	r.note("agent: %s", program)
	delay := time.Duration(r.random.IntN(15_000)) * time.Microsecond
	go func() {
		defer r.mu.Unlock()
		time.Sleep(delay)
		if turn == r.killAt {
			r.note("kill")
			r.turn = randomTurns
			r.session.Process.Kill()
		} else if !r.isFull {
			r.userSaves(fmt.Sprint("u-during", turn))
		}
	}()
	return call("%s", program)
}

func (r *randomTask) agentsProgram() string {
	path := func() string { return r.pick(r.dirs...) + r.pick("a", "b.log", "c", "d", "e", "n") }
	command := func() string {
		p, q := path(), path()
		fresh := fmt.Sprint("text", r.turn)
		if r.random.IntN(3) == 0 {
			return r.pick("git add -A", "git commit -qam "+fresh, "git reset -q --hard", "git reset -q --hard topic",
				"git stash -qu", "git stash drop", "git branch -D topic", "git switch -qc "+fresh, "git tag "+fresh,
				"git clean -qfdx", "git rm -rq --cached d", "git merge -q topic",
				"git reflog expire --expire=now --all; git gc -q --prune=now")
		}
		return r.pick("echo "+fresh+" > "+p, "echo "+fresh+" >> "+p, "rm -rf "+p, "mv "+p+" "+q, "mv "+p+" "+q,
			"cp -R "+p+" "+q, "mkdir -p "+p, "mkdir -p "+r.pick(r.dirs...)+"d", "cp -R d "+r.pick(r.dirs...)+".",
			"chmod "+r.pick("700", "755", "600", "500")+" "+p, "touch "+p,
			"ln -sfn "+r.pick("a", "d", "nowhere", "c")+" "+p, "ln "+p+" "+q, "truncate -s 2 "+p,
			fmt.Sprintf("sed -i s/line.%d[.]/%s/ both", 4*r.random.IntN(10), fresh))
	}
	switch r.random.IntN(6) {
	case 0:
		return "atomically { sh -c '" + command() + "; " + command() + "'; " + r.pick("true", "^false") + " }"
	case 1:
		return r.pick("echo text > "+path(), "echo text >> "+path(), "edit-replace "+path()+" one two")
	}
	return "sh -c '" + command() + "; " + command() + "; " + command() + "'"
}

func (r *randomTask) usersEdit() string {
	fresh := fmt.Sprint("u", r.turn)
	edit := r.pick("echo x >"+fresh, "echo x >"+fresh+".log", "mkdir -p mine; echo x >mine/"+fresh,
		"git branch "+fresh+" first", "echo x >"+fresh+"; git add "+fresh, "echo "+fresh+" >>mine/u", "rm mine/u",
		fmt.Sprintf("sed -i s/line.%d[.]/%s/ both", 4*r.turn-2, fresh))
	// The twin can show only what the edit would do to the same file.
	own := "/mine/u"
	if strings.HasSuffix(edit, own[1:]) && (describeContent(r.project+own) != describeContent(r.twin+own) ||
		describeContent(r.twin+own) == `""`) {
		return "true"
	}
	if _, err := os.Stat(r.project + "/.git/index.lock"); err == nil && strings.Contains(edit, "git") {
		return "true"
	}
	return edit
}

func (r *randomTask) userDoes(script string) {
	r.note("user: %s", script)
	shell(r, r.project, script+"; cd "+r.twin+"; "+script)
}

// userSaves makes a file all at once, as an editor does.
func (r *randomTask) userSaves(name string) {
	r.note("user: saves %s", name)
	r.must(os.WriteFile(filepath.Join(r.disk, name), []byte(name), 0o644))
	r.must(os.Rename(filepath.Join(r.disk, name), filepath.Join(r.project, name)))
	r.must(os.WriteFile(filepath.Join(r.twin, name), []byte(name), 0o644))
}

func (r *randomTask) fill() {
	r.note("the disk is full")
	r.isFull = true
	shell(r, r.disk, "cat /dev/zero >filler || true")
}

func (r *randomTask) free() {
	if r.isFull {
		r.note("the disk has room")
		r.isFull = false
		r.must(os.Remove(filepath.Join(r.disk, "filler")))
	}
}

// awaitQuiet waits for the programs of a session that was killed to end.
func (r *randomTask) awaitQuiet() {
	isInProject := func(link string) bool {
		dir, _ := os.Readlink(link)
		return strings.HasPrefix(dir, r.project)
	}
	for {
		links, _ := filepath.Glob("/proc/[0-9]*/cwd")
		if !slices.ContainsFunc(links, isInProject) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// undo reports whether there was something to undo, and all went well at the first try.
func (r *randomTask) undo() (wasSmooth bool) {
	mishap := r.mishap
	for range strings.Count(mishap, "kill") + strings.Count(mishap, "twice") {
		cmd := r.exarch("undo")
		r.must(cmd.Start())
		time.Sleep(time.Duration(5_000+r.random.IntN(40_000)) * time.Microsecond)
		cmd.Process.Kill()
		r.note("undo is killed: %v", cmd.Wait())
	}
	if mishap == "full disk" {
		r.fill()
		r.note("undo: %s", r.output("undo"))
		r.free()
	}
	if mishap != "" {
		r.userDoes("echo x >u-between")
	}
	said := r.output("undo")
	r.note("undo: %s", said)
	if !strings.HasSuffix(said, "(<nil>)") && !strings.Contains(said, "nothing to undo") {
		r.Errorf("undo has failed:\n%s", strings.Join(r.story, "\n"))
	}
	return mishap == "" && strings.HasSuffix(said, "(<nil>)")
}

func (r *randomTask) state(dir string) string {
	const git = "git for-each-ref refs/heads refs/tags; cat .git/HEAD; git stash list; git ls-files -s; " +
		"git fsck --no-dangling --no-progress; find .git -name '*.lock' -o -name 'MERGE_*'"
	return picture(dir) + shell(r, dir, git)
}

func (r *randomTask) compare(got, want string) {
	if got != want && !r.Failed() {
		r.Errorf("%s\nafter\n%s", udiff.Unified("wanted", "got", want, got), strings.Join(r.story, "\n"))
	}
}
