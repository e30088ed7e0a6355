package wire

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// A Draft is a reply being decoded.
type Draft struct {
	// Stop may be left unset for an ordinary end, with or without calls.
	Stop    event.Finish
	StopRaw string
	Usage   event.Usage
	// Cost is what the provider says that it charged, in dollars, or 0.
	Cost float64

	blocks   []*Block
	observe  func(provider.Event)
	streamed int // bytes of output
	kept     int // bytes that count towards maxReply
}

// Grow counts bytes that a decoder keeps for itself towards the limit on a reply. A Block counts its own.
func (d *Draft) Grow(size int) { d.kept += size }

// Count is Grow for a new entry in one of the decoder's lists.
func (d *Draft) Count(size int) { d.Grow(entrySize + size) }

// A Block is a part being decoded.
type Block struct {
	event.Part
	content strings.Builder
	draft   *Draft
}

// Add starts a part.
func (d *Draft) Add(part event.Part) *Block {
	d.Count(len(part.ID) + len(part.Name) + len(part.Signature) + len(part.Native))
	b := &Block{Part: part, draft: d}
	d.blocks = append(d.blocks, b)
	return b
}

// AddWholeCall adds a call that arrived in one piece. Missing arguments are an empty object.
func (d *Draft) AddWholeCall(id, name string, arguments json.RawMessage) *Block {
	call := d.Add(event.Part{Kind: event.CallPart, ID: id, Name: name})
	if Present(arguments) {
		call.Write(string(arguments))
	} else {
		call.Write("{}")
	}
	return call
}

// Continue returns the last part if it is of this kind and not yet signed, and otherwise starts one.
func (d *Draft) Continue(kind event.PartKind) *Block {
	if len(d.blocks) > 0 {
		last := d.blocks[len(d.blocks)-1]
		if last.Kind == kind && last.Signature == "" {
			return last
		}
	}
	return d.Add(event.Part{Kind: kind})
}

// Write appends to a part's text, or to a call's arguments.
func (b *Block) Write(piece string) {
	if piece == "" {
		return
	}
	b.content.WriteString(piece)
	b.draft.streamed += len(piece)
	b.draft.Grow(len(piece))

	observe := b.draft.observe
	if observe == nil {
		return
	}
	switch b.Kind {
	case event.TextPart:
		observe(provider.Event{Kind: provider.Wrote, Text: piece})
	case event.ReasoningPart:
		observe(provider.Event{Kind: provider.Thought, Text: piece})
	case event.CallPart:
		observe(provider.Event{Kind: provider.WroteCall, Text: piece})
	}
}

// Content returns what has been written.
func (b *Block) Content() string { return b.content.String() }

// Set gives the part its whole content, of which some may have been written.
func (b *Block) Set(whole string) {
	if rest, ok := strings.CutPrefix(whole, b.Content()); ok {
		b.Write(rest)
		return
	}
	b.draft.Grow(len(whole) - b.content.Len())
	b.content.Reset()
	b.content.WriteString(whole)
}

// Identify gives a call its id and name.
func (b *Block) Identify(id, name string) {
	b.draft.Grow(len(id) + len(name) - len(b.ID) - len(b.Name))
	b.ID = id
	b.Name = name
}

// SetNative gives the part what must go back with it in later requests.
func (b *Block) SetNative(native string) {
	b.draft.Grow(len(native) - len(b.Native))
	b.Native = native
}

// inventedPrefix starts the id of a call that came without one.
const inventedPrefix = "exarch_"

// IsInvented reports whether a call's id is ours and not the provider's.
func IsInvented(id string) bool { return strings.HasPrefix(id, inventedPrefix) }

// Reply returns what has been decoded so far.
func (d *Draft) Reply() *provider.Reply {
	reply := &provider.Reply{
		Message: &event.Message{Role: event.Assistant},
		Stop:    d.Stop,
		StopRaw: d.StopRaw,
		Usage:   d.Usage,
	}
	callIDs := map[string]bool{}
	for i, b := range d.blocks {
		p := b.Part
		switch p.Kind {
		case event.CallPart:
			if p.ID == "" || callIDs[p.ID] {
				p.ID = inventedPrefix + rand.Text()[:16]
			}
			callIDs[p.ID] = true
			// No arguments is an empty object, unless the reply ran out just here.
			cut := d.Stop == event.FinishLength && i == len(d.blocks)-1
			p.Arguments = b.Content()
			if strings.TrimSpace(p.Arguments) == "" && !cut {
				p.Arguments = "{}"
			}
		case event.TextPart, event.ReasoningPart:
			p.Text = b.Content()
			if p.Text == "" && p.Signature == "" && p.Native == "" {
				continue
			}
		}
		reply.Message.Parts = append(reply.Message.Parts, p)
	}

	if reply.Stop == "" {
		reply.Stop = event.FinishEnd
		if len(callIDs) > 0 {
			reply.Stop = event.FinishCalls
		}
	}
	return reply
}
