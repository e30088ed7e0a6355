package record

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
)

// Runs of revision 0 recorded some facts only inside sentences. This file is the one place that reads
// such sentences. It fills in the typed fields as a record is read, and never changes the file.

// upgrade fills in the fields that events of earlier revisions lack.
func upgrade(events []event.Event) {
	var run *event.Run
	for _, e := range events {
		if next, ok := e.Data.(*event.Run); ok {
			run = next
		}
		if run == nil || run.Revision > 0 {
			continue
		}
		switch body := e.Data.(type) {
		case *event.Prompt:
			upgradePrompt(body)
		case *event.Epoch:
			body.Words = withoutHostTags(body.Summary)
		case *event.Decision:
			upgradeDecision(body)
		case *event.Verdict:
			last := len(run.Verify) > 0 && body.Command == run.Verify[len(run.Verify)-1]
			body.Final = !body.Check && (last || body.Status != 0)
		case *event.End:
			upgradeEnd(body)
		}
	}
}

var attachmentPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\n\n<(file|skill) (?:path|name)=("[^\n]*")>\n.*?\n</(?:file|skill)>`)
})

func upgradePrompt(prompt *event.Prompt) {
	if prompt.From != event.FromUser {
		prompt.Words = withoutHostTags(prompt.Text)
		return
	}
	if !strings.HasSuffix(prompt.Text, "\n</file>") && !strings.HasSuffix(prompt.Text, "\n</skill>") {
		return
	}
	prompt.Attachments = nil
	for _, match := range attachmentPattern().FindAllStringSubmatch(prompt.Text, -1) {
		name, _ := strconv.Unquote(match[2])
		prompt.Attachments = append(prompt.Attachments, event.Attachment{Kind: match[1], Name: name})
	}
	prompt.Words = attachmentPattern().ReplaceAllString(prompt.Text, "")
}

// withoutHostTags undoes HostText. Of another agent's words, it also leaves out the introduction.
func withoutHostTags(text string) string {
	if _, words, introduced := strings.Cut(text, hostClose+"\n"); introduced {
		return words
	}
	return strings.TrimSuffix(strings.TrimPrefix(text, hostOpen), hostClose)
}

func upgradeDecision(decision *event.Decision) {
	if strings.HasPrefix(decision.Remedy, "--") {
		name, value, _ := strings.Cut(decision.Remedy, " ")
		decision.Flag = event.Flag{Name: name, Value: value}
	}
	switch decision.Outcome {
	case event.Denied:
		if subject, detail, found := strings.Cut(decision.Message, " denied"); found {
			decision.Subject = subject
			decision.Detail = detail
		}
	case event.Answered:
		said := strings.TrimPrefix(decision.Message, decision.Effect+" "+decision.Target+": ")
		who, answer, _ := strings.Cut(said, " said ")
		decision.Automatic = who != "the user"
		decision.Answer = map[string]event.Choice{
			"no":                     event.ChoiceNo,
			"yes, once":              event.ChoiceOnce,
			"yes, for this session":  event.ChoiceSession,
			"yes, for this project":  event.ChoiceProject,
			"yes, for every project": event.ChoiceEverywhere,
		}[answer]
	}
}

func upgradeEnd(end *event.End) {
	if end.Stop != event.StopSpend {
		return
	}
	scope, _, _ := strings.Cut(strings.TrimPrefix(end.Error, "the "), "'s spend limit")
	end.Limit = event.Scope(scope)
}
