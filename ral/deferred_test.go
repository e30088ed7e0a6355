package ral_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

func TestDeferredFunctionsAreDefinedWhenNamed(t *testing.T) {
	own := guard.Own(nil)
	defer own.Close()
	shell := ral.New(ral.Options{World: own, Dir: t.TempDir()})
	defer shell.Close()

	answer := func(*ral.Call, []value.Value) (value.Value, error) { return value.Int(42), nil }
	problem := errors.New("not yet")
	tries := 0
	shell.Defer(ral.Deferred{
		Claims: func(name string) bool { return name == "late-answer" },
		Define: func(_ context.Context, shell *ral.Shell) error {
			tries++
			if problem == nil {
				shell.Define(ral.Function{Name: "late-answer", Type: "Int", Run: answer})
			}
			return problem
		},
	})
	run := func(shell *ral.Shell, source string) ral.Result {
		return shell.Run(t.Context(), ral.Unit{Source: source})
	}

	if result := run(shell, "echo late-answer; explain map"); result.Err != nil || tries != 0 {
		t.Errorf("with no use: %v, after %d tries", result.Err, tries)
	}
	if result := run(shell, "late-answer"); !result.Refused || !strings.Contains(result.Err.Error(), "not yet") {
		t.Errorf("with a failure: %v", result.Err)
	}

	problem = nil
	tries = 0
	fork := shell.Fork()
	defer fork.Close()
	for _, user := range []*ral.Shell{shell, shell, fork} {
		if result := run(user, "late-answer"); result.Value != value.Int(42) {
			t.Errorf("got %v, %v", result.Value, result.Err)
		}
	}
	if tries != 2 {
		t.Errorf("a shell and its fork defined them %d times", tries)
	}
}
