package acp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// A view folds a record into updates. Of sub-agents it shows the steps, and not the prose.
type view struct {
	send func(sdk.SessionUpdate)

	mu    sync.Mutex
	root  string           // what a Change's path is relative to
	calls map[string]*call // each agent's running step
	tally event.Tally
}

// A call keeps its content, because an update replaces it whole.
type call struct {
	id      sdk.ToolCallId
	content []sdk.ToolCallContent
}

// observe streams a reply.
func (v *view) observe(agent string, draft *event.Draft) {
	switch {
	case agent != event.Root:
	case draft.Reasoning:
		v.send(sdk.UpdateAgentThoughtText(draft.Text))
	case !draft.Restart:
		v.send(sdk.UpdateAgentMessageText(draft.Text))
	default:
		v.send(sdk.UpdateAgentMessageText("\n\n*(The request failed, and is being made again.)*\n\n"))
	}
}

// replay is watch for a past event, which shows also what the editor itself said or was streamed.
func (v *view) replay(e event.Event) {
	if prompt, ok := e.Data.(*event.Prompt); ok && prompt.From == event.FromUser {
		v.send(sdk.UpdateUserMessageText(prompt.Text))
		for _, image := range prompt.Images {
			v.send(sdk.UpdateUserMessage(imageBlock(image)))
		}
	} else if reply, ok := e.Data.(*event.Reply); ok && e.Agent == event.Root && reply.Message.Text() != "" {
		v.send(sdk.UpdateAgentMessageText(reply.Message.Text()))
	}
	v.watch(e)
}

func (v *view) watch(e event.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tally.Apply(e)
	switch body := e.Data.(type) {
	case *event.Draft:
		v.observe(e.Agent, body)
	case *event.Run:
		v.root = cmp.Or(body.Project, body.Dir)
	case *event.Sandbox:
		if len(body.Gaps) > 0 {
			v.note(e, "The "+body.Kind+" sandbox does not enforce everything\n"+strings.Join(body.Gaps, "\n"), true)
		}
	case *event.Call:
		v.begin(e, cmp.Or(body.Description, body.Command), body.Command)
	case *event.Result:
		content := []sdk.ToolCallContent{verbatim("", body.Text)}
		for _, image := range body.Images {
			content = append(content, sdk.ToolContent(imageBlock(image)))
		}
		v.finish(e, body.Status == 0 && !body.Refused, content...)
	case *event.Verify:
		v.begin(e, "Verify: "+body.Command, body.Command)
	case *event.Verdict:
		v.finish(e, body.Status == 0, verbatim("", cmp.Or(body.Output, fmt.Sprint("exit ", body.Status))))
	case *event.Change:
		v.change(e, body)
	case *event.Todo:
		if e.Agent == event.Root {
			v.send(sdk.UpdatePlan(planOf(body.Items)...))
		}
	case *event.Decision:
		if body.Outcome == event.Denied {
			v.note(e, fmt.Sprintf("Denied: %s %s\n%s\n%s", body.Effect, body.Target, body.Message, body.Remedy), false)
		}
	case *event.Notice:
		v.note(e, body.Text, !body.Warning)
	case *event.Epoch:
		if body.Reason == event.EpochCompaction {
			v.note(e, "Summarised earlier turns to make room", true)
		}
	case *event.End:
		v.finish(e, false)
		if len(body.Value) > 0 && e.Agent == event.Root {
			v.send(sdk.UpdateAgentMessageText("\n\n" + fenced("", body.Result)))
		}
		if body.Stop != event.StopDone && body.Stop != event.StopInterrupted {
			v.note(e, "Stopped: "+cmp.Or(body.Error, string(body.Stop)), false)
		}
	}
}

func stepID(e event.Event) sdk.ToolCallId { return sdk.ToolCallId(fmt.Sprint("event-", e.Seq)) }

func heading(e event.Event, text string) string {
	if e.Agent != event.Root {
		text = "[" + e.Agent + "] " + text
	}
	return title(text)
}

func (v *view) begin(e event.Event, name, program string) {
	v.finish(e, false) // one that was killed has no result
	c := &call{stepID(e), []sdk.ToolCallContent{verbatim("sh", program)}}
	v.calls[e.Agent] = c
	v.send(sdk.StartToolCall(c.id, heading(e, name), sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartStatus(sdk.ToolCallStatusInProgress),
		sdk.WithStartContent(c.content), sdk.WithStartRawInput(map[string]string{"command": program})))
}

func (v *view) finish(e event.Event, ok bool, content ...sdk.ToolCallContent) {
	if c := v.calls[e.Agent]; c != nil {
		delete(v.calls, e.Agent)
		v.send(sdk.UpdateToolCall(c.id, sdk.WithUpdateStatus(statusOf(ok)), sdk.WithUpdateContent(append(c.content, content...))))
	}
}

func (v *view) change(e event.Event, change *event.Change) {
	path := filepath.Join(v.root, change.Path)
	name := "Changed " + change.Path
	if change.Reverted {
		name = "Restored " + change.Path
	}
	v.send(sdk.StartToolCall(stepID(e), heading(e, name), sdk.WithStartKind(sdk.ToolKindEdit), sdk.WithStartStatus(sdk.ToolCallStatusCompleted),
		sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: path}}), sdk.WithStartContent(diffs(path, change.Diff))))
}

// note shows the host's words as a step, so that they cannot be taken for the model's, or the model's for them.
func (v *view) note(e event.Event, text string, ok bool) {
	var content []sdk.ToolCallContent
	text = strings.TrimSpace(text)
	if title(text) != text {
		content = append(content, verbatim("", text))
	}
	v.send(sdk.StartToolCall(stepID(e), heading(e, text), sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(statusOf(ok)), sdk.WithStartContent(content)))
}

func (v *view) cost() (dollars float64, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.tally.Cost, !v.tally.Unpriced
}

func statusOf(ok bool) sdk.ToolCallStatus {
	if ok {
		return sdk.ToolCallStatusCompleted
	}
	return sdk.ToolCallStatusFailed
}

func planOf(items []event.Item) []sdk.PlanEntry {
	entries := []sdk.PlanEntry{}
	for _, item := range event.Listed(items) {
		status := map[string]sdk.PlanEntryStatus{
			event.ItemDoing: sdk.PlanEntryStatusInProgress,
			event.ItemDone:  sdk.PlanEntryStatusCompleted,
		}[item.Status]
		entries = append(entries, sdk.PlanEntry{
			Content:  item.Text,
			Priority: sdk.PlanEntryPriorityMedium,
			Status:   cmp.Or(status, sdk.PlanEntryStatusPending),
		})
	}
	return entries
}

func imageBlock(image event.Part) sdk.ContentBlock {
	return sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType)
}

// diffs gives each hunk of a unified diff as the protocol has it: the text before, and the text after.
func diffs(path, unified string) (content []sdk.ToolCallContent) {
	hunks := strings.Split("\n"+unified, "\n@@")[1:]
	if len(hunks) == 0 && unified != "" {
		return []sdk.ToolCallContent{verbatim("", unified)}
	}
	for _, hunk := range hunks {
		var before, after strings.Builder
		_, body, _ := strings.Cut(hunk, "\n")
		for line := range strings.SplitSeq(body, "\n") {
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "-") {
				before.WriteString(line[1:] + "\n")
			}
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "+") {
				after.WriteString(line[1:] + "\n")
			}
		}
		// Never without an old text, which would tell the editor that the file is new and is only this.
		content = append(content, sdk.ToolDiffContent(path, after.String(), before.String()))
	}
	return content
}

// verbatim keeps text from being read as markdown.
func verbatim(language, text string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(fenced(language, text)))
}

func fenced(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(screen.ForTerminal(text), "\n") + "\n" + fence + "\n"
}

// title is the start of text's first line.
func title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if short := fmt.Sprintf("%.120s", line); short != line {
		line = short + "…"
	}
	return screen.ForTerminal(line)
}
