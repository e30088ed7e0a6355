package workspace

import (
	"os"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
)

func TestAnInheritedBlockActsForTheChild(t *testing.T) {
	b := newBench(t, nil)
	b.run("let note = { |text| exarch-tasks `add $text }")
	child := b.ws.NewCaller(b.ws.opts.World)
	shell := b.shell.Fork(func(options *ral.Options) { child.Attach(options, b.ws.opts.World) })
	defer shell.Close()
	b.must(shell.Run(t.Context(), ral.Unit{Source: "note mine"}).Err)
	if len(child.Tasks()) != 1 || len(b.caller.Tasks()) != 0 {
		t.Errorf("the child has %v, and the parent %v", child.Tasks(), b.caller.Tasks())
	}
}

func TestAProgramWaitsUntilItsEditIsHandled(t *testing.T) {
	b := newBench(t, map[string]string{"f": "old"})
	writes := b.caller.Writes()
	handled := 0
	go func() {
		for range writes {
			time.Sleep(50 * time.Millisecond)
			if state.Exists(b.path("next")) {
				t.Error("the program went on")
			}
			handled++
		}
	}()
	b.run("edit-replace f old new; echo x > next")
	if _, err := os.Stat(b.path("next")); err != nil || handled != 1 {
		t.Errorf("%d writes were handled: %v", handled, err)
	}
}
