//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// A restless model never repeats a call, so an effect that happens twice was
// run twice. Each call uses what earlier ones bound, once it has seen them end.
type restless struct {
	mu     sync.Mutex
	issued int
	done   map[string][]string // by agent
	finish bool
}

var doneMark = regexp.MustCompile(`(?m)^done (\d+)$`)

func (m *restless) turn(r scripted.Request) scripted.Turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	name, _ := speaker(r)
	for _, found := range doneMark.FindAllStringSubmatch(r.Last(), -1) {
		m.done[name] = append(m.done[name], found[1])
	}
	done := m.done[name]
	if name == "" && m.finish && len(done) > 0 {
		return scripted.Turn{Text: "Done."}
	}
	m.issued++
	n := m.issued
	program := fmt.Sprintf("sh -c 'echo %[1]d >> effects'\n"+
		"let v%[1]d = [n: %[1]d]\n"+
		"let f%[1]d = { |_| $v%[1]d[n] }\n"+
		"export LAST%[1]d=%[1]d\n", n)
	if len(done) > 0 {
		for _, old := range []string{done[0], done[len(done)/2], done[len(done)-1]} {
			program += fmt.Sprintf("test !{f%[1]s ()} = %[1]s -a $LAST%[1]s = %[1]s\n", old)
		}
	}
	switch {
	case name != "" && len(done) >= 2:
		program += "exarch-agents `reply 1\n"
	case name == "" && n%5 == 0:
		program += fmt.Sprintf("exarch-agents `start [name: kid%d, prompt: 'Work.']\n", n)
	case name == "":
		program += fmt.Sprintf("echo a > file%[1]d\nedit-replace file%[1]d a b\nseq 700\n", n)
	}
	return call("%secho done %d", program, n)
}

func TestKilledAtAnyMoment(t *testing.T) {
	protocols := []string{"anthropic"}
	kills := 15
	if os.Getenv("EXARCH_TEST_FULL") != "" {
		protocols = []string{"anthropic", "completions", "responses", "gemini", "ollama"}
		kills = 40
	}
	for seed, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			model := &restless{done: map[string][]string{}}
			r := newRig(t, protocol, 20_000, model.turn)
			random := rand.New(rand.NewPCG(uint64(seed), 7))
			for kill := range kills {
				cmd := r.command(r.nextArguments()...)
				before := len(r.server.Requests())
				var out bytes.Buffer
				cmd.Stderr = &out
				r.must(cmd.Start())
				// Most runs get some work done, however slow the machine. The rest die while starting.
				steps := random.IntN(12)
				if kill%4 == 0 {
					steps = 0
				}
				deadline := time.Now().Add(20 * time.Second)
				for len(r.server.Requests()) < before+steps && time.Now().Before(deadline) {
					time.Sleep(time.Millisecond)
				}
				time.Sleep(time.Duration(random.IntN(25_000)) * time.Microsecond)
				cmd.Process.Kill()
				cmd.Wait()
				if cmd.ProcessState.Exited() {
					t.Fatalf("run %d ended by itself:\n%s", kill, &out)
				}
			}
			model.mu.Lock()
			model.finish = true
			model.mu.Unlock()
			r.run(r.nextArguments()...)
			r.checkSurvivor()
		})
	}
}

func (r *rig) nextArguments() []string {
	rec := r.record()
	if rec == nil {
		return []string{"--prompt", "Work."}
	}
	if slices.ContainsFunc(rec.Events, func(e event.Event) bool {
		p, ok := e.Data.(*event.Prompt)
		return ok && p.From == event.FromUser
	}) {
		return []string{"--resume"}
	}
	return []string{"--resume", "--prompt", "Work."}
}

func (r *rig) checkSurvivor() {
	data, err := os.ReadFile(filepath.Join(r.project, "effects"))
	r.must(err)
	effects := strings.Fields(string(data))
	slices.Sort(effects)
	if len(slices.Compact(slices.Clone(effects))) != len(effects) {
		r.Errorf("an effect happened twice: %v", effects)
	}
	rec := r.record()
	seen := map[string]int{}
	var commands strings.Builder
	ends := map[string]event.Stop{}
	for _, e := range rec.Events {
		seen[e.Type]++
		switch body := e.Data.(type) {
		case *event.Call:
			commands.WriteString(body.Command)
		case *event.Result:
			if body.Status == 130 {
				seen["interrupted"]++
			} else if body.Status != 0 {
				r.Errorf("a call of %q failed:\n%s", e.Agent, body.Text)
			}
		case *event.Epoch:
			seen[body.Reason]++
		case *event.Prompt:
			ends[e.Agent] = ""
		case *event.End:
			ends[e.Agent] = body.Stop
		}
	}
	for _, n := range effects {
		if !strings.Contains(commands.String(), "echo "+n+" >>") {
			r.Errorf("the effect %s is not on record", n)
		}
	}
	for agent, stop := range ends {
		if stop != event.StopDone {
			r.Errorf("the agent %q was left %q", agent, stop)
		}
	}
	r.Log(seen)
	if rec.Damage != nil || seen["spawn"] == 0 || seen["change"] == 0 || seen[event.EpochCompaction] == 0 {
		r.Errorf("damage %v, or too tame a session: %v", rec.Damage, seen)
	}
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskStopsTheRun(t *testing.T) {
	n := 0
	r := newRig(t, "anthropic", 1_000_000, func(scripted.Request) scripted.Turn {
		n++
		return call("touch effect%d\nseq 500", n)
	})
	cmd := r.command("--no-undo", "--prompt", "Work.")
	cmd.Args = append([]string{"sh", "-c", `trap '' XFSZ; ulimit -f 120; exec "$@"`, "sh"}, cmd.Args...)
	cmd.Path, cmd.Err = exec.LookPath("sh")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !bytes.Contains(out, []byte("cannot write the session's record")) {
		t.Fatalf("%v\n%s", cmd.ProcessState, out)
	}
	calls := slices.DeleteFunc(r.record().Events, func(e event.Event) bool { return e.Type != "call" })
	if effects, _ := os.ReadDir(r.project); len(calls) == 0 || len(effects) != len(calls) {
		t.Errorf("%d effects, and %d calls on record", len(effects), len(calls))
	}
}
