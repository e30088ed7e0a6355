package session

import (
	"fmt"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A reporter takes news for the user from a part that cannot stop the run.
type reporter func(agent string, body event.Body)

func (report reporter) notef(format string, args ...any) {
	report(event.Root, &event.Notice{Text: fmt.Sprintf(format, args...)})
}

func (report reporter) warnf(format string, args ...any) {
	report(event.Root, &event.Notice{Text: fmt.Sprintf(format, args...), Warning: true})
}

// decided reports an event of the sandbox's.
func (report reporter) decided(e world.Event) {
	if e.Kind == world.Notice {
		report.notef("%s", strings.TrimSpace(e.Message+"\n"+e.Remedy))
		return
	}
	decision := &event.Decision{
		Outcome:   string(e.Kind),
		Effect:    e.Effect.Kind.String(),
		Target:    e.Effect.Target,
		Message:   e.Message,
		Rule:      e.Rule,
		Layer:     e.Layer,
		Subject:   e.Subject,
		Detail:    e.Detail,
		Automatic: e.Automatic,
		Remedy:    e.Remedy,
		Flag:      event.Flag(e.Flag),
	}
	if e.Kind == world.Answered {
		decision.Answer = event.Choice(e.Answer.String())
	}
	report(e.Agent, decision)
}

// A recorder reports to a session's record, and keeps what is reported before that is open.
type recorder struct {
	mu    sync.Mutex
	log   *record.Log
	early []event.Body
}

// report ignores a failure to write: the agent's next event fails too, and that stops the run.
func (r *recorder) report(agent string, body event.Body) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.log == nil {
		r.early = append(r.early, body)
		return
	}
	r.log.Append(agent, body)
}

// start records the run, and then whatever was reported while its settings were settled.
func (r *recorder) start(log *record.Log, run *event.Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := log.Append(event.Root, run); err != nil {
		return err
	}
	for _, body := range r.early {
		if _, err := log.Append(event.Root, body); err != nil {
			return err
		}
	}
	r.log = log
	r.early = nil
	return nil
}
