// Package cli is the command line. It parses flags, calls package exarch or another front end,
// and turns what they return into output and an exit status.
//
// Each command has a function that declares it, a struct for its flags, and a method that runs it.
// This is the only package that changes the process: its environment, its signals and its collector.
package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/crash"
)

// version is set by the release build.
var version string

// commands lists the subcommands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(),
		startCommand(),
		psCommand(),
		attachCommand(),
		sendCommand(),
		stopCommand(),
		waitCommand(),
		diffCommand(),
		landCommand(),
		dropCommand(),
		ralCommand(),
		mcpCommand(),
		acpCommand(),
		skillCommand(),
		trustCommand(),
		importCommand(),
		policyCommand(),
		doctorCommand(),
		runsCommand(),
		verifyCommand(),
		reviewCommand(),
		reportCommand(),
		auditCommand(),
		exportCommand(),
		providersCommand(),
		modelsCommand(),
		loginCommand(),
		logoutCommand(),
		accountsCommand(),
		undoCommand(),
		benchCommand(),
	}
}

// Main runs a command line, program name first, and returns the exit status.
func Main(argv []string) int {
	ctx, stopWatching := crash.Watch(context.Background(), buildVersion())
	status := execute(ctx, argv)
	// This is not deferred, since a panic needs the monitor to go on.
	stopWatching()
	return status
}

func execute(ctx context.Context, argv []string) int {
	args := argv[1:]
	// Through a link called ral, the program is the shell alone.
	calledAs := strings.TrimSuffix(filepath.Base(argv[0]), ".exe")
	if calledAs == "ral" {
		args = append([]string{"ral"}, args...)
	}
	exarch.SweepWorkAreas(os.Getenv)

	root := Commands()
	root.SetArgs(args)
	markUsageErrors(root)
	return conclude(os.Stderr, root.ExecuteContext(ctx))
}

// Commands returns the whole tree of commands.
// It sets none of cobra's templates, because one would make the linker keep 4 MiB of unused methods.
func Commands() *cobra.Command {
	root := &cobra.Command{
		Use:           "exarch [TASK]",
		Short:         "A coding agent whose one tool is a typed, sandboxed shell",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addRun(root)
	root.AddCommand(commands()...)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "dev"
}
