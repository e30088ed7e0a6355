package session

import (
	"context"
	"fmt"
	"os"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/trust"
)

// This file has what a background task needs of a setup before it has a session.

// CheckTask finds what would keep a background task from opening its session, while the user is still there to be
// told. It returns the name of the task's model.
func (s *Setup) CheckTask(ctx context.Context) (model string, err error) {
	trusted, err := s.TrustInEffect()
	if err != nil {
		return "", err
	}
	if trusted.Level != trust.Full {
		return "", fmt.Errorf("%s is trusted read-only, so a task could change nothing; run 'exarch trust --full'",
			s.Place.Root())
	}
	_, router, err := s.settle(ctx, s.Model, trusted, func(string, event.Body) {})
	if err != nil {
		return "", err
	}
	client, err := router.Main(ctx)
	if err != nil {
		return "", ModelError{err}
	}
	return client.Model().Name(), nil
}

// TaskLimit is how many background tasks may run at once.
func (s *Setup) TaskLimit(ctx context.Context) (int, error) {
	trusted, err := s.TrustInEffect()
	if err != nil {
		return 0, err
	}
	settings, _, err := s.settle(ctx, s.Model, trusted, func(string, event.Body) {})
	if err != nil {
		return 0, err
	}
	return settings.Limits.Tasks, nil
}

// HasRun reports whether a session has been opened before. It clears away a record that a kill left with no run in
// it, so that the session can start afresh.
func (p Place) HasRun(id string) bool {
	dir := p.Sessions().Dir(id)
	if !record.IsBlank(dir) {
		return true
	}
	os.RemoveAll(dir)
	return false
}
