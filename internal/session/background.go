package session

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/workspace"
)

// This file has what a background task needs of a setup before it has a session.

// CheckTask finds what would keep a background task from opening its session, while the user is still there to be
// told. It returns the name of the task's model, and the slower half of the check, which may run beside other work.
func (s *Setup) CheckTask(ctx context.Context) (model string, checkRest func() error, err error) {
	trusted, err := s.TrustInEffect()
	if err != nil {
		return "", nil, err
	}
	if trusted.Level != trust.Full {
		return "", nil, fmt.Errorf("%s is trusted read-only, so a task could change nothing; run 'exarch trust --full'",
			s.Place.Root())
	}
	trial := &Session{base: base{Place: s.Place, setup: s, trust: trusted.Level}}
	if err := trial.openModels(ctx, s.Model, trusted); err != nil {
		return "", nil, err
	}
	if err := trial.chooseVerify(trusted, nil); err != nil {
		return "", nil, err
	}
	return trial.Models.Current().Name(), func() error { return trial.checkGrantAndCommands(ctx) }, nil
}

// checkGrantAndCommands runs nothing, and leaves nothing open.
func (s *Session) checkGrantAndCommands(ctx context.Context) (err error) {
	extras := s.setup.loadExtensions(s.Place, s.authorityRequest(), s.Models.Router, s.trust)
	defer extras.close()
	s.Authority, err = s.setup.openAuthority(ctx, s.authorityRequest())
	if err != nil {
		return err
	}
	checkErr := s.checkCommands(ctx, s.setup.library(new(workspace.Workspace), extras))
	return errors.Join(checkErr, s.Authority.Close())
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
