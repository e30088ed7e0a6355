// Package types infers the type of a ral program.
//
// Inference is Hindley-Milner with ranks, over values and computations. A
// computation either returns a value, at a grade that says whether its point
// is that value or its output, or is a function. Records and variants have
// rows, and a variable has a kind that limits what it may become.
//
// A few choices cannot be made where they arise: whether a let captures, and
// whether a computed index reads a list or a Map. They wait until the types
// are known, or until the enclosing let has to generalise, when they take
// their default. Numerals and decoded data have variables that are never
// generalised, and are settled when the whole unit has been seen.
package types

import (
	"math"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
)

// A shape is the outermost constructor of a type.
type shape uint8

const (
	variable shape = iota
	unit
	boolean
	integer
	float
	text
	bytes
	list    // of a
	table   // Map a
	record  // fields, and the row a if it is open
	variant // likewise
	block   // of the computation a
	handle  // at grade a, of b
	returns // at grade a, a b
	arrow   // from a to the computation b
	pure    // the grade of a computation whose point is its value
	writes  // the grade of one whose point is its output
)

// A node is a type, a grade or a row. Nodes form a graph, which may be cyclic
// through data.
type node struct {
	shape  shape
	kind   kind // of a variable
	rank   int32
	mark   int32
	link   *node // what this node has been unified with
	a, b   *node
	fields []field   // in order of name
	at     diag.Span // where a variable was solved
}

type field struct {
	name string
	of   *node
}

const (
	weakRank    = 0 // never generalised
	unitRank    = 1
	genericRank = math.MaxInt32
)

// A kind is the shapes that a variable cannot take, as bits, and some flags.
type kind uint32

const (
	anyShape kind = 1<<(handle+1) - 2

	number     = anyShape &^ (1<<integer | 1<<float)
	ordered    = number &^ (1 << text)
	scalar     = ordered &^ (1 << boolean)
	sized      = anyShape &^ (1<<text | 1<<bytes | 1<<list | 1<<table)
	data       = 1<<block | 1<<handle | deep
	comparable = ordered | exact
	numeral    = whole | fraction

	deep     kind = 1 << 20 // nothing inside is a block or a handle either
	decoded  kind = 1 << 21 // it comes from outside, and is checked as it arrives
	whole    kind = 1 << 22 // a numeral without a point has this type
	fraction kind = 1 << 23 // one with a point has
	odd      kind = 1 << 24 // one that does not print back as it was spelled has
	exact    kind = 1 << 25 // whether it is a String or a number changes a result
)

func (k kind) allows(s shape) bool { return k&(1<<s) == 0 }

func (n *node) find() *node {
	for n.link != nil {
		n = n.link
	}
	return n
}

func (n *node) is(s shape) bool { return n.find().shape == s }

// mayBe reports whether n is of a shape, or can still become so.
func (n *node) mayBe(s shape) bool {
	n = n.find()
	return n.shape == s || n.shape == variable && n.kind.allows(s)
}

// children calls visit for each node directly below n.
func (n *node) children(visit func(*node)) {
	if n.a != nil {
		visit(n.a)
	}
	if n.b != nil {
		visit(n.b)
	}
	for _, f := range n.fields {
		visit(f.of)
	}
}

// row returns all the fields of a record or a variant, and the variable that
// stands for the rest, or nil if it is closed.
func (n *node) row() (fields []field, rest *node) {
	fields = slices.Clip(n.fields)
	rest = n.a
	for rest != nil {
		rest = rest.find()
		if rest.shape == variable {
			break
		}
		fields, rest = append(fields, rest.fields...), rest.a
	}
	if len(fields) > len(n.fields) {
		sortFields(fields)
	}
	return fields, rest
}

func sortFields(fields []field) []field {
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return fields
}

func lookup(fields []field, name string) *node {
	if i, found := slices.BinarySearchFunc(fields, name, func(f field, name string) int { return strings.Compare(f.name, name) }); found {
		return fields[i].of
	}
	return nil
}

func names(fields []field) []string {
	all := make([]string, len(fields))
	for i, f := range fields {
		all[i] = f.name
	}
	return all
}

func leaf(s shape) *node             { return &node{shape: s} }
func over(s shape, a *node) *node    { return &node{shape: s, a: a} }
func pair(s shape, a, b *node) *node { return &node{shape: s, a: a, b: b} }
func command() *node                 { return pair(returns, leaf(writes), leaf(unit)) }

func withField(s shape, name string, of, rest *node) *node {
	return &node{shape: s, fields: []field{{name, of}}, a: rest}
}
