package responses

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// A chunk has the fields of every event in a stream.
type chunk struct {
	Type, Delta  string
	OutputIndex  *int   `json:"output_index"`
	ItemID       string `json:"item_id"`
	SummaryIndex int    `json:"summary_index"`
	Item, Error  json.RawMessage
	Response     response
}

// A response is the summary that the terminal event carries.
type response struct {
	Status     string
	Error      json.RawMessage
	Output     []json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      usage
}

type usage struct {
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

func (u *usage) count(searches int) event.Usage {
	return event.Usage{
		Input:      max(0, u.Input-u.InputDetails.Cached-u.InputDetails.Written),
		CacheRead:  u.InputDetails.Cached,
		CacheWrite: u.InputDetails.Written,
		Output:     u.Output,
		Reasoning:  u.OutputDetails.Reasoning,
		Searches:   searches,
	}
}

// An outputItem is one entry of a response's output.
type outputItem struct {
	Type, ID, Phase, Name, Namespace, Arguments string

	CallID           string `json:"call_id"`
	Encrypted        string `json:"encrypted_content"`
	Summary, Content []struct{ Text, Refusal string }
}

func (item *outputItem) kind() event.PartKind {
	switch item.Type {
	case "message":
		return event.TextPart
	case "reasoning":
		return event.ReasoningPart
	case "function_call":
		return event.CallPart
	}
	return event.OpaquePart
}

// summaryBreak stands between the parts of a summary of reasoning.
const summaryBreak = "\n\n"

// text returns a call's arguments, the summary of reasoning, or a message's content.
func (item *outputItem) text() string {
	var summary, content []string
	for _, part := range item.Summary {
		summary = append(summary, part.Text)
	}
	for _, part := range item.Content {
		content = append(content, part.Text+part.Refusal)
	}
	return cmp.Or(item.Arguments, strings.Join(summary, summaryBreak), strings.Join(content, ""))
}

// A decoder gathers the items of one reply.
type decoder struct {
	reply    *wire.Draft
	blocks   map[any]*wire.Block // by itemKey
	searches int
}

// itemKey identifies an item by its index, or by its id if the server sends no index.
func itemKey(index *int, id string) any {
	if index != nil {
		return *index
	}
	return id
}

// Decode reads a reply.
func (Protocol) Decode(stream io.Reader, reply *wire.Draft) error {
	d := decoder{reply: reply, blocks: map[any]*wire.Block{}}
	for sent, err := range wire.Chunks[chunk](stream) {
		if err != nil {
			return err
		}
		c := &sent.Value
		if c.Type == "error" || wire.Present(c.Error) {
			reply.StopRaw = "failed"
			return wire.ParseFault(sent.Data)
		}

		switch name := strings.TrimPrefix(c.Type, "response."); name {
		case "output_item.added":
			d.openItem(c.OutputIndex, c.Item)
		case "output_item.done":
			d.closeItem(c.OutputIndex, c.Item)
		case "output_text.delta", "refusal.delta", "function_call_arguments.delta",
			"reasoning_summary_text.delta", "reasoning_text.delta":
			d.write(c, c.Delta)
		case "reasoning_summary_part.added":
			if c.SummaryIndex > 0 {
				d.write(c, summaryBreak)
			}
		case "completed", "done", "incomplete", "failed":
			return d.finish(&c.Response, name)
		}
	}
	return wire.ErrCut
}

// write appends to the item that a chunk names, if that has been opened.
func (d *decoder) write(c *chunk, piece string) {
	if block := d.blocks[itemKey(c.OutputIndex, c.ItemID)]; block != nil {
		block.Write(piece)
	}
}

// openItem parses an item and returns its block, which it adds to the reply if the item is new.
func (d *decoder) openItem(index *int, raw json.RawMessage) (*outputItem, *wire.Block) {
	item := &outputItem{}
	wire.Unmarshal(raw, item)
	key := itemKey(index, cmp.Or(item.ID, item.CallID))
	block := d.blocks[key]
	if block == nil {
		block = d.reply.Add(event.Part{Kind: item.kind()})
		d.blocks[key] = block
	}
	if block.Kind == event.CallPart {
		block.Identify(cmp.Or(item.CallID, block.ID), cmp.Or(item.Name, block.Name))
	}
	return item, block
}

// closeItem reads an item's final form. Only that has the encrypted reasoning that may be sent back.
func (d *decoder) closeItem(index *int, raw json.RawMessage) {
	item, block := d.openItem(index, raw)
	if text := item.text(); text != "" {
		block.Set(text)
	}

	switch {
	case block.Kind == event.TextPart || block.Kind == event.CallPart:
		label := itemLabel{ID: item.ID, Phase: item.Phase, Namespace: item.Namespace}
		block.SetNative(string(wire.JSON(label)))
	case block.Kind == event.OpaquePart || item.Encrypted != "":
		block.SetNative(string(raw))
	}
	if item.Type == "web_search_call" {
		d.searches++
	}
}

// finish reads the terminal event, which has the given name.
func (d *decoder) finish(r *response, name string) error {
	// The event's own list of items can be empty, so it is used only if none was streamed.
	if len(d.blocks) == 0 {
		for i, raw := range r.Output {
			d.closeItem(&i, raw)
		}
	}
	d.reply.Usage = r.Usage.count(d.searches)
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
