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
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// testdata/state-1 is a state directory as version 0.1.0 left it. It never changes: a new format gets a new directory.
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
		call("echo !{double $n} $MARK !{exarch-agents `read kid}[reply][count]\nexarch-tasks `list\nrecall style\ntouch planned"),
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
		cmd := exec.Command("exarch", args...)
		like := r.command()
		cmd.Dir = like.Dir
		cmd.Env = like.Env
		out, err := cmd.CombinedOutput()
		if err != nil || bytes.Contains(out, []byte("warning")) {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	expect(run("runs"), "The first task.")
	expect(run("audit"), "agent kid", "denied: writing '/etc/denied'", "rewound", "$0.0")
	expect(run("export"), "let double", "The plan.")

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
