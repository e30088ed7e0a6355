package types

import (
	"math"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
)

// A shape is the outermost constructor of a type.
type shape uint8

// The shapes, and what a node's first and second mean in each. Their numbers are stored, and never change.
const (
	variable shape = iota
	unit
	boolean
	integer
	float
	text
	bytes
	list    // first is the items' type
	mapping // a Map; first is the values' type
	record  // has fields; first is the rest of the row, or nil if it is closed
	variant // likewise, with a field for each tag
	block   // first is the computation that it runs
	handle  // first is the grade, and second the worker's value
	returns // a computation; first is the grade, and second the value
	arrow   // a computation; first is the parameter, and second the computation that follows
	pure    // the grade of a computation whose point is its value
	writes  // the grade of one whose point is its output
)

// isPlain reports whether a shape is that of a value with no parts.
func (s shape) isPlain() bool { return unit <= s && s <= bytes }

// isOfValue reports whether a shape is a variable or that of a value, and not of a computation or a grade.
func (s shape) isOfValue() bool { return s <= handle }

// isOpaque reports whether a shape is that of a value that is not data.
func (s shape) isOpaque() bool { return s == block || s == handle }

// A node is a type, a grade or a row. Nodes form a graph, which may be cyclic
// through data.
type node struct {
	shape shape
	kind  kind  // of a variable
	rank  int32 // of a variable
	mark  int32 // the last walk that visited it
	link  *node // what this node has been unified with

	first, second *node     // see the shapes
	fields        []field   // in order of name
	at            diag.Span // where a variable was solved
}

type field struct {
	name string
	of   *node
}

const (
	neverGenericRank = 0 // of numerals and decoded data, which is lower than that of any let
	unitRank         = 1 // of the top level
	genericRank      = math.MaxInt32
)

// A kind has a bit for each shape that a variable cannot take, and some flags. So the zero kind allows anything,
// and | gives what two kinds both allow. Kinds are stored by number, so the bits never change.
type kind uint32

const (
	// noShape forbids every shape of value.
	noShape kind = 1<<(handle+1) - 1<<unit

	number     = noShape &^ (1<<integer | 1<<float)
	ordered    = number &^ (1 << text)
	scalar     = ordered &^ (1 << boolean)
	sized      = noShape &^ (1<<text | 1<<bytes | 1<<list | 1<<mapping)
	data       = 1<<block | 1<<handle | deep
	comparable = ordered | exact
	numeral    = whole | fraction

	deep      kind = 1 << 20 // nothing inside is a block or a handle either
	decoded   kind = 1 << 21 // it comes from outside, and is checked as it arrives
	whole     kind = 1 << 22 // it is the type of a numeral without a point
	fraction  kind = 1 << 23 // it is the type of a numeral with a point
	respelled kind = 1 << 24 // it is the type of a numeral that would print differently as a number, such as 08
	exact     kind = 1 << 25 // whether it is a String or a number changes a result
)

// not returns the kind that forbids one shape.
func not(s shape) kind { return 1 << s }

func (k kind) allows(s shape) bool { return k&not(s) == 0 }

// allowsNothing reports whether no value can have the kind.
func (k kind) allowsNothing() bool { return k.includes(noShape) }

// has reports whether k has any of the flags.
func (k kind) has(flags kind) bool { return k&flags != 0 }

// includes reports whether k has all the limits and flags of other.
func (k kind) includes(other kind) bool { return k&other == other }

// find follows links to the node that stands for n now.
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
	return n.shape == s || (n.shape == variable && n.kind.allows(s))
}

// children calls visit for each node directly below n.
func (n *node) children(visit func(*node)) {
	if n.first != nil {
		visit(n.first)
	}
	if n.second != nil {
		visit(n.second)
	}
	for _, f := range n.fields {
		visit(f.of)
	}
}

// row returns all the fields of a record or a variant, and the variable that
// stands for the rest, or nil if it is closed.
func (n *node) row() (fields []field, rest *node) {
	fields = slices.Clip(n.fields)
	rest = n.first
	for rest != nil {
		rest = rest.find()
		if rest.shape == variable {
			break
		}
		fields = append(fields, rest.fields...)
		rest = rest.first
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

// lookup returns the type of a field among sorted ones, or nil.
func lookup(fields []field, name string) *node {
	byName := func(f field, name string) int { return strings.Compare(f.name, name) }
	if i, found := slices.BinarySearchFunc(fields, name, byName); found {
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

func leaf(s shape) *node                        { return &node{shape: s} }
func unary(s shape, first *node) *node          { return &node{shape: s, first: first} }
func binary(s shape, first, second *node) *node { return &node{shape: s, first: first, second: second} }

// command is the type of running a program.
func command() *node { return binary(returns, leaf(writes), leaf(unit)) }

// withField returns a record or a variant that has one field, and whatever the variable rest becomes.
func withField(s shape, name string, of, rest *node) *node {
	return &node{shape: s, fields: []field{{name: name, of: of}}, first: rest}
}
