// Package acp is the front end for editors. It speaks the Agent Client Protocol, version 1.
//
// A server answers the editor's requests, and keeps a thread for each conversation. A thread opens its
// exarch.Session with the first prompt, and its view turns the session's events into the protocol's updates.
// The view runs on a goroutine of its own, so an editor that stops reading holds up no agent.
// A thread lets it catch up before each question and each response, which keeps all of them in order.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
)

// A server holds the threads of one editor.
type server struct {
	base  exarch.Options
	ready chan struct{} // closed once conn is set, which is after it has started to read
	conn  *sdk.AgentSideConnection
	// hasForms says that the editor can ask the user for text.
	hasForms atomic.Bool

	mu      sync.Mutex
	threads map[sdk.SessionId]*thread
}

// Serve answers an editor until it hangs up or ctx ends. Each session starts from base,
// in the directory that the editor names.
func Serve(ctx context.Context, base exarch.Options, in io.Reader, out io.Writer) error {
	s := &server{base: base, ready: make(chan struct{}), threads: map[sdk.SessionId]*thread{}}
	toEditor := newOutput(out)
	s.conn = sdk.NewAgentSideConnection(s, toEditor, in)
	warnings := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	s.conn.SetLogger(slog.New(warnings))
	close(s.ready)

	select {
	case <-s.conn.Done():
	case <-ctx.Done():
	}
	timer := time.AfterFunc(farewell, toEditor.abandon)
	defer timer.Stop()
	return s.closeThreads()
}

func (s *server) closeThreads() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.threads {
		err = errors.Join(err, t.close())
	}
	return err
}

func (s *server) Initialize(_ context.Context, request sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	elicitation := request.ClientCapabilities.Elicitation
	s.hasForms.Store(elicitation != nil && elicitation.Form != nil)
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "exarch", Version: s.base.Version},
		AuthMethods:     authMethods(request.ClientCapabilities),
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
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
	t, err := s.newThread(threadRequest{
		id:        exarch.NewID(),
		dir:       request.Cwd,
		otherDirs: request.AdditionalDirectories,
		servers:   request.McpServers,
	})
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	response := sdk.NewSessionResponse{SessionId: t.id, Modes: t.modes()}
	return response, s.addThread(ctx, t)
}

// addThread puts t in the place of any thread with its id, which it closes. ctx is that of the request.
func (s *server) addThread(ctx context.Context, t *thread) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.threads[t.id]; old != nil {
		if err := old.close(); err != nil {
			return failed(err)
		}
	}
	s.threads[t.id] = t
	// A request's context ends when it has been answered, and only then does the editor know the id.
	context.AfterFunc(ctx, func() { t.offerCommands(nil) })
	return nil
}

func (s *server) findThread(id sdk.SessionId) (*thread, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[id]; t != nil {
		return t, nil
	}
	return nil, invalid(fmt.Errorf("the session %q is not open; start or load one", id))
}

func (s *server) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	t, err := s.findThread(request.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	stop, err := t.prompt(ctx, request.Prompt)
	return sdk.PromptResponse{StopReason: stop}, err
}

// Cancel has nothing to add: the connection cancels the context of the session's Prompt.
func (s *server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (s *server) SetSessionMode(
	_ context.Context, request sdk.SetSessionModeRequest,
) (sdk.SetSessionModeResponse, error) {
	t, err := s.findThread(request.SessionId)
	if err != nil {
		return sdk.SetSessionModeResponse{}, err
	}
	return sdk.SetSessionModeResponse{}, t.setMode(request.ModeId)
}

func (s *server) CloseSession(_ context.Context, request sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	t, err := s.findThread(request.SessionId)
	if err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	s.mu.Lock()
	delete(s.threads, t.id)
	s.mu.Unlock()
	return sdk.CloseSessionResponse{}, failed(t.close())
}

// Keys are removed with 'exarch logout', and sessions are an audit trail, so these are not offered.

func (s *server) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (s *server) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (s *server) SetSessionConfigOption(
	context.Context, sdk.SetSessionConfigOptionRequest,
) (sdk.SetSessionConfigOptionResponse, error) {
	return sdk.SetSessionConfigOptionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

func checkAbsolute(dir string) error {
	if !filepath.IsAbs(dir) {
		return invalid(fmt.Errorf("cwd must be an absolute path, not %q", dir))
	}
	return nil
}

// invalid reports a mistake in a request. It returns nil for nil.
func invalid(err error) error { return withMessage(sdk.NewInvalidParams(nil), err) }

// failed reports that a sound request could not be carried out. It returns nil for nil.
func failed(err error) error { return withMessage(sdk.NewInternalError(nil), err) }

// withMessage puts the cause in the error's message, because editors seldom show its data.
func withMessage(kind *sdk.RequestError, cause error) error {
	if cause == nil {
		return nil
	}
	kind.Message = cause.Error()
	return kind
}
