package acp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// A thread is what the protocol calls a session. Its exarch.Session opens with its first prompt.
type thread struct {
	id      sdk.SessionId
	conn    *sdk.AgentSideConnection
	setup   *exarch.Setup
	view    *view
	watcher atomic.Pointer[exarch.Watcher] // nil until the session is open
	// hasForms is the server's.
	hasForms *atomic.Bool

	// lifetime ends when the thread is closed.
	lifetime context.Context
	end      context.CancelFunc

	busy     sync.Mutex // held for a whole prompt, and guards what follows
	session  *exarch.Session
	planning bool
}

// A threadRequest is what the editor says about a session that it starts, loads or resumes.
type threadRequest struct {
	id        string
	dir       string
	otherDirs []string
	servers   []sdk.McpServer
	isStored  bool
}

func (s *server) newThread(request threadRequest) (*thread, error) {
	if err := checkAbsolute(request.dir); err != nil {
		return nil, err
	}
	<-s.ready
	t := &thread{id: sdk.SessionId(request.id), conn: s.conn, hasForms: &s.hasForms, planning: s.base.Plan}

	setup, err := exarch.Resolve(context.Background(), t.optionsFrom(s.base, request))
	if err != nil {
		return nil, invalid(err)
	}
	t.setup = setup
	t.view = newView(setup.Place().Root, t.send)
	t.lifetime, t.end = context.WithCancel(context.Background())
	return t, nil
}

func (t *thread) optionsFrom(options exarch.Options, request threadRequest) exarch.Options {
	options.Dir = request.dir
	if request.isStored {
		options.Resume = request.id
	} else {
		options.ID = request.id
	}
	options.Plan = false // each prompt sets the mode that the editor shows
	options.WholeTasks = true
	options.Asker = t
	options.Confirm = t.confirm
	options.Inquire = t.inquire
	options.Authority.AddDirs = slices.Concat(options.Authority.AddDirs, request.otherDirs)
	for _, server := range request.servers {
		options.Servers = append(options.Servers, serverOf(server))
	}
	return options
}

// catchUp waits until the editor has been sent every event so far.
func (t *thread) catchUp(ctx context.Context) {
	if watcher := t.watcher.Load(); watcher != nil {
		watcher.CatchUp(ctx)
	}
}

// notInName matches what cannot be part of the name of a ral function.
var notInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// serverOf converts one of the editor's MCP servers. One whose transport exarch lacks gets
// neither a command nor a URL, and the session warns of that.
func serverOf(given sdk.McpServer) (server exarch.Server) {
	switch {
	case given.Stdio != nil:
		server.Name = given.Stdio.Name
		server.Command = append([]string{given.Stdio.Command}, given.Stdio.Args...)
		for _, v := range given.Stdio.Env {
			server.Env = append(server.Env, v.Name+"="+v.Value)
		}
	case given.Http != nil:
		server = serverAt(given.Http.Name, given.Http.Url, given.Http.Headers)
	case given.Sse != nil:
		server = serverAt(given.Sse.Name, given.Sse.Url, given.Sse.Headers)
	}
	server.Name = strings.Trim(notInName.ReplaceAllString(server.Name, "_"), "_-")
	return server
}

func serverAt(name, address string, headers []sdk.HttpHeader) exarch.Server {
	server := exarch.Server{Name: name, URL: address, Headers: map[string]string{}}
	for _, header := range headers {
		server.Headers[header.Name] = header.Value
	}
	return server
}

// send drops an update if the editor has gone, which ends the thread anyway.
func (t *thread) send(update sdk.SessionUpdate) {
	t.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: t.id, Update: update})
}

// prompt answers one prompt of the editor's, after all of its updates have been sent.
func (t *thread) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	if !t.busy.TryLock() {
		return "", invalid(exarch.ErrBusy)
	}
	defer t.busy.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(t.lifetime, cancel)
	defer stopWatching()

	end, err := t.work(ctx, blocks)
	t.catchUp(t.lifetime)
	if ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	}
	if err != nil {
		return "", promptFailure(err)
	}
	return stopReason(end)
}

func stopReason(end *event.End) (sdk.StopReason, error) {
	switch end.Stop {
	case event.StopError:
		return "", failed(errors.New(end.Error))
	case event.StopTurns, event.StopSpend, event.StopLoop:
		return sdk.StopReasonMaxTurnRequests, nil
	}
	// Even a refusal ends so. The protocol's "refusal" says that the turn has left the conversation, and it has not.
	return sdk.StopReasonEndTurn, nil
}

// work runs a prompt, as a command or as a task.
func (t *thread) work(ctx context.Context, blocks []sdk.ContentBlock) (*event.End, error) {
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	if err := t.session.SetPlanning(ctx, t.planning); err != nil {
		return nil, err
	}
	if command, argument := t.findCommand(blocks); command != nil {
		return &event.End{Stop: event.StopDone}, t.runCommand(ctx, command, argument)
	}
	message, err := t.compose(blocks)
	if err != nil {
		return nil, err
	}
	return t.runTask(ctx, message)
}

// runTask also carries out a plan that the task ends with, if the user accepts it.
func (t *thread) runTask(ctx context.Context, message exarch.Message) (*event.End, error) {
	defer t.reportUsage()
	end, err := t.session.Run(ctx, message)
	if err != nil || !end.Plan {
		return end, err
	}
	if !t.confirmPlan(ctx) {
		return end, nil
	}
	t.planning = false
	t.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: modeCode}})
	return t.session.AcceptPlan(ctx)
}

// open starts the session unless it is open, and first asks for trust if that is undecided.
func (t *thread) open(ctx context.Context) error {
	if err := t.lifetime.Err(); err != nil {
		return err
	}
	if t.session != nil {
		return nil
	}
	if question := t.setup.TrustQuestion(); question != nil {
		if err := t.askTrust(ctx, question); err != nil {
			return err
		}
	}

	session, err := t.setup.Open(t.lifetime)
	if err != nil {
		return err
	}
	t.session = session
	t.watcher.Store(session.Watch(session.Earlier(), t.view.show))
	t.offerCommands(session.Skills())
	return nil
}

// reportUsage tells the editor how full the model's window is, and what has been spent.
func (t *thread) reportUsage() {
	t.catchUp(t.lifetime)
	usage := &sdk.SessionUsageUpdate{Size: int64(t.session.Model().Window)}
	for _, share := range t.session.Context() {
		usage.Used += int64(share.Tokens)
	}
	if dollars, known := t.view.cost(); known {
		usage.Cost = &sdk.Cost{Amount: dollars, Currency: "USD"}
	}
	t.send(sdk.SessionUpdate{UsageUpdate: usage})
}

// The modes that the editor offers.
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
		return invalid(exarch.ErrBusy)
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
