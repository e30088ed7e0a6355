package acp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// A thread is what the protocol calls a session. Its session.Session opens with its first prompt.
type thread struct {
	id      sdk.SessionId
	conn    *sdk.AgentSideConnection
	opts    exarch.Options
	view    *view
	setup   *exarch.Setup
	watcher atomic.Pointer[exarch.Watcher]

	life context.Context
	end  context.CancelFunc

	busy     sync.Mutex // held for a whole prompt, and guards what follows
	session  *exarch.Session
	planning bool
}

func (s *server) newThread(id, dir string, otherDirs []string, servers []sdk.McpServer) (_ *thread, err error) {
	<-s.ready
	t := &thread{id: sdk.SessionId(id), conn: s.conn, opts: s.base, planning: s.base.Plan}
	if !filepath.IsAbs(dir) {
		return nil, notAbsolute(dir)
	}
	t.opts.Dir = dir
	t.life, t.end = context.WithCancel(context.Background())
	t.opts.ID = id
	t.opts.Plan = false
	t.opts.WholeTasks = true
	t.opts.Asker = t
	t.opts.Confirm = t.confirm
	t.opts.Authority.AddDirs = slices.Concat(s.base.Authority.AddDirs, otherDirs)
	for _, server := range servers {
		t.opts.Servers = append(t.opts.Servers, serverOf(server))
	}
	t.setup, err = exarch.Resolve(t.life, t.opts)
	if err != nil {
		return nil, invalid(err)
	}
	t.view = &view{root: t.setup.Place().Root, send: t.send, calls: map[string]*call{}}
	return t, nil
}

// catchUp waits until the editor has been sent every event so far.
func (t *thread) catchUp(ctx context.Context) {
	if watcher := t.watcher.Load(); watcher != nil {
		watcher.CatchUp(ctx)
	}
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// serverOf gives a server that cannot be spoken to neither a command nor a URL, which the session warns of.
func serverOf(given sdk.McpServer) (server exarch.Server) {
	switch {
	case given.Stdio != nil:
		server.Name = given.Stdio.Name
		server.Command = append([]string{given.Stdio.Command}, given.Stdio.Args...)
		for _, v := range given.Stdio.Env {
			server.Env = append(server.Env, v.Name+"="+v.Value)
		}
	case given.Http != nil:
		server.Name = given.Http.Name
		server.URL = given.Http.Url
		server.Headers = map[string]string{}
		for _, header := range given.Http.Headers {
			server.Headers[header.Name] = header.Value
		}
	case given.Sse != nil:
		server.Name = given.Sse.Name
	}
	server.Name = strings.Trim(notInName.ReplaceAllString(server.Name, "_"), "_-")
	return server
}

// send drops an update if the editor has gone, which ends the thread anyway.
func (t *thread) send(update sdk.SessionUpdate) {
	t.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: t.id, Update: update})
}

var errBusy = errors.New("the session is working; wait for it, or cancel")

func (t *thread) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	if !t.busy.TryLock() {
		return "", invalid(errBusy)
	}
	defer t.busy.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()

	end, err := t.work(ctx, blocks)
	t.catchUp(t.life)
	switch {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, nil
	case err != nil:
		return "", failed(err)
	case end.Stop == event.StopError:
		return "", failed(errors.New(end.Error))
	case end.Stop == event.StopRefused:
		// The protocol's "refusal" says that the turn has left the conversation, and it has not.
		return sdk.StopReasonEndTurn, nil
	case end.Stop == event.StopTurns, end.Stop == event.StopSpend, end.Stop == event.StopLoop:
		return sdk.StopReasonMaxTurnRequests, nil
	}
	return sdk.StopReasonEndTurn, nil
}

func (t *thread) work(ctx context.Context, blocks []sdk.ContentBlock) (*event.End, error) {
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	s := t.session
	if err := s.SetPlanning(ctx, t.planning); err != nil {
		return nil, err
	}
	if handled, err := t.obey(ctx, blocks); handled {
		return &event.End{Stop: event.StopDone}, err
	}
	message, err := t.compose(blocks)
	if err != nil {
		return nil, err
	}
	defer t.reportUsage()
	end, err := s.Run(ctx, message)
	if err != nil || !end.Plan || !t.acceptPlan(ctx) {
		return end, err
	}
	t.planning = false
	t.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: modeCode}})
	return s.AcceptPlan(ctx)
}

func (t *thread) open(ctx context.Context) error {
	if t.session != nil || t.life.Err() != nil {
		return t.life.Err()
	}
	if t.setup.TrustQuestion() != nil {
		if err := t.askTrust(ctx); err != nil {
			return err
		}
	}
	s, err := t.setup.Open(t.life)
	if err != nil {
		return err
	}
	t.session = s
	t.watcher.Store(s.Watch(s.Earlier(), t.view.watch))
	t.offer(s.Skills())
	return nil
}

func (t *thread) reportUsage() {
	t.catchUp(t.life)
	usage := &sdk.SessionUsageUpdate{Size: int64(t.session.Model().Window)}
	for _, share := range t.session.Context() {
		usage.Used += int64(share.Tokens)
	}
	if dollars, known := t.view.cost(); known {
		usage.Cost = &sdk.Cost{Amount: dollars, Currency: "USD"}
	}
	t.send(sdk.SessionUpdate{UsageUpdate: usage})
}

const (
	modeCode sdk.SessionModeId = "code"
	modePlan sdk.SessionModeId = "plan"
)

func (t *thread) modes() *sdk.SessionModeState {
	state := &sdk.SessionModeState{CurrentModeId: modeCode, AvailableModes: []sdk.SessionMode{
		{Id: modeCode, Name: "Code", Description: sdk.Ptr("Works on the project, inside the sandbox")},
		{Id: modePlan, Name: "Plan", Description: sdk.Ptr("Can change nothing until you accept its plan")},
	}}
	if t.planning {
		state.CurrentModeId = modePlan
	}
	return state
}

// setMode is refused during a task, or the editor would show "plan" over a program that can still write.
func (t *thread) setMode(mode sdk.SessionModeId) error {
	if mode != modeCode && mode != modePlan {
		return invalid(fmt.Errorf("there is no mode %q; choose code or plan", mode))
	}
	if !t.busy.TryLock() {
		return invalid(errBusy)
	}
	defer t.busy.Unlock()
	t.planning = mode == modePlan
	return nil
}

// close interrupts the thread's task, and waits for it.
func (t *thread) close() (err error) {
	t.end()
	t.busy.Lock()
	defer t.busy.Unlock()
	if t.session != nil {
		err = t.session.Leave()
		t.watcher.Load().Stop()
		t.session = nil
	}
	return err
}
