package types

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

func (c *checker) operation(e *syntax.Operation) *node {
	switch e.Op {
	case "":
		return c.operand(e.Right)
	case "not", "&&", "||":
		for _, operand := range []syntax.Expr{e.Left, e.Right} {
			if operand != nil {
				c.condition(operand)
			}
		}
		return leaf(boolean)
	case "==", "!=":
		c.sameType(e, c.expr(e.Left), c.expr(e.Right), data, "both sides of `"+e.Op+"` must have one type")
		return leaf(boolean)
	case "<", ">", "<=", ">=":
		help := "both sides of `" + e.Op + "` must be numbers of one type, or Strings"
		c.sameType(e, c.operand(e.Left), c.operand(e.Right), ordered, help)
		return leaf(boolean)
	case "%":
		c.check(e.Left, leaf(integer))
		c.check(e.Right, leaf(integer))
		return leaf(integer)
	}
	left := c.fresh()
	if e.Left != nil {
		left = c.operand(e.Left)
	}
	right := c.operand(e.Right)
	keepWhole(e.Left, left, e.Right, right)
	keepWhole(e.Right, right, e.Left, left)
	const help = "the two sides of a `+` / `-` / `*` / `/` must have the same numeric type"
	if !c.sameType(e, left, right, number, help) {
		return c.fresh()
	}
	return left
}

// operand infers a side of an arithmetic or ordering operator, where a numeral is a number.
func (c *checker) operand(e syntax.Expr) *node {
	t := c.expr(e)
	if v := t.find(); v.shape == variable && v.kind.has(numeral) && !(v.kind | number).allowsNothing() {
		v.kind |= number
	}
	return t
}

// keepWhole makes e, of type t, an Int if it is a whole numeral. It does not if the other operand
// is decoded data, or is a Float that is not a numeral.
func keepWhole(e syntax.Expr, t *node, other syntax.Expr, otherType *node) {
	if _, isNumeral := e.(*syntax.Numeral); !isNumeral || !t.mayBe(integer) {
		return
	}
	_, otherIsNumeral := other.(*syntax.Numeral)
	otherMayBeInt := otherType.mayBe(integer) && !otherType.find().kind.has(decoded)
	if otherIsNumeral || otherMayBeInt {
		t.find().kind |= not(float)
	}
}

// sameType reports whether both sides of an operator have one type, of the kind k. If not, it reports the error.
func (c *checker) sameType(e *syntax.Operation, left, right *node, k kind, help string) bool {
	if d := c.expect(left, right, e); d != nil {
		d.WithHelp("%s", help)
		c.offerNumber(d, e.Left, left, right)
		c.offerNumber(d, e.Right, right, left)
		return false
	}
	d := c.expect(left, c.freshOf(k), e)
	if d != nil && left.is(text) && e.Op == "+" {
		d.WithHelp("`int` turns text into a number, and double quotes join text: \"$a$b\"")
	}
	return d == nil
}

// offerNumber adds a fix that turns one side of an operator, of type t, into the other side's type of number.
func (c *checker) offerNumber(d *diag.Diagnostic, side syntax.Expr, t, other *node) {
	if other.mayBe(integer) {
		c.offerConversion(d, side, t, leaf(integer))
		return
	}
	if !other.mayBe(float) || !t.mayBe(integer) {
		return
	}
	switch side := side.(type) {
	case *syntax.Numeral:
		d.WithFix(side.Span, side.Text+".0")
	case *syntax.Operation:
		d.WithFix(side.Span, "!{float $["+c.text(side)+"]}")
	default:
		d.WithFix(side.Where(), "!{float "+c.text(side)+"}")
	}
}

// condition checks a Bool, and explains the usual ways of getting one.
func (c *checker) condition(e syntax.Expr) {
	d := c.check(e, leaf(boolean))
	if d == nil {
		return
	}
	switch e := e.(type) {
	case *syntax.Run:
		if _, isName := e.Body.(*syntax.Apply); isName && c.text(e)[0] == '!' {
			d.WithHelp("`!` runs a block; negation is `$[not …]`")
		} else if e.Capture {
			inner := e.Body.Where()
			if seq, ok := e.Body.(*syntax.Seq); ok && len(seq.Stmts) > 0 {
				inner = syntax.Covering(seq.Stmts)
			}
			d.WithHelp("this is the command's output; `succeeds { … }` tells whether it succeeds").
				WithFix(e.Span, "!{succeeds { "+c.text(inner)+" }}")
		}
	case *syntax.Block:
		d.WithHelp("a block is a value; `!{ … }` runs it").WithFix(diag.At(e.Start, 0), "!")
	}
}
