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
}

// digest leaves out where the repository is, which differs between the machines that run shards.
func (t Task) digest() string {
	t.Repo = filepath.Base(t.Repo)
	data, _ := json.Marshal(t)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Results is a directory with a file for each task, so that shards can share it or be copied together.
type Results string

func (r Results) tasks() string       { return filepath.Join(string(r), "tasks") }
func (r Results) predictions() string { return filepath.Join(string(r), "predictions.jsonl") }

// Patches lists the paths that hold the agent's answers.
func (r Results) Patches() []string { return []string{r.tasks(), r.predictions()} }

// Create finds out, before anything is paid for, whether results can be kept.
func (r Results) Create() error { return os.MkdirAll(r.tasks(), 0o755) }

func (r Results) file(id string) string {
	return filepath.Join(r.tasks(), fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(id))))
}

// Read gives the stored results of tasks, and the tasks that are still to run.
func (r Results) Read(tasks []Task, model string) (stored []Result, left []Task, err error) {
	for _, task := range tasks {
		var result Result
		data, err := os.ReadFile(r.file(task.ID))
		if err == nil {
			err = json.Unmarshal(data, &result)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			left = append(left, task)
		case err != nil:
			return nil, nil, fmt.Errorf("cannot read the result of %s: %w; remove %s to run it again", task.ID, err, r.file(task.ID))
		case result.Outcome == Broken:
			stored, left = append(stored, result), append(left, task)
		case result.Model != model:
			return nil, nil, fmt.Errorf("%s holds results of %s, not of %s; choose another --out", r, result.Model, model)
		case result.Task != task.digest():
			return nil, nil, fmt.Errorf("the task %s has changed since it was run; choose another --out, or remove %s", task.ID, r.file(task.ID))
		default:
			stored = append(stored, result)
		}
	}
	return stored, left, nil
}

// Save stores a result.
func (r Results) Save(result Result) error { return writeJSON(r.file(result.ID), result) }

// Publish writes the summary, and the predictions that SWE-bench's harness grades.
func (r Results) Publish(summary Summary, results []Result) error {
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
	return errors.Join(writeJSON(filepath.Join(string(r), "summary.json"), summary), writeJSON(r.predictions(), predictions...))
}

func writeJSON(path string, lines ...any) error {
	var b bytes.Buffer
	for _, line := range lines {
		if err := json.NewEncoder(&b).Encode(line); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomic.WriteFile(path, &b)
}

// A Summary adds results up.
type Summary struct {
	Suite    int             `json:"tasks_in_suite"`
	Outcomes map[Outcome]int `json:"outcomes"`
	// Rate is the resolved share of all that were run, errors included. It is nil if any is ungraded.
	Rate  *float64    `json:"resolution_rate"`
	Turns int         `json:"turns"`
	Usage event.Usage `json:"usage"`
	Cost  *float64    `json:"cost_usd"` // nil if any is unknown

	run int
}

// Summarise takes the results that there are of a suite of so many tasks.
func Summarise(results []Result, suite int) Summary {
	s := Summary{Suite: suite, Outcomes: map[Outcome]int{}, Cost: new(float64), run: len(results)}
	for _, result := range results {
		s.Outcomes[result.Outcome]++
		s.Turns, s.Usage = s.Turns+result.Turns, s.Usage.Plus(result.Usage)
		if result.Cost == nil && result.Session != "" {
			s.Cost = nil
		} else if result.Cost != nil && s.Cost != nil {
			*s.Cost += *result.Cost
		}
	}
	if s.run > 0 && s.Outcomes[Ungraded] == 0 {
		s.Rate = new(float64(s.Outcomes[Resolved]) / float64(s.run))
	}
	return s
}

func (s Summary) String() string {
	text := fmt.Sprintf("%d of %d resolved", s.Outcomes[Resolved], s.run)
	if s.Rate != nil {
		text += fmt.Sprintf(" (%.1f%%)", 100**s.Rate)
	}
	for _, rest := range []struct {
		n    int
		what string
	}{{s.Outcomes[Ungraded], "ungraded"}, {s.Outcomes[Broken], "with an error"}, {s.Suite - s.run, "more not run"}} {
		if rest.n > 0 {
			text += fmt.Sprintf(", %d %s", rest.n, rest.what)
		}
	}
	cost := "cost unknown"
	if s.Cost != nil {
		cost = event.Dollars(*s.Cost)
	}
	return fmt.Sprintf("%s · %d turns · %d tokens in, %d out · %s", text, s.Turns, s.Usage.Prompt(), s.Usage.Output, cost)
}
