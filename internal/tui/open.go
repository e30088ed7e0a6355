package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/tui/markup"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// open leaves the present session, if there is one, for another. If that cannot
// be opened, it goes back to the one that fallback names, or else gives up.
func (m *model) open(flags session.Flags, fallback *session.Flags) { m.openThen(flags, fallback, nil) }

func (m *model) openThen(flags session.Flags, fallback *session.Flags, then func()) {
	m.stopListening()
	if m.closing != nil {
		m.closing()
	}
	old, opts := m.session, m.opts.Session
	opts.Flags = flags
	opts.Asker = m
	opts.Confirm = m.confirm
	opts.Watch = func(e event.Event, _ []byte) { m.mail.post(func() { m.apply(e) }) }
	opts.Observe = func(agent string, e provider.Event) { m.mail.post(func() { m.transcript.Observe(agent, e) }) }
	m.session = nil
	m.completion = completion{}
	m.spawn(func() func() {
		var leaveErr error
		if old != nil {
			_, leaveErr = old.Leave()
		}
		m.mail.post(func() { m.held = new([]event.Event) })
		t := transcript.New()
		opts.Recall = func(events []event.Event) { t = transcript.Load(events) }
		s, err := session.Open(m.ctx, opts)
		if err != nil {
			return func() { m.cannotOpen(err, flags, fallback) }
		}
		return func() {
			m.session = s
			m.opts.Session.Flags = flags
			m.lifetime, m.closing = context.WithCancel(m.ctx)
			m.noteModel()
			m.install(t)
			m.complain(leaveErr)
			for scope, dollars := range m.limits {
				s.SetLimit(scope, dollars)
			}
			m.opened()
			if then != nil {
				then()
			}
		}
	})
}

func (m *model) apply(e event.Event) {
	if m.held != nil {
		*m.held = append(*m.held, e)
	} else {
		m.transcript.Apply(e)
	}
}

// install shows a transcript that was read back, with the events that came meanwhile.
func (m *model) install(t *transcript.Transcript) {
	for _, e := range *m.held {
		t.Apply(e)
	}
	m.transcript = t
	m.held = nil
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
		m.run(session.Message{})
	}
}

// again gives the flags that open the present session once more.
func (m *model) again() session.Flags {
	flags := m.opts.Session.Flags
	flags.Model.Provider = ""
	flags.Model.Model = m.modelName
	if m.session.Kept() {
		flags.Resume = true
		flags.ResumeID = m.session.ID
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
func (m *model) reopen(change func(*session.Flags), then func()) {
	flags := m.again()
	fallback := m.again()
	change(&flags)
	m.openThen(flags, &fallback, then)
}

func (m *model) cannotOpen(err error, flags session.Flags, fallback *session.Flags) {
	if _, untrusted := errors.AsType[*session.UntrustedError](err); untrusted {
		m.askTrust(flags)
	} else if fallback != nil {
		m.openThen(*fallback, nil, func() { m.complain(err) })
	} else if _, noModel := errors.AsType[session.ModelError](err); noModel {
		m.setUpModel(flags, err)
	} else {
		m.quit(StartError{err})
	}
}

func (m *model) askTrust(flags session.Flags) {
	opts := m.opts.Session
	opts.Flags = flags
	m.spawn(func() func() {
		q, err := session.AskTrust(m.ctx, opts)
		if err != nil {
			return func() { m.quit(StartError{err}) }
		}
		return func() { m.trustDialog(q, flags) }
	})
}

func (m *model) trustDialog(q session.TrustQuestion, flags session.Flags) {
	place := m.opts.Session.Place
	refuse := func() { m.quit(StartError{errors.New(place.Root() + " is not trusted, so nothing was run or sent")}) }
	save := func(d trust.Decision) {
		if err := place.Trust().Set(place.Root(), d); err != nil {
			m.quit(StartError{err})
		} else {
			m.open(flags, nil)
		}
	}
	full := func(verify ...string) { save(trust.Decision{Level: trust.Full, Config: q.Config, Verify: verify}) }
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
			do:    func() { save(trust.Decision{Level: trust.ReadOnly}) },
		},
		choice{key: "n", label: "No, leave", do: refuse})
	m.welcome()
	m.push(&dialog{
		title:    "Trust this project?",
		choices:  choices,
		decline:  refuse,
		unbidden: true,
		body: func(width int) []paint.Row {
			sandbox := paint.Line{paint.Plain.Of(q.Sandbox.Name), paint.Faint.Of(": " + q.Sandbox.Summary)}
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
			rows := terms(width, entry{"project", paint.Line{paint.Plain.Bold(transcript.ShortPath(place.Root()))}}, entry{"grant", grant},
				entry{"sandbox", sandbox}, entry{"verify", verify})
			if q.Config == "" && q.Change == "" {
				return rows
			}
			heading := "Yes also accepts its " + trust.ConfigPath + ":"
			config := markup.Code(width, "ral", q.Config)
			if q.Change != "" {
				heading = "Its " + trust.ConfigPath + " has changed since you accepted it:"
				config = markup.Diff(width, trust.ConfigPath, q.Change)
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
