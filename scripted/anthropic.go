package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type cacheControl *struct{ Type, TTL string }

type anthropicBlock struct {
	Type, Text, ID, Name, Signature, Data, Content string
	Thinking                                       *string
	Input, Citations                               json.RawMessage
	ToolUseID                                      string `json:"tool_use_id"`
	IsError                                        bool   `json:"is_error"`
	Source                                         struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	Cache cacheControl `json:"cache_control"`
}

func readAnthropic(r *Request) error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    []anthropicBlock
		Tools     []struct {
			Type, Name, Description string
			Schema                  object `json:"input_schema"`
			MaxUses                 int    `json:"max_uses"`
		}
		Thinking struct {
			Type, Display string
			Budget        int `json:"budget_tokens"`
		}
		Output   struct{ Effort string } `json:"output_config"`
		Messages []struct {
			Role    event.Role
			Content []anthropicBlock
		}
	}
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = body.MaxTokens
	old := strings.Contains(r.Model, "-4-5") || strings.HasPrefix(r.Model, "qwen") // thinking takes a budget
	switch {
	case r.Header.Get("Anthropic-Version") != "2023-06-01":
		return errors.New("the anthropic-version header is required")
	case !body.Stream || body.MaxTokens < 1:
		return errors.New("stream and max_tokens are required")
	case body.Thinking.Type == "enabled" && (!old || body.Thinking.Budget < 1024 || body.Thinking.Budget >= body.MaxTokens):
		return errors.New("thinking.budget_tokens is not supported, or out of range")
	case body.Thinking.Type == "disabled" && !old, old && (body.Thinking.Type == "adaptive" || body.Output.Effort != ""):
		return errors.New("this model does not support that kind of thinking")
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, body.Output.Effort):
		return errors.New("output_config.effort is not a level")
	}
	for _, t := range body.Tools {
		if t.Type == "" && (t.Schema["type"] != "object" || t.Schema["oneOf"] != nil || t.Schema["anyOf"] != nil || t.Schema["allOf"] != nil) {
			return errors.New("input_schema must be an object, with no oneOf, anyOf or allOf at the top")
		}
		r.Tools = append(r.Tools, t.Name)
	}

	marks := 0
	bind := func(blocks []anthropicBlock) {
		for _, b := range blocks {
			if b.Cache != nil {
				marks++
			}
			b.Cache = nil
			r.prefix = sign(r.prefix, encode(b))
		}
	}
	r.prefix = sign(r.Model, encode(body.Tools))
	bind(body.System)
	for _, b := range body.System {
		r.System += b.Text
	}
	ids, unanswered := map[string]bool{}, 0
	for i, m := range body.Messages {
		if len(m.Content) == 0 {
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		r.add(m.Role)
		for _, b := range m.Content {
			part, err := anthropicPart(b, r.prefix)
			if err != nil {
				return fmt.Errorf("messages.%d: %w", i, err)
			}
			if part.Kind == event.CallPart {
				if ids[b.ID] || !isPlainName(b.ID) {
					return fmt.Errorf("messages.%d: tool_use ids must be unique and plain, and %q is not", i, b.ID)
				}
				ids[b.ID] = true
				unanswered++
			} else if part.Kind == event.ResultPart {
				unanswered--
			}
			r.Messages[i].Parts = append(r.Messages[i].Parts, part)
		}
		if m.Role == event.User && unanswered > 0 {
			return fmt.Errorf("messages.%d: every tool_result must be in the message after its tool_use", i)
		}
		bind(m.Content)
	}
	if marks > 4 {
		return errors.New("at most 4 blocks may have cache_control")
	}
	return nil
}

func anthropicPart(b anthropicBlock, prefix string) (event.Part, error) {
	switch b.Type {
	case "text":
		if strings.TrimSpace(b.Text) == "" {
			return event.Part{}, errors.New("text content blocks must contain non-whitespace text")
		}
		return textPart(b.Text), nil
	case "image":
		return imagePart(b.Source.MediaType + ";base64," + b.Source.Data)
	case "tool_use":
		return event.Part{Kind: event.CallPart, ID: b.ID, Name: b.Name, Arguments: string(b.Input)}, nil
	case "tool_result":
		return event.Part{Kind: event.ResultPart, ID: b.ToolUseID, Text: b.Content, IsError: b.IsError}, nil
	case "thinking":
		if b.Thinking == nil || b.Cache != nil || !strings.HasPrefix(b.Signature, sign("anthropic", *b.Thinking)) {
			return event.Part{}, errors.New("invalid `signature` in `thinking` block")
		}
		if !strings.HasSuffix(b.Signature, prefix) {
			return event.Part{}, errors.New("the `thinking` block is bound to a different conversation")
		}
		return event.Part{Kind: event.ReasoningPart, Text: *b.Thinking, Signature: b.Signature}, nil
	}
	return event.Part{}, fmt.Errorf("unexpected block type %q", b.Type)
}

func writeAnthropic(r Request, t Turn) (events, ending []string) {
	u := t.Usage
	events = []string{named("message_start", object{"message": object{
		"id":    "msg_1",
		"role":  "assistant",
		"model": r.Model,
		"usage": object{
			"input_tokens":                u.Input,
			"cache_read_input_tokens":     u.CacheRead,
			"cache_creation_input_tokens": u.CacheWrite,
			"output_tokens":               1,
		},
	}})}
	index := 0
	block := func(start object, kind, field, content string, last object) {
		events = append(events, named("content_block_start", object{"index": index, "content_block": start}), named("ping", object{}))
		for _, piece := range halves(content) {
			events = append(events, named("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}}))
		}
		if last != nil {
			events = append(events, named("content_block_delta", object{"index": index, "delta": last}))
		}
		events = append(events, named("content_block_stop", object{"index": index}))
		index++
	}
	if t.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", t.Thinking,
			object{"type": "signature_delta", "signature": sign("anthropic", t.Thinking) + r.prefix})
	}
	if t.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", t.Text, nil)
	}
	for _, c := range t.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Arguments, nil)
	}
	return events, []string{
		named("message_delta", object{
			"delta": object{"stop_reason": t.stop("end_turn", "tool_use", "max_tokens")},
			"usage": object{"output_tokens": u.Output},
		}),
		named("message_stop", object{}),
	}
}

// stop picks a protocol's word for how the turn ends.
func (t Turn) stop(end, calls, length string) string {
	switch {
	case t.Length:
		return length
	case len(t.Calls) > 0:
		return calls
	}
	return end
}

func failAnthropic(code, message string) (body, event string) {
	fields := object{"type": "error", "error": object{"type": code, "message": message}}
	return encode(fields), named("error", fields)
}
