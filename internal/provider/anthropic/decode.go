package anthropic

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// A chunk has the fields of every event in a stream.
type chunk struct {
	Type    string
	Index   int
	Block   json.RawMessage `json:"content_block"`
	Error   json.RawMessage
	Delta   content
	Usage   *usage
	Message struct{ Usage *usage }
}

// content has the fields of a block, and of a change to one.
type content struct {
	Type, ID, Name, Text, Thinking, Signature, Data string
	Input, Citation                                 json.RawMessage

	PartialJSON string `json:"partial_json"`
	StopReason  string `json:"stop_reason"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	Server struct {
		Searches int `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

func (u *usage) count() event.Usage {
	return event.Usage{
		Input:      u.Input,
		Output:     u.Output,
		CacheWrite: u.CacheWrite,
		CacheRead:  u.CacheRead,
		Reasoning:  u.Details.Thinking,
		Searches:   u.Server.Searches,
	}
}

// Decode reads a reply, whose blocks are numbered and may be interleaved.
func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	blocks := map[int]*block{}
	var used usage
	for data, err := range wire.Events(stream) {
		if err != nil {
			return err
		}
		// Both places for usage point to one value, so each report overwrites only the fields that it has.
		c := chunk{Usage: &used}
		c.Message.Usage = &used
		if err := wire.Unmarshal(data, &c); err != nil {
			return err
		}
		reply.Usage = used.count()
		if c.Type == "error" || wire.Present(c.Error) {
			return wire.ParseFault(data)
		}

		switch c.Type {
		case "content_block_start":
			blocks[c.Index] = startBlock(reply, c.Block)
		case "content_block_delta":
			if b := blocks[c.Index]; b != nil {
				b.extend(reply, &c.Delta)
			}
		case "message_delta":
			reply.StopRaw = cmp.Or(c.Delta.StopReason, reply.StopRaw)
		case "message_stop":
			for _, b := range blocks {
				b.finish()
			}
			setStop(reply)
			return nil
		}
	}
	return wire.ErrCut
}

// setStop translates the provider's reason for stopping, unless it is an ordinary one.
func setStop(reply *wire.Draft) {
	switch reply.StopRaw {
	case "max_tokens", "model_context_window_exceeded":
		reply.Stop = event.FinishLength
	case "pause_turn":
		reply.Stop = event.FinishPause
	case "refusal":
		reply.Stop = event.FinishRefused
	}
}

// A block is a content block being decoded.
type block struct {
	*wire.Block
	input     json.RawMessage // as the block began; deltas replace it
	signature []byte          // what the deltas add to it
	citations []json.RawMessage
}

func startBlock(reply *wire.Draft, raw json.RawMessage) *block {
	var c content
	wire.Unmarshal(raw, &c)

	var part event.Part
	switch c.Type {
	case "text":
		part = event.Part{Kind: event.TextPart}
	case "thinking":
		part = event.Part{Kind: event.ReasoningPart, Signature: c.Signature}
	case redactedThinking:
		part = event.Part{Kind: event.ReasoningPart, Name: redactedThinking, Signature: c.Data}
	case "tool_use":
		part = event.Part{Kind: event.CallPart, ID: c.ID, Name: c.Name}
	default:
		part = event.Part{Kind: event.OpaquePart, Native: string(raw)}
	}

	b := &block{Block: reply.Add(part), input: c.Input}
	reply.Count(len(c.Input))
	if part.Kind != event.OpaquePart {
		b.Write(c.Text + c.Thinking)
	}
	return b
}

func (b *block) extend(reply *wire.Draft, delta *content) {
	b.Write(delta.Text + delta.Thinking + delta.PartialJSON) // a delta has only one of these
	if delta.Signature != "" {
		reply.Count(len(delta.Signature))
		b.signature = append(b.signature, delta.Signature...)
	}
	if wire.Present(delta.Citation) {
		reply.Count(len(delta.Citation))
		b.citations = append(b.citations, delta.Citation)
	}
}

// finish stores what must go back with the block in later requests.
func (b *block) finish() {
	b.Signature += string(b.signature)
	streamed := b.Content()
	switch b.Kind {
	case event.TextPart:
		if b.citations != nil {
			b.Native = string(wire.JSON(b.citations))
		}
	case event.CallPart:
		beganWithInput := wire.Present(b.input) && string(b.input) != "{}"
		if streamed == "" && beganWithInput {
			b.Write(string(b.input))
		}
	case event.OpaquePart:
		if streamed != "" { // a call of the server's own tool, whose input streams too
			b.Native = withInput(b.Native, streamed)
		}
	}
}

// withInput sets the input field of a block. It returns "" if either is malformed, which drops the block.
func withInput(block, input string) string {
	var fields map[string]json.RawMessage
	err := json.Unmarshal([]byte(block), &fields)
	if err != nil || fields == nil || !json.Valid([]byte(input)) {
		return ""
	}
	fields["input"] = json.RawMessage(input)
	return string(wire.JSON(fields))
}
