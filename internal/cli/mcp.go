package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/ral"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "List your MCP servers, without starting them",
		Args:  cobra.NoArgs,
		RunE: withServers(func(_ context.Context, u userServers, _ []string) error {
			table := tabwriter.NewWriter(u.out, 0, 0, 2, ' ', 0)
			for _, server := range u.configured {
				address, _ := url.Parse(server.URL)
				fmt.Fprintf(table, "%s\t%s\n", server.Name, u.show(cmp.Or(strings.Join(server.Command, " "), address.Redacted())))
			}
			return table.Flush()
		}),
	}
	cmd.AddCommand(
		&cobra.Command{
			Use:   "probe [NAME]",
			Short: "Connect to servers, and list their tools",
			Args:  cobra.MaximumNArgs(1),
			RunE:  withServers(probe),
		},
		mcpLoginCommand(), mcpServeCommand())
	return cmd
}

type userServers struct {
	*mcp.Servers
	configured []config.Server
	out        io.Writer
	show       func(string) string // makes a server's text fit for the terminal
}

func withServers(run func(context.Context, userServers, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		u := userServers{out: cmd.OutOrStdout()}
		setup, err := userSetup()
		if err == nil {
			u.show = func(text string) string { return screen.ForTerminal(setup.Gate.Text(text)) }
			u.Servers, u.configured, err = setup.UserServers(ctx)
		}
		if err != nil {
			return exitWith(exitUsage, err)
		}
		defer u.Close()
		if u.configured == nil && len(args) == 0 {
			fmt.Fprintf(u.out, "No MCP servers. Add one to %s/%s:\n  return [mcp: [files: [command: 'mcp-files', args: ['.']]]]\n", setup.Place.Config, config.FileName)
			return nil
		}
		if len(args) > 0 {
			if _, err := u.Find(args[0]); err != nil {
				return exitWith(exitUsage, err)
			}
		}
		return run(ctx, u, args)
	}
}

func probe(ctx context.Context, u userServers, names []string) (failed error) {
	if len(names) == 0 {
		names = u.Names()
	}
	type answer struct {
		functions []ral.Function
		err       error
	}
	answers := make([]chan answer, len(names))
	for i, name := range names {
		answers[i] = make(chan answer, 1)
		go func() {
			server, _ := u.Find(name)
			functions, err := (&mcp.Toolbox{Prefix: "mcp__" + name}).Functions(ctx, server)
			answers[i] <- answer{functions, err}
		}()
	}
	for i, name := range names {
		a := <-answers[i]
		if a.err != nil {
			fmt.Fprintf(u.out, "%s: failed: %s\n", name, u.show(a.err.Error()))
			failed = exitWith(exitError, nil)
			continue
		}
		fmt.Fprintf(u.out, "%s: connected, %d tools\n", name, len(a.functions))
		for _, f := range a.functions {
			fmt.Fprintf(u.out, "  %s : %s\n", f.Name, u.show(f.Type))
		}
	}
	return failed
}

func mcpLoginCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to a server through your browser",
		Args:  cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, u userServers, args []string) error {
			signedIn, err := u.Login(ctx, args[0], func(address string) {
				fmt.Fprintf(u.out, "Sign in at:\n\n  %s\n\n", screen.ForTerminal(address))
				if !noBrowser {
					login.OpenBrowser(address)
				}
			})
			if err != nil {
				return fmt.Errorf("%s", u.show(err.Error()))
			}
			fmt.Fprintln(u.out, map[bool]string{
				true:  "Signed in to " + args[0] + ".",
				false: args[0] + " asked for no sign-in.",
			}[signedIn])
			return nil
		}),
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	return cmd
}

func mcpServeCommand() *cobra.Command {
	var noUndo bool
	var port int
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer the sandboxed ral tool to another agent, on stdio",
		Args:  cobra.NoArgs,
	}
	authority := addAuthorityFlags(cmd)
	cmd.Flags().IntVar(&port, "http", 0, "serve on this loopback `PORT` instead, or with 0 on any that is free")
	cmd.Flags().BoolVar(&authority.Offline, "offline", false, "allow no network")
	cmd.Flags().BoolVar(&noUndo, "no-undo", false, "keep no checkpoints")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		progress := report.Progress{Out: cmd.ErrOrStderr()}
		options := baseOptions()
		options.Authority = *authority
		options.NoUndo = noUndo
		setup, err := resolve(ctx, options)
		if err != nil {
			return err
		}
		tool, err := setup.Tool(ctx)
		if err != nil {
			return exitWith(exitUsage, err)
		}
		watcher := tool.Watch(0, progress.Apply)
		defer watcher.CatchUp(context.WithoutCancel(ctx))
		defer tool.Close()
		offer := mcp.Offer{Version: options.Version, Tool: tool.Describe(), Call: tool.Call}
		if !cmd.Flags().Changed("http") {
			return offer.ServeStdio(ctx, os.Stdin, os.Stdout)
		}
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return exitWith(exitUsage, err)
		}
		return offer.ServeHTTP(ctx, listener, func(address string) { fmt.Fprintln(cmd.OutOrStdout(), address) })
	}
	return cmd
}
