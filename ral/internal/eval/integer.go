package eval

import (
	"math"
	"math/bits"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// An intTerm is arithmetic on variables and constants, to be computed without
// allocating. It has no effects, and gives up on anything but Ints and plain
// success, which leaves the rest to the general code.
type intTerm struct {
	op          byte // an operator, or one of the two below
	number      int64
	left, right *intTerm
}

const (
	intConstant = 0 // number is the value
	intVariable = 1 // number is the slot
)

// intTerm returns nil unless e is a small term of that sort.
func (c *compiler) intTerm(e syntax.Expr, depth int) *intTerm {
	if v := c.known(e); v != nil {
		if n, ok := v.(value.Int); ok {
			return &intTerm{op: intConstant, number: int64(n)}
		}
		return nil
	}
	if v, ok := e.(*syntax.Var); ok {
		return &intTerm{op: intVariable, number: int64(c.slot(v.Symbol))}
	}
	op, ok := e.(*syntax.Operation)
	if !ok || op.Left == nil || len(op.Op) != 1 || op.Op == "<" || op.Op == ">" || depth == 6 {
		return nil
	}
	term := &intTerm{op: op.Op[0], left: c.intTerm(op.Left, depth+1), right: c.intTerm(op.Right, depth+1)}
	if term.left == nil || term.right == nil {
		return nil
	}
	return term
}

func (term *intTerm) compute(frame []value.Value) (int64, bool) {
	a, ok := term.left.leaf(frame)
	b, alsoOK := term.right.leaf(frame)
	if term.left.left != nil || term.right.left != nil { // most terms have two leaves, and are spared the call
		a, b, ok = computeBoth(term.left, term.right, frame)
	}
	if !ok || !alsoOK {
		return 0, false
	}
	return intArithmetic(term.op, a, b)
}

func computeBoth(left, right *intTerm, frame []value.Value) (a, b int64, ok bool) {
	a, ok = left.leaf(frame)
	if left.left != nil {
		a, ok = left.compute(frame)
	}
	if !ok {
		return 0, 0, false
	}
	b, ok = right.leaf(frame)
	if right.left != nil {
		b, ok = right.compute(frame)
	}
	return a, b, ok
}

func (term *intTerm) leaf(frame []value.Value) (int64, bool) {
	if term.op != intVariable {
		return term.number, true
	}
	n, ok := frame[term.number].(value.Int)
	return int64(n), ok
}

func intArithmetic(op byte, a, b int64) (n int64, ok bool) {
	switch op {
	case '+':
		return a + b, (a+b > a) == (b > 0)
	case '-':
		return a - b, (a-b < a) == (b > 0)
	case '*':
		high, low := bits.Mul64(uint64(a), uint64(b))
		return int64(low), int64(high)-a>>63&b-b>>63&a == int64(low)>>63
	}
	if b == 0 {
		return 0, false
	}
	if op == '%' {
		return a % b, true
	}
	return a / b, a != math.MinInt64 || b != -1
}

// variableAndConstant recognises the commonest term, as in $n - 1 and $n < 2.
func variableAndConstant(left, right *intTerm) (slot int, constant int64, ok bool) {
	return int(left.number), right.number, left.op == intVariable && right.op == intConstant
}
