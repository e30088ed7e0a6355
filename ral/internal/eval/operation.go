package eval

import (
	"cmp"
	"math"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// A test is code for a Bool.
type test func(t *Thread) (bool, error)

func (c *compiler) operation(e *syntax.Operation) code {
	if e.Op == "" {
		return c.expr(e.Right)
	}
	if isArithmetic(e.Op) {
		return c.arithmetic(e)
	}
	holds := c.test(e)
	return func(t *Thread) (value.Value, error) {
		b, err := holds(t)
		return value.Bool(b), err
	}
}

// arithmetic picks the quickest code that suits the operands. Each falls back on the general code.
func (c *compiler) arithmetic(e *syntax.Operation) code {
	general := c.generalArithmetic(e)
	quick := c.intTerm(e, 0)
	if quick == nil {
		return general
	}
	slot, amount, isSimple := variableAndConstant(quick.left, quick.right)
	if isSimple && amount > 0 && e.Op == "+" {
		return increase(slot, value.Int(amount), general)
	}
	if isSimple && amount > 0 && e.Op == "-" {
		return decrease(slot, value.Int(amount), general)
	}
	return func(t *Thread) (value.Value, error) {
		if n, ok := quick.compute(t.stack[t.base:]); ok {
			return t.ints.Box(value.Int(n)), nil
		}
		return general(t)
	}
}

// increase is the code that adds a positive constant to a variable.
//
//go:noinline
func increase(slot int, amount value.Int, general code) code {
	return func(t *Thread) (value.Value, error) {
		if n, ok := t.stack[t.base+slot].(value.Int); ok && n+amount > n {
			return t.ints.Box(n + amount), nil
		}
		return general(t)
	}
}

// decrease is the code that subtracts one. Both are kept from being inlined, or Box would not be inlined into them.
//
//go:noinline
func decrease(slot int, amount value.Int, general code) code {
	return func(t *Thread) (value.Value, error) {
		if n, ok := t.stack[t.base+slot].(value.Int); ok && n-amount < n {
			return t.ints.Box(n - amount), nil
		}
		return general(t)
	}
}

func (c *compiler) generalArithmetic(e *syntax.Operation) code {
	at := c.site(e, "arithmetic")
	op := e.Op[0]
	right := c.expr(e.Right)
	left := constant(value.Int(0)) // -x is 0 - x
	if e.Left != nil {
		left = c.expr(e.Left)
	}
	return func(t *Thread) (value.Value, error) {
		a, err := left(t)
		if err != nil {
			return nil, err
		}
		b, err := right(t)
		if err != nil {
			return nil, err
		}
		if m, ok := a.(value.Int); ok {
			if n, ok := b.(value.Int); ok {
				if result, ok := intArithmetic(op, int64(m), int64(n)); ok {
					return t.ints.Box(value.Int(result)), nil
				}
			}
		}
		v, err := Arithmetic(op, a, b)
		if err != nil {
			return nil, t.fail(at, err)
		}
		return v, nil
	}
}

func evalBoth(t *Thread, left, right code) (a, b value.Value, err error) {
	a, err = left(t)
	if err == nil {
		b, err = right(t)
	}
	return a, b, err
}

// Arithmetic applies + - * / or %. An Int meets a Float only in decoded data, and then becomes one.
func Arithmetic(op byte, a, b value.Value) (value.Value, error) {
	m, isIntA := a.(value.Int)
	n, isIntB := b.(value.Int)
	if isIntA && isIntB {
		if result, ok := intArithmetic(op, int64(m), int64(n)); ok {
			return value.Int(result), nil
		}
	}
	x := value.AsFloat(a)
	y := value.AsFloat(b)
	switch {
	case y == 0 && (op == '/' || op == '%'):
		return nil, Errorf("division by zero")
	case isIntA && isIntB:
		return nil, Errorf("%d %c %d overflows a 64-bit Integer", m, op, n).WithHelp("`float` gives a wider range")
	case op == '+':
		x += y
	case op == '-':
		x -= y
	case op == '*':
		x *= y
	default:
		x /= y
	}
	if math.IsInf(float64(x), 0) {
		return nil, Errorf("the result is too large for a Float")
	}
	return x, nil
}

// test compiles an expression whose value is a Bool.
func (c *compiler) test(expr syntax.Expr) test {
	defer c.deeper()()
	e, ok := expr.(*syntax.Operation)
	if !ok {
		run := c.expr(expr)
		return func(t *Thread) (bool, error) {
			v, err := run(t)
			b, _ := v.(value.Bool)
			return bool(b), err
		}
	}
	switch e.Op {
	case "":
		return c.test(e.Right)
	case "not":
		inner := c.test(e.Right)
		return func(t *Thread) (bool, error) {
			b, err := inner(t)
			return !b, err
		}
	case "&&", "||":
		left := c.test(e.Left)
		right := c.test(e.Right)
		decisive := e.Op == "||" // the value of the left side that settles it
		return func(t *Thread) (bool, error) {
			if b, err := left(t); err != nil || b == decisive {
				return b, err
			}
			return right(t)
		}
	}
	return c.comparison(e)
}

// A truthTable is what a comparison gives when its left side is less, equal and greater.
// Its index is equalAt plus the order of the sides, which is -1, 0 or 1.
type truthTable [3]bool

const equalAt = 1

func truthTableOf(op string) truthTable {
	less := op == "<" || op == "<=" || op == "!="
	equal := op == "<=" || op == "==" || op == ">="
	greater := op == ">" || op == ">=" || op == "!="
	return truthTable{less, equal, greater}
}

// comparison picks the quickest code that suits the operands, as arithmetic does.
func (c *compiler) comparison(e *syntax.Operation) test {
	general := c.generalComparison(e)
	left := c.intTerm(e.Left, 0)
	right := c.intTerm(e.Right, 0)
	if left == nil || right == nil {
		return general
	}
	result := truthTableOf(e.Op)
	if slot, limit, ok := variableAndConstant(left, right); ok {
		return func(t *Thread) (bool, error) {
			if n, ok := t.stack[t.base+slot].(value.Int); ok {
				return result[equalAt+cmp.Compare(int64(n), limit)], nil
			}
			return general(t)
		}
	}
	return func(t *Thread) (bool, error) {
		if a, b, ok := computeBoth(left, right, t.stack[t.base:]); ok {
			return result[equalAt+cmp.Compare(a, b)], nil
		}
		return general(t)
	}
}

func (c *compiler) generalComparison(e *syntax.Operation) test {
	at := c.site(e, "comparison")
	left := c.expr(e.Left)
	right := c.expr(e.Right)
	result := truthTableOf(e.Op)
	isEquality := e.Op == "==" || e.Op == "!="
	return func(t *Thread) (bool, error) {
		a, b, err := evalBoth(t, left, right)
		if err != nil {
			return false, err
		}
		if isEquality {
			same, err := value.EqualPolling(t, a, b)
			if err != nil {
				return false, t.fail(at, err)
			}
			return same == result[equalAt], nil
		}
		order, err := value.Compare(a, b)
		if err != nil {
			return false, t.fail(at, err)
		}
		return result[equalAt+order], nil
	}
}

func isArithmetic(op string) bool {
	switch op {
	case "+", "-", "*", "/", "%":
		return true
	}
	return false
}
