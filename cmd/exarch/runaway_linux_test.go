package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
	"github.com/exarch-go/exarch/scripted"
)

// Every runaway here has an end of its own, or a small disk of its own, so a fault cannot hurt the machine.

// platformCommands are the test binary's commands that only this system has.
func platformCommands() map[string]func() {
	return map[string]func(){
		"with-disks":           withDisks,
		"host-that-frees-room": hostThatFreesRoom,
		"host-that-agrees":     hostThatAgrees,
		"picture":              printPicture,
	}
}

// withDisks is the command `with-disks DIR OPTIONS… -- SCRIPT`. It mounts a tmpfs on each directory, in the mount
// namespace that it was started in, and becomes sh.
func withDisks() {
	runtime.LockOSThread()
	args := os.Args[1:]
	for args[0] != "--" {
		os.MkdirAll(args[0], 0o700)
		if err := unix.Mount("tmpfs", args[0], "tmpfs", 0, "mode=700,"+args[1]); err != nil {
			panic(err)
		}
		args = args[2:]
	}
	unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	panic(syscall.Exec("/bin/sh", []string{"sh", "-ec", args[1]}, os.Environ()))
}

// A step is a call, and a pattern that all that the model is then sent must match.
type step struct{ program, want string }

// A trial is one task on one back end.
type trial struct {
	*rig
	sandbox string
	steps   []step
	disks   []string // the arguments of with-disks
	flags   string
	// before and after are sh to run in the project, around exarch.
	before, after string
}

func onEachBackEnd(t *testing.T, steps []step, test func(*trial)) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			var turns []scripted.Turn
			for _, step := range steps {
				turns = append(turns, call("%s", step.program))
			}
			r := newRig(t, "anthropic", 1_000_000, scripted.Turns(append(turns, say("Done."))...))
			test(&trial{rig: r, sandbox: sandbox, steps: steps})
		})
	}
}

func (t *trial) limitMemory(mebibytes int) {
	t.configure(strings.NewReplacer("model:", fmt.Sprintf("limits: [memory: %d], model:", mebibytes)))
}

func (t *trial) mount(dir, options string) { t.disks = append(t.disks, dir, options) }

// run requires the task to end well, with each step as it should be. It returns what the user saw.
func (t *trial) run() string {
	t.Helper()
	const format = "mkdir -p %s; cd %[1]s\n%s\nexarch --trust --sandbox %s %s --prompt go\n%s"
	script := fmt.Sprintf(format, t.project, t.before, t.sandbox, t.flags, t.after)
	cmd := exec.Command("with-disks", append(t.disks, "--", script)...)
	cmd.Env = append(t.command().Env, "OLLAMA_HOST="+t.server.URL)
	cmd.SysProcAttr = ownMounts()
	out, err := cmd.CombinedOutput()

	requests := t.server.Requests()
	for i, step := range t.steps[:max(min(len(requests)-1, len(t.steps)), 0)] {
		if sent := requests[i+1].Last(); !regexp.MustCompile("(?s)" + step.want).MatchString(sent) {
			t.Errorf("after %s\nthe model was sent, in place of %s:\n%s", step.program, step.want, sent)
		}
	}
	if err != nil || len(requests) != len(t.steps)+1 {
		t.Fatalf("after %d requests: %v\n%s", len(requests), err, out)
	}
	return string(out)
}

// ownMounts lets a process mount what only it and its children see, as the same user.
func ownMounts() *syscall.SysProcAttr {
	if os.Getuid() == 0 {
		return &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
	}
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: same(os.Getuid()),
		GidMappings: same(os.Getgid()),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
}

// hog is a program that holds some memory for minutes.
func hog(mebibytes int) string {
	return fmt.Sprintf("dd if=/dev/zero of=/dev/null bs=%dM count=20000", mebibytes)
}

const (
	overMemory = `because the programs that were running held more than the memory limit of 200 MiB`
	ranWell    = `\A(STDOUT:\n[^:]*)?EXIT: 0\s*\z`
)

func TestLimitsEndACommandThatHoldsTooMuchMemory(t *testing.T) {
	const forks = `x=$(head -c 30M /dev/zero | tr '\0' a); for i in $(seq 12); do (sleep 1; :) & done; wait`
	steps := []step{
		{hog(400), overMemory},
		{fmt.Sprintf("sh -c '%s & setsid %[1]s & %[1]s; wait'", hog(90)), overMemory},
		{"bash -c #'" + forks + "'#", ranWell},
		{"let _ = map { |n| repeat 1000000 \"$n\" } !{range 0 1000}", "holds more than 200 MiB"},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.limitMemory(200)
		if out := t.run(); !strings.Contains(out, "memory limit of 200 MiB") {
			t.Errorf("the user was not told: %s", out)
		}
	})
}

func TestLimitsStopRalItself(t *testing.T) {
	const overLimit = "holds more than 200 MiB"
	steps := []step{
		{"let kept = 'alive'; let f = { |n| let _ = par $f [1, 2] 0; 1 }; f 1", overLimit},
		// Together these pass the limit for all long before any passes the limit for one.
		{"let grow = { |l| sleep 0.01; grow [...$l, !{repeat 2000000 a}] }\n" +
			"let workers = map { |_| spawn { grow [] } } !{range 0 8}\n" +
			"for $workers { |w| try { await $w } { |e| echo $e } }", "memory grew by more than 512 MiB"},
		{"for $workers $cancel; sleep 0.3; echo $kept", `alive\s+EXIT: 0`},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.limitMemory(200)
		t.run()
	})
}

func TestLimitsStopAPatternAtTheTimeout(t *testing.T) {
	slow := scripted.Call{Name: "ral", Arguments: `{"timeout_secs": 1, "description": "Search",` +
		`"command": "re-find-matches '(a|b|c){900}d' !{repeat 20000000 a}"}`}
	r := newRig(t, "anthropic", 200_000, scripted.Turns(scripted.Turn{Calls: []scripted.Call{slow}}, say("Done.")))
	r.run("--prompt", "Go.")
	if sent := r.server.Requests()[1].Last(); !strings.Contains(sent, "Timed out after 1s") {
		t.Error(sent)
	}
}

func TestLimitsEndOnlyTheLargestCommand(t *testing.T) {
	// The runaway is in the background, so the news comes by itself.
	const waitForEnd = `while [ ! -s pid ] || kill -0 $(cat pid) 2>/dev/null; do sleep 0.05; done; sleep 1`
	steps := []step{
		{"let server = spawn { sleep 600 }", ranWell},
		{"sh -c '(sleep 0.3; exec " + hog(400) + ") & echo $! > pid'\nsh -c '" + waitForEnd + "'",
			`EXIT: 0.*In the background, "sh" was stopped .*` + overMemory},
		{"echo !{is-done $server}; cancel $server", `false\s+EXIT: 0`},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.limitMemory(200)
		t.run()
	})
}

func TestLimitsHoldWithNoSandbox(t *testing.T) {
	onEachBackEnd(t, []step{{hog(400), overMemory}}, func(t *trial) {
		t.flags = map[string]string{"namespaces": "--base dangerous", "landlock": "--sandbox external"}[t.sandbox]
		t.limitMemory(200)
		t.run()
	})
}

// filler writes until the disk is full, slowly enough that a busy machine still sees it in time.
func filler(file string) string {
	return fmt.Sprintf(`sh -c 'while head -c 1M /dev/zero >> %s; do sleep 0.01; done; echo it was full'`, file)
}

const stoppedInTime = `\ASTDERR:\n.*"sh" was stopped .* the disk that holds \S+ is nearly full, with [1-9]\d* MiB left`

func TestLimitsStopACommandBeforeAnyDiskIsFull(t *testing.T) {
	var steps []step
	for _, file := range []string{"big", "mounted/big", "$OTHER/big", "$TMPDIR/big"} {
		steps = append(steps, step{filler(file), stoppedInTime}, step{"sh -c 'rm " + file + "'", ranWell})
	}
	onEachBackEnd(t, steps, func(t *trial) {
		other := t.TempDir()
		for _, dir := range []string{t.project, t.project + "/mounted", other, t.home + "/tmp"} {
			t.mount(dir, "size=100m")
		}
		t.before = "export OTHER=" + other
		t.flags = "--add-dir " + other
		t.run()
	})
}

func TestLimitsStopRalsOwnWrites(t *testing.T) {
	const chunk = "let chunk = repeat 1000000 a\n"
	const stopped = `stopped: the disk that holds \S+ is nearly full, with [1-9]\d* MiB left`
	steps := []step{
		{chunk + "for !{range 0 200} { |_| echo $chunk >> big; sleep 0.01 }", stopped},
		{"rm big", ranWell},
		{"for !{range 0 200} { |_| echo $chunk; sleep 0.01 } > big", stopped},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.mount(t.project, "size=100m")
		t.flags = "--no-undo"
		t.run()
	})
}

func TestLimitsStopACommandBeforeTheInodesRunOut(t *testing.T) {
	steps := []step{
		{`sh -c 'mkdir many; i=0; while touch many/$i.a many/$i.b many/$i.c; do i=$((i+1)); sleep 0.005; done'`,
			`"sh" was stopped .* room for [1-9]\d* more files`},
		{"rm -r many", ranWell},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.mount(t.project, "size=100m,nr_inodes=1000")
		t.run()
	})
}

func TestLimitsLetWorkGoOnWhereTheDiskWasNearlyFull(t *testing.T) {
	steps := []step{
		{"let idle = spawn { sleep 600 }\nsh -c 'echo hi > small; head -c 2M /dev/zero > more; sleep 0.1'", ranWell},
		{filler("big"), `"sh" was stopped .* nearly full`},
		{"sh -c 'echo again > small; sleep 0.1; rm big more'", ranWell},
		{"echo !{is-done $idle}; cancel $idle", `false\s+EXIT: 0`},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.mount(t.project, "size=400m")
		t.before = "fallocate -l 370M users"
		t.flags = "--no-undo"
		t.run()
	})
}

func TestLimitsStopNoCommandForWhatTheUserWrites(t *testing.T) {
	// The user's program fills the disk while a worker sleeps and a command waits on a FIFO.
	steps := []step{
		{"let idle = spawn { sleep 600 }\nsh -c 'echo > start; read _ < done'", `nearly full.*EXIT: 0`},
		{"echo !{is-done $idle}; cancel $idle", `false\s+EXIT: 0`},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.mount(t.project, "size=100m")
		t.before = "mkfifo start done; (read _ < start; sleep 3; " + filler("users") + " >&2; echo > done) &"
		t.flags = "--no-undo"
		t.run()
	})
}

// hostThatFreesRoom has a guard whose FreeRoom removes the file "spare". It runs each of its arguments with sh.
func hostThatFreesRoom() {
	dir, _ := os.Getwd()
	host := guard.New(guard.Options{
		Frame:    grant.NewFrame(dir, os.Environ()),
		Limits:   &guard.Limits{},
		FreeRoom: func() bool { return os.Remove("spare") == nil },
	})
	defer host.Close()
	for _, script := range os.Args[1:] {
		command := world.Command{Argv: []string{"sh", "-c", script}, Dir: dir, Env: os.Environ()}
		exit, err := host.Run(context.Background(), command)
		fmt.Println(exit.Code, len(exit.Notes), err)
	}
}

func TestLimitsAskForRoomBeforeStoppingACommand(t *testing.T) {
	const steady = " 'for i in $(seq 70); do head -c 1M /dev/zero >> big; sleep 0.01; done'"
	for commands, want := range map[string]string{
		steady + steady: "0 0 <nil>\n137 1 <nil>\n",
		// This ends as soon as the disk is short. Once there is room again, there is nothing to tell the model.
		" 'fallocate -l 35M big'": "0 0 <nil>\n",
	} {
		dir := t.TempDir()
		script := "cd " + dir + "; fallocate -l 60M spare; host-that-frees-room" + commands + "; test ! -e spare"
		cmd := exec.Command("with-disks", dir, "size=100m", "--", script)
		cmd.SysProcAttr = ownMounts()
		out, err := cmd.CombinedOutput()
		if err != nil || string(out) != want {
			t.Errorf("%s gave %q, %v; want %q", commands, out, err, want)
		}
	}
}

func TestLimitsKeepTheSessionAliveThroughABurst(t *testing.T) {
	// The first takes nearly all in one system call, and the second whatever is left.
	burst := func(file string) string {
		const format = `sh -c 'fallocate -l $(df -k --output=avail . | tail -1)K %s; cat /dev/zero >> %[1]s'`
		return fmt.Sprintf(format, file)
	}
	const full = `the disk that holds \S+ is nearly full`
	steps := []step{
		{"let before = 'kept'\n" + burst("big1"), full},
		{"let small = repeat 50000 s\nseq 3000\n" + burst("big2"), full},
		{"let large = repeat 30000000 l\n" + burst("big3"), full},
		{"rm big1 big2 big3", ranWell},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.project = filepath.Join(t.home, "disk", "project")
		t.mount(t.home+"/disk", "size=150m")
		t.before = "export XDG_STATE_HOME=$HOME/disk/state TMPDIR=$HOME/disk/tmp; mkdir $TMPDIR"
		t.after = "exarch audit > /dev/null"
		t.flags = "--no-undo"
		t.run()
	})
}
