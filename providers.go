package exarch

import (
	"context"

	"github.com/exarch-go/exarch/internal/provider/route"
)

// Router returns the providers and models that the user's own config and options give. It needs no trust.
func (s *Setup) Router(ctx context.Context) (*route.Router, error) {
	_, router, err := s.inner.UserSettings(ctx)
	return router, s.redacted(err)
}

// Router returns the session's providers and models.
func (s *Session) Router() *route.Router { return s.inner.Models.Router }
