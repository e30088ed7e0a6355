package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Encode turns a message into one message of the protocol, and each result into another.
func (p Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	if role == event.Assistant {
		return nil, p.encodeAssistant(parts)
	}
	return encodeUser(parts)
}

func encodeUser(parts []event.Part) (results, rest []any) {
	var texts []string
	var content []any
	hasImages := false
	for _, part := range parts {
		switch part.Kind {
		case event.ResultPart:
			results = append(results, wire.Object{"role": "tool", "tool_call_id": part.ID, "content": part.Text})
		case event.TextPart:
			texts = append(texts, part.Text)
			content = append(content, textChunk(part.Text))
		case event.ImagePart:
			hasImages = true
			image := wire.Object{"url": wire.DataURL(part)}
			content = append(content, wire.Object{"type": "image_url", "image_url": image})
		}
	}

	switch {
	case hasImages:
		rest = []any{wire.Object{"role": "user", "content": content}}
	case len(texts) > 0: // as a string, which is all that some servers take
		rest = []any{wire.Object{"role": "user", "content": strings.Join(texts, "\n\n")}}
	}
	return results, rest
}

func textChunk(text string) wire.Object { return wire.Object{"type": "text", "text": text} }

// encodeAssistant returns one message, or none if the model neither wrote text nor made a call.
func (p Protocol) encodeAssistant(parts []event.Part) []any {
	message := wire.Object{"role": "assistant"}
	var text strings.Builder
	var calls, chunks []any
	for _, part := range parts {
		switch part.Kind {
		case event.TextPart:
			text.WriteString(part.Text)
		case event.CallPart:
			calls = append(calls, encodeCall(part))
		case event.ReasoningPart:
			switch {
			case part.Native != "":
				message["reasoning_details"] = json.RawMessage(part.Native)
			case part.Name == reasoningChunk:
				chunks = append(chunks, wire.Object{"type": "thinking", "thinking": []any{textChunk(part.Text)}})
			default:
				field := cmp.Or(part.Name, reasoningContent)
				message[field] = part.Text
			}
		}
	}
	if text.Len() == 0 && calls == nil {
		return nil
	}

	switch {
	case chunks == nil:
		message["content"] = text.String()
	case text.Len() == 0:
		message["content"] = chunks
	default:
		message["content"] = append(chunks, textChunk(text.String()))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	if p.AlwaysReasoning && message[reasoningContent] == nil {
		message[reasoningContent] = ""
	}
	return []any{message}
}

func encodeCall(part event.Part) wire.Object {
	call := wire.Object{
		"id":       part.ID,
		"type":     "function",
		"function": wire.Object{"name": part.Name, "arguments": part.Arguments},
	}
	if part.Native != "" {
		call["extra_content"] = json.RawMessage(part.Native)
	}
	return call
}

// Write makes the body of a request, and returns its path.
func (p Protocol) Write(body *wire.Body, call *wire.Call) string {
	fields := wire.Object{"model": call.Model.ID, "stream": true}
	if !p.Strict {
		fields["stream_options"] = wire.Object{"include_usage": true}
	}
	if call.MaxTokens > 0 {
		capField := cmp.Or(p.CapField, "max_tokens")
		fields[capField] = call.MaxTokens
	}
	if p.Broker && strings.HasPrefix(call.Model.ID, "anthropic/") {
		fields["cache_control"] = wire.Object{"type": "ephemeral"}
	}
	p.setTools(fields, call)
	p.setThinking(fields, call)

	body.Open(fields, "messages")
	if call.System != "" {
		body.Add(wire.JSON(wire.Object{"role": "system", "content": call.System}))
	}
	p.writeTurns(body, call.Turns)
	body.Close()
	return "/chat/completions"
}

func (p Protocol) setTools(fields wire.Object, call *wire.Call) {
	tools := Tools(call.Tools)
	if p.Broker && call.Search {
		tools = append(tools, wire.Object{
			"type":       "openrouter:web_search",
			"parameters": wire.Object{"max_uses": wire.MaxSearches},
		})
	}
	if tools != nil {
		fields["tools"] = tools
	}
}

// Tools writes tools in this protocol's form, which Ollama's shares.
func Tools(tools []event.Tool) []any {
	var list []any
	for _, t := range tools {
		list = append(list, wire.Object{
			"type":     "function",
			"function": wire.Object{"name": t.Name, "description": t.Description, "parameters": t.Schema},
		})
	}
	return list
}

func (p Protocol) setThinking(fields wire.Object, call *wire.Call) {
	if !call.Model.Reasons || call.Effort == provider.EffortAuto {
		return
	}
	enabled := call.Effort != provider.EffortZero
	word := call.EffortWord()
	switch {
	case p.Thinking == ByBudget:
		fields["enable_thinking"] = enabled
		if enabled {
			fields["thinking_budget"] = call.ThinkingBudget()
		}
	case p.Thinking == BySwitch && !enabled:
		fields["thinking"] = wire.Object{"type": "disabled"}
	case word == "":
	// The model takes no effort by name.
	case p.Thinking == ByObject:
		fields["reasoning"] = wire.Object{"effort": word}
	default:
		fields["reasoning_effort"] = word
	}
}

// acknowledgement goes between results and a user's message, which a strict server refuses as neighbours.
var acknowledgement = []byte(`{"role":"assistant","content":"Noted."}`)

func (p Protocol) writeTurns(body *wire.Body, turns []wire.Turn) {
	afterResults := false
	for _, turn := range turns {
		if turn.Results > 0 {
			body.Add(turn.Pieces[:turn.Results]...)
			afterResults = true
		}
		rest := turn.Pieces[turn.Results:]
		if len(rest) == 0 {
			continue
		}
		if p.Strict && afterResults && turn.Role == event.User {
			body.Add(acknowledgement)
		}
		body.Add(rest...)
		afterResults = false
	}
}
