package eval

import (
	"strconv"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// shortText is the most bytes that a text can have without an allocation of its own.
const shortText = 64

// A wordPart is literal text or a splice.
type wordPart struct {
	operand
	arithmetic *intTerm // the quick way to its value; may be nil
}

func (c *compiler) wordParts(w *syntax.Word) (parts []wordPart) {
	for _, part := range w.Parts {
		if part.Expr == nil {
			if part.Text != "" {
				parts = append(parts, wordPart{operand: operand{known: value.String(part.Text)}})
			}
			continue
		}
		compiled := wordPart{operand: c.operand(part.Expr)}
		if _, ok := part.Expr.(*syntax.Operation); ok {
			compiled.arithmetic = c.intTerm(part.Expr, 0)
		}
		parts = append(parts, compiled)
	}
	return parts
}

// word compiles text with splices in it.
func (c *compiler) word(w *syntax.Word) code {
	at := c.site(w, "string")
	if w.Glob {
		return c.globWord(at, w)
	}
	parts := c.wordParts(w)
	return func(t *Thread) (value.Value, error) {
		var small [shortText]byte
		text := small[:0]
		for i := range parts {
			if term := parts[i].arithmetic; term != nil && !term.isLeaf() {
				if n, ok := term.compute(t.stack[t.base:]); ok {
					text = strconv.AppendInt(text, n, 10)
					continue
				}
			}
			v, err := parts[i].eval(t)
			if err != nil {
				return nil, err
			}
			if _, isText := v.(value.String); isText && len(parts) == 1 {
				return v, nil
			}
			text, err = t.AppendText(text, v)
			if err != nil {
				return nil, t.fail(at, err)
			}
			if len(text) >= largeValue {
				return t.finishLongWord(at, text, parts[i+1:])
			}
		}
		return t.newString(text), nil
	}
}

// AppendText appends the text form of v. It fails if that is too large, or if the call is stopped.
func (t *Thread) AppendText(text []byte, v value.Value) ([]byte, error) {
	switch v := v.(type) {
	case value.String:
		return append(text, v...), nil
	case value.Int:
		return strconv.AppendInt(text, int64(v), 10), nil
	}
	formatted, err := value.FormatPolling(t, v)
	return append(text, formatted...), err
}

// finishLongWord adds the remaining parts to a text that is long enough for the limits on memory to matter.
func (t *Thread) finishLongWord(at *site, text []byte, rest []wordPart) (value.Value, error) {
	outer := t.unfinishedText
	defer func() { t.unfinishedText = outer }()
	for len(rest) > 0 && len(text) <= value.MaxBytes {
		t.unfinishedText = outer + len(text)
		v, err := rest[0].eval(t)
		if err != nil {
			return nil, err
		}
		text, err = t.AppendText(text, v)
		if err != nil {
			return nil, t.fail(at, err)
		}
		rest = rest[1:]
	}
	if len(text) > value.MaxBytes {
		return nil, t.fail(at, value.ErrTooLarge)
	}
	var word value.Value = value.String(text)
	t.Follow(word)
	return word, nil
}

// newString keeps short texts side by side, to save an allocation for each.
func (t *Thread) newString(text []byte) value.Value {
	if len(text) > shortText {
		return value.String(text)
	}
	if t.shortTexts.Cap()-t.shortTexts.Len() < len(text) {
		t.shortTexts.Reset()
		t.shortTexts.Grow(8 * shortText)
	}
	start := t.shortTexts.Len()
	t.shortTexts.Write(text)
	return t.texts.Box(value.String(t.shortTexts.String()[start:]))
}
