// Package chat speaks Chat Completions, with the differences between its servers as data.
package chat

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is a wire.Protocol. Its zero value suits most servers.
type Protocol struct {
	// CapField replaces "max_tokens".
	CapField string
	// Thinking is how reasoning is asked for.
	Thinking Thinking
	// AlwaysReasoning sends reasoning_content in every assistant turn, even if there was none.
	AlwaysReasoning bool
	// Strict servers refuse stream_options, and a user's message straight after results.
	Strict bool
	// Broker is OpenRouter: it reports the cost, searches the web, and caches Claude's prompts if asked.
	Broker bool
}

// Thinking is a way of asking for reasoning.
type Thinking int

const (
	ByEffort Thinking = iota // reasoning_effort
	ByObject                 // reasoning: {effort}
	BySwitch                 // thinking: {type}, and reasoning_effort
	ByBudget                 // enable_thinking and thinking_budget
)

// The fields that reasoning comes in. It goes back in the one that it came in.
const (
	reasoningContent = "reasoning_content"
	reasoningPlain   = "reasoning"
	reasoningChunk   = "thinking" // a chunk of the content
)

func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }

func (d Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	if role == event.Assistant {
		return nil, d.assistant(parts)
	}
	var texts []string
	var content []any
	for _, p := range parts {
		switch p.Kind {
		case event.ResultPart:
			results = append(results, wire.Object{"role": "tool", "tool_call_id": p.ID, "content": p.Text})
		case event.TextPart:
			texts = append(texts, p.Text)
			content = append(content, wire.Object{"type": "text", "text": p.Text})
		case event.ImagePart:
			content = append(content, wire.Object{
				"type":      "image_url",
				"image_url": wire.Object{"url": wire.DataURL(p)},
			})
		}
	}
	switch {
	case len(content) > len(texts):
		rest = []any{wire.Object{"role": "user", "content": content}}
	case len(texts) > 0: // a string, which is all that some servers take
		rest = []any{wire.Object{"role": "user", "content": strings.Join(texts, "\n\n")}}
	}
	return results, rest
}

func (d Protocol) assistant(parts []event.Part) []any {
	message := wire.Object{"role": "assistant"}
	var text strings.Builder
	var calls, chunks []any
	for _, p := range parts {
		switch {
		case p.Kind == event.TextPart:
			text.WriteString(p.Text)
		case p.Kind == event.CallPart:
			call := wire.Object{
				"id":       p.ID,
				"type":     "function",
				"function": wire.Object{"name": p.Name, "arguments": p.Arguments},
			}
			if p.Native != "" {
				call["extra_content"] = json.RawMessage(p.Native)
			}
			calls = append(calls, call)
		case p.Kind != event.ReasoningPart:
		case p.Native != "":
			message["reasoning_details"] = json.RawMessage(p.Native)
		case p.Name == reasoningChunk:
			chunks = append(chunks, wire.Object{
				"type":     "thinking",
				"thinking": []any{wire.Object{"type": "text", "text": p.Text}},
			})
		default:
			message[cmp.Or(p.Name, reasoningContent)] = p.Text
		}
	}
	if text.Len() == 0 && calls == nil {
		return nil
	}
	message["content"] = text.String()
	if chunks != nil {
		if text.Len() > 0 {
			chunks = append(chunks, wire.Object{"type": "text", "text": text.String()})
		}
		message["content"] = chunks
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	if d.AlwaysReasoning && message[reasoningContent] == nil {
		message[reasoningContent] = ""
	}
	return []any{message}
}

var bridge = []byte(`{"role":"assistant","content":"Noted."}`)

func (d Protocol) Write(body *wire.Body, call *wire.Call) string {
	fields := wire.Object{"model": call.Model.ID, "stream": true}
	if !d.Strict {
		fields["stream_options"] = wire.Object{"include_usage": true}
	}
	if call.MaxTokens > 0 {
		fields[cmp.Or(d.CapField, "max_tokens")] = call.MaxTokens
	}
	if d.Broker && strings.HasPrefix(call.Model.ID, "anthropic/") {
		fields["cache_control"] = wire.Object{"type": "ephemeral"}
	}
	tools := Tools(call.Tools)
	if d.Broker && call.Search {
		tools = append(tools, wire.Object{
			"type":       "openrouter:web_search",
			"parameters": wire.Object{"max_uses": wire.MaxSearches},
		})
	}
	if tools != nil {
		fields["tools"] = tools
	}
	d.think(fields, call)

	body.Open(fields, "messages")
	if call.System != "" {
		body.Add(wire.JSON(wire.Object{"role": "system", "content": call.System}))
	}
	afterResults := false
	for _, turn := range call.Turns {
		body.Add(turn.Pieces[:turn.Results]...)
		afterResults = afterResults || turn.Results > 0
		if rest := turn.Pieces[turn.Results:]; len(rest) > 0 {
			if d.Strict && afterResults && turn.Role == event.User {
				body.Add(bridge)
			}
			body.Add(rest...)
			afterResults = false
		}
	}
	body.Close()
	return "/chat/completions"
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

func (d Protocol) think(fields wire.Object, call *wire.Call) {
	if !call.Model.Reasons || call.Effort == provider.EffortAuto {
		return
	}
	on := call.Effort != provider.EffortZero
	word := call.EffortWord()
	switch {
	case d.Thinking == ByBudget:
		fields["enable_thinking"] = on
		if on {
			fields["thinking_budget"] = call.ThinkingBudget()
		}
	case d.Thinking == BySwitch && !on:
		fields["thinking"] = wire.Object{"type": "disabled"}
	case word == "":
	case d.Thinking == ByObject:
		fields["reasoning"] = wire.Object{"effort": word}
	default:
		fields["reasoning_effort"] = word
	}
}
