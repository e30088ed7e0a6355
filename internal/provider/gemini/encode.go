package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// noSignature stands in for the signature that a turn's first call must have, when another model made the call.
const noSignature = "skip_thought_signature_validator"

// Encode turns each part of a message into a part of the protocol's.
func (Protocol) Encode(_ event.Role, parts []event.Part) (results, rest []any) {
	isFirstCall := true
	for _, part := range parts {
		if part.Kind == event.CallPart && isFirstCall {
			part.Signature = cmp.Or(part.Signature, noSignature)
			isFirstCall = false
		}
		switch {
		case part.Kind == event.ResultPart:
			results = append(results, encodeResult(part))
		case part.Kind == event.OpaquePart:
			rest = append(rest, json.RawMessage(part.Native))
		case part.Kind == event.ReasoningPart && part.Signature == "":
		// It is only a summary for the user, and is not sent back.
		default:
			rest = append(rest, encodePart(part))
		}
	}
	return results, rest
}

// functionFields returns the fields that a call and its result share.
func functionFields(part event.Part) wire.Object {
	function := wire.Object{"name": part.Name}
	if !wire.IsInvented(part.ID) {
		function["id"] = part.ID
	}
	return function
}

func encodeResult(result event.Part) wire.Object {
	field := "output"
	if result.IsError {
		field = "error"
	}
	function := functionFields(result)
	function["response"] = wire.Object{field: result.Text}
	return wire.Object{"functionResponse": function}
}

func encodePart(part event.Part) wire.Object {
	var encoded wire.Object
	switch part.Kind {
	case event.CallPart:
		function := functionFields(part)
		function["args"] = json.RawMessage(part.Arguments)
		encoded = wire.Object{"functionCall": function}
	case event.ImagePart:
		encoded = wire.Object{"inlineData": wire.Object{"mimeType": part.MediaType, "data": part.Data}}
	case event.ReasoningPart:
		encoded = wire.Object{"text": part.Text, "thought": true}
	default:
		encoded = wire.Object{"text": part.Text}
	}
	if part.Signature != "" {
		encoded["thoughtSignature"] = part.Signature
	}
	return encoded
}

// Write makes the body of a request, and returns its path.
func (Protocol) Write(body *wire.Body, call *wire.Call) string {
	config := wire.Object{}
	if call.MaxTokens > 0 {
		config["maxOutputTokens"] = call.MaxTokens
	}
	setThinking(config, call)

	fields := wire.Object{"generationConfig": config}
	if call.System != "" {
		fields["systemInstruction"] = wire.Object{"parts": []any{wire.Object{"text": call.System}}}
	}
	setTools(fields, call)

	body.Open(fields, "contents")
	for _, turn := range call.Turns {
		// Results have a turn to themselves.
		writeTurn(body, turn.Role, turn.Pieces[:turn.Results])
		writeTurn(body, turn.Role, turn.Pieces[turn.Results:])
	}
	body.Close()
	return "/models/" + strings.TrimPrefix(call.Model.ID, "models/") + ":streamGenerateContent?alt=sse"
}

func setTools(fields wire.Object, call *wire.Call) {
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
}

// Every model that takes a thinking budget takes one in this range.
const (
	leastBudget = 512
	mostBudget  = 24576
)

func setThinking(config wire.Object, call *wire.Call) {
	if !call.Model.Reasons {
		return
	}
	thinking := wire.Object{"includeThoughts": true}
	word := call.EffortWord()
	switch {
	case word == "none":
		thinking["thinkingLevel"] = "MINIMAL"
	case word != "":
		thinking["thinkingLevel"] = strings.ToUpper(word)
	case call.Effort != provider.EffortAuto:
		thinking["thinkingBudget"] = min(max(call.ThinkingBudget(), leastBudget), mostBudget)
	}
	config["thinkingConfig"] = thinking
}

var (
	userStart  = []byte(`{"role":"user","parts":[`)
	modelStart = []byte(`{"role":"model","parts":[`)
)

func writeTurn(body *wire.Body, role event.Role, pieces [][]byte) {
	if len(pieces) == 0 {
		return
	}
	if role == event.Assistant {
		body.OpenWith(modelStart)
	} else {
		body.OpenWith(userStart)
	}
	body.Add(pieces...)
	body.Close()
}
