package testrun

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/exarch-go/exarch/sandbox/guard"
)

// TestRealRunners runs the projects in testdata. An archive's comment has paragraphs. The first says what it needs:
// "full" for EXARCH_TEST_FULL, "npm" for EXARCH_TEST_NPM's packages, a variable in capitals, or a program.
// Each of the others is a command and the report that it must give, as describe writes it:
//
//	$ COMMAND     run in a shell; each command finds what those before it left
//	$$ COMMAND    the same with Options.EveryTest
//	~ TEXT        the text of some failure or gap has this
//	= output      the command prints the same as it does without reporters, but for its numbers
func TestRealRunners(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, file := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			must(t, err)
			paragraphs := strings.Split(strings.TrimSpace(string(archive.Comment)), "\n\n")
			opts := newOptions(t)
			must(t, txtar.Write(archive, opts.Root))
			provide(t, &opts, strings.Fields(paragraphs[0])[1:])
			for _, paragraph := range paragraphs[1:] {
				lines := slices.DeleteFunc(strings.Split(paragraph, "\n"), hasPrefix("#"))
				checkCommand(t, opts, lines[0], lines[1:])
			}
		})
	}
}

func hasPrefix(prefix string) func(string) bool {
	return func(line string) bool { return strings.HasPrefix(line, prefix) }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newOptions(t testing.TB) Options {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	opts := Options{Root: filepath.Join(dir, "project"), Scratch: filepath.Join(dir, "it's scratch"), Env: os.Environ()}
	must(t, os.Mkdir(opts.Root, 0o700))
	must(t, os.Mkdir(opts.Scratch, 0o700))
	return opts
}

// provide skips a test whose needs are not met.
func provide(t *testing.T, opts *Options, needs []string) {
	if python := os.Getenv("EXARCH_TEST_PYTHON"); python != "" {
		opts.Env = guard.Setenv(opts.Env, "PATH", filepath.Dir(python)+":"+os.Getenv("PATH"))
	}
	// A file may be rewritten within the second that Python's cache tells changes by.
	opts.Env = guard.Setenv(opts.Env, "PYTHONDONTWRITEBYTECODE", "1")
	opts.Env = guard.Setenv(opts.Env, "npm_config_update_notifier", "false")
	variables := map[string]string{"full": "EXARCH_TEST_FULL", "npm": "EXARCH_TEST_NPM"}
	for _, need := range needs {
		variable := cmp.Or(variables[need], need)
		isVariable := variable == strings.ToUpper(variable)
		if isVariable && os.Getenv(variable) == "" {
			t.Skipf("%s is not set", variable)
		}
		if !isVariable && !isOnPath(need, os.Getenv("PATH")) {
			t.Skipf("%s is not installed", need)
		}
		if need == "npm" {
			packages := filepath.Join(os.Getenv(variable), "node_modules")
			must(t, os.Symlink(packages, filepath.Join(opts.Root, "node_modules")))
		}
	}
}

func checkCommand(t *testing.T, opts Options, heading string, want []string) {
	marks, command, _ := strings.Cut(heading, " ")
	opts.Command = command
	opts.EveryTest = marks == "$$"
	report, output := runCommand(t, opts)

	texts := ""
	for _, test := range report.Tests {
		texts += test.Failure + "\n"
	}
	for _, gap := range report.Gaps {
		texts += gap.Detail + "\n"
	}
	var wantReport []string
	for _, line := range want {
		text, isText := strings.CutPrefix(line, "~ ")
		switch {
		case isText && !strings.Contains(texts, text):
			t.Errorf("%s: no failure has %q:\n%s", heading, text, texts)
		case line == "= output":
			_, plain := shell(t, opts, opts.Env, io.Discard, io.Discard)
			if withoutNumbers(plain) != withoutNumbers(output) {
				t.Errorf("%s printed\n%s\nbut without reporters\n%s", heading, output, plain)
			}
		case !isText:
			wantReport = append(wantReport, line)
		}
	}
	if got := describe(report); got != strings.Join(wantReport, "\n") {
		t.Errorf("%s gave\n%s\nwant\n%s\noutput\n%s", heading, got, strings.Join(wantReport, "\n"), output)
	}
}

func withoutNumbers(output string) string {
	return regexp.MustCompile(`\d[\d.]* ?(m?s\b)?|=+`).ReplaceAllString(output, "0")
}

func runCommand(t testing.TB, opts Options) (report *Report, output string) {
	run, err := Prepare(opts)
	must(t, err)
	status, output := shell(t, opts, run.Env(), run.Stdout(), run.Stderr())
	return run.Finish(Ending{Status: status}), output
}

func shell(t testing.TB, opts Options, env []string, stdout, stderr io.Writer) (status int, output string) {
	var printed, complained bytes.Buffer
	command := exec.CommandContext(t.Context(), "sh", "-c", opts.Command)
	command.Dir = opts.Root
	command.Env = env
	command.Stdout = io.MultiWriter(&printed, stdout)
	command.Stderr = io.MultiWriter(&complained, stderr)
	err := command.Run()
	if command.ProcessState == nil {
		t.Fatal(err)
	}
	status = command.ProcessState.ExitCode()
	return status, fmt.Sprintf("%s\nstderr:\n%s\nstatus %c", &printed, &complained, 'a'+status)
}

// describe writes a line for each test and gap. A test's file follows it if its name does not start with that.
func describe(report *Report) string {
	var lines []string
	for _, test := range report.Tests {
		line := fmt.Sprint(test.Outcome, " ", test.Name)
		if !strings.HasPrefix(test.Name, test.File) {
			line += " in " + test.File
		}
		lines = append(lines, line)
	}
	for _, gap := range report.Gaps {
		lines = append(lines, strings.TrimSpace(fmt.Sprint("gap ", gap.Reason, " ", gap.Where)))
	}
	if report.OmitsPasses {
		lines = append(lines, fmt.Sprintf("omits %d packages, %d tests", report.PassedPackages, report.PassedUnnamed))
	}
	return strings.Join(lines, "\n")
}

// The model has usually run the plain command just before it is verified, and that run's results must be reused.
func TestGoKeepsItsCache(t *testing.T) {
	opts := newOptions(t)
	files := txtar.Parse([]byte("-- go.mod --\nmodule cached\ngo 1.22\n-- a_test.go --\npackage cached\n" +
		"import (\"os\"; \"testing\")\nfunc TestA(t *testing.T) { os.Getenv(\"PATH\"); os.Getenv(\"GOFLAGS\") }\n"))
	must(t, txtar.Write(files, opts.Root))
	opts.Command = "go test ./..."
	shell(t, opts, opts.Env, io.Discard, io.Discard)
	report, output := runCommand(t, opts)
	if !strings.Contains(output, "(cached)") || report.PassedPackages != 1 || !report.Complete() {
		t.Errorf("got %+v from\n%s", report, output)
	}

	opts.EveryTest = true
	runCommand(t, opts)
	report, output = runCommand(t, opts)
	if test, _ := report.Find("cached.TestA"); !strings.Contains(output, "(cached)") || test.Outcome != Passed {
		t.Errorf("with EveryTest, got %+v from\n%s", report, output)
	}
}
