package testrun

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
)

// outputs are what the real runners in testdata are not easily made to print.
var outputs = []struct {
	name, stdout string
	status       int
	want         string
}{
	{"nothing", "all good\n", 0, "gap no_results"},
	{"a later step fails", "ok  \tm\t0.1s\n", 2, "gap unexplained\nomits 1 packages, 0 tests"},
	{"go is killed", "=== RUN   TestA\n--- PASS: TestA (0.00s)\n", 1, "gap ended_early go"},
	{"TestMain fails", "PASS\nleak\nFAIL\tm\t0.1s\n", 1, "gap unexplained m\nomits 0 packages, 0 tests"},
	{"go -json is killed", `{"Action":"run","Package":"m","Test":"TestA"}`, 1, "failed m.TestA\ngap ended_early m"},
	{"colours and CRLF", "1..1\r\n\x1b[32mok\x1b[0m 1 - a\r\n", 0, "passed a"},
	{"two documents", "1..1\nok 1 a\n1..1\nnot ok 1 a\n", 1, "passed a\nfailed a #2"},
	{"plans last", "ok 1 a\n1..1\nok 1 b\n1..1\n", 0, "passed a\npassed b"},
	{"bail out", "1..1\nok 1 a\nBail out!\n", 0, "passed a\ngap ended_early tap"},
	{"a failure cannot skip", "1..1\nnot ok 1 a # SKIP\n", 1, "failed a"},
	{"TAP in a diagnostic", "1..1\nnot ok 1 a\n  ---\n  got: |\n    ok 1 b\n  ...\n", 1, "failed a"},
	{"a huge line", "1..2\nok 1 " + strings.Repeat("x", maxLine) + "\nok 2 b", 0, "passed b\ngap ended_early tap"},
	{
		"cargo's lines are forged",
		"running 1 test\ntest a ... ok\ntest b ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored;\n",
		0, "passed a\npassed b\ngap unreadable",
	},
	{
		"two blocks of doc tests",
		"   Doc-tests m\nrunning 1 test\ntest a.rs - f (line 9) ... ok\n" +
			"test result: ok. 1 passed; 0 failed; 0 ignored;\nrunning 1 test\n" +
			"test a.rs - f (line 20) - compile fail ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored;\n",
		0, "passed doc a.rs f in a.rs\npassed doc a.rs f #2 in a.rs",
	},
}

// readOutput gives a run its output in pieces of one size.
func readOutput(t testing.TB, opts Options, stdout string, pieceSize, status int) *Report {
	run, err := Prepare(opts)
	must(t, err)
	for piece := range slices.Chunk([]byte(stdout), pieceSize) {
		run.Stdout().Write(piece)
	}
	return run.Finish(Ending{Status: status})
}

func TestOutputs(t *testing.T) {
	opts := newOptions(t)
	for _, c := range outputs {
		if got := describe(readOutput(t, opts, c.stdout, 7, c.status)); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
	if left, _ := os.ReadDir(opts.Scratch); len(left) != 1 {
		t.Errorf("the runs left %v", left)
	}
}

func TestAStoppedCommandIsNotComplete(t *testing.T) {
	run, err := Prepare(newOptions(t))
	must(t, err)
	io.WriteString(run.Stdout(), "1..1\nnot ok 1 a\n")
	if report := run.Finish(Ending{Status: 1, Stopped: true}); report.Complete() {
		t.Errorf("got %+v", report)
	}
}

func TestAScriptKeepsItsDefault(t *testing.T) {
	cases := map[string]bool{
		"export PYTHONPATH ?= src":            false,
		"PYTHONPATH=$${PYTHONPATH:-src} test": false,
		"PYTHONPATH=src:$${PYTHONPATH:-}":     true,
	}
	for makefile, wantSet := range cases {
		opts := newOptions(t)
		opts.Env = nil
		must(t, os.WriteFile(filepath.Join(opts.Root, "Makefile"), []byte(makefile), 0o600))
		run, err := Prepare(opts)
		must(t, err)
		if value := grant.Getenv(run.Env(), "PYTHONPATH"); (value != "") != wantSet {
			t.Errorf("with %s, PYTHONPATH is %q", makefile, value)
		}
		run.Finish(Ending{})
	}
}

func TestAnImageKeepsItsVariables(t *testing.T) {
	opts := newOptions(t)
	opts.Env = nil
	opts.Defaults = []string{"PYTHONPATH=/opt/app"}
	run, err := Prepare(opts)
	must(t, err)
	defer run.Finish(Ending{})
	if value := grant.Getenv(run.Env(), "PYTHONPATH"); !strings.HasSuffix(value, "python:/opt/app") {
		t.Errorf("PYTHONPATH is %q", value)
	}
}

func TestReportersAreMendedWithoutFollowingLinks(t *testing.T) {
	opts := newOptions(t)
	readOutput(t, opts, "", 1, 0)
	outside := filepath.Join(opts.Root, "mine")
	reporter := filepath.Join(opts.Scratch, reportersDir, "node.cjs")
	must(t, os.WriteFile(outside, []byte("mine"), 0o600))
	must(t, os.Remove(reporter))
	must(t, os.Symlink(outside, reporter))
	readOutput(t, opts, "", 1, 0)

	mended, _ := os.ReadFile(reporter)
	want, _ := reporters.ReadFile("reporters/node.cjs")
	if mine, _ := os.ReadFile(outside); string(mine) != "mine" || string(mended) != string(want) {
		t.Errorf("the link's target has %.20q, and the reporter %.20q", mine, mended)
	}
}

// checkReport holds a report to what its type promises.
func checkReport(t *testing.T, report *Report, status int) {
	for i, test := range report.Tests {
		if i > 0 && report.Tests[i-1].Name >= test.Name {
			t.Errorf("%q is repeated or out of order", test.Name)
		}
		if !slices.Contains([]Outcome{Passed, Failed, Skipped}, test.Outcome) {
			t.Errorf("%q has the outcome %q", test.Name, test.Outcome)
		}
		if strings.Contains(test.Name, "\n") || len(test.Failure) > maxText+len("…") {
			t.Errorf("%q has two lines or too long a failure", test.Name)
		}
	}
	if anyFailed := report.Names(Failed) != nil; report.Complete() && anyFailed != (status != 0) {
		t.Errorf("a complete report contradicts status %d: %+v", status, report)
	}
}

func FuzzOutput(f *testing.F) {
	for _, c := range outputs {
		f.Add(c.stdout[:min(len(c.stdout), 500)], c.status)
	}
	f.Add("> Task :a:test UP-TO-DATE\n     Running a.rs (a-0123456789abcdef)\nrunning 1 test\nfailures:\n    a\n", 1)
	opts := newOptions(f)
	f.Fuzz(func(t *testing.T, stdout string, status int) {
		whole := readOutput(t, opts, stdout, len(stdout)+1, status)
		checkReport(t, whole, status)
		if pieces := readOutput(t, opts, stdout, 3, status); describe(pieces) != describe(whole) {
			t.Errorf("in pieces it gave\n%s\nand whole\n%s", describe(pieces), describe(whole))
		}
	})
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte(`{"runner":"jest"}
		{"file":"/p/a.js","name":"a","outcome":"failed"}
		{"end":true}`))
	f.Add([]byte(`<testsuite name="s" errors="1"><testcase name="a"><error message="m"/></testcase></testsuite>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		project := &project{roots: []string{"/p"}}
		report := new(Report)
		parseReporterFile(data, report, project)
		tests, _ := parseJUnit(data)
		for _, test := range tests {
			report.addTest(test)
		}
		report.checkStatus(0)
		report.settleNames(project)
		checkReport(t, report, 0)
	})
}

// BenchmarkRun times all that reading results adds to a command, for passing tests in TAP.
func BenchmarkRun(b *testing.B) {
	for _, count := range []int{10, 100_000} {
		var stdout strings.Builder
		fmt.Fprintf(&stdout, "1..%d\n", count)
		for i := range count {
			fmt.Fprintf(&stdout, "ok %d - halves %d\n", i+1, i)
		}
		opts := newOptions(b)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				readOutput(b, opts, stdout.String(), 32<<10, 0)
			}
		})
	}
}
