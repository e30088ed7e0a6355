package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// Markdown writes the conversation for people to read. Only the user's and the
// model's prose is markdown; all else is fenced, so that it stays text.
func Markdown(out io.Writer, rec *exarch.Record) error {
	w := bufio.NewWriter(out)
	block := func(text string) {
		text = strings.TrimSpace(text)
		if text != "" {
			w.WriteString(screen.ForTerminal(text) + "\n\n")
		}
	}
	speaker := ""
	heading := func(name string) {
		if name != speaker {
			block("## " + name)
		}
		speaker = name
	}
	var tally event.Tally
	block("# Session " + rec.Session.ID)
	for _, e := range rec.Events {
		tally.Apply(e)
	}
	for _, e := range byAgent(event.InEffect(rec.Events)) {
		agent := strings.TrimSpace("Agent " + e.Agent)
		switch body := e.Data.(type) {
		case *event.Run:
			block(fenced("", body.Model+"\n"+terms(body)))
		case *event.Prompt:
			if body.From == event.FromUser {
				heading("User")
				block(body.Text)
			} else if body.From == event.FromParent {
				heading("To agent " + e.Agent)
				block(userText(body))
			} else if body.From != event.FromVerification {
				heading("exarch")
				block(fenced("", body.Said()))
			}
		case *event.Reply:
			heading(agent)
			block(body.Message.Text())
		case *event.Call:
			heading(agent)
			block(fenced("ral", body.Command))
		case *event.Result:
			heading(agent)
			block(fenced("", body.Text))
		case *event.Verdict:
			if !body.Check {
				heading("exarch")
				block(fenced("", fmt.Sprintf("verify: %s\n%s", body.Command, cmp.Or(body.Output, "passed"))))
			}
		case *event.Epoch:
			if body.Summary != "" {
				heading("exarch")
				block(fenced("", body.Words))
			}
		case *event.End:
			if body.Error != "" {
				heading("exarch")
				block(fenced("", body.Error))
			}
		}
	}
	w.WriteString("---\n" + totals(&tally) + "\n")
	return w.Flush()
}

// byAgent puts the root's events first, and then each child's together.
func byAgent(events []event.Event) []event.Event {
	slices.SortStableFunc(events, func(a, b event.Event) int { return strings.Compare(a.Agent, b.Agent) })
	return events
}

// fenced uses a fence longer than any that the text could close it with.
func fenced(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// userText keeps what the user attached, and leaves out the introduction to a parent's words.
func userText(prompt *event.Prompt) string {
	if prompt.From == event.FromUser {
		return prompt.Text
	}
	return prompt.Said()
}
