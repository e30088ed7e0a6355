package exarch

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/control"
)

// This file has the host's side of attaching: who is attached, and what they are told.
// attachserve.go has what each of their calls does.

// openPatience is how long a new viewer is kept waiting for the session, which tells them more than its record does.
const openPatience = 50 * time.Millisecond

// An attachServer answers the Attachments to a host's task.
type attachServer struct {
	host *taskHost

	mu       sync.Mutex
	viewers  map[string]*viewer
	lastView int
}

// A viewer is one Attachment, for as long as it follows this host.
type viewer struct {
	// lifetime ends when it stops following.
	lifetime context.Context

	// shellMu is held while one of its commands runs. shell is opened by the first.
	shellMu sync.Mutex
	shell   *Shell
}

// A servedCall is one call of a viewer's.
type servedCall struct {
	viewer  *viewer
	session *Session
	// progress sends the caller something before the call has ended. Any goroutine may call it.
	progress func(item any) error
}

// A callKind says what a call needs of the session.
type callKind int

const (
	// onTheHost needs no session, and changes the view.
	onTheHost callKind = iota
	// besideWork may overlap the task's work.
	besideWork
	// exclusive needs the agent to itself, and may change the view and the files.
	exclusive
)

func (h *taskHost) serveAttachments() {
	s := &attachServer{host: h, viewers: map[string]*viewer{}}
	control.HandleStream(h.server, callFollow, s.follow)
	s.serveCalls()
}

// follow holds the host, and sends a viewer the events and each new view, until one of the two goes away.
func (s *attachServer) follow(ctx context.Context, request followRequest, send func(hostUpdate) error) error {
	h := s.host
	if h.addHold() != nil {
		return untilHostEnds(ctx)
	}
	defer h.releaseHold()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.addViewer(ctx, request.Viewer)
	defer s.removeViewer(request.Viewer, cancel)

	var sending sync.Mutex
	sendInTurn := func(update hostUpdate) {
		sending.Lock()
		defer sending.Unlock()
		if send(update) != nil {
			cancel()
		}
	}

	select {
	case <-h.opened:
	case <-time.After(openPatience):
	}
	var watcher *Watcher
	opened := h.opened
	for ctx.Err() == nil {
		changed := h.progress.changes()
		if s.hasFailedToOpen() {
			return s.refuse(ctx)
		}
		view := s.view()
		if view.IsOpen && watcher == nil {
			watcher = h.session.Watch(request.After, func(e event.Event) { sendInTurn(updateFor(e)) })
			defer watcher.Stop()
			opened = nil
		}
		if watcher != nil {
			watcher.CatchUp(ctx)
		}
		sendInTurn(hostUpdate{View: &view})

		select {
		case <-changed:
		case <-opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (s *attachServer) hasFailedToOpen() bool {
	select {
	case <-s.host.opened:
		return s.host.openErr != nil
	default:
		return false
	}
}

// refuse tells a viewer why the session could not be opened, unless that is because the host was told to end.
// The viewer then lets go of the host, so that the next one can be started by a process that has what it lacked.
func (s *attachServer) refuse(ctx context.Context) error {
	if s.host.lifetime.Err() != nil {
		return untilHostEnds(ctx)
	}
	return s.host.openErr
}

func (s *attachServer) addViewer(ctx context.Context, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.viewers[name] = &viewer{lifetime: ctx}
}

// removeViewer ends a viewer's calls with cancel, and then the programs that its shell has started.
func (s *attachServer) removeViewer(name string, cancel context.CancelFunc) {
	s.mu.Lock()
	gone := s.viewers[name]
	delete(s.viewers, name)
	s.mu.Unlock()

	cancel()
	gone.shellMu.Lock()
	defer gone.shellMu.Unlock()
	if gone.shell != nil {
		gone.shell.Close()
	}
}

func (s *attachServer) view() hostView {
	h := s.host
	// A view with a higher number must not be the older one.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastView++
	view := hostView{Number: s.lastView, Status: h.progress.keeper.Status(), Questions: h.questions.list()}

	session := s.openSession()
	if session == nil {
		return view
	}
	view.IsOpen = true
	view.Dir = session.Place().Dir
	view.Project = session.Place().Project
	view.Model = session.Model()
	view.Skills = session.Skills()
	view.Unfinished = session.Unfinished() || len(h.folder.Inbox().Letters()) > 0
	view.Events = s.countEvents()
	return view
}

// openSession returns nil unless the session is open now.
func (s *attachServer) openSession() *Session {
	select {
	case <-s.host.opened:
		return s.host.session
	default:
		return nil
	}
}

func (s *attachServer) countEvents() int {
	if session := s.openSession(); session != nil {
		return len(session.inner.Log.Events())
	}
	return 0
}

// serve has a host answer the call.
func (name sessionCall[In, Out]) serve(
	s *attachServer, kind callKind, answer func(context.Context, servedCall, In) (Out, error),
) {
	s.serve(string(name), kind, func(ctx context.Context, call servedCall, encoded []byte) (any, error) {
		var in In
		if err := json.Unmarshal(encoded, &in); err != nil {
			return nil, err
		}
		return answer(ctx, call, in)
	})
}

type callAnswerer func(ctx context.Context, call servedCall, in []byte) (out any, err error)

func (s *attachServer) serve(name string, kind callKind, answer callAnswerer) {
	handle := func(ctx context.Context, request callRequest, send func(callReply) error) error {
		s.mu.Lock()
		call := servedCall{viewer: s.viewers[request.Viewer], progress: progressSender(send)}
		s.mu.Unlock()
		if call.viewer == nil {
			// It was meant for an earlier host, whose questions had the same numbers.
			return &control.Error{Kind: refusedAsStranger, Text: errHostGone.Error()}
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(call.viewer.lifetime, cancel)
		defer stop()

		var out any
		err := s.withSession(ctx, kind, func(session *Session) (err error) {
			call.session = session
			out, err = answer(ctx, call, request.In)
			return err
		})
		if err != nil && s.host.lifetime.Err() != nil {
			return untilHostEnds(ctx)
		}
		return s.reply(kind, out, err, send)
	}
	control.HandleStream(s.host.server, name, handle)
}

func (s *attachServer) withSession(ctx context.Context, kind callKind, work func(*Session) error) error {
	switch kind {
	case onTheHost:
		return work(nil)
	case exclusive:
		return s.host.exclusively(ctx, work)
	}
	session, err := s.host.awaitSession(ctx)
	if err != nil {
		return err
	}
	return work(session)
}

func (s *attachServer) reply(kind callKind, out any, failure error, send func(callReply) error) error {
	encoded, err := json.Marshal(out)
	if err != nil {
		return err
	}
	last := callReply{Out: encoded, Failure: failureOf(s.host.setup.redacted(failure)), Events: s.countEvents()}
	if kind != besideWork {
		last.View = new(s.view())
	}
	return send(last)
}

func progressSender(send func(callReply) error) func(any) error {
	var sending sync.Mutex
	return func(item any) error {
		encoded, err := json.Marshal(item)
		if err != nil {
			return err
		}
		sending.Lock()
		defer sending.Unlock()
		return send(callReply{Progress: encoded})
	}
}
