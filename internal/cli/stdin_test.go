package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/exarch-go/exarch"
)

// steered keeps the input that a task is given.
type steered struct{ strings.Builder }

func (s *steered) Steer(_ context.Context, m exarch.Message) error {
	_, err := io.Copy(s, m.Input)
	return err
}

func TestLateInputIsUsedOrReported(t *testing.T) {
	const taskEnds = time.Minute
	for name, c := range map[string]struct {
		begins, ends time.Duration
		want, warns  string
	}{
		"during the task":    {begins: 10 * time.Second, ends: 20 * time.Second, want: "log"},
		"as the task ends":   {begins: 10 * time.Second, ends: time.Hour, want: "log", warns: "waiting for"},
		"after the task has": {begins: time.Hour, ends: 2 * time.Hour, warns: "had none of it"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, w := io.Pipe()
				time.AfterFunc(c.begins, func() { io.WriteString(w, "log") })
				time.AfterFunc(c.ends, func() { w.Close() })
				defer w.Close()
				in := readInput(r)
				if !in.staysSilent() {
					t.Fatal("the task did not start without its input")
				}

				var task steered
				var stderr strings.Builder
				late := in.steerWhenItComes(t.Context(), &task, &stderr)
				time.Sleep(taskEnds)
				isGiven, err := late.finish(t.Context(), &task, true)
				if err != nil || isGiven != (c.want != "") || task.String() != c.want {
					t.Errorf("the task got %q, %v, %v", task.String(), isGiven, err)
				}
				if got := stderr.String(); !strings.Contains(got, c.warns) || (c.warns == "") != (got == "") {
					t.Errorf("stderr has %q", got)
				}
			})
		})
	}
}
