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
