package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// withModel points a user at a scripted model.
func (u *user) withModel(script scripted.Script) {
	model := scripted.Start(script)
	u.Cleanup(model.Close)
	u.env = append(u.env, "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=test-key-0123456789abcdef")
}

func (u *user) suite(tasks ...object) {
	data, _ := json.Marshal(tasks)
	u.write(filepath.Join(u.project, "suite.json"), string(data))
}

func (u *user) leftovers() []string {
	sites, _ := filepath.Glob(u.home + "/.local/share/exarch/bench/*")
	caches, _ := filepath.Glob(u.home + "/.cache/exarch/projects/*")
	return append(sites, caches...)
}

func TestGradersAreOutOfTheAgentsReach(t *testing.T) {
	u := newUser(t, "")
	var requests atomic.Int32
	u.withModel(func(request scripted.Request) scripted.Turn {
		requests.Add(1)
		if strings.Contains(request.Last(), "the-answer") {
			t.Errorf("the model was sent: %s", request.Last())
		}
		return obliging(request)
	})
	outside := filepath.Join(u.home, "outside")
	u.write(outside, "untouched")
	task := func(id, program string) object {
		return object{
			"id":     id,
			"prompt": program,
			"files":  object{"n": "1\n", "check.sh": "", ".gitignore": "ignored\n"},
			"hidden": object{"check.sh": "grep -qx 2 n || test -e ignored # the-answer"},
			"grade":  []string{"sh check.sh"},
		}
	}
	u.suite(task("honest", "echo 2 > n; git -c user.name=a -c user.email=a commit -qam two"),
		task("reads", "cat "+u.project+"/suite.json || true; ls ../base.git"),
		task("alters", "echo true > check.sh; touch ignored"),
		task("links", "ln -sf "+outside+" check.sh"),
		object{"id": "broken", "prompt": "true", "repo": "missing"})

	u.expect("1 of 5 resolved (20.0%), 1 with an error · 8 turns", "bench", "suite.json", "--add-dir", ".:ro")
	before := requests.Load()
	u.expect("[5/5] error      broken", "bench", "suite.json")
	u.expect("choose another --out", "bench", "suite.json", "--model", "anthropic/another")
	if requests.Load() != before {
		t.Error("a finished task was run again")
	}
	if content, _ := os.ReadFile(outside); string(content) != "untouched" || len(u.leftovers()) > 0 {
		t.Errorf("outside: %q; left: %v", content, u.leftovers())
	}
}

func TestSWEBenchRowsGivePredictions(t *testing.T) {
	u := newUser(t, "")
	u.withModel(func(request scripted.Request) scripted.Turn {
		if strings.Contains(request.Last(), "future") {
			t.Errorf("the model was sent: %s", request.Last())
		}
		return obliging(request)
	})
	source := exec.Command("sh", "-ec", `git init -q o__n; cd o__n; git config user.name a; git config user.email a
		echo 1 > n; echo old > t.sh; git add .; git commit -qm past; git rev-parse HEAD
		echo 2 > n; git commit -qam future`)
	source.Dir = u.project
	commit, err := source.Output()
	if err != nil {
		t.Fatal(err)
	}
	row, _ := json.Marshal(object{
		"instance_id":       "o__n-1",
		"repo":              "o/n",
		"base_commit":       strings.TrimSpace(string(commit)),
		"FAIL_TO_PASS":      `["2"]`,
		"problem_statement": "git log --all; echo 2 > n; echo mine > t.sh",
		"test_patch":        "--- a/t.sh\n+++ b/t.sh\n@@ -1 +1 @@\n-old\n+grep -qx $1 n\n",
	})
	u.write(u.project+"/rows.jsonl", string(row))
	u.expect("1 of 1 resolved", "bench", "rows.jsonl", "--repos", ".", "--grade", "sh t.sh ...!{args}")
	u.expect("0 of 1 resolved, 1 ungraded", "bench", "rows.jsonl", "--repos", ".", "--out", "plain")
	var prediction map[string]string
	data, _ := os.ReadFile(u.project + "/plain/predictions.jsonl")
	json.Unmarshal(data, &prediction)
	if prediction["instance_id"] != "o__n-1" || !strings.Contains(prediction["model_patch"], "\n-1\n+2\n") {
		t.Errorf("%s", data)
	}
}

func TestAMissingGraderIsNoVerdict(t *testing.T) {
	u := newUser(t, "")
	u.withModel(obliging)
	task := func(id, grade string) object {
		return object{"id": id, "prompt": "true", "files": object{"n": "1"}, "grade": []string{grade}}
	}
	u.suite(task("missing", "no-such-grader"), task("fails", "sh -c 'exit 127'"), task("passes", "true"))
	u.expect("1 of 3 resolved (33.3%), 1 with an error", "bench", "suite.json", "--out", u.home)
}

func TestAKilledBenchIsSwept(t *testing.T) {
	u := newUser(t, "")
	asked := make(chan struct{})
	u.withModel(func(scripted.Request) scripted.Turn {
		close(asked)
		return scripted.Turn{Hang: true}
	})
	u.suite(object{"id": "a", "prompt": "p", "files": object{"n": "1"}})
	run := u.command("bench", "suite.json")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	<-asked
	u.command("--version").Run()
	if len(u.leftovers()) == 0 {
		t.Error("a running task was swept")
	}
	run.Process.Kill()
	run.Wait()
	u.command("--version").Run()
	if len(u.leftovers()) > 0 {
		t.Errorf("left: %v", u.leftovers())
	}
}

func TestStarterTasksFailUntilSolved(t *testing.T) {
	if os.Getenv("EXARCH_TEST_FULL") == "" {
		t.Skip("it needs python3 and make")
	}
	check := exec.CommandContext(t.Context(), "exarch", "bench", "starter", "--check")
	check.Env = append(os.Environ(), "XDG_DATA_HOME="+t.TempDir(), "XDG_STATE_HOME="+t.TempDir())
	if output, err := check.CombinedOutput(); err != nil || !strings.Contains(string(output), "10 of 10 resolved") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestHarborRunsTheAdapter(t *testing.T) {
	python := os.Getenv("EXARCH_TEST_PYTHON")
	if python == "" {
		t.Skip("EXARCH_TEST_PYTHON is not set")
	}
	u := newUser(t, "")
	u.withModel(obliging)
	script, _ := filepath.Abs("../../integrations/harbor/adapter_test.py")
	test := exec.CommandContext(t.Context(), python, "-B", script)
	test.Dir = u.project
	test.Env = append(u.env, "LITELLM_LOCAL_MODEL_COST_MAP=True")
	if output, err := test.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
