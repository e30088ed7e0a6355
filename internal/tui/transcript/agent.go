package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// An Agent is one agent's view, and where it stands.
type Agent struct {
	View
	Name  string
	Model string
	Todo  []event.Item
	// ContextTokens is the size of its conversation, as of its last reply.
	ContextTokens int
	Cost          float64
	// Answer is its last prose.
	Answer string
	// End is nil unless its last task has ended.
	End      *event.End
	Activity Activity

	draft draft
	// openGroup is the group of calls that may still grow, or nil.
	openGroup *Block
	// runningCall is nil between calls.
	runningCall *call
	// commandBlock shows the last call that was started, and verifyBlock the last verify command, which a call may run.
	commandBlock *Block
	verifyBlock  *Block
	// queuedPrompts are those that the model has not been sent yet.
	queuedPrompts []*Block
	replyToParent string
}

// An Activity is what an agent is waiting for.
type Activity struct {
	Phase Phase
	// Label says it in words for the user.
	Label string
	Since time.Time
}

// A Phase is a kind of Activity.
type Phase int

// The phases of an agent's work.
const (
	// Idle is for an agent that has no task.
	Idle Phase = iota
	// Starting lasts from the start of a task until its first request.
	Starting
	// AwaitingModel lasts until the model's reply is whole, except while it is Thinking.
	AwaitingModel
	// Thinking is while the model's reasoning comes in.
	Thinking
	// RunningCommand is for a call, a check or a verify command.
	RunningCommand
	// BetweenSteps comes after a reply or a verdict. It lasts long only if the agent waits for its children.
	BetweenSteps
)

// IsBusy reports whether the agent has a task.
func (a *Agent) IsBusy() bool { return a.Activity.Phase != Idle }

func (a *Agent) isAncestorOf(other *Agent) bool {
	return a.Name == event.Root || strings.HasPrefix(other.Name, a.Name+"/")
}

func (a *Agent) beginPhase(phase Phase, label string, now time.Time) {
	a.Activity = Activity{Phase: phase, Label: label, Since: now}
}

// apply takes an event that concerns this agent alone.
func (a *Agent) apply(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Task:
		a.End = nil
		a.replyToParent = ""
		a.beginPhase(Starting, "starting", e.Time)
	case *event.Request:
		a.applyRequest(body, e.Time)
	case *event.Charge:
		if body.Cost != nil {
			a.Cost += *body.Cost
		}
	case *event.Reply:
		a.applyReply(body.Message)
		a.beginPhase(BetweenSteps, "working", e.Time)
	case *event.Call:
		a.startCall(*body, e.Time)
	case *event.Result:
		a.finishCall(body, e.Time)
	case *event.Change:
		a.addChange(*body)
	case *event.Todo:
		a.Todo = event.Listed(body.Items)
	case *event.Verify:
		a.startVerify(*body, e.Time)
	case *event.Verdict:
		a.finishVerify(*body, e.Time)
	case *event.Answer:
		a.applyAnswer(body)
	case *event.Notice:
		a.addNotice(body)
	case *event.Epoch:
		a.applyEpoch(body)
	}
}

func (a *Agent) addPrompt(p *event.Prompt) {
	content := newPrompt(p)
	content.queued = a.IsBusy() && a.Activity.Phase != Starting
	block := a.Add(content)
	if content.queued {
		a.queuedPrompts = append(a.queuedPrompts, block)
	}
}

func (a *Agent) unqueuePrompts() {
	for _, block := range a.queuedPrompts {
		block.Edit().(*prompt).queued = false
	}
	a.queuedPrompts = nil
}

func (a *Agent) applyRequest(request *event.Request, now time.Time) {
	if request.Purpose != "" {
		a.beginPhase(AwaitingModel, "summarising", now)
		return
	}
	a.Model = request.Model
	a.beginPhase(AwaitingModel, "waiting for the model", now)
	a.dropDraft()
	a.unqueuePrompts()
}

func (a *Agent) applyReply(message *event.Message) {
	if message.Tokens != 0 {
		a.ContextTokens = message.Tokens
	}
	a.dropDraft()
	text := strings.TrimSpace(message.Text())
	reasoning := reasoningOf(message)

	// The reasoning goes inside the group, so that a model that thinks before each call still gets one group.
	last, endsWithGroup := editLast[*callGroup](&a.View)
	if endsWithGroup && last.open && text == "" && len(message.Calls()) > 0 {
		last.addReasoning(reasoning)
		return
	}

	a.closeGroup()
	at := a.replyIndex()
	if text != "" {
		a.Answer = text
		a.insert(at, &prose{text: text})
	}
	if reasoning != "" {
		a.insert(at, &thinking{text: reasoning})
	}
}

func reasoningOf(message *event.Message) string {
	var paragraphs []string
	for _, part := range message.Parts {
		text := strings.TrimSpace(part.Text)
		if part.Kind == event.ReasoningPart && text != "" {
			paragraphs = append(paragraphs, text)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// replyIndex is where a reply's blocks go: before what the user has typed meanwhile, which the model has not seen.
func (a *Agent) replyIndex() int {
	if len(a.queuedPrompts) > 0 {
		if at := slices.Index(a.blocks, a.queuedPrompts[0]); at >= 0 {
			return at
		}
	}
	return len(a.blocks)
}

func (a *Agent) startCall(started event.Call, now time.Time) {
	group, endsWithGroup := editLast[*callGroup](&a.View)
	if !endsWithGroup || !group.open || len(group.calls) == maxGroupSize {
		a.closeGroup()
		group = &callGroup{open: true}
		a.openGroup = a.Add(group)
	}
	a.runningCall = &call{Call: started, started: now}
	group.calls = append(group.calls, a.runningCall)
	a.commandBlock = a.openGroup
	a.beginPhase(RunningCommand, report.Summary(&a.runningCall.Call), now)
}

func (a *Agent) finishCall(result *event.Result, now time.Time) {
	if a.runningCall == nil || a.runningCall.ID != result.ID {
		a.startCall(event.Call{Description: "a call that did not run"}, now)
	}
	a.commandBlock.invalidate()
	a.runningCall.result = result
	a.runningCall.took = now.Sub(a.runningCall.started)
	a.runningCall = nil
}

// closeGroup folds the group of calls that could still grow, if there is one.
func (a *Agent) closeGroup() {
	if group, ok := edit[*callGroup](a.openGroup); ok {
		group.open = false
		a.openGroup = nil
	}
}

func (a *Agent) addChange(change event.Change) {
	list, ok := editLast[*changeList](&a.View)
	if !ok {
		list = &changeList{}
		a.Add(list)
	}
	list.changes = append(list.changes, change)
}

func (a *Agent) startVerify(verify event.Verify, now time.Time) {
	a.beginPhase(RunningCommand, report.Verb(verify)+": "+verify.Command, now)
	if verify.Check {
		return // a check is shown only if it fails
	}
	a.closeGroup()
	a.verifyBlock = a.Add(&verification{Verdict: event.Verdict{Verify: verify}, running: true})
}

func (a *Agent) finishVerify(verdict event.Verdict, now time.Time) {
	finished := verification{Verdict: verdict, took: now.Sub(a.Activity.Since)}
	running := a.editRunningVerification()
	switch {
	case running != nil && running.Verify == verdict.Verify:
		*running = finished
	case verdict.Extra != "":
		return // it ran in the background, and the task's end says what came of it
	case verdict.Status != 0:
		a.Add(&finished)
	}
	a.beginPhase(BetweenSteps, "working", now)
}

// editRunningVerification returns the verify command that is running, to be changed, or else nil.
func (a *Agent) editRunningVerification() *verification {
	if a.verifyBlock == nil {
		return nil
	}
	shown, ok := a.verifyBlock.content.(*verification)
	if !ok || !shown.running {
		return nil
	}
	a.verifyBlock.invalidate()
	return shown
}

// ShowRecentOutput shows the last output of the command that the agent is running.
func (a *Agent) ShowRecentOutput(text string) {
	if a.runningCall != nil && a.runningCall.recentOutput != text {
		a.runningCall.recentOutput = text
		a.commandBlock.invalidate()
	}
	if running := a.editRunningVerification(); running != nil {
		running.Output = text
	}
}

func (a *Agent) applyAnswer(answer *event.Answer) {
	a.replyToParent = answer.Preview
	if a.Name != event.Root {
		a.Add(&childResult{name: a.Name, reply: answer.Preview})
	}
}

func (a *Agent) addNotice(notice *event.Notice) {
	if notice.Warning {
		a.Add(Warning(notice.Text))
	} else {
		a.Add(Notice(notice.Text))
	}
}

func (a *Agent) applyEpoch(epoch *event.Epoch) {
	switch epoch.Reason {
	case event.EpochClear:
		a.clear()
		a.ContextTokens = 0
		a.Answer = ""
		a.Add(Notice("the model has forgotten the conversation; its shell and your files are as they were"))
	case event.EpochCompaction:
		a.ContextTokens = 0
		summarised := newNotice("summarised earlier turns to make room")
		summarised.details = epoch.Words
		a.Add(summarised)
	}
}

func (a *Agent) endTask(end *event.End) {
	a.End = end
	a.BecomeIdle()
	if end.Value != nil {
		a.Answer = end.Result
		a.Add(&prose{text: end.Result})
	}
	switch {
	case end.Stop == event.StopInterrupted, end.Stop == event.StopCancelled:
		a.Add(Warning(string(end.Stop)))
	case end.Stop == event.StopNeedsReview:
		// The short report that follows gives the reason.
	case end.Error != "":
		a.Add(Problem(end.Error))
	}
}

// BecomeIdle says that nothing of the agent's is running any more.
func (a *Agent) BecomeIdle() {
	if a.editRunningVerification() != nil {
		a.Remove(a.verifyBlock)
		a.verifyBlock = nil
	}
	a.Activity.Phase = Idle
	a.draft.block = nil // the paragraphs of a reply that was cut short stay on screen
	a.closeGroup()
	a.unqueuePrompts()
}
