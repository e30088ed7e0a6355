package session

import (
	"context"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/trust"
)

// A Guest is the ral tool for a model that some other program runs. It has the
// same grant, redaction, checkpoints and record as exarch's own agent.
type Guest struct {
	session *Session
	mu      sync.Mutex
}

// OpenGuest needs no trust, because it reads nothing of the project's and asks no model.
func OpenGuest(ctx context.Context, opts Options) (_ *Guest, err error) {
	s := &Session{ID: record.NewID(), opts: opts, place: opts.Place}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	_, err = s.configure(ctx, trust.Decision{})
	if err != nil {
		return nil, err
	}
	s.authority, err = policy.Open(ctx, s.authorityOptions(trust.Undecided))
	if err != nil {
		return nil, err
	}
	s.config.Verify = nil
	s.config.Check = nil
	s.openWorkspace()
	s.hidden = s.hideDotenvSecrets()
	if err := s.recordRun(trust.Undecided); err != nil {
		return nil, err
	}
	options := s.shellOptions()
	options.Log = s.log
	s.Agent = agent.NewGuest(options)
	return &Guest{session: s}, nil
}

// Tool describes the tool to the other program's model.
func (g *Guest) Tool() event.Tool { return agent.GuestTool(g.session.setting()) }

// Call runs the tool on its arguments, as JSON. Calls run one at a time, and each is a task for `exarch undo`.
func (g *Guest) Call(ctx context.Context, arguments string) (*event.Result, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.session.Agent.Answer(ctx, arguments, func(title string) error {
		_, err := g.session.beginCheckpoint(title)
		return err
	})
}

// Close ends every program that the calls started.
func (g *Guest) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.session.checkHistory()
	return g.session.Close()
}
