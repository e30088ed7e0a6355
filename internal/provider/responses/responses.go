// Package responses speaks OpenAI's Responses protocol, statelessly: nothing is
// stored at the provider, and reasoning travels with the conversation, encrypted.
package responses

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is a wire.Protocol.
type Protocol struct {
	// Plan is a ChatGPT plan, which wants tools in a namespace and takes no caps.
	Plan bool
}

const namespace = "exarch"

func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }

// An item is one entry of a response's output.
type item struct {
	Type, ID, Phase, Name, Namespace, Arguments string
	CallID                                      string `json:"call_id"`
	Encrypted                                   string `json:"encrypted_content"`
	Summary, Content                            []struct{ Text, Refusal string }
}

// native is what a part keeps of its item, besides reasoning and opaque items, which are kept whole.
type native struct {
	ID        string `json:"id,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

func (p Protocol) Encode(role event.Role, parts []event.Part) (results, rest []any) {
	if role == event.Assistant {
		return nil, p.assistant(parts)
	}
	var content []any
	for _, part := range parts {
		switch part.Kind {
		case event.ResultPart:
			results = append(results, wire.Object{
				"type":    "function_call_output",
				"call_id": part.ID,
				"output":  part.Text,
			})
		case event.TextPart:
			content = append(content, wire.Object{"type": "input_text", "text": part.Text})
		case event.ImagePart:
			content = append(content, wire.Object{
				"type":      "input_image",
				"image_url": wire.DataURL(part),
				"detail":    "auto",
			})
		}
	}
	if content != nil {
		rest = []any{wire.Object{"type": "message", "role": "user", "content": content}}
	}
	return results, rest
}

// assistant replays items. The server looks an id up unless the reasoning that
// goes with it is there too, so they are sent together or not at all.
func (p Protocol) assistant(parts []event.Part) (items []any) {
	for len(parts) > 0 && parts[len(parts)-1].Kind == event.ReasoningPart {
		parts = parts[:len(parts)-1] // reasoning needs the item that followed it
	}
	isReasoning := func(p event.Part) bool { return p.Kind == event.ReasoningPart }
	linked := slices.ContainsFunc(parts, isReasoning) &&
		!slices.ContainsFunc(parts, func(p event.Part) bool { return isReasoning(p) && p.Native == "" })

	for _, part := range parts {
		var kept native
		wire.Unmarshal([]byte(part.Native), &kept)
		var fields wire.Object
		switch part.Kind {
		case event.ReasoningPart, event.OpaquePart:
			if linked {
				items = append(items, json.RawMessage(part.Native))
			}
			continue
		case event.CallPart:
			fields = wire.Object{
				"type":      "function_call",
				"call_id":   part.ID,
				"name":      part.Name,
				"arguments": part.Arguments,
			}
			if p.Plan {
				fields["namespace"] = cmp.Or(kept.Namespace, namespace)
			}
		default:
			fields = wire.Object{"type": "message", "role": "assistant", "content": part.Text}
			if kept.Phase != "" {
				fields["phase"] = kept.Phase
			}
			if linked && kept.ID != "" {
				fields["status"] = "completed"
				fields["content"] = []any{wire.Object{"type": "output_text", "text": part.Text, "annotations": []any{}}}
			}
		}
		if linked && kept.ID != "" {
			fields["id"] = kept.ID
		}
		items = append(items, fields)
	}
	return items
}

func (p Protocol) Write(body *wire.Body, call *wire.Call) string {
	fields := wire.Object{"model": call.Model.ID, "stream": true, "store": false}
	if call.System != "" {
		fields["instructions"] = call.System
	}
	if call.CacheKey != "" {
		fields["prompt_cache_key"] = call.CacheKey
	}
	if call.MaxTokens > 0 {
		fields["max_output_tokens"] = call.MaxTokens
	}
	if call.Model.Reasons || !call.Model.Listed {
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	if call.Model.Reasons {
		reasoning := wire.Object{"summary": "auto"}
		if word := call.EffortWord(); word != "" {
			reasoning["effort"] = word
		}
		fields["reasoning"] = reasoning
	}
	var tools []any
	for _, t := range call.Tools {
		// Strict would make every optional argument required.
		tools = append(tools, wire.Object{
			"type":        "function",
			"name":        t.Name,
			"description": t.Description,
			"parameters":  t.Schema,
			"strict":      false,
		})
	}
	if p.Plan && tools != nil {
		tools = []any{wire.Object{
			"type":        "namespace",
			"name":        namespace,
			"description": "The tools of exarch.",
			"tools":       tools,
		}}
	}
	if call.Search {
		tools = append(tools, wire.Object{"type": "web_search"})
		if !p.Plan {
			fields["max_tool_calls"] = wire.MaxSearches
		}
	}
	if tools != nil {
		fields["tools"] = tools
	}
	body.Open(fields, "input")
	for _, turn := range call.Turns {
		body.Add(turn.Pieces...)
	}
	body.Close()
	return "/responses"
}

type chunk struct {
	Type, Delta  string
	OutputIndex  *int   `json:"output_index"`
	ItemID       string `json:"item_id"`
	SummaryIndex int    `json:"summary_index"`
	Item, Error  json.RawMessage
	Response     struct {
		Status     string
		Error      json.RawMessage
		Output     []json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input        int `json:"input_tokens"`
			Output       int `json:"output_tokens"`
			InputDetails struct {
				Cached  int `json:"cached_tokens"`
				Written int `json:"cache_write_tokens"`
			} `json:"input_tokens_details"`
			OutputDetails struct {
				Reasoning int `json:"reasoning_tokens"`
			} `json:"output_tokens_details"`
		}
	}
}

// A decoder finds items by index, or by id from servers that send no index.
type decoder struct {
	reply    *wire.Draft
	items    map[any]*wire.Block
	searches int
}

func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	d := decoder{reply: reply, items: map[any]*wire.Block{}}
	for data, err := range wire.Events(stream) {
		if err != nil {
			return err
		}
		var e chunk
		if err := wire.Unmarshal(data, &e); err != nil {
			return err
		}
		if e.Type == "error" || wire.Present(e.Error) {
			reply.StopRaw = "failed"
			return wire.ParseFault(data)
		}
		switch name := strings.TrimPrefix(e.Type, "response."); name {
		case "output_item.added", "output_item.done":
			d.item(e.OutputIndex, e.Item, name == "output_item.done")
		case "output_text.delta", "refusal.delta", "function_call_arguments.delta", "reasoning_summary_text.delta", "reasoning_text.delta":
			if b := d.items[key(e.OutputIndex, e.ItemID)]; b != nil {
				b.Write(e.Delta)
			}
		case "reasoning_summary_part.added":
			if b := d.items[key(e.OutputIndex, e.ItemID)]; b != nil && e.SummaryIndex > 0 {
				b.Write(summaryBreak)
			}
		case "completed", "done", "incomplete", "failed":
			return d.finish(&e, name)
		}
	}
	return wire.ErrCut
}

const summaryBreak = "\n\n"

func key(index *int, id string) any {
	if index != nil {
		return *index
	}
	return id
}

// item reads an item as it starts or ends. Only the end has the blob that may be sent back.
func (d *decoder) item(index *int, raw json.RawMessage, done bool) {
	var it item
	wire.Unmarshal(raw, &it)
	at := key(index, cmp.Or(it.ID, it.CallID))
	b := d.items[at]
	if b == nil {
		kind := map[string]event.PartKind{
			"message":       event.TextPart,
			"reasoning":     event.ReasoningPart,
			"function_call": event.CallPart,
		}[it.Type]
		b = d.reply.Add(event.Part{Kind: cmp.Or(kind, event.OpaquePart)})
		d.items[at] = b
	}
	if b.Kind == event.CallPart {
		b.ID, b.Name = cmp.Or(it.CallID, b.ID), cmp.Or(it.Name, b.Name)
	}
	if !done {
		return
	}
	var summary, content []string
	for _, s := range it.Summary {
		summary = append(summary, s.Text)
	}
	for _, c := range it.Content {
		content = append(content, c.Text+c.Refusal)
	}
	b.Set(cmp.Or(it.Arguments, strings.Join(summary, summaryBreak), strings.Join(content, ""), b.Content()))
	switch {
	case b.Kind == event.TextPart || b.Kind == event.CallPart:
		b.Native = string(wire.JSON(native{it.ID, it.Phase, it.Namespace}))
	case b.Kind == event.OpaquePart || it.Encrypted != "":
		b.Native = string(raw)
	}
	if it.Type == "web_search_call" {
		d.searches++
	}
}

func (d *decoder) finish(e *chunk, name string) error {
	r, u := &e.Response, &e.Response.Usage
	if len(d.items) == 0 { // the items themselves come first: this list can be empty
		for i, raw := range r.Output {
			d.item(&i, raw, true)
		}
	}
	read, written := u.InputDetails.Cached, u.InputDetails.Written
	d.reply.Usage = event.Usage{Input: max(0, u.Input-read-written), CacheRead: read, CacheWrite: written,
		Output: u.Output, Reasoning: u.OutputDetails.Reasoning, Searches: d.searches}
	d.reply.StopRaw = cmp.Or(r.Incomplete.Reason, r.Status, name)
	switch {
	case wire.Present(r.Error):
		return wire.ParseFault(r.Error)
	case name == "failed":
		return &wire.Fault{Code: name, Message: "the response failed, and the server gave no reason"}
	case r.Incomplete.Reason == "content_filter":
		d.reply.Stop = event.FinishRefused
	case name == "incomplete" || r.Status == "incomplete":
		d.reply.Stop = event.FinishLength
	}
	return nil
}
