package types

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// Context gives the types of what a program does not bind itself.
type Context interface {
	Scheme(name string) *Scheme
	Signature(name string) *Signature
	// Options returns the schema of the options of `within` or `grant`.
	Options(keyword string) *Schema
}

// Info is what the evaluator needs besides the decisions written into the tree.
type Info struct {
	// Bindings has the type of each top-level name.
	Bindings map[*syntax.Symbol]*Scheme
	// Decodes has, for each use of a decoder, what its result must conform to.
	Decodes map[*syntax.Var]*Schema
	// Rechecks is the same for the first use of each session binding that holds decoded data.
	Rechecks []Recheck
}

// A Recheck is a session's value that must conform before the unit runs.
type Recheck struct {
	Use    *syntax.Var
	Schema *Schema
}

type checker struct {
	solver
	Context
	source *diag.Source
	errors diag.List
	latest syntax.Span // the statement being checked

	bindings map[*syntax.Symbol]binding
	modules  map[*syntax.Seq]binding
	waiting  []wait
	// atEnd is what can be judged only when the whole unit has been seen, in two rounds.
	numerals, atEnd []func()
	info            *Info
}

// Check infers the types of a desugared program. If result is not nil, the
// program's value must conform to it. The error is a diag.List, or the context's.
func Check(ctx context.Context, outside Context, source *diag.Source, body *syntax.Seq, result *Schema) (info *Info, err error) {
	c := &checker{
		solver:   solver{ctx: ctx, rank: unitRank, budget: 30_000_000 + 30*len(source.Text)},
		Context:  outside,
		source:   source,
		bindings: map[*syntax.Symbol]binding{},
		modules:  map[*syntax.Seq]binding{},
		info:     &Info{Bindings: map[*syntax.Symbol]*Scheme{}, Decodes: map[*syntax.Var]*Schema{}},
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case halt:
			err = r.err
			if err == nil {
				err = diag.List{c.source.Errorf(c.latest, diag.CodeTypeTooLarge, "the types here grow too large to check").WithHelp("keep this data in a list or a Map")}
			}
		default:
			panic(r)
		}
	}()
	c.unit(body, result)
	if c.errors != nil {
		return nil, c.errors.Sorted()
	}
	return c.info, nil
}

func (c *checker) unit(body *syntax.Seq, result *Schema) {
	if len(body.Stmts) == 0 {
		return
	}
	for _, stmt := range body.Stmts[:len(body.Stmts)-1] {
		c.discarded(stmt)
	}
	last := body.Stmts[len(body.Stmts)-1]
	if literal, ok := last.(*syntax.Return); ok && result != nil {
		c.conformExpr(literal.Value, result, "")
	} else if _, of := c.effect(last); result != nil {
		c.conformType(of, result, last)
	}
	c.rank = weakRank - 1
	c.settleWaits(0)
	c.rank = unitRank
	for _, judge := range slices.Concat(c.numerals, c.atEnd) {
		judge()
	}
	for _, stmt := range body.Stmts {
		syntax.BoundNames(stmt, func(name *syntax.Pattern) {
			c.latest, c.info.Bindings[name.Symbol] = name.Span, c.freeze(c.bindings[name.Symbol].root)
		})
	}
}

// inSource makes f, which runs later, report against the current file.
func (c *checker) inSource(f func()) func() {
	source, latest := c.source, c.latest
	return func() {
		outerSource, outerLatest := c.source, c.latest
		c.source = source
		c.latest = latest
		f()
		c.source = outerSource
		c.latest = outerLatest
	}
}

func (c *checker) later(judge func()) { c.atEnd = append(c.atEnd, c.inSource(judge)) }

// A wait is a choice that depends on a type that is not known yet.
type wait struct {
	// decide makes the choice and returns nil, or returns the variable that it is waiting for.
	decide    func() *node
	byDefault func()
	mentions  []*node
}

func (c *checker) await(decide func() *node, byDefault func(), mentions ...*node) {
	if decide() == nil {
		return
	}
	var on *node
	retry := c.inSource(func() { on = decide() })
	c.waiting = append(c.waiting, wait{func() *node {
		retry()
		return on
	}, c.inSource(byDefault), mentions})
}

// region infers something one rank up, and then settles the choices that nothing outside it can affect.
func (c *checker) region(infer func()) {
	first := len(c.waiting)
	c.rank++
	infer()
	c.rank--
	c.settleWaits(first)
}

func (c *checker) settleWaits(first int) {
	for len(c.waiting) > first {
		before := len(c.waiting)
		c.retryWaits(first, false)
		if len(c.waiting) == before {
			c.retryWaits(first, true)
			if len(c.waiting) == before {
				return
			}
		}
	}
}

func (c *checker) retryWaits(first int, useDefaults bool) {
	kept := c.waiting[:first]
	for _, w := range c.waiting[first:] {
		c.enter()
		switch on := w.decide(); {
		case on == nil:
		case on.rank > c.rank && useDefaults:
			w.byDefault()
			w.decide()
		default:
			for _, t := range w.mentions {
				c.constrain(t, on.rank, 0)
			}
			kept = append(kept, w)
		}
		c.leave()
	}
	c.waiting = kept
}
