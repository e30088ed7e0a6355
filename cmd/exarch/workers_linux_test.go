package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/exarch-go/exarch/scripted"
)

// startTwo starts a worker and leaves a program running. Each holds a lock for as long as it lives.
// The program has left its session and ignores a polite request to end.
const startTwo = `let w = spawn "watcher" { flock worker.lock sh -c 'touch worker.up; sleep 600' }
bash -c 'trap "" TERM; setsid flock server.lock sh -c "touch server.up; sleep 600" &'
sh -c 'until [ -e worker.up -a -e server.up ]; do sleep 0.01; done'`

// requireRunning judges from outside the sandbox whether one of startTwo's programs lives.
func (r *rig) requireRunning(name string, want bool) {
	r.Helper()
	lock := flock.New(filepath.Join(r.project, name+".lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	r.must(err)
	if free == want {
		r.Fatalf("whether the %s runs is %t", name, !free)
	}
}

func TestWorkersAreListedAndStoppedInTheTerminal(t *testing.T) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			c := newConsole(t, call("%s", startTwo), say("both are up"), say("so I see")).window(160, 60)
			c.open("--sandbox", sandbox)
			c.enter("/workers", "nothing is running in the background")
			c.enter("start", "both are up", "2 turns")
			c.enter("/workers", "Running in the background", "watcher · ", "left 3 programs running")

			c.enter("/workers stop 2 7", "7: nothing is running with that number")
			c.enter("/workers kill", "usage: /workers [stop N|all]")
			c.requireRunning("server", true)
			c.enter("/workers stop 2", "stopped 2: bash -c")
			c.requireRunning("server", false)
			c.requireRunning("worker", true)
			c.enter("/workers stop all", "stopped 1: watcher")
			c.requireRunning("worker", false)

			c.enter("and now?", "so I see")
			c.sent(`The user has stopped "bash -c`, `The user has stopped "watcher"`)
		})
	}
}

func TestWorkersAreListedAndStoppedInAnEditor(t *testing.T) {
	const secret = "Pq77vv-1234-zzYY-9"
	start := call(`sh -c 'flock server.lock sh -c "touch up; sleep 600" %s &'
sh -c 'until [ -e up ]; do sleep 0.01; done'`, secret)
	r := newRig(t, "completions", 200_000, scripted.Turns(start, say("It is up.")))
	r.must(os.WriteFile(filepath.Join(r.project, ".env"), []byte("API_TOKEN="+secret+"\n"), 0o600))
	e := startEditor(r, "--trust")
	ask := func(prompt, want string) {
		t.Helper()
		e.prompt(prompt)
		updates, response := e.readUpdates()
		if all := updates + response.line; !strings.Contains(all, want) || strings.Contains(all, secret) {
			t.Fatalf("%s gave %s", prompt, all)
		}
	}

	ask("Go.", "end_turn")
	ask("/workers", "[redacted:API_TOKEN]")
	r.requireRunning("server", true)
	ask("/workers stop 1", "stopped 1: sh -c")
	r.requireRunning("server", false)
	ask("/workers", "nothing is running in the background")
}
