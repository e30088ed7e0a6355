package ollama

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// A chunk is one line of a stream.
type chunk struct {
	Error      json.RawMessage
	Message    message
	Done       bool
	DoneReason string `json:"done_reason"`
	Prompt     int    `json:"prompt_eval_count"`
	Output     int    `json:"eval_count"`
}

// Decode reads a reply, which has a JSON object on each line.
func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	for line, err := range wire.Lines(stream) {
		if err != nil {
			return err
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '{' {
			return wire.NotAStream(line)
		}
		var c chunk
		if err := wire.Unmarshal(line, &c); err != nil {
			return err
		}
		if wire.Present(c.Error) {
			return wire.ParseFault(line)
		}

		readMessage(reply, &c.Message)
		if c.Done {
			reply.Usage = event.Usage{Input: c.Prompt, Output: c.Output}
			reply.StopRaw = c.DoneReason
			if reply.StopRaw == "length" {
				reply.Stop = event.FinishLength
			}
			return nil
		}
	}
	return wire.ErrCut
}

func readMessage(reply *wire.Draft, m *message) {
	if m.Thinking != "" {
		reply.Continue(event.ReasoningPart).Write(m.Thinking)
	}
	if m.Content != "" {
		reply.Continue(event.TextPart).Write(m.Content)
	}
	for _, call := range m.Calls {
		reply.AddWholeCall(call.ID, call.Function.Name, call.Function.Arguments)
	}
}
