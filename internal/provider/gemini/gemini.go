// Package gemini speaks Google's generateContent protocol.
package gemini

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is a wire.Protocol.
type Protocol struct{}

func (Protocol) Header(h http.Header, key string) {
	if key != "" {
		h.Set("X-Goog-Api-Key", key)
	}
}

// unsigned stands in for the signature that a turn's first call must have, when another model made it.
const unsigned = "skip_thought_signature_validator"

func (Protocol) Encode(_ event.Role, parts []event.Part) (results, rest []any) {
	firstCall := true
	for _, p := range parts {
		function := wire.Object{"name": p.Name}
		if !wire.IsInvented(p.ID) {
			function["id"] = p.ID
		}
		var part wire.Object
		switch p.Kind {
		case event.ResultPart:
			function["response"] = wire.Object{map[bool]string{false: "output", true: "error"}[p.IsError]: p.Text}
			results = append(results, wire.Object{"functionResponse": function})
			continue
		case event.OpaquePart:
			rest = append(rest, json.RawMessage(p.Native))
			continue
		case event.CallPart:
			function["args"] = json.RawMessage(p.Arguments)
			part = wire.Object{"functionCall": function}
			if firstCall {
				p.Signature = cmp.Or(p.Signature, unsigned)
				firstCall = false
			}
		case event.ImagePart:
			part = wire.Object{"inlineData": wire.Object{"mimeType": p.MediaType, "data": p.Data}}
		case event.ReasoningPart:
			if p.Signature == "" {
				continue // only a summary for the user
			}
			part = wire.Object{"text": p.Text, "thought": true}
		default:
			part = wire.Object{"text": p.Text}
		}
		if p.Signature != "" {
			part["thoughtSignature"] = p.Signature
		}
		rest = append(rest, part)
	}
	return results, rest
}

var starts = map[event.Role][]byte{
	event.User:      []byte(`{"role":"user","parts":[`),
	event.Assistant: []byte(`{"role":"model","parts":[`),
}

func (Protocol) Write(body *wire.Body, call *wire.Call) string {
	config := wire.Object{}
	fields := wire.Object{"generationConfig": config}
	if call.MaxTokens > 0 {
		config["maxOutputTokens"] = call.MaxTokens
	}
	if call.Model.Reasons {
		thinking := wire.Object{"includeThoughts": true}
		if word := call.EffortWord(); word != "" {
			thinking["thinkingLevel"] = strings.ToUpper(strings.Replace(word, "none", "minimal", 1))
		} else if call.Effort != provider.EffortAuto {
			thinking["thinkingBudget"] = min(max(call.ThinkingBudget(), 512), 24576) // the range that every such model takes
		}
		config["thinkingConfig"] = thinking
	}
	if call.System != "" {
		fields["systemInstruction"] = wire.Object{"parts": []any{wire.Object{"text": call.System}}}
	}
	var tools, functions []any
	for _, t := range call.Tools {
		functions = append(functions, wire.Object{
			"name":                 t.Name,
			"description":          t.Description,
			"parametersJsonSchema": t.Schema,
		})
	}
	if functions != nil {
		tools = append(tools, wire.Object{"functionDeclarations": functions})
	}
	if call.Search {
		tools = append(tools, wire.Object{"googleSearch": wire.Object{}})
		fields["toolConfig"] = wire.Object{"includeServerSideToolInvocations": true}
	}
	if tools != nil {
		fields["tools"] = tools
	}
	body.Open(fields, "contents")
	for _, turn := range call.Turns {
		// Results have a turn to themselves.
		for _, pieces := range [][][]byte{turn.Pieces[:turn.Results], turn.Pieces[turn.Results:]} {
			if len(pieces) > 0 {
				body.OpenWith(starts[turn.Role])
				body.Add(pieces...)
				body.Close()
			}
		}
	}
	body.Close()
	return "/models/" + strings.TrimPrefix(call.Model.ID, "models/") + ":streamGenerateContent?alt=sse"
}

type chunk struct {
	Error      json.RawMessage
	Candidates []struct {
		Content           struct{ Parts []json.RawMessage }
		FinishReason      string
		GroundingMetadata struct{ WebSearchQueries []string }
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct {
		PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount int
		CandidatesTokenCount, ThoughtsTokenCount                           int
	}
}

func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	for data, err := range wire.Events(stream) {
		if err != nil {
			return err
		}
		var c chunk
		if err := wire.Unmarshal(data, &c); err != nil {
			return err
		}
		if wire.Present(c.Error) {
			return wire.ParseFault(data)
		}
		if u := c.UsageMetadata; u.PromptTokenCount > 0 {
			reply.Usage = event.Usage{
				Input:     max(0, u.PromptTokenCount-u.CachedContentTokenCount) + u.ToolUsePromptTokenCount,
				CacheRead: u.CachedContentTokenCount,
				Output:    u.CandidatesTokenCount + u.ThoughtsTokenCount,
				Reasoning: u.ThoughtsTokenCount,
				Searches:  reply.Usage.Searches,
			}
		}
		reply.StopRaw = cmp.Or(c.PromptFeedback.BlockReason, reply.StopRaw)
		for _, candidate := range c.Candidates {
			for _, raw := range candidate.Content.Parts {
				readPart(reply, raw)
			}
			reply.StopRaw = cmp.Or(candidate.FinishReason, reply.StopRaw)
			reply.Usage.Searches = max(reply.Usage.Searches, len(candidate.GroundingMetadata.WebSearchQueries))
		}
	}
	switch reply.StopRaw {
	case "":
		return wire.ErrCut
	case "STOP":
	case "MAX_TOKENS":
		reply.Stop = event.FinishLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE": // the next sample is usually sound
		return &wire.Fault{
			Code:    reply.StopRaw,
			Message: "the model's reply was malformed: " + reply.StopRaw,
			Passing: true,
		}
	default:
		reply.Stop = event.FinishRefused
	}
	return nil
}

func readPart(reply *wire.Draft, raw json.RawMessage) {
	var p struct {
		Text             *string
		Thought          bool
		ThoughtSignature string
		FunctionCall     *struct {
			ID, Name string
			Args     json.RawMessage
		}
	}
	wire.Unmarshal(raw, &p)
	switch {
	case p.FunctionCall != nil:
		call := reply.Add(event.Part{
			Kind:      event.CallPart,
			ID:        p.FunctionCall.ID,
			Name:      p.FunctionCall.Name,
			Signature: p.ThoughtSignature,
		})
		if !wire.Present(p.FunctionCall.Args) {
			p.FunctionCall.Args = []byte("{}")
		}
		call.Write(string(p.FunctionCall.Args))
	case p.Text == nil:
		reply.Add(event.Part{Kind: event.OpaquePart, Native: string(raw)})
	default:
		kind := event.TextPart
		if p.Thought {
			kind = event.ReasoningPart
		}
		if p.ThoughtSignature != "" { // it goes back on this very part
			reply.Add(event.Part{Kind: kind, Signature: p.ThoughtSignature}).Write(*p.Text)
		} else {
			reply.Continue(kind).Write(*p.Text)
		}
	}
}
