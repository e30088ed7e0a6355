package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/screen"
)

// printSafely prints text that may come from a repository, a server or a model.
func printSafely(w io.Writer, format string, args ...any) error {
	_, err := io.WriteString(w, screen.ForTerminal(fmt.Sprintf(format, args...)))
	return err
}

// warnf tells the user of a problem that does not stop the command.
func warnf(cmd *cobra.Command, format string, args ...any) {
	printSafely(cmd.ErrOrStderr(), "warning: "+format+"\n", args...)
}

// safeError returns an error whose message a terminal can only print.
func safeError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(screen.ForTerminal(err.Error()))
}

// indent puts a prefix before every line of text.
func indent(prefix, text string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }
