// Manual writes what a release holds beside the binary into a directory: the man page, shell completions and licence
// notices.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/exarch-go/exarch/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIRECTORY")
	}
	if err := writeAll(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func writeAll(dir string) error {
	root := cli.Commands()
	if err := writeCompletions(root, filepath.Join(dir, "completions")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "exarch.1"), []byte(manPage(root)), 0o644); err != nil {
		return err
	}
	return writeNotices(filepath.Join(dir, "NOTICES"))
}

func writeCompletions(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const withDescriptions = true
	stem := filepath.Join(dir, "exarch")
	return errors.Join(
		root.GenBashCompletionFileV2(stem+".bash", withDescriptions),
		root.GenZshCompletionFile(stem+".zsh"),
		root.GenFishCompletionFile(stem+".fish", withDescriptions),
		root.GenPowerShellCompletionFileWithDesc(stem+".ps1"),
	)
}

const pageHead = `.TH EXARCH 1
.SH NAME
exarch \- %s
.SH SYNOPSIS
.B exarch
[\fICOMMAND\fR] [\fIOPTIONS\fR]
.SH OPTIONS
`

const pageFoot = `.SH FILES
.TP
~/.config/exarch/config.ral
Your settings.
.TP
~/.local/state/exarch
Records, keys, trust and spend.
.SH SEE ALSO
The manual, in /usr/share/doc/exarch or the docs directory of the release's archive.
`

// manPage puts every command on one page.
func manPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, pageHead, escape(root.Short))
	writeFlags(&page, root)
	page.WriteString(".SH COMMANDS\n")
	writeCommands(&page, root)
	page.WriteString(pageFoot)
	return page.String()
}

func writeCommands(w io.Writer, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(w, ".SS %s\n\\&%s\n", escape(cmd.UseLine()), escape(cmd.Short))
			writeFlags(w, cmd)
			writeCommands(w, cmd)
		}
	}
}

func writeFlags(w io.Writer, cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		argument, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR \\fI%s\\fR\n\\&%s\n", escape(names), escape(argument), escape(usage))
	})
}

// escape keeps text from being read as roff commands.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", " ").Replace(text)
}
