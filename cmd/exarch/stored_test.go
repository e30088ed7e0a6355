package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/scripted"
)

// storedProject is the project of testdata/state-1, which is a state directory as version 0.1.0 left it.
// That never changes: a new format gets a new directory.
const storedProject = "/tmp/fixture/project"

// moveIn copies a stored state directory, as if it had been made for the rig's project.
func (r *rig) moveIn(stored string) {
	r.project = filepath.Join(r.project, filepath.Base(storedProject))
	r.must(os.Mkdir(r.project, 0o755))
	project, err := filepath.EvalSymlinks(r.project)
	r.must(err)
	key := func(path string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(path))) }
	from := key(storedProject)
	to := key(project)
	moved := strings.NewReplacer(from, to, from[:12], to[:12], storedProject, project)
	r.must(fs.WalkDir(os.DirFS(stored), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(stored, name))
		r.must(err)
		switch d.Name() {
		case "record.jsonl":
			if !bytes.Equal(chain(string(data)), data) {
				r.Fatal("the chain is not as documented")
			}
			data = chain(moved.Replace(string(data)))
		case "project", "answers.json", from + ".json":
			data = []byte(moved.Replace(string(data)))
		}
		name = filepath.Join(r.home, ".local", "state", "exarch", moved.Replace(name))
		r.must(os.MkdirAll(filepath.Dir(name), 0o700))
		return os.WriteFile(name, data, 0o600)
	}))
}

// chain gives each line its hash, as docs/record.md describes.
func chain(record string) (chained []byte) {
	hash := ""
	for line := range strings.Lines(record) {
		line = line[:strings.LastIndex(line, `,"hash":`)]
		hash = fmt.Sprintf("%x", sha256.Sum256([]byte(hash+line)))
		chained = fmt.Appendf(chained, "%s,\"hash\":%q}\n", line, hash)
	}
	return chained
}

func TestStateOfVersion1Opens(t *testing.T) {
	r := newRig(t, "completions", 200_000, scripted.Turns(
		call("echo !{double $n} $MARK !{exarch-agents `read kid}[reply][count]\n"+
			"exarch-tasks `list\nrecall style\ntouch planned"),
		scripted.Turn{Text: "Done."}))
	r.moveIn("testdata/state-1")
	r.must(os.WriteFile(filepath.Join(r.project, "a.txt"), []byte("one\n"), 0o644))
	realProject, _ := filepath.EvalSymlinks(r.project)
	expect := func(text string, wants ...string) {
		t.Helper()
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
	run := func(args ...string) string {
		t.Helper()
		out, err := r.exarch(args...)
		if err != nil || strings.Contains(out, "warning") {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return out
	}
	expect(run("runs"), "The first task.")
	expect(run("audit"), "agent kid", "denied: writing '/etc/denied'", "rewound", "$0.0")
	expect(run("export"), "let double", "The plan.")
	expect(run("report"), "The first task.", "`a.txt` added", "rewound: 1 task", "/etc/denied")

	expect(run("accounts"), "groq/default")
	expect(run("policy", "list"), "/usr/bin/uname  in "+realProject)
	signed := filepath.Join(r.home, ".local", "state", "exarch", "signed")
	run("skill", "trust-key", "ed25519:WawHiGRH1x0gdbofmPx4Y9kbp_ppW5dRoIKlT_-fch4", "stored")
	run("skill", "verify", signed)
	run("skill", "sign", signed)
	run("skill", "verify", signed) // so the stored private key is still that key

	run("--resume", "--model", "test/m", "--prompt", "Go on.") // on the stored trust
	requests := r.server.Requests()
	expect(string(requests[0].Body), "The first task.", "So far, so good.", "Make a plan.")
	expect(requests[1].Last(), "42 kept 21", "tidy up", "Tabs, not spaces.", "plan mode")
	if bytes.Contains(requests[0].Body, []byte("mistaken")) {
		t.Error("the task that was rewound is back")
	}

	run("undo")
	if _, err := os.Stat(filepath.Join(r.project, "a.txt")); err == nil {
		t.Error("the stored checkpoint was not undone")
	}
}

// oldKey and newKey name a project's folders as version 0.1.0 did, and as they are named now.
func oldKey(project string) string { return "project-" + state.Project(project).Hash()[:12] }
func newKey(project string) string { return state.Project(project).Key() }

func TestStateOfVersion1MovesWhenSeveralProcessesStart(t *testing.T) {
	r := newRig(t, "completions", 200_000, scripted.Turns())
	r.moveIn("testdata/state-1")
	project, _ := filepath.EvalSymlinks(r.project)
	stateDir := filepath.Join(r.home, ".local", "state", "exarch")
	otherSpare := filepath.Join("other-0123456789ab", "abcdefgh", "HEAD")
	r.must(os.MkdirAll(filepath.Dir(filepath.Join(stateDir, "history", otherSpare)), 0o700))
	r.must(os.WriteFile(filepath.Join(stateDir, "history", otherSpare), nil, 0o600))

	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if out, err := r.exarch("undo", "--list"); err != nil || !strings.Contains(out, "The first task.") {
				t.Errorf("%v: %s", err, out)
			}
			out, err := r.exarch("ral", "-c", "echo !{recall style}")
			if err != nil || !strings.Contains(out, "Tabs") {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Wait()

	for path, want := range map[string]bool{
		"checkpoints/" + oldKey(project): false,
		"checkpoints/" + newKey(project): true,
		"memory/" + oldKey(project):      false,
		"memory/" + newKey(project):      true,
		"history/other-0123456789ab":     false,
		"spare/" + otherSpare:            true,
	} {
		if state.Exists(filepath.Join(stateDir, path)) != want {
			t.Errorf("whether %s exists should be %v", path, want)
		}
	}
}

// exarch runs the program in the rig's project, and returns all that it printed.
func (r *rig) exarch(args ...string) (string, error) {
	cmd := exec.Command("exarch", args...)
	like := r.command()
	cmd.Dir = like.Dir
	cmd.Env = like.Env
	out, err := cmd.CombinedOutput()
	return string(out), err
}
