package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// A chunk is one event of a stream.
type chunk struct {
	Error   json.RawMessage
	Object  string
	Choices []struct {
		Index        int
		FinishReason string `json:"finish_reason"`
		Error        json.RawMessage
		Delta        delta
	}
	Usage *usage
	Groq  struct{ Usage *usage } `json:"x_groq"`
}

type delta struct {
	Content            json.RawMessage // a string, or from Mistral a list of chunks
	Refusal, Reasoning string
	ReasoningContent   string                       `json:"reasoning_content"`
	Details            []map[string]json.RawMessage `json:"reasoning_details"`
	Calls              []callDelta                  `json:"tool_calls"`
}

type callDelta struct {
	Index    *int
	ID       string
	Extra    json.RawMessage `json:"extra_content"` // Gemini's signature
	Function struct {
		Name      string
		Arguments json.RawMessage // a piece of text, or from some servers the object itself
	}
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	CacheHits     int `json:"prompt_cache_hit_tokens"`
	Cost          float64
	PromptDetails struct {
		Cached  int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func (u *usage) count() event.Usage {
	read := max(u.PromptDetails.Cached, u.CacheHits)
	written := u.PromptDetails.Written
	return event.Usage{
		Input:      max(0, u.Prompt-read-written),
		CacheRead:  read,
		CacheWrite: written,
		// xAI leaves reasoning out of the completion, but not out of the total.
		Output:    max(u.Completion, u.Total-u.Prompt),
		Reasoning: u.CompletionDetails.Reasoning,
	}
}

// A decoder gathers the deltas of one reply. All its text becomes one part, and all its reasoning another.
type decoder struct {
	reply           *wire.Draft
	text, reasoning *wire.Block
	details         []*detail
	calls           map[int]*wire.Block // by index
	lastCall        *wire.Block
}

// Decode reads a reply.
func (p Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	d := decoder{reply: reply, calls: map[int]*wire.Block{}}
	for data, err := range wire.Events(stream) {
		if err != nil {
			return err
		}
		if string(data) == "[DONE]" {
			return d.finish()
		}
		var c chunk
		if err := wire.Unmarshal(data, &c); err != nil {
			return err
		}

		if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil {
			reply.Usage = u.count()
			if p.Broker {
				reply.Cost = u.Cost
			}
		}
		if wire.Present(c.Error) || c.Object == "error" {
			return wire.ParseFault(data)
		}
		for _, choice := range c.Choices {
			if wire.Present(choice.Error) {
				return wire.ParseFault(choice.Error)
			}
			d.read(&choice.Delta)
			reply.StopRaw = cmp.Or(choice.FinishReason, reply.StopRaw)
		}
	}
	if reply.StopRaw == "" {
		return wire.ErrCut
	}
	return d.finish() // some servers send no [DONE]
}

func (d *decoder) read(delta *delta) {
	if delta.ReasoningContent != "" {
		d.reasoningBlock(reasoningContent).Write(delta.ReasoningContent)
	} else if delta.Reasoning != "" {
		d.reasoningBlock(reasoningPlain).Write(delta.Reasoning)
	}
	for _, fields := range delta.Details {
		d.addDetail(fields)
	}
	if startsWith(delta.Content, '[') {
		d.readChunks(delta.Content)
	}
	d.writeText(stringValue(delta.Content) + delta.Refusal)
	for _, piece := range delta.Calls {
		d.addToCall(piece)
	}
}

// readChunks reads content that is a list, in which Mistral mixes reasoning and text.
func (d *decoder) readChunks(content json.RawMessage) {
	var chunks []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	json.Unmarshal(content, &chunks)
	for _, c := range chunks {
		for _, thinking := range c.Thinking {
			d.reasoningBlock(reasoningChunk).Write(thinking.Text)
		}
		d.writeText(c.Text)
	}
}

func startsWith(field json.RawMessage, first byte) bool { return len(field) > 0 && field[0] == first }

// stringValue returns a field's value if that is a string, and otherwise "".
func stringValue(field json.RawMessage) string {
	if len(field) <= len(`""`) || !startsWith(field, '"') {
		return ""
	}
	var text string
	json.Unmarshal(field, &text)
	return text
}

func (d *decoder) writeText(piece string) {
	if piece == "" {
		return
	}
	if d.text == nil {
		d.text = d.reply.Add(event.Part{Kind: event.TextPart})
	}
	d.text.Write(piece)
}

// reasoningBlock returns the reply's reasoning. The first use starts it, and notes the field that it came in.
func (d *decoder) reasoningBlock(field string) *wire.Block {
	if d.reasoning == nil {
		d.reasoning = d.reply.Add(event.Part{Kind: event.ReasoningPart, Name: field})
	}
	return d.reasoning
}

// addToCall finds the call that a piece belongs to. Servers leave out the index,
// give every call the same one, leave out the id, or repeat id and name.
func (d *decoder) addToCall(piece callDelta) {
	call := d.lastCall
	if piece.Index != nil {
		call = d.calls[*piece.Index]
	}
	id := strings.TrimSpace(piece.ID)
	name := piece.Function.Name
	arguments := stringValue(piece.Function.Arguments)
	if startsWith(piece.Function.Arguments, '{') {
		arguments = string(piece.Function.Arguments)
	}
	isEmpty := id == "" && name == "" && arguments == ""
	if call == nil && isEmpty {
		return
	}

	if call == nil || startsAnotherCall(call, id, name, arguments) {
		call = d.reply.Add(event.Part{Kind: event.CallPart})
	}
	d.lastCall = call
	if piece.Index != nil {
		d.calls[*piece.Index] = call
	}

	call.Identify(cmp.Or(call.ID, id), cmp.Or(call.Name, name))
	call.Write(arguments)
	if wire.Present(piece.Extra) {
		call.SetNative(string(piece.Extra))
	}
}

// startsAnotherCall reports whether a piece with this id, name and arguments cannot be part of the current call.
func startsAnotherCall(current *wire.Block, id, name, arguments string) bool {
	if id != "" && current.ID != "" && id != current.ID {
		return true
	}
	// A name after complete arguments starts a call, unless the piece only repeats the id and the name.
	isRepeat := id != "" && arguments == ""
	return name != "" && !isRepeat && isCompleteObject(current.Content())
}

func isCompleteObject(arguments string) bool {
	return strings.HasSuffix(strings.TrimSpace(arguments), "}") && json.Valid([]byte(arguments))
}

// A detail is one of OpenRouter's reasoning blocks. It arrives in pieces, and
// its signature is of the whole.
type detail struct {
	fields    map[string]json.RawMessage
	textField string // the field that arrives in pieces, or ""
	text      strings.Builder
}

// textFieldOf names the field that arrives in pieces for a type of detail, or returns "".
func textFieldOf(detailType string) string {
	switch detailType {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

// continuesWith reports whether a piece belongs to this detail. A signature ends a detail.
func (d *detail) continuesWith(textField string, fields map[string]json.RawMessage) bool {
	if textField == "" || textField != d.textField {
		return false
	}
	signed := stringValue(d.fields["signature"]) != ""
	return !signed && bytes.Equal(d.fields["index"], fields["index"])
}

func (d *decoder) addDetail(fields map[string]json.RawMessage) {
	d.reasoningBlock(reasoningPlain) // finish stores the details in it
	textField := textFieldOf(stringValue(fields["type"]))
	if len(d.details) == 0 || !d.details[len(d.details)-1].continuesWith(textField, fields) {
		d.details = append(d.details, &detail{fields: map[string]json.RawMessage{}, textField: textField})
		d.reply.Count(0)
	}

	last := d.details[len(d.details)-1]
	text := stringValue(fields[textField])
	last.text.WriteString(text)
	d.reply.Grow(len(text))
	for name, value := range fields {
		if !wire.Present(value) {
			continue
		}
		if last.fields[name] == nil {
			d.reply.Count(len(name))
		}
		d.reply.Grow(len(value) - len(last.fields[name]))
		last.fields[name] = value
	}
}

// finish stores the details of the reasoning, and translates the provider's reason for stopping.
func (d *decoder) finish() error {
	var details []any
	for _, detail := range d.details {
		if detail.textField != "" {
			detail.fields[detail.textField] = wire.JSON(detail.text.String())
		}
		details = append(details, detail.fields)
	}
	if details != nil {
		d.reasoning.Native = string(wire.JSON(details))
	}

	switch d.reply.StopRaw {
	case "length", "model_length":
		d.reply.Stop = event.FinishLength
	case "content_filter":
		d.reply.Stop = event.FinishRefused
	case "error", "insufficient_system_resource", "network_error":
		return &wire.Fault{Code: d.reply.StopRaw, Message: "the model gave up: " + d.reply.StopRaw, Temporary: true}
	}
	return nil
}
