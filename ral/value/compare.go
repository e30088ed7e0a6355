package value

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrTooLarge says that a value is past a limit of this package.
var ErrTooLarge = errors.New("the value is too large: " +
	"the limits are 256 MiB of text, 33 million items and 100,000 levels of nesting")

// Equal reports whether two pieces of data have the same structure and content.
func Equal(a, b Value) (bool, error) { return EqualPolling(Unstoppable{}, a, b) }

// EqualPolling is Equal, but ends with the error of p if it has one.
func EqualPolling(p Poller, a, b Value) (bool, error) {
	c := comparison{poller: p, budget: 8 * MaxItems}
	same := c.equal(a, b, 0)
	return same, c.err
}

// A comparison limits how many items it looks at, because values share parts: a small one can unfold to any size.
// It is false from its first error on, which it keeps in err.
type comparison struct {
	poller Poller
	budget int
	err    error
}

func (c *comparison) equal(a, b Value, depth int) bool {
	if a == b {
		return true
	}
	if depth > MaxDepth {
		c.err = ErrTooLarge
		return false
	}
	switch a := a.(type) {
	case Int:
		return b == Float(a)
	case Float:
		n, ok := b.(Int)
		return ok && a == Float(n)
	case *List:
		b, ok := b.(*List)
		return ok && c.all(a.Items(), b.Items(), depth)
	case *Map:
		b, ok := b.(*Map)
		sameKeys := ok && a.Len() == b.Len() && slices.Equal(a.Keys(), b.Keys())
		return sameKeys && c.all(a.Values(), b.Values(), depth)
	case *Variant:
		b, ok := b.(*Variant)
		return ok && a.Tag == b.Tag && c.equal(a.Payload, b.Payload, depth+1)
	}
	return false
}

func (c *comparison) all(as, bs []Value, depth int) bool {
	c.budget -= len(as)
	if c.budget < 0 {
		c.err = ErrTooLarge
		return false
	}
	if len(as) != len(bs) || c.stopped() {
		return false
	}
	for i, a := range as {
		if !isBrief(a) && c.stopped() {
			return false
		}
		if !c.equal(a, bs[i], depth+1) {
			return false
		}
	}
	return true
}

func (c *comparison) stopped() bool {
	c.err = c.poller.Poll()
	return c.err != nil
}

// isBrief reports whether comparing v takes so little time that polling would add much to it.
func isBrief(v Value) bool {
	const shortText = 256
	switch v := v.(type) {
	case Int:
		return true
	case String:
		return len(v) <= shortText
	}
	return false
}

// Compare orders two Strings, by their bytes, or two numbers. Only decoded
// data from different places can bring a String and a number together.
func Compare(a, b Value) (int, error) {
	if m, ok := a.(Int); ok {
		if n, ok := b.(Int); ok {
			return cmp.Compare(m, n), nil
		}
	}
	s, isTextA := a.(String)
	t, isTextB := b.(String)
	switch {
	case isTextA != isTextB:
		return 0, fmt.Errorf("cannot order %s and %s", Source(a, 60), Source(b, 60))
	case isTextA:
		return strings.Compare(string(s), string(t)), nil
	}
	return cmp.Compare(AsFloat(a), AsFloat(b)), nil
}

// AsFloat returns a number of either type as a Float.
func AsFloat(number Value) Float {
	if n, ok := number.(Int); ok {
		return Float(n)
	}
	return number.(Float)
}
