package record

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

// A Conversation folds one agent's events into what its model is sent. A live
// agent and a resumed one use this same fold, so they send the same bytes.
type Conversation struct {
	System   string
	Tools    []event.Tool
	Messages []*event.Message

	// Waiting is the prompts that will join Messages at the next request.
	Waiting []*event.Message
	// Open is the calls that have no result yet. Started says whether the first has begun to run.
	Open    []event.Part
	Started bool
	// Said is the messages that set the agent its work, as far as Messages and Waiting still have them.
	Said []Said

	sent int // how many of Messages the last request had
}

// Said is a message from the user, or from a child's parent.
type Said struct {
	Seq     int
	Message *event.Message
}

// Child returns the conversation that a Spawn starts. One that inherits shares
// the parent's last request, and so its cache.
func (c *Conversation) Child(inherit bool) Conversation {
	child := Conversation{System: c.System, Tools: c.Tools}
	if inherit {
		child.Messages = slices.Clip(c.Messages[:c.sent])
		child.Said = slices.DeleteFunc(slices.Clone(c.Said), func(s Said) bool { return slices.Contains(c.Waiting, s.Message) })
	}
	return child
}

// Apply takes the agent's next event.
func (c *Conversation) Apply(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Epoch:
		c.begin(body)
	case *event.Prompt:
		m := event.UserText(body.Text)
		m.Parts = append(m.Parts, body.Images...)
		c.Waiting = append(c.Waiting, m)
		if body.From == event.FromUser || body.From == event.FromParent {
			c.Said = append(c.Said, Said{e.Seq, m})
		}
	case *event.Request:
		if body.Purpose == "" {
			c.Messages = append(c.Messages, c.Waiting...)
			c.Waiting = nil
			c.sent = len(c.Messages)
		}
	case *event.Reply:
		if len(body.Message.Parts) > 0 {
			c.Messages = append(c.Messages, body.Message)
			c.Open = body.Message.Calls()
		}
	case *event.Call:
		c.Started = true
	case *event.Result:
		if i := slices.IndexFunc(c.Open, func(call event.Part) bool { return call.ID == body.ID }); i >= 0 {
			result := event.ResultOf(c.Open[i], body.Text, body.Status != 0)
			c.Messages = append(c.Messages, &event.Message{
				Role:  event.User,
				Parts: append([]event.Part{result}, body.Images...),
			})
			c.Open = slices.Delete(c.Open, i, i+1)
			c.Started = false
		}
	}
}

func (c *Conversation) begin(epoch *event.Epoch) {
	if epoch.System != "" {
		c.System = epoch.System
	}
	if epoch.Tools != nil {
		c.Tools = epoch.Tools
	}
	var messages []*event.Message
	for _, said := range c.Said {
		if slices.Contains(epoch.Carry, said.Seq) {
			messages = append(messages, said.Message)
		}
	}
	if epoch.Summary != "" {
		messages = append(messages, event.UserText(epoch.Summary))
	}
	for i, m := range c.Messages {
		if epoch.Keep[0] <= i && i < epoch.Keep[1] {
			if epoch.Reason == event.EpochImages {
				m = m.WithoutImages()
			}
			messages = append(messages, m.Unbound())
		}
	}
	c.Messages = messages
	c.sent = len(messages)
	c.Said = slices.DeleteFunc(slices.Clone(c.Said), func(s Said) bool {
		return !slices.Contains(c.Messages, s.Message) && !slices.Contains(c.Waiting, s.Message)
	})
}

// InEffect returns the events that no Rewind has taken back.
func InEffect(events []event.Event) []event.Event {
	kept := make([]event.Event, 0, len(events))
	for _, e := range events {
		if rewind, ok := e.Data.(*event.Rewind); ok {
			kept = slices.DeleteFunc(kept, func(e event.Event) bool {
				_, terms := e.Data.(*event.Run) // going back never widens the grant
				return e.Seq >= rewind.To && !terms
			})
		}
		kept = append(kept, e)
	}
	return kept
}

// Parent names the agent that started a child, whose name is its path from the root.
func Parent(agent string) string {
	return agent[:max(strings.LastIndexByte(agent, '/'), 0)]
}
