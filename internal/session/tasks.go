package session

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/policy"
)

const (
	// unpricedTurns limits a headless task on a model that costs nothing, which nothing else would ever stop.
	unpricedTurns = 500
	// workerPatience is how long a model that has stopped is left asleep while its workers run.
	workerPatience = time.Minute
)

var (
	// ErrFinished is for a session that is given nothing new to do.
	ErrFinished = errors.New("the session has no unfinished task; say what to do next with --prompt")
	// ErrNoPlan is for accepting a plan outside plan mode.
	ErrNoPlan = errors.New("the session is not in plan mode, so there is no plan to accept")
)

// Tasks owns a session's root agent, and gives it its work. Steer, Agent, Workers and
// StopWorkers may be called at any time. Calls of the other methods may not overlap.
type Tasks struct {
	session *Session
	root    atomic.Pointer[agent.Agent] // Rewind replaces it
	worked  atomic.Bool                 // whether this run has had a task
	// accepted says that the user has accepted a plan, which is work enough for a task with no prompt.
	accepted bool
	// isAfresh is set by JudgeAfresh until the next task.
	isAfresh  bool
	workerIDs workerIDs
}

// Agent returns the root agent as it is now.
func (t *Tasks) Agent() *agent.Agent { return t.root.Load() }

// start makes the root agent, and brings back its shell if the session is resumed.
func (t *Tasks) start(ctx context.Context, past past) error {
	setup := t.session.setup
	t.newAgent(ctx, past.events)
	if setup.Resume {
		moved := ""
		if past.run != nil && past.run.Project != t.session.Place.Project {
			moved = past.run.Project
		}
		if err := t.resumeAgent(ctx, moved); err != nil {
			return err
		}
	}
	if setup.AcceptPlan {
		return t.AcceptPlan()
	}
	if setup.Plan {
		return t.Agent().EnterPlanMode()
	}
	return nil
}

func (t *Tasks) newAgent(ctx context.Context, history []event.Event) {
	s := t.session
	options := agent.Options{
		Runner:       s.runnerOptions(s.setup.library(s.Files.workspace, s.extensions)),
		History:      event.InEffect(history),
		System:       s.systemPrompt(ctx),
		Opening:      s.Files.opening,
		Model:        s.Models.client,
		Models:       s.Models.Router,
		Search:       s.setup.Search,
		CacheKey:     s.ID,
		AfterRequest: s.Files.startBackups,
		BeforeReply:  s.announcing.Wait,
		World:        s.Authority.World,
		Profile:      s.Authority.Profile,
		Profiles:     policy.Profiles(),
		Kinds:        s.extensions.kinds,
		HasToolLists: s.extensions.skills.HasToolLists(),
		Trees:        s.trees(),
		Setup:        s.settings.Setup,
		DiscardTrees: s.discardTrees,
		Verdict:      s.verdictOptions(),
		Confirm:      s.setup.Confirm,
		MaxTurns:     s.setup.MaxTurns,
		Parallel:     s.settings.Limits.Parallel,
		Agents:       s.settings.Limits.Agents,
		Patience:     workerPatience,
		Attended:     s.setup.Asker != nil && !s.setup.WholeTasks,
	}
	options.Runner.Hooks = s.hooks
	if s.setup.Schema != nil {
		options.CheckResult = s.setup.Schema.Check
	}
	isUnattended := s.setup.Asker == nil || s.setup.Task != nil
	if isUnattended && options.MaxTurns == 0 && !s.Models.Current().Metered() {
		options.MaxTurns = unpricedTurns
	}
	t.root.Store(agent.New(options))
}

// resumeAgent tells the model where it now is. moved is the project's old root, if it has a new one.
func (t *Tasks) resumeAgent(ctx context.Context, moved string) error {
	s := t.session
	news := "The session has been resumed. Your bindings are back, and your scratch directory is new.\n" +
		s.setting().String() + s.setup.System + s.setup.functionsPrompt() + s.extensions.prompt()
	return t.Agent().Resume(ctx, strings.TrimSpace(news), moved)
}

// pauseClocks stops the timeouts of all running calls until resume is called.
func (t *Tasks) pauseClocks() (resume func()) {
	root := t.Agent()
	if root == nil {
		return func() {}
	}
	return root.PauseClocks()
}

// Run works on one task, under a spending limit of its own. With an empty message, the last task goes on.
func (t *Tasks) Run(ctx context.Context, message Message) (*event.End, error) {
	composer := t.session.composer()
	prompt, err := composer.compose(ctx, message)
	if err != nil {
		return nil, err
	}
	root := t.Agent()
	hasWork := prompt != nil || t.accepted || root.Unfinished() || root.HasUnsentWork()
	if !hasWork && t.session.setup.Asker == nil {
		return nil, ErrFinished
	}
	if err := t.admit(ctx, prompt); err != nil {
		return nil, err
	}
	t.accepted = false
	defer t.awaitUser()

	end, err := t.runOne(ctx, agent.Request{Prompt: prompt, Complete: composer.complete})
	// A message that came just as the task ended starts another.
	for err == nil && end.Stop.IsFinished() && root.HasUnsentWork() {
		end, err = t.runOne(ctx, agent.Request{})
	}
	return end, err
}

func (t *Tasks) runOne(ctx context.Context, request agent.Request) (*event.End, error) {
	files := t.session.Files
	t.worked.Store(true)
	var title string
	if request.Prompt != nil {
		title = request.Prompt.Said()
	}
	checkpoint, err := files.beginTask(cmp.Or(title, "(the last task, continued)"))
	if err != nil {
		return nil, err
	}
	defer files.checkHistory()
	request.Checkpoint = checkpoint
	request.Account = t.session.Spending.governor.StartTask()
	// All the work of a background task lands together, so it is judged together.
	request.Extends = t.session.setup.Task != nil && !t.isAfresh
	t.isAfresh = false
	return t.Agent().Run(ctx, request)
}

// JudgeAfresh is for a background task whose copy has taken in the user's changes. Its next verdicts compare with the
// copy as it is now, since those changes would otherwise be taken for the agent's.
func (t *Tasks) JudgeAfresh() { t.isAfresh = true }

// Steer gives the agent more words of the user's, which it reads at its next step.
func (t *Tasks) Steer(ctx context.Context, message Message) error {
	composer := t.session.composer()
	prompt, err := composer.compose(ctx, message)
	if err != nil || prompt == nil {
		return err
	}
	if err := t.admit(ctx, prompt); err != nil {
		return err
	}
	if composer.complete != nil {
		// Beside a running task, undo could not tell whose a snippet's changes were.
		const mayWrite = false
		w, err := t.Agent().SnippetWorld(mayWrite)
		if err != nil {
			return err
		}
		composer.complete(ctx, w)
	}
	return t.Agent().Steer(prompt)
}

// CheckMessage returns the error that attaching a message's files would give now. It may be called at any time.
func (t *Tasks) CheckMessage(ctx context.Context, message Message) error {
	_, err := t.session.composer().compose(ctx, message)
	return err
}

// AcceptPlan leaves plan mode, and tells the model to carry its plan out when it next runs.
func (t *Tasks) AcceptPlan() error {
	if !t.Agent().Planning() {
		return ErrNoPlan
	}
	t.accepted = true
	return t.Agent().AcceptPlan()
}

// Compact summarises the conversation now.
func (t *Tasks) Compact(ctx context.Context) error {
	return t.Agent().Compact(ctx, t.session.Spending.governor.StartTask())
}

func (t *Tasks) close() error {
	if root := t.Agent(); root != nil {
		root.Close()
	}
	return nil
}
