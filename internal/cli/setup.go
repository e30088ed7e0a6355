package cli

import (
	"context"
	"os"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/collector"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
)

// baseOptions are those of every command. The environment is read before anything wipes it.
func baseOptions() exarch.Options {
	return exarch.Options{Env: os.Environ(), WipeEnv: true, Version: buildVersion(), OnBusy: new(collector.Pacer).Ease}
}

func resolve(ctx context.Context, options exarch.Options) (*exarch.Setup, error) {
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	return setup, nil
}

func userSetup() (*session.Setup, error) {
	env := secret.NewEnv(os.Environ())
	env.WipeProcess()
	dirs, err := state.FindDirs(env.Get)
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	place, err := session.PlaceAt(dirs, dir)
	return session.NewSetup(session.Options{Place: place, Env: env, Version: buildVersion()}), err
}

func locate() (session.Place, error) {
	setup, err := userSetup()
	if err != nil {
		return session.Place{}, err
	}
	return setup.Place, nil
}
