// Package agent is the loop: send the conversation, run the calls in the reply, record everything,
// and go round until the model makes no call and its work is verified. Sub-agents run the same loop.
// It shows nothing: front ends follow the record.
//
// An [Agent] is made of parts that each own their state:
//
//   - its journal (journal.go) appends events and folds them into all that the agent must remember,
//     so a resumed agent is the one that stopped;
//   - its runner runs its programs, and owns its shell;
//   - its treeNode (family.go) is its place among the session's agents;
//   - a task (task.go) holds what lasts only for one request.
package agent

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/agentkind"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/verdict"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Options are the parts that a session's agents are made of.
type Options struct {
	Runner  runner.Options
	History []event.Event // to go on from
	System  string        // used unless History has one
	// Opening returns news for the start of a conversation, or "".
	Opening func() string

	// Model returns the root's model. It is asked at the start of each task.
	Model    func() provider.Client
	Models   Models
	Search   bool
	CacheKey string
	// AfterRequest starts work that can run while the model thinks.
	AfterRequest func()
	// BeforeReply waits for whatever the user should learn before anything that a model says.
	BeforeReply func()

	World    *guard.World
	Profile  func(ctx context.Context, name string) (grant.Spec, error)
	Profiles []string
	Kinds    agentkind.Kinds
	// HasToolLists says that a prompt may come with Tools.
	HasToolLists bool
	Trees        string   // where children's own copies of the project go
	Setup        []string // the user's commands for a new copy
	// DiscardTrees removes some of those copies.
	DiscardTrees func(trees []string)

	Verdict verdict.Options
	// CheckResult, unless it is nil, says how the JSON of the root's result fails to fit what the user wants.
	CheckResult func(encoded []byte) error
	// Confirm asks the user whether to go ahead. If it is nil, the answer is yes.
	Confirm func(ctx context.Context, question string) bool

	MaxTurns int // of a task; 0 for no limit
	Parallel int // requests in flight
	Agents   int // children running at once
	// Patience is how long a model that has stopped is left asleep while its workers run.
	Patience time.Duration
	// Attended lets the root's task end while its workers run. The front end then calls AwaitWork.
	Attended bool
}

// Models finds the models other than the root's.
type Models interface {
	HasRole(role string) bool
	Role(ctx context.Context, role string) (provider.Client, error)
	Named(ctx context.Context, name string) (provider.Client, error)
}

// A team is what a session's agents share.
type team struct {
	opts     Options
	log      *record.Log
	requests chan struct{} // has one entry for each request in flight
	// callSlots are for the children's calls.
	callSlots runner.Slots
	project   projectState
	family    family
	judge     *verdict.Judge
}

// An Agent is one conversation and its shell. Run, Resume, Compact, Clear, Close and the methods
// that change plan mode may not overlap. The others may be called at any time.
type Agent struct {
	name    string // its path from the root
	team    *team
	journal *journal
	node    *treeNode
	// A child that came from the record has no model, and its runner no shell, until it next runs.
	runner *runner.Runner
	model  provider.Client
	env    []string // what its programs inherit, which differs in a tree of its own
}

// New makes the root agent, and the children that History has. It writes nothing.
func New(opts Options) *Agent {
	t := &team{opts: opts, log: opts.Runner.Log, requests: make(chan struct{}, opts.Parallel)}
	t.callSlots = runner.NewSlots()
	t.opts.History = nil
	t.family.agents = map[string]*Agent{}
	t.family.limit = opts.Agents

	root := t.addAgent(event.Root, nil, nil)
	t.judge = verdict.New(opts.Verdict, root.runner)
	t.replay(opts.History)
	root.env = opts.Runner.Env
	root.startRunner(root.underUsersCommand(opts.World), nil)
	return root
}

// addAgent puts an agent in the tree. Unless nothing runs yet, the caller holds the family's lock and the
// lock of the parent's journal.
func (t *team) addAgent(name string, parent *Agent, spawn *event.Spawn) *Agent {
	a := &Agent{name: name, team: t, journal: newJournal(name, t.log, &t.project)}
	a.node = &treeNode{family: &t.family, agent: a, parent: parent, spawn: spawn}
	a.runner = runner.New(t.opts.Runner, a.journal)
	t.family.agents[name] = a
	if parent != nil {
		a.journal.state = parent.journal.state.child(spawn)
		parent.node.addChild(a)
	}
	return a
}

// replay folds the events of earlier runs, and makes the children that they started.
func (t *team) replay(history []event.Event) {
	for _, e := range history {
		spawn, isSpawn := e.Data.(*event.Spawn)
		if parent := t.family.agents[event.Parent(e.Agent)]; isSpawn && parent != nil {
			t.addAgent(e.Agent, parent, spawn)
		} else if a := t.family.agents[e.Agent]; a != nil {
			a.journal.apply(e)
		}
	}
}

// startRunner gives the agent its world, and a shell: a fork of parentShell, or else a new one.
func (a *Agent) startRunner(w *guard.World, parentShell *ral.Shell) {
	now := a.journal.now()
	root := cmp.Or(a.node.files(), a.team.opts.Runner.Dir)
	if !a.isRoot() {
		w = underKind(w, a.node.spawn.Tools, root)
	}
	w.OnStop(func(news string) { a.TellAgent(a.name, news) })
	// The root never waits behind its children, so that it can always cancel them.
	var slots runner.Slots
	if parentShell != nil {
		slots = a.team.callSlots
	}
	a.runner.Start(runner.Start{
		World:    w,
		Acting:   caller{World: w, agent: a},
		Root:     root,
		Identity: a.identity(root),
		Env:      a.env,
		Parent:   parentShell,
		Slots:    slots,
		Todo:     now.todo,
		Snapshot: now.snapshot,
	})
	if parentShell == nil {
		a.runner.Shell().DefineSection("Agents", agentsFunction(a.team.opts.Profiles), transcriptFunction())
		a.runner.Shell().DefineSection("Tests", verifyFunction(), baselineFunction())
	}
}

func (a *Agent) isRoot() bool { return a.node.parent == nil }

// Close ends every agent's workers, and clears away children's trees that hold no work.
func (a *Agent) Close() {
	// Each worker's programs get a moment to clean up, and those moments must not add up.
	var closing sync.WaitGroup
	for _, agent := range a.team.family.all() {
		if agent.runner.Started() {
			closing.Go(agent.runner.Shell().Close)
		}
	}
	closing.Wait()
	a.team.judge.Close()
	a.team.clearTrees()
}

// Steer gives the agent more words of the user's, which join at its next step.
func (a *Agent) Steer(prompt *event.Prompt) error { return a.journal.post(prompt) }

// Tell gives the agent news from the host, which joins at its next step.
func (a *Agent) Tell(news string) { a.journal.Tell(news) }

// HasUnsentWork reports whether the user has said something that the model has not been sent.
func (a *Agent) HasUnsentWork() bool { return a.journal.now().talk.HasUnsentWork() }

// Unfinished reports whether the last task has more to do without a new prompt.
func (a *Agent) Unfinished() bool {
	now := a.journal.now()
	return len(now.talk.Said) > 0 && !now.endedWell()
}

// AwaitWork waits until the last task has ended well, and since then a worker has ended or the user has spoken.
func (a *Agent) AwaitWork(ctx context.Context) error {
	for {
		changed := a.journal.changed()
		if a.journal.hasNewWork() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Clear has the model forget the conversation. Its shell stays as it is.
func (a *Agent) Clear() error {
	if err := a.journal.closeCalls(); err != nil {
		return err
	}
	if err := a.beginEpoch(&event.Epoch{Reason: event.EpochClear}); err != nil {
		return err
	}
	a.team.opts.Runner.Hooks.Cleared()
	if a.Planning() {
		a.Tell(planNews)
	}
	return nil
}

// beginEpoch edits the conversation, after which the model may have lost instructions that it was given.
func (a *Agent) beginEpoch(epoch *event.Epoch) error {
	a.runner.ForgetInstructions()
	return a.journal.Record(epoch)
}

// PauseClocks stops the timeout of every agent's call, as while the user is being asked something.
func (a *Agent) PauseClocks() (resume func()) {
	var resumes []func()
	for _, agent := range a.team.family.all() {
		resumes = append(resumes, agent.runner.Clock.Pause())
	}
	return func() {
		for _, resume := range resumes {
			resume()
		}
	}
}

// Recent returns the last output of the command that the named agent is running, or "" if it runs none.
func (a *Agent) Recent(name string) string {
	agent := a.team.family.find(name)
	if agent == nil {
		return ""
	}
	return agent.runner.Recent()
}

// Excerpt makes the user's input fit for the model. Of a long one, it gives both ends and says where the rest is.
func (a *Agent) Excerpt(input io.Reader) string { return a.runner.Excerpt(input) }
