// Package agent is the loop: send the conversation, run the calls in the reply,
// record everything, and go round until the model makes no call and its work is
// verified. Children are the same loop. It shows nothing: front ends watch the record.
//
// All that an agent must remember is a fold over its events (fold.go), applied
// as each is written, so that a resumed agent is the one that stopped.
package agent

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Options are the parts that a session's agents are made of.
type Options struct {
	Log     *record.Log
	History []event.Event // to go on from
	System  string        // used unless History has one
	Opening func() string // news for the start of a conversation; may be nil

	Model    provider.Client // the root's
	Models   Models
	Search   bool
	CacheKey string
	Observe  func(agent string, e provider.Event) // hears replies being written; may be nil

	World     *guard.World
	Profile   func(ctx context.Context, name string) (grant.Spec, error)
	Profiles  []string
	Workspace *workspace.Workspace
	Define    func(*ral.Shell) // adds functions beside the workspace's; may be nil
	Env       []string
	Dir       string
	Project   string // may be empty
	Trees     string // where children's own copies of the project go
	// Prepare is called before each call, to wait for set-up that ran beside the first request.
	Prepare func(context.Context) error

	// Redact removes secrets from text. Screen makes text from outside safe to
	// put among the host's own.
	Redact, Screen func(string) string

	Verify, Check []string
	// Confirm asks the user whether to go ahead. Nil goes ahead.
	Confirm func(ctx context.Context, question string) bool

	MaxTurns int // of a task; 0 for no limit
	Parallel int // requests in flight
	Agents   int // children running at once
	// Patience is how long a model that has stopped is left asleep while its workers run.
	Patience time.Duration
	// Attended lets the root's task end while its workers run. The front end listens to Woken.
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
	root     *Agent
	requests chan struct{} // one entry for each in flight

	unverified atomic.Bool // the project may have changed since the verify commands last ran

	family  sync.Mutex // guards all that follows, and every agent's kin
	agents  map[string]*Agent
	running int
}

// An Agent is one conversation and its shell. Steer, Tell, Woken and Hold may be
// called at any time. The other methods may not overlap.
type Agent struct {
	*team
	name  string // its path from the root
	clock clock
	woken chan struct{}
	kin

	// A child that came from the record has none of these until it next runs.
	model provider.Client
	world *guard.World
	views *workspace.Caller
	shell *ral.Shell

	guestCalls int

	streams atomic.Pointer[outputs] // of the command that is running
	working sync.Mutex              // held while a call or a verification runs

	mu sync.Mutex // makes writing an event and folding it one step
	state
}

// New makes the root agent, and the children that History has. It writes nothing.
func New(opts Options) *Agent {
	t := &team{opts: opts, requests: make(chan struct{}, opts.Parallel), agents: map[string]*Agent{}}
	t.opts.History = nil
	a := t.add(event.Root, nil, nil)
	t.root = a
	a.model = opts.Model
	a.occupy(opts.World, nil)
	t.replay(opts.History)
	a.views.SetTasks(a.todo)
	return a
}

// occupy gives an agent its world, and a shell: a fork of from, or a new one.
func (a *Agent) occupy(w *guard.World, from *ral.Shell) {
	a.world = w
	a.views = a.opts.Workspace.NewCaller(standpoint{World: w, agent: a})
	go a.recordWrites(a.views.Writes())
	a.views.SetTasks(a.todo)
	settle := func(o *ral.Options) {
		a.views.Attach(o, standpoint{World: w, agent: a})
		o.Env = w.Env(a.opts.Env)
		o.OnWorkerDone = a.workerDone
	}
	if from != nil {
		a.shell = from.Fork(settle)
		return
	}
	options := ral.Options{Dir: a.opts.Dir}
	settle(&options)
	a.shell = ral.New(options)
	a.define(a.shell)
	a.shell.DefineSection("Agents", agentsFunction(a.opts.Profiles), transcriptFunction())
}

// freshShell is one at the root of the agent's files that the model has never touched.
func (a *Agent) freshShell() *ral.Shell {
	shell := ral.New(ral.Options{World: a.world, Dir: cmp.Or(a.files(), a.opts.Dir), Env: a.world.Env(a.opts.Env)})
	a.define(shell)
	return shell
}

func (t *team) define(shell *ral.Shell) {
	t.opts.Workspace.Define(shell)
	if t.opts.Define != nil {
		t.opts.Define(shell)
	}
}

// Close ends every agent's workers, and clears away children's trees that hold no work.
func (a *Agent) Close() {
	for _, child := range slices.Backward(a.kids()) {
		child.Close()
	}
	if a.shell != nil {
		a.shell.Close()
		a.clearTree()
	}
}

// Steer gives the agent more words of the user's, which join at its next step.
func (a *Agent) Steer(text string, images ...event.Part) {
	a.post(&event.Prompt{
		From:   event.FromUser,
		Text:   a.opts.Redact(strings.ToValidUTF8(text, "\uFFFD")),
		Images: images,
	})
}

// Tell gives the agent news from the host, which joins at its next step.
func (a *Agent) Tell(news string) { a.post(hostPrompt(event.FromNews, a.admit(news))) }

// Woken receives when words or news have arrived.
func (a *Agent) Woken() <-chan struct{} { return a.woken }

// Hold stops every agent's clock, as while the user is being asked something.
func (a *Agent) Hold() (release func()) {
	a.family.Lock()
	defer a.family.Unlock()
	var releases []func()
	for _, agent := range a.agents {
		releases = append(releases, agent.clock.hold())
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// post is append for any goroutine. If it fails, so does the agent's next event, which ends the task.
func (a *Agent) post(p *event.Prompt) {
	a.append(p)
	a.wake()
}

func (a *Agent) wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}

func (a *Agent) hasMail() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.talk.Waiting) > 0
}

func (a *Agent) recordWrites(writes iter.Seq[workspace.Write]) {
	for write := range writes {
		if rel, err := filepath.Rel(a.opts.Project, write.Path); err == nil && filepath.IsLocal(rel) {
			a.append(&event.Change{Path: filepath.ToSlash(rel), Diff: a.opts.Redact(write.Diff)})
		}
	}
}

// append is the only way that the agent's state changes, so the record can rebuild it.
func (a *Agent) append(body event.Body) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	e, err := a.opts.Log.Append(a.name, body)
	if err == nil {
		a.fold(e)
	}
	return err
}

// notify tells the user, and not the model.
func (a *Agent) notify(text string) error {
	return a.append(&event.Notice{Text: a.opts.Redact(text)})
}

// admit prepares text from outside for the model.
func (a *Agent) admit(text string) string {
	return a.opts.Screen(a.opts.Redact(strings.ToValidUTF8(text, "\uFFFD")))
}

// hostPrompt marks text as exarch's own. Screening keeps other text from doing the same.
func hostPrompt(from, text string) *event.Prompt {
	return &event.Prompt{From: from, Text: "<exarch>" + text + "</exarch>"}
}
