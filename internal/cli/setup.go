package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/collector"
)

// withProcess adds to some options what only the command, which owns the process, can give.
// It must be called before any Resolve, which wipes the credentials from the environment.
func withProcess(options exarch.Options) exarch.Options {
	options.Env = os.Environ()
	options.WipeEnv = true
	options.Version = buildVersion()
	options.OnBusy = new(collector.Pacer).Ease
	return options
}

// resolve is exarch.Resolve, with a failure counted as the user's mistake.
func resolve(ctx context.Context, options exarch.Options) (*exarch.Setup, error) {
	setup, err := exarch.Resolve(ctx, options)
	return setup, asUsageError(err)
}

// resolveHere returns the setup of a command that has no options to give.
func resolveHere(ctx context.Context) (*exarch.Setup, error) {
	return resolve(ctx, withProcess(exarch.Options{}))
}

// A runFunc is the body of a command.
type runFunc = func(cmd *cobra.Command, args []string) error
