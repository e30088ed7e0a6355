package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// sinceFlags are those of the commands that judge the changes since a revision.
type sinceFlags struct {
	sessionFlags
	json bool
}

func reviewCommand() *cobra.Command {
	f := &sinceFlags{}
	cmd := &cobra.Command{
		Use:   "review [REV]",
		Short: "Have a fresh, read-only agent review the uncommitted changes, or those since REV",
		Args:  cobra.MaximumNArgs(1),
		RunE:  f.withSetup(f.review),
	}
	f.addGrantFlags(cmd)
	f.addModelFlags(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the review as JSON")
	return cmd
}

// A sinceFunc is the body of such a command. It shows its progress, and prints its result, through h.
type sinceFunc func(ctx context.Context, h *headless, setup *exarch.Setup, revision string) error

func (f *sinceFlags) withSetup(run sinceFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		revision := ""
		if len(args) > 0 && args[0] == "" {
			return usageError("the revision is empty; name a branch, a tag or a commit, or leave it out")
		} else if len(args) > 0 {
			revision = args[0]
		}
		options, err := f.toOptions(cmd)
		if err != nil {
			return asUsageError(err)
		}

		h := newHeadless(cmd, formatText)
		if f.json {
			h = newHeadless(cmd, formatJSON)
		}
		options.Report = func(body event.Body) { reportOutside(cmd, body) }
		ctx, stop := interruptible(cmd.Context(), &h.stdout, &h.progress.Out)
		defer stop()
		context.AfterFunc(ctx, stop)
		setup, err := resolve(ctx, options)
		if err != nil {
			return err
		}
		return run(ctx, h, setup, revision)
	}
}

// reportOutside shows a warning that belongs to no record.
func reportOutside(cmd *cobra.Command, body event.Body) {
	progress := report.Progress{Out: cmd.ErrOrStderr(), Theme: themeOf(cmd.ErrOrStderr())}
	progress.Apply(event.Event{Data: body})
}

func (f *sinceFlags) review(ctx context.Context, h *headless, setup *exarch.Setup, revision string) error {
	watch := func(e event.Event) {
		// A review verifies nothing, and has a last line of its own.
		if _, isEnd := e.Data.(*event.End); !isEnd || e.Agent != event.Root {
			h.show(e)
		}
	}
	review, err := setup.Review(ctx, exarch.ReviewOptions{Revision: revision, Watch: watch})
	if review == nil {
		return couldNotStart(ctx, err)
	}
	var printErr error
	if f.json {
		printErr = report.WriteJSON(h.stdout, review)
	} else {
		printErr = report.WriteReview(h.stdout, h.stdoutTheme, review)
	}
	if err := errors.Join(err, printErr); err != nil {
		return err
	}
	return exitFor(statusOf(review.Stop), review.Error)
}

func couldNotStart(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return exitWith(exitInterrupted, nil)
	}
	return asUsageError(safeError(err))
}
