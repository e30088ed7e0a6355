package acp

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// A view folds a record into updates. Of sub-agents it shows the steps, and not the prose.
type view struct {
	send func(sdk.SessionUpdate)

	mu      sync.Mutex
	root    string // what a Change's path is relative to
	running map[slot]*step
	tally   event.Tally
}

// A slot holds one running step. An agent has two, because a check or a verify command can run inside its call.
type slot struct {
	agent   string
	judging bool
}

func slotOf(e event.Event) slot {
	switch e.Data.(type) {
	case *event.Verify, *event.Verdict:
		return slot{agent: e.Agent, judging: true}
	}
	return slot{agent: e.Agent}
}

// A step is a program that is running. It keeps its content, because an update replaces that whole.
type step struct {
	id      sdk.ToolCallId
	content []sdk.ToolCallContent
	verify  event.Verify // if it is a command of the user's
}

func newView(root string, send func(sdk.SessionUpdate)) *view {
	return &view{send: send, root: root, running: map[slot]*step{}}
}

// replay is show for a past event. It adds what the editor itself said then, or was sent as drafts.
func (v *view) replay(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Prompt:
		if body.From == event.FromUser {
			v.replayPrompt(body)
		}
	case *event.Reply:
		if text := body.Message.Text(); text != "" && e.Agent == event.Root {
			v.send(sdk.UpdateAgentMessageText(text))
		}
	}
	v.show(e)
}

func (v *view) replayPrompt(prompt *event.Prompt) {
	v.send(sdk.UpdateUserMessageText(prompt.Text))
	for _, image := range prompt.Images {
		v.send(sdk.UpdateUserMessage(imageBlock(image)))
	}
}

// show sends the updates for one event.
func (v *view) show(e event.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tally.Apply(e)
	switch body := e.Data.(type) {
	case *event.Draft:
		if e.Agent == event.Root && body.CallBytes == 0 {
			v.send(draftUpdate(body))
		}
	case *event.Run:
		v.root = cmp.Or(body.Project, body.Dir)
	case *event.Sandbox:
		if len(body.Gaps) > 0 {
			v.note(e, "The "+body.Kind+" sandbox does not enforce everything\n"+strings.Join(body.Gaps, "\n"))
		}
	case *event.Call:
		v.beginStep(e, cmp.Or(body.Description, body.Command), body.Command)
	case *event.Result:
		succeeded := body.Status == 0 && !body.Refused
		v.finishStep(slotOf(e), statusOf(succeeded), resultContent(body)...)
	case *event.Verify:
		v.beginStep(e, capitalised(report.Verb(*body))+": "+body.Command, body.Command)
		v.running[slotOf(e)].verify = *body
	case *event.Verdict:
		v.showVerdict(e, body)
	case *event.Change:
		v.showChange(e, body)
	case *event.Todo:
		if e.Agent == event.Root {
			v.send(sdk.UpdatePlan(planOf(body.Items)...))
		}
	case *event.Decision:
		if body.Outcome == event.Denied {
			v.warn(e, fmt.Sprintf("Denied: %s %s\n%s\n%s", body.Effect, body.Target, body.Message, body.Remedy))
		}
	case *event.Notice:
		v.showOwnWords(e, body.Text, statusOf(!body.Warning))
	case *event.Epoch:
		if body.Reason == event.EpochCompaction {
			v.note(e, "Summarised earlier turns to make room")
		}
	case *event.End:
		v.showEnd(e, body)
	}
}

func draftUpdate(draft *event.Draft) sdk.SessionUpdate {
	switch {
	case draft.Reasoning:
		return sdk.UpdateAgentThoughtText(draft.Text)
	case draft.Restart:
		return sdk.UpdateAgentMessageText("\n\n*(The request failed, and is being made again.)*\n\n")
	}
	return sdk.UpdateAgentMessageText(draft.Text)
}

func resultContent(result *event.Result) []sdk.ToolCallContent {
	content := []sdk.ToolCallContent{verbatim("", result.Text)}
	for _, image := range result.Images {
		content = append(content, sdk.ToolContent(imageBlock(image)))
	}
	return content
}

func stepID(e event.Event) sdk.ToolCallId { return sdk.ToolCallId(fmt.Sprint("event-", e.Seq)) }

// stepTitle names the agent, unless it is the root.
func stepTitle(e event.Event, text string) string {
	if e.Agent != event.Root {
		text = "[" + e.Agent + "] " + text
	}
	return title(text)
}

func (v *view) beginStep(e event.Event, name, program string) {
	v.finishStep(slotOf(e), sdk.ToolCallStatusFailed) // a step that was killed has no result
	s := &step{id: stepID(e), content: []sdk.ToolCallContent{verbatim("sh", program)}}
	v.running[slotOf(e)] = s

	v.send(startStep(s.id, stepTitle(e, name), sdk.ToolKindExecute, sdk.ToolCallStatusInProgress,
		sdk.WithStartContent(s.content),
		sdk.WithStartRawInput(map[string]string{"command": program}),
	))
}

// finishStep does nothing if the slot has no step running.
func (v *view) finishStep(in slot, status sdk.ToolCallStatus, content ...sdk.ToolCallContent) {
	s := v.running[in]
	if s == nil {
		return
	}
	delete(v.running, in)
	whole := append(s.content, content...)
	v.send(sdk.UpdateToolCall(s.id, sdk.WithUpdateStatus(status), sdk.WithUpdateContent(whole)))
}

// showVerdict never marks an extra run as failed, since its failure says nothing by itself.
func (v *view) showVerdict(e event.Event, verdict *event.Verdict) {
	if running := v.running[slotOf(e)]; running == nil || running.verify != verdict.Verify {
		v.note(e, capitalised(report.Comparison(verdict))) // it ran in the background
		return
	}
	output := cmp.Or(verdict.Output, fmt.Sprint("exit ", verdict.Status))
	v.finishStep(slotOf(e), statusOf(verdict.Status == 0 || verdict.Extra != ""), verbatim("", output))
}

// capitalised is for exarch's own words, which start with an ASCII letter.
func capitalised(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func (v *view) showChange(e event.Event, change *event.Change) {
	name := "Changed " + change.Path
	if change.Reverted {
		name = "Restored " + change.Path
	}
	path := filepath.Join(v.root, change.Path)
	v.send(startStep(stepID(e), stepTitle(e, name), sdk.ToolKindEdit, sdk.ToolCallStatusCompleted,
		sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: path}}),
		sdk.WithStartContent(diffs(path, change.Diff)),
	))
}

func (v *view) showEnd(e event.Event, end *event.End) {
	v.finishStep(slot{agent: e.Agent, judging: true}, sdk.ToolCallStatusFailed)
	v.finishStep(slot{agent: e.Agent}, sdk.ToolCallStatusFailed)
	// A result that the agent gave as a value was never streamed as prose.
	if len(end.Value) > 0 && e.Agent == event.Root {
		v.send(sdk.UpdateAgentMessageText("\n\n" + fenced("", end.Result)))
	}
	switch end.Stop {
	case event.StopDone, event.StopInterrupted:
	case event.StopNeedsReview:
		v.note(e, "Needs review: "+end.Error)
	default:
		v.warn(e, "Stopped: "+cmp.Or(end.Error, string(end.Stop)))
	}
}

func (v *view) note(e event.Event, text string) { v.showOwnWords(e, text, sdk.ToolCallStatusCompleted) }
func (v *view) warn(e event.Event, text string) { v.showOwnWords(e, text, sdk.ToolCallStatusFailed) }

// showOwnWords shows exarch's words as a step, so that they cannot be taken for the model's, or the model's for them.
func (v *view) showOwnWords(e event.Event, text string, status sdk.ToolCallStatus) {
	text = strings.TrimSpace(text)
	var content []sdk.ToolCallContent
	if title(text) != text {
		content = append(content, verbatim("", text))
	}
	v.send(startStep(stepID(e), stepTitle(e, text), sdk.ToolKindOther, status, sdk.WithStartContent(content)))
}

func (v *view) cost() (dollars float64, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.tally.Cost, !v.tally.Unpriced
}
