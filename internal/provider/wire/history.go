package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// Bounds on what a prompt counts for. No tokenizer makes more than one token of
// a byte, and the JSON around a message is longer than any chat template's.
const (
	bytesPerToken     = 4    // typically
	imageTokens       = 6000 // an image of 2,000 pixels a side
	likelyImageTokens = 2000
	preambleTokens    = 600 // what a provider adds to teach the use of tools
)

// A promptSize is a prompt's length in tokens, before the provider has counted it.
type promptSize struct{ most, likely int }

// encodeHistory encodes a conversation, reusing what earlier requests encoded, and estimates its length.
func (c *Client) encodeHistory(req *provider.Request) ([]Turn, promptSize) {
	size := preambleSize(req)
	turns := turnBuilder{
		turns:  make([]Turn, 0, len(req.Messages)),
		pieces: make([][]byte, 0, 2*len(req.Messages)),
		role:   event.User,
	}
	key := provider.EncodingKey{Model: c.Info.Name()}
	foreignIDs := map[string]bool{}

	for i, m := range req.Messages {
		fromThisModel := m.Origin == key.Model
		if m.Role == event.Assistant {
			// The choice also holds for the results that follow, so that their ids still match their calls'.
			key.Rename = 0
			if !fromThisModel && c.needsNewIDs(m, foreignIDs) {
				key.Rename = i + 1
			}
		}
		encoding := provider.Encoded(m, key)
		if encoding == nil {
			encoding = c.encode(m, key)
			m.Encoding().Store(encoding)
		}
		turns.add(m.Role, encoding)

		if fromThisModel && m.Tokens > 0 {
			// The provider has counted everything up to here.
			size = promptSize{most: m.Tokens, likely: m.Tokens}
		} else {
			size.most += encoding.Most
			size.likely += encoding.Likely
		}
	}
	turns.endTurn()
	return turns.turns, size
}

// preambleSize estimates the part of a prompt that comes before the messages.
func preambleSize(req *provider.Request) promptSize {
	length := len(req.System)
	for _, tool := range req.Tools {
		length += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return promptSize{most: length + preambleTokens, likely: length / bytesPerToken}
}

// A turnBuilder groups encoded messages into turns. Neighbouring messages with results share one turn, in which the
// results come first.
type turnBuilder struct {
	turns  []Turn
	pieces [][]byte // of all turns, to save allocations

	// The rest describes the open turn.
	role     event.Role
	start    int      // where it starts in pieces
	deferred [][]byte // what must wait until its last result is in
}

func (b *turnBuilder) add(role event.Role, encoding *provider.Encoding) {
	hasResults := len(encoding.Results) > 0
	if role != b.role || !hasResults {
		b.endTurn()
		b.role = role
	}
	if hasResults {
		b.pieces = append(b.pieces, encoding.Results)
	}
	if len(encoding.Rest) > 0 {
		b.deferred = append(b.deferred, encoding.Rest)
	}
}

func (b *turnBuilder) endTurn() {
	results := len(b.pieces) - b.start
	b.pieces = append(b.pieces, b.deferred...)
	b.deferred = b.deferred[:0]
	if len(b.pieces) > b.start {
		b.turns = append(b.turns, Turn{Role: b.role, Pieces: b.pieces[b.start:], Results: results})
	}
	b.start = len(b.pieces)
}

// needsNewIDs reports whether another model's call ids could be refused: some
// servers number calls afresh in each turn, or put punctuation in them.
func (c *Client) needsNewIDs(m *event.Message, seen map[string]bool) bool {
	needs := false
	for _, p := range m.Parts {
		if p.Kind != event.CallPart {
			continue
		}
		if c.ShortIDs || seen[p.ID] || !isPlainID(p.ID) {
			needs = true
		}
		seen[p.ID] = true
	}
	return needs
}

// isPlainID reports whether an id is short, and has only ASCII letters, digits, hyphens and underscores.
func isPlainID(id string) bool {
	const longest = 40 // Chat Completions' limit, the tightest
	if id == "" || len(id) > longest {
		return false
	}
	for _, r := range id {
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '_', r == '-':
		default:
			return false
		}
	}
	return true
}

// newID derives an id of nine letters and digits, which every provider takes.
func newID(id string, salt int) string {
	sum := sha256.Sum256(fmt.Append(nil, salt, " ", id))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}

// encode writes one message in the client's protocol, and estimates its length.
func (c *Client) encode(m *event.Message, key provider.EncodingKey) *provider.Encoding {
	parts := c.prepare(m, key)
	results, rest := c.Protocol.Encode(m.Role, parts)
	encoding := &provider.Encoding{For: key, Results: joinJSON(results), Rest: joinJSON(rest)}

	textBytes := len(encoding.Results) + len(encoding.Rest)
	images := 0
	for _, p := range parts {
		if p.Kind == event.ImagePart {
			textBytes -= base64.StdEncoding.EncodedLen(len(p.Data))
			images++
		}
	}
	encoding.Most = textBytes + images*imageTokens
	encoding.Likely = textBytes/bytesPerToken + images*likelyImageTokens
	return encoding
}

// joinJSON encodes values as a list without its brackets.
func joinJSON(values []any) []byte {
	if len(values) == 0 {
		return nil
	}
	list := JSON(values)
	return list[1 : len(list)-1]
}

// prepare makes a message's parts fit to send: all text is UTF-8, nothing of
// another model's is left, Native is JSON, arguments are an object, a result is
// not blank, and there are images only if the model reads them.
func (c *Client) prepare(m *event.Message, key provider.EncodingKey) []event.Part {
	if m.Origin != key.Model {
		m = m.Unbound()
	}
	parts := make([]event.Part, 0, len(m.Parts))
	for _, p := range m.Parts {
		p.Text = validUTF8(p.Text)
		p.Arguments = validUTF8(p.Arguments)
		p.Native = validUTF8(p.Native)
		if p.Native != "" && !json.Valid([]byte(p.Native)) {
			p.Native = ""
		}
		if key.Rename != 0 && p.ID != "" {
			p.ID = newID(p.ID, key.Rename)
		}

		blank := strings.TrimSpace(p.Text) == ""
		switch {
		case p.Kind == event.CallPart && !p.Complete():
			p.Arguments = "{}" // servers parse it again; the call's result says that it was cut off
		case p.Kind == event.ResultPart && blank:
			p.Text = "(no output)"
		case p.Kind == event.ImagePart && !c.Info.Images:
			p = event.Part{Kind: event.TextPart, Text: "(an image, which this model cannot see)"}
		case p.Kind == event.TextPart && blank && p.Signature == "":
			continue
		case p.Kind == event.OpaquePart && p.Native == "":
			continue
		}
		parts = append(parts, p)
	}
	return parts
}

// validUTF8 replaces each stray byte as encoding/json does, so that a message
// is sent the same before and after it has been through the record.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// DataURL writes an image as OpenAI's protocols take it.
func DataURL(image event.Part) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
