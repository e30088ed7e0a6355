package ral_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

func TestHostSchemas(t *testing.T) {
	shell := newShell(t)
	echo := func(_ *ral.Call, args []value.Value) (value.Value, error) {
		return value.String(value.Source(args[0], 1000)), nil
	}
	shell.Define(
		ral.Function{
			Name: "plot",
			Run:  echo,
			Type: "[title: String, scale?: Float, style?: 'line' | 'bar', " +
				"marks?: [`dot | `label String], extra?: Any] -> String",
		},
		ral.Function{
			Name: "queue",
			Type: "`push [id: Int] -> (); `size -> Int; `read String -> _a",
			Run: func(_ *ral.Call, args []value.Value) (value.Value, error) {
				return map[string]value.Value{
					"size": value.Int(2),
					"read": value.Strings([]string{"a"}),
				}[args[0].(*value.Variant).Tag], nil
			},
		})
	text, _ := os.ReadFile("testdata/host.txt")
	for _, turn := range readChunks(string(text))[0] {
		if problem := turn.run(shell); problem != "" {
			t.Errorf("%s\n%s", turn.source, problem)
		}
	}
}

func TestOnlyAWorkerThatNobodyAwaitsIsReported(t *testing.T) {
	done := make(chan ral.Worker, 4)
	shell := newShell(t).Fork(func(o *ral.Options) { o.OnWorkerDone = func(w ral.Worker) { done <- w } })
	defer shell.Close()
	mustRun(t, shell, "let quick = spawn { 1 }; sleep 0.05; await $quick; cancel !{spawn { sleep 30 }}; "+
		"let h = spawn 'build' { sleep 0.05; exit 3 }")
	select {
	case w := <-done:
		if w.Title != "build" || w.Name != "h" || w.Status != 3 || len(done) > 0 {
			t.Errorf("%+v, and %d more", w, len(done))
		}
	case <-time.After(time.Minute):
		t.Error("no worker was reported")
	}
}

func TestTheCheckerStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	source := strings.Repeat("let x = [1]\n", 10_000) + "upper []"
	result := ral.New(ral.Options{World: guard.None()}).Run(ctx, ral.Unit{Source: source})
	if result.Status != 130 || result.Refused {
		t.Errorf("status %d: %v", result.Status, result.Err)
	}
}

func TestProfilesFailClosed(t *testing.T) {
	for source, want := range map[string]string{
		"":                                       "returns no grant",
		"let x = [net: `offline]":                "returns no grant",
		"return [\nfs: [read: [`hme x]]]":        "profile.ral:2:13",
		"return [net:\n`hosts [allow: ['a b']]]": "profile.ral:2:17",
		"let x = cat /etc/passwd; return ()":     "denied",
		"exit 0":                                 "exits",
	} {
		_, err := ral.LoadGrant(context.Background(), "profile.ral", source)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q in %v", source, want, err)
		}
	}
	savedOnWindows := "\uFEFFreturn [\r\nfs: [read: []], editor: [x: 1], gpu: `withheld]\r\n"
	spec, err := ral.LoadGrant(context.Background(), "profile.ral", savedOnWindows)
	if err != nil || spec.FS.Read == nil || spec.FS.Write != nil {
		t.Errorf("%+v, %v", spec, err)
	}
}

type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(p []byte) (int, error) { return write(p) }

// Go panics when it compares two functions, or two structs that hold them.
func TestWritersNeedNotBeComparable(t *testing.T) {
	var output strings.Builder
	function := writerFunc(output.Write)
	for _, w := range []io.Writer{function, struct{ io.Writer }{function}} {
		output.Reset()
		shell := newShell(t)
		shell.Define(ral.Function{
			Name: "forked",
			Type: "{a} -> a",
			Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
				child, release := c.Fork(c.Context(), ral.Streams{Stdout: w, Stderr: w})
				defer release()
				return child.Apply(args[0])
			},
		})
		source := "let work = { audit { printf a }; printf b < /dev/null; printf c >&2 }; work; forked $work"
		result := shell.Run(t.Context(), ral.Unit{Source: source, Stdout: w, Stderr: w})
		if result.Err != nil || output.String() != "abcabc" {
			t.Errorf("with a %T: %q, %v", w, &output, result.Err)
		}
	}
}

func TestEncodeRefusesABlock(t *testing.T) {
	block := newShell(t).Run(t.Context(), ral.Unit{Source: "return { 1 }"}).Value
	if _, err := ral.Encode(block); err == nil || !strings.Contains(err.Error(), "not data") {
		t.Errorf("encoding a block gave %v", err)
	}
}

func TestABusyLoopIsReported(t *testing.T) {
	reports := 0
	shell := newShell(t).Fork(func(o *ral.Options) { o.OnBusy = func(context.Context) { reports++ } })
	mustRun(t, shell, "each $identity !{range 0 10}")
	if reports != 0 {
		t.Error("a short loop was reported")
	}
	mustRun(t, shell, "each $identity !{range 0 10000}")
	if reports == 0 {
		t.Error("a long loop was not reported")
	}
}
