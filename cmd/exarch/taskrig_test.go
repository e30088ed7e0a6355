package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// A taskRig is a rig for background tasks. Its model runs whatever follows "run: " in a message as a ral program, and
// then says "Done.". Before it answers a message that has "gate NAME;" in it, it waits until the test opens that gate.
type taskRig struct {
	*rig
	// script, if it is set, answers in place of all that.
	script atomic.Pointer[scripted.Script]

	mu    sync.Mutex
	gates map[string]*gate
}

type gate struct {
	reached, opened chan struct{}
	reach, open     func()
}

// A listedTask is an item of `exarch ps --json`.
type listedTask struct {
	ID, Name, Task, State, Doing, Model string

	Cost         *float64            `json:"cost_usd"`
	Files        []string            `json:"files_changed"`
	Verification *event.Verification `json:"verification"`
	Disk         int64               `json:"disk_bytes"`
	Process      int                 `json:"pid"`
	Attempt      *struct {
		Rank int
		Why  string
	}
}

func newTaskRig(t testing.TB) *taskRig {
	r := &taskRig{gates: map[string]*gate{}}
	r.rig = newRig(t, "completions", 1_000_000, r.answer)
	t.Cleanup(r.stopAll)
	return r
}

func (r *taskRig) answerWith(script scripted.Script) { r.script.Store(&script) }

func (r *taskRig) answer(request scripted.Request) scripted.Turn {
	if script := r.script.Load(); script != nil {
		return (*script)(request)
	}
	last := request.Last()
	if _, rest, hasGate := strings.Cut(last, "gate "); hasGate {
		if name, _, isWhole := strings.Cut(rest, ";"); isWhole && !strings.ContainsAny(name, " \n") {
			r.gate(name).reach()
			<-r.gate(name).opened
		}
	}
	if _, rest, isProgram := strings.Cut(last, "run: "); isProgram {
		program, _, _ := strings.Cut(rest, "\n")
		return call("%s", program)
	}
	return say("Done.")
}

func (r *taskRig) gate(name string) *gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gates[name] == nil {
		g := &gate{reached: make(chan struct{}), opened: make(chan struct{})}
		g.reach = sync.OnceFunc(func() { close(g.reached) })
		g.open = sync.OnceFunc(func() { close(g.opened) })
		r.gates[name] = g
	}
	return r.gates[name]
}

// awaitGate waits until a task has asked the model, and is held there.
func (r *taskRig) awaitGate(name string) {
	r.Helper()
	select {
	case <-r.gate(name).reached:
	case <-time.After(2 * time.Minute):
		r.Fatalf("no task has reached the gate %s: %+v", name, r.tasks())
	}
}

// stopAll leaves no host behind.
func (r *taskRig) stopAll() {
	for _, task := range r.tasks() {
		if task.Process != 0 {
			r.exarch(0, "stop", task.ID)
		}
	}
	logs, _ := filepath.Glob(filepath.Join(r.home, ".local/state/exarch/tasks/*/*/host.log"))
	for _, log := range logs {
		if said, _ := os.ReadFile(log); bytes.Contains(said, []byte("goroutine ")) {
			r.Errorf("a host has crashed, or raced:\n%s", said)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.gates {
		g.open()
	}
}

// subcommand is rig.command without --trust.
func (r *taskRig) subcommand(args ...string) *exec.Cmd {
	cmd := r.command()
	cmd.Args = append(cmd.Args[:1], args...)
	return cmd
}

// exarch runs a command that must exit with a status, and returns its standard output and then its standard error.
func (r *taskRig) exarch(status int, args ...string) (stdout, stderr string) {
	r.Helper()
	cmd := r.subcommand(args...)
	var out, errs bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &errs
	cmd.Run()
	if got := cmd.ProcessState.ExitCode(); got != status {
		r.Fatalf("exarch %q exited with %d, not %d:\n%s%s", args, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

// start returns the id of a new task.
func (r *taskRig) start(args ...string) string {
	r.Helper()
	out, _ := r.exarch(0, append([]string{"start", "--trust"}, args...)...)
	return strings.TrimSuffix(out, "\n")
}

func (r *taskRig) tasks() (listed []listedTask) {
	r.Helper()
	out, _ := r.exarch(0, "ps", "--json")
	r.must(json.Unmarshal([]byte(out), &listed))
	return listed
}

func (r *taskRig) task(id string) listedTask {
	r.Helper()
	for _, task := range r.tasks() {
		if task.ID == id {
			return task
		}
	}
	r.Fatalf("there is no task %s", id)
	return listedTask{}
}

func (r *taskRig) wantState(id, state string) listedTask {
	r.Helper()
	task := r.task(id)
	if task.State != state {
		r.Fatalf("the task is not %s: %+v", state, task)
	}
	return task
}
