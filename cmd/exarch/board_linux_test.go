package main

import (
	"strings"
	"testing"
)

// openConsole starts the user's own session in a new terminal.
func (r *taskRig) openConsole(args ...string) *console {
	r.Helper()
	return r.console().open(args...)
}

// pick moves to the task that has a place on the board, counted from 1.
func (c *console) pick(place int, name string) {
	c.Helper()
	c.await(name)
	c.Type("\x1b[H" + strings.Repeat(keyDown, place-1))
	c.await("─ " + name + " ─")
}

func TestATaskIsHandedOffAndAnsweredFromTheBoard(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.write("brief.txt", "the words of the brief\n")
	c := r.openConsole("--ask", "writes")
	c.enter("/model test/other", "test/other · ")
	c.Type("gate own; my own work\r")
	r.awaitGate("own")

	c.Type("/start see @brief.txt gate a; run: echo 1 > f\r")
	c.await("started task ", "1 task")
	r.awaitGate("a")
	if request := c.sent("the words of the brief"); request.Model != "other" {
		t.Errorf("the task has the model %s", request.Model)
	}
	r.gate("a").open()
	c.await("waits for your answer", "1 waiting")

	c.Type("/ps\r")
	c.await("Background tasks", "needs a yes: write", "enter answer")
	c.Type("\r")
	c.answer("Allow this? · task ", "y")
	c.await("Done.", " · done")
	c.lacks("my own work")
	c.Type(keyCtrlD)
	c.await("Background tasks", "1 done", "1 file")
	c.Type("q")

	// The user's own session has gone on meanwhile.
	c.await("my own work", "waiting for the model")
	r.gate("own").open()
	c.await("Done.")
	c.hasFile("f", "")
	c.gone("1 task")
	c.gone("1 waiting")
	c.leave("/start gate b; and another\r/quit\r", "1 background task goes on")
	r.awaitGate("b")
}

func TestATaskIsHeldToTheGrantOfTheResumedSessionThatStartedIt(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.run("--base", "read-only", "--prompt", "hello")
	c := r.openConsole("--resume")
	c.Type("/start run: echo 1 > f\r")
	c.await(" is done")
	if task := r.tasks()[0]; len(task.Files) > 0 {
		t.Errorf("it has written: %+v", task)
	}
	c.sent("denied")
}

func TestTheBoardStopsAndDropsTasks(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	changed := r.start("--name", "changed", "run: echo 1 > f")
	r.exarch(0, "wait", changed)
	busy := r.start("--name", "busy", "gate a; \x1b[2J\x1b]0;title\a")
	r.awaitGate("a")

	c := r.openConsole()
	c.Type("/ps\r")
	c.await("1 running · 1 done", "␛[2J")
	c.Type("l")
	c.await("busy is still at work")
	c.Type("s")
	c.await("1 done · 1 stopped")
	c.gone("stopping")
	r.wantState(busy, "stopped")

	c.pick(2, "changed")
	c.Type("x")
	c.await("Drop changed?", "lost for good")
	c.Type("\r")
	c.gone("Drop changed?")
	r.wantState(changed, "done")
	c.Type("xy")
	c.await("dropped task changed")
	c.Type("xy")
	c.await("There are none here")
	if left := r.tasks(); len(left) > 0 || strings.Contains(c.Raw(), "]0;title\a") {
		t.Errorf("a task's text was obeyed, or these are left: %+v", left)
	}
}

func TestTheBoardLandsATaskAndHasAConflictResolved(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.write("a.txt", "old\n")
	const verify = "test -s a.txt"
	r.start("--name", "second", "--verify", verify, "run: echo theirs > a.txt")
	r.start("--name", "first", "--verify", verify, "run: echo new > a.txt")
	r.exarch(0, "wait", "first", "second")

	attached := r.attach("first", "done")
	c := r.openConsole()
	c.Type("/ps\r")
	c.pick(1, "first")
	c.Type("d")
	c.await("first · 1 file changed", "- old", "+ new")
	c.Type("l")
	c.await("Land first?")
	c.Type("y")
	c.await("Landed 1 file, verified", "1 landed")
	c.hasFile("a.txt", "new\n")

	attached.await("this task has landed", "Read-only")
	attached.enter("/undo", "the task has landed")
	late := r.attach("first", "landed")
	late.enter("/diff", "─ 1 file changed", "+ new")

	c.pick(2, "second")
	c.Type("ly")
	c.answer("Have the agent of second resolve it?", "y")
	c.await("second is at work on it")
	r.must(c.Until("the agent's request", func() bool { return len(r.prompts(r.tasks()[0].ID)) == 2 }))
	c.hasFile("a.txt", "new\n")

	// The user's own session has the outcomes, and can take the landing back.
	c.Type("q/undo\r")
	c.await("Put these files back?")
	c.Type("y")
	c.await("--redo")
	c.hasFile("a.txt", "old\n")
}

func TestLandingFromTheBoardAsksAboutAFileThatRunsLater(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.exarch(5, "wait", r.start("--name", "env", "run: echo 'export A=1' > .envrc"))
	c := r.attach("env", "Allow this?")
	c.answer("Allow this?", "y")
	c.await("task env · done")

	c.Type("/ps\r")
	c.pick(1, "env")
	for _, answer := range []string{"\r", "y"} {
		c.hasFile(".envrc", "")
		c.Type("ly")
		c.await("Land env all the same?", "+ export A=1")
		c.answer("Land env all the same?", answer)
		c.gone("all the same?")
		c.gone("stop landing")
	}
	c.hasFile(".envrc", "export A=1\n")
}

func TestLeavingDuringALandingChangesNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	// The tests take long only once they are merged with the user's file.
	r.exarch(0, "wait", r.start("--name", "slow", "--verify", "sh -c '! test -e mine || sleep 600'", "run: echo 1 > f"))
	r.write("mine", "")
	c := r.openConsole()
	c.Type("/ps\r")
	c.pick(1, "slow")
	c.Type("ly")
	c.await("landing slow: ")
	c.Type("q")
	c.await(idle, "landing 1")
	c.leave("/quit\r", "landing slow was stopped, and nothing has changed")
	c.hasFile("f", "")
	r.wantState(r.tasks()[0].ID, "done")
}

func TestATerminalHearsOfTheTasksOfOtherProjects(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	elsewhere := *r.rig
	elsewhere.project = t.TempDir()
	c := (&console{rig: &elsewhere}).window(100, 24).open()
	c.Type(focusLost)

	id := r.start("--name", "far", "gate a; run: echo 1 > .envrc")
	c.await("1 task")
	r.gate("a").open()
	// The line has the project's path, so it may be wrapped between any two words.
	c.await("task far in", "waits", "attach", "there", "1 waiting")
	r.must(c.Until("the bell", func() bool { return c.Bells() > 0 }))
	r.exarch(0, "drop", "--yes", id)
	c.gone("1 waiting")
	c.gone("1 task")
}
