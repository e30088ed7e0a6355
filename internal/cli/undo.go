package cli

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

type undoFlags struct {
	options exarch.UndoOptions
	list    bool
	forget  bool
}

func undoCommand() *cobra.Command {
	f := &undoFlags{}
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last task's changes to this project's files",
		Long: "Take back the last task's changes to this project's files.\n\n" +
			"It covers whatever program made them, ignored files too, and git's branches, tags,\n" +
			"stash and index. Your own changes are kept. Run it again for the task before.\n" +
			"It exits with 1 if any of the task's changes are still there.",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	cmd.Flags().BoolVar(&f.options.Redo, "redo", false, "take back the last undo")
	cmd.Flags().BoolVar(&f.options.Force, "force", false,
		"also take back changes that may be yours, and go on though another branch is checked out")
	cmd.Flags().BoolVar(&f.forget, "forget", false, "free the room that undo takes; no task can then be undone")
	cmd.Flags().BoolVar(&f.list, "list", false, "list the tasks that can be undone or redone")
	cmd.Flags().BoolVarP(&f.options.DryRun, "dry-run", "n", false, "only say what would change")
	return cmd
}

func (f *undoFlags) run(cmd *cobra.Command, _ []string) error {
	if (f.list || f.forget) && cmd.Flags().NFlag() > 1 {
		return usageError("--list and --forget each go with no other flag")
	}
	// An interrupt ends the wait for another undo, but not an undo that has begun.
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	setup, err := resolveHere(ctx)
	if err != nil {
		return err
	}
	if setup.Place().Project == "" {
		return asUsageError(exarch.ErrNoProject)
	}

	if f.forget {
		return setup.ForgetCheckpoints(ctx)
	}
	if f.list {
		return listCheckpoints(ctx, cmd.OutOrStdout(), setup)
	}
	outcome, err := setup.Undo(ctx, f.options)
	if outcome != nil {
		printSafely(cmd.OutOrStdout(), "%s", outcome.Description)
	}
	return err
}

func listCheckpoints(ctx context.Context, out io.Writer, setup *exarch.Setup) error {
	tasks, err := setup.Checkpoints(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"STARTED", "FILES", "STATE", "TASK"}}
	for _, task := range tasks {
		state := "in effect"
		if task.Undone {
			state = "undone"
		}
		started := task.Started.Local().Format(time.DateTime)
		rows = append(rows, []string{started, strconv.Itoa(task.Files), state, task.Title})
	}
	return report.Table(out, rows)
}
