package acp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// This file serves the sessions that were stored before.

// LoadSession is ResumeSession, and also shows the editor the session's past.
func (s *server) LoadSession(ctx context.Context, request sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	t, err := s.storedThread(request.SessionId, request.Cwd, request.AdditionalDirectories, request.McpServers)
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	modes, err := s.resume(ctx, t, t.view.replay)
	return sdk.LoadSessionResponse{Modes: modes}, err
}

// ResumeSession has the next prompt go on with a stored session.
func (s *server) ResumeSession(
	ctx context.Context, request sdk.ResumeSessionRequest,
) (sdk.ResumeSessionResponse, error) {
	t, err := s.storedThread(request.SessionId, request.Cwd, request.AdditionalDirectories, request.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	modes, err := s.resume(ctx, t, func(event.Event) {})
	return sdk.ResumeSessionResponse{Modes: modes}, err
}

// storedThread makes the thread for a session that was stored before.
func (s *server) storedThread(
	id sdk.SessionId, dir string, otherDirs []string, servers []sdk.McpServer,
) (*thread, error) {
	return s.newThread(threadRequest{id: string(id), dir: dir, otherDirs: otherDirs, servers: servers, isStored: true})
}

// resume adds a thread for a stored session, passes each of its past events to replay, and returns its modes.
func (s *server) resume(ctx context.Context, t *thread, replay func(event.Event)) (*sdk.SessionModeState, error) {
	stored, err := t.setup.FindSession(ctx, string(t.id))
	if err != nil {
		return nil, invalid(err)
	}
	place := t.setup.Place()
	if stored.ID != string(t.id) || stored.Project != place.Project {
		return nil, invalid(fmt.Errorf("%s has no session %s; 'exarch runs --all' lists them", place.Root, t.id))
	}

	t.busy.Lock()
	defer t.busy.Unlock()
	// This closes any thread that has the session open, so that the record is whole when it is read.
	if err := s.addThread(ctx, t); err != nil {
		return nil, err
	}
	record, err := stored.Read()
	if err != nil {
		return nil, failed(err)
	}
	for _, e := range event.InEffect(record.Events) {
		if plan, ok := e.Data.(*event.Plan); ok {
			t.planning = plan.On
		}
		replay(e)
	}
	return t.modes(), nil
}

const pageSize = 50

// ListSessions gives the newest first. A cursor is the id that the next page starts with.
func (s *server) ListSessions(ctx context.Context, request sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	response := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	sessions, err := s.storedSessions(ctx, request.Cwd)
	if err != nil {
		return response, err
	}

	reachedCursor := request.Cursor == nil
	for _, stored := range sessions {
		reachedCursor = reachedCursor || stored.ID == *request.Cursor
		if !reachedCursor || stored.Err != nil {
			continue
		}
		if len(response.Sessions) == pageSize {
			response.NextCursor = &stored.ID
			break
		}
		if info, ok := describe(stored); ok {
			response.Sessions = append(response.Sessions, info)
		}
	}
	return response, nil
}

// storedSessions lists the sessions of the project that dir is in or, if dir is nil, of every project.
func (s *server) storedSessions(ctx context.Context, dir *string) ([]exarch.StoredSession, error) {
	options := s.base
	if dir != nil {
		if err := checkAbsolute(*dir); err != nil {
			return nil, err
		}
		options.Dir = *dir
	}
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return nil, invalid(err)
	}
	list := setup.StoredSessions
	if dir != nil {
		list = setup.ProjectSessions
	}
	sessions, err := list(ctx)
	return sessions, failed(err)
}

// describe names a session after its first prompt. ok is false if it has none, or cannot be read.
func describe(stored exarch.StoredSession) (info sdk.SessionInfo, ok bool) {
	record, err := stored.Read()
	if err != nil {
		return info, false
	}
	info.SessionId = sdk.SessionId(stored.ID)
	info.UpdatedAt = sdk.Ptr(stored.Changed.UTC().Format(time.RFC3339))
	for _, e := range record.Events {
		switch body := e.Data.(type) {
		case *event.Run:
			info.Cwd = body.Dir
		case *event.Prompt:
			if body.From == event.FromUser {
				info.Title = sdk.Ptr(title(cmp.Or(body.Said(), body.Text)))
				return info, true
			}
		}
	}
	return info, false
}
