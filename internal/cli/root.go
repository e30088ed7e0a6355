// Package cli is the command line: it parses flags, calls the packages below
// it, and turns what they return into output and an exit status.
package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/bench"
	"github.com/exarch-go/exarch/internal/crash"
	"github.com/exarch-go/exarch/internal/state"
)

// version is set by the release build.
var version string

// commands lists the subcommands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(), ralCommand(), mcpCommand(), acpCommand(), skillCommand(), trustCommand(),
		policyCommand(), doctorCommand(),
		runsCommand(), auditCommand(), exportCommand(),
		providersCommand(), modelsCommand(), loginCommand(), logoutCommand(), accountsCommand(), undoCommand(), benchCommand(),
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
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == "ral" {
		args = append([]string{"ral"}, args...)
	}
	if dirs, err := state.FindDirs(os.Getenv); err == nil {
		bench.Sweep(dirs)
	}
	root := Commands()
	root.SetArgs(args)
	markUsageErrors(root)
	return conclude(os.Stderr, root.ExecuteContext(ctx))
}

// Commands returns the whole tree of commands.
func Commands() *cobra.Command {
	root := &cobra.Command{
		Use:           "exarch",
		Short:         "A coding agent whose one tool is a typed, sandboxed shell",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addRun(root) // no template of cobra's is set, because one would make the linker keep 4 MiB of unused methods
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
