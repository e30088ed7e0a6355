//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// This file has the background tasks for the picture of the board.

const boardSteps = "/ps\r|the best first|\x1b[B\x1b[B|─ burst-1"

// A boardTask is one that the picture shows.
type boardTask struct {
	text  string
	flags []string
	// turn gives the model's first reply. It says answer after that.
	turn   func(model string) scripted.Turn
	answer string
	// isEndless says that it is still running when the picture is taken.
	isEndless bool
}

func boardTasks() []boardTask {
	always := func(c scripted.Call) func(string) scripted.Turn {
		return func(string) scripted.Turn { return turnOf(c) }
	}
	return []boardTask{
		{
			text:   "Write a README that shows how a Bucket is used.",
			flags:  []string{"--name", "readme", "--verify", "grep limiter README.md"},
			turn:   always(call("write the README", "echo '# limiter' > README.md")),
			answer: "The README has an example for each argument.",
		},
		{
			text:  "Let allow take a cost, for requests that need several tokens.",
			flags: []string{"--name", "weighted-requests", "--verify", "make test"},
			turn: always(call("add the argument",
				"edit-replace limit.py 'def allow(self, now):' 'def allow(self, cost, now):'")),
			answer: "It takes a cost now.",
		},
		{
			text:   "Clients get far more than their burst after a quiet spell. Fix it.",
			flags:  strings.Fields("--name burst --model scripted/model --model scripted/small --attempts 2"),
			turn:   attemptAtBurst,
			answer: "The bucket now holds at most its burst.",
		},
		{
			text:  "Have direnv set PYTHONWARNINGS for this project.",
			flags: []string{"--name", "direnv"},
			turn:  always(call("write .envrc", "echo 'export PYTHONWARNINGS=error' > .envrc")),
		},
		{
			text:      "Find out how many requests a second one Bucket can judge.",
			flags:     []string{"--name", "throughput"},
			turn:      always(call("time a million calls of allow", "sleep 50")),
			isEndless: true,
		},
	}
}

func attemptAtBurst(model string) scripted.Turn {
	const edit = "edit-replace limit.py 'self.tokens += (now - self.last) * self.rate' "
	if model == "small" {
		return turnOf(call("cap the refill",
			edit+"'earned = (now - self.last) * self.rate",
			"        self.tokens += earned",
			"        if self.tokens > self.burst:",
			"            self.tokens = self.burst'"))
	}
	const capped = "'self.tokens = min(self.burst, self.tokens + (now - self.last) * self.rate)'"
	return turnOf(call("cap the refill", edit+capped))
}

// taskTurn answers a request if it is one of the board's tasks'.
func taskTurn(request scripted.Request) (_ scripted.Turn, isTask bool) {
	for _, task := range boardTasks() {
		if !strings.Contains(string(request.Body), task.text) {
			continue
		}
		for _, message := range request.Messages {
			if message.Role == event.Assistant {
				return scripted.Turn{Text: task.answer}, true
			}
		}
		return task.turn(request.Model), true
	}
	return scripted.Turn{}, false
}

// startTasks takes the command that opens the terminal. It returns the function that stops the tasks.
func startTasks(terminal *exec.Cmd) (stop func(), err error) {
	exarch := func(args ...string) *exec.Cmd {
		cmd := exec.Command(terminal.Path, args...)
		cmd.Dir = terminal.Dir
		cmd.Env = terminal.Env
		return cmd
	}
	if err := exarch("trust", "--full", "--verify", "make test").Run(); err != nil {
		return func() {}, fmt.Errorf("cannot trust the project: %w", err)
	}
	var ids []string
	stop = func() { exarch(append([]string{"stop"}, ids...)...).Run() }

	for _, task := range boardTasks() {
		args := append([]string{"start", task.text}, task.flags...)
		printed, err := exarch(args...).Output()
		if err != nil {
			return stop, fmt.Errorf("cannot start %q: %w", task.text, err)
		}
		started := strings.Fields(string(printed))
		ids = append(ids, started...)
		if !task.isEndless {
			exarch(append([]string{"wait"}, started...)...).Run() // its status is the verdict, which the picture shows
		}
	}
	return stop, nil
}
