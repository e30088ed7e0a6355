package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/exarch-go/exarch/event"
)

func readOllama(r *Request) error {
	var body struct {
		Model           string
		Stream          bool
		Truncate, Shift *bool
		Think           any
		Tools           []chatTool
		Options         struct {
			Window int `json:"num_ctx"`
			Cap    int `json:"num_predict"`
		}
		Messages []struct {
			Role, Content, Thinking string
			Images                  [][]byte
			ToolName                string `json:"tool_name"`
			CallID                  string `json:"tool_call_id"`
			Calls                   []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
	}
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.MaxTokens = body.Options.Cap
	// The real server takes these and silently drops messages, which is worse.
	if body.Options.Window == 0 || body.Truncate == nil || *body.Truncate || body.Shift == nil || *body.Shift {
		return errors.New("num_ctx must be set, and truncate and shift false")
	}
	for _, t := range body.Tools {
		r.Tools = append(r.Tools, t.Function.Name)
	}
	for i, m := range body.Messages {
		var parts []event.Part
		if m.Thinking != "" {
			parts = append(parts, event.Part{Kind: event.ReasoningPart, Text: m.Thinking})
		}
		if m.Content != "" {
			parts = append(parts, textPart(m.Content))
		}
		for _, image := range m.Images {
			parts = append(parts, event.Part{
				Kind:      event.ImagePart,
				MediaType: http.DetectContentType(image),
				Data:      image,
			})
		}
		for _, c := range m.Calls {
			parts = append(parts, event.Part{
				Kind:      event.CallPart,
				ID:        c.ID,
				Name:      c.Function.Name,
				Arguments: string(c.Function.Arguments),
			})
		}
		switch {
		case m.Role == "system":
			r.System += m.Content
		case m.Role == "tool" && m.ToolName != "":
			r.add(event.User, event.Part{Kind: event.ResultPart, ID: m.CallID, Name: m.ToolName, Text: m.Content})
		case m.Role == "user" || m.Role == "assistant":
			r.add(event.Role(m.Role), parts...)
		default:
			return fmt.Errorf("messages.%d: the role %q is wrong, or lacks its tool_name", i, m.Role)
		}
	}
	return nil
}

func writeOllama(_ Request, t Turn) (events, ending []string) {
	line := func(message object) {
		message["role"] = "assistant"
		events = append(events, encode(object{"message": message, "done": false})+"\n")
	}
	for _, piece := range halves(t.Thinking) {
		line(object{"thinking": piece})
	}
	for _, piece := range halves(t.Text) {
		line(object{"content": piece})
	}
	for _, c := range t.Calls {
		if json.Valid([]byte(c.Arguments)) { // a call that is cut off never arrives
			line(object{"tool_calls": []object{{
				"id":       c.ID,
				"function": object{"name": c.Name, "arguments": json.RawMessage(c.Arguments)},
			}}})
		}
	}
	return events, []string{encode(object{"done": true, "done_reason": t.stop("stop", "stop", "length"),
		"prompt_eval_count": t.Usage.Prompt(), "eval_count": t.Usage.Output}) + "\n"}
}

func failOllama(code, message string) (body, event string) {
	body = encode(object{"error": message + " (" + code + ")"})
	return body, body + "\n"
}
