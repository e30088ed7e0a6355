package tui

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// connection has the open session, and passes its events to the viewport.
// It also runs the jobs that use the session; those methods are in jobs.go.
type connection struct {
	background *background
	viewport   *viewport
	prompt     *promptEditor
	// onWake is called when the session, which has no job, has more to do.
	onWake func(exarch.Wake)
	// onWorking is called when a background task, for which there is no job, is at work.
	onWorking func()

	// session is nil while one is being opened. Otherwise it is also either own or attachment.
	session    session
	own        *exarch.Session
	attachment *exarch.Attachment
	// taskState is the attachment's, as it was last shown.
	taskState exarch.AttachedState
	// heardEnd is when the task's work last ended, as far as the user has been told.
	heardEnd time.Time
	// setup and options are those of the last session that was opened, or else those for the first.
	setup   *exarch.Setup
	options exarch.Options
	model   exarch.Model
	// lifetime ends when the user leaves the session.
	lifetime    context.Context
	endLifetime context.CancelFunc
	// watcher delivers the session's events. Other goroutines read it in catchUp.
	watcher atomic.Pointer[exarch.Watcher]
	// limits are those that the user has set. They hold for every session until the user leaves.
	limits map[event.Scope]float64

	// job is nil if nothing has the agent.
	job *job
	// steering says that a message is on its way to the running task.
	steering bool
	// stopAwaiting ends the wait that awaitWork began.
	stopAwaiting context.CancelFunc
}

// An openedSession is a session that has just been opened in the background.
type openedSession struct {
	session session
	setup   *exarch.Setup
	// transcript has the session's first eventCount events.
	transcript *transcript.Transcript
	eventCount int
}

func newConnection(b *background, v *viewport, p *promptEditor, s *exarch.Setup, o exarch.Options) *connection {
	return &connection{
		background:   b,
		viewport:     v,
		prompt:       p,
		setup:        s,
		options:      o,
		limits:       map[event.Scope]float64{},
		stopAwaiting: func() {},
	}
}

// attach makes a session the open one, and shows it.
func (c *connection) attach(opened openedSession, options exarch.Options) {
	c.session = opened.session
	c.own, _ = opened.session.(*exarch.Session)
	c.attachment, _ = opened.session.(*exarch.Attachment)
	c.setup = opened.setup
	c.options = options
	c.model = c.session.Model()
	c.lifetime, c.endLifetime = context.WithCancel(c.background.ctx)
	c.prompt.completion.reset(c.session)
	c.follow(opened.transcript, opened.eventCount)
	for scope, dollars := range c.limits {
		c.setLimit(scope, dollars)
	}
}

// detach lets go of the open session, if there is one. It returns the function that closes it, which blocks.
func (c *connection) detach() (closeSession func() error) {
	session := c.session
	if session == nil {
		return func() error { return nil }
	}
	c.stopAwaiting()
	c.endLifetime()
	c.session = nil
	c.own = nil
	c.prompt.completion.reset(nil)
	return func() error {
		c.stopFollowing()
		return session.Leave()
	}
}

// follow shows a transcript of the session's first eventCount events, and adds the later ones as they come.
func (c *connection) follow(shown *transcript.Transcript, eventCount int) {
	c.viewport.transcript = shown
	c.viewport.showLatest()
	session := c.session
	watcher := session.Watch(eventCount, func(e event.Event) {
		if _, isRewind := e.Data.(*event.Rewind); !isRewind {
			c.background.post(func() { shown.Apply(e) })
			return
		}
		// Another terminal on the same task has rewound it, and events can only add to a transcript.
		reloaded := transcript.Load(session.Place(), session.History()[:e.Seq])
		c.background.post(func() { *shown = *reloaded })
	})
	c.watcher.Store(watcher)
}

// stopFollowing blocks, so it is called in the background.
func (c *connection) stopFollowing() { c.watcher.Load().Stop() }

// catchUp waits until every event so far has been posted, so that what the caller
// posts next is shown after what led to it. It is called in the background.
func (c *connection) catchUp(ctx context.Context) {
	if watcher := c.watcher.Load(); watcher != nil {
		watcher.CatchUp(ctx)
	}
}

// setLimit changes a spending limit before any job that is started after this call.
func (c *connection) setLimit(scope event.Scope, dollars float64) {
	c.limits[scope] = dollars
	session := c.session
	c.background.runInOrder(func() callback {
		err := session.SetLimit(scope, dollars)
		return func() { c.viewport.addError(err) }
	})
}

// reopenOptions returns the options that would open the present session once more.
func (c *connection) reopenOptions() exarch.Options {
	options := c.options
	options.Provider = ""
	options.Model = c.model.Name()
	options.Branch = false
	options.Worktree = false
	options.AcceptPlan = false
	if c.own.Kept() {
		options.Resume = c.session.ID()
		options.Name = "" // the record has it
		options.Plan = false
	} else {
		// It has no record to resume, so a new session takes its place.
		options.Plan = c.viewport.transcript.Planning
	}
	return options
}
