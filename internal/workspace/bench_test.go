package workspace

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

func goSource(t testing.TB) string {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out)) + "/src"
}

var timedPatterns = []string{
	`ErrUnexpectedEOF`, `(?i)deadline`, `mutex|semaphore|barrier|spinlock`, `func \w+\(ctx`, `[A-Z]{3,}[0-9]{4}`,
}

var untimedPatterns = []string{
	`^package main$`, `\bTODO\(\w+\)`, `0x[0-9a-f]{16}\b`, `^\s*//go:(embed|linkname) `, `[ \t]+$`, `世界|é`,
	`(?i)straße|σ`, `\p{Greek}{2}`, `\d{4}-\d\d-\d\d`, `"[^"]{300,}"`, `(ab|cd)+e?\.`, `\bx\b.*\by\b.*\bz\b`, `^.{3}$`,
}

func ripgrep(t testing.TB, expr, root string) []byte {
	cmd := exec.Command("rg", "--no-config", "--line-number", "--no-heading", "--crlf", "--null", "--", expr, root)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("rg %s: %v", expr, err)
	}
	return out
}

func TestMatchesRipgrep(t *testing.T) {
	if os.Getenv("EXARCH_TEST_FULL") == "" {
		t.Skip("it needs ripgrep, and takes a while")
	}
	b := newBench(t, nil)
	root := goSource(t)
	for _, expr := range slices.Concat(untimedPatterns, timedPatterns) {
		var got, want []string
		for _, hit := range b.run("grep-files " + value.Quote(expr) + " " + value.Quote(root)).(*value.List).Items() {
			fields := hit.(*value.Map).Values()
			got = append(got, fmt.Sprintf("%s\x00%d:%s", fields[0], fields[1], fields[2]))
		}
		for line := range bytes.Lines(ripgrep(t, expr, root)) {
			want = append(want, validText(withoutEnding(string(line))))
		}
		slices.Sort(got)
		slices.Sort(want)
		only := func(these, those []string) []string {
			return slices.DeleteFunc(slices.Clone(these), func(line string) bool {
				_, found := slices.BinarySearch(those, line)
				return found
			})
		}
		extra := only(got, want)
		missing := only(want, got)
		if len(extra)+len(missing) > 0 {
			t.Errorf("%s: of %d lines, %d are extra and %d missing:\n%.150q\n%.150q",
				expr, len(want), len(extra), len(missing), extra[:min(3, len(extra))], missing[:min(3, len(missing))])
		}
	}
}

// BenchmarkGrepGoSource runs grep-files, under the default grant, and ripgrep by turns, and reports their medians.
func BenchmarkGrepGoSource(b *testing.B) {
	root := goSource(b)
	for _, expr := range timedPatterns {
		b.Run(expr, func(b *testing.B) {
			w := underDefaultGrant(b)
			var ours, theirs timings
			for b.Loop() {
				ours.take(func() { w.run("grep-files " + value.Quote(expr) + " " + value.Quote(root)) })
				theirs.take(func() { ripgrep(b, expr, root) })
			}
			ours.against(b, theirs, "rg")
		})
	}
}

func underDefaultGrant(b *testing.B) *bench {
	w := newBench(b, nil)
	b.Setenv("HOME", w.home)
	authority, err := policy.Open(b.Context(), policy.Options{
		Dir:   w.dir,
		Env:   os.Environ(),
		Flags: policy.Flags{AddDirs: []string{goSource(b) + ":ro"}},
	})
	w.must(err)
	b.Cleanup(func() { authority.Close() })
	w.shell = w.shell.Fork(func(o *ral.Options) { o.World = authority.World })
	return w
}

type timings []time.Duration

func (t *timings) take(do func()) {
	start := time.Now()
	do()
	*t = append(*t, time.Since(start))
}

func (t timings) median() float64 { return slices.Sorted(slices.Values(t))[len(t)/2].Seconds() * 1000 }

func (t timings) against(b *testing.B, other timings, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(t.median(), "ms")
	b.ReportMetric(other.median(), name+"-ms")
	b.ReportMetric(t.median()/other.median(), "ratio")
}

// sourceTree has 25 files to a directory, each with 20 definitions.
func sourceTree(b *testing.B, files int) *bench {
	w := newBench(b, map[string]string{".git/HEAD": "", "main.go": "package main\nfunc Step0() {}\n"})
	for n := range files {
		source := "package p\n"
		for f := range 20 {
			source += fmt.Sprintf("func Func%d_%d() { Func%d_%[2]d() }\n", n, f, n/2)
		}
		w.write(fmt.Sprintf("d%d/d%d/f%d.go", n/1000, n/25, n), source)
	}
	return w
}

// BenchmarkStep times a call that edits one file and has a program write another. With no sandbox, the program's
// write is found by a scan.
func BenchmarkStep(b *testing.B) {
	small := sourceTree(b, 20)
	large := sourceTree(b, 100_000)
	var baseline, inSmall, inLarge timings
	small.ws.Checkpoints.BeginTask("steps")
	large.ws.Checkpoints.BeginTask("steps")
	baseline.take(func() { large.work("^true") })
	for n := 0; b.Loop(); n++ {
		source := fmt.Sprintf("edit-replace main.go Step%d Step%d; cp main.go d0/d0/copy.go", n, n+1)
		inSmall.take(func() { small.work(source) })
		inLarge.take(func() { large.work(source) })
	}
	inLarge.against(b, inSmall, "small")
	b.ReportMetric(baseline.median(), "baseline-ms")
}

// BenchmarkIndexAfterEdit times an edit and the search that finds its result, among 10,000 files.
func BenchmarkIndexAfterEdit(b *testing.B) {
	w := sourceTree(b, 10_000)
	var first timings
	first.take(func() { w.run("find-symbol Step0") })
	for n := 0; b.Loop(); n++ {
		source := fmt.Sprintf("edit-replace main.go Step%d Step%d; find-symbol Step%[2]d", n, n+1)
		if found := w.column(source, "name"); len(found) != 1 {
			b.Fatal(found)
		}
	}
	b.ReportMetric(first.median(), "first-ms")
}
