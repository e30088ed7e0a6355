package chat

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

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
	read, written := max(u.PromptDetails.Cached, u.CacheHits), u.PromptDetails.Written
	return event.Usage{
		Input:      max(0, u.Prompt-read-written),
		CacheRead:  read,
		CacheWrite: written,
		// xAI leaves reasoning out of the completion, but not out of the total.
		Output:    max(u.Completion, u.Total-u.Prompt),
		Reasoning: u.CompletionDetails.Reasoning,
	}
}

type decoder struct {
	reply           *wire.Draft
	text, reasoning *wire.Block
	details         []*detail
	calls           map[int]*wire.Block
	lastCall        *wire.Block
}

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
		d.thought(reasoningContent).Write(delta.ReasoningContent)
	} else if delta.Reasoning != "" {
		d.thought(reasoningPlain).Write(delta.Reasoning)
	}
	for _, fields := range delta.Details {
		d.addDetail(fields)
	}
	var chunks []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	if len(delta.Content) > 0 && delta.Content[0] == '[' {
		json.Unmarshal(delta.Content, &chunks)
	}
	for _, c := range chunks {
		for _, t := range c.Thinking {
			d.thought(reasoningChunk).Write(t.Text)
		}
		d.write(c.Text)
	}
	d.write(text(delta.Content) + delta.Refusal)
	for _, c := range delta.Calls {
		d.addToCall(c)
	}
}

// text is a field's value if that is a string.
func text(field json.RawMessage) (s string) {
	if len(field) > 2 && field[0] == '"' {
		json.Unmarshal(field, &s)
	}
	return s
}

func (d *decoder) write(piece string) {
	if piece == "" {
		return
	}
	if d.text == nil {
		d.text = d.reply.Add(event.Part{Kind: event.TextPart})
	}
	d.text.Write(piece)
}

func (d *decoder) thought(field string) *wire.Block {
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
	arguments := text(piece.Function.Arguments)
	if raw := piece.Function.Arguments; len(raw) > 0 && raw[0] == '{' {
		arguments = string(raw)
	}
	if call == nil && id == "" && name == "" && arguments == "" {
		return
	}
	if call == nil || id != "" && call.ID != "" && id != call.ID ||
		name != "" && (id == "" || arguments != "") && isWhole(call.Content()) {
		call = d.reply.Add(event.Part{Kind: event.CallPart})
	}
	d.lastCall = call
	if piece.Index != nil {
		d.calls[*piece.Index] = call
	}
	call.ID, call.Name = cmp.Or(call.ID, id), cmp.Or(call.Name, name)
	call.Write(arguments)
	if wire.Present(piece.Extra) {
		call.Native = string(piece.Extra)
	}
}

func isWhole(arguments string) bool {
	return strings.HasSuffix(strings.TrimSpace(arguments), "}") && json.Valid([]byte(arguments))
}

// A detail is one of OpenRouter's reasoning blocks. It arrives in pieces, and
// its signature is of the whole.
type detail struct {
	fields map[string]json.RawMessage
	key    string // the field that streams
	text   strings.Builder
}

func (d *decoder) addDetail(fields map[string]json.RawMessage) {
	d.thought(reasoningPlain)
	key := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[text(fields["type"])]
	n := len(d.details)
	if n == 0 || key == "" || d.details[n-1].key != key || text(d.details[n-1].fields["signature"]) != "" ||
		string(d.details[n-1].fields["index"]) != string(fields["index"]) {
		d.details = append(d.details, &detail{fields: map[string]json.RawMessage{}, key: key})
	}
	last := d.details[len(d.details)-1]
	last.text.WriteString(text(fields[key]))
	for name, value := range fields {
		if wire.Present(value) {
			last.fields[name] = value
		}
	}
}

func (d *decoder) finish() error {
	var details []any
	for _, detail := range d.details {
		if detail.key != "" {
			detail.fields[detail.key] = wire.JSON(detail.text.String())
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
		return &wire.Fault{Code: d.reply.StopRaw, Message: "the model gave up: " + d.reply.StopRaw, Passing: true}
	}
	return nil
}
