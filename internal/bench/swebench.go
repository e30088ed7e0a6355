package bench

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// A sweInstance is a row of a SWE-bench dataset. Its gold patch and hints are never read.
type sweInstance struct {
	ID         string   `json:"instance_id"`
	Repo       string   `json:"repo"`
	Commit     string   `json:"base_commit"`
	Problem    string   `json:"problem_statement"`
	TestPatch  string   `json:"test_patch"`
	FailToPass testList `json:"FAIL_TO_PASS"`
	PassToPass testList `json:"PASS_TO_PASS"`
}

// A testList is a JSON list, or as most exports have it, a string that holds one.
type testList []string

func (l *testList) UnmarshalJSON(data []byte) error {
	var inner string
	if json.Unmarshal(data, &inner) == nil && inner != "" {
		data = []byte(inner)
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// task takes the repository from the directory repos or, if that is empty, from GitHub.
func (i sweInstance) task(repos string) Task {
	task := Task{
		ID:        i.ID,
		Prompt:    i.Problem,
		Repo:      "https://github.com/" + i.Repo,
		Commit:    i.Commit,
		TestPatch: i.TestPatch,
		Tests:     slices.Concat(i.FailToPass, i.PassToPass),
	}
	if repos != "" {
		task.Repo, _ = filepath.Abs(filepath.Join(repos, strings.ReplaceAll(i.Repo, "/", "__")))
	}
	return task
}
