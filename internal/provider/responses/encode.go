package responses

import (
	"cmp"
	"encoding/json"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// planNamespace is the namespace that holds the tools, for a ChatGPT plan.
const planNamespace = "exarch"

// Encode turns a message into input items.
func (p Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	if role == event.Assistant {
		return nil, p.encodeAssistant(parts)
	}
	return encodeUser(parts)
}

func encodeUser(parts []event.Part) (results, rest []any) {
	var content []any
	for _, part := range parts {
		switch part.Kind {
		case event.ResultPart:
			result := wire.Object{"type": "function_call_output", "call_id": part.ID, "output": part.Text}
			results = append(results, result)
		case event.TextPart:
			content = append(content, wire.Object{"type": "input_text", "text": part.Text})
		case event.ImagePart:
			image := wire.Object{"type": "input_image", "image_url": wire.DataURL(part), "detail": "auto"}
			content = append(content, image)
		}
	}
	if content != nil {
		rest = []any{wire.Object{"type": "message", "role": "user", "content": content}}
	}
	return results, rest
}

// encodeAssistant replays the items of a reply. The server tries to look an item's id up unless the reasoning that
// goes with it is there too, so ids and reasoning are sent together or not at all.
func (p Protocol) encodeAssistant(parts []event.Part) (items []any) {
	for len(parts) > 0 && parts[len(parts)-1].Kind == event.ReasoningPart {
		parts = parts[:len(parts)-1] // reasoning is refused without the item that followed it
	}
	withReasoning := canReplayReasoning(parts)

	for _, part := range parts {
		if part.Kind == event.ReasoningPart || part.Kind == event.OpaquePart {
			if withReasoning {
				items = append(items, json.RawMessage(part.Native))
			}
			continue
		}

		var label itemLabel
		wire.Unmarshal([]byte(part.Native), &label)
		if !withReasoning {
			label.ID = ""
		}
		if part.Kind == event.CallPart {
			items = append(items, p.callItem(part, label))
		} else {
			items = append(items, textItem(part.Text, label))
		}
	}
	return items
}

// canReplayReasoning reports whether there is reasoning, and all of it came with the item to send back.
func canReplayReasoning(parts []event.Part) bool {
	found := false
	for _, part := range parts {
		if part.Kind != event.ReasoningPart {
			continue
		}
		if part.Native == "" {
			return false
		}
		found = true
	}
	return found
}

func (p Protocol) callItem(call event.Part, label itemLabel) wire.Object {
	item := wire.Object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments}
	if p.Plan {
		item["namespace"] = cmp.Or(label.Namespace, planNamespace)
	}
	if label.ID != "" {
		item["id"] = label.ID
	}
	return item
}

func textItem(text string, label itemLabel) wire.Object {
	item := wire.Object{"type": "message", "role": "assistant", "content": text}
	if label.Phase != "" {
		item["phase"] = label.Phase
	}
	if label.ID != "" { // an item with an id must have the full form of an output
		item["id"] = label.ID
		item["status"] = "completed"
		item["content"] = []any{wire.Object{"type": "output_text", "text": text, "annotations": []any{}}}
	}
	return item
}

// Write makes the body of a request, and returns its path.
func (p Protocol) Write(body *wire.Body, call *wire.Call) string {
	fields := wire.Object{"model": call.Model.ID, "stream": true, "store": false}
	if call.System != "" {
		fields["instructions"] = call.System
	}
	if call.CacheKey != "" {
		fields["prompt_cache_key"] = call.CacheKey
	}
	if call.MaxTokens > 0 {
		fields["max_output_tokens"] = call.MaxTokens
	}
	p.setTools(fields, call)
	setThinking(fields, call)

	body.Open(fields, "input")
	for _, turn := range call.Turns {
		body.Add(turn.Pieces...)
	}
	body.Close()
	return "/responses"
}

func (p Protocol) setTools(fields wire.Object, call *wire.Call) {
	var tools []any
	for _, t := range call.Tools {
		tools = append(tools, wire.Object{
			"type":        "function",
			"name":        t.Name,
			"description": t.Description,
			"parameters":  t.Schema,
			"strict":      false, // true would make every optional argument required
		})
	}
	if p.Plan && tools != nil {
		tools = []any{wire.Object{
			"type":        "namespace",
			"name":        planNamespace,
			"description": "The tools of exarch.",
			"tools":       tools,
		}}
	}
	if call.Search {
		tools = append(tools, wire.Object{"type": "web_search"})
		if !p.Plan {
			fields["max_tool_calls"] = wire.MaxSearches
		}
	}
	if tools != nil {
		fields["tools"] = tools
	}
}

func setThinking(fields wire.Object, call *wire.Call) {
	mayReason := call.Model.Reasons || !call.Model.Listed
	if mayReason {
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	if !call.Model.Reasons {
		return
	}
	reasoning := wire.Object{"summary": "auto"}
	if word := call.EffortWord(); word != "" {
		reasoning["effort"] = word
	}
	fields["reasoning"] = reasoning
}
