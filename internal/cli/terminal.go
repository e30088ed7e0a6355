package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// hasScreen reports whether there is a user to draw for.
func hasScreen() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

func themeOf(w io.Writer) paint.Theme { return paint.ThemeFor(isTerminal(w), os.Getenv) }

// interact runs the terminal interface.
func interact(ctx context.Context, opts tui.Options) error {
	opts.In = os.Stdin
	opts.Out = os.Stdout
	err := tui.Run(ctx, opts)
	if _, ok := errors.AsType[tui.StartError](err); ok {
		return asUsageError(err)
	}
	return err
}

// hasKeyboard reports whether there is a user to put a question to.
func hasKeyboard() bool { return isTerminal(os.Stdin) }

// widthOf is how many columns a stream has, which is unlimited unless it is a terminal.
func widthOf(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return paint.Unlimited
}
