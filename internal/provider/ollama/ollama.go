// Package ollama speaks Ollama's own protocol which, unlike its Chat Completions,
// can set the window and refuse to drop old messages.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/chat"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is a wire.Protocol.
type Protocol struct{}

func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }

type message struct {
	Role     string   `json:"role"`
	Content  string   `json:"content"`
	Thinking string   `json:"thinking,omitempty"`
	Images   [][]byte `json:"images,omitempty"`
	Calls    []call   `json:"tool_calls,omitempty"`
	ToolName string   `json:"tool_name,omitempty"`
	CallID   string   `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	m := message{Role: string(role)}
	var texts []string
	for _, p := range parts {
		switch p.Kind {
		case event.ResultPart:
			results = append(results, message{Role: "tool", Content: p.Text, ToolName: p.Name, CallID: p.ID})
		case event.TextPart:
			texts = append(texts, p.Text)
		case event.ReasoningPart:
			m.Thinking += p.Text
		case event.ImagePart:
			m.Images = append(m.Images, p.Data)
		case event.CallPart:
			c := call{ID: p.ID}
			c.Function.Name = p.Name
			c.Function.Arguments = json.RawMessage(p.Arguments)
			m.Calls = append(m.Calls, c)
		}
	}
	m.Content = strings.Join(texts, "\n\n")
	if m.Content != "" || m.Images != nil || m.Calls != nil {
		rest = []any{m}
	}
	return results, rest
}

func (Protocol) Write(body *wire.Body, call *wire.Call) string {
	options := wire.Object{"num_ctx": call.Model.Window}
	if call.MaxTokens > 0 {
		options["num_predict"] = call.MaxTokens
	}
	fields := wire.Object{"model": call.Model.ID, "stream": true, "options": options, "truncate": false, "shift": false}
	if len(call.Tools) > 0 {
		fields["tools"] = chat.Tools(call.Tools)
	}
	if word := call.EffortWord(); call.Model.Reasons && word != "" {
		fields["think"] = word
	} else if call.Model.Reasons {
		fields["think"] = call.Effort != provider.EffortZero
	}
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

func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	for line, err := range wire.Lines(stream) {
		if err != nil {
			return err
		}
		var chunk struct {
			Error      json.RawMessage
			Message    message
			Done       bool
			DoneReason string `json:"done_reason"`
			Prompt     int    `json:"prompt_eval_count"`
			Output     int    `json:"eval_count"`
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '{' {
			return wire.NotAStream(line)
		}
		if err := wire.Unmarshal(line, &chunk); err != nil {
			return err
		}
		if wire.Present(chunk.Error) {
			return wire.ParseFault(line)
		}
		m := chunk.Message
		if m.Thinking != "" {
			reply.Continue(event.ReasoningPart).Write(m.Thinking)
		}
		if m.Content != "" {
			reply.Continue(event.TextPart).Write(m.Content)
		}
		for _, c := range m.Calls {
			if !wire.Present(c.Function.Arguments) {
				c.Function.Arguments = []byte("{}")
			}
			reply.Add(event.Part{Kind: event.CallPart, ID: c.ID, Name: c.Function.Name}).Write(string(c.Function.Arguments))
		}
		if chunk.Done {
			reply.Usage = event.Usage{Input: chunk.Prompt, Output: chunk.Output}
			reply.StopRaw = chunk.DoneReason
			if reply.StopRaw == "length" {
				reply.Stop = event.FinishLength
			}
			return nil
		}
	}
	return wire.ErrCut
}

// window is the context that a model is loaded with, if it has that much. More costs memory.
const window = 65536

// Describe asks the server what the client's model can do, and whether that includes calling tools.
func Describe(ctx context.Context, c *wire.Client) (m provider.Model, tools bool, err error) {
	var shown struct {
		Capabilities []string
		Info         map[string]any `json:"model_info"`
	}
	m = c.Info
	if err := c.Ask(ctx, "/api/show", wire.Object{"model": m.ID}, &shown); err != nil {
		m.Window = window
		return m, true, err
	}
	architecture, _ := shown.Info["general.architecture"].(string)
	trained, _ := shown.Info[architecture+".context_length"].(float64)
	m.Window = min(cmp.Or(int(trained), window), window)
	m.Images = slices.Contains(shown.Capabilities, "vision")
	m.Reasons = slices.Contains(shown.Capabilities, "thinking")
	m.Efforts = 0
	if architecture == "gptoss" { // it ignores true and false
		m.Efforts = 1<<provider.EffortLow | 1<<provider.EffortMedium | 1<<provider.EffortHigh
	}
	return m, shown.Capabilities == nil || slices.Contains(shown.Capabilities, "tools"), nil
}
