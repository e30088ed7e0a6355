package agent

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

func transcriptFunction() ral.Function {
	const rows = "[[turn: Int, text: String]]"
	return ral.Function{
		Name: "exarch-transcript",
		Run:  runTranscriptVerb,
		Type: "`index -> " + rows + "; `read [turns: [Int]] -> " + rows + "; `grep [pattern: String] -> " + rows,
		Doc: "exarch-transcript VERB: your earlier turns, also those that were summarised away. " +
			"`index gives a line for each; `read [turns: [N, …]] gives them whole; `grep [pattern: REGEX] gives the matching lines.",
	}
}

// A pastTurn is a reply, with the prompts before it and the results after.
type pastTurn struct {
	gist string
	text strings.Builder
}

func runTranscriptVerb(c *ral.Call, args []value.Value) (value.Value, error) {
	caller, err := callerOf(c)
	if err != nil {
		return nil, err
	}
	events, err := caller.agent.opts.Log.Events()
	if err != nil {
		return nil, err
	}
	turns := turnsOf(record.InEffect(events), caller.agent.name)
	var rows []value.Value
	row := func(n int, text string) {
		rows = append(rows, value.NewSorted([]string{"text", "turn"}, []value.Value{value.String(text), value.Int(n)}))
	}
	verb := args[0].(*value.Variant)
	options, _ := verb.Payload.(*value.Map)
	switch verb.Tag {
	case "index":
		for i, turn := range turns {
			row(i+1, turn.gist)
		}
	case "read":
		for _, item := range value.Field[*value.List](options, "turns").Items() {
			n := int(item.(value.Int))
			if n < 1 || n > len(turns) {
				return nil, fmt.Errorf("there is no turn %d; they run from 1 to %d", n, len(turns))
			}
			row(n, turns[n-1].text.String())
		}
	case "grep":
		pattern, err := regexp.Compile(field(options, "pattern"))
		if err != nil {
			return nil, err
		}
		for i, turn := range turns[:max(len(turns)-1, 0)] { // the last is this very call
			for line := range strings.SplitSeq(turn.text.String(), "\n") {
				if pattern.MatchString(line) {
					row(i+1, line)
				}
			}
		}
	}
	return value.NewList(rows), nil
}

func turnsOf(events []event.Event, agent string) (turns []*pastTurn) {
	next := new(pastTurn)
	add := func(turn *pastTurn, who, text string, telling bool) {
		text = strings.TrimSpace(text)
		if text == "" {
			return
		}
		fmt.Fprintf(&turn.text, "[%s]\n%s\n", who, text)
		if telling && turn.gist == "" {
			turn.gist = fmt.Sprintf("%s: %.80s", who, strings.Join(strings.Fields(text[:min(len(text), 400)]), " "))
		}
	}
	for _, e := range events {
		if e.Agent != agent {
			continue
		}
		switch body := e.Data.(type) {
		case *event.Prompt:
			add(next, body.From, body.Text, body.From == event.FromUser)
		case *event.Reply:
			add(next, "you", body.Message.Text(), true)
			turns, next = append(turns, next), new(pastTurn)
		case *event.Call:
			add(turns[len(turns)-1], "call", body.Command, true)
		case *event.Result:
			add(turns[len(turns)-1], "result", body.Text, false)
		}
	}
	return turns
}
