// Manual writes what a release holds beside the binary into a directory: the man page, shell completions and licence notices.
package main

import (
	"cmp"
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
	root := cli.Commands()
	dir := os.Args[1]
	completion := filepath.Join(dir, "completions", "exarch")
	err := cmp.Or(os.MkdirAll(filepath.Dir(completion), 0o755), os.WriteFile(filepath.Join(dir, "exarch.1"), []byte(manPage(root)), 0o644),
		root.GenBashCompletionFileV2(completion+".bash", true), root.GenZshCompletionFile(completion+".zsh"),
		root.GenFishCompletionFile(completion+".fish", true), root.GenPowerShellCompletionFileWithDesc(completion+".ps1"), writeNotices(filepath.Join(dir, "NOTICES")))
	if err != nil {
		log.Fatal(err)
	}
}

// manPage puts every command on one page.
func manPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH EXARCH 1\n.SH NAME\nexarch \\- %s\n.SH SYNOPSIS\n.B exarch\n[\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]\n.SH OPTIONS\n", escape(root.Short))
	writeFlags(&page, root)
	page.WriteString(".SH COMMANDS\n")
	writeCommands(&page, root)
	page.WriteString(".SH FILES\n.TP\n~/.config/exarch/config.ral\nYour settings.\n.TP\n~/.local/state/exarch\nRecords, keys, trust and spend.\n" +
		".SH SEE ALSO\nThe manual, in /usr/share/doc/exarch or the docs directory of the release's archive.\n")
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

func escape(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", " ").Replace(text)
}
