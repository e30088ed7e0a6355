package ral_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// smallShell may hold 32 MiB. Its function `pause` keeps a growing program from outrunning the watch.
func smallShell(t *testing.T) *ral.Shell {
	shell := ral.New(ral.Options{World: guard.None(), Dir: "/", MaxMemory: 32 << 20})
	t.Cleanup(shell.Close)
	shell.Define(ral.Function{
		Name: "pause",
		Type: "()",
		Run: func(*ral.Call, []value.Value) (value.Value, error) {
			time.Sleep(3 * time.Millisecond)
			return nil, nil
		},
	})
	mustRun(t, shell, "let big = { pause; repeat 500000 x }; let kept = !{repeat 500000 y}")
	runtime.GC() // so that earlier tests' garbage is not counted as the starting point
	return shell
}

// runForAWhile gives up on a program that nothing else stops. Under the race detector, growing can take ten seconds.
func runForAWhile(ctx context.Context, shell *ral.Shell, source string) ral.Result {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return shell.Run(ctx, ral.Unit{Name: "turn.ral", Source: source})
}

func wantStoppedForMemory(t *testing.T, result ral.Result) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(result.Err), "holds more than 32 MiB of values") {
		t.Errorf("the growing program ended with: %v", result.Err)
	}
}

func TestAProgramThatGrowsIsStopped(t *testing.T) {
	for name, source := range map[string]string{
		"an argument":   "let f = { |all| f [...$all, !$big] }; f []",
		"small values":  "let f = { |all| pause; f [...$all, !{map { |i| [n: $i] } !{range 0 3000}}] }; f []",
		"a Map":         `fold { |m i| pause; [...$m, "$i": !{map $str !{range 0 9000}}] } [:] !{range 0 9000}`,
		"closures":      "let f = { |g| let s = !$big; f { length $s; !$g } }; f { 1 }",
		"map's results": "map { |_| pause; map { |i| [n: \"$i\"] } !{range 0 3000} } !{range 0 9000}",
		"par's results": "par { |_| pause; map { |_| repeat 4000 x } !{range 0 100} } !{range 0 9000} 2",
		"waiting items": "let f = { length [!$big, !{str !$f}] }; f",
		"waiting text":  `let f = { pause; "$kept!{f}" }; f`,
		"captures":      "let f = { pause; echo $kept; let rest = f; echo }; let all = f",
		"parts of text": "map { |_| slice !$big 0 1 } !{range 0 9000}",
		"a stage":       "let f = { |all| f [...$all, !$big] }; echo | f []",
		"a worker":      "let f = { |all| f [...$all, !$big] }; await !{spawn { f [] }}",
		"many workers":  "map { |_| let w = spawn $big; await $w; $w } !{range 0 9000}",
	} {
		t.Run(name, func(t *testing.T) {
			wantStoppedForMemory(t, runForAWhile(t.Context(), smallShell(t), source))
		})
	}
}

func TestOneShellsGrowthStopsNoOther(t *testing.T) {
	bystanders := []string{
		"let f = { pause; f }; f",
		"let f = { pause; length !{repeat 500000 x}; f }; f",
		"let same = map { |_| $kept } !{range 0 1000}; par { |_| let f = { pause; length $same; f }; f } $same 80",
	}
	base := smallShell(t)
	ctx, stop := context.WithCancel(t.Context())
	results := make(chan ral.Result)
	for _, source := range bystanders {
		go func() { results <- runForAWhile(ctx, base.Fork(), source) }()
	}

	// What the grower binds stays in memory after it is stopped.
	grower := base.Fork()
	grower.Define(ral.Function{
		Name: "settle",
		Type: "()",
		Run: func(*ral.Call, []value.Value) (value.Value, error) {
			runtime.GC()
			time.Sleep(400 * time.Millisecond)
			return nil, nil
		},
	})
	source := "settle; let all = map { |_| repeat 500000 x } !{range 0 200}; let f = { settle; f }; f"
	wantStoppedForMemory(t, runForAWhile(t.Context(), grower, source))
	time.Sleep(500 * time.Millisecond)
	runtime.KeepAlive(grower)

	stop()
	for range bystanders {
		if result := <-results; result.Status != 130 {
			t.Errorf("a bystander ended before it was interrupted: %v", result.Err)
		}
	}
}

// The heap stays past the limit here, for a reason outside the shell.
func TestAShellGetsOnWhileTheHostHoldsMemory(t *testing.T) {
	var ballast []byte
	shell := smallShell(t)
	shell.Define(ral.Function{
		Name: "ballast",
		Type: "()",
		Run: func(*ral.Call, []value.Value) (value.Value, error) {
			time.Sleep(300 * time.Millisecond)
			ballast = make([]byte, 100<<20)
			runtime.GC()
			time.Sleep(300 * time.Millisecond)
			return nil, nil
		},
	})
	source := "ballast; let rows = map { |i| [n: $i] } !{range 0 100000}; each { |_| pause } !{range 0 100}"
	if result := runForAWhile(t.Context(), shell, source); result.Err != nil {
		t.Error(result.Err)
	}
	runtime.KeepAlive(ballast)
}

func collectorPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestALoopLeavesTheCollectorAlone(t *testing.T) {
	before := collectorPercent()
	shell := newShell(t)
	shell.Define(ral.Function{
		Name: "percent",
		Type: "Int",
		Run:  func(*ral.Call, []value.Value) (value.Value, error) { return value.Int(collectorPercent()), nil },
	})
	if during := mustRun(t, shell, "each $identity !{range 0 10000}; percent"); during != fmt.Sprint(before) {
		t.Errorf("the host's GC percent went from %d to %s", before, during)
	}
}
