package ollama

import (
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/chat"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Encode turns a message into one message of the protocol, and each result into another.
func (Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	m := message{Role: string(role)}
	var texts []string
	for _, part := range parts {
		switch part.Kind {
		case event.ResultPart:
			results = append(results, message{Role: "tool", Content: part.Text, ToolName: part.Name, CallID: part.ID})
		case event.TextPart:
			texts = append(texts, part.Text)
		case event.ReasoningPart:
			m.Thinking += part.Text
		case event.ImagePart:
			m.Images = append(m.Images, part.Data)
		case event.CallPart:
			call := toolCall{ID: part.ID}
			call.Function.Name = part.Name
			call.Function.Arguments = json.RawMessage(part.Arguments)
			m.Calls = append(m.Calls, call)
		}
	}

	m.Content = strings.Join(texts, "\n\n")
	if m.Content != "" || m.Images != nil || m.Calls != nil {
		rest = []any{m}
	}
	return results, rest
}

// Write makes the body of a request, and returns its path.
func (Protocol) Write(body *wire.Body, call *wire.Call) string {
	options := wire.Object{"num_ctx": call.Model.Window}
	if call.MaxTokens > 0 {
		options["num_predict"] = call.MaxTokens
	}
	fields := wire.Object{
		"model":   call.Model.ID,
		"stream":  true,
		"options": options,
		// Without these two, the server silently drops old messages when the window is full.
		"truncate": false,
		"shift":    false,
	}
	if len(call.Tools) > 0 {
		fields["tools"] = chat.Tools(call.Tools)
	}
	setThinking(fields, call)

	body.Open(fields, "messages")
	if call.System != "" {
		body.Add(wire.JSON(message{Role: "system", Content: call.System}))
	}
	for _, turn := range call.Turns {
		body.Add(turn.Pieces...)
	}
	body.Close()
	return "/api/chat"
}

// setThinking names an effort if the model takes one, and otherwise turns thinking on or off.
func setThinking(fields wire.Object, call *wire.Call) {
	if !call.Model.Reasons {
		return
	}
	if word := call.EffortWord(); word != "" {
		fields["think"] = word
	} else {
		fields["think"] = call.Effort != provider.EffortZero
	}
}
