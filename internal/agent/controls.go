package agent

import (
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent/present"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
)

// SetModel has another model take over from the next request.
func (a *Agent) SetModel(model provider.Client) { a.model = model }

// Compact summarises the conversation now, however much room is left.
func (a *Agent) Compact(ctx context.Context, account *budget.Account) error {
	if len(a.talk.Messages) == 0 {
		return errors.New("there is nothing to summarise yet")
	}
	if err := a.closeCalls(); err != nil {
		return err
	}
	t := &task{Agent: a, ctx: ctx, account: account}
	return t.compact(ctx, a.planCompaction(a.model.Model().Window, 0))
}

// Clear has the model forget the conversation. Its shell stays as it is.
func (a *Agent) Clear() error {
	if err := a.closeCalls(); err != nil {
		return err
	}
	if err := a.append(&event.Epoch{Reason: event.EpochClear}); err != nil {
		return err
	}
	if a.Planning() {
		a.Tell(planNews)
	}
	return nil
}

// Unread reports whether the user has said something that the model has not been sent. It may be called at any time.
func (a *Agent) Unread() bool { return a.look().hasWork() }

// A Share is how many tokens one kind of thing takes of the context, by estimate.
type Share struct {
	What   string
	Tokens int
}

// Context says what the context is made of. It may be called at any time.
func (a *Agent) Context() []Share {
	talk := a.look().talk
	shares := []Share{{"instructions", max(len(talk.System), len(a.opts.System)) / bytesPerToken},
		{What: "prompts"}, {What: "replies"}, {What: "reasoning"}, {What: "calls"}, {What: "results"}, {What: "images"}}
	place := map[event.PartKind]int{
		event.TextPart:      2,
		event.ReasoningPart: 3,
		event.CallPart:      4,
		event.ResultPart:    5,
		event.OpaquePart:    5,
		event.ImagePart:     6,
	}
	estimate, counted := shares[0].Tokens, 0.0
	for _, m := range talk.Messages {
		for _, p := range m.Parts {
			i := place[p.Kind]
			size := tokens(&event.Message{Parts: []event.Part{p}})
			if p.Kind == event.TextPart && m.Role == event.User {
				i = 1
			}
			shares[i].Tokens += size
			estimate += size
		}
		if m.Tokens > 0 {
			counted = float64(m.Tokens) / float64(estimate)
		}
	}
	for i := range shares {
		if counted > 0 { // the provider's count corrects the estimate
			shares[i].Tokens = int(float64(shares[i].Tokens) * counted)
		}
	}
	return shares
}

// Recent gives the last output of the command that an agent is running, if it is. It may be called at any time.
func (a *Agent) Recent(name string) string {
	a.family.Lock()
	agent := a.agents[name]
	a.family.Unlock()
	if agent == nil {
		return ""
	}
	var recent []string
	if streams := agent.streams.Load(); streams != nil {
		for _, stream := range streams {
			if text := strings.TrimRight(stream.Recent(), "\n"); text != "" {
				recent = append(recent, text)
			}
		}
	}
	return a.opts.Redact(strings.Join(recent, "\n"))
}

// outputs are a running command's standard output and error.
type outputs [2]*present.Output
