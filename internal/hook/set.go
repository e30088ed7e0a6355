package hook

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// maxInBackground is how many async hooks run at once. Others wait for their turn.
	maxInBackground = 8
	// closingGrace is how long those that are left get when the session ends.
	closingGrace = 5 * time.Second
	// slowHook is how long a hook runs before the user is told what is being waited for.
	slowHook = 5 * time.Second
)

// A Host runs hooks. A *guard.World is one.
type Host interface {
	world.World
	// RunAsUser runs a program outside the sandbox.
	RunAsUser(ctx context.Context, cmd world.Command) (world.Exit, error)
	// ConfirmEachTime asks a person.
	ConfirmEachTime(ctx context.Context, items ...world.Item) bool
}

// Options are what a session's hooks need.
type Options struct {
	Hooks []Hook
	// Host has the session's whole grant, so that a guard works for an agent whose own grant is narrower.
	Host    Host
	Env     []string
	Project string // where hooks run
	Home    string
	Session string // its id
	Resumed bool
	// Unignored drops the paths that git ignores, such as those of logs and of a build's output.
	Unignored func(paths []string) []string
	// Report tells the user.
	Report func(event.Body)
	// Redact takes the secrets out of a text.
	Redact func(string) string
}

// A Set is the hooks of one session. It is safe for concurrent use.
type Set struct {
	Options
	hooks      []compiled
	transcript transcript

	// lifetime ends the hooks that run in the background.
	lifetime   context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	turns      chan struct{}

	mu sync.Mutex
	// source says why the SessionStart hooks are due, or is "".
	source     string
	hasStarted bool
	isClosed   bool
	idle       *time.Timer
}

// compiled is a hook with its tests ready for use.
type compiled struct {
	Hook
	matches   func(name string) bool
	condition condition
}

// NewSet runs nothing. Each hook must have passed its Check.
func NewSet(options Options) *Set {
	s := &Set{Options: options, source: "startup", turns: make(chan struct{}, maxInBackground)}
	if options.Resumed {
		s.source = "resume"
	}
	s.lifetime, s.end = context.WithCancel(context.Background())
	for _, h := range options.Hooks {
		matches, _ := parseMatcher(h.Matcher)
		condition, _ := parseCondition(h.If)
		s.hooks = append(s.hooks, compiled{Hook: h, matches: matches, condition: condition})
	}
	return s
}

// An occasion is one time that an event happens.
type occasion struct {
	event Event
	// subject is what matchers are tried on, such as a tool's name. If it is empty, they are ignored.
	subject string
	use     *Use
	fields  map[string]any
	// project is the copy of the project that the hooks run in, if that is not the session's.
	project string
	// tell gives the model what an async hook has to say, later. It may be nil.
	tell func(news string)
}

// has reports whether any hook may run for an event and a subject.
func (s *Set) has(event Event, subject string) bool {
	return slices.ContainsFunc(s.hooks, func(c compiled) bool { return c.Event == event && c.matches(subject) })
}

// due returns the hooks that are to run, each command only once.
func (s *Set) due(o occasion) (hooks []Hook) {
	for _, c := range s.hooks {
		if c.Event != o.event || (o.subject != "" && !c.matches(o.subject)) {
			continue
		}
		if o.use != nil && !c.condition.holds(*o.use, s.projectOf(o), s.Home) {
			continue
		}
		isSame := func(other Hook) bool {
			return other.Line() == c.Line() && other.Async == c.Async && other.FailOpen == c.FailOpen
		}
		if !slices.ContainsFunc(hooks, isSame) {
			hooks = append(hooks, c.Hook)
		}
	}
	return hooks
}

// fire runs an occasion's hooks side by side, and returns the replies of those that are not async.
// It tells the user of their messages, and of failures that block nothing.
func (s *Set) fire(ctx context.Context, o occasion) []reply {
	var awaited []Hook
	for _, h := range s.due(o) {
		if h.Async || o.event == Notification {
			s.startInBackground(h, o)
		} else {
			awaited = append(awaited, h)
		}
	}
	replies := make([]reply, len(awaited))
	var running sync.WaitGroup
	for i, h := range awaited {
		running.Go(func() {
			slow := time.AfterFunc(slowHook, func() { s.Report(&event.Notice{Text: "waiting for " + h.String()}) })
			defer slow.Stop()
			replies[i] = s.run(ctx, h, o)
		})
	}
	running.Wait()
	for _, r := range replies {
		if r.failure != nil && r.objection() == "" && ctx.Err() == nil {
			s.warnf("%s failed: %v", r.hook, r.failure)
		}
		s.showMessage(r)
	}
	return replies
}

func (s *Set) startInBackground(h Hook, o occasion) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return
	}
	s.background.Go(func() {
		s.turns <- struct{}{}
		defer func() { <-s.turns }()
		r := s.run(s.lifetime, h, o)
		s.showMessage(r)
		switch {
		case r.failure != nil:
			s.warnf("%s failed: %v", h, r.failure)
		case r.blocks:
			s.warnf("%s", r.says(r.reason))
		case r.context != "" && o.tell != nil:
			o.tell(r.says(r.context))
		}
	})
}

func (s *Set) showMessage(r reply) {
	if r.message != "" {
		s.Report(&event.Notice{Text: r.says(r.message)})
	}
}

func (s *Set) warnf(format string, args ...any) {
	s.Report(&event.Notice{Text: fmt.Sprintf(format, args...), Warning: true})
}

// inform is fire for an event that cannot be blocked. It returns the hooks' context for the model.
func (s *Set) inform(ctx context.Context, o occasion) (news []string) {
	replies := s.fire(ctx, o)
	for _, r := range replies {
		if r.blocks || r.halts {
			s.warnf("%s", r.objection())
		}
	}
	return contexts(replies)
}

func contexts(replies []reply) (news []string) {
	for _, r := range replies {
		if r.context != "" {
			news = append(news, r.says(r.context))
		}
	}
	return news
}

// Close runs the SessionEnd hooks if the session did any work, and ends the hooks that still run.
func (s *Set) Close() error {
	s.stopIdling()
	s.mu.Lock()
	hasStarted := s.hasStarted
	s.mu.Unlock()
	if hasStarted {
		s.inform(s.lifetime, occasion{event: SessionEnd, subject: "other", fields: map[string]any{"reason": "other"}})
	}

	s.mu.Lock()
	s.isClosed = true
	s.mu.Unlock()
	grace := time.AfterFunc(closingGrace, s.end)
	defer grace.Stop()
	s.background.Wait()
	s.end()
	return nil
}
