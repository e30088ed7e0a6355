package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

const serverExample = "  return [mcp: [files: [command: 'mcp-files', args: ['.']]]]"

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "List your MCP servers, without starting them",
		Args:  cobra.NoArgs,
		RunE:  withServers(listServers),
	}
	probe := &cobra.Command{
		Use:   "probe [NAME]",
		Short: "Connect to servers, and list their tools",
		Args:  cobra.MaximumNArgs(1),
		RunE:  withServers(probeServers),
	}
	cmd.AddCommand(probe, mcpLoginCommand(), mcpServeCommand(), mcpHabitCommand())
	return cmd
}

// A serversFunc is the body of a command about the user's MCP servers. Each of names is that of a server.
type serversFunc func(ctx context.Context, out io.Writer, servers *exarch.Servers, names []string) error

func withServers(run serversFunc) runFunc {
	return func(cmd *cobra.Command, names []string) error {
		ctx, stop := untilInterrupted(cmd.Context())
		defer stop()
		setup, err := resolveHere(ctx)
		if err != nil {
			return err
		}
		servers, err := setup.Servers(ctx)
		if err != nil {
			return asUsageError(err)
		}
		defer servers.Close()

		for _, name := range names {
			if err := servers.CheckName(name); err != nil {
				return asUsageError(err)
			}
		}
		if len(servers.List()) == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "No MCP servers. Add one to %s:\n%s\n",
				setup.Place().ConfigFile(), serverExample)
			return nil
		}
		return run(ctx, cmd.OutOrStdout(), servers, names)
	}
}

func listServers(_ context.Context, out io.Writer, servers *exarch.Servers, _ []string) error {
	columns := report.NewColumns(out)
	for _, server := range servers.List() {
		printSafely(columns, "%s\t%s\n", server.Name, server.Address)
	}
	return columns.Flush()
}

// A probeResult is what one server answered.
type probeResult struct {
	tools []exarch.ServerTool
	err   error
}

// probeServers asks the servers all at once, and prints their answers in order.
func probeServers(ctx context.Context, out io.Writer, servers *exarch.Servers, names []string) error {
	if len(names) == 0 {
		for _, server := range servers.List() {
			names = append(names, server.Name)
		}
	}
	results := make([]chan probeResult, len(names))
	for i, name := range names {
		results[i] = make(chan probeResult, 1)
		go func() {
			tools, err := servers.Tools(ctx, name)
			results[i] <- probeResult{tools: tools, err: err}
		}()
	}

	status := 0
	for i, name := range names {
		result := <-results[i]
		if result.err != nil {
			printSafely(out, "%s: failed: %v\n", name, result.err)
			status = exitError
			continue
		}
		printSafely(out, "%s: connected, %d tools\n", name, len(result.tools))
		for _, tool := range result.tools {
			printSafely(out, "  %s : %s\n", tool.Name, tool.Type)
		}
	}
	return exitWith(status, nil)
}

type mcpLoginFlags struct{ noBrowser bool }

func mcpLoginCommand() *cobra.Command {
	f := &mcpLoginFlags{}
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to a server through your browser",
		Args:  cobra.ExactArgs(1),
		RunE:  withServers(f.run),
	}
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "only print the address to open")
	return cmd
}

func (f *mcpLoginFlags) run(ctx context.Context, out io.Writer, servers *exarch.Servers, names []string) error {
	name := names[0]
	signedIn, err := servers.Login(ctx, name, func(address string) {
		printSafely(out, "Sign in at:\n\n  %s\n\n", address)
		if !f.noBrowser {
			exarch.OpenBrowser(address)
		}
	})
	if err != nil {
		return safeError(err)
	}
	if signedIn {
		return printSafely(out, "Signed in to %s.\n", name)
	}
	return printSafely(out, "%s asked for no sign-in.\n", name)
}

type mcpServeFlags struct {
	options exarch.Options
	port    int
}

func mcpServeCommand() *cobra.Command {
	f := &mcpServeFlags{}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer the sandboxed ral tool to another agent, on stdio",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	addAuthorityFlags(cmd, &f.options.Authority)
	cmd.Flags().IntVar(&f.port, "http", 0, "serve on this loopback `PORT` instead, or with 0 on any that is free")
	cmd.Flags().BoolVar(&f.options.Authority.Offline, "offline", false, "allow no network")
	cmd.Flags().BoolVar(&f.options.NoUndo, "no-undo", false, "keep no checkpoints")
	return cmd
}

func (f *mcpServeFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	setup, err := resolve(ctx, withProcess(f.options))
	if err != nil {
		return err
	}
	tool, err := setup.Tool(ctx)
	if err != nil {
		return asUsageError(err)
	}
	progress := report.Progress{Out: cmd.ErrOrStderr()}
	watcher := tool.Watch(0, progress.Apply)
	// Closing may have warnings of its own, so it comes first.
	defer watcher.CatchUp(context.WithoutCancel(ctx))
	defer tool.Close()

	if !cmd.Flags().Changed("http") {
		return tool.ServeMCP(ctx, os.Stdin, os.Stdout)
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", f.port))
	if err != nil {
		return asUsageError(err)
	}
	return tool.ServeMCPOverHTTP(ctx, listener, func(address string) { fmt.Fprintln(cmd.OutOrStdout(), address) })
}
