package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type responsesRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	Include             []string
	CacheKey            string `json:"prompt_cache_key"`
	MaxTokens           int    `json:"max_output_tokens"`
	MaxCalls            int    `json:"max_tool_calls"`
	Reasoning           struct{ Effort, Summary string }
	Tools               []responsesTool
	Input               []responsesItem
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              object
	Strict                  *bool
	Tools                   []responsesTool // of a namespace
}

type responsesItem struct {
	Type, ID, Role, Status, Phase, Name, Namespace, Arguments, Output string

	CallID    string `json:"call_id"`
	Encrypted string `json:"encrypted_content"`
	Summary   []struct{ Type, Text string }
	Content   json.RawMessage
}

func readResponses(r *Request) error {
	var body responsesRequest
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.System = body.Instructions
	r.MaxTokens = body.MaxTokens

	const longestCacheKey, leastCap = 64, 16
	capTooLow := body.MaxTokens > 0 && body.MaxTokens < leastCap
	switch {
	case !body.Stream || !isSetToFalse(body.Store):
		return errors.New("stream must be true and store false")
	case len(body.CacheKey) > longestCacheKey || capTooLow:
		return errors.New("prompt_cache_key or max_output_tokens is out of range")
	case body.Reasoning.Effort == "none" && strings.Contains(r.Model, "astra"):
		return errors.New("this model has no effort none")
	}

	if err := body.readTools(r, body.Tools); err != nil {
		return err
	}
	return body.readInput(r)
}

func (body *responsesRequest) readTools(r *Request, tools []responsesTool) error {
	hasCaps := body.MaxTokens > 0 || body.MaxCalls > 0
	for _, tool := range tools {
		switch {
		case tool.Type == "namespace" && hasCaps:
			return errors.New("a ChatGPT plan takes no caps")
		case tool.Type == "function" && tool.Strict == nil:
			return errors.New("a function must say whether it is strict")
		case tool.Type == "function":
			r.Tools = append(r.Tools, tool.Name)
		}
		if err := body.readTools(r, tool.Tools); err != nil {
			return err
		}
	}
	return nil
}

func (body *responsesRequest) readInput(r *Request) error {
	turnHasReasoning := false
	for i, item := range body.Input {
		parts, err := item.parts(r.Model)
		if err != nil {
			return fmt.Errorf("input.%d: %w", i, err)
		}

		// Reasoning, and the items with ids that follow it, are taken only together.
		if item.Type == "reasoning" {
			turnHasReasoning = true
			if i+1 == len(body.Input) || body.Input[i+1].ID == "" {
				return fmt.Errorf("input.%d: reasoning was provided without its required following item", i)
			}
		}
		if item.ID != "" && !turnHasReasoning {
			return fmt.Errorf("input.%d: %s was provided without its required reasoning item", i, item.ID)
		}

		if item.Role == "user" || item.Type == "function_call_output" {
			turnHasReasoning = false
			r.addMessage(event.User, parts...)
		} else {
			r.extendReply(parts)
		}
	}
	return nil
}

// extendReply adds parts to the last message if that is the model's, and otherwise starts one.
func (r *Request) extendReply(parts []event.Part) {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != event.Assistant {
		r.addMessage(event.Assistant)
	}
	last := r.Messages[len(r.Messages)-1]
	last.Parts = append(last.Parts, parts...)
}

func (item responsesItem) parts(model string) ([]event.Part, error) {
	switch item.Type {
	case "message":
		if item.Role != "user" && item.Role != "assistant" {
			return nil, errors.New("use instructions, not a system message")
		}
		return openAIContent(item.Content)
	case "function_call":
		return []event.Part{callPart(item.CallID, item.Name, item.Arguments)}, nil
	case "function_call_output":
		return []event.Part{{Kind: event.ResultPart, ID: item.CallID, Text: item.Output}}, nil
	case "reasoning":
		if len(item.Summary) != 1 || item.Encrypted != sign("responses", model, item.Summary[0].Text) {
			return nil, errors.New("invalid_encrypted_content")
		}
		return []event.Part{{Kind: event.ReasoningPart, Text: item.Summary[0].Text, Signature: item.Encrypted}}, nil
	}
	return nil, fmt.Errorf("unexpected item type %q", item.Type)
}

func writeResponses(r Request, turn Turn) (events, ending []string) {
	created := namedEvent("response.created", object{"response": object{"status": "in_progress", "error": nil}})
	stream := responsesStream{events: []string{created}}

	if turn.Thinking != "" {
		item := object{"type": "reasoning", "id": "rs_1", "encrypted_content": "unfinished"}
		stream.openItem(item, "reasoning_summary_text", turn.Thinking)
		item["summary"] = []object{{"type": "summary_text", "text": turn.Thinking}}
		item["encrypted_content"] = sign("responses", r.Model, turn.Thinking)
		stream.closeItem(item)
	}
	if turn.Text != "" {
		item := object{"type": "message", "id": "msg_1", "role": "assistant"}
		stream.openItem(item, "output_text", turn.Text)
		item["phase"] = stopWords{end: "final_answer", calls: "commentary", length: "commentary"}.of(turn)
		item["content"] = []object{{"type": "output_text", "text": turn.Text}}
		stream.closeItem(item)
	}
	for _, call := range turn.Calls {
		item := object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name}
		stream.openItem(item, "function_call_arguments", call.Arguments)
		item["arguments"] = call.Arguments
		stream.closeItem(item)
	}

	status := stopWords{end: "completed", calls: "completed", length: "incomplete"}.of(turn)
	response := object{
		"status": status,
		"output": []any{},
		"usage": object{
			"input_tokens":         turn.Usage.Prompt(),
			"output_tokens":        turn.Usage.Output,
			"input_tokens_details": openAICacheUsage(turn.Usage),
		},
	}
	if turn.Length {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return stream.events, []string{namedEvent("response."+status, object{"response": response})}
}

// A responsesStream collects events, and numbers their items.
type responsesStream struct {
	events []string
	index  int
}

// openItem announces an item, and streams its content in deltas of the given kind.
func (s *responsesStream) openItem(item object, deltaKind, content string) {
	s.add("response.output_item.added", object{"item": item})
	for _, piece := range halves(content) {
		s.add("response."+deltaKind+".delta", object{"delta": piece})
	}
}

func (s *responsesStream) closeItem(item object) {
	s.add("response.output_item.done", object{"item": item})
	s.index++
}

func (s *responsesStream) add(name string, fields object) {
	fields["output_index"] = s.index
	s.events = append(s.events, namedEvent(name, fields))
}

func failResponses(code, message string) (body, event string) {
	body, _ = failChat(code, message)
	return body, namedEvent("error", object{"code": code, "message": message})
}
