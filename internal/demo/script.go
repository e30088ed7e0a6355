package demo

import (
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/scripted"
)

// Script plays the conversation at once.
func Script() scripted.Script { return scripted.Turns(conversation()...) }

// Paced plays the conversation slowly enough to be read, and then answers whatever the user types.
func Paced(pause time.Duration) scripted.Script {
	var requests atomic.Int64
	turns := conversation()
	return func(scripted.Request) scripted.Turn {
		answered := int(requests.Add(1)) - 1
		if answered >= len(turns) {
			return scripted.Turn{Text: "The script is over. Try ctrl+o, `/diff` or `/undo`, and then `/quit`."}
		}
		time.Sleep(pause)
		return turns[answered]
	}
}

// conversation is the model's side of the demo.
func conversation() []scripted.Turn {
	call := func(text, program string) scripted.Turn {
		return scripted.Turn{Text: text, Calls: []scripted.Call{scripted.Ral(program)}}
	}
	return []scripted.Turn{
		call("One program runs the tests in the background and reads the code meanwhile.",
			"let suite = spawn \"tests\" { sh test.sh || true }\n"+
				"let code = view-text median.sh 1 20\n"+
				"[code: $code, log: !{await $suite}]"),
		call("It sorts as text. My fix has a mistake on its last line, so its first line will not run either.",
			"edit-replace median.sh '| sort |' '| sort -n |'\n"+
				"echo $[!{length $code} + ' lines']"),
		call("Nothing ran, and $code is still bound from the first call.",
			"edit-replace median.sh '| sort |' '| sort -n |'\n"+
				"echo \"!{length $code} lines\""),
		call("Now I overstep, through a program that ral cannot see into: .envrc would run later, outside the sandbox.",
			"sh -c 'echo export LC_ALL=C >> .envrc'"),
		{Text: "Fixed: the numbers were sorted as text."},
		call("I said so too soon, and exarch checked. An even count needs the mean of the middle two.",
			"edit-replace median.sh 'v[int(NR / 2) + 1]' '(v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2'"),
		{Text: "Fixed both bugs in median.sh: it sorted numbers as text, and took the upper of two middle values."},
	}
}
