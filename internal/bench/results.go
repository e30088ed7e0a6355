package bench

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/event"
)

// An Outcome is a task's grade.
type Outcome string

// The outcomes of a task.
const (
	Resolved   Outcome = "resolved"
	Unresolved Outcome = "unresolved"
	Ungraded   Outcome = "ungraded" // the task has no grade commands
	Broken     Outcome = "error"    // it says nothing of the agent, and is run again next time
)

// A Result is what came of one task.
type Result struct {
	ID      string      `json:"id"`
	Task    string      `json:"task_sha256"`
	Model   string      `json:"model"`
	Outcome Outcome     `json:"outcome"`
	Detail  string      `json:"detail,omitempty"`
	Session string      `json:"session_id,omitempty"`
	Stop    event.Stop  `json:"stop_reason,omitempty"`
	Turns   int         `json:"turns"`
	Usage   event.Usage `json:"usage"`
	Cost    *float64    `json:"cost_usd"`
	Seconds float64     `json:"seconds"`
	Patch   string      `json:"patch"`
	// Verification is the status that the agent's own verify commands came to.
	Verification string `json:"verification,omitempty"`
}

// digest identifies what a task asks, so that a result is not reused once it has changed.
// It leaves out where the repository is, which differs between the machines that run shards.
func (t Task) digest() string {
	t.Repo = filepath.Base(t.Repo)
	data, _ := json.Marshal(t)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// A resultsDir has a file for each task, so that shards can share it or be copied together.
type resultsDir string

func (d resultsDir) tasks() string       { return filepath.Join(string(d), "tasks") }
func (d resultsDir) predictions() string { return filepath.Join(string(d), "predictions.jsonl") }
func (d resultsDir) summary() string     { return filepath.Join(string(d), "summary.json") }

// patchPaths lists the paths that hold the agent's answers.
func (d resultsDir) patchPaths() []string { return []string{d.tasks(), d.predictions()} }

// create finds out, before anything is paid for, whether results can be kept.
func (d resultsDir) create() error { return os.MkdirAll(d.tasks(), 0o755) }

// file is named by a hash, since an id may hold anything.
func (d resultsDir) file(id string) string {
	const hashBytes = 12
	hash := sha256.Sum256([]byte(id))
	return filepath.Join(d.tasks(), fmt.Sprintf("%x.json", hash[:hashBytes]))
}

// read returns the stored results of some tasks, and the tasks that are still to run. A Broken one is in both.
func (d resultsDir) read(tasks []Task, model string) (stored []Result, pending []Task, err error) {
	for _, task := range tasks {
		result, err := d.readOne(task, model)
		if err != nil {
			return nil, nil, err
		}
		if result != nil {
			stored = append(stored, *result)
		}
		if result == nil || result.Outcome == Broken {
			pending = append(pending, task)
		}
	}
	return stored, pending, nil
}

// readOne returns nil if the task has no result. It refuses one for another model, or another version of the task.
func (d resultsDir) readOne(task Task, model string) (*Result, error) {
	file := d.file(task.ID)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var result Result
	if err == nil {
		err = json.Unmarshal(data, &result)
	}

	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the result of %s: %w; remove %s to run it again", task.ID, err, file)
	case result.Outcome == Broken:
		// It is about to be replaced, whatever it was for.
	case result.Model != model:
		return nil, fmt.Errorf("%s holds results of %s, not of %s; choose another --out", d, result.Model, model)
	case result.Task != task.digest():
		return nil, fmt.Errorf("the task %s has changed since it was run; choose another --out, or remove %s",
			task.ID, file)
	}
	return &result, nil
}

func (d resultsDir) save(result Result) error { return writeJSONLines(d.file(result.ID), result) }

// publish writes the summary, and the predictions that SWE-bench's harness grades.
func (d resultsDir) publish(summary *Summary, results []Result) error {
	var predictions []any
	for _, result := range results {
		if result.Outcome != Broken {
			predictions = append(predictions, map[string]string{
				"instance_id":        result.ID,
				"model_name_or_path": "exarch/" + result.Model,
				"model_patch":        result.Patch,
			})
		}
	}
	summaryErr := writeJSONLines(d.summary(), summary)
	predictionsErr := writeJSONLines(d.predictions(), predictions...)
	return errors.Join(summaryErr, predictionsErr)
}

// writeJSONLines replaces a file in one step, so that a killed run leaves no half of it.
func writeJSONLines(path string, lines ...any) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomic.WriteFile(path, &content)
}
