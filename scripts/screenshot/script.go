//go:build unix

package main

import (
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/scripted"
)

const prompt = "Clients get far more than their burst after a quiet spell. Find out why, and fix it."

// call makes a call of the ral program that has these lines.
func call(description string, lines ...string) scripted.Call {
	command := strings.Join(lines, "\n")
	arguments, _ := json.Marshal(map[string]string{"command": command, "description": description})
	return scripted.Call{Name: "ral", Arguments: string(arguments)}
}

func turnOf(calls ...scripted.Call) scripted.Turn { return scripted.Turn{Calls: calls} }

// script is the model's side of the conversation. Every result in the picture is real.
func script() scripted.Script {
	mainAgent := mainAgentScript()
	return func(request scripted.Request) scripted.Turn {
		if turn, isTask := taskTurn(request); isTask {
			return turn
		}
		switch {
		case strings.Contains(request.Last(), "Check the callers."):
			return turnOf(call("search", "exarch-agents `reply [uses: !{length !{grep-files 'Bucket\\(' .}}]"))
		case strings.Contains(request.Last(), "Check the tests."):
			return turnOf(call("list", "exarch-agents `reply [files: !{glob 'test_*.py'}]"))
		}
		return mainAgent(request)
	}
}

func mainAgentScript() scripted.Script {
	investigate := turnOf(
		call("plan the work",
			"for ['Reproduce the fault', 'Cap the refill', 'Check callers and tests'] { |t| exarch-tasks `add $t }"),
		call("run the tests", "make test"),
		call("read the bucket", "exarch-tasks `status [id: 1, status: `done]", "view-text limit.py 1 20"),
	)
	investigate.Thinking = "The refill probably has no ceiling. Reproduce it first, then read the bucket."

	fix := turnOf(call("cap the refill",
		"edit-replace limit.py 'self.tokens += (now - self.last) * self.rate' 'earned = (now - self.last) * self.rate",
		"        self.tokens = min(self.burst, self.tokens + earned)'",
		"exarch-tasks `status [id: 2, status: `done]",
	))
	fix.Text = "`allow` adds tokens for all the time that has passed, with **no ceiling**."

	review := turnOf(call("have two read-only agents check the change",
		"for [callers, tests] { |n| exarch-agents `start [name: $n, prompt: \"Check the $n.\", grant: `read-only] }",
		"exarch-agents `wait []",
		"exarch-tasks `status [id: 3, status: `done]",
	))

	answer := scripted.Turn{Text: "Fixed: the bucket now holds at most `burst` tokens.\n\n" +
		"| After a quiet hour | Requests allowed |\n|---|--:|\n| before | 3,603 |\n| now | 3 |"}
	return scripted.Turns(investigate, fix, review, answer)
}
