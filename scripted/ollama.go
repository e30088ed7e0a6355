package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/exarch-go/exarch/event"
)

// ollamaModelInfo is the answer to /api/show: a model that can do everything.
const ollamaModelInfo = `{"capabilities":["tools","thinking","vision"],` +
	`"model_info":{"general.architecture":"x","x.context_length":131072}}`

type ollamaRequest struct {
	Model           string
	Stream          bool
	Truncate, Shift *bool
	Think           any
	Tools           []chatTool
	Options         struct {
		Window int `json:"num_ctx"`
		Cap    int `json:"num_predict"`
	}
	Messages []ollamaMessage
}

type ollamaMessage struct {
	Role, Content, Thinking string

	Images   [][]byte
	ToolName string `json:"tool_name"`
	CallID   string `json:"tool_call_id"`
	Calls    []struct {
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
	} `json:"tool_calls"`
}

func readOllama(r *Request) error {
	var body ollamaRequest
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = body.Options.Cap
	// The real server accepts other values, and then silently drops messages, which is worse.
	if body.Options.Window == 0 || !isSetToFalse(body.Truncate) || !isSetToFalse(body.Shift) {
		return errors.New("num_ctx must be set, and truncate and shift false")
	}

	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for i, m := range body.Messages {
		switch {
		case m.Role == "system":
			r.System += m.Content
		case m.Role == "tool" && m.ToolName != "":
			result := event.Part{Kind: event.ResultPart, ID: m.CallID, Name: m.ToolName, Text: m.Content}
			r.addMessage(event.User, result)
		case m.Role == "user" || m.Role == "assistant":
			r.addMessage(event.Role(m.Role), m.parts()...)
		default:
			return fmt.Errorf("messages.%d: the role %q is wrong, or lacks its tool_name", i, m.Role)
		}
	}
	return nil
}

func isSetToFalse(option *bool) bool { return option != nil && !*option }

func (m ollamaMessage) parts() (parts []event.Part) {
	if m.Thinking != "" {
		parts = append(parts, event.Part{Kind: event.ReasoningPart, Text: m.Thinking})
	}
	if m.Content != "" {
		parts = append(parts, textPart(m.Content))
	}
	for _, image := range m.Images {
		parts = append(parts, event.Part{Kind: event.ImagePart, MediaType: http.DetectContentType(image), Data: image})
	}
	for _, call := range m.Calls {
		parts = append(parts, callPart(call.ID, call.Function.Name, string(call.Function.Arguments)))
	}
	return parts
}

func writeOllama(_ Request, turn Turn) (events, ending []string) {
	for _, piece := range halves(turn.Thinking) {
		events = append(events, ollamaLine(object{"thinking": piece}))
	}
	for _, piece := range halves(turn.Text) {
		events = append(events, ollamaLine(object{"content": piece}))
	}
	for _, call := range turn.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			continue // a call that is cut off never arrives
		}
		function := object{"name": call.Name, "arguments": json.RawMessage(call.Arguments)}
		events = append(events, ollamaLine(object{"tool_calls": []object{{"id": call.ID, "function": function}}}))
	}

	last := object{
		"done":              true,
		"done_reason":       stopWords{end: "stop", calls: "stop", length: "length"}.of(turn),
		"prompt_eval_count": turn.Usage.Prompt(),
		"eval_count":        turn.Usage.Output,
	}
	return events, []string{encode(last) + "\n"}
}

func ollamaLine(message object) string {
	message["role"] = "assistant"
	return encode(object{"message": message, "done": false}) + "\n"
}

func failOllama(code, message string) (body, event string) {
	body = encode(object{"error": message + " (" + code + ")"})
	return body, body + "\n"
}
