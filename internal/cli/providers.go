package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/screen"
)

// withRouter makes a command's body from one that needs the user's providers.
func withRouter(run func(cmd *cobra.Command, router *route.Router, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		setup, err := userSetup()
		if err != nil {
			return exitWith(exitUsage, err)
		}
		_, router, err := setup.UserSettings(cmd.Context())
		if err != nil {
			return exitWith(exitUsage, err)
		}
		return run(cmd, router, args)
	}
}

// writeColumns lines up rows, whose cells may come from a server.
func writeColumns(w io.Writer, rows [][]string) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(screen.ForTerminal(cell)), " ")
		}
		fmt.Fprintln(columns, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	columns.Flush()
	_, err := io.WriteString(w, text.String())
	return err
}

func providersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "providers",
		Short: "List the providers, and which have a key",
		Args:  cobra.NoArgs,
		RunE: withRouter(func(cmd *cobra.Command, router *route.Router, _ []string) error {
			if _, err := router.Logins().Accounts(); err != nil {
				return err
			}
			rows := [][]string{{"PROVIDER", "KEY", "PROTOCOL", "USUAL MODEL", "ADDRESS"}}
			for _, p := range router.Providers() {
				address := "not an http or https address"
				if u, err := p.Endpoint(); err == nil {
					address = u.Scheme + "://" + u.Host + u.Path
				}
				rows = append(rows, []string{p.Name, keyStatus(router, p), p.Protocol, cmp.Or(p.Main, "-"), address})
			}
			return writeColumns(cmd.OutOrStdout(), rows)
		}),
	}
}

func keyStatus(router *route.Router, p *route.Provider) string {
	switch account := router.Account(p); {
	case p.HasKey():
		return "ready: " + p.KeyVar
	case account != nil:
		return "ready: account " + account.Name
	case p.Plan:
		return "needs exarch login " + p.Name
	case p.KeyVar == "":
		return "none needed"
	}
	return "needs " + p.KeyVar
}

func modelsCommand() *cobra.Command {
	var all, live bool
	var use string
	cmd := &cobra.Command{
		Use:   "models [PROVIDER]",
		Short: "List models with their windows and prices, or choose one",
		Long: "List models with their windows and prices, or choose one.\n\n" +
			"With no provider named, it lists those of the providers that have a key, or all\n" +
			"if none has. Prices are dollars for a million tokens.",
		Args: cobra.MaximumNArgs(1),
		RunE: withRouter(func(cmd *cobra.Command, router *route.Router, args []string) error {
			if use != "" {
				return saveModel(cmd, router, use)
			}
			chosen, err := providersToList(router, args, all)
			if err != nil {
				return exitWith(exitUsage, err)
			}
			rows := [][]string{{"MODEL", "WINDOW", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "NOTES"}}
			for _, p := range chosen {
				models, err := router.Models(cmd.Context(), p, live && router.Ready(p))
				if err != nil && len(args) > 0 && len(models) == 0 {
					return err
				} else if err != nil && (router.Ready(p) || len(args) > 0) {
					fmt.Fprintln(cmd.ErrOrStderr(), screen.ForTerminal("warning: "+err.Error()))
				}
				for _, m := range models {
					rows = append(rows, modelRow(p, m))
				}
			}
			return writeColumns(cmd.OutOrStdout(), rows)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every provider's, with a key or not")
	cmd.Flags().BoolVar(&live, "live", false, "ask the providers, instead of reading the built-in catalogue")
	cmd.Flags().StringVar(&use, "use", "", "make `MODEL` the choice of sessions whose flags and config make none")
	return cmd
}

func saveModel(cmd *cobra.Command, router *route.Router, name string) error {
	client, err := router.Named(cmd.Context(), name)
	if err != nil {
		return exitWith(exitUsage, err)
	}
	name = client.Model().Name()
	if err := router.Save(name); err != nil {
		return fmt.Errorf("cannot save the choice: %w", err)
	}
	if configured := router.Configured(); configured != "" && configured != name {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: config.ral chooses %s, which comes first; remove its `model`\n", configured)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Saved %s.\n", screen.ForTerminal(name))
	return err
}

func providersToList(router *route.Router, args []string, all bool) (chosen []*route.Provider, err error) {
	if len(args) > 0 {
		p, err := router.Provider(args[0])
		return []*route.Provider{p}, err
	}
	anyReady := false
	for _, p := range router.Providers() {
		anyReady = anyReady || router.Ready(p)
		if router.Ready(p) || p.Declared || p.KeyVar == "" {
			chosen = append(chosen, p)
		}
	}
	if all || !anyReady {
		return router.Providers(), nil
	}
	return chosen, nil
}

func modelRow(p *route.Provider, m provider.Model) []string {
	row := []string{m.Name(), fmt.Sprint(m.Window), "?", "?", "?", "?"}
	var notes []string
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(m.ID == p.Main, "usual")
	note(m.ID == p.Cheap, "a cheap worker")
	note(m.Listed && m.Images, "images")
	note(m.Reasons, "reasons")
	note(m.Searches, "search")
	if price := m.Price; price != nil {
		for i, rate := range []float64{price.Input, price.Output, price.CacheRead, price.CacheWrite} {
			row[2+i] = fmt.Sprintf("%.4g", rate)
		}
		note(price.Long != nil, fmt.Sprintf("dearer above %d tokens", price.Above))
	}
	return append(row, strings.Join(notes, ", "))
}
