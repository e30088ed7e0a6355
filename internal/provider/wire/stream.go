package wire

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// maxStream bounds one reply, and so one event. The longest real ones are some tens of megabytes.
const maxStream = 256 << 20

// ErrCut is a stream that ended before its terminal event.
var ErrCut = errors.New("the reply was cut off")

// Lines yields the lines of a stream without their endings. They are valid until the next.
func Lines(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, maxStream)
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			if !yield(line, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Events yields the data of server-sent events. Every protocol repeats an
// event's name in its data, so names are skipped. A body that is no event
// stream at all is a *Fault made from its text.
func Events(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var data, stray []byte
		for line, err := range Lines(stream) {
			if err != nil {
				yield(nil, err)
				return
			}
			switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
			case "data":
				data = append(append(data, value...), '\n')
			case "event", "id", "retry":
			case "":
				if len(line) == 0 && len(data) > 0 {
					if !yield(bytes.TrimSpace(data), nil) {
						return
					}
					data = data[:0]
				}
			default:
				if len(stray) < maxErrorBody {
					stray = append(append(stray, line...), '\n')
				}
			}
		}
		if len(data) > 0 && !yield(bytes.TrimSpace(data), nil) {
			return
		}
		// Less than a field's name is only the stump of a line.
		if len(stray) > len("event\n") {
			yield(nil, NotAStream(stray))
		}
	}
}

// Unmarshal reads an event. Data that is no object, and fields whose type is not
// the one expected, belong to events that are not known here and are skipped.
func Unmarshal(data []byte, event any) error {
	if len(data) == 0 || data[0] != '{' {
		return nil
	}
	if _, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(data, event)); malformed {
		return ErrCut
	}
	return nil
}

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
}

// A Block is a part being decoded.
type Block struct {
	event.Part
	content strings.Builder
	draft   *Draft
}

// Add starts a part.
func (d *Draft) Add(part event.Part) *Block {
	b := &Block{Part: part, draft: d}
	d.blocks = append(d.blocks, b)
	return b
}

// Continue returns the last part if it is of this kind and not yet signed, and otherwise starts one.
func (d *Draft) Continue(kind event.PartKind) *Block {
	if n := len(d.blocks); n > 0 && d.blocks[n-1].Kind == kind && d.blocks[n-1].Signature == "" {
		return d.blocks[n-1]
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
	if observe := b.draft.observe; observe != nil && b.Kind == event.TextPart {
		observe(provider.Event{Kind: provider.Wrote, Text: piece})
	} else if observe != nil && b.Kind == event.ReasoningPart {
		observe(provider.Event{Kind: provider.Thought, Text: piece})
	}
}

// Content is what has been written.
func (b *Block) Content() string { return b.content.String() }

// Set gives the part its whole content, of which some may have been written.
func (b *Block) Set(whole string) {
	if rest, ok := strings.CutPrefix(whole, b.Content()); ok {
		b.Write(rest)
		return
	}
	b.content.Reset()
	b.content.WriteString(whole)
}

// inventedID starts the id of a call that came without one.
const inventedID = "exarch_"

// IsInvented reports whether a call's id is ours and not the provider's.
func IsInvented(id string) bool { return strings.HasPrefix(id, inventedID) }

// Reply is what has been decoded so far.
func (d *Draft) Reply() *provider.Reply {
	r := &provider.Reply{
		Message: &event.Message{Role: event.Assistant},
		Stop:    d.Stop,
		StopRaw: d.StopRaw,
		Usage:   d.Usage,
	}
	ids := map[string]bool{}
	for i, b := range d.blocks {
		p := b.Part
		switch p.Kind {
		case event.CallPart:
			if p.ID == "" || ids[p.ID] {
				p.ID = inventedID + rand.Text()[:16]
			}
			ids[p.ID] = true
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
		r.Message.Parts = append(r.Message.Parts, p)
	}
	if r.Stop == "" {
		r.Stop = event.FinishEnd
		if len(ids) > 0 {
			r.Stop = event.FinishCalls
		}
	}
	return r
}
