package agent

import (
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

// This file estimates how much of the model's window a conversation takes.

const (
	// bytesPerToken errs towards too many tokens, even for code.
	bytesPerToken = 3
	// partOverhead is the bytes that a protocol wraps around each part.
	partOverhead = 24
	imageTokens  = 2000
)

func partBytes(part event.Part) int {
	size := len(part.Text) + len(part.Arguments) + partOverhead
	if part.Kind == event.ImagePart {
		size += imageTokens * bytesPerToken
	}
	return size
}

func estimateTokens(messages ...*event.Message) int {
	size := 0
	for _, message := range messages {
		for _, part := range message.Parts {
			size += partBytes(part)
		}
	}
	return size / bytesPerToken
}

// contextSize is the provider's last count, and an estimate of what came after it.
func contextSize(talk record.Conversation) int {
	size := estimateTokens(talk.Waiting...)
	for _, message := range slices.Backward(talk.Messages) {
		if message.Tokens > 0 {
			return size + message.Tokens
		}
		size += estimateTokens(message)
	}
	return size + len(talk.System)/bytesPerToken
}

// A Share is how many tokens one kind of content takes of the context, by estimate.
type Share struct {
	What   string
	Tokens int
}

// Context says what the context is made of.
func (a *Agent) Context() []Share {
	talk := a.journal.now().talk
	estimate := max(len(talk.System), len(a.team.opts.System)) / bytesPerToken
	tokens := map[string]int{"instructions": estimate}
	// The provider's last count corrects the estimate.
	correction := 1.0
	for _, message := range talk.Messages {
		for _, part := range message.Parts {
			size := partBytes(part) / bytesPerToken
			tokens[shareName(message.Role, part.Kind)] += size
			estimate += size
		}
		if message.Tokens > 0 {
			correction = float64(message.Tokens) / float64(estimate)
		}
	}

	var shares []Share
	for _, what := range []string{"instructions", "prompts", "replies", "reasoning", "calls", "results", "images"} {
		shares = append(shares, Share{What: what, Tokens: int(float64(tokens[what]) * correction)})
	}
	return shares
}

func shareName(role event.Role, kind event.PartKind) string {
	switch kind {
	case event.TextPart:
		if role == event.User {
			return "prompts"
		}
		return "replies"
	case event.ReasoningPart:
		return "reasoning"
	case event.CallPart:
		return "calls"
	case event.ImagePart:
		return "images"
	}
	return "results"
}
