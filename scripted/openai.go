package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type chatTool struct {
	Type       string
	Parameters object // of a server's own tool
	Function   struct {
		Name, Description string
		Parameters        object
	}
}

func readChat(r *Request) error {
	var body struct {
		Model   string
		Stream  bool
		Options struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
		MaxTokens     int          `json:"max_tokens"`
		MaxCompletion int          `json:"max_completion_tokens"`
		Effort        string       `json:"reasoning_effort"`
		Reasoning     object       // OpenRouter
		Cache         cacheControl `json:"cache_control"`
		Thinking      object       // DeepSeek
		Enable        bool         `json:"enable_thinking"` // Qwen
		Budget        int          `json:"thinking_budget"`
		Tools         []chatTool
		Messages      []struct {
			Role      string
			Content   json.RawMessage
			Reasoning *string `json:"reasoning_content"`
			CallID    string  `json:"tool_call_id"`
			Calls     []struct {
				ID, Type string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = max(body.MaxTokens, body.MaxCompletion)
	if !body.Stream || strings.HasPrefix(r.Model, "gpt-") && body.MaxTokens > 0 {
		return errors.New("stream is required, and OpenAI's models take max_completion_tokens")
	}
	for _, t := range body.Tools {
		if t.Type == "function" {
			r.Tools = append(r.Tools, t.Function.Name)
		}
	}
	mistral := strings.HasPrefix(r.Model, "mistral-")
	for i, m := range body.Messages {
		parts, err := openAIContent(m.Content)
		if err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		text := (&event.Message{Parts: parts}).Text()
		switch {
		case m.Role == "system" && i == 0:
			r.System = text
		case m.Role == "tool":
			r.add(event.User, event.Part{Kind: event.ResultPart, ID: m.CallID, Text: text})
		case m.Role == "user" && (!mistral || i == 0 || body.Messages[i-1].Role != "tool"):
			r.add(event.User, parts...)
		case m.Role == "assistant" && len(parts)+len(m.Calls) > 0:
			if m.Reasoning != nil && *m.Reasoning != "" {
				parts = append([]event.Part{{Kind: event.ReasoningPart, Text: *m.Reasoning}}, parts...)
			}
			if strings.HasPrefix(r.Model, "deepseek-") && m.Reasoning == nil && len(m.Calls)+len(body.Tools) > 0 {
				return fmt.Errorf("messages.%d: reasoning_content must be passed back", i)
			}
			for _, c := range m.Calls {
				if c.Type != "function" || len(c.ID) > 40 || mistral && len(c.ID) != 9 {
					return fmt.Errorf("messages.%d: the call %q has the wrong type or id", i, c.ID)
				}
				parts = append(parts, event.Part{
					Kind:      event.CallPart,
					ID:        c.ID,
					Name:      c.Function.Name,
					Arguments: c.Function.Arguments,
				})
			}
			r.add(event.Assistant, parts...)
		default:
			return fmt.Errorf("messages.%d: a %s message is empty or out of place", i, m.Role)
		}
	}
	return nil
}

// openAIContent reads a message's content in either of OpenAI's protocols.
func openAIContent(raw json.RawMessage) (parts []event.Part, err error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		if text != "" {
			parts = append(parts, textPart(text))
		}
		return parts, nil
	}
	var list []struct {
		Type, Text, Detail string
		Annotations        []any
		Image              any `json:"image_url"`
	}
	if err := decode(raw, &list); err != nil {
		return nil, err
	}
	for _, c := range list {
		part := textPart(c.Text)
		if nested, ok := c.Image.(object); ok && c.Type == "image_url" {
			part, err = imagePart(fmt.Sprint(nested["url"]))
		} else if c.Type == "input_image" {
			part, err = imagePart(fmt.Sprint(c.Image))
		} else if !strings.HasSuffix(c.Type, "text") {
			err = fmt.Errorf("unexpected content type %q", c.Type)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func writeChat(_ Request, t Turn) (events, ending []string) {
	chunk := func(delta object, finish any) string {
		return data(object{
			"object":  "chat.completion.chunk",
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		})
	}
	events = []string{": keep-alive\n\n", chunk(object{"role": "assistant", "content": nil}, nil)}
	for _, piece := range halves(t.Thinking) {
		events = append(events, chunk(object{"reasoning_content": piece}, nil))
	}
	for _, piece := range halves(t.Text) {
		events = append(events, chunk(object{"content": piece}, nil))
	}
	for i, c := range t.Calls {
		events = append(events, chunk(object{"tool_calls": []object{{
			"index":    i,
			"id":       c.ID,
			"type":     "function",
			"function": object{"name": c.Name, "arguments": ""},
		}}}, nil))
		for _, piece := range halves(c.Arguments) {
			events = append(events, chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil))
		}
	}
	u := t.Usage
	return events, []string{
		chunk(object{}, t.stop("stop", "tool_calls", "length")),
		data(object{
			"choices": []any{},
			"usage": object{
				"prompt_tokens":         u.Prompt(),
				"completion_tokens":     u.Output,
				"total_tokens":          u.Prompt() + u.Output,
				"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			},
		}),
		"data: [DONE]\n\n",
	}
}

func failChat(code, message string) (body, event string) {
	fields := object{"error": object{"code": code, "message": message}}
	return encode(fields), data(fields)
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              object
	Strict                  *bool
	Tools                   []responsesTool
}

func readResponses(r *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Include             []string
		CacheKey            string `json:"prompt_cache_key"`
		MaxTokens           int    `json:"max_output_tokens"`
		MaxCalls            int    `json:"max_tool_calls"`
		Reasoning           struct{ Effort, Summary string }
		Tools               []responsesTool
		Input               []struct {
			Type, ID, Role, Status, Phase, Name, Namespace, Arguments, Output string
			CallID                                                            string `json:"call_id"`
			Encrypted                                                         string `json:"encrypted_content"`
			Summary                                                           []struct{ Type, Text string }
			Content                                                           json.RawMessage
		}
	}
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.System = body.Instructions
	r.MaxTokens = body.MaxTokens
	switch {
	case !body.Stream || body.Store == nil || *body.Store:
		return errors.New("stream must be true and store false")
	case len(body.CacheKey) > 64 || body.MaxTokens > 0 && body.MaxTokens < 16:
		return errors.New("prompt_cache_key or max_output_tokens is out of range")
	case body.Reasoning.Effort == "none" && strings.Contains(r.Model, "astra"):
		return errors.New("this model has no effort none")
	}
	for i := 0; i < len(body.Tools); i++ {
		t := body.Tools[i]
		if t.Type == "namespace" && body.MaxTokens+body.MaxCalls > 0 {
			return errors.New("a ChatGPT plan takes no caps")
		}
		body.Tools = append(body.Tools, t.Tools...)
		if t.Type == "function" {
			if t.Strict == nil {
				return errors.New("a function must say whether it is strict")
			}
			r.Tools = append(r.Tools, t.Name)
		}
	}
	reasoned := false
	for i, it := range body.Input {
		var parts []event.Part
		var err error
		switch it.Type {
		case "message":
			parts, err = openAIContent(it.Content)
			if err == nil && it.Role != "user" && it.Role != "assistant" {
				err = errors.New("use instructions, not a system message")
			}
		case "function_call":
			parts = []event.Part{{Kind: event.CallPart, ID: it.CallID, Name: it.Name, Arguments: it.Arguments}}
		case "function_call_output":
			it.Role = "user"
			parts = []event.Part{{Kind: event.ResultPart, ID: it.CallID, Text: it.Output}}
		case "reasoning":
			if len(it.Summary) != 1 || it.Encrypted != sign("responses", r.Model, it.Summary[0].Text) {
				return fmt.Errorf("input.%d: invalid_encrypted_content", i)
			}
			if i+1 == len(body.Input) || body.Input[i+1].ID == "" {
				err = errors.New("reasoning was provided without its required following item")
			}
			reasoned, parts = true, []event.Part{{
				Kind:      event.ReasoningPart,
				Text:      it.Summary[0].Text,
				Signature: it.Encrypted,
			}}
		default:
			err = fmt.Errorf("unexpected item type %q", it.Type)
		}
		if it.ID != "" && !reasoned {
			err = fmt.Errorf("%s was provided without its required reasoning item", it.ID)
		}
		if err != nil {
			return fmt.Errorf("input.%d: %w", i, err)
		}
		if n := len(r.Messages); it.Role == "user" {
			reasoned = false
			r.add(event.User, parts...)
		} else if n > 0 && r.Messages[n-1].Role == event.Assistant {
			r.Messages[n-1].Parts = append(r.Messages[n-1].Parts, parts...)
		} else {
			r.add(event.Assistant, parts...)
		}
	}
	return nil
}

func writeResponses(r Request, t Turn) (events, ending []string) {
	events = []string{named("response.created", object{"response": object{"status": "in_progress", "error": nil}})}
	index := 0
	item := func(fields object, delta, content string, final object) {
		events = append(events, named("response.output_item.added", object{"output_index": index, "item": fields}))
		for _, piece := range halves(content) {
			events = append(events, named("response."+delta+".delta", object{"output_index": index, "delta": piece}))
		}
		for name, value := range final {
			fields[name] = value
		}
		events = append(events, named("response.output_item.done", object{"output_index": index, "item": fields}))
		index++
	}
	if t.Thinking != "" {
		item(object{
			"type":              "reasoning",
			"id":                "rs_1",
			"encrypted_content": "unfinished",
		}, "reasoning_summary_text", t.Thinking,
			object{
				"summary":           []object{{"type": "summary_text", "text": t.Thinking}},
				"encrypted_content": sign("responses", r.Model, t.Thinking),
			})
	}
	if t.Text != "" {
		item(object{"type": "message", "id": "msg_1", "role": "assistant"}, "output_text", t.Text,
			object{
				"phase":   t.stop("final_answer", "commentary", "commentary"),
				"content": []object{{"type": "output_text", "text": t.Text}},
			})
	}
	for _, c := range t.Calls {
		item(object{
			"type":    "function_call",
			"id":      "fc_" + c.ID,
			"call_id": c.ID,
			"name":    c.Name,
		}, "function_call_arguments", c.Arguments,
			object{"arguments": c.Arguments})
	}
	u := t.Usage
	status := t.stop("completed", "completed", "incomplete")
	response := object{
		"status": status,
		"output": []any{},
		"usage": object{"input_tokens": u.Prompt(), "output_tokens": u.Output,
			"input_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite}},
	}
	if t.Length {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return events, []string{named("response."+status, object{"response": response})}
}

func failResponses(code, message string) (body, event string) {
	body, _ = failChat(code, message)
	return body, named("error", object{"code": code, "message": message})
}
