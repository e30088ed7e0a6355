package types

import (
	"context"

	"github.com/exarch-go/exarch/ral/diag"
)

// A solver unifies types. It gives up, by panicking with a halt, when the
// context ends or the types grow out of proportion to the program.
type solver struct {
	ctx    context.Context
	budget int
	steps  int
	depth  int

	rank  int32
	marks int32
	trail []change
	at    diag.Span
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

func (s *solver) enter() {
	s.depth++
	s.steps++
	if s.steps > s.budget || s.depth > maxTypeDepth {
		panic(halt{})
	}
	if s.steps%4096 == 0 && s.ctx.Err() != nil {
		panic(halt{s.ctx.Err()})
	}
}

func (s *solver) leave() { s.depth-- }

func (s *solver) fresh() *node { return &node{rank: s.rank} }

func (s *solver) freshOf(k kind) *node { return &node{rank: s.rank, kind: k} }

// yields is a computation that returns a value and fits any grade.
func (s *solver) yields(of *node) *node { return pair(returns, s.fresh(), of) }

// unify makes two types equal. If it cannot, it leaves both as they were.
func (s *solver) unify(got, want *node, at diag.Span) *clash {
	s.trail = s.trail[:0]
	s.at = at
	c := s.merge(got, want)
	for i := len(s.trail) - 1; c != nil && i >= 0; i-- {
		was := s.trail[i]
		was.node.link = was.link
		was.node.kind = was.kind
	}
	return c
}

func (s *solver) save(n *node) { s.trail = append(s.trail, change{n, n.link, n.kind}) }

func (s *solver) link(from, to *node) {
	s.save(from)
	from.link = to
	from.at = s.at
}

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
	case got.a == nil:
		return nil
	case got.shape == list || got.shape == table:
		s.link(got, want) // first, so that a cycle ends here
		return s.merge(got.a, want.a)
	}
	first, second := [2]*node{got.a, want.a}, [2]*node{got.b, want.b}
	if got.shape == returns || got.shape == handle { // values explain a clash better than grades
		first, second = second, first
	}
	c := s.merge(first[0], first[1])
	if c == nil && second[0] != nil {
		c = s.merge(second[0], second[1])
	}
	if c == nil && got.find() != want.find() {
		s.link(got.find(), want.find())
	}
	return c
}

// solve binds the variable v to t. They are got and want, in some order.
func (s *solver) solve(v, t, got, want *node) *clash {
	if t.shape == variable {
		if (v.kind|t.kind)&anyShape == anyShape {
			return &clash{problem: wrongKind, got: got, want: want}
		}
		s.save(t)
		t.kind = t.kind | v.kind
		t.rank = min(t.rank, v.rank)
	} else if t.shape <= handle && !v.kind.allows(t.shape) {
		return &clash{problem: wrongKind, got: got, want: want}
	} else if s.marks++; s.occurs(v, t) {
		return &clash{problem: infinite, got: got, want: want}
	} else if opaque := s.constrain(t, v.rank, v.kind); opaque != nil {
		return &clash{problem: wrongKind, got: opaque, want: &node{kind: data}}
	}
	s.link(v, t)
	return nil
}

// occurs reports whether t holds v other than inside data.
func (s *solver) occurs(v, t *node) (found bool) {
	t = t.find()
	if t.shape < block || t.mark == s.marks {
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
	if k&deep != 0 {
		inherited |= data | k&exact
	}
	s.walk(t, func(n *node) {
		if n.shape == variable {
			s.save(n)
			n.rank = min(n.rank, rank)
			n.kind = n.kind | inherited
		} else if n.shape <= handle && !inherited.allows(n.shape) {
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

func (s *solver) mergeRows(got, want *node) *clash {
	gotFields, gotRest := got.row()
	wantFields, wantRest := want.row()
	onlyGot := without(gotFields, wantFields)
	onlyWant := without(wantFields, gotFields)
	s.budget -= len(gotFields) + len(wantFields)
	switch {
	case len(onlyWant) > 0 && gotRest == nil:
		return &clash{missingLabel, got, want, onlyWant[0].name}
	case len(onlyGot) > 0 && wantRest == nil:
		return &clash{extraLabel, got, want, onlyGot[0].name}
	case gotRest == wantRest && len(onlyGot)+len(onlyWant) > 0:
		return &clash{problem: recursiveRow, got: got, want: want}
	}
	if gotRest != wantRest {
		var rest *node
		if gotRest != nil && wantRest != nil {
			rest = &node{rank: min(gotRest.rank, wantRest.rank)}
		}
		if c := s.extend(gotRest, &node{shape: got.shape, fields: onlyWant, a: rest}); c != nil {
			return c
		}
		if c := s.extend(wantRest, &node{shape: got.shape, fields: onlyGot, a: rest}); c != nil {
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

// extend solves a row's rest, if it has one, as more.
func (s *solver) extend(rest, more *node) *clash {
	if rest == nil {
		return nil
	}
	if opaque := s.constrain(more, rest.rank, rest.kind); opaque != nil {
		return &clash{problem: wrongKind, got: opaque, want: &node{kind: data}}
	}
	s.link(rest, more)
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
