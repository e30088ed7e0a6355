package session

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/trust"
)

// ErrNoHome is for anything but a plain shell, in a setup that has none of the user's folders.
var ErrNoHome = errors.New("cannot find your home directory; set HOME to an absolute path")

// UserConfig reads the user's own config afresh, with what it has for this project. It needs no trust.
func (s *Setup) UserConfig(ctx context.Context) (*config.Config, error) {
	settings, err := s.readConfig(ctx)
	if err != nil {
		return nil, err
	}
	settings.AddProject(s.Place.Root(), s.Place.Home)
	return settings, nil
}

func (s *Setup) readConfig(ctx context.Context) (*config.Config, error) {
	if s.Config != "" {
		return config.Parse(ctx, config.FileName, s.Config)
	}
	if s.Place.Home == "" {
		return nil, ErrNoHome
	}
	return config.Load(ctx, s.Place.Dirs)
}

// UserSettings returns the user's own config, and the router that it and their flags give. It needs no trust.
// Making a router takes the providers' keys out of the environment that programs get.
func (s *Setup) UserSettings(ctx context.Context) (*config.Config, *route.Router, error) {
	return s.settle(ctx, s.Model, trust.Decision{}, s.report)
}

// settle reads the user's config and then, if the project is trusted, applies the repository's.
func (s *Setup) settle(
	ctx context.Context, flags route.Flags, trusted trust.Decision, report reporter,
) (*config.Config, *route.Router, error) {
	settings, err := s.UserConfig(ctx)
	if err != nil {
		return nil, nil, err
	}
	router, err := s.newRouter(settings, flags)
	if err != nil || trusted.Level != trust.Full || trusted.Config == "" {
		return settings, router, err
	}

	proposal, err := s.loadProposal(ctx, trusted.Config)
	if err != nil {
		return nil, nil, err
	}
	if flags.Model != "" || flags.Offline {
		proposal.Model = ""
	}
	if flags.Offline {
		proposal.Roles = nil
	}
	commands := settings.Accept(proposal)
	models := settings.AcceptModels(proposal, func(role string) string { return providerOf(ctx, router, role) })
	if applied := slices.Concat(models.Applied, commands.Applied); len(applied) > 0 {
		report.notef("from %s: %s", trust.ConfigPath, strings.Join(applied, "; "))
	}
	for _, reason := range slices.Concat(models.Ignored, commands.Ignored) {
		report.warnf("%s: %s", trust.ConfigPath, reason)
	}
	router, err = s.newRouter(settings, flags)
	return settings, router, err
}

// warnOfStrays names the files that were meant as the user's config or the project's, and are not read.
// Larb is an earlier agent, whose folder exarch reads only for instructions.
func (s *Setup) warnOfStrays(report reporter) {
	place := s.Place
	var warnings []string
	if s.Config == "" {
		larb := []string{filepath.Join(place.ConfigHome, "larb"), filepath.Join(place.Home, ".larb")}
		warnings = config.Strays(filepath.Join(place.Config, config.FileName), append(larb, place.Config)...)
	}
	if place.Project != "" {
		real := filepath.Join(place.Project, trust.ConfigPath)
		warnings = append(warnings, config.Strays(real, filepath.Dir(real), filepath.Join(place.Project, ".larb"))...)
	}
	for _, warning := range warnings {
		report.warnf("%s", warning)
	}
}

func (s *Setup) loadProposal(ctx context.Context, source string) (*config.Proposal, error) {
	return config.LoadProposal(ctx, filepath.Join(s.Place.Project, trust.ConfigPath), source)
}

func (s *Setup) newRouter(settings *config.Config, flags route.Flags) (*route.Router, error) {
	return route.New(route.Options{
		Env:      s.Env,
		StateDir: s.Place.State,
		Version:  s.Version,
		Config:   settings.Models,
		Flags:    flags,
	})
}

// providerOf names the provider that a router gives a role or, for "", the main model. It is "" if there is none.
func providerOf(ctx context.Context, router *route.Router, role string) string {
	client, err := router.Main(ctx)
	if role != "" {
		client, err = router.Role(ctx, role)
	}
	if err != nil {
		return ""
	}
	return client.Model().Provider
}
