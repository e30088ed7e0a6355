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

type geminiContent struct {
	Role  string
	Parts []struct {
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
}

func readGemini(r *Request) error {
	var body struct {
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
	if err := decode(r.Body, &body); err != nil {
		return err
	}
	_, r.Model, _ = strings.Cut(r.path, "/models/")
	r.Model, _, _ = strings.Cut(r.Model, ":streamGenerateContent")
	r.MaxTokens = body.GenerationConfig.MaxOutputTokens
	if !strings.HasSuffix(r.path, "?alt=sse") {
		return errors.New("the query must be alt=sse, and hold no key")
	}
	if !slices.Contains([]string{"", "MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH"}, body.GenerationConfig.ThinkingConfig.ThinkingLevel) {
		return errors.New("thinkingLevel is not a level")
	}
	for _, p := range body.SystemInstruction.Parts {
		r.System += *cmp.Or(p.Text, new(""))
	}
	for _, t := range body.Tools {
		for _, f := range t.FunctionDeclarations {
			r.Tools = append(r.Tools, f.Name)
		}
	}
	unanswered := 0
	for i, c := range body.Contents {
		role := map[string]event.Role{"user": event.User, "model": event.Assistant}[c.Role]
		if role == "" || len(c.Parts) == 0 {
			return fmt.Errorf("contents[%d] needs parts, and the role user or model", i)
		}
		var parts []event.Part
		for _, p := range c.Parts {
			var part event.Part
			var err error
			signed := p.ThoughtSignature == sign("gemini", r.Model)
			switch {
			case p.ThoughtSignature != "" && !signed && p.ThoughtSignature != "skip_thought_signature_validator":
				err = errors.New("corrupted thought signature")
			case p.FunctionCall != nil && unanswered == 0 && p.ThoughtSignature == "":
				err = errors.New("the function call is missing a thought_signature")
			case p.FunctionCall != nil:
				unanswered++
				part = event.Part{
					Kind:      event.CallPart,
					ID:        cmp.Or(p.FunctionCall.ID, p.FunctionCall.Name),
					Name:      p.FunctionCall.Name,
					Arguments: string(p.FunctionCall.Args),
				}
			case p.FunctionResponse != nil && p.FunctionResponse.Name != "":
				unanswered--
				f := p.FunctionResponse
				part = event.Part{
					Kind:    event.ResultPart,
					ID:      cmp.Or(f.ID, f.Name),
					Name:    f.Name,
					Text:    f.Response.Output + f.Response.Error,
					IsError: f.Response.Error != "",
				}
			case p.InlineData != nil:
				part, err = imagePart(p.InlineData.MimeType + ";base64," + p.InlineData.Data)
			case p.Text != nil && (*p.Text != "" || signed):
				part = textPart(*p.Text)
			default:
				err = errors.New("a part has no data")
			}
			if err != nil {
				return fmt.Errorf("contents[%d]: %w", i, err)
			}
			if signed {
				part.Signature = p.ThoughtSignature
			}
			parts = append(parts, part)
		}
		if role == event.User && unanswered != 0 {
			return fmt.Errorf("contents[%d]: there must be as many function responses as calls", i)
		}
		r.add(role, parts...)
	}
	return nil
}

func writeGemini(r Request, t Turn) (events, ending []string) {
	u := t.Usage
	chunk := func(part object, candidate object) string {
		candidate["content"] = object{"role": "model", "parts": []object{part}}
		return "data: " + encode(object{"candidates": []object{candidate}, "usageMetadata": object{
			"promptTokenCount":        u.Prompt(),
			"cachedContentTokenCount": u.CacheRead,
			"candidatesTokenCount":    u.Output,
		}}) + "\r\n\r\n"
	}
	for _, piece := range halves(t.Thinking) {
		events = append(events, chunk(object{"text": piece, "thought": true}, object{}))
	}
	for _, piece := range halves(t.Text) {
		events = append(events, chunk(object{"text": piece}, object{}))
	}
	signature := sign("gemini", r.Model)
	for _, c := range t.Calls {
		if json.Valid([]byte(c.Arguments)) { // a call that is cut off never arrives
			events = append(events, chunk(object{
				"thoughtSignature": signature,
				"functionCall":     object{"id": c.ID, "name": c.Name, "args": json.RawMessage(c.Arguments)},
			}, object{}))
			signature = ""
		}
	}
	return events, []string{chunk(object{"text": "", "thoughtSignature": signature}, object{"finishReason": t.stop("STOP", "STOP", "MAX_TOKENS")})}
}

func failGemini(code, message string) (body, event string) {
	fields := object{"error": object{"status": code, "message": message}}
	return encode([]object{fields}), data(fields)
}
