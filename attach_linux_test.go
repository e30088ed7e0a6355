package exarch_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// startTask starts a background task, which is stopped when the test ends.
func startTask(t *testing.T, options exarch.Options, text string) (tasks *exarch.Tasks, id string) {
	t.Helper()
	options.Env = append(options.Env, "GORACE=atexit_sleep_ms=0")
	setup, err := exarch.Resolve(t.Context(), options)
	must(t, err)
	tasks = setup.Tasks()
	id, err = tasks.Start(t.Context(), exarch.TaskRequest{Message: exarch.Message{Text: text}})
	must(t, err)
	t.Cleanup(func() { tasks.Stop(context.Background(), id) })
	return tasks, id
}

func attach(t *testing.T, tasks *exarch.Tasks, id string, asker exarch.Asker) *exarch.Attachment {
	t.Helper()
	attachment, err := tasks.Attach(t.Context(), id, exarch.AttachOptions{Asker: asker})
	must(t, err)
	t.Cleanup(func() { attachment.Leave() })
	return attachment
}

// A patientAsker allows everything, but only once its question has been withdrawn.
type patientAsker struct{ asked, withdrawn chan struct{} }

func (p patientAsker) Ask(ctx context.Context, _ exarch.Question) exarch.Answer {
	close(p.asked)
	<-ctx.Done()
	defer close(p.withdrawn)
	return exarch.AllowOnce
}

func TestAnAnswerAfterLeavingCountsForNothing(t *testing.T) {
	t.Parallel()
	options, model := project(t, scripted.Turns(call("echo 1 > f"), say("over")))
	options.Authority.Ask = []string{"writes"}
	tasks, id := startTask(t, options, "write")

	patient := patientAsker{asked: make(chan struct{}), withdrawn: make(chan struct{})}
	first := attach(t, tasks, id, patient)
	<-patient.asked
	if err := first.Compact(t.Context()); !errors.Is(err, exarch.ErrBusy) {
		t.Errorf("compacting during a task gave %v", err)
	}
	must(t, first.Leave())
	<-patient.withdrawn
	if err := first.Steer(t.Context(), exarch.Message{Text: "more"}); !errors.Is(err, exarch.ErrClosed) {
		t.Errorf("steering after leaving gave %v", err)
	}

	deny := askerFunc(func(exarch.Question) exarch.Answer { return exarch.Deny })
	end, err := attach(t, tasks, id, deny).Wait(t.Context())
	must(t, err)
	if last := model.Requests()[1].Last(); end.Result != "over" || !strings.Contains(last, "denied") {
		t.Errorf("it ended with %+v, after %q", end, last)
	}
}

func TestAnAttachmentGoesOnFromOneProcessToTheNext(t *testing.T) {
	t.Parallel()
	options, _ := project(t, scripted.Turns(call("echo 1 > f"), say("one"), say("two")))
	tasks, id := startTask(t, options, "write")
	ctx := t.Context()
	a := attach(t, tasks, id, nil)
	_, err := a.Wait(ctx)
	must(t, err)
	must(t, tasks.Stop(ctx, id))

	end, err := a.Run(ctx, exarch.Message{Text: "more"})
	must(t, err)
	var output strings.Builder
	status, err := a.Command(ctx, "cat f; sh -c 'exit 3'", &output)
	must(t, err)
	if end.Result != "two" || status != 3 || !strings.HasPrefix(output.String(), "1\n") {
		t.Errorf("it said %q, and the command gave %d and %q", end.Result, status, &output)
	}
	if _, err := os.Stat(filepath.Join(options.Dir, "f")); err == nil || !slices.Contains(a.Files(ctx), "f") {
		t.Error("the file is not in the task's copy alone")
	}
	if err := a.Rewind(ctx, 9); !errors.Is(err, exarch.ErrTooFarBack) {
		t.Errorf("a rewind past the start gave %v", err)
	}
	if _, err := a.AcceptPlan(ctx); !errors.Is(err, exarch.ErrNoPlan) {
		t.Errorf("accepting no plan gave %v", err)
	}

	must(t, a.Leave())
	runs := 0
	seen := 0
	for e, err := range a.Events(ctx, 0) {
		must(t, err)
		seen++
		if e.Seq != seen {
			t.Fatalf("event %d came as number %d", e.Seq, seen)
		}
		if _, isRun := e.Data.(*event.Run); isRun {
			runs++
		}
	}
	if runs != 2 {
		t.Errorf("the events are of %d runs", runs)
	}
}
