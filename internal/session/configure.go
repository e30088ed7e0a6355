package session

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/trust"
)

// configure settles the user's config, then the repository's, then the flags.
func (s *Session) configure(ctx context.Context, standing trust.Decision) (router *route.Router, err error) {
	s.config, err = config.Load(ctx, s.opts.Place.Dirs)
	if err != nil {
		return nil, err
	}
	router, err = s.newRouter()
	if err != nil {
		return nil, err
	}
	if standing.Level == trust.Full && standing.Config != "" {
		router, err = s.acceptProposal(ctx, router, standing.Config)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case s.opts.NoVerify:
		s.config.Verify = nil
	case len(s.opts.Verify) > 0:
		s.config.Verify = config.Distinct(s.opts.Verify)
	case s.past.run != nil && len(s.past.run.Verify) > 0:
		s.config.Verify = config.Distinct(slices.Concat(s.past.run.Verify, s.config.Verify))
	case len(s.config.Verify) == 0:
		s.config.Verify = standing.Verify
	}
	if s.opts.MaxCost != nil {
		limits := &s.config.Limits.Spend
		limits.Task = *s.opts.MaxCost
		limits.Session = max(limits.Session, *s.opts.MaxCost)
	}
	return router, nil
}

// UserRouter chooses models by the user's own config and flags. It needs no trust.
func UserRouter(ctx context.Context, opts Options) (*route.Router, error) {
	return (&Session{opts: opts}).configure(ctx, trust.Decision{})
}

func (s *Session) newRouter() (*route.Router, error) {
	return route.New(route.Options{
		Env:      s.opts.Env,
		StateDir: s.opts.Place.State,
		Version:  s.opts.Version,
		Config:   s.config.Models,
		Flags:    s.opts.Model,
	})
}

// acceptProposal applies the repository's config, and returns the router that follows from it.
func (s *Session) acceptProposal(ctx context.Context, own *route.Router, source string) (*route.Router, error) {
	proposal, err := config.LoadProposal(ctx, filepath.Join(s.opts.Place.Project, trust.ConfigPath), source)
	if err != nil {
		return nil, err
	}
	if s.opts.Model.Model != "" || s.opts.Model.Offline {
		proposal.Model = ""
	}
	if s.opts.Model.Offline {
		proposal.Roles = nil
	}
	review := s.config.Accept(proposal)
	models := s.config.AcceptModels(proposal, func(role string) string {
		client, err := own.Main(ctx)
		if role != "" {
			client, err = own.Role(ctx, role)
		}
		if err != nil {
			return ""
		}
		return client.Model().Provider
	})
	if applied := append(models.Applied, review.Applied...); len(applied) > 0 {
		s.report(&event.Notice{Text: s.redact(fmt.Sprintf("from %s: %s", trust.ConfigPath, strings.Join(applied, "; ")))})
	}
	for _, reason := range append(models.Ignored, review.Ignored...) {
		s.warnf("%s: %s", trust.ConfigPath, reason)
	}
	return s.newRouter()
}
