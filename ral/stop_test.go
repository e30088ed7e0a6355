package ral_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// longJobs binds what the slow programs below work on. $a and $b are small, but unfold to 2^40 items.
var longJobs = "let long = repeat 20000000 a; let same = repeat 20000000 a; let a = [1]; let b = [1]\n" +
	"let many = map { |_| $long } !{range 0 100000}; let copies = map { |_| $same } $many\n" +
	strings.Repeat("let a = [$a, $a]; let b = [$b, $b]\n", 40)

// allocationPatience allows for one large allocation, which nothing can interrupt. On a busy virtual machine, whose
// host must first supply the pages, that can take many seconds.
const allocationPatience = time.Minute

// runUntil runs a program with a time limit, and gives up on it if it has not ended some time after that.
func runUntil(t *testing.T, shell *ral.Shell, source string, limit, patience time.Duration) ral.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	ended := make(chan ral.Result, 1)
	go func() { ended <- shell.Run(ctx, ral.Unit{Name: "turn.ral", Source: source}) }()
	select {
	case result := <-ended:
		return result
	case <-time.After(limit + patience):
		t.Fatalf("it is still running %v after its time limit", patience)
		return ral.Result{}
	}
}

func TestATimeLimitStopsAnyBuiltin(t *testing.T) {
	base := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	mustRun(t, base, longJobs)
	for name, source := range map[string]string{
		"re-find-matches":      "re-find-matches '(a|b|c){900}d' $long",
		"re-match":             "re-match '(a|b|c){900}d' $long",
		"re-groups":            "re-groups 'a(a|b|c){900}d' $long",
		"re-split":             `re-split '(a|b|\B){900}d' $long`,
		"re-replace-all":       "re-replace-all '(a|b|c){900}d' x $long",
		"matches that overrun": "re-find-matches 'a*b|a' !{repeat 200000 a}",
		"equal texts":          "$[$many == $copies]",
		"equal parts":          "$[$a == $b]",
		"elem":                 `elem "!{repeat 19999999 a}b" $many`,
		"maximum":              "maximum [$same, ...$many]",
		"sort-list":            "sort-list !{flat-map { |s| [$s, $same] } $many}",
		"group-by":             "group-by $identity $many",
		"nub":                  "nub [$a, $b]",
		"str":                  "str $a",
		"echo":                 "echo $a",
		"intercalate":          "intercalate x $a",
		"to-json":              "to-json $a",
		"to-json-pretty":       "to-json-pretty $a",
		"to-lines":             "to-lines $a",
		"to-csv":               "to-csv !{map { |s| [text: $s] } $many}",
		"from-json":            "let s = intercalate '' ['[', !{repeat 20000000 '[],'}, '[]]']; from-json <<< $s",
		"from-jsonl":           `from-jsonl <<< !{repeat 20000000 "1\n"}`,
		"from-csv":             `from-csv <<< !{repeat 20000000 "1\n"}`,
		"enumerate":            "enumerate !{range 0 30000000}",
		"posix-split":          "posix-split !{repeat 30000000 'a '}",
		"ral-quote":            `ral-quote !{repeat 200000000 "\r"}`,
		"dedent":               `let m = repeat 1000000 ' '; dedent "$m${m}a\n$m\t${m}b"; let f = { f }; f`,
	} {
		t.Run(name, func(t *testing.T) {
			before := runtime.NumGoroutine()
			result := runUntil(t, base.Fork(), source, 150*time.Millisecond, allocationPatience)
			if result.Status != 124 {
				t.Errorf("status %d: %.300v", result.Status, result.Err)
			}
			wantGoroutinesToEnd(t, before)
		})
	}
}

func wantGoroutinesToEnd(t *testing.T, before int) {
	t.Helper()
	deadline := time.Now().Add(allocationPatience)
	for runtime.NumGoroutine() > before {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-before)
		}
		time.Sleep(time.Millisecond)
	}
}

func TestGuardsInsideGuardsShareOneGracePeriod(t *testing.T) {
	t.Parallel()
	source := "let spin = { spin }; let f = { |n| guard { if $[$n == 0] { spin } else { f $[$n - 1] } } " +
		"{ |_| 1 } { |_ _| () } }; f 100"
	if result := runUntil(t, newShell(t), source, 100*time.Millisecond, time.Minute); result.Status != 124 {
		t.Errorf("status %d: %v", result.Status, result.Err)
	}
}

func TestMemoryOutsideValuesCounts(t *testing.T) {
	const spin = "let spin = { pause; spin }\n"
	for name, source := range map[string]string{
		"par in par":     "let f = { |n| let _ = par $f [1, 2] 0; 1 }; f 1",
		"both in both":   "let f = { let _ = both $f $f; 1 }; f",
		"par in a guard": "let f = { |n| let _ = par $f [1, 2] 0; 1 }; guard { f 1 } { |_| 1 } { |_ _| () }",
		"deep jobs": "let f = { |n| if $[$n == 0] { spin } else { $[1 + !{f $[$n - 1]}] } }\n" +
			"par { |_| f 20000 } !{range 0 40} 0",
		"jobs' output": "par { |i| if $[$i == 0] { spin } else { echo $kept } } !{range 0 1000} 2",
		"nub":          "nub !{map { |i| [n: $i, text: $kept] } !{range 0 1000}}",
		"from-json":    "let s = intercalate '' ['[', !{repeat 3000000 '[],'}, '[]]']; from-json <<< $s",
		"words":        "words !{repeat 5000000 'a '}",
		"zip":          "let r = range 0 3000000; zip $r $r",
	} {
		t.Run(name, func(t *testing.T) {
			wantStoppedForMemory(t, runUntil(t, smallShell(t), spin+source, time.Minute, allocationPatience))
		})
	}
}

func TestFinishedJobsGiveTheirMemoryBack(t *testing.T) {
	mustRun(t, smallShell(t), "each { |_| par { |_| echo $kept } [1, 2, 3] 0 } !{range 0 100}\n"+
		"par { |_| both { 1 } { 2 } } !{range 0 5000} 8; 1")
}

func TestResultsTooLargeToMakeAreRefused(t *testing.T) {
	shell := newShell(t)
	mustRun(t, shell, longJobs)
	for source, want := range map[string]string{
		"echo ...$many": "too large",
		"re-replace-all 'a.*' !{repeat 100000 '$0'} !{repeat 100000 a}": "too large",
		"concat !{map { |_| range 0 30000000 } !{range 0 1000}}":        "too large",
		`re-match !{repeat 20000 '(?i)[B-\x{1E942}]'} a`:                "the pattern is too large",
		"re-match $long a":                  "the pattern is too large",
		"re-match !{repeat 20000 '(a?)'} a": "the pattern is too large",
	} {
		result := runUntil(t, shell, source, time.Minute, allocationPatience)
		if !strings.Contains(fmt.Sprint(result.Err), want) {
			t.Errorf("%s: %.300v", source, result.Err)
		}
	}
}
