package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/screen"
)

func undoCommand() *cobra.Command {
	var redo, list, preview bool
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last task's changes to this project's files",
		Long: "Take back the last task's changes to this project's files.\n\n" +
			"It covers whatever program made them, and ignored files too. Your own changes are\n" +
			"kept, and .git is never touched. Run it again for the task before.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list && (redo || preview) {
				return usageError("--list changes nothing, and goes with no other flag")
			}
			// An interrupt ends the wait for a checkpoint, but not an undo that has begun.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			setup, err := resolve(ctx, baseOptions())
			if err != nil {
				return err
			}
			if setup.Place().Project == "" {
				return exitWith(exitUsage, exarch.ErrNoProject)
			}
			if list {
				return listTasks(ctx, cmd.OutOrStdout(), setup)
			}
			outcome, err := setup.Undo(ctx, exarch.UndoOptions{Redo: redo, DryRun: preview})
			if outcome != nil {
				fmt.Fprint(cmd.OutOrStdout(), screen.ForTerminal(outcome.Description))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&redo, "redo", false, "take back the last undo")
	cmd.Flags().BoolVar(&list, "list", false, "list the tasks that can be undone or redone")
	cmd.Flags().BoolVarP(&preview, "dry-run", "n", false, "only say what would change")
	return cmd
}

func listTasks(ctx context.Context, w io.Writer, setup *exarch.Setup) error {
	tasks, err := setup.Checkpoints(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"STARTED", "FILES", "STATE", "TASK"}}
	for _, task := range tasks {
		state := map[bool]string{false: "in effect", true: "undone"}[task.Undone]
		rows = append(rows, []string{task.Started.Local().Format(time.DateTime), fmt.Sprint(task.Files), state, strings.TrimSpace(task.Title)})
	}
	return writeColumns(w, rows)
}
