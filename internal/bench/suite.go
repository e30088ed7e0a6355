// Package bench measures the agent on a suite of tasks. Each is worked in a
// repository of its own, and graded in another that the agent never sees.
//
// [Prepare] reads a suite and the results so far. [Run.All] then makes one attempt at each task that has
// none: it builds the task's site, runs the agent there, takes its patch and grades that in a fresh copy.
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

const (
	gibibyte = 1 << 30
	maxSuite = gibibyte
)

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

	problem error // a mistake in the task, which fails it and no other
}

// Files maps paths to contents.
type Files map[string]Text

// Text is a JSON string, or a list of lines.
type Text string

// UnmarshalJSON ends each line of a list with a newline.
func (t *Text) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(strings.Join(append(lines, ""), "\n"))
	return nil
}

// Load reads a JSON list of tasks, or one task on each line.
// repos may name a directory with clones of SWE-bench's repositories.
func Load(path, repos string) ([]Task, error) {
	text, err := readSuite(path)
	if err != nil {
		return nil, err
	}
	entries, err := splitEntries(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var tasks []Task
	seen := map[string]bool{}
	for i, entry := range entries {
		task := parseTask(entry, repos)
		if task.ID == "" {
			task.ID = fmt.Sprintf("#%d", i+1)
		}
		if seen[task.ID] {
			return nil, fmt.Errorf("%s has two tasks called %q; rename one", path, task.ID)
		}
		seen[task.ID] = true

		isURL := strings.Contains(task.Repo, ":")
		if task.Repo != "" && !isURL && !filepath.IsAbs(task.Repo) {
			task.Repo, _ = filepath.Abs(filepath.Join(filepath.Dir(path), task.Repo))
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func readSuite(path string) (string, error) {
	if path == Starter {
		return string(starter), nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxSuite {
		return "", fmt.Errorf("%s is over %d GiB; split it", path, maxSuite/gibibyte)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%w; name a suite's file, or %s", err, Starter)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", path, err)
	}
	return text, nil
}

// splitEntries returns the JSON of each task. The text is one task, a task on each line, or a list of tasks.
func splitEntries(text string) (entries []json.RawMessage, err error) {
	var single struct{ ID string }
	if err := json.Unmarshal([]byte(text), &single); err == nil && single.ID != "" {
		return []json.RawMessage{json.RawMessage(text)}, nil
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if strings.HasPrefix(firstLine, "{") && strings.TrimSpace(firstLine) != "{" {
		return nonBlankLines(text), nil
	}

	err = json.Unmarshal([]byte(text), &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && firstLine != "" {
		line := strings.Count(text[:syntax.Offset], "\n") + 1
		return nil, fmt.Errorf("line %d: %w; a suite is plain JSON, with no comments or trailing commas", line, err)
	}
	if len(entries) == 0 {
		return nil, errors.New("it has no tasks; a suite is a JSON list of tasks, or one task on each line")
	}
	return entries, err
}

func nonBlankLines(text string) (lines []json.RawMessage) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, json.RawMessage(line))
		}
	}
	return lines
}

// parseTask keeps any mistake in the task's problem.
func parseTask(entry []byte, repos string) Task {
	task, err := decodeTask(entry, repos)
	if err != nil {
		task.problem = explainJSONError(err)
	} else {
		task.problem = task.check()
	}
	return task
}

// decodeTask reads a task in our own form or in SWE-bench's. With an error, it returns as much as it could read.
func decodeTask(entry []byte, repos string) (task Task, err error) {
	var instance sweInstance
	err = json.Unmarshal(entry, &instance)
	if instance.ID != "" {
		return instance.task(repos), err
	}

	decoder := json.NewDecoder(bytes.NewReader(entry))
	if err := decoder.Decode(&task); err != nil {
		return task, err
	}
	var extra any
	if err := decoder.Decode(&extra); err != io.EOF {
		return task, errors.New("the line goes on after its task")
	}
	return task, checkKeys(entry)
}

// checkKeys refuses a key that a task does not have. It may be a misspelling of one that decides the grade.
func checkKeys(entry []byte) error {
	var known []string
	for field := range reflect.TypeFor[Task]().Fields() {
		if field.IsExported() {
			known = append(known, field.Tag.Get("json"))
		}
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(entry, &given); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, strings.ToLower(key)) {
			return fmt.Errorf("a task has no key %q; remove it, or use one of %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// explainJSONError words a decoder's error in the suite's terms.
func explainJSONError(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(wrong.Field, "the suite")
		return fmt.Errorf("%s has a JSON %s where %s belongs", field, wrong.Value, describeType(wrong.Type))
	}
	_, isSyntaxError := errors.AsType[*json.SyntaxError](err)
	if isSyntaxError || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("its line is not one whole JSON object: %w", err)
	}
	return err
}

func describeType(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list of strings"
	}
	return "an object"
}

func (t Task) check() error {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case t.ID == "" || isBlank(t.Prompt):
		return errors.New("a task needs an id and a prompt")
	case t.Repo == "" && len(t.Files) == 0:
		return errors.New("a task needs a repo or files")
	case slices.ContainsFunc(t.Grade, isBlank):
		return errors.New("a grade command is empty")
	}
	for _, files := range []Files{t.Files, t.Hidden, t.Solution} {
		for path := range files {
			if !isProjectPath(path) {
				return fmt.Errorf("%q is not a path among the project's files", path)
			}
		}
	}
	return nil
}

// isProjectPath reports whether a path stays inside the project, and outside any .git.
func isProjectPath(path string) bool {
	names := strings.Split(filepath.ToSlash(path), "/")
	return filepath.IsLocal(path) && !slices.ContainsFunc(names, isGitDir)
}

// Shard returns one of count parts, numbered from 1. It goes by id, so the order of a suite's file does not matter.
func Shard(tasks []Task, number, count int) (part []Task) {
	sorted := slices.Clone(tasks)
	slices.SortFunc(sorted, func(a, b Task) int { return cmp.Compare(a.ID, b.ID) })
	for i, task := range sorted {
		if i%count == number-1 {
			part = append(part, task)
		}
	}
	return part
}
