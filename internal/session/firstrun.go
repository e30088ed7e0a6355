package session

import (
	"context"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/sandbox"
)

// A TrustQuestion is what the user should know before they trust a project.
type TrustQuestion struct {
	Config, Change string // the repository's config, and how it differs from the one that was accepted
	Profile        string
	Sandbox        sandbox.Level
	// Verify is the commands that will judge each task. Unless they are Settled
	// by the user's flags or config, they are a proposal.
	Verify  []string
	Settled bool
}

// AskTrust prepares the question. It evaluates nothing from the project.
func AskTrust(ctx context.Context, opts Options) (q TrustQuestion, err error) {
	place := opts.Place
	before, err := place.Trust().Get(place.Root())
	if err != nil {
		return q, err
	}
	q.Config, err = place.RepositoryConfig()
	if err != nil {
		return q, err
	}
	q.Change = before.Change(q.Config)
	own, err := config.Load(ctx, place.Dirs)
	if err != nil {
		return q, err
	}
	switch {
	case opts.NoVerify, len(opts.Verify) > 0:
		q.Verify = opts.Verify
		q.Settled = true
	case len(own.Verify) > 0, place.Project == "":
		q.Verify = own.Verify
		q.Settled = true
	case before.Level == trust.Full:
		q.Verify = before.Verify
	default:
		q.Verify = trust.DetectVerify(place.Project)
	}
	// The sandbox is tried from the home directory, which is no project.
	flags := policy.Flags{Base: opts.Authority.Base, Sandbox: opts.Authority.Sandbox}
	trial, err := policy.Open(ctx, policy.Options{
		Flags:    flags,
		Settings: own.Sandbox,
		Dir:      place.Home,
		Env:      opts.Env.Child(nil),
		Getenv:   opts.Env.Get,
	})
	if err != nil {
		return q, err
	}
	q.Profile = trial.Base
	q.Sandbox = trial.Level()
	return q, trial.Close()
}
