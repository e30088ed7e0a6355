package agent

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

func wantsNoText(o *Options) {
	o.CheckResult = func(encoded []byte) error {
		if strings.Contains(string(encoded), `"x"`) {
			return errors.New("n is text")
		}
		return nil
	}
}

func TestAMismatchDescribesTheLatestReply(t *testing.T) {
	done := scripted.Turn{Text: "done"}
	huge := scripted.Turn{Text: "```json\n{\"n\":12345678901234567890}\n```"}
	r := newRig(t, 200_000, scripted.Turns(scripted.Turn{Text: `{"n":"x"}`}, huge, done, done), wantsNoText)
	end := r.ends("count", event.StopError)
	r.told(1, "n is text")
	r.told(2, "cannot hold exactly", "12345678901234567890")
	r.told(3, "not a JSON value")
	if !strings.HasSuffix(end.Error, "not a JSON value") || end.Result != "" {
		t.Errorf("the task ended with %+v", end)
	}
}

func TestAnEarlierTasksResultIsNotPassedOn(t *testing.T) {
	first, second := scripted.Turn{Text: `{"n":1}`}, scripted.Turn{Text: `{"n":2}`}
	script := scripted.Turns(first, scripted.Turn{Text: "done"}, second)
	r := newRig(t, 200_000, script, wantsNoText)
	r.ends("count", event.StopDone)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	end, err := r.Agent.Run(stopped, Request{})
	if err != nil || end.Result != "" || end.Value != nil {
		t.Errorf("a task with no reply ended with %+v, %v", end, err)
	}
	r.Tell("Go on.")
	end, err = r.Agent.Run(t.Context(), Request{})
	if err != nil || end.Result != `{"n":2}` {
		t.Errorf("a task that went on ended with %+v, %v", end, err)
	}
}
