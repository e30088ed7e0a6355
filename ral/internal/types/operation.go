package types

import (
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
		c.sameType(e, c.operand(e.Left), c.operand(e.Right), ordered, "both sides of `"+e.Op+"` must be numbers of one type, or Strings")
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
	if !c.sameType(e, left, right, number, "the two sides of a `+` / `-` / `*` / `/` must have the same numeric type") {
		return c.fresh()
	}
	return left
}

// operand infers a side of an arithmetic or ordering operator, where a numeral is a number.
func (c *checker) operand(e syntax.Expr) *node {
	t := c.expr(e)
	if v := t.find(); v.shape == variable && v.kind&numeral != 0 && (v.kind|number)&anyShape != anyShape {
		v.kind |= number
	}
	return t
}

// keepWhole makes a whole numeral an Int, unless it is combined with decoded data, or with a Float that is not a numeral.
func keepWhole(e syntax.Expr, t *node, other syntax.Expr, otherType *node) {
	_, isNumeral := e.(*syntax.Numeral)
	_, otherIsNumeral := other.(*syntax.Numeral)
	if isNumeral && t.mayBe(integer) && (otherIsNumeral || otherType.mayBe(integer) && otherType.find().kind&decoded == 0) {
		t.find().kind |= 1 << float
	}
}

func (c *checker) sameType(e *syntax.Operation, left, right *node, k kind, help string) bool {
	d := c.expect(left, right, e)
	if d == nil {
		d = c.expect(left, c.freshOf(k), e)
		if d != nil && left.is(text) && e.Op == "+" {
			d.WithHelp("`int` turns text into a number, and double quotes join text: \"$a$b\"")
		}
		return d == nil
	}
	d.WithHelp("%s", help)
	for _, side := range []struct {
		e         syntax.Expr
		of, other *node
	}{{e.Left, left, right}, {e.Right, right, left}} {
		if side.other.mayBe(integer) {
			c.offerConversion(d, side.e, side.of, leaf(integer))
		} else if side.other.mayBe(float) && side.of.mayBe(integer) {
			d.WithFix(side.e.Where(), "!{float $["+c.text(side.e)+"]}")
			if n, ok := side.e.(*syntax.Numeral); ok {
				d.WithFix(n.Span, n.Text+".0")
			} else if _, ok := side.e.(*syntax.Operation); !ok {
				d.WithFix(side.e.Where(), "!{float "+c.text(side.e)+"}")
			}
		}
	}
	return false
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
				inner = seq.Stmts[0].Where().To(seq.Stmts[len(seq.Stmts)-1].Where())
			}
			d.WithHelp("this is the command's output; `succeeds { … }` tells whether it succeeds").WithFix(e.Span, "!{succeeds { "+c.text(inner)+" }}")
		}
	case *syntax.Block:
		d.WithHelp("a block is a value; `!{ … }` runs it").WithFix(insertAt(e.Start), "!")
	}
}
