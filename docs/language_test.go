// Package docs tests that the manual is true.
package docs

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/warden"
)

var update = flag.Bool("update", false, "rewrite reference.md")

func TestMain(m *testing.M) {
	warden.Main()
	os.Exit(m.Run())
}

func openShell(t *testing.T) *exarch.Shell {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	setup, err := exarch.Resolve(t.Context(), exarch.Options{
		Dir:   dir,
		Env:   []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir},
		Shell: exarch.ShellOptions{OwnAuthority: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	shell, err := setup.Shell(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shell.Close() })
	return shell
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualExamples(t *testing.T) {
	manual := read(t, "language.md")
	shell := openShell(t)
	programAndOutput := regexp.MustCompile("(?s)```ral\n(.*?)```\n(?:```output\n(.*?)```)?")
	examples := programAndOutput.FindAllStringSubmatch(manual, -1)
	for _, example := range examples {
		var output strings.Builder
		result := shell.Run(context.Background(), ral.Unit{
			Name:   "manual",
			Source: example[1],
			Stdout: &output,
			Stderr: &output,
		})
		if result.Err != nil {
			fmt.Fprintln(&output, result.Err)
		} else if result.Value != (value.Unit{}) {
			fmt.Fprintln(&output, "=>", value.Source(result.Value, 1000))
		}
		if output.String() != example[2] {
			t.Errorf("%s\ngives\n%s\nbut the manual says\n%s", example[1], &output, example[2])
		}
	}
	if len(examples) < 10 {
		t.Errorf("found only %d examples", len(examples))
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	var b strings.Builder
	b.WriteString("# Function reference\n\n" +
		"Generated from the table that defines the functions, by `go test ./docs -update`. " +
		"`help` and `explain NAME` show the same in the shell, " +
		"and the [manual](language.md#types-in-full) explains the types.\n")
	cell := strings.NewReplacer("|", `\|`, "\n", " ")
	prose := strings.NewReplacer("`", "\\`", "*", `\*`, "<", "&lt;")
	for _, section := range openShell(t).Sections() {
		fmt.Fprintf(&b, "\n## %s\n\n| Name | Type | Does |\n|---|---|---|\n", section.Title)
		for _, f := range section.Functions {
			notation := cell.Replace(ral.ShowType(f.Type))
			doc := cell.Replace(prose.Replace(f.Doc))
			fmt.Fprintf(&b, "| `%s` | `` %s `` | %s |\n", f.Name, notation, doc)
		}
	}
	if *update {
		os.WriteFile("reference.md", []byte(b.String()), 0o644)
	} else if read(t, "reference.md") != b.String() {
		t.Error("reference.md is out of date; run: go test ./docs -update")
	}
}
