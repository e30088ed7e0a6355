package agent

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// This file is the ral function exarch-transcript.

func transcriptFunction() ral.Function {
	const rows = "[[turn: Int, text: String]]"
	return ral.Function{
		Name: "exarch-transcript",
		Run:  runTranscriptVerb,
		Type: "`index -> " + rows + "; `read [turns: [Int]] -> " + rows + "; `grep [pattern: String] -> " + rows,
		Doc: "exarch-transcript VERB: your earlier turns, also those that were summarised away. " +
			"`index gives a line for each; `read [turns: [N, …]] gives them whole; " +
			"`grep [pattern: REGEX] gives the matching lines.",
	}
}

func runTranscriptVerb(call *ral.Call, args []value.Value) (value.Value, error) {
	c, err := callerOf(call)
	if err != nil {
		return nil, err
	}
	turns := turnsOf(event.InEffect(c.agent.team.log.Events()), c.agent.name)
	verb := args[0].(*value.Variant)
	options, _ := verb.Payload.(*value.Map)
	switch verb.Tag {
	case "read":
		return readTurns(turns, value.Field[*value.List](options, "turns").Items())
	case "grep":
		earlier := turns[:max(len(turns)-1, 0)] // the last is this very call
		return grepTurns(earlier, textField(options, "pattern"))
	default: // index
		var rows []value.Value
		for i, turn := range turns {
			rows = append(rows, turnRow(i+1, turn.gist))
		}
		return value.NewList(rows), nil
	}
}

func turnRow(number int, text string) value.Value {
	return value.NewSorted([]string{"text", "turn"}, []value.Value{value.String(text), value.Int(number)})
}

func readTurns(turns []*pastTurn, numbers []value.Value) (value.Value, error) {
	var rows []value.Value
	for _, item := range numbers {
		number := int(item.(value.Int))
		if number < 1 || number > len(turns) {
			return nil, fmt.Errorf("there is no turn %d; they run from 1 to %d", number, len(turns))
		}
		rows = append(rows, turnRow(number, turns[number-1].text.String()))
	}
	return value.NewList(rows), nil
}

func grepTurns(turns []*pastTurn, expression string) (value.Value, error) {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	var rows []value.Value
	for i, turn := range turns {
		for line := range strings.SplitSeq(turn.text.String(), "\n") {
			if pattern.MatchString(line) {
				rows = append(rows, turnRow(i+1, line))
			}
		}
	}
	return value.NewList(rows), nil
}

// A pastTurn is a reply, with the prompts before it and the results after it.
type pastTurn struct {
	gist string // one line for the index
	text strings.Builder
}

func (t *pastTurn) add(speaker, text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		fmt.Fprintf(&t.text, "[%s]\n%s\n", speaker, text)
	}
}

// addWithGist is add for a text that says what the turn is about. The first such text becomes the gist.
func (t *pastTurn) addWithGist(speaker, text string) {
	const enoughForALine = 400
	t.add(speaker, text)
	text = strings.TrimSpace(text)
	if t.gist == "" && text != "" {
		words := strings.Fields(text[:min(len(text), enoughForALine)])
		t.gist = fmt.Sprintf("%s: %.80s", speaker, strings.Join(words, " "))
	}
}

func turnsOf(events []event.Event, agent string) (turns []*pastTurn) {
	next := new(pastTurn)
	for _, e := range events {
		if e.Agent != agent {
			continue
		}
		switch body := e.Data.(type) {
		case *event.Prompt:
			if body.From == event.FromUser {
				next.addWithGist(body.From, body.Text)
			} else {
				next.add(body.From, body.Text)
			}
		case *event.Reply:
			next.addWithGist("you", body.Message.Text())
			turns = append(turns, next)
			next = new(pastTurn)
		case *event.Call:
			turns[len(turns)-1].addWithGist("call", body.Command)
		case *event.Result:
			turns[len(turns)-1].add("result", body.Text)
		}
	}
	return turns
}
