package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/report"
)

type importFlags struct {
	yes   bool
	trust bool
}

func importCommand() *cobra.Command {
	f := &importFlags{}
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Copy servers, hooks, allow rules and models from Claude Code and Codex",
		Long: "Copy MCP servers, hooks, allow rules, providers and models from Claude Code and Codex.\n\n" +
			"Each is shown, and added to your config if you accept it. What comes from a repository\n" +
			"is for that project alone, and runs in a sandbox. With no terminal and no --yes, this only shows.",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "accept all that is shown")
	cmd.Flags().BoolVar(&f.trust, "trust", false, "read this project's files although it has not been trusted")
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	out := cmd.OutOrStdout()
	setup, err := resolve(ctx, withProcess(exarch.Options{Trust: f.trust}))
	if err != nil {
		return err
	}
	plan, err := setup.Importable(ctx)
	if err != nil {
		return asUsageError(err)
	}
	accepted, err := f.choose(ctx, out, plan.Items)
	if err != nil {
		return err
	}
	printSafely(out, "%s", report.ImportOmissions(plan.Omissions))
	if len(accepted) > 0 {
		if err := setup.Import(ctx, accepted...); err != nil {
			return err
		}
	}
	printSafely(out, "%s\n", importOutcome(setup.Place(), plan, len(accepted)))
	if plan.Unread > 0 {
		return fmt.Errorf("%s could not be read, as listed above; mend that, and import again",
			phrase.Count(plan.Unread, "file"))
	}
	return nil
}

func importOutcome(place exarch.Place, plan exarch.ImportPlan, added int) string {
	config := place.Abbreviate(place.ConfigFile())
	switch {
	case added > 0:
		return fmt.Sprintf("Added %s to %s.", phrase.Count(added, "setting"), config)
	case len(plan.Items) > 0 && !hasKeyboard():
		return "Nothing was changed. To accept all of it, run 'exarch import --yes'."
	case len(plan.Items) > 0:
		return "Nothing was changed."
	case plan.Present > 0:
		return "There is nothing new to import: " + config + " has the rest already."
	}
	return "There is nothing to import."
}

// choose shows each item, and returns those that are accepted.
func (f *importFlags) choose(
	ctx context.Context, out io.Writer, items []exarch.ImportItem,
) (accepted []exarch.ImportItem, err error) {
	acceptsAll := f.yes
	for _, item := range items {
		shown := report.ImportItem(item)
		if acceptsAll || !hasKeyboard() {
			printSafely(out, "%s\n", shown)
			if acceptsAll {
				accepted = append(accepted, item)
			}
			continue
		}

		choices := "[y]es, [N]o, yes to [a]ll"
		outside, canBeOutside := item.Outside()
		if canBeOutside {
			choices += ", yes but [o]utside the sandbox"
		}
		answer, err := askOnTerminal(ctx, shown+"Import it? "+choices+": ")
		if err != nil {
			return nil, exitWith(exitInterrupted, nil)
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "a", "all":
			acceptsAll = true
			accepted = append(accepted, item)
		case "y", "yes":
			accepted = append(accepted, item)
		case "o", "outside":
			if canBeOutside {
				accepted = append(accepted, outside)
			}
		}
		printSafely(out, "\n")
	}
	return accepted, nil
}
