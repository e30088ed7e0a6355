package gemini

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// A chunk is one event of a stream.
type chunk struct {
	Error      json.RawMessage
	Candidates []struct {
		Content           struct{ Parts []json.RawMessage }
		FinishReason      string
		GroundingMetadata struct{ WebSearchQueries []string }
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  usage
}

type usage struct {
	PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount int
	CandidatesTokenCount, ThoughtsTokenCount                           int
}

func (u *usage) count(searches int) event.Usage {
	uncached := max(0, u.PromptTokenCount-u.CachedContentTokenCount)
	return event.Usage{
		Input:     uncached + u.ToolUsePromptTokenCount,
		CacheRead: u.CachedContentTokenCount,
		Output:    u.CandidatesTokenCount + u.ThoughtsTokenCount,
		Reasoning: u.ThoughtsTokenCount,
		Searches:  searches,
	}
}

// Decode reads a reply. The stream has no terminal event, so it is whole if some chunk gave a reason for stopping.
func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	for sent, err := range wire.Chunks[chunk](stream) {
		if err != nil {
			return err
		}
		c := &sent.Value
		if wire.Present(c.Error) {
			return wire.ParseFault(sent.Data)
		}

		if c.UsageMetadata.PromptTokenCount > 0 {
			reply.Usage = c.UsageMetadata.count(reply.Usage.Searches)
		}
		reply.StopRaw = cmp.Or(c.PromptFeedback.BlockReason, reply.StopRaw)
		for _, candidate := range c.Candidates {
			for _, raw := range candidate.Content.Parts {
				readPart(reply, raw)
			}
			reply.StopRaw = cmp.Or(candidate.FinishReason, reply.StopRaw)
			reply.Usage.Searches = max(reply.Usage.Searches, len(candidate.GroundingMetadata.WebSearchQueries))
		}
	}
	return finish(reply)
}

func readPart(reply *wire.Draft, raw json.RawMessage) {
	var part struct {
		Text             *string
		Thought          bool
		ThoughtSignature string
		FunctionCall     *struct {
			ID, Name string
			Args     json.RawMessage
		}
	}
	wire.Unmarshal(raw, &part)

	if function := part.FunctionCall; function != nil {
		call := reply.AddWholeCall(function.ID, function.Name, function.Args)
		call.Signature = part.ThoughtSignature
		reply.Grow(len(call.Signature))
		return
	}
	if part.Text == nil {
		reply.Add(event.Part{Kind: event.OpaquePart, Native: string(raw)})
		return
	}

	kind := event.TextPart
	if part.Thought {
		kind = event.ReasoningPart
	}
	if part.ThoughtSignature == "" {
		reply.Continue(kind).Write(*part.Text)
		return
	}
	// A signature must go back on the very part that it came with, so that part is joined to no other.
	reply.Add(event.Part{Kind: kind, Signature: part.ThoughtSignature}).Write(*part.Text)
}

// finish translates the provider's reason for stopping.
func finish(reply *wire.Draft) error {
	switch reply.StopRaw {
	case "":
		return wire.ErrCut
	case "STOP":
	// This is the ordinary end.
	case "MAX_TOKENS":
		reply.Stop = event.FinishLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE":
		return &wire.Fault{
			Code:      reply.StopRaw,
			Message:   "the model's reply was malformed: " + reply.StopRaw,
			Temporary: true, // the next sample is usually sound
		}
	default:
		reply.Stop = event.FinishRefused
	}
	return nil
}
