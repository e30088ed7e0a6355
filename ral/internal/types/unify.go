package types

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
)

// A solver unifies types. It gives up, by panicking with a halt, when the
// context ends or the types grow out of proportion to the program.
type solver struct {
	ctx    context.Context
	budget int // of steps
	steps  int
	depth  int // of recursion

	rank  int32     // of new variables
	marks int32     // counts walks, so that each can tell the nodes that it has visited
	undo  []change  // what the current unification has changed
	at    diag.Span // the cause of the current unification
}

// A halt has the context's error, or nil if the types grew too large.
type halt struct{ err error }

// A change is a node as it was before the current unification.
type change struct {
	node *node
	link *node
	kind kind
}

// A clash is where two types differ.
type clash struct {
	problem   problem
	got, want *node
	label     string
}

type problem int

const (
	different problem = iota
	wrongKind
	extraLabel   // got has it, and want is closed without it
	missingLabel // want has it, and got is closed without it
	infinite
	recursiveRow
)

const maxTypeDepth = 20_000

// enter counts a step and a level of recursion, until leave is called.
func (s *solver) enter() {
	const stepsBetweenPolls = 4096
	s.depth++
	s.steps++
	if s.steps > s.budget || s.depth > maxTypeDepth {
		panic(halt{})
	}
	if s.steps%stepsBetweenPolls == 0 && s.ctx.Err() != nil {
		panic(halt{s.ctx.Err()})
	}
}

func (s *solver) leave() { s.depth-- }

// fresh returns a new variable.
func (s *solver) fresh() *node { return &node{rank: s.rank} }

func (s *solver) freshOf(k kind) *node { return &node{rank: s.rank, kind: k} }

// yields is a computation that returns a value and fits any grade.
func (s *solver) yields(of *node) *node { return binary(returns, s.fresh(), of) }

// unify makes two types equal. If it cannot, it leaves both as they were.
func (s *solver) unify(got, want *node, at diag.Span) *clash {
	s.undo = s.undo[:0]
	s.at = at
	c := s.merge(got, want)
	if c != nil {
		for _, was := range slices.Backward(s.undo) {
			was.node.link = was.link
			was.node.kind = was.kind
		}
	}
	return c
}

// save must come before any change to a node, so that unify can undo it.
func (s *solver) save(n *node) { s.undo = append(s.undo, change{node: n, link: n.link, kind: n.kind}) }

func (s *solver) link(from, to *node) {
	s.save(from)
	from.link = to
	from.at = s.at
}

// merge is unify without the undoing.
func (s *solver) merge(got, want *node) *clash {
	s.enter()
	defer s.leave()
	got = got.find()
	want = want.find()
	switch {
	case got == want:
		return nil
	case got.shape == variable:
		return s.solve(got, want, got, want)
	case want.shape == variable:
		return s.solve(want, got, got, want)
	case got.shape != want.shape:
		return &clash{got: got, want: want}
	case got.shape == record || got.shape == variant:
		return s.mergeRows(got, want)
	case got.first == nil:
		return nil
	case got.shape == list || got.shape == mapping:
		s.link(got, want) // first, so that a cycle ends here
		return s.merge(got.first, want.first)
	}
	c := s.mergeParts(got, want)
	if c == nil && got.find() != want.find() {
		s.link(got.find(), want.find())
	}
	return c
}

func (s *solver) mergeParts(got, want *node) *clash {
	if got.shape == returns || got.shape == handle { // values explain a clash better than grades
		if c := s.merge(got.second, want.second); c != nil {
			return c
		}
		return s.merge(got.first, want.first)
	}
	if c := s.merge(got.first, want.first); c != nil || got.second == nil {
		return c
	}
	return s.merge(got.second, want.second)
}

// solve binds the variable v to t. They are got and want, in some order.
func (s *solver) solve(v, t, got, want *node) *clash {
	if t.shape == variable {
		if (v.kind | t.kind).allowsNothing() {
			return &clash{problem: wrongKind, got: got, want: want}
		}
		s.save(t)
		t.kind |= v.kind
		t.rank = min(t.rank, v.rank)
		s.link(v, t)
		return nil
	}
	if t.shape.isOfValue() && !v.kind.allows(t.shape) {
		return &clash{problem: wrongKind, got: got, want: want}
	}
	s.marks++
	if s.occurs(v, t) {
		return &clash{problem: infinite, got: got, want: want}
	}
	return s.bind(v, t)
}

// bind makes the variable v stand for t, which takes on its rank and the deep part of its kind.
// It does nothing if v is nil, as the rest of a closed row is.
func (s *solver) bind(v, t *node) *clash {
	if v == nil {
		return nil
	}
	if opaque := s.constrain(t, v.rank, v.kind); opaque != nil {
		return &clash{problem: wrongKind, got: opaque, want: &node{kind: data}}
	}
	s.link(v, t)
	return nil
}

// occurs reports whether t holds v other than inside data.
func (s *solver) occurs(v, t *node) (found bool) {
	t = t.find()
	isData := t.shape < block // or a variable
	if isData || t.mark == s.marks {
		return t == v
	}
	s.enter()
	defer s.leave()
	t.mark = s.marks
	t.children(func(child *node) { found = found || s.occurs(v, child) })
	return found
}

// constrain lowers the variables in t to rank, and hands down the deep part of
// k. It returns a block or a handle that k forbids.
func (s *solver) constrain(t *node, rank int32, k kind) (opaque *node) {
	inherited := k & decoded
	if k.has(deep) {
		inherited |= data | (k & exact)
	}
	s.walk(t, func(n *node) {
		if n.shape == variable {
			s.save(n)
			n.rank = min(n.rank, rank)
			n.kind |= inherited
		} else if n.shape.isOfValue() && !inherited.allows(n.shape) {
			opaque = n
		}
	})
	return opaque
}

// walk visits each node of t once.
func (s *solver) walk(t *node, visit func(*node)) {
	s.marks++
	var step func(*node)
	step = func(n *node) {
		n = n.find()
		if n.mark != s.marks {
			s.enter()
			n.mark = s.marks
			visit(n)
			n.children(step)
			s.leave()
		}
	}
	step(t)
}

// mergeRows unifies two records or two variants. The rest of each takes the fields that only the other has.
func (s *solver) mergeRows(got, want *node) *clash {
	gotFields, gotRest := got.row()
	wantFields, wantRest := want.row()
	onlyGot := without(gotFields, wantFields)
	onlyWant := without(wantFields, gotFields)
	s.budget -= len(gotFields) + len(wantFields)
	switch {
	case len(onlyWant) > 0 && gotRest == nil:
		return &clash{problem: missingLabel, got: got, want: want, label: onlyWant[0].name}
	case len(onlyGot) > 0 && wantRest == nil:
		return &clash{problem: extraLabel, got: got, want: want, label: onlyGot[0].name}
	case gotRest == wantRest && len(onlyGot)+len(onlyWant) > 0:
		return &clash{problem: recursiveRow, got: got, want: want}
	}
	if gotRest != wantRest {
		var rest *node
		if gotRest != nil && wantRest != nil {
			rest = &node{rank: min(gotRest.rank, wantRest.rank)}
		}
		if c := s.bind(gotRest, &node{shape: got.shape, fields: onlyWant, first: rest}); c != nil {
			return c
		}
		if c := s.bind(wantRest, &node{shape: got.shape, fields: onlyGot, first: rest}); c != nil {
			return c
		}
	}
	s.link(got, want) // before the fields, so that a cycle ends here
	for _, f := range gotFields {
		if other := lookup(wantFields, f.name); other != nil {
			if c := s.merge(f.of, other); c != nil {
				return c
			}
		}
	}
	return nil
}

func without(fields, others []field) (only []field) {
	for _, f := range fields {
		if lookup(others, f.name) == nil {
			only = append(only, f)
		}
	}
	return only
}
