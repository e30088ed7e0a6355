package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAKilledLandingLeavesTheTreeBeforeOrAfter(t *testing.T) {
	t.Parallel()
	eachSeed(t, 4, func(t *testing.T, seed int) {
		r := &copyRig{taskRig: newTaskRig(t), sandbox: []string{"namespaces", "landlock"}[seed%2]}
		killLanding(r, rand.New(rand.NewPCG(uint64(seed), 17)), seed%4 >= 2)
	})
}

func killLanding(r *copyRig, random *rand.Rand, commits bool) {
	const look = "find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort; " +
		"git status --short; git log --format=%T"
	const work = "for i in $(seq 20); do echo task >> edited/$i; rm removed/$i; " +
		"mkdir -p new/$i; echo $i > new/$i/a; done"
	r.user("mkdir edited removed; for i in $(seq 20); do seq 9 | tee edited/$i > removed/$i; done; " + commitAsUser)
	id := r.finished(0, work)
	args := []string{"land", id}
	byHand := work + "; rmdir removed"
	if commits {
		args = append(args, "--commit")
		byHand += "; git add -A; git commit -qm task"
	}
	const edit = "sed -i 1s/1/mine/ edited/7; "
	after := r.user("cp -r . ../by-hand; cd ../by-hand; " + byHand + "; " + edit + look)
	before := r.user(edit + look)

	land := r.subcommand(args...)
	r.must(land.Start())
	ended := make(chan error, 1)
	go func() { ended <- land.Wait() }()
	// The signs of each stage in turn: the landing has begun, it writes spare files, it swaps them, and it clears up.
	state := filepath.Join(r.home, ".local/state/exarch")
	signs := []string{
		state + "/tasks/*/*/landing", r.project + "/edited/.exarch-*", r.project + "/removed/.exarch-*",
		r.project + "/new/1", r.project + "/new/9/a",
	}
	sign := signs[random.IntN(len(signs))]
	for len(ended) == 0 && !matchesAny(sign) {
		time.Sleep(50 * time.Microsecond)
	}
	time.Sleep(time.Duration(random.ExpFloat64() * random.ExpFloat64() * float64(3*time.Millisecond)))
	land.Process.Signal(syscall.SIGSTOP)
	killsBoth := random.IntN(2) == 0
	finisher := finisherOf(land.Process.Pid)
	if killsBoth && finisher != nil {
		finisher.Kill()
	}
	land.Process.Kill()
	<-ended

	if killsBoth {
		r.exarch(0, "ps")
	}
	for deadline := time.Now().Add(2 * time.Minute); isAlive(finisher) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	switch now := r.user(look); now {
	case before:
		r.Log("before, at", sign)
		r.wantState(id, "done")
		r.exarch(0, args...)
	case after:
		r.Log("after, at", sign)
		r.wantState(id, "landed")
	default:
		r.Fatalf("the tree is neither:\n%s", now)
	}
	if now := r.user(look); now != after {
		r.Fatalf("it has landed as:\n%s", now)
	}
	r.exarch(0, "undo")
	if now := r.user(look); now != before {
		r.Fatalf("it is undone to:\n%s", now)
	}
}

func matchesAny(pattern string) bool {
	found, _ := filepath.Glob(pattern)
	return len(found) > 0
}

// finisherOf returns the child that stands by to finish a process's landing, or nil.
func finisherOf(pid int) *os.Process {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if command, _ := os.ReadFile(dir + "/cmdline"); string(command) != "exarch-landing\x00" {
			continue
		}
		status, _ := os.ReadFile(dir + "/status")
		if strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", pid)) {
			number, _ := strconv.Atoi(filepath.Base(dir))
			process, _ := os.FindProcess(number)
			return process
		}
	}
	return nil
}

func isAlive(process *os.Process) bool {
	if process == nil {
		return false
	}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.Pid))
	return len(command) > 0
}
