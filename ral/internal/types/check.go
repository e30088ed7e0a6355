package types

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// Context gives the types of what a program does not bind itself.
type Context interface {
	// Scheme returns the type of a session's binding.
	Scheme(name string) *Scheme
	// Signature returns the type of a builtin, or of a function of the host's.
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

// A checker infers the types of one unit.
type checker struct {
	solver
	Context
	source *diag.Source
	errors diag.List
	latest syntax.Span // the statement being checked
	info   *Info

	bindings map[*syntax.Symbol]binding
	modules  map[*syntax.Seq]binding
	pending  []pendingChoice

	// These run when the whole unit has been seen: first numerals, and then atEnd.
	numerals []func()
	atEnd    []func()
}

// The checker's budget of steps is far more than any program needs whose types do not grow exponentially.
const (
	baseSteps    = 30_000_000
	stepsPerByte = 30
)

// Check infers the types of a desugared program. If result is not nil, the
// program's value must conform to it. The error is a diag.List, or the context's.
func Check(
	ctx context.Context, outside Context, source *diag.Source, body *syntax.Seq, result *Schema,
) (info *Info, err error) {
	c := &checker{
		solver:   solver{ctx: ctx, rank: unitRank, budget: baseSteps + stepsPerByte*len(source.Text)},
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
				tooLarge := c.source.Errorf(c.latest, diag.CodeTypeTooLarge, "the types here grow too large to check").
					WithHelp("keep this data in a list or a Map")
				err = diag.List{tooLarge}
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
	c.lastStatement(body.Last(), result)

	// Below every rank, each choice that is still pending takes its default.
	c.rank = neverGenericRank - 1
	c.settleChoices(0)
	c.rank = unitRank
	for _, finish := range slices.Concat(c.numerals, c.atEnd) {
		finish()
	}

	for _, stmt := range body.Stmts {
		syntax.BoundNames(stmt, func(name *syntax.Pattern) {
			c.latest = name.Span
			c.info.Bindings[name.Symbol] = c.freeze(c.bindings[name.Symbol].root)
		})
	}
}

// lastStatement checks the statement that gives the unit's value, against result if that is not nil.
func (c *checker) lastStatement(last syntax.Stmt, result *Schema) {
	if literal, ok := last.(*syntax.Return); ok && result != nil {
		c.conformExpr(literal.Value, result, "")
		return
	}
	_, of := c.mustRun(last)
	if result != nil {
		c.conformType(of, result, last)
	}
}

// inSource makes f, which runs later, report against the current file.
func (c *checker) inSource(f func()) func() {
	source := c.source
	latest := c.latest
	return func() {
		outerSource := c.source
		outerLatest := c.latest
		c.source = source
		c.latest = latest
		f()
		c.source = outerSource
		c.latest = outerLatest
	}
}

// later runs f when the whole unit has been seen.
func (c *checker) later(f func()) { c.atEnd = append(c.atEnd, c.inSource(f)) }

// A pendingChoice depends on a type that is not known yet.
type pendingChoice struct {
	// decide makes the choice and returns nil, or returns the variable that it is waiting for.
	decide func() *node
	// byDefault settles that variable, so that decide can go on.
	byDefault func()
	// affects are the types that the choice may change, which must not be generalised before it is made.
	affects []*node
}

// postpone makes a choice now if it can, and otherwise keeps it for settleChoices.
func (c *checker) postpone(choice pendingChoice) {
	if choice.decide() == nil {
		return
	}
	var waitsFor *node
	retry := c.inSource(func() { waitsFor = choice.decide() })
	c.pending = append(c.pending, pendingChoice{
		decide: func() *node {
			retry()
			return waitsFor
		},
		byDefault: c.inSource(choice.byDefault),
		affects:   choice.affects,
	})
}

// oneRankUp infers something one rank up, and then settles the choices that nothing outside it can affect.
func (c *checker) oneRankUp(infer func()) {
	first := len(c.pending)
	c.rank++
	infer()
	c.rank--
	c.settleChoices(first)
}

// settleChoices makes what it can of the pending choices from position first. It takes defaults only when stuck.
func (c *checker) settleChoices(first int) {
	for len(c.pending) > first {
		before := len(c.pending)
		c.retryChoices(first, false)
		if len(c.pending) == before {
			c.retryChoices(first, true)
			if len(c.pending) == before {
				return
			}
		}
	}
}

func (c *checker) retryChoices(first int, useDefaults bool) {
	kept := c.pending[:first]
	for _, choice := range c.pending[first:] {
		c.enter()
		waitsFor := choice.decide()
		switch {
		case waitsFor == nil:
		case waitsFor.rank > c.rank && useDefaults: // nothing outside can settle it
			choice.byDefault()
			choice.decide()
		default:
			for _, t := range choice.affects {
				c.constrain(t, waitsFor.rank, 0)
			}
			kept = append(kept, choice)
		}
		c.leave()
	}
	c.pending = kept
}
