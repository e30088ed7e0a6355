package record

import (
	"slices"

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
	// Said is the messages that gave the agent its work, as far as Messages and Waiting still have them.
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
		child.Said = slices.DeleteFunc(slices.Clone(c.Said), c.isWaiting)
	}
	return child
}

func (c *Conversation) isWaiting(said Said) bool { return slices.Contains(c.Waiting, said.Message) }

// HasUnsentWork reports whether the user, or a parent, has said something that the model has not been sent.
func (c Conversation) HasUnsentWork() bool {
	return len(c.Said) > 0 && c.isWaiting(c.Said[len(c.Said)-1])
}

// Apply takes the agent's next event.
func (c *Conversation) Apply(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Epoch:
		c.beginEpoch(body)
	case *event.Prompt:
		message := event.UserText(body.Text)
		message.Parts = append(message.Parts, body.Images...)
		c.Waiting = append(c.Waiting, message)
		if body.From == event.FromUser || body.From == event.FromParent {
			c.Said = append(c.Said, Said{Seq: e.Seq, Message: message})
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
		c.answerCall(body)
	}
}

func (c *Conversation) answerCall(result *event.Result) {
	i := slices.IndexFunc(c.Open, func(call event.Part) bool { return call.ID == result.ID })
	if i < 0 {
		return
	}
	parts := []event.Part{event.ResultOf(c.Open[i], result.Text, result.Status != 0)}
	parts = append(parts, result.Images...)
	c.Messages = append(c.Messages, &event.Message{Role: event.User, Parts: parts})
	c.Open = slices.Delete(c.Open, i, i+1)
	c.Started = false
}

// beginEpoch replaces the context with what the epoch keeps of it.
func (c *Conversation) beginEpoch(epoch *event.Epoch) {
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
	for i, message := range c.Messages {
		if i < epoch.Keep[0] || i >= epoch.Keep[1] {
			continue
		}
		if epoch.Reason == event.EpochImages {
			message = message.WithoutImages()
		}
		messages = append(messages, message.Unbound())
	}
	c.Messages = messages
	c.sent = len(messages)

	isGone := func(said Said) bool { return !slices.Contains(c.Messages, said.Message) && !c.isWaiting(said) }
	c.Said = slices.DeleteFunc(slices.Clone(c.Said), isGone)
}
