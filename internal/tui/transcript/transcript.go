// Package transcript turns a session's events into what the terminal shows.
//
// A [Transcript] has an [Agent] for the main agent and for each sub-agent. Each of those has a [View], which is a
// list of blocks, and each [Block] has some [Content], such as a prompt or a group of calls, that can lay itself out.
// Blocks are laid out only when they come on screen, so a frame costs the same however long the session is.
package transcript

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// A Transcript is a session, as far as its events have been applied.
type Transcript struct {
	// Agents has each agent before its descendants, so the main one is first.
	Agents []*Agent
	// Total sums the whole session.
	Total event.Tally
	// Run and Sandbox are the settings that are in effect.
	Run      event.Run
	Sandbox  event.Sandbox
	Planning bool
	// TaskPrompts has the first prompt of each of the main agent's tasks. It is empty for one that had none.
	TaskPrompts []string
	// DeniedCommand is the last command that the grant refused.
	DeniedCommand string

	// place is for abbreviating paths.
	place  exarch.Place
	byName map[string]*Agent
	// task sums the main agent's last task.
	task  event.Tally
	brief report.Brief
	// banner is the last that was shown.
	banner *Block
	// isBackground says that the session is a background task's, which has a new run whenever somebody attaches.
	isBackground bool
	// declined has the targets that the user has just said no to, whose denials need not be shown as well.
	declined map[string]bool
}

// New returns an empty transcript.
func New(place exarch.Place) *Transcript {
	root := &Agent{}
	return &Transcript{
		Agents:   []*Agent{root},
		place:    place,
		byName:   map[string]*Agent{event.Root: root},
		declined: map[string]bool{},
	}
}

// Load returns the transcript of past events. What a rewind took back is not shown, but its cost counts.
func Load(place exarch.Place, events []event.Event) *Transcript {
	t := New(place)
	for _, e := range event.InEffect(events) {
		t.Apply(e)
	}

	t.Total = event.Tally{}
	for _, e := range events {
		t.Total.Apply(e)
		// A rewind may have taken back the event that says which sandbox is still in use.
		if sandbox, ok := e.Data.(*event.Sandbox); ok {
			t.Sandbox = *sandbox
		}
	}

	t.BecomeIdle()
	return t
}

// BecomeIdle is for when the session's process has died: whatever was running then is not running now.
func (t *Transcript) BecomeIdle() {
	for _, agent := range t.Agents {
		agent.BecomeIdle()
	}
}

// Root returns the main agent, which talks to the user.
func (t *Transcript) Root() *Agent { return t.Agents[0] }

// Children returns all agents but the main one.
func (t *Transcript) Children() []*Agent { return t.Agents[1:] }

// BusyChildren counts the sub-agents that have a task.
func (t *Transcript) BusyChildren() (count int) {
	for _, child := range t.Children() {
		if child.IsBusy() {
			count++
		}
	}
	return count
}

// Agent returns the agent that has this name, or nil.
func (t *Transcript) Agent(name string) *Agent { return t.byName[name] }

func (t *Transcript) agentOrRoot(name string) *Agent {
	if agent := t.byName[name]; agent != nil {
		return agent
	}
	return t.Root()
}

// Apply takes the session's next event, which may be a draft.
func (t *Transcript) Apply(e event.Event) {
	if draft, ok := e.Data.(*event.Draft); ok {
		if agent := t.byName[e.Agent]; agent != nil {
			agent.applyDraft(draft)
		}
		return
	}

	agent := t.agentOrRoot(e.Agent)
	if _, isTask := e.Data.(*event.Task); isTask && agent == t.Root() {
		t.task = event.Tally{}
		t.TaskPrompts = append(t.TaskPrompts, "")
	}
	t.Total.Apply(e)
	t.task.Apply(e)
	t.brief.Apply(e)

	switch body := e.Data.(type) {
	case *event.Session:
		t.isBackground = body.Purpose == event.PurposeTask
	case *event.Run:
		t.applyRun(body)
	case *event.Sandbox:
		t.applySandbox(body)
	case *event.Spawn:
		t.applySpawn(e.Agent, body)
	case *event.Plan:
		t.applyPlan(agent, body)
	case *event.Prompt:
		t.applyPrompt(agent, body)
	case *event.Decision:
		t.applyDecision(agent, body)
	case *event.End:
		t.applyEnd(agent, body)
	default:
		agent.apply(e)
	}
}

func (t *Transcript) applyRun(run *event.Run) {
	t.BecomeIdle()
	before := t.Run
	t.Run = *run
	t.Root().Model = run.Model
	hasSameTerms := run.Profile == before.Profile && slices.Equal(run.Verify, before.Verify)
	if !t.isBackground || t.banner == nil || !hasSameTerms {
		t.Sandbox = event.Sandbox{}
		t.addBanner()
	}
}

func (t *Transcript) addBanner() {
	root := t.Root()
	if last, ok := editLast[*banner](&root.View); ok && last.resumed {
		root.Remove(t.banner) // that run did nothing
	}
	t.banner = root.Add(&banner{run: t.Run, project: t.place.Abbreviate(t.Run.Project), resumed: t.banner != nil})
}

func (t *Transcript) applySandbox(sandbox *event.Sandbox) {
	before := t.Sandbox
	t.Sandbox = *sandbox
	hasChanged := before.Kind != sandbox.Kind || !slices.Equal(before.Gaps, sandbox.Gaps)
	if t.isBackground && before.Kind != "" && hasChanged {
		t.addBanner()
	}
	if shown, ok := edit[*banner](t.banner); ok {
		shown.sandbox = sandbox
	}
}

func (t *Transcript) applySpawn(name string, spawn *event.Spawn) {
	parent := t.agentOrRoot(event.Parent(name))
	child := &Agent{Name: name, Model: spawn.Model, View: View{hue: paint.Hue(name), detail: parent.detail}}
	t.byName[name] = child

	// The child goes after those of its parent's descendants that are there already.
	at := slices.Index(t.Agents, parent) + 1
	for at < len(t.Agents) && parent.isAncestorOf(t.Agents[at]) {
		at++
	}
	t.Agents = slices.Insert(t.Agents, at, child)

	started, ok := editLast[*startedChildren](&parent.View)
	if !ok {
		started = &startedChildren{}
		parent.Add(started)
	}
	started.names = append(started.names, name)
}

func (t *Transcript) applyPlan(agent *Agent, plan *event.Plan) {
	t.Planning = plan.On
	if plan.On {
		agent.Add(Notice("plan mode: nothing is written until you accept a plan"))
	} else {
		agent.Add(Notice("plan mode is off"))
	}
}

func (t *Transcript) applyPrompt(agent *Agent, p *event.Prompt) {
	switch p.From {
	case event.FromUser, event.FromParent:
		agent.addPrompt(p)
		last := len(t.TaskPrompts) - 1
		if agent == t.Root() && last >= 0 && t.TaskPrompts[last] == "" {
			t.TaskPrompts[last] = p.Said()
		}
	case event.FromChild:
		agent.Add(&note{mark: paint.Plain.Of(paint.MarkChild), text: p.Said()})
	case event.FromNudge:
		firstLine, _, _ := strings.Cut(p.Said(), "\n")
		agent.Add(Notice("to the model: " + firstLine))
	}
}

func (t *Transcript) applyEnd(agent *Agent, end *event.End) {
	agent.endTask(end)
	if agent == t.Root() {
		for _, p := range t.brief.Points() {
			agent.Add(Point(p))
		}
		agent.Add(&taskSummary{text: report.Closing(&t.task), needsReview: end.Stop == event.StopNeedsReview})
		return
	}
	parent := t.agentOrRoot(event.Parent(agent.Name))
	block := parent.Add(&childResult{name: agent.Name, reply: agent.replyToParent, end: end})
	block.Link = agent.Name
}

// ShowRewindNotices shows what a rewind said about files. It takes the events that the rewind recorded.
// Load leaves those notices out, since the rewind takes them back along with the rest.
func (t *Transcript) ShowRewindNotices(events []event.Event) {
	for _, e := range events {
		switch body := e.Data.(type) {
		case *event.Notice:
			t.Root().addNotice(body)
		case *event.Rewind:
			return
		}
	}
}
