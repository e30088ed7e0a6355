package tui

import (
	"cmp"
	"context"
	"errors"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const introduction = "A coding agent that works inside a sandbox, within a grant that it cannot widen. " +
	"It sends what it reads to the model that you choose. It does nothing in a project until you trust it."

// opener opens sessions. If one needs trust or a model first, it asks the user, and then tries again.
type opener struct {
	background *background
	connection *connection
	terminal   *terminal
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack
	tasks      *tasks
	secrets    *redactor
	// onShow is called whenever a session has been shown. It may be nil.
	onShow func()

	// demo is Options.Demo, and rewindOnOpen is Options.Rewind until that has been done.
	demo         string
	rewindOnOpen int
}

// An openRequest says which session to open, and what to do then.
type openRequest struct {
	options exarch.Options
	// fallback is opened if options cannot be. With none, the program ends.
	fallback *exarch.Options
	// savesModel makes the session's model that of later sessions.
	savesModel bool
	// onOpen is called once the session is shown. It may be nil.
	onOpen func()
}

// reopen changes what is fixed for as long as a session is open. If that fails, the present session comes back.
func (o *opener) reopen(request openRequest) {
	fallback := o.connection.reopenOptions()
	request.fallback = &fallback
	o.open(request)
}

// open closes the present session, if there is one, and opens another.
func (o *opener) open(request openRequest) {
	if o.background.stopped {
		return // the present session must stay where shutDown finds it
	}
	closePrevious := o.connection.detach()
	questions := o.asker()
	options := request.options
	options.Asker = questions
	options.Confirm = questions.confirm
	options.Inquire = questions.inquire

	o.background.runAfterOrdered(func() callback {
		ctx := o.background.ctx
		closeErr := closePrevious()
		setup, err := exarch.Resolve(ctx, options)
		if err != nil {
			return o.fallBack(request, err)
		}
		if plan := setup.ImportOffer(ctx); len(plan.Items) > 0 {
			return (&importPrompt{opener: o, setup: setup, request: request, plan: plan}).ask
		}
		own, err := setup.Open(ctx)
		if err != nil {
			return o.handleOpenError(ctx, setup, request, err)
		}
		opened := loadSession(own, setup)

		showSaved := func() {}
		if request.savesModel {
			showSaved = saveModel(own, o.viewport)
		}
		return func() {
			o.show(opened, request.options)
			o.viewport.addError(closeErr)
			showSaved()
			if request.onOpen != nil {
				request.onOpen()
			}
		}
	})
}

func (o *opener) asker() asker {
	return asker{background: o.background, connection: o.connection, terminal: o.terminal, dialogs: o.dialogs}
}

// loadSession is called in the background, where it makes the transcript of what a session has so far.
func loadSession(session session, setup *exarch.Setup) openedSession {
	earlier := session.Earlier()
	events := session.History()
	loaded := transcript.Load(setup.Place(), events[:earlier])
	for _, e := range events[earlier:] {
		loaded.Apply(e)
	}
	return openedSession{session: session, setup: setup, transcript: loaded, eventCount: len(events)}
}

// show attaches a session, and does what the command line asked for besides opening it.
func (o *opener) show(opened openedSession, options exarch.Options) {
	o.secrets.learnFrom(opened.setup)
	o.connection.attach(opened, options)
	if o.onShow != nil {
		o.onShow()
	}
	if o.demo != "" {
		o.viewport.view().SetDetail(transcript.Whole) // the programs are the point of the demo
		o.viewport.add(paragraph(paint.Warn.Of(o.demo)))
	}

	switch {
	case o.rewindOnOpen > 0:
		o.tasks.rewind(o.rewindOnOpen)
		o.rewindOnOpen = 0
	case options.AcceptPlan && len(o.tasks.outbox) == 0:
		o.tasks.continueLast()
	}
}

// handleOpenError is called in the background. It returns the callback that asks the user for what is missing.
func (o *opener) handleOpenError(ctx context.Context, setup *exarch.Setup, request openRequest, err error) callback {
	if _, untrusted := errors.AsType[*exarch.UntrustedError](err); untrusted {
		return o.prepareTrustQuestion(ctx, setup, request.options, err)
	}
	if _, noModel := errors.AsType[exarch.ModelError](err); noModel && request.fallback == nil {
		return o.prepareFirstLogin(ctx, setup, request.options, err)
	}
	return o.fallBack(request, err)
}

// fallBack returns the callback that goes back to the session before, or gives up if there was none.
func (o *opener) fallBack(request openRequest, cause error) callback {
	if request.fallback == nil {
		return o.giveUp(cause)
	}
	return func() {
		o.open(openRequest{options: *request.fallback, onOpen: func() { o.viewport.addError(cause) }})
	}
}

// giveUp returns the callback that ends the program with no session.
func (o *opener) giveUp(cause error) callback {
	return func() { o.terminal.quit(StartError{cause}) }
}

// showWelcome fills the screen behind the questions of a first run.
func (o *opener) showWelcome() {
	version := cmp.Or(o.connection.options.Version, "dev")
	o.viewport.transcript = transcript.New(o.connection.setup.Place())
	o.viewport.add(paragraph(
		paint.Accent.Bold("exarch"),
		paint.Faint.Of(" "+version),
		paint.Plain.Of("\n\n"+introduction),
	))
}

// saveModel makes a session's model that of later sessions. It is called
// in the background, and returns the callback that says if that has no effect.
func saveModel(session *exarch.Session, v *viewport) callback {
	overriddenBy, err := session.Providers().SaveModel(session.Model().Name())
	return func() {
		v.addError(err)
		if overriddenBy != "" {
			v.addNotice("new sessions still start with " + overriddenBy + ", which your config names")
		}
	}
}
