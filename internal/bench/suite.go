// Package bench measures the agent on a suite of tasks. Each is worked in a
// repository of its own, and graded in another that the agent never sees.
package bench

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// Starter names the suite that comes with exarch.
const Starter = "starter"

//go:embed starter.json
var starter []byte

const maxSuite = 1 << 30

// A Task is one job for the agent, and the way to judge it.
type Task struct {
	ID     string   `json:"id"`
	Prompt string   `json:"prompt"`
	Repo   string   `json:"repo"`
	Commit string   `json:"commit"`
	Files  Files    `json:"files"`
	Setup  []string `json:"setup"`
	Verify []string `json:"verify"`

	// The agent sees none of these.
	Hidden    Files    `json:"hidden"`
	TestPatch string   `json:"test_patch"`
	Tests     []string `json:"tests"`
	Grade     []string `json:"grade"`
	Solution  Files    `json:"solution"`

	problem error // a task that has one fails alone
}

// Files maps paths to contents.
type Files map[string]Text

// Text is a JSON string, or a list of lines.
type Text string

func (t *Text) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(strings.Join(append(lines, ""), "\n"))
	return nil
}

// Load reads a JSON list of tasks, or one task on each line. repos may name a directory with clones of SWE-bench's repositories.
func Load(path, repos string) ([]Task, error) {
	data := starter
	if info, err := os.Stat(path); path != Starter {
		if err == nil && info.Size() > maxSuite {
			return nil, fmt.Errorf("%s is over %d GiB; split it", path, maxSuite>>30)
		} else if data, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("%w; name a suite's file, or %s", err, Starter)
		}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	entries, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var tasks []Task
	seen := map[string]bool{}
	for i, entry := range entries {
		task := parse(entry, repos)
		task.ID = cmp.Or(task.ID, fmt.Sprintf("#%d", i+1))
		if seen[task.ID] {
			return nil, fmt.Errorf("%s has two tasks called %q; rename one", path, task.ID)
		}
		if task.Repo != "" && !strings.Contains(task.Repo, ":") && !filepath.IsAbs(task.Repo) {
			task.Repo, _ = filepath.Abs(filepath.Join(filepath.Dir(path), task.Repo))
		}
		tasks = append(tasks, task)
		seen[task.ID] = true
	}
	return tasks, nil
}

func split(text string) (entries []json.RawMessage, err error) {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	var only struct{ ID string }
	if json.Unmarshal([]byte(text), &only) == nil && only.ID != "" {
		return []json.RawMessage{json.RawMessage(text)}, nil
	} else if strings.HasPrefix(first, "{") && strings.TrimSpace(first) != "{" {
		for line := range strings.Lines(text) {
			if strings.TrimSpace(line) != "" {
				entries = append(entries, json.RawMessage(line))
			}
		}
		return entries, nil
	}
	err = json.Unmarshal([]byte(text), &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && first != "" {
		return nil, fmt.Errorf("line %d: %w; a suite is plain JSON, with no comments or trailing commas", strings.Count(text[:syntax.Offset], "\n")+1, err)
	} else if len(entries) == 0 {
		return nil, errors.New("it has no tasks; a suite is a JSON list of tasks, or one task on each line")
	}
	return entries, err
}

func parse(entry []byte, repos string) (task Task) {
	var instance sweInstance
	if err := json.Unmarshal(entry, &instance); instance.ID != "" {
		task = instance.task(repos)
		task.problem = err
	} else {
		decoder := json.NewDecoder(bytes.NewReader(entry))
		decoder.DisallowUnknownFields()
		task.problem = decoder.Decode(&task)
		if task.problem == nil && decoder.Decode(new(any)) != io.EOF {
			task.problem = errors.New("the line goes on after its task")
		}
	}
	task.problem = cmp.Or(explain(task.problem), task.check())
	return task
}

// explain words a decoder's error in the suite's terms.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{
			reflect.String: "a string",
			reflect.Slice:  "a list of strings",
		}[wrong.Type.Kind()]
		return fmt.Errorf("%s has a JSON %s where %s belongs", cmp.Or(wrong.Field, "the suite"), wrong.Value, cmp.Or(want, "an object"))
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("its line is not one whole JSON object: %w", err)
	}
	return err
}

func (t Task) check() error {
	switch {
	case t.ID == "" || strings.TrimSpace(t.Prompt) == "":
		return errors.New("a task needs an id and a prompt")
	case t.Repo == "" && len(t.Files) == 0:
		return errors.New("a task needs a repo or files")
	case slices.ContainsFunc(t.Grade, func(command string) bool { return strings.TrimSpace(command) == "" }):
		return errors.New("a grade command is empty")
	}
	for _, files := range []Files{t.Files, t.Hidden, t.Solution} {
		for path := range maps.Keys(files) {
			if !filepath.IsLocal(path) || slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), isGitDir) {
				return fmt.Errorf("%q is not a path among the project's files", path)
			}
		}
	}
	return nil
}

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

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

// Shard gives part i of n, from 1. It goes by id, so the order of a suite's file does not matter.
func Shard(tasks []Task, i, n int) (part []Task) {
	for place, task := range slices.SortedFunc(slices.Values(tasks), func(a, b Task) int { return cmp.Compare(a.ID, b.ID) }) {
		if place%n == i-1 {
			part = append(part, task)
		}
	}
	return part
}
