package main

import (
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// startChildren is a program that starts some children, and replies only if all of them have replied.
func startChildren(count int, prefix, options string) string {
	return fmt.Sprintf("let names = map { |n| \"%s$n\" } !{range 0 %d}\n"+
		"for $names { |name| exarch-agents `start [name: $name, prompt: 'Go.', %s] }\n"+
		"let _ = exarch-agents `wait []\n"+
		"let total = sum !{map { |name| let r = exarch-agents `read $name; $r[reply] } $names}\n"+
		"if $[$total == %[2]d] { exarch-agents `reply 1 }", prefix, count, options)
}

// oneCallEach is a model of which each agent has one call in which to reply. The root's name is "".
func oneCallEach(programOf func(name string) string) scripted.Script {
	return func(request scripted.Request) scripted.Turn {
		name, turns := speaker(request)
		if turns > 0 {
			return scripted.Turn{Status: 400, Body: request.Last()}
		}
		return call("%s", programOf(name))
	}
}

const firstCommit = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm first"

// runWithFewFiles requires a task in a new repository to succeed under a hard limit on open files.
func runWithFewFiles(t *testing.T, files int, script scripted.Script) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "anthropic", 200_000, script)
			r.write("n", "1")
			const format = firstCommit + "; ulimit -n %d; exec exarch --trust --sandbox %s --prompt Go."
			cmd := exec.Command("sh", "-ec", fmt.Sprintf(format, files, sandbox))
			cmd.Dir = r.project
			cmd.Env = append(r.command().Env, "OLLAMA_HOST="+r.server.URL)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out[max(0, len(out)-3000):])
			}
		})
	}
}

func TestLimitsOnOpenFilesFailNoChild(t *testing.T) {
	kinds := []struct{ name, options, program string }{
		{"plain", "grant: `inherit", "sleep 0.2; cat n"},
		{"own grants", "grant: `restrict [fs: [read: [`cwd n, `cwd $name]]]", "sleep 0.2; cat n"},
		{"pipelines", "grant: `inherit", "sleep 0.3 | cat | cat | cat > NAME"},
		{"own trees", "tree: `own", "sleep 0.2 | cat n"},
	}
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			runWithFewFiles(t, 1024, oneCallEach(func(name string) string {
				if name == "" {
					return startChildren(200, "d", kind.options)
				}
				return strings.ReplaceAll(kind.program, "NAME", name) + "\nexarch-agents `reply 1"
			}))
		})
	}
}

func TestLimitsOnOpenFilesLetChildrenWaitForTheirOwn(t *testing.T) {
	// There are more children than may run at once, and none can end before its own child has run.
	runWithFewFiles(t, 384, oneCallEach(func(name string) string {
		switch {
		case name == "":
			return startChildren(20, "child", "grant: `inherit")
		case strings.Contains(name, "leaf"):
			return "cat n; exarch-agents `reply 1"
		}
		return startChildren(1, "leaf", "grant: `inherit")
	}))
}

func TestLimitsOnOpenFilesSpareRunningPrograms(t *testing.T) {
	// Each job has a grant, and so a place in the sandbox, of its own. More start at once than there are files for.
	const program = "let server = spawn { sleep 600 }; sleep 0.1\n" +
		"let job = { |n| grant [fs: [read: [`cwd \"d$n\"]]] { sleep 0.3 } }\n" +
		"let _ = par { |n| try { job $n } { |_| () } } !{range 0 300} 0\n" +
		"cat n\n" +
		"if $[not !{is-done $server}] { cancel $server; exarch-agents `reply 1 }"
	runWithFewFiles(t, 256, oneCallEach(func(string) string { return program }))
}

// BenchmarkExitWithTrees times the end of a session whose 200 children each had a copy of 200 files.
func BenchmarkExitWithTrees(b *testing.B) {
	for b.Loop() {
		children := oneCallEach(func(name string) string {
			if name == "" {
				return startChildren(200, "d", "tree: `own")
			}
			return "exarch-agents `reply 1"
		})
		var lastRequest atomic.Int64
		r := newRig(b, "anthropic", 200_000, func(request scripted.Request) scripted.Turn {
			lastRequest.Store(time.Now().UnixNano())
			return children(request)
		})
		for i := range 200 {
			r.write(fmt.Sprintf("d%d/f%d", i%20, i), "text")
		}
		git := exec.Command("sh", "-ec", firstCommit)
		git.Dir = r.project
		r.must(git.Run())
		r.run("--prompt", "Go.")
		b.ReportMetric(time.Since(time.Unix(0, lastRequest.Load())).Seconds(), "exit-s")
	}
}
