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
		t.kind = ordered | fraction | 1<<integer
	}
	if value.Text(parsed) != e.Text {
		t.kind |= odd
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

func (c *checker) settleNumeral(e *syntax.Numeral, t *node) {
	if t.shape != variable {
		return
	}
	isNumber := t.kind.allows(integer) || t.kind.allows(float)
	switch {
	case !isNumber || t.kind&odd != 0 && t.kind.allows(text):
		if !isNumber && t.kind&numeral == numeral {
			c.errorf(e, diag.CodeMismatch, "couldn't match type Integer with type Float").WithHelp("write each of these numbers with a point, or none")
		} else if isNumber && t.kind&exact != 0 {
			if value.Text(value.ParseNumeral(e.Text)) == e.Text {
				return // the odd one among them reports it
			}
			c.errorf(e, diag.CodeMismatch, "is `%s` text or a number? It changes the result", e.Text).
				WithHelp("write `'%s'` for the text, or `%s` for the number", e.Text, value.Text(value.ParseNumeral(e.Text))).WithFix(e.Span, "'"+e.Text+"'")
		}
		t.link = leaf(text)
	case !t.kind.allows(integer):
		t.link = leaf(float)
	case t.kind&decoded != 0: // the data decides which number
		t.kind = t.kind&^(numeral|anyShape) | number
	default:
		t.link = leaf(integer)
	}
}
