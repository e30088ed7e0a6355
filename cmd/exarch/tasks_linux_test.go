package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/scripted"
)

// prompts returns what the user has said to a task, as its record has it.
func (r *taskRig) prompts(id string) (said []string) {
	r.Helper()
	stored, err := record.Read(r.sessions().Dir(id))
	r.must(err)
	for _, e := range stored.Events {
		if prompt, ok := e.Data.(*event.Prompt); ok && prompt.From == event.FromUser {
			said = append(said, prompt.Said())
		}
	}
	return said
}

func (r *taskRig) spent() (dollars float64) {
	for _, task := range r.tasks() {
		dollars += *task.Cost
	}
	return dollars
}

// killHost ends a task's process as a crash would, and waits until that shows.
func (r *taskRig) killHost(id string, signal syscall.Signal) {
	r.Helper()
	r.must(syscall.Kill(r.task(id).Process, signal))
	for r.task(id).State != "stopped" {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestABackgroundTaskLeavesTheUsersTreeAlone(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.write("a.txt", "old\n")
	id := r.start("--name", "first", "--verify", "grep -q new a.txt", "gate one; run: echo new > a.txt")
	r.awaitGate("one")
	if task := r.wantState(id, "running"); task.Name != "first" || task.Verification != nil {
		t.Errorf("while it runs: %+v", task)
	}
	r.gate("one").open()

	out, _ := r.exarch(0, "wait", "first")
	if !strings.Contains(out, "verification passed") || !strings.Contains(out, "exarch land") {
		t.Errorf("wait printed:\n%s", out)
	}
	task := r.wantState(id, "done")
	if !slices.Equal(task.Files, []string{"a.txt"}) || task.Verification.Status != "passed" || *task.Cost <= 0 {
		t.Errorf("when it is done: %+v", task)
	}
	if content, _ := os.ReadFile(filepath.Join(r.project, "a.txt")); string(content) != "old\n" {
		t.Errorf("the user's file has %q", content)
	}

	if _, said := r.exarch(2, "--trust", "--resume", id, "-p", "more"); !strings.Contains(said, "exarch attach") {
		t.Errorf("resuming it said: %s", said)
	}
	r.exarch(2, "drop", id)
	r.wantState(id, "done")
	r.exarch(0, "drop", "--yes", id)
	if left := r.tasks(); len(left) > 0 {
		t.Errorf("left: %+v", left)
	}
}

func TestSendSteersAndContinuesATask(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("gate one; begin")
	r.awaitGate("one")
	r.exarch(0, "send", id, "run: echo 1 > steered")
	r.gate("one").open()
	r.exarch(0, "wait", id)
	r.exarch(2, "send", id)
	r.exarch(0, "send", id, "run: echo 2 > continued")
	r.exarch(0, "wait", id)

	if task := r.task(id); !slices.Equal(task.Files, []string{"continued", "steered"}) {
		t.Errorf("%+v", task)
	}
	if said := r.prompts(id); len(said) != 3 {
		t.Errorf("the record has %q", said)
	}
}

func TestATaskGoesOnAfterAnyEnd(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(r *taskRig, id string){
		"kill":     func(r *taskRig, id string) { r.killHost(id, syscall.SIGKILL) },
		"shutdown": func(r *taskRig, id string) { r.killHost(id, syscall.SIGTERM) },
		"stop":     func(r *taskRig, id string) { r.exarch(0, "stop", id) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTaskRig(t)
			id := r.start("run: echo 1 > before; echo 'gate' 'one;'")
			r.awaitGate("one")
			for len(r.task(id).Files) == 0 {
				time.Sleep(5 * time.Millisecond)
			}
			end(r, id)
			r.wantState(id, "stopped")
			r.exarch(130, "wait", id)
			r.exarch(2, "drop", id)

			r.gate("one").open()
			r.exarch(0, "send", id, "run: cp before after")
			r.exarch(0, "wait", id)
			if task := r.task(id); !slices.Equal(task.Files, []string{"after", "before"}) {
				t.Errorf("%+v", task)
			}
		})
	}
}

func TestTasksBeyondTheLimitQueueInOrder(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.configure(strings.NewReplacer("model: 'test/m',", "model: 'test/m', limits: [tasks: 1],"))
	first := r.start("gate one;")
	second := r.start("gate two;")
	third := r.start("gate three;")
	r.awaitGate("one")
	r.wantState(second, "queued")

	r.killHost(first, syscall.SIGKILL)
	r.awaitGate("two")
	r.wantState(third, "queued")
	r.gate("two").open()
	r.gate("three").open()
	r.exarch(0, "wait")
	r.wantState(third, "done")
}

func TestWaitExitsWithTheWorstStatus(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	good := r.start("run: echo 1 > a")
	asking := r.start("--ask", "writes", "run: echo 1 > a")
	denied := r.start("--ask", "writes", "--headless", "run: echo 1 > a")
	failing := r.start("--verify", "false", "run: echo 1 > a")

	r.exarch(0, "wait", good, denied)
	r.exarch(5, "wait", good, asking)
	r.exarch(3, "wait", asking, failing, good)
	if task := r.wantState(asking, "waiting"); !strings.Contains(task.Doing, "needs a yes") {
		t.Errorf("%+v", task)
	}
	if task := r.wantState(denied, "done"); len(task.Files) > 0 {
		t.Errorf("%+v", task)
	}
	r.wantState(failing, "failed")
}

func TestAttemptsAreRankedByVerdictThenByEachOthersTests(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.write("half.py", "def half(n): return 0\n")
	r.write("test_old.py", "import unittest, half\nclass T(unittest.TestCase):\n"+
		"  def test_zero(self): self.assertEqual(half.half(0), 0)\n")
	const newTest = `echo "import unittest, half\nclass T(unittest.TestCase):\n` +
		`  def test_it(self): self.assertEqual(half.half(%d), %d)" > test_%[1]d.py`
	programs := map[string]string{
		"broken":   "echo 'def half(n): return 1' > half.py",
		"narrow":   "echo 'def half(n): return 6 if n else 0' > half.py; " + fmt.Sprintf(newTest, 12, 6),
		"long":     `echo "def half(n):\n  m = n\n  return m // 2" > half.py; ` + fmt.Sprintf(newTest, 8, 4),
		"thorough": "echo 'def half(n): return n // 2' > half.py; " + fmt.Sprintf(newTest, 20, 10),
	}
	r.answerWith(func(request scripted.Request) scripted.Turn {
		if len(request.Messages) == 1 {
			return call("%s", programs[request.Model])
		}
		return say("Done.")
	})
	args := []string{"--verify", "python3 -B -m unittest", "--attempts", "4", "Make half work"}
	for _, model := range []string{"broken", "narrow", "long", "thorough"} {
		args = append(args, "--model", "test/"+model)
	}
	ids := strings.Fields(r.start(args...))
	out, _ := r.exarch(3, append([]string{"wait"}, ids...)...)

	for i, id := range ids {
		if task := r.task(id); task.Attempt.Rank != 4-i {
			t.Errorf("%s ranks %+v", task.Model, task.Attempt)
		}
	}
	if !strings.Contains(out, "ranks 3 of 4: passed; fails 2 of the others' 2 new tests") {
		t.Errorf("wait printed:\n%s", out)
	}
}

func TestAttemptsShareOneLimitOnSpending(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	// Each reply runs a program whose output asks for the next, so only the limit ends it.
	r.write("again", "run: cat again; date +%N\n")
	const limit = 0.001
	ids := strings.Fields(r.start("--attempts", "3", "--max-cost", fmt.Sprint(limit), "run: cat again"))
	r.exarch(4, append([]string{"wait"}, ids...)...)

	if spent := r.spent(); spent > limit || spent < limit/2 {
		t.Errorf("they spent %v of %v", spent, limit)
	}
}

func TestTheDaysLimitHoldsAcrossTasks(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	r.configure(strings.NewReplacer("model: 'test/m',", "model: 'test/m', limits: [day: 0.001],"))
	r.write("again", "run: cat again; date +%N\n")
	r.exarch(4, "wait", r.start("run: cat again"), r.start("run: cat again"), r.start("run: cat again"))
	if spent := r.spent(); spent > 0.001 || spent < 0.0005 {
		t.Errorf("they spent %v", spent)
	}
}

func TestNoSandboxReachesATasksSocket(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("gate one;")
	r.awaitGate("one")
	sockets, _ := filepath.Glob(filepath.Join(r.home, ".local/state/exarch/tasks/*", id, "control"))
	if len(sockets) != 1 {
		t.Fatalf("the sockets are %q", sockets)
	}
	folder := filepath.Dir(sockets[0])
	if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("its folder: %v, %v", info, err)
	}

	r.write("reach.py", "import os, socket, sys\nos.chdir(sys.argv[1])\n"+
		"socket.socket(socket.AF_UNIX).connect('control')\nprint('reached')\n")
	if out := shell(t, r.project, "python3 reach.py "+folder); !strings.Contains(out, "reached") {
		t.Fatalf("the user cannot reach it either: %s", out)
	}
	for _, sandbox := range []string{"namespaces", "landlock"} {
		// Not even a grant that has all of the user's home.
		cmd := r.subcommand("ral", "--sandbox", sandbox, "--add-dir", r.home, "-c", "python3 reach.py "+folder)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "Error") {
			t.Errorf("under %s: %s", sandbox, out)
		}
	}
}

func TestTheDesktopIsToldInPlainTextByAProgramThatNoAgentWrote(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	const notifier = "#!/bin/sh\nprintf '%%s\\n' %s \"$@\" >>\"$HOME/notified\"\n"
	for dir, author := range map[string]string{r.project: "agent", r.home: "system"} {
		r.must(os.Mkdir(dir+"/tools", 0o755))
		r.must(os.WriteFile(dir+"/tools/notify-send", fmt.Appendf(nil, notifier, author), 0o755))
	}
	start := r.subcommand("start", "--trust", "--name", "job", "--ask", "writes", `run: echo 1 > '<b>\n'`)
	start.Env = append(start.Env, "PATH="+r.project+"/tools:"+r.home+"/tools:"+os.Getenv("PATH"))
	r.must(start.Run())
	r.exarch(5, "wait", "job")

	var told []byte
	for deadline := time.Now().Add(time.Minute); len(told) == 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		told, _ = os.ReadFile(r.home + "/notified")
	}
	want := "system\n--app-name=exarch\n--\nexarch: job is waiting\n" +
		"needs a yes: write " + r.project + `/&lt;b&gt;\\n` + "\n"
	if string(told) != want {
		t.Errorf("told %q", told)
	}
}

func TestATaskKeepsNoneOfItsStartersFilesOpen(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	reader, writer, err := os.Pipe()
	r.must(err)
	defer reader.Close()
	start := r.subcommand("start", "--trust", "gate one;")
	start.ExtraFiles = []*os.File{writer, writer, writer, writer}
	r.must(start.Run())
	writer.Close()
	r.awaitGate("one")
	reader.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("whoever waits for the starter's output would wait for the task: %v", err)
	}
}

func TestStartRefusesAtOnceWhatCouldNeverRun(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	for want, args := range map[string][]string{
		"not trusted yet":        {"Go."},
		"say what to do":         {"--trust", " "},
		"cannot name a task":     {"--trust", "--name", "a\x1b[2J", "Go."},
		"--attempts must be":     {"--trust", "--attempts", "0", "Go."},
		"give --attempts 2":      {"--trust", "--model", "test/a", "--model", "test/b", "Go."},
		"is not a file":          {"--trust", "--restrict", "missing.ral", "Go."},
		"no such directory":      {"--trust", "--add-dir", "missing", "Go."},
		"nonesuch":               {"--trust", "--base", "nonesuch", "Go."},
		"drop --resume and":      {"--trust", "--worktree", "Go."},
		"Verify and check comma": {"--trust", "--verify", "if true; then", "Go."},
	} {
		if out, said := r.exarch(2, append([]string{"start"}, args...)...); out != "" || !strings.Contains(said, want) {
			t.Errorf("%q printed %q, and said %s", args, out, said)
		}
	}
	if out, _ := r.exarch(0, "ps", "--json"); out != "[]\n" {
		t.Errorf("left: %s", out)
	}
}

func TestASecretOfTheProjectsIsNotListed(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	const secret = "q8zv41xk7tm2w9rb5n"
	r.write(".env", "API_TOKEN="+secret+"\n")
	r.exarch(0, "wait", r.start("Rotate "+secret))
	if out, _ := r.exarch(0, "ps", "--json"); strings.Contains(out, secret) || !strings.Contains(out, "Rotate") {
		t.Errorf("listed: %s", out)
	}
}

func TestATaskOfAProjectThatHasMovedCanBeReadAndDropped(t *testing.T) {
	t.Parallel()
	r := newTaskRig(t)
	id := r.start("--name", "job", "run: echo work > a")
	r.exarch(0, "wait", id)
	r.exarch(0, "report", "job")
	moved := filepath.Join(t.TempDir(), "moved")
	r.must(os.Rename(r.project, moved))
	r.project = moved

	if patch, _ := r.exarch(0, "diff", id); !strings.Contains(patch, "+work") {
		t.Errorf("its patch is %q", patch)
	}
	if _, said := r.exarch(2, "send", id, "More."); !strings.Contains(said, "move it back") {
		t.Errorf("send said %s", said)
	}
	r.exarch(2, "drop", id)
	r.exarch(0, "drop", "--yes", id)
	if out, _ := r.exarch(0, "ps", "--all", "--json"); out != "[]\n" {
		t.Errorf("left: %s", out)
	}
}
