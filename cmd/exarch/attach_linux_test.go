package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

const keyCtrlD = "\x04"

// console returns a new terminal on the rig's project, in which nothing runs yet.
func (r *taskRig) console() *console { return (&console{rig: r.rig}).window(100, 40) }

// attach opens a terminal on a task, and waits until it shows the task in a state, or with a question.
func (r *taskRig) attach(name, state string) *console {
	r.Helper()
	c := r.console()
	cmd := c.command()
	cmd.Args = []string{"exarch", "attach", name}
	c.start(cmd)
	if strings.HasSuffix(state, "?") {
		c.await(state + " · task " + name)
	} else {
		c.await("task " + name + " · " + state)
	}
	return c
}

// askForMore has a task that is done run a program, and waits until its terminal is idle again.
func (r *taskRig) askForMore(c *console, program string) {
	r.Helper()
	c.Type("gate more; run: " + program + "\r")
	c.await(" · running")
	r.gate("more").open()
	c.await(" · done")
	c.gone("esc interrupt")
}

// leave ends the program with some keys, and checks what it says as it goes.
func (c *console) leave(keys, farewell string) {
	c.Helper()
	c.Type(keys)
	if c.exit() != 0 {
		c.Fatalf("it left with %v:\n%s", c.cmd.ProcessState, c.Screen())
	}
	c.await(farewell)
}

func TestNoWayOfLeavingStopsATask(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("--name", "slow", "gate a; take your time")
	r.awaitGate("a")

	const farewell = "The task goes on in the background"
	r.attach("slow", "running").leave(keyCtrlC+keyCtrlC, farewell)
	r.attach("slow", "running").leave(keyCtrlD, farewell)
	r.attach("slow", "running").leave("one more thing\r/quit\r", farewell)
	for _, signal := range []os.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		c := r.attach("slow", "running")
		r.must(c.cmd.Process.Signal(signal))
		c.exit()
	}

	c := r.attach("slow", "running")
	c.await("take your time", "one more thing", "waiting for the model")
	r.wantState(id, "running")
	r.gate("a").open()
	c.await("Done.", "task slow · done")
	c.sent("one more thing")
	c.leave("/quit\r", "The task is done, and is kept")
}

func TestAQuestionIsAnsweredInOneTerminalAndClosesInAnother(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("--name", "env", "run: echo 'export A=1' > .envrc")
	r.exarch(5, "wait", id)

	// To leave is not to say no.
	c := r.attach("env", "Allow this?")
	c.await("+ export A=1")
	c.Type(keyCtrlC)
	c.await("Enter shows the question")
	c.leave(keyCtrlD, "goes on waiting for your answer")
	r.wantState(id, "waiting")

	first := r.attach("env", "Allow this?")
	second := r.attach("env", "Allow this?")
	first.answer("Allow this?", "l")
	first.await("Enter shows the question")
	first.Type("\r")
	first.answer("Allow this?", "y")
	second.gone("Allow this?")
	second.await("± .envrc", "Done.", "task env · done")
	first.hasFile(".envrc", "")
}

func TestCommandsActInTheTasksCopy(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.write("notes.txt", "old\n")
	id := r.start("--name", "edit", "--verify", "grep -q . notes.txt", "run: echo new > notes.txt; echo 1 > made.txt")
	r.exarch(0, "wait", id)
	r.write("mine.txt", "only in the user's tree\n")

	c := r.attach("edit", "done")
	other := r.attach("edit", "done")
	c.await(idle)
	c.Type("@m")
	c.await("▸ made.txt")
	c.lacks("mine.txt")
	c.Type(keyCtrlU + "@./m")
	c.await("▸ ./made.txt")
	c.lacks("mine.txt")
	c.Type(keyCtrlU)
	c.enter("! echo shell > typed.txt; cat notes.txt | tr a-z A-Z", "NEW")
	c.hasFile("typed.txt", "")

	c.enter("/diff", "─ 2 files changed", "+ new")
	c.enter("/verify", "\n· verification passed")
	c.enter("/limit 7", "the task limit is now $7")
	c.enter("/policy", "─ policy", "write")
	c.enter("/workers", "nothing is running")
	c.enter("/context", "tokens are in use")
	c.enter("/model test/other", "test/other · ")
	other.await("test/other · ")
	c.enter("/report report.md", "saved ")
	if _, err := os.Stat(filepath.Join(r.project, "report.md")); err != nil {
		t.Errorf("the report is not where the user is: %v", err)
	}
	c.enter("read @~/.config/exarch/config.ral now", "cannot attach", "❯ read @~")
	r.wantState(id, "done")
	c.Type(keyCtrlC)
	c.enter("/new", "/new is not for a background task")
	c.Type(keyCtrlU)

	r.askForMore(c, "echo again > second.txt")
	other.await("± second.txt")
	c.Type("/rewind\r")
	c.await("Rewind to before")
	c.Type("\r")
	c.gone("± second.txt")
	other.gone("± second.txt")

	c.await("❯ gate more; run: echo again")
	c.Type(keyCtrlU + "/undo\r")
	c.await("Put these files back?", "notes.txt")
	c.Type("y")
	c.await("restore notes.txt")
	c.gone("Put these files back?")
	c.gone("esc interrupt")
	c.enter("! cat notes.txt | tr a-z A-Z", "OLD")
	c.hasFile("notes.txt", "old\n")
	c.hasFile("made.txt", "")
}

func TestATerminalOutlivesItsTasksProcess(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("--name", "hardy", "gate a; first")
	r.awaitGate("a")
	r.killHost(id, syscall.SIGKILL)

	c := r.attach("hardy", "running")
	c.await("waiting for the model")
	r.must(syscall.Kill(r.task(id).Process, syscall.SIGKILL))
	c.await("process was killed", "task hardy · stopped", "Enter goes on")

	c.Type("\r")
	c.await("task hardy · running", "waiting for the model")
	c.Type(keyEscape)
	c.await("! interrupted", "task hardy · stopped")
	r.exarch(0, "stop", id)
	c.await("the task has been stopped")

	r.exarch(0, "send", id, "gate a; from elsewhere")
	c.await("from elsewhere", "task hardy · running")
	r.gate("a").open()
	c.await("Done.", "task hardy · done")

	r.exarch(0, "drop", id)
	c.await("has been dropped", "Read-only")
	c.enter("more", "the task was dropped")
	c.leave(keyCtrlU+"/quit\r", "Done.")
}

func TestAQueuedTaskTakesMessagesAndItsPlanIsAccepted(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.configure(strings.NewReplacer("model: 'test/m',", "model: 'test/m', limits: [tasks: 1],"))
	r.start("gate a; ahead")
	r.awaitGate("a")
	r.start("--name", "planner", "--plan", "think it over")

	c := r.attach("planner", "queued")
	c.await("think it over")
	c.Type("and be brief\r")
	c.await("it reads this when its turn comes")
	r.gate("a").open()
	c.await("Accept the plan?")

	late := r.attach("planner", "Accept the plan?")
	late.answer("Accept the plan?", "y")
	c.gone("Accept the plan?")
	c.await("plan mode is off", "task planner · done")
}

func TestAReplyIsShownFromItsStartToOneWhoComesInTheMiddle(t *testing.T) {
	t.Parallel()
	r := &taskRig{}
	turn := scripted.Turn{Text: "The first paragraph.\n\nThe second.\n\nAnd then", Hang: true}
	r.rig = newRig(t, "anthropic", 1_000_000, scripted.Turns(turn))
	t.Cleanup(r.stopAll)
	r.start("--name", "talk", "go")
	r.attach("talk", "running").await("The second.")
	r.attach("talk", "running").await("The first paragraph.")
}

func TestAttachNeedsATerminalAndATask(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	if _, said := r.exarch(2, "attach", "any"); !strings.Contains(said, "needs a terminal") {
		t.Errorf("it said %q", said)
	}
	c := r.console()
	cmd := c.command()
	cmd.Args = []string{"exarch", "attach", "nothing"}
	c.start(cmd)
	if status := c.exit(); status != 2 {
		t.Errorf("it exited with %d", status)
	}
	c.await(`no task "nothing"`)
	c.restored()
}

func TestATaskWhoseSessionCannotOpenShowsItsRecordAndWhy(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.exarch(0, "wait", r.start("--name", "keyless", "hello"))
	r.exarch(0, "stop", "keyless")
	r.configure(strings.NewReplacer("key: `none", "key: 'MISSING_KEY'"))

	c := r.attach("keyless", "done")
	c.await("Done.", "set MISSING_KEY")
	r.configure(strings.NewReplacer("key: 'MISSING_KEY'", "key: `none"))
	r.askForMore(c, "echo 1 > f")
	c.await("± f")
}

func TestAReviewAndTheUsersShellSeeTheTasksCopyWhole(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("mkdir env; echo env > .gitignore; echo first > env/lib; echo a > a.txt; git init -q; git add .; " +
			"git -c user.name=a -c user.email=a@example.com commit -qm start")
		r.exarch(0, "wait", r.begin("echo changed > a.txt", "--name", "edit"))
		r.write("env/lib", "the user's, from later\n")

		c := r.console()
		cmd := c.command()
		cmd.Args = []string{"exarch", "attach", "edit"}
		cmd.Env = append(cmd.Env, "VIRTUAL_ENV="+filepath.Join(r.project, "env"))
		c.start(cmd)
		c.await("task edit · done")
		c.enter(`! sh -c 'cat a.txt "$VIRTUAL_ENV/lib" | tr a-z A-Z'`, "CHANGED", "FIRST")
		c.enter("/review", "1 file")
		r.must(c.Until("the reviewer's request", func() bool { return len(r.server.Requests()) > 2 }))
		c.sent("+changed")
	})
}

func TestATaskIsLentTheTerminalAndGivenADirectory(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.exarch(0, "wait", r.start("--name", "more", "hello"))
	c := r.attach("more", "done")

	c.Type("!!sh -c 'stty size; printf name%s :; read name; echo $name > f; sleep 600'\r")
	c.await("40 100", "name:")
	c.Type("Ada\r")
	r.must(c.Until("the file", func() bool {
		patch, _ := r.exarch(0, "diff", "more")
		return strings.Contains(patch, "+Ada")
	}))
	c.Type(keyCtrlC)
	c.await("Press Enter")
	c.Type("\r")
	c.await("exit 130")
	c.hasFile("f", "")

	shared := t.TempDir()
	c.enter("/add-dir "+shared+"/missing", "✗")
	c.enter("/add-dir "+shared, "the grant now has")
	r.askForMore(c, "echo 1 > "+shared+"/made")
	if _, err := os.Stat(filepath.Join(shared, "made")); err != nil {
		t.Errorf("%v:\n%s", err, c.Screen())
	}
}
