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
	switch e.Op {
	case "":
		return c.expr(e.Right)
	case "+", "-", "*", "/", "%":
	default:
		holds := c.test(e)
		return func(t *Thread) (value.Value, error) {
			b, err := holds(t)
			return value.Bool(b), err
		}
	}
	at := c.site(e, "arithmetic")
	op := e.Op[0]
	left := constant(value.Int(0))
	right := c.expr(e.Right)
	if e.Left != nil {
		left = c.expr(e.Left)
	}
	general := func(t *Thread) (value.Value, error) {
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
				if n, ok := intArithmetic(op, int64(m), int64(n)); ok {
					return t.ints.Box(value.Int(n)), nil
				}
			}
		}
		v, err := Arithmetic(op, a, b)
		if err != nil {
			return nil, t.fail(at, err)
		}
		return v, nil
	}
	quick := c.intTerm(e, 0)
	if quick == nil {
		return general
	}
	if slot, step, ok := variableAndConstant(quick.left, quick.right); ok && (op == '+' || op == '-') && step > 0 {
		if op == '-' {
			step = -step
		}
		return func(t *Thread) (value.Value, error) {
			if n, ok := t.stack[t.base+slot].(value.Int); ok && (int64(n)+step > int64(n)) == (step > 0) {
				return t.ints.Box(n + value.Int(step)), nil
			}
			return general(t)
		}
	}
	return func(t *Thread) (value.Value, error) {
		if n, ok := quick.compute(t.stack[t.base:]); ok {
			return t.ints.Box(value.Int(n)), nil
		}
		return general(t)
	}
}

func both(t *Thread, left, right code) (a, b value.Value, err error) {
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
		decisive := e.Op == "||"
		return func(t *Thread) (bool, error) {
			if b, err := left(t); err != nil || b == decisive {
				return b, err
			}
			return right(t)
		}
	}
	return c.comparison(e)
}

func (c *compiler) comparison(e *syntax.Operation) test {
	// What the operator gives when the left side is less, equal and greater.
	results := map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
	}[e.Op]
	at := c.site(e, "comparison")
	left := c.expr(e.Left)
	right := c.expr(e.Right)
	isOrder := results[0] != results[2]
	general := func(t *Thread) (bool, error) {
		a, b, err := both(t, left, right)
		if err != nil {
			return false, err
		}
		order, same := 1, false
		if isOrder {
			order, err = value.Compare(a, b)
		} else if same, err = value.Equal(a, b); same {
			order = 0
		}
		if err != nil {
			return false, t.fail(at, err)
		}
		return results[order+1], nil
	}
	quickLeft := c.intTerm(e.Left, 0)
	quickRight := c.intTerm(e.Right, 0)
	if quickLeft == nil || quickRight == nil {
		return general
	}
	if slot, limit, ok := variableAndConstant(quickLeft, quickRight); ok {
		return func(t *Thread) (bool, error) {
			if n, ok := t.stack[t.base+slot].(value.Int); ok {
				return results[1+cmp.Compare(int64(n), limit)], nil
			}
			return general(t)
		}
	}
	return func(t *Thread) (bool, error) {
		if a, b, ok := computeBoth(quickLeft, quickRight, t.stack[t.base:]); ok {
			return results[1+cmp.Compare(a, b)], nil
		}
		return general(t)
	}
}
