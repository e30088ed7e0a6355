package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Encode turns each part of a message into a content block.
func (Protocol) Encode(_ event.Role, parts []event.Part) (results, rest []any) {
	for _, part := range parts {
		if part.Kind == event.ResultPart {
			results = append(results, resultBlock(part))
		} else if block := contentBlock(part); block != nil {
			rest = append(rest, block)
		}
	}
	return results, rest
}

func resultBlock(result event.Part) wire.Object {
	block := wire.Object{"type": "tool_result", "tool_use_id": result.ID, "content": result.Text}
	if result.IsError {
		block["is_error"] = true
	}
	return block
}

// contentBlock returns nil for a part that must be left out.
func contentBlock(part event.Part) any {
	switch part.Kind {
	case event.TextPart:
		block := wire.Object{"type": "text", "text": part.Text}
		if part.Native != "" {
			block["citations"] = json.RawMessage(part.Native)
		}
		return block
	case event.ImagePart:
		source := wire.Object{"type": "base64", "media_type": part.MediaType, "data": part.Data}
		return wire.Object{"type": "image", "source": source}
	case event.CallPart:
		input := json.RawMessage(part.Arguments)
		return wire.Object{"type": "tool_use", "id": part.ID, "name": part.Name, "input": input}
	case event.OpaquePart:
		return json.RawMessage(part.Native)
	}

	// What is left is reasoning.
	if part.Name == redactedThinking {
		return wire.Object{"type": redactedThinking, "data": part.Signature}
	}
	if part.Signature == "" {
		return nil // it was cut off, and would be refused
	}
	return wire.Object{"type": "thinking", "thinking": part.Text, "signature": part.Signature}
}

// Write makes the body of a request, and returns its path.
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
	setTools(fields, call)
	setThinking(fields, call, maxTokens)

	body.Open(fields, "messages")
	writeTurns(body, call.Turns)
	body.Close()
	return "/messages"
}

func setTools(fields wire.Object, call *wire.Call) {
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
}

// setThinking asks a model that takes efforts by name for adaptive thinking. An older model is given a budget, if the
// user chose an effort.
func setThinking(fields wire.Object, call *wire.Call, maxTokens int) {
	if !call.Model.Reasons {
		return
	}
	if call.Model.Efforts == 0 {
		const leastBudget = 1024
		if budget := min(call.ThinkingBudget(), maxTokens/2); budget >= leastBudget {
			fields["thinking"] = wire.Object{"type": "enabled", "budget_tokens": budget}
		}
		return
	}

	// Several models refuse "disabled", so zero effort only stops asking for thinking, and names the lowest level.
	if call.Effort != provider.EffortZero {
		fields["thinking"] = wire.Object{"type": "adaptive", "display": "summarized"}
	}
	if word := call.EffortWord(); word != "" && word != "none" {
		fields["output_config"] = wire.Object{"effort": word}
	}
}

var (
	userStart      = []byte(`{"role":"user","content":[`)
	assistantStart = []byte(`{"role":"assistant","content":[`)
	cacheMark      = []byte(`,"cache_control":{"type":"ephemeral"}}`)
)

// writeTurns writes the messages with two cache marks. One ends this request, for the next to read. The other is where
// the previous request ended, because a mark looks back only 20 blocks, and a turn can have more.
func writeTurns(body *wire.Body, turns []wire.Turn) {
	last := len(turns) - 1
	previous := endOfPreviousRequest(turns)
	for i, turn := range turns {
		if turn.Role == event.Assistant {
			body.OpenWith(assistantStart)
		} else {
			body.OpenWith(userStart)
		}
		if turn.Role == event.User && (i == last || i == previous) {
			addWithCacheMark(body, turn.Pieces)
		} else {
			body.Add(turn.Pieces...)
		}
		body.Close()
	}
}

// endOfPreviousRequest returns the index of the turn before the model's last, or -1.
func endOfPreviousRequest(turns []wire.Turn) int {
	for i, turn := range slices.Backward(turns) {
		if turn.Role == event.Assistant {
			return i - 1
		}
	}
	return -1
}

// addWithCacheMark adds blocks, and puts the mark in place of the last one's closing brace.
func addWithCacheMark(body *wire.Body, pieces [][]byte) {
	last := pieces[len(pieces)-1]
	body.Add(pieces[:len(pieces)-1]...)
	body.Add(last[:len(last)-1])
	body.Extend(cacheMark)
}
