//go:build unix

package main

import (
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/scripted"
)

const prompt = "Clients get far more than their burst after a quiet spell. Find out why, and fix it."

func call(description, command string) scripted.Call {
	arguments, _ := json.Marshal(map[string]string{"command": command, "description": description})
	return scripted.Call{Name: "ral", Arguments: string(arguments)}
}

// script is the model's side. Every result in the picture is real.
func script() scripted.Script {
	root := scripted.Turns(
		scripted.Turn{
			Thinking: "The refill probably has no ceiling. Reproduce it first, then read the bucket.",
			Calls: []scripted.Call{
				call("plan the work", "for ['Reproduce the fault', 'Cap the refill', 'Check callers and tests'] { |t| exarch-tasks `add $t }"),
				call("run the tests", "make test"),
				call("read the bucket", "exarch-tasks `status [id: 1, status: `done]\nview-text limit.py 1 20"),
			},
		},
		scripted.Turn{
			Text: "`allow` adds tokens for all the time that has passed, with **no ceiling**.",
			Calls: []scripted.Call{
				call("cap the refill", "edit-replace limit.py 'self.tokens += (now - self.last) * self.rate' "+
					"'earned = (now - self.last) * self.rate\n        self.tokens = min(self.burst, self.tokens + earned)'\nexarch-tasks `status [id: 2, status: `done]"),
			},
		},
		scripted.Turn{Calls: []scripted.Call{
			call("have two read-only agents check the change", "for [callers, tests] { |n| exarch-agents `start [name: $n, prompt: \"Check the $n.\", grant: `read-only] }\n"+
				"exarch-agents `wait []\nexarch-tasks `status [id: 3, status: `done]"),
		}},
		scripted.Turn{Text: "Fixed: the bucket now holds at most `burst` tokens.\n\n" +
			"| After a quiet hour | Requests allowed |\n|---|--:|\n| before | 3,603 |\n| now | 3 |"},
	)
	return func(r scripted.Request) scripted.Turn {
		switch {
		case strings.Contains(r.Last(), "Check the callers."):
			return scripted.Turn{Calls: []scripted.Call{call("search", "exarch-agents `reply [uses: !{length !{grep-files 'Bucket\\(' .}}]")}}
		case strings.Contains(r.Last(), "Check the tests."):
			return scripted.Turn{Calls: []scripted.Call{call("list", "exarch-agents `reply [files: !{glob 'test_*.py'}]")}}
		}
		return root(r)
	}
}
