package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

// shownLanded is how many of the tasks that have landed the table has, without --all.
const shownLanded = 5

type psFlags struct{ json, all bool }

func psCommand() *cobra.Command {
	f := &psFlags{}
	cmd := &cobra.Command{
		Use:   "ps",
		Short: "List this project's background tasks",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print them as a JSON array")
	cmd.Flags().BoolVarP(&f.all, "all", "a", false, "list every project's, and all that have landed")
	return cmd
}

func (f *psFlags) run(cmd *cobra.Command, _ []string) error {
	tasks, err := tasksHere(cmd.Context())
	if err != nil {
		return err
	}
	list := tasks.List
	if f.all {
		list = tasks.ListEverywhere
	}
	statuses, err := list()
	if err != nil {
		return err
	}
	if f.json {
		return report.WriteTasksJSON(cmd.OutOrStdout(), statuses)
	}
	if len(statuses) == 0 {
		cmd.PrintErrln("No background tasks. 'exarch start TASK' hands one off.")
		return nil
	}

	shown := statuses
	if !f.all {
		shown = withoutOldLanded(statuses)
	}
	table := report.TaskTable{Now: time.Now(), Width: widthOf(cmd.OutOrStdout()), WithProject: f.all}
	err = table.Write(cmd.OutOrStdout(), shown)
	if hidden := len(statuses) - len(shown); hidden > 0 {
		cmd.PrintErrf("%d more have landed; --all lists them.\n", hidden)
	}
	return err
}

func withoutOldLanded(statuses []exarch.TaskStatus) (kept []exarch.TaskStatus) {
	landed := 0
	for _, status := range slices.Backward(statuses) {
		isLanded := status.State == exarch.TaskLanded && !status.Undone
		if isLanded {
			landed++
		}
		if !isLanded || landed <= shownLanded {
			kept = append(kept, status)
		}
	}
	slices.Reverse(kept)
	return kept
}
