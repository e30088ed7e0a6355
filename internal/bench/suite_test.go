package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func load(t *testing.T, text string) ([]Task, error) {
	path := filepath.Join(t.TempDir(), "suite")
	os.WriteFile(path, []byte(text), 0o644)
	return Load(path, "/clones")
}

func TestShardsCoverASuiteExactlyOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var tasks []Task
		var want, got []string
		for i := range random.IntN(40) {
			tasks = append(tasks, Task{ID: fmt.Sprint(i)})
			want = append(want, fmt.Sprint(i))
		}
		shards := 1 + random.IntN(50)
		for shard := 1; shard <= shards; shard++ {
			random.Shuffle(len(tasks), reflect.Swapper(tasks))
			for _, task := range Shard(tasks, shard, shards) {
				got = append(got, task.ID)
			}
		}
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestLinesAreReadAsPeopleSaveThem(t *testing.T) {
	tasks, err := load(t, "\ufeff"+strings.Join([]string{
		`{"instance_id":"o__n-1","repo":"o/n","base_commit":"abc","problem_statement":"p",` +
			`"patch":"gold","FAIL_TO_PASS":"[\"a\"]","PASS_TO_PASS":["b"]}`,
		``,
		`{"id":"torn", "prom`,
		`{"id":"out","prompt":"p","files":{"../x":""}}`,
		`{"id":"git","prompt":"p","files":{"a/.GIT/config":""}}`,
		`{"id":"typo","prompt":"p","files":{"a":""},"grades":["true"]}`,
		`{"id":"fine","prompt":"p","files":{"a":["one","two"]}}`,
	}, "\r\n"))
	if err != nil || len(tasks) != 6 {
		t.Fatal(tasks, err)
	}
	want := Task{
		ID:     "o__n-1",
		Prompt: "p",
		Repo:   "/clones/o__n",
		Commit: "abc",
		Tests:  []string{"a", "b"},
	}
	if !reflect.DeepEqual(tasks[0], want) {
		t.Errorf("%+v", tasks[0])
	}
	for _, task := range tasks[1:5] {
		if task.problem == nil {
			t.Errorf("%s has no problem", task.ID)
		}
	}
	if tasks[5].problem != nil || tasks[5].Files["a"] != "one\ntwo\n" {
		t.Errorf("%+v", tasks[5])
	}
}

func TestOneTaskMaySpanLines(t *testing.T) {
	for _, start := range []string{"{", "{\n"} {
		tasks, err := load(t, start+`"id": "a",`+"\n"+`"prompt": "p", "files": {"n": "1"}}`)
		if err != nil || len(tasks) != 1 || tasks[0].problem != nil {
			t.Errorf("%+v, %v", tasks, err)
		}
	}
}

func TestABadTaskIsExplained(t *testing.T) {
	cases := map[string]string{
		`{"id":1}`:         "id has a JSON number where a string belongs",
		`{"grade":"true"}`: "grade has a JSON string where a list of strings belongs",
		`{"id":"a",`:       "its line is not one whole JSON object: unexpected EOF",
		`{"grader":[]}`: `a task has no key "grader"; remove it, or use one of id, prompt, repo, commit, files, ` +
			"setup, verify, hidden, test_patch, tests, grade, solution",
	}
	for text, want := range cases {
		if tasks, err := load(t, text); err != nil || fmt.Sprint(tasks[0].problem) != want {
			t.Errorf("%s: %+v, %v", text, tasks, err)
		}
	}
}

func TestABadSuiteIsExplained(t *testing.T) {
	cases := map[string]string{
		"":                        "no tasks",
		"[]":                      "no tasks",
		"{\n\"tasks\": []}":       "a JSON list",
		"[\n{},\n]":               "line 3",
		`[{"id":"a"},{"id":"a"}]`: "two tasks",
	}
	for text, want := range cases {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}
