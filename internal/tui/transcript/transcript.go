// Package transcript folds a record into what the terminal shows: a view of
// blocks for each agent. Blocks are laid out only when they come on screen, so
// a frame costs the same however long the session is.
package transcript

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// A Transcript is a session, as far as its events have been applied.
type Transcript struct {
	Agents   []*Agent // each before its descendants, so the root is first
	Seq      int      // of the last event
	Total    event.Tally
	Run      event.Run
	Sandbox  event.Sandbox
	Planning bool
	Tasks    []string // the first prompt of each of the root's
	Denied   string   // the last command that the grant refused

	named   map[string]*Agent
	task    event.Tally
	banner  *Block
	refused map[string]bool // targets that the user has just said no to
}

// An Agent is one agent's view, and where it stands.
type Agent struct {
	View
	Name    string
	Model   string
	Todo    []event.Item
	Context int // tokens, as of its last reply
	Cost    float64
	Answer  string     // its last prose
	End     *event.End // nil if it has not ended its last task
	// Doing says what it has been waiting for Since when, and is empty when it has no task.
	Doing string
	Since time.Time

	written, thought strings.Builder // of the reply that is on its way
	prose            *Block          // that shows it
	group            *Block          // that is open for being under way
	call             *call           // that is running
	holder           *Block          // that holds it
	queued           []*Block        // prompts that the model has not been sent
	reply            string          // a child's to its parent
}

// New makes an empty transcript.
func New() *Transcript {
	root := &Agent{}
	return &Transcript{Agents: []*Agent{root}, named: map[string]*Agent{event.Root: root}, refused: map[string]bool{}}
}

// Load folds a whole record. What a rewind took back is not shown, but its cost counts.
func Load(events []event.Event) *Transcript {
	t := New()
	for _, e := range event.InEffect(events) {
		t.Apply(e)
	}
	t.Total = event.Tally{}
	for _, e := range events {
		if sandbox, ok := e.Data.(*event.Sandbox); ok {
			t.Sandbox = *sandbox
		}
		t.Total.Apply(e)
	}
	for _, a := range t.Agents {
		a.rest() // whatever was running when a process died is not running now
	}
	return t
}

// Root is the agent that talks to the user.
func (t *Transcript) Root() *Agent { return t.Agents[0] }

// Agent finds one by name, or gives nil.
func (t *Transcript) Agent(name string) *Agent { return t.named[name] }

// Apply takes the next event. One that it has had already is passed over.
func (t *Transcript) Apply(e event.Event) {
	if e.Seq <= t.Seq {
		return
	}
	t.Seq = e.Seq
	if spawn, ok := e.Data.(*event.Spawn); ok {
		t.spawn(e.Agent, spawn)
	}
	a := cmp.Or(t.named[e.Agent], t.Root())
	if _, begins := e.Data.(*event.Task); begins && a == t.Root() {
		t.task = event.Tally{}
		t.Tasks = append(t.Tasks, "")
	}
	t.Total.Apply(e)
	t.task.Apply(e)
	switch body := e.Data.(type) {
	case *event.Run:
		t.Run = *body
		t.Sandbox = event.Sandbox{}
		a.Model = body.Model
		if last, ok := lastOf[*banner](&a.View); ok && last.again {
			a.Remove(t.banner) // that run did nothing
		}
		t.banner = a.Add(&banner{run: *body, again: t.banner != nil})
	case *event.Sandbox:
		t.Sandbox = *body
		if t.banner != nil {
			t.banner.Change().(*banner).sandbox = body
		}
	case *event.Plan:
		t.Planning = body.On
		a.Add(Notice(map[bool]string{
			true:  "plan mode: nothing is written until you accept a plan",
			false: "plan mode is off",
		}[body.On]))
	case *event.Prompt:
		t.prompt(a, body)
	case *event.Decision:
		t.decision(a, body)
	case *event.End:
		t.end(a, body)
	default:
		a.apply(e)
	}
}

func (t *Transcript) spawn(name string, spawn *event.Spawn) {
	parent := cmp.Or(t.named[event.Parent(name)], t.Root())
	child := &Agent{Name: name, Model: spawn.Model, View: View{Hue: paint.Hue(name), detail: parent.detail}}
	at := slices.Index(t.Agents, parent) + 1
	for at < len(t.Agents) && (parent == t.Root() || strings.HasPrefix(t.Agents[at].Name, parent.Name+"/")) {
		at++
	}
	t.Agents = slices.Insert(t.Agents, at, child)
	t.named[name] = child
	burst, ok := lastOf[*started](&parent.View)
	if !ok {
		burst = &started{}
		parent.Add(burst)
	}
	burst.names = append(burst.names, name)
}

func (t *Transcript) prompt(a *Agent, p *event.Prompt) {
	switch p.From {
	case event.FromUser, event.FromParent:
		said := newPrompt(p)
		if n := len(t.Tasks); a == t.Root() && n > 0 && t.Tasks[n-1] == "" {
			t.Tasks[n-1] = said.text
		}
		block := a.Add(said)
		said.queued = a.Doing != "" && a.Doing != starting
		if said.queued {
			a.queued = append(a.queued, block)
		}
	case event.FromChild:
		a.Add(&note{mark: paint.Plain.Of(paint.MarkChild), text: p.Said()})
	case event.FromNudge:
		first, _, _ := strings.Cut(p.Said(), "\n")
		a.Add(Notice("to the model: " + first))
	}
}

func (t *Transcript) end(a *Agent, end *event.End) {
	a.End = end
	a.rest()
	if end.Value != nil {
		a.Answer = end.Result
		a.Add(&prose{end.Result})
	}
	if end.Stop == event.StopInterrupted || end.Stop == event.StopCancelled {
		a.Add(Warning(string(end.Stop)))
	} else if end.Error != "" {
		a.Add(Problem(end.Error))
	}
	if a == t.Root() {
		a.Add(&closing{report.Closing(&t.task)})
		return
	}
	parent := cmp.Or(t.named[event.Parent(a.Name)], t.Root())
	parent.Add(&childResult{name: a.Name, reply: a.reply, end: end}).Link = a.Name
}

const starting = "starting"

func (a *Agent) await(what string, since time.Time) {
	a.Doing = what
	a.Since = since
}

func (a *Agent) apply(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Task:
		a.End = nil
		a.reply = ""
		a.await(starting, e.Time)
	case *event.Request:
		if body.Purpose != "" {
			a.await("summarising", e.Time)
			break
		}
		a.Model = body.Model
		a.await("waiting for the model", e.Time)
		a.dropDraft()
		a.unqueue()
	case *event.Charge:
		if body.Cost != nil {
			a.Cost += *body.Cost
		}
	case *event.Reply:
		a.replied(body.Message)
		a.await("working", e.Time)
	case *event.Call:
		a.begin(&call{Call: *body, started: e.Time})
	case *event.Result:
		if a.call == nil || a.call.ID != body.ID {
			a.begin(&call{Call: event.Call{Description: "a call that did not run"}, started: e.Time})
		}
		a.holder.Change()
		a.call.result, a.call.took, a.call = body, e.Time.Sub(a.call.started), nil
	case *event.Change:
		files, ok := lastOf[*changes](&a.View)
		if !ok {
			files = &changes{}
			a.Add(files)
		}
		files.files = append(files.files, *body)
	case *event.Todo:
		a.Todo = event.Listed(body.Items)
	case *event.Verify:
		a.await(report.Verb(*body)+": "+body.Command, e.Time)
		if !body.Check {
			a.fold()
			a.holder = a.Add(&verdict{Verdict: event.Verdict{Verify: *body}, running: true})
		}
	case *event.Verdict:
		done := verdict{Verdict: *body, took: e.Time.Sub(a.Since)}
		if v, ok := a.holder.Change().(*verdict); ok && v.running {
			*v = done
		} else if body.Status != 0 {
			a.Add(&done)
		}
		a.await("working", e.Time)
	case *event.Answer:
		a.reply = body.Preview
		if a.Name != event.Root {
			a.Add(&childResult{name: a.Name, reply: body.Preview, end: &event.End{Stop: event.StopDone}})
		}
	case *event.Notice:
		if body.Warning {
			a.Add(Warning(body.Text))
		} else {
			a.Add(Notice(body.Text))
		}
	case *event.Epoch:
		if body.Reason == event.EpochClear {
			a.Clear()
			a.Context = 0
			a.Answer = ""
			a.Add(Notice("the model has forgotten the conversation; its shell and your files are as they were"))
		} else if body.Reason == event.EpochCompaction {
			a.Context = 0
			a.Add(&note{
				mark: paint.Faint.Of(paint.MarkNotice),
				ink:  paint.Faint,
				text: "summarised earlier turns to make room",
				more: body.Words,
			})
		}
	}
}

func (a *Agent) begin(c *call) {
	g := a.calls()
	g.calls = append(g.calls, c)
	a.call = c
	a.holder = a.group
	a.await(report.Summary(&c.Call), c.started)
}

// calls gives the group that the next call joins.
func (a *Agent) calls() *group {
	g, ok := lastOf[*group](&a.View)
	if !ok || !g.live || len(g.calls) == maxGroup {
		a.fold()
		g = &group{live: true}
		a.group = a.Add(g)
	}
	return g
}

// fold closes the group that was open for being under way.
func (a *Agent) fold() {
	if g, ok := a.group.Change().(*group); ok {
		g.live = false
		a.group = nil
	}
}

func (a *Agent) replied(m *event.Message) {
	var thought []string
	for _, part := range m.Parts {
		if part.Kind == event.ReasoningPart && strings.TrimSpace(part.Text) != "" {
			thought = append(thought, strings.TrimSpace(part.Text))
		}
	}
	text := strings.TrimSpace(m.Text())
	reasoning := strings.Join(thought, "\n\n")
	a.Context = cmp.Or(m.Tokens, a.Context)
	a.dropDraft()
	if g, ok := lastOf[*group](&a.View); ok && g.live && text == "" && len(m.Calls()) > 0 {
		g.think(reasoning) // so that a model that thinks before each call still gets one group
		return
	}
	a.fold()
	at := a.replyAt()
	if text != "" {
		a.Answer = text
		a.insert(at, &prose{text})
	}
	if reasoning != "" {
		a.insert(at, &thinking{reasoning})
	}
}

// replyAt is before what the user has typed meanwhile, which the model has not seen.
func (a *Agent) replyAt() int {
	if len(a.queued) > 0 {
		if at := slices.Index(a.blocks, a.queued[0]); at >= 0 {
			return at
		}
	}
	return len(a.blocks)
}

func (a *Agent) dropDraft() {
	a.Remove(a.prose)
	a.prose = nil
	a.written.Reset()
	a.thought.Reset()
}

func (a *Agent) unqueue() {
	for _, block := range a.queued {
		block.Change().(*prompt).queued = false
	}
	a.queued = nil
}

// rest is for when nothing of the agent's runs any more.
func (a *Agent) rest() {
	if v, ok := a.holder.Change().(*verdict); ok && v.running {
		a.Remove(a.holder)
	}
	a.Doing = ""
	a.prose = nil
	a.fold()
	a.unqueue()
}

// Rest says that work which is no task, and so has no end in the record, is over.
func (t *Transcript) Rest() { t.Root().rest() }

// Recall shows what a rewind had to say about files, which it takes back along with the rest.
func (t *Transcript) Recall(events []event.Event) {
	for _, e := range events {
		if _, ok := e.Data.(*event.Rewind); ok {
			return
		} else if _, ok := e.Data.(*event.Notice); ok {
			t.Root().apply(e)
		}
	}
}
