// Package anthropic speaks the Anthropic Messages protocol.
package anthropic

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is a wire.Protocol.
type Protocol struct{}

func (Protocol) Header(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

func (Protocol) Encode(_ event.Role, parts []event.Part) (results, rest []any) {
	for _, p := range parts {
		switch {
		case p.Kind == event.ResultPart:
			block := wire.Object{"type": "tool_result", "tool_use_id": p.ID, "content": p.Text}
			if p.IsError {
				block["is_error"] = true
			}
			results = append(results, block)
		case p.Kind == event.TextPart:
			block := wire.Object{"type": "text", "text": p.Text}
			if p.Native != "" {
				block["citations"] = json.RawMessage(p.Native)
			}
			rest = append(rest, block)
		case p.Kind == event.ImagePart:
			rest = append(rest, wire.Object{
				"type":   "image",
				"source": wire.Object{"type": "base64", "media_type": p.MediaType, "data": p.Data},
			})
		case p.Kind == event.CallPart:
			rest = append(rest, wire.Object{
				"type":  "tool_use",
				"id":    p.ID,
				"name":  p.Name,
				"input": json.RawMessage(p.Arguments),
			})
		case p.Kind == event.OpaquePart:
			rest = append(rest, json.RawMessage(p.Native))
		case p.Name == redacted:
			rest = append(rest, wire.Object{"type": redacted, "data": p.Signature})
		case p.Signature != "": // thinking that was cut off has none, and would be refused
			rest = append(rest, wire.Object{"type": "thinking", "thinking": p.Text, "signature": p.Signature})
		}
	}
	return results, rest
}

const redacted = "redacted_thinking"

var (
	userStart      = []byte(`{"role":"user","content":[`)
	assistantStart = []byte(`{"role":"assistant","content":[`)
	cacheMark      = []byte(`,"cache_control":{"type":"ephemeral"}}`)
)

func (Protocol) Write(body *wire.Body, call *wire.Call) string {
	maxTokens := cmp.Or(call.MaxTokens, call.Model.MaxOutput)
	fields := wire.Object{"model": call.Model.ID, "stream": true, "max_tokens": maxTokens}
	if call.System != "" {
		fields["system"] = []any{wire.Object{
			"type":          "text",
			"text":          call.System,
			"cache_control": wire.Object{"type": "ephemeral"},
		}}
	}
	var tools []any
	for _, t := range call.Tools {
		tools = append(tools, wire.Object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	if call.Search {
		tools = append(tools, wire.Object{
			"type":     "web_search_20250305",
			"name":     "web_search",
			"max_uses": wire.MaxSearches,
		})
	}
	if tools != nil {
		fields["tools"] = tools
	}
	think(fields, call, maxTokens)

	// One mark ends this request, for the next to read. Another ends the last
	// request: a mark looks back only 20 blocks, and a turn can have more.
	last, previous := len(call.Turns)-1, -1
	for i := last; i > 0 && previous < 0; i-- {
		if call.Turns[i].Role == event.Assistant {
			previous = i - 1
		}
	}
	body.Open(fields, "messages")
	for i, turn := range call.Turns {
		if turn.Role == event.Assistant {
			body.OpenWith(assistantStart)
		} else {
			body.OpenWith(userStart)
		}
		if n := len(turn.Pieces) - 1; turn.Role == event.User && (i == last || i == previous) {
			body.Add(turn.Pieces[:n]...)
			body.Add(turn.Pieces[n][:len(turn.Pieces[n])-1])
			body.Extend(cacheMark)
		} else {
			body.Add(turn.Pieces...)
		}
		body.Close()
	}
	body.Close()
	return "/messages"
}

// think asks for adaptive thinking of a model that takes efforts by name, and
// of an older one for a budget, if the user chose an effort.
func think(fields wire.Object, call *wire.Call, maxTokens int) {
	const leastBudget = 1024
	switch {
	case !call.Model.Reasons:
	case call.Model.Efforts != 0:
		// Several models refuse "disabled", so zero only stops asking, at the lowest effort.
		if call.Effort != provider.EffortZero {
			fields["thinking"] = wire.Object{"type": "adaptive", "display": "summarized"}
		}
		if word := call.EffortWord(); word != "" && word != "none" {
			fields["output_config"] = wire.Object{"effort": word}
		}
	case min(call.ThinkingBudget(), maxTokens/2) >= leastBudget:
		fields["thinking"] = wire.Object{"type": "enabled", "budget_tokens": min(call.ThinkingBudget(), maxTokens/2)}
	}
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

// content has the fields of a block and of a change to one.
type content struct {
	Type, ID, Name, Text, Thinking, Signature, Data string
	Input, Citation                                 json.RawMessage
	PartialJSON                                     string `json:"partial_json"`
	StopReason                                      string `json:"stop_reason"`
}

type block struct {
	*wire.Block
	input     json.RawMessage // as the block began; deltas replace it
	citations []json.RawMessage
}

func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	blocks := map[int]*block{}
	var used usage // each report overwrites the fields that it has
	for data, err := range wire.Events(stream) {
		if err != nil {
			return err
		}
		var chunk struct {
			Type    string
			Index   int
			Block   json.RawMessage `json:"content_block"`
			Error   json.RawMessage
			Delta   content
			Usage   *usage
			Message struct{ Usage *usage }
		}
		chunk.Usage = &used
		chunk.Message.Usage = &used
		if err := wire.Unmarshal(data, &chunk); err != nil {
			return err
		}
		reply.Usage = event.Usage{
			Input:      used.Input,
			Output:     used.Output,
			CacheWrite: used.CacheWrite,
			CacheRead:  used.CacheRead,
			Reasoning:  used.Details.Thinking,
			Searches:   used.Server.Searches,
		}
		switch b := blocks[chunk.Index]; {
		case chunk.Type == "error" || wire.Present(chunk.Error):
			return wire.ParseFault(data)
		case chunk.Type == "content_block_start":
			blocks[chunk.Index] = start(reply, chunk.Block)
		case chunk.Type == "content_block_delta" && b != nil:
			b.Write(chunk.Delta.Text + chunk.Delta.Thinking + chunk.Delta.PartialJSON)
			b.Signature += chunk.Delta.Signature
			if wire.Present(chunk.Delta.Citation) {
				b.citations = append(b.citations, chunk.Delta.Citation)
			}
		case chunk.Type == "message_delta":
			reply.StopRaw = cmp.Or(chunk.Delta.StopReason, reply.StopRaw)
		case chunk.Type == "message_stop":
			for _, b := range blocks {
				b.finish()
			}
			switch reply.StopRaw {
			case "max_tokens", "model_context_window_exceeded":
				reply.Stop = event.FinishLength
			case "pause_turn":
				reply.Stop = event.FinishPause
			case "refusal":
				reply.Stop = event.FinishRefused
			}
			return nil
		}
	}
	return wire.ErrCut
}

func start(reply *wire.Draft, raw json.RawMessage) *block {
	var c content
	wire.Unmarshal(raw, &c)
	part := event.Part{Kind: event.OpaquePart, Native: string(raw)}
	switch c.Type {
	case "text":
		part = event.Part{Kind: event.TextPart}
	case "thinking":
		part = event.Part{Kind: event.ReasoningPart, Signature: c.Signature}
	case redacted:
		part = event.Part{Kind: event.ReasoningPart, Name: redacted, Signature: c.Data}
	case "tool_use":
		part = event.Part{Kind: event.CallPart, ID: c.ID, Name: c.Name}
	}
	b := &block{Block: reply.Add(part), input: c.Input}
	if part.Kind != event.OpaquePart {
		b.Write(c.Text + c.Thinking)
	}
	return b
}

func (b *block) finish() {
	switch streamed := b.Content(); {
	case b.Kind == event.TextPart && b.citations != nil:
		b.Native = string(wire.JSON(b.citations))
	case b.Kind == event.CallPart && streamed == "" && wire.Present(b.input) && string(b.input) != "{}":
		b.Write(string(b.input))
	case b.Kind == event.OpaquePart && streamed != "": // a server's own tool, whose input streams too
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(b.Native), &fields) != nil || fields == nil || !json.Valid([]byte(streamed)) {
			b.Native = ""
			return
		}
		fields["input"] = json.RawMessage(streamed)
		b.Native = string(wire.JSON(fields))
	}
}
