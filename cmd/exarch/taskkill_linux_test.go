package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// A task is killed as it starts and as it runs, again and again. Every message that a command has taken must reach the
// model once, all the work must be there in the end, and the user's tree must be as it was.
func TestKillsLoseNoneOfATasksWork(t *testing.T) {
	t.Parallel()
	eachSeed(t, 6, killTaskAtRandom)
}

const stepsOfKilledTask = 4

// writeEachStep is a model that goes on until it has seen each step succeed.
func writeEachStep(request scripted.Request) scripted.Turn {
	for step := range stepsOfKilledTask {
		if !strings.Contains(string(request.Body), fmt.Sprintf("wrote %d", step)) {
			return call("cp kept step%d; echo wrote $[%[1]d]", step)
		}
	}
	return say("Done.")
}

func killTaskAtRandom(t *testing.T, seed int) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	r := newTaskRig(t)
	r.answerWith(writeEachStep)
	r.write("kept", "the user's\n")
	if seed%4 < 2 {
		shell(t, r.project, "git init -q; git add .")
	}
	args := []string{"--sandbox", []string{"namespaces", "landlock"}[seed%2], "first"}

	starter := r.subcommand(append([]string{"start", "--trust", "--name", "cut"}, args...)...)
	r.must(starter.Start())
	pause(40 * time.Millisecond)
	starter.Process.Kill()
	starter.Wait()

	id := r.start(args...)
	said := []string{"first"}
	for kill := range 3 {
		pause(60 * time.Millisecond)
		r.killAnyHost(id)
		said = append(said, fmt.Sprint("after kill ", kill))
		r.exarch(0, "send", id, said[len(said)-1])
	}

	// The start that was cut short has left no task, or one that goes on like any other.
	for _, task := range r.tasks() {
		r.exarch(0, "send", task.ID, "last")
		r.exarch(0, "wait", task.ID)
		if patch, _ := r.exarch(0, "diff", task.ID); strings.Count(patch, "+the user's\n") != stepsOfKilledTask {
			t.Errorf("the work of %s is:\n%s", task.Name, patch)
		}
	}
	if got := r.prompts(id); !slices.Equal(got, append(said, "last")) {
		t.Errorf("the model was sent %q", got)
	}
	if made, _ := filepath.Glob(filepath.Join(r.project, "step*")); len(made) > 0 {
		t.Errorf("the user's tree has %q", made)
	}
}

// killAnyHost kills a task's process if it still has one, and waits until that has gone.
func (r *taskRig) killAnyHost(id string) {
	pid := r.task(id).Process
	if pid == 0 {
		return
	}
	syscall.Kill(pid, syscall.SIGKILL)
	for r.task(id).Process == pid {
		time.Sleep(time.Millisecond)
	}
}
