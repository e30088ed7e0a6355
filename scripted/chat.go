package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type chatRequest struct {
	Model   string
	Stream  bool
	Options struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens     int           `json:"max_tokens"`
	MaxCompletion int           `json:"max_completion_tokens"`
	Effort        string        `json:"reasoning_effort"`
	Reasoning     object        // OpenRouter
	Cache         *cacheControl `json:"cache_control"`
	Thinking      object        // DeepSeek
	Enable        bool          `json:"enable_thinking"` // Qwen
	Budget        int           `json:"thinking_budget"`
	Tools         []chatTool
	Messages      []chatMessage
}

type chatTool struct {
	Type       string
	Parameters object // of a server's own tool
	Function   struct {
		Name, Description string
		Parameters        object
	}
}

type chatMessage struct {
	Role      string
	Content   json.RawMessage
	Reasoning *string `json:"reasoning_content"`
	CallID    string  `json:"tool_call_id"`
	Calls     []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (body *chatRequest) isOpenAI() bool   { return strings.HasPrefix(body.Model, "gpt-") }
func (body *chatRequest) isMistral() bool  { return strings.HasPrefix(body.Model, "mistral-") }
func (body *chatRequest) isDeepSeek() bool { return strings.HasPrefix(body.Model, "deepseek-") }

func readChat(r *Request) error {
	var body chatRequest
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = max(body.MaxTokens, body.MaxCompletion)
	if !body.Stream || (body.isOpenAI() && body.MaxTokens > 0) {
		return errors.New("stream is required, and OpenAI's models take max_completion_tokens")
	}

	for _, tool := range body.Tools {
		if tool.Type == "function" {
			r.Tools = append(r.Tools, tool.Function.Name)
		}
	}
	for i := range body.Messages {
		if err := body.readMessage(r, i); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

func (body *chatRequest) readMessage(r *Request, index int) error {
	m := body.Messages[index]
	parts, err := openAIContent(m.Content)
	if err != nil {
		return err
	}
	content := event.Message{Parts: parts}
	followsResult := index > 0 && body.Messages[index-1].Role == "tool"
	mustBeAssistant := followsResult && body.isMistral()

	switch {
	case m.Role == "system" && index == 0:
		r.System = content.Text()
	case m.Role == "tool":
		r.addMessage(event.User, event.Part{Kind: event.ResultPart, ID: m.CallID, Text: content.Text()})
	case m.Role == "user" && !mustBeAssistant:
		r.addMessage(event.User, parts...)
	case m.Role == "assistant" && (len(parts) > 0 || len(m.Calls) > 0):
		return body.readAssistant(r, m, parts)
	default:
		return fmt.Errorf("a %s message is empty or out of place", m.Role)
	}
	return nil
}

func (body *chatRequest) readAssistant(r *Request, m chatMessage, content []event.Part) error {
	usesTools := len(m.Calls) > 0 || len(body.Tools) > 0
	if body.isDeepSeek() && usesTools && m.Reasoning == nil {
		return errors.New("reasoning_content must be passed back")
	}

	var parts []event.Part
	if m.Reasoning != nil && *m.Reasoning != "" {
		parts = append(parts, event.Part{Kind: event.ReasoningPart, Text: *m.Reasoning})
	}
	parts = append(parts, content...)
	for _, call := range m.Calls {
		if call.Type != "function" || !body.takesID(call.ID) {
			return fmt.Errorf("the call %q has the wrong type or id", call.ID)
		}
		parts = append(parts, callPart(call.ID, call.Function.Name, call.Function.Arguments))
	}
	r.addMessage(event.Assistant, parts...)
	return nil
}

func (body *chatRequest) takesID(id string) bool {
	const longest, mistralLength = 40, 9
	if body.isMistral() {
		return len(id) == mistralLength
	}
	return len(id) <= longest
}

// openAIContent reads a message's content, which is a string or a list, in either of OpenAI's protocols.
func openAIContent(raw json.RawMessage) ([]event.Part, error) {
	var text string
	if err := json.Unmarshal(raw, &text); err == nil {
		if text == "" {
			return nil, nil
		}
		return []event.Part{textPart(text)}, nil
	}

	var chunks []openAIChunk
	if err := decode(raw, &chunks); err != nil {
		return nil, err
	}
	var parts []event.Part
	for _, chunk := range chunks {
		part, err := chunk.part()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// An openAIChunk is one entry in a list of content.
type openAIChunk struct {
	Type, Text, Detail string
	Annotations        []any
	Image              any `json:"image_url"` // an object in Chat Completions, and a string in Responses
}

func (c openAIChunk) part() (event.Part, error) {
	nested, isNested := c.Image.(object)
	switch {
	case c.Type == "image_url" && isNested:
		return dataURLPart(fmt.Sprint(nested["url"]))
	case c.Type == "input_image":
		return dataURLPart(fmt.Sprint(c.Image))
	case strings.HasSuffix(c.Type, "text"):
		return textPart(c.Text), nil
	}
	return event.Part{}, fmt.Errorf("unexpected content type %q", c.Type)
}

func dataURLPart(dataURL string) (event.Part, error) {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(dataURL, "data:"), ";base64,")
	return imagePart(mediaType, encoded)
}

func writeChat(_ Request, turn Turn) (events, ending []string) {
	events = []string{": keep-alive\n\n", chatDelta(object{"role": "assistant", "content": nil}, nil)}
	for _, piece := range halves(turn.Thinking) {
		events = append(events, chatDelta(object{"reasoning_content": piece}, nil))
	}
	for _, piece := range halves(turn.Text) {
		events = append(events, chatDelta(object{"content": piece}, nil))
	}
	for i, call := range turn.Calls {
		function := object{"name": call.Name, "arguments": ""}
		start := object{"index": i, "id": call.ID, "type": "function", "function": function}
		events = append(events, chatDelta(object{"tool_calls": []object{start}}, nil))
		for _, piece := range halves(call.Arguments) {
			more := object{"index": i, "function": object{"arguments": piece}}
			events = append(events, chatDelta(object{"tool_calls": []object{more}}, nil))
		}
	}

	reason := stopWords{end: "stop", calls: "tool_calls", length: "length"}.of(turn)
	usage := object{
		"prompt_tokens":         turn.Usage.Prompt(),
		"completion_tokens":     turn.Usage.Output,
		"total_tokens":          turn.Usage.Prompt() + turn.Usage.Output,
		"prompt_tokens_details": openAICacheUsage(turn.Usage),
	}
	return events, []string{
		chatDelta(object{}, reason),
		dataEvent(object{"choices": []any{}, "usage": usage}),
		"data: [DONE]\n\n",
	}
}

func chatDelta(delta object, finishReason any) string {
	return dataEvent(object{
		"object":  "chat.completion.chunk",
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}},
	})
}

func openAICacheUsage(usage event.Usage) object {
	return object{"cached_tokens": usage.CacheRead, "cache_write_tokens": usage.CacheWrite}
}

func failChat(code, message string) (body, event string) {
	fields := object{"error": object{"code": code, "message": message}}
	return encode(fields), dataEvent(fields)
}
