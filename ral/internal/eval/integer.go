package eval

import (
	"math"
	"math/bits"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// An intTerm is the quick way to do arithmetic on variables and constants, without allocating.
// It has no effects. It gives up on a value that is not an Int, and on any error, and leaves those to the general code.
type intTerm struct {
	op          byte     // an operator, intConstant or intVariable
	number      int64    // of a leaf
	left, right *intTerm // nil in a leaf
}

// maxTermDepth bounds the work that is wasted when a term gives up.
const maxTermDepth = 6

func (term *intTerm) isLeaf() bool { return term.left == nil }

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
	if !ok || op.Left == nil || !isArithmetic(op.Op) || depth == maxTermDepth {
		return nil
	}
	term := &intTerm{op: op.Op[0], left: c.intTerm(op.Left, depth+1), right: c.intTerm(op.Right, depth+1)}
	if term.left == nil || term.right == nil {
		return nil
	}
	return term
}

// compute returns the value of a term that is not a leaf, or false if it gives up.
func (term *intTerm) compute(frame []value.Value) (int64, bool) {
	a, ok := term.left.leaf(frame)
	b, alsoOK := term.right.leaf(frame)
	if !term.left.isLeaf() || !term.right.isLeaf() { // most terms have two leaves, and are spared the call
		a, b, ok = computeBoth(term.left, term.right, frame)
	}
	if !ok || !alsoOK {
		return 0, false
	}
	return intArithmetic(term.op, a, b)
}

func computeBoth(left, right *intTerm, frame []value.Value) (a, b int64, ok bool) {
	a, ok = left.leaf(frame)
	if !left.isLeaf() {
		a, ok = left.compute(frame)
	}
	if !ok {
		return 0, 0, false
	}
	b, ok = right.leaf(frame)
	if !right.isLeaf() {
		b, ok = right.compute(frame)
	}
	return a, b, ok
}

// leaf returns the value of a constant or a variable. For any other term its result means nothing.
func (term *intTerm) leaf(frame []value.Value) (int64, bool) {
	if term.op != intVariable {
		return term.number, true
	}
	n, ok := frame[term.number].(value.Int)
	return int64(n), ok
}

// intArithmetic applies an operator. ok is false after an overflow or a division by zero.
func intArithmetic(op byte, a, b int64) (n int64, ok bool) {
	switch op {
	case '+':
		sum := a + b
		return sum, (sum > a) == (b > 0)
	case '-':
		difference := a - b
		return difference, (difference < a) == (b > 0)
	case '*':
		// Shifting by 63 gives -1 for a negative number and 0 for any other. The product fits if the high
		// word of its 128 bits, once corrected for the signs, only repeats the sign of the low word.
		high, low := bits.Mul64(uint64(a), uint64(b))
		signedHigh := int64(high) - ((a >> 63) & b) - ((b >> 63) & a)
		return int64(low), signedHigh == int64(low)>>63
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
