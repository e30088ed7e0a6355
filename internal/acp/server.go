// Package acp is the front end for editors. It speaks the Agent Client Protocol,
// version 1, and turns a session's record into the protocol's updates.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// A server holds the threads of one editor.
type server struct {
	base  exarch.Options
	ready chan struct{} // closed once conn is set, which is after it has started to read
	conn  *sdk.AgentSideConnection

	mu      sync.Mutex
	threads map[sdk.SessionId]*thread
}

// Serve answers an editor until it hangs up or ctx ends. Each session starts from base,
// in the directory that the editor names.
func Serve(ctx context.Context, base exarch.Options, in io.Reader, out io.Writer) (err error) {
	s := &server{base: base, ready: make(chan struct{}), threads: map[sdk.SessionId]*thread{}}
	s.conn = sdk.NewAgentSideConnection(s, out, in)
	s.conn.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	close(s.ready)
	select {
	case <-s.conn.Done():
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.threads {
		err = errors.Join(err, t.close())
	}
	return err
}

func (s *server) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "exarch", Version: s.base.Version},
		AuthMethods:     []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List:                  &sdk.SessionListCapabilities{},
				Resume:                &sdk.SessionResumeCapabilities{},
				Close:                 &sdk.SessionCloseCapabilities{},
				AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{},
			},
		},
	}, nil
}

// NewSession starts nothing. Editors make a session whenever a panel opens, and
// trust can be asked for only once there is a session to ask in.
func (s *server) NewSession(ctx context.Context, request sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	t, err := s.newThread(exarch.NewID(), request.Cwd, request.AdditionalDirectories, request.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	return sdk.NewSessionResponse{SessionId: t.id, Modes: t.modes()}, s.keep(ctx, t)
}

func (s *server) LoadSession(ctx context.Context, request sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	t, err := s.newThread(string(request.SessionId), request.Cwd, request.AdditionalDirectories, request.McpServers)
	if err == nil {
		err = s.takeUp(ctx, t, true)
	}
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	return sdk.LoadSessionResponse{Modes: t.modes()}, nil
}

func (s *server) ResumeSession(ctx context.Context, request sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	t, err := s.newThread(string(request.SessionId), request.Cwd, request.AdditionalDirectories, request.McpServers)
	if err == nil {
		err = s.takeUp(ctx, t, false)
	}
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	return sdk.ResumeSessionResponse{Modes: t.modes()}, nil
}

// takeUp makes t the heir of a stored session, and with replay shows the editor its past.
func (s *server) takeUp(ctx context.Context, t *thread, replay bool) error {
	entry, err := t.setup.FindSession(ctx, string(t.id))
	if err == nil && (entry.ID != string(t.id) || entry.Project != t.setup.Place().Project) {
		err = fmt.Errorf("%s has no session %s; 'exarch runs --all' lists them", t.setup.Place().Root, t.id)
	}
	if err != nil {
		return invalid(err)
	}
	t.opts.Resume = entry.ID
	t.setup, err = exarch.Resolve(ctx, t.opts)
	if err != nil {
		return invalid(err)
	}
	t.busy.Lock()
	defer t.busy.Unlock()
	if err := s.keep(ctx, t); err != nil {
		return err
	}
	rec, err := entry.Read()
	if err != nil {
		return failed(err)
	}
	for _, e := range event.InEffect(rec.Events) {
		if plan, ok := e.Data.(*event.Plan); ok {
			t.planning = plan.On
		}
		if replay {
			t.view.replay(e)
		}
	}
	return nil
}

// keep puts t in the place of any thread with its id.
func (s *server) keep(ctx context.Context, t *thread) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.threads[t.id]; old != nil {
		if err := old.close(); err != nil {
			return failed(err)
		}
	}
	s.threads[t.id] = t
	// A request's context ends when it has been answered, and only then does the editor know the id.
	context.AfterFunc(ctx, func() { t.offer(nil) })
	return nil
}

func (s *server) thread(id sdk.SessionId) (*thread, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[id]; t != nil {
		return t, nil
	}
	return nil, invalid(fmt.Errorf("the session %q is not open; start or load one", id))
}

func (s *server) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	t, err := s.thread(request.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	stop, err := t.prompt(ctx, request.Prompt)
	return sdk.PromptResponse{StopReason: stop}, err
}

// Cancel has nothing to add: the connection cancels the context of the session's Prompt.
func (s *server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (s *server) SetSessionMode(_ context.Context, request sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	t, err := s.thread(request.SessionId)
	if err == nil {
		err = t.setMode(request.ModeId)
	}
	return sdk.SetSessionModeResponse{}, err
}

func (s *server) CloseSession(_ context.Context, request sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	t, err := s.thread(request.SessionId)
	if err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	s.mu.Lock()
	delete(s.threads, t.id)
	s.mu.Unlock()
	return sdk.CloseSessionResponse{}, failed(t.close())
}

const pageSize = 50

// ListSessions gives the newest first. A cursor is the id that the next page starts with.
func (s *server) ListSessions(ctx context.Context, request sdk.ListSessionsRequest) (response sdk.ListSessionsResponse, err error) {
	options := s.base
	if request.Cwd != nil {
		if !filepath.IsAbs(*request.Cwd) {
			return response, notAbsolute(*request.Cwd)
		}
		options.Dir = *request.Cwd
	}
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return response, invalid(err)
	}
	place := setup.Place()
	entries, err := setup.StoredSessions(ctx)
	response.Sessions = []sdk.SessionInfo{}
	started := request.Cursor == nil
	for _, entry := range entries {
		started = started || entry.ID == *request.Cursor
		if !started || entry.Err != nil || request.Cwd != nil && entry.Project != place.Project {
			continue
		}
		if len(response.Sessions) == pageSize {
			response.NextCursor = &entry.ID
			break
		}
		if info, ok := describe(entry); ok {
			response.Sessions = append(response.Sessions, info)
		}
	}
	return response, failed(err)
}

func describe(entry exarch.StoredSession) (sdk.SessionInfo, bool) {
	info := sdk.SessionInfo{
		SessionId: sdk.SessionId(entry.ID),
		UpdatedAt: sdk.Ptr(entry.Changed.UTC().Format(time.RFC3339)),
	}
	rec, err := entry.Read()
	if err != nil {
		return info, false
	}
	for _, e := range rec.Events {
		if run, ok := e.Data.(*event.Run); ok {
			info.Cwd = run.Dir
		} else if prompt, ok := e.Data.(*event.Prompt); ok && prompt.From == event.FromUser {
			info.Title = sdk.Ptr(title(cmp.Or(prompt.Said(), prompt.Text)))
			break
		}
	}
	return info, info.Title != nil
}

func notAbsolute(dir string) error {
	return invalid(fmt.Errorf("cwd must be an absolute path, not %q", dir))
}

// Keys are given to 'exarch login', and sessions are an audit trail, so these are not offered.

func (s *server) Authenticate(context.Context, sdk.AuthenticateRequest) (r sdk.AuthenticateResponse, _ error) {
	return r, invalid(errors.New("run 'exarch login' in a terminal"))
}

func (s *server) Logout(context.Context, sdk.LogoutRequest) (r sdk.LogoutResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (s *server) DeleteSession(context.Context, sdk.DeleteSessionRequest) (r sdk.DeleteSessionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (s *server) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (r sdk.SetSessionConfigOptionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

// Editors show an error's message and seldom its data, so the cause goes in the message.

func invalid(err error) error { return coded(sdk.NewInvalidParams(nil), err) }
func failed(err error) error  { return coded(sdk.NewInternalError(nil), err) }

func coded(kind *sdk.RequestError, err error) error {
	if err == nil {
		return nil
	}
	kind.Message = err.Error()
	return kind
}
