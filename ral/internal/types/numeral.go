package types

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// numeral gives a numeral a variable that its uses narrow, and settles its value at the end.
func (c *checker) numeral(e *syntax.Numeral) *node {
	parsed := value.ParseNumeral(e.Text)
	t := &node{kind: ordered | whole}
	if _, isFloat := parsed.(value.Float); isFloat {
		t.kind = ordered | fraction | not(integer)
	}
	if value.Text(parsed) != e.Text {
		t.kind |= respelled
	}
	c.numerals = append(c.numerals, c.inSource(func() {
		c.settleNumeral(e, t.find())
		switch t.find().shape {
		case text:
			e.Value = value.String(e.Text)
		case float:
			e.Value = value.AsFloat(parsed)
		default:
			e.Value = parsed
		}
	}))
	return t
}

// settleNumeral decides the type t of a numeral, if its uses have not. It prefers Int, then Float, but keeps
// one such as 08 as text, since a number would lose its spelling.
func (c *checker) settleNumeral(e *syntax.Numeral, t *node) {
	if t.shape != variable {
		return
	}
	mayBeNumber := t.kind.allows(integer) || t.kind.allows(float)
	switch {
	case !mayBeNumber:
		if t.kind.includes(whole | fraction) {
			c.errorf(e, diag.CodeMismatch, "couldn't match type Integer with type Float").
				WithHelp("write each of these numbers with a point, or none")
		}
		t.link = leaf(text)
	case t.kind.has(respelled) && t.kind.allows(text):
		if t.kind.has(exact) {
			asNumber := value.Text(value.ParseNumeral(e.Text))
			if asNumber == e.Text {
				return // another numeral of this type is the respelled one, and will report it
			}
			c.errorf(e, diag.CodeMismatch, "is `%s` text or a number? It changes the result", e.Text).
				WithHelp("write `'%s'` for the text, or `%s` for the number", e.Text, asNumber).
				WithFix(e.Span, "'"+e.Text+"'")
		}
		t.link = leaf(text)
	case !t.kind.allows(integer):
		t.link = leaf(float)
	case t.kind.has(decoded): // the data decides which number
		t.kind &^= numeral | noShape
		t.kind |= number
	default:
		t.link = leaf(integer)
	}
}
