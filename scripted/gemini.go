package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
)

type geminiRequest struct {
	SystemInstruction geminiContent
	Contents          []geminiContent
	Tools             []struct {
		GoogleSearch         object
		FunctionDeclarations []struct {
			Name, Description    string
			ParametersJSONSchema object
		}
	}
	ToolConfig       struct{ IncludeServerSideToolInvocations bool }
	GenerationConfig struct {
		MaxOutputTokens int
		ThinkingConfig  struct {
			IncludeThoughts bool
			ThinkingBudget  int
			ThinkingLevel   string
		}
	}
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text             *string
	Thought          bool
	ThoughtSignature string
	InlineData       *struct{ MimeType, Data string }
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response struct{ Output, Error string }
	}
}

func readGemini(r *Request) error {
	var body geminiRequest
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	_, modelAndMethod, _ := strings.Cut(r.path, "/models/")
	r.Model, _, _ = strings.Cut(modelAndMethod, ":streamGenerateContent")
	r.MaxTokens = body.GenerationConfig.MaxOutputTokens
	if !strings.HasSuffix(r.path, "?alt=sse") {
		return errors.New("the query must be alt=sse, and hold no key")
	}
	level := body.GenerationConfig.ThinkingConfig.ThinkingLevel
	if !slices.Contains([]string{"", "MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH"}, level) {
		return errors.New("thinkingLevel is not a level")
	}

	for _, p := range body.SystemInstruction.Parts {
		if p.Text != nil {
			r.System += *p.Text
		}
	}
	for _, tool := range body.Tools {
		for _, function := range tool.FunctionDeclarations {
			r.Tools = append(r.Tools, function.Name)
		}
	}
	return body.readContents(r)
}

var geminiRoles = map[string]event.Role{"user": event.User, "model": event.Assistant}

func (body *geminiRequest) readContents(r *Request) error {
	signature := sign("gemini", r.Model)
	unanswered := 0
	for i, content := range body.Contents {
		role := geminiRoles[content.Role]
		if role == "" || len(content.Parts) == 0 {
			return fmt.Errorf("contents[%d] needs parts, and the role user or model", i)
		}
		var parts []event.Part
		for _, p := range content.Parts {
			part, err := p.part(signature, unanswered == 0)
			if err != nil {
				return fmt.Errorf("contents[%d]: %w", i, err)
			}
			switch part.Kind {
			case event.CallPart:
				unanswered++
			case event.ResultPart:
				unanswered--
			}
			parts = append(parts, part)
		}
		if role == event.User && unanswered != 0 {
			return fmt.Errorf("contents[%d]: there must be as many function responses as calls", i)
		}
		r.addMessage(role, parts...)
	}
	return nil
}

// part checks and converts a part. signature is the one that this model gives, and a turn's first call must have.
func (p geminiPart) part(signature string, noCallYet bool) (part event.Part, err error) {
	signed := p.ThoughtSignature == signature
	if !signed && p.ThoughtSignature != "" && p.ThoughtSignature != "skip_thought_signature_validator" {
		return part, errors.New("corrupted thought signature")
	}

	call := p.FunctionCall
	result := p.FunctionResponse
	switch {
	case call != nil && noCallYet && p.ThoughtSignature == "":
		err = errors.New("the function call is missing a thought_signature")
	case call != nil:
		part = callPart(cmp.Or(call.ID, call.Name), call.Name, string(call.Args))
	case result != nil && result.Name != "":
		part = event.Part{
			Kind:    event.ResultPart,
			ID:      cmp.Or(result.ID, result.Name),
			Name:    result.Name,
			Text:    result.Response.Output + result.Response.Error,
			IsError: result.Response.Error != "",
		}
	case p.InlineData != nil:
		part, err = imagePart(p.InlineData.MimeType, p.InlineData.Data)
	case p.Text != nil && (*p.Text != "" || signed):
		part = textPart(*p.Text)
	default:
		err = errors.New("a part has no data")
	}
	if signed {
		part.Signature = signature
	}
	return part, err
}

func writeGemini(r Request, turn Turn) (events, ending []string) {
	for _, piece := range halves(turn.Thinking) {
		events = append(events, geminiChunk(object{"text": piece, "thought": true}, turn.Usage, ""))
	}
	for _, piece := range halves(turn.Text) {
		events = append(events, geminiChunk(object{"text": piece}, turn.Usage, ""))
	}

	// The signature comes with the first call or, if there is none, with the last chunk.
	signature := sign("gemini", r.Model)
	for _, call := range turn.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			continue // a call that is cut off never arrives
		}
		part := object{
			"thoughtSignature": signature,
			"functionCall":     object{"id": call.ID, "name": call.Name, "args": json.RawMessage(call.Arguments)},
		}
		events = append(events, geminiChunk(part, turn.Usage, ""))
		signature = ""
	}

	reason := stopWords{end: "STOP", calls: "STOP", length: "MAX_TOKENS"}.of(turn)
	last := geminiChunk(object{"text": "", "thoughtSignature": signature}, turn.Usage, reason)
	return events, []string{last}
}

func geminiChunk(part object, usage event.Usage, finishReason string) string {
	candidate := object{"content": object{"role": "model", "parts": []object{part}}}
	if finishReason != "" {
		candidate["finishReason"] = finishReason
	}
	chunk := object{
		"candidates": []object{candidate},
		"usageMetadata": object{
			"promptTokenCount":        usage.Prompt(),
			"cachedContentTokenCount": usage.CacheRead,
			"candidatesTokenCount":    usage.Output,
		},
	}
	return "data: " + encode(chunk) + "\r\n\r\n"
}

func failGemini(code, message string) (body, event string) {
	fields := object{"error": object{"status": code, "message": message}}
	return encode([]object{fields}), dataEvent(fields)
}
