package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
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
			place, err := session.Locate()
			switch {
			case err != nil:
				return exitWith(exitUsage, err)
			case place.Project == "":
				return usageError("there is no project here; change to the one whose task you want to undo")
			case list && (redo || preview):
				return usageError("--list changes nothing, and goes with no other flag")
			}
			// An interrupt ends the wait for a checkpoint, but not an undo that has begun.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			own := guard.Own(nil)
			defer own.Close()
			ws := workspace.New(workspace.Options{
				World:      own,
				Project:    place.Project,
				Home:       place.Home,
				ConfigHome: place.ConfigHome,
				State:      place.State,
				Cache:      place.Cache,
			})
			defer ws.Close()
			if !ws.Checkpoints.HasTasks() {
				return errors.New("no task has changed this project, so there is nothing to undo or redo")
			}
			if list {
				return listTasks(ctx, cmd.OutOrStdout(), ws.Checkpoints)
			}
			travel := ws.Checkpoints.Undo
			if redo {
				travel = ws.Checkpoints.Redo
			}
			outcome, err := travel(ctx, preview)
			if outcome != nil {
				fmt.Fprint(cmd.OutOrStdout(), screen.ForTerminal(outcome.Describe()))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&redo, "redo", false, "take back the last undo")
	cmd.Flags().BoolVar(&list, "list", false, "list the tasks that can be undone or redone")
	cmd.Flags().BoolVarP(&preview, "dry-run", "n", false, "only say what would change")
	return cmd
}

func listTasks(ctx context.Context, w io.Writer, checkpoints *checkpoint.Tracker) error {
	tasks, err := checkpoints.Tasks(ctx)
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
