// Package session builds a session from flags, config and trust. It is the only
// place that wires the parts together, so every front end gets the same ones.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Flags are the user's choices for one run.
type Flags struct {
	Trust      bool
	Model      route.Flags
	Search     bool
	Edit       string // "hash" or "replace": the kind of edit that the prompt teaches first
	Authority  policy.Flags
	Verify     []string // replaces every other source of verify commands
	NoVerify   bool
	NoUndo     bool
	MaxCost    *float64
	MaxTurns   int
	SystemText string // added to the system prompt

	Resume           bool
	ResumeID         string // empty for the project's newest session that is not running
	Branch           bool   // resume a copy
	Plan, AcceptPlan bool
	Worktree         bool
}

// Options are the flags, and what a front end supplies.
type Options struct {
	Flags
	Place   Place
	Env     *secret.Env
	Version string
	ID      string          // of a new session; if empty, one is made
	Servers []config.Server // MCP servers that the front end brings; the user's config wins over them

	Watch   record.Watcher                       // sees this run's events
	Observe func(agent string, e provider.Event) // may be nil
	Recall  func([]event.Event)                  // is given the earlier ones, which it must not change; may be nil
	// Both are nil when headless.
	Asker   world.Asker
	Confirm func(ctx context.Context, question string) bool
	// WholeTasks is for a front end that can ask, but can show nothing between tasks, so a task waits for its workers.
	WholeTasks bool
}

const (
	// Headless, nothing else would ever stop a model that costs nothing.
	unpricedTurns = 500
	// A model that stops while its workers run is woken by the first to finish, or after this long.
	workerPatience = time.Minute
)

// A Session is a project, a grant, a record and the agent that works in them.
type Session struct {
	ID    string
	Agent *agent.Agent // Rewind replaces it

	opts       Options
	place      Place // where the work is done: opts.Place, or a worktree of it
	past       past
	config     *config.Config
	router     *route.Router
	model      provider.Client
	authority  *policy.Authority
	governor   *budget.Governor
	workspace  *workspace.Workspace
	abilities  *abilities
	history    history
	hidden     func(context.Context) error // waits until the project's secrets are known
	worked     atomic.Bool                 // it has been given a task
	announcing sync.WaitGroup              // the sandbox's level

	mu    sync.Mutex
	log   *record.Log
	early []event.Body // reported before the record was open
}

// Open starts or resumes a session. Before trust is settled it evaluates nothing from
// the project and opens no connection; without it, the error is an *UntrustedError.
func Open(ctx context.Context, opts Options) (_ *Session, err error) {
	s := &Session{ID: cmp.Or(opts.ID, record.NewID()), opts: opts, place: opts.Place}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	standing, err := opts.Place.standing(opts.Trust)
	if err != nil {
		return nil, err
	}
	if opts.Resume {
		if err := s.openPast(); err != nil {
			return nil, err
		}
	}
	// The router comes first, because it takes its keys out of the environment.
	s.router, err = s.configure(ctx, standing)
	if err != nil {
		return nil, err
	}
	s.model, err = s.router.Main(ctx)
	if err != nil {
		return nil, ModelError{err}
	}
	if m := s.model.Model(); opts.MaxCost != nil && m.Price == nil {
		s.warnf("%s has no known price, so --max-cost cannot stop it; give it one under `models` in your config", m.Name())
	}
	if m := s.model.Model(); opts.Search && !m.Searches {
		s.warnf("%s cannot search the web, so --search does nothing", m.Name())
	}
	if opts.Worktree {
		if err := s.enterWorktree(ctx, standing.Level); err != nil {
			return nil, err
		}
	}
	s.addServers()
	s.abilities = newAbilities(abilityOptions{
		place:   s.place,
		config:  s.config,
		router:  s.router,
		env:     opts.Env,
		trust:   standing.Level,
		version: opts.Version,
		offline: opts.Model.Offline,
		warn:    func(text string) { s.warnf("%s", text) },
	})
	authority := s.authorityOptions(standing.Level)
	authority.Flags = s.abilities.widen(authority.Flags)
	s.authority, err = policy.Open(ctx, authority)
	if err != nil {
		return nil, err
	}
	s.abilities.env = s.authority.Env
	s.abilities.confirm = s.authority.World.Confirm
	s.openWorkspace()
	if err := s.checkCommands(ctx); err != nil {
		return nil, err
	}
	s.governor = budget.New(budget.Options{
		Limits: s.config.Limits.Spend,
		Dir:    filepath.Join(s.place.State, "spend"),
		Spent:  s.past.spent,
		Warn:   s.warnOfSpend,
	})
	s.hidden = s.hideDotenvSecrets()
	agentOptions := s.agentOptions(ctx)
	if err := s.recordRun(standing.Level); err != nil {
		return nil, err
	}
	return s, s.startAgent(ctx, agentOptions)
}

func (s *Session) authorityOptions(level trust.Level) policy.Options {
	flags := s.opts.Authority
	flags.Offline = flags.Offline || s.opts.Model.Offline
	flags.AllowHosts = slices.Concat(flags.AllowHosts, s.config.Hosts)
	flags.PassEnv = slices.Concat(flags.PassEnv, s.config.PassEnv)
	options := policy.Options{
		Flags:    flags,
		Settings: s.config.Sandbox,
		Dir:      s.place.Dir,
		ReadOnly: level == trust.ReadOnly,
		Before:   s.past.terms(),
		Report:   s.decided,
		Vet:      s.vet,
		Getenv:   s.opts.Env.Get,
		Env:      unattended(s.opts.Env.Child(flags.PassEnv)),
		Withheld: s.opts.Env.Withheld(flags.PassEnv),
	}
	if s.opts.Asker != nil {
		options.Asker = patientAsker{s}
	}
	return options
}

// A patientAsker keeps the user's thinking time off the calls' clocks.
type patientAsker struct{ *Session }

func (p patientAsker) Ask(ctx context.Context, q world.Question) world.Answer {
	if p.Agent != nil {
		defer p.Agent.Hold()()
	}
	return p.opts.Asker.Ask(ctx, q)
}

// define adds what every shell of the session has beside the workspace's functions.
func (s *Session) define(shell *ral.Shell) {
	shell.Define(policy.FetchFunction())
	if s.abilities != nil {
		s.abilities.define(shell)
	}
}

// checkCommands finds a verify command that could never run now, not after the work is paid for.
func (s *Session) checkCommands(ctx context.Context) error {
	for _, command := range slices.Concat(s.config.Verify, s.config.Check) {
		shell := ral.New(ral.Options{World: s.authority.World, Dir: s.place.Root(), Env: s.authority.Env})
		s.workspace.Define(shell)
		s.define(shell)
		err := shell.Check(ctx, "verify.ral", command)
		shell.Close()
		if err != nil {
			return fmt.Errorf("%w\nVerify and check commands are ral; for sh's syntax, write sh -c '…'", err)
		}
	}
	return nil
}

// shellOptions are the options that an agent needs even with no model.
func (s *Session) shellOptions() agent.Options {
	return agent.Options{
		World:     s.authority.World,
		Workspace: s.workspace,
		Define:    s.define,
		Env:       s.authority.Env,
		Dir:       s.place.Dir,
		Project:   s.place.Project,
		Prepare:   s.prepare,
		Redact:    s.redact,
		Screen:    s.screen,
	}
}

func (s *Session) agentOptions(ctx context.Context) agent.Options {
	options := s.shellOptions()
	options.System = s.systemPrompt(ctx)
	options.Opening = s.opening
	options.Model = s.model
	options.Models = s.router
	options.Search = s.opts.Search
	options.CacheKey = s.ID
	options.Observe = s.observe
	options.Profile = s.authority.Profile
	options.Profiles = policy.Profiles()
	options.Trees = filepath.Join(s.authority.BuildCache(), "trees", s.ID)
	options.Verify = s.config.Verify
	options.Check = s.config.Check
	options.Confirm = s.opts.Confirm
	options.MaxTurns = s.opts.MaxTurns
	options.Parallel = s.config.Limits.Parallel
	options.Agents = s.config.Limits.Agents
	options.Patience = workerPatience
	options.Attended = s.opts.Asker != nil && !s.opts.WholeTasks
	if s.opts.Asker == nil && options.MaxTurns == 0 && !s.model.Model().Metered() {
		options.MaxTurns = unpricedTurns
	}
	return options
}

func (s *Session) startAgent(ctx context.Context, options agent.Options) error {
	options.Log = s.log
	options.History = record.InEffect(s.past.events)
	s.Agent = agent.New(options)
	s.past.events = nil
	if s.opts.Resume {
		if err := s.resumeAgent(ctx); err != nil {
			return err
		}
	}
	if s.opts.AcceptPlan && !s.Agent.Planning() {
		return errors.New("the session is not in plan mode, so there is no plan to accept")
	}
	if s.opts.Plan || s.opts.AcceptPlan {
		return s.Agent.SetPlanning(s.opts.Plan)
	}
	return nil
}

func (s *Session) setting() agent.Setting {
	return agent.Setting{
		Project:   s.place.Project,
		Dir:       s.place.Dir,
		Date:      time.Now(),
		Authority: s.authority.Describe(),
		Verify:    s.config.Verify,
	}
}

func (s *Session) systemPrompt(ctx context.Context) string {
	setting := s.setting()
	setting.EditByHash = s.opts.Edit == "hash"
	prompt := agent.SystemPrompt(setting)
	if s.opts.SystemText != "" {
		prompt += "\n" + s.opts.SystemText
	}
	return s.redact(prompt) + s.screen(s.redact(s.abilities.prompt())) + s.instructions(ctx)
}

// ErrFinished is for a resumed session that is given nothing new to do.
var ErrFinished = errors.New("the session has no unfinished task; say what to do next with --prompt")

// Run works on one task, under a spending limit of its own. input, if there is any,
// is attached as data. With no prompt, the last task goes on.
func (s *Session) Run(ctx context.Context, prompt string, input io.Reader) (*event.End, error) {
	return s.run(ctx, Message{Text: prompt}, input)
}

// Send is Run for a message that Compose has made.
func (s *Session) Send(ctx context.Context, message Message) (*event.End, error) {
	return s.run(ctx, message, nil)
}

func (s *Session) run(ctx context.Context, message Message, input io.Reader) (*event.End, error) {
	prompt := message.Text
	s.worked.Store(true)
	if prompt == "" && s.opts.Asker == nil && !s.opts.AcceptPlan && !s.Agent.Unfinished() {
		return nil, ErrFinished
	}
	checkpoint, err := s.beginCheckpoint(cmp.Or(prompt, "(the last task, continued)"))
	if err != nil {
		return nil, err
	}
	if input != nil {
		prompt += s.Agent.Attachment("stdin", input)
	}
	defer s.checkHistory()
	return s.Agent.Run(ctx, agent.Request{
		Prompt:     prompt,
		Images:     message.Images,
		Account:    s.governor.StartTask(),
		Checkpoint: checkpoint,
	})
}

// History reads back every event, those of earlier runs included.
func (s *Session) History() ([]event.Event, error) { return s.log.Events() }

// Close ends every program that the session started, and finishes its record.
func (s *Session) Close() (err error) {
	s.announcing.Wait()
	if s.Agent != nil {
		s.Agent.Close()
	}
	err = s.abilities.close()
	if s.workspace != nil {
		err = errors.Join(err, s.workspace.Close(), s.history.close())
	}
	if s.authority != nil {
		err = errors.Join(err, s.authority.Close())
	}
	if s.governor != nil {
		err = errors.Join(err, s.governor.Close())
	}
	if s.log != nil {
		err = errors.Join(err, s.log.Close())
	}
	return errors.Join(err, s.abandonPast())
}
