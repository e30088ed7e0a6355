package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// open leaves the present session, if there is one, for another. If that cannot
// be opened, it goes back to the one that fallback names, or else gives up.
func (m *model) open(flags exarch.Options, fallback *exarch.Options) {
	m.openThen(flags, fallback, nil)
}

func (m *model) openThen(flags exarch.Options, fallback *exarch.Options, then func()) {
	m.stopListening()
	if m.closing != nil {
		m.closing()
	}
	old := m.session
	oldWatcher := m.watcher
	opts := flags
	opts.Asker = m
	opts.Confirm = m.confirm
	m.session = nil
	m.completion = completion{}
	m.spawn(func() func() {
		var leaveErr error
		if old != nil {
			oldWatcher.Stop()
			leaveErr = old.Leave()
		}
		setup, err := exarch.Resolve(m.ctx, opts)
		var s *exarch.Session
		if err == nil {
			s, err = setup.Open(m.ctx)
		}
		if err != nil {
			return func() { m.cannotOpen(err, flags, fallback) }
		}
		history := s.History()
		t := transcript.Load(history[:s.Earlier()])
		for _, e := range history[s.Earlier():] {
			t.Apply(e)
		}
		return func() {
			m.setup = setup
			m.session = s
			m.opts.Session = flags
			m.lifetime, m.closing = context.WithCancel(m.ctx)
			m.noteModel()
			m.install(t, len(history))
			m.complain(leaveErr)
			for scope, dollars := range m.limits {
				m.complain(s.SetLimit(scope, dollars))
			}
			m.opened()
			if then != nil {
				then()
			}
		}
	})
}

// install shows a transcript of the session's first events, and follows the rest.
func (m *model) install(t *transcript.Transcript, events int) {
	m.transcript = t
	m.watcher = m.session.Watch(events, func(e event.Event) {
		m.mail.post(func() {
			if draft, ok := e.Data.(*event.Draft); ok {
				t.Observe(e.Agent, draft)
			} else {
				t.Apply(e)
			}
		})
	})
	m.home()
}

func (m *model) noteModel() {
	m.modelName, m.window = m.session.Model().Name(), m.session.Model().Window
}

// opened does what the command line asked for besides a session.
func (m *model) opened() {
	if m.opts.Demo != "" {
		m.view().SetDetail(transcript.Whole) // the programs are the point of it
		m.say(transcript.Drawing(func(width int) []paint.Row { return paint.Wrap(width, paint.Warn.Of(m.opts.Demo)) }))
	}
	if n := m.opts.Rewind; n > 0 {
		m.opts.Rewind = 0
		m.rewind(n)
	} else if m.opts.Session.AcceptPlan && len(m.outbox) == 0 {
		m.run(exarch.Message{})
	}
}

// again gives the flags that open the present session once more.
func (m *model) again() exarch.Options {
	flags := m.opts.Session
	flags.Provider = ""
	flags.Model = m.modelName
	if m.session.Kept() {
		flags.Resume = m.session.ID()
		flags.Plan = false
	} else {
		flags.Plan = m.transcript.Planning
	}
	flags.Branch = false
	flags.Worktree = false
	flags.AcceptPlan = false
	return flags
}

// reopen changes what is fixed for as long as a session is open.
func (m *model) reopen(change func(*exarch.Options), then func()) {
	flags := m.again()
	fallback := m.again()
	change(&flags)
	m.openThen(flags, &fallback, then)
}

func (m *model) cannotOpen(err error, flags exarch.Options, fallback *exarch.Options) {
	if _, untrusted := errors.AsType[*exarch.UntrustedError](err); untrusted {
		m.askTrust(flags)
	} else if fallback != nil {
		m.openThen(*fallback, nil, func() { m.complain(err) })
	} else if _, noModel := errors.AsType[exarch.ModelError](err); noModel {
		m.setUpModel(flags, err)
	} else {
		m.quit(StartError{err})
	}
}

func (m *model) askTrust(flags exarch.Options) {
	m.spawn(func() func() {
		setup, err := exarch.Resolve(m.ctx, flags)
		var q trustQuestion
		if err == nil {
			q.TrustQuestion, err = setup.ReviewTrust(m.ctx)
		}
		if err == nil {
			q.Profile, q.Sandbox, err = setup.TrySandbox(m.ctx)
		}
		if err != nil {
			return func() { m.quit(StartError{err}) }
		}
		q.setup = setup
		return func() { m.trustDialog(q, flags) }
	})
}

type trustQuestion struct {
	*exarch.TrustQuestion
	Profile string
	Sandbox event.Sandbox
	setup   *exarch.Setup
}

func (m *model) trustDialog(q trustQuestion, flags exarch.Options) {
	place := m.setup.Place()
	refuse := func() { m.quit(StartError{errors.New(place.Root + " is not trusted, so nothing was run or sent")}) }
	save := func(d exarch.Decision) {
		if err := q.setup.Trust(m.ctx, d); err != nil {
			m.quit(StartError{err})
		} else {
			m.open(flags, nil)
		}
	}
	full := func(verify ...string) {
		save(exarch.Decision{Level: exarch.TrustFull, Verify: verify, NoVerify: len(verify) == 0 && !q.Settled})
	}
	choices := []choice{{key: "y", label: "Yes", do: func() { full() }}}
	if !q.Settled {
		choices[0].do = func() { full(q.Verify...) }
		edit := &dialog{
			title:   "Verify with",
			enter:   func(command string) { full(command) },
			decline: func() { m.trustDialog(q, flags) },
			body:    words("A task that changes files is not done until this command passes. It is ral, and runs in the sandbox."),
		}
		edit.input.Set(strings.Join(q.Verify, "; "))
		choices = append(choices, choice{
			key:   "e",
			label: "Yes, and edit the verify command",
			do:    func() { m.push(edit) },
		})
		if len(q.Verify) > 0 {
			choices = append(choices, choice{key: "s", label: "Yes, and skip verification", do: func() { full() }})
		}
	}
	choices = append(choices,
		choice{
			key:   "r",
			label: "Read-only: no writes, and none of the project's config or skills",
			do:    func() { save(exarch.Decision{Level: exarch.TrustReadOnly}) },
		},
		choice{key: "n", label: "No, leave", do: refuse})
	m.welcome()
	m.push(&dialog{
		title:    "Trust this project?",
		choices:  choices,
		decline:  refuse,
		unbidden: true,
		body: func(width int) []paint.Row {
			sandbox := paint.Line{paint.Plain.Of(q.Sandbox.Kind), paint.Faint.Of(": " + q.Sandbox.Summary)}
			for _, gap := range q.Sandbox.Gaps {
				sandbox = append(sandbox, paint.Warn.Of("\nnot enforced: "+gap))
			}
			grant := paint.Line{paint.Plain.Of(q.Profile)}
			if q.Profile == "reasonable" {
				grant = append(grant, paint.Faint.Of(": write here, run your tools, reach your package registries, and ask for any other host"))
			}
			verify := paint.Line{paint.Faint.Of("no test command was found")}
			if len(q.Verify) > 0 {
				verify = paint.Line{paint.Plain.Of(strings.Join(q.Verify, "; ")), paint.Faint.Of(" must pass before a task is done")}
			}
			rows := terms(width, entry{"project", paint.Line{paint.Plain.Bold(transcript.ShortPath(place.Root))}}, entry{"grant", grant},
				entry{"sandbox", sandbox}, entry{"verify", verify})
			if q.Config == "" && q.Change == "" {
				return rows
			}
			heading := "Yes also accepts its " + exarch.ProjectConfig + ":"
			config := markup.Code(width, "ral", q.Config)
			if q.Change != "" {
				heading = "Its " + exarch.ProjectConfig + " has changed since you accepted it:"
				config = markup.Diff(width, exarch.ProjectConfig, q.Change)
			}
			return append(append(append(rows, paint.Row{}), paint.Wrap(width, paint.Warn.Of(heading))...), config...)
		},
	})
}

// welcome fills the screen behind the questions of a first run.
func (m *model) welcome() {
	m.transcript = transcript.New()
	m.say(transcript.Drawing(func(width int) []paint.Row {
		return paint.Wrap(width, paint.Accent.Bold("exarch"), paint.Faint.Of(" "+cmp.Or(m.opts.Session.Version, "dev")), paint.Plain.Of(
			"\n\nA coding agent that works inside a sandbox, within a grant that it cannot widen. "+
				"It sends what it reads to the model that you choose. It does nothing in a project until you trust it."))
	}))
}
