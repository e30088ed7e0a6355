package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type anthropicRequest struct {
	Model     string
	Stream    bool
	MaxTokens int `json:"max_tokens"`
	System    []anthropicBlock
	Tools     []anthropicTool
	Thinking  struct {
		Type, Display string
		Budget        int `json:"budget_tokens"`
	}
	Output   struct{ Effort string } `json:"output_config"`
	Messages []struct {
		Role    event.Role
		Content []anthropicBlock
	}
}

type anthropicTool struct {
	Type, Name, Description string
	Schema                  object `json:"input_schema"`
	MaxUses                 int    `json:"max_uses"`
}

type anthropicBlock struct {
	Type, Text, ID, Name, Signature, Data, Content string

	Thinking         *string
	Input, Citations json.RawMessage
	ToolUseID        string `json:"tool_use_id"`
	IsError          bool   `json:"is_error"`
	Source           struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	Cache *cacheControl `json:"cache_control"`
}

type cacheControl struct{ Type, TTL string }

func readAnthropic(r *Request) error {
	var body anthropicRequest
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = body.MaxTokens
	if r.Header.Get("Anthropic-Version") != "2023-06-01" {
		return errors.New("the anthropic-version header is required")
	}
	if !body.Stream || body.MaxTokens < 1 {
		return errors.New("stream and max_tokens are required")
	}
	if err := body.checkThinking(); err != nil {
		return err
	}

	for _, tool := range body.Tools {
		if tool.Type == "" && !isPlainObjectSchema(tool.Schema) {
			return errors.New("input_schema must be an object, with no oneOf, anyOf or allOf at the top")
		}
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, block := range body.System {
		r.System += block.Text
	}
	if err := body.readMessages(r); err != nil {
		return err
	}
	if body.cacheMarks() > 4 {
		return errors.New("at most 4 blocks may have cache_control")
	}
	return nil
}

func isPlainObjectSchema(schema object) bool {
	return schema["type"] == "object" && schema["oneOf"] == nil && schema["anyOf"] == nil && schema["allOf"] == nil
}

// checkThinking knows two kinds of model: older ones take a budget, and newer ones an effort.
func (body *anthropicRequest) checkThinking() error {
	const leastBudget = 1024
	thinking := body.Thinking
	takesBudget := strings.Contains(body.Model, "-4-5") || strings.HasPrefix(body.Model, "qwen")
	budgetInRange := thinking.Budget >= leastBudget && thinking.Budget < body.MaxTokens
	asksByEffort := thinking.Type == "adaptive" || body.Output.Effort != ""
	switch {
	case thinking.Type == "enabled" && (!takesBudget || !budgetInRange):
		return errors.New("thinking.budget_tokens is not supported, or out of range")
	case thinking.Type == "disabled" && !takesBudget, asksByEffort && takesBudget:
		return errors.New("this model does not support that kind of thinking")
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, body.Output.Effort):
		return errors.New("output_config.effort is not a level")
	}
	return nil
}

func (body *anthropicRequest) readMessages(r *Request) error {
	r.prefix = sign(r.Model, encode(body.Tools))
	r.prefix = extendPrefix(r.prefix, body.System)
	callIDs := map[string]bool{}
	unanswered := 0
	for i, m := range body.Messages {
		if len(m.Content) == 0 {
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		var parts []event.Part
		for _, block := range m.Content {
			part, err := block.part(r.prefix)
			if err != nil {
				return fmt.Errorf("messages.%d: %w", i, err)
			}
			switch part.Kind {
			case event.CallPart:
				if callIDs[part.ID] || !isPlainName(part.ID) {
					return fmt.Errorf("messages.%d: tool_use ids must be unique and plain, and %q is not", i, part.ID)
				}
				callIDs[part.ID] = true
				unanswered++
			case event.ResultPart:
				unanswered--
			}
			parts = append(parts, part)
		}
		if m.Role == event.User && unanswered > 0 {
			return fmt.Errorf("messages.%d: every tool_result must be in the message after its tool_use", i)
		}
		r.addMessage(m.Role, parts...)
		r.prefix = extendPrefix(r.prefix, m.Content)
	}
	return nil
}

// extendPrefix adds blocks to the digest of a conversation. Cache marks may move, so they are left out.
func extendPrefix(prefix string, blocks []anthropicBlock) string {
	for _, block := range blocks {
		block.Cache = nil
		prefix = sign(prefix, encode(block))
	}
	return prefix
}

func (body *anthropicRequest) cacheMarks() int {
	blocks := slices.Clone(body.System)
	for _, m := range body.Messages {
		blocks = append(blocks, m.Content...)
	}
	marks := 0
	for _, block := range blocks {
		if block.Cache != nil {
			marks++
		}
	}
	return marks
}

// part checks and converts a block. prefix is the digest of the conversation before its message.
func (b anthropicBlock) part(prefix string) (event.Part, error) {
	switch b.Type {
	case "text":
		if strings.TrimSpace(b.Text) == "" {
			return event.Part{}, errors.New("text content blocks must contain non-whitespace text")
		}
		return textPart(b.Text), nil
	case "image":
		return imagePart(b.Source.MediaType, b.Source.Data)
	case "tool_use":
		return callPart(b.ID, b.Name, string(b.Input)), nil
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

func writeAnthropic(r Request, turn Turn) (events, ending []string) {
	start := namedEvent("message_start", object{"message": object{
		"id":    "msg_1",
		"role":  "assistant",
		"model": r.Model,
		"usage": object{
			"input_tokens":                turn.Usage.Input,
			"cache_read_input_tokens":     turn.Usage.CacheRead,
			"cache_creation_input_tokens": turn.Usage.CacheWrite,
			"output_tokens":               1,
		},
	}})
	stream := anthropicStream{events: []string{start}}

	if turn.Thinking != "" {
		deltas := anthropicDeltas("thinking_delta", "thinking", turn.Thinking)
		signature := sign("anthropic", turn.Thinking) + r.prefix
		deltas = append(deltas, object{"type": "signature_delta", "signature": signature})
		stream.addBlock(object{"type": "thinking", "thinking": ""}, deltas)
	}
	if turn.Text != "" {
		stream.addBlock(object{"type": "text", "text": ""}, anthropicDeltas("text_delta", "text", turn.Text))
	}
	for _, call := range turn.Calls {
		block := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}
		stream.addBlock(block, anthropicDeltas("input_json_delta", "partial_json", call.Arguments))
	}

	reason := stopWords{end: "end_turn", calls: "tool_use", length: "max_tokens"}.of(turn)
	return stream.events, []string{
		namedEvent("message_delta", object{
			"delta": object{"stop_reason": reason},
			"usage": object{"output_tokens": turn.Usage.Output},
		}),
		namedEvent("message_stop", object{}),
	}
}

func anthropicDeltas(deltaType, field, content string) (deltas []object) {
	for _, piece := range halves(content) {
		deltas = append(deltas, object{"type": deltaType, field: piece})
	}
	return deltas
}

// An anthropicStream collects events, and numbers their blocks.
type anthropicStream struct {
	events []string
	index  int
}

func (s *anthropicStream) addBlock(start object, deltas []object) {
	s.events = append(s.events, namedEvent("content_block_start", object{"index": s.index, "content_block": start}))
	s.events = append(s.events, namedEvent("ping", object{}))
	for _, delta := range deltas {
		s.events = append(s.events, namedEvent("content_block_delta", object{"index": s.index, "delta": delta}))
	}
	s.events = append(s.events, namedEvent("content_block_stop", object{"index": s.index}))
	s.index++
}

func failAnthropic(code, message string) (body, event string) {
	fields := object{"type": "error", "error": object{"type": code, "message": message}}
	return encode(fields), namedEvent("error", fields)
}
