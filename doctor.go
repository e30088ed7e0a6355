package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
)

// A Diagnosis is how one kind of sandbox fared on this machine.
type Diagnosis struct {
	Sandbox event.Sandbox
	// Err says why the sandbox does not work, and Cure what to run about it, if that is known.
	Err  error
	Cure string
}

// Diagnose runs a real program in the sandbox that the options or the config choose, or else in each
// that exarch might choose, best first. The error is for a mistake in the options or the config.
func (s *Setup) Diagnose(ctx context.Context) ([]Diagnosis, error) {
	if err := s.inner.Authority.Check(); err != nil {
		return nil, err
	}
	settings, err := s.inner.UserConfig(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}

	var all []Diagnosis
	for _, found := range policy.Diagnose(ctx, s.inner.Authority.Sandbox, settings.Sandbox) {
		all = append(all, Diagnosis{
			Sandbox: event.Sandbox{Kind: found.Name, Summary: found.Summary, Gaps: found.Gaps},
			Err:     s.redacted(found.Err),
			Cure:    found.Cure,
		})
	}
	return all, nil
}
