package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A job is work that has the agent to itself: a task, or a command such as /compact.
type job struct {
	what        string
	since       time.Time
	task        bool
	cancel      context.CancelFunc
	interrupted bool
}

// outgoing is what the user has sent, until the session has it.
type outgoing struct {
	text  string
	paths []string // that it mentions
	skill string   // that goes with it
}

func (m *model) submit() {
	text := strings.TrimSpace(m.editor.Text())
	draft := m.editor.Draft()
	if text == "" {
		if m.unfinished() {
			m.run(exarch.Message{})
		}
		return
	}
	switch name := strings.Fields(text)[0]; {
	case strings.HasPrefix(draft, "!"):
		if !m.runShell(text[1:]) {
			return
		}
	case strings.HasPrefix(draft, "/") && !strings.ContainsAny(name[1:], "/."): // or else it is a path
		if !m.runCommand(name[1:], strings.TrimSpace(text[len(name):])) {
			return
		}
	default:
		m.home()
		m.outbox = append(m.outbox, outgoing{text: text, paths: mentions(draft)})
	}
	m.editor.Set("")
	m.history.Add(text)
	file := m.historyFile()
	redact := m.setup.Redact
	m.spawn(func() func() {
		err := file.Append(redact(text))
		return func() { m.complain(err) }
	})
}

// advance hands the session the next thing in the outbox, if it can take it.
func (m *model) advance() {
	if len(m.outbox) == 0 || m.session == nil || m.composing || m.job != nil && (!m.job.task || m.job.interrupted) {
		return
	}
	s, next := m.session, m.outbox[0]
	m.outbox = m.outbox[1:]
	message := exarch.Message{Text: next.text, Files: next.paths, Skill: next.skill}
	if m.job == nil {
		m.run(message)
		return
	}
	m.composing = true
	m.spawn(func() func() {
		err := s.Steer(m.ctx, message)
		return func() {
			m.composing = false
			if err != nil {
				m.takeBack(message, err)
			}
			m.listen()
		}
	})
}

// takeBack returns a message that could not be sent to the editor.
func (m *model) takeBack(message exarch.Message, err error) {
	m.complain(err)
	m.editor.Set(strings.TrimSpace(message.Text + "\n" + m.editor.Text()))
}

// free reports whether a job can begin, and if not tells the user.
func (m *model) free() bool {
	if m.session == nil || m.job != nil || m.composing {
		m.hint = "not while it is working; esc interrupts"
		return false
	}
	return true
}

// begin runs a job. What it returns is called when it is over, unless it failed.
func (m *model) begin(what string, work func(context.Context, *exarch.Session) (then func(), err error)) {
	if !m.free() {
		return
	}
	m.stopListening()
	ctx, cancel := context.WithCancel(m.ctx)
	s := m.session
	watcher := m.watcher
	m.job = &job{what: what, since: time.Now(), cancel: cancel}
	m.spawn(func() func() {
		defer cancel()
		then, err := work(ctx, s)
		watcher.CatchUp(m.ctx)
		return func() {
			m.job = nil
			m.transcript.Rest()
			if errors.Is(err, context.Canceled) {
				m.say(transcript.Warning("interrupted"))
			} else if m.complain(err); err == nil && then != nil {
				then()
			}
			m.listen()
		}
	})
}

func (m *model) run(message exarch.Message) {
	if !m.free() {
		return
	}
	m.begin("starting", func(ctx context.Context, s *exarch.Session) (func(), error) {
		end, err := s.Run(ctx, message)
		if _, unsent := errors.AsType[exarch.MessageError](err); unsent {
			return func() { m.takeBack(message, err) }, nil
		}
		return func() { m.ended(end) }, err
	})
	m.job.task = true
}

func (m *model) ended(end *event.End) {
	switch {
	case end.Stop == event.StopInterrupted:
		return
	case end.Plan:
		m.offerPlan(true)
	case end.Stop == event.StopSpend:
		m.offerMore()
	}
	m.alert(cmp.Or(end.Error, end.Result, "Done."))
}

func (m *model) interrupt() {
	if m.command != nil {
		m.command.cancel()
	} else if m.job != nil {
		m.job.interrupted = true
		m.job.cancel()
	}
}

func (m *model) unfinished() bool {
	return m.session != nil && m.job == nil && m.session.Unfinished()
}

// listen has a worker that finishes between tasks set the agent going again.
func (m *model) listen() {
	if m.session == nil || m.job != nil || m.leaving {
		return
	}
	m.stopListening()
	s := m.session
	ctx, cancel := context.WithCancel(m.ctx)
	m.unlisten = cancel
	m.spawn(func() func() {
		wake, err := s.AwaitWork(ctx)
		return func() {
			if err != nil || ctx.Err() != nil || m.job != nil || m.composing || len(m.dialogs) > 0 {
				return
			}
			if wake == exarch.WorkerEnded {
				m.say(transcript.Notice("a worker has finished"))
			}
			m.run(exarch.Message{})
		}
	})
}

func (m *model) stopListening() {
	if m.unlisten != nil {
		m.unlisten()
		m.unlisten = nil
	}
}

func (m *model) showRecent() {
	if m.job != nil && m.job.task {
		m.viewed().ShowRecent(m.session.Recent(m.viewed().Name))
	}
	if m.command != nil {
		m.command.refresh()
	}
}

func (m *model) offerPlan(unbidden bool) {
	accept := func() {
		if !m.free() {
			return
		}
		m.begin("starting", func(ctx context.Context, s *exarch.Session) (func(), error) {
			end, err := s.AcceptPlan(ctx)
			return func() { m.ended(end) }, err
		})
		m.job.task = true
	}
	leave := func() {
		m.begin("leaving plan mode", func(ctx context.Context, s *exarch.Session) (func(), error) {
			return nil, s.SetPlanning(ctx, false)
		})
	}
	m.push(&dialog{title: "Accept the plan?", unbidden: unbidden, choices: []choice{
		{key: "y", label: "Yes, carry it out", do: accept},
		{key: "n", label: "No, keep planning"},
		{key: "l", label: "Leave plan mode, and do nothing", do: leave},
	}})
}

// offerMore offers to raise the limit under which least is left.
func (m *model) offerMore() {
	standings, err := m.session.Spend()
	m.complain(err)
	if err != nil {
		return
	}
	tight := slices.MinFunc(standings, func(a, b exarch.Standing) int { return cmp.Compare(a.Limit-a.Spent, b.Limit-b.Spent) })
	raised := max(2*tight.Limit, tight.Spent+1)
	m.push(&dialog{
		title:    "Spend more?",
		unbidden: true,
		body:     words(fmt.Sprintf("%s of the %s limit of %s is spent. /limit sets any other.", event.Dollars(tight.Spent), tight.Scope, event.Dollars(tight.Limit))),
		choices: []choice{{key: "n", label: "No, stop here"}, {
			key:   "y",
			label: "Yes, raise it to " + event.Dollars(raised) + " and go on",
			do: func() {
				m.setLimit(tight.Scope, raised)
				m.run(exarch.Message{})
			},
		}},
	})
}
