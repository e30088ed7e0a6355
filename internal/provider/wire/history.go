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
	bytesPerToken  = 4    // typically
	imageTokens    = 6000 // an image of 2,000 pixels a side
	preambleTokens = 600  // what a provider adds to teach the use of tools
)

// A size is a prompt's length in tokens, before the provider has counted it.
type size struct{ most, likely int }

// history encodes a conversation, reusing what earlier requests encoded.
func (c *Client) history(req *provider.Request) ([]Turn, size) {
	fixed := len(req.System)
	for _, tool := range req.Tools {
		fixed += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	total := size{fixed + preambleTokens, fixed / bytesPerToken}

	turns := make([]Turn, 0, len(req.Messages))
	pieces := make([][]byte, 0, 2*len(req.Messages))
	var later [][]byte // what must wait until the turn's last result is in
	role, start := event.User, 0
	endTurn := func() {
		results := len(pieces) - start
		pieces, later = append(pieces, later...), later[:0]
		if len(pieces) > start {
			turns = append(turns, Turn{role, pieces[start:], results})
		}
		start = len(pieces)
	}

	key := provider.EncodingKey{Model: c.Info.Name()}
	foreignIDs := map[string]bool{}
	for i, m := range req.Messages {
		own := m.Origin == key.Model
		if m.Role == event.Assistant {
			key.Rename = 0
			if !own && c.needsNewIDs(m, foreignIDs) {
				key.Rename = i + 1
			}
		}
		e := provider.Encoded(m, key)
		if e == nil {
			e = c.encode(m, key)
			m.Encoding().Store(e)
		}
		if m.Role != role || len(e.Results) == 0 {
			endTurn()
			role = m.Role
		}
		if len(e.Results) > 0 {
			pieces = append(pieces, e.Results)
		}
		if len(e.Rest) > 0 {
			later = append(later, e.Rest)
		}
		if own && m.Tokens > 0 {
			total = size{m.Tokens, m.Tokens}
		} else {
			total = size{total.most + e.Most, total.likely + e.Likely}
		}
	}
	endTurn()
	return turns, total
}

// needsNewIDs reports whether another model's call ids could be refused: some
// servers number calls afresh in each turn, or put punctuation in them.
func (c *Client) needsNewIDs(m *event.Message, seen map[string]bool) bool {
	needs := false
	for _, p := range m.Parts {
		if p.Kind == event.CallPart {
			needs = needs || c.ShortIDs || seen[p.ID] || !isPlainID(p.ID)
			seen[p.ID] = true
		}
	}
	return needs
}

func isPlainID(id string) bool {
	const longest = 40 // Chat Completions' limit, the tightest
	return id != "" && len(id) <= longest && !strings.ContainsFunc(id, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// newID has nine letters and digits, which every provider takes.
func newID(id string, salt int) string {
	sum := sha256.Sum256(fmt.Append(nil, salt, " ", id))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}

func (c *Client) encode(m *event.Message, key provider.EncodingKey) *provider.Encoding {
	parts := c.prepare(m, key)
	results, rest := c.Protocol.Encode(m.Role, parts)
	e := &provider.Encoding{For: key, Results: joined(results), Rest: joined(rest)}
	text, images := len(e.Results)+len(e.Rest), 0
	for _, p := range parts {
		if p.Kind == event.ImagePart {
			text -= base64.StdEncoding.EncodedLen(len(p.Data))
			images++
		}
	}
	e.Most = text + images*imageTokens
	e.Likely = text/bytesPerToken + images*imageTokens/3
	return e
}

func joined(values []any) []byte {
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
		p.Text, p.Arguments = validUTF8(p.Text), validUTF8(p.Arguments)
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
		case p.Kind == event.TextPart && blank && p.Signature == "", p.Kind == event.OpaquePart && p.Native == "":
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
