package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
)

type doctorFlags struct{ sandbox string }

func doctorCommand() *cobra.Command {
	f := &doctorFlags{}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each sandbox on this machine, and say what it enforces and how to get more",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	cmd.Flags().StringVar(&f.sandbox, "sandbox", "", "try only this `kind`, such as container or vm")
	return cmd
}

func (f *doctorFlags) run(cmd *cobra.Command, _ []string) error {
	// No model's program runs, so the environment is left as the user has it.
	setup, err := exarch.Resolve(cmd.Context(), exarch.Options{Authority: exarch.Authority{Sandbox: f.sandbox}})
	if err != nil {
		return err
	}
	diagnoses, err := setup.Diagnose(cmd.Context())
	if err != nil {
		return asUsageError(err)
	}
	for _, diagnosis := range diagnoses {
		printDiagnosis(cmd.OutOrStdout(), diagnosis)
	}

	best := slices.IndexFunc(diagnoses, func(d exarch.Diagnosis) bool { return d.Err == nil })
	switch {
	case best < 0 && f.sandbox != "":
		return errors.New("that sandbox does not work here")
	case best < 0:
		return errors.New("no sandbox works here, so the agent can start no program\n" +
			"If something else confines exarch, as in CI, say so with --sandbox external; " +
			"to do without limits, use --base dangerous")
	case f.sandbox == "":
		printSafely(cmd.OutOrStdout(), "\nexarch will use %s.\n", diagnoses[best].Sandbox.Kind)
	}
	return nil
}

func printDiagnosis(out io.Writer, d exarch.Diagnosis) {
	if d.Err != nil {
		printSafely(out, "%s: not available: %v\n", d.Sandbox.Kind, d.Err)
	} else {
		printSafely(out, "%s: works: %s\n", d.Sandbox.Kind, d.Sandbox.Summary)
	}
	for _, gap := range d.Sandbox.Gaps {
		printSafely(out, "  - %s\n", gap)
	}
	if d.Cure != "" {
		printSafely(out, "%s\n", indent("  ", d.Cure))
	}
}
