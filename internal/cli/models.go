package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

type modelsFlags struct {
	all  bool
	live bool
	use  string
}

func modelsCommand() *cobra.Command {
	f := &modelsFlags{}
	cmd := &cobra.Command{
		Use:   "models [PROVIDER]",
		Short: "List models with their windows and prices, or choose one",
		Long: "List models with their windows and prices, or choose one.\n\n" +
			"With no provider named, it lists those of the providers that have a key, or all\n" +
			"if none has. Prices are dollars for a million tokens.",
		Args: cobra.MaximumNArgs(1),
		RunE: withProviders(f.run),
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "list every provider's, with a key or not")
	cmd.Flags().BoolVar(&f.live, "live", false, "ask the providers, instead of reading the built-in catalogue")
	cmd.Flags().StringVar(&f.use, "use", "", "make `MODEL` the choice of sessions whose flags and config make none")
	return cmd
}

func (f *modelsFlags) run(cmd *cobra.Command, providers *exarch.Providers, args []string) error {
	if f.use != "" {
		return saveModel(cmd, providers, f.use)
	}
	chosen, err := f.providersToList(providers, args)
	if err != nil {
		return asUsageError(err)
	}

	isNamed := len(args) > 0
	rows := [][]string{{"MODEL", "WINDOW", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "NOTES"}}
	for _, provider := range chosen {
		models, err := providers.Models(cmd.Context(), provider.Name, f.live && provider.Ready)
		if err != nil && isNamed && len(models) == 0 {
			return err
		}
		if err != nil && (isNamed || provider.Ready) {
			warnf(cmd, "%v", err)
		}
		for _, model := range models {
			rows = append(rows, modelRow(provider, model))
		}
	}
	return report.Table(cmd.OutOrStdout(), rows)
}

func saveModel(cmd *cobra.Command, providers *exarch.Providers, name string) error {
	model, err := providers.FindModel(cmd.Context(), name)
	if err != nil {
		return asUsageError(err)
	}
	overriddenBy, err := providers.SaveModel(model.Name())
	if err != nil {
		return fmt.Errorf("cannot save the choice: %w", err)
	}
	if overriddenBy != "" {
		warnf(cmd, "config.ral chooses %s, which comes first; remove its `model`", overriddenBy)
	}
	return printSafely(cmd.OutOrStdout(), "Saved %s.\n", model.Name())
}

func (f *modelsFlags) providersToList(providers *exarch.Providers, args []string) ([]exarch.Provider, error) {
	if len(args) > 0 {
		named, err := providers.Find(args[0])
		return []exarch.Provider{named}, err
	}
	all := providers.List()
	anyReady := slices.ContainsFunc(all, func(p exarch.Provider) bool { return p.Ready })
	if f.all || !anyReady {
		return all, nil
	}
	isNotSetUp := func(p exarch.Provider) bool { return p.Access == exarch.NeedsKey && !p.Declared }
	return slices.DeleteFunc(all, isNotSetUp), nil
}

func modelRow(provider exarch.Provider, model exarch.Model) []string {
	row := []string{model.Name(), strconv.Itoa(model.Window)}
	row = append(row, priceCells(model.Price)...)
	if notes := modelNotes(provider, model); len(notes) > 0 {
		row = append(row, strings.Join(notes, ", "))
	}
	return row
}

func priceCells(price *exarch.Price) (cells []string) {
	if price == nil {
		return []string{"?", "?", "?", "?"}
	}
	for _, rate := range []float64{price.Input, price.Output, price.CacheRead, price.CacheWrite} {
		cells = append(cells, fmt.Sprintf("%.4g", rate))
	}
	return cells
}

func modelNotes(provider exarch.Provider, model exarch.Model) (notes []string) {
	noteIf := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	noteIf(model.ID == provider.UsualModel, "usual")
	noteIf(model.ID == provider.CheapModel, "a cheap worker")
	noteIf(model.Images, "images")
	noteIf(model.Reasons, "reasons")
	noteIf(model.Searches, "search")
	if model.Price != nil && model.Price.DearerAbove > 0 {
		notes = append(notes, fmt.Sprintf("dearer above %d tokens", model.Price.DearerAbove))
	}
	return notes
}
