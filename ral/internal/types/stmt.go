package types

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// stmt returns the type of a computation.
func (c *checker) stmt(stmt syntax.Stmt) *node {
	c.enter()
	defer c.leave()
	c.latest = stmt.Where()
	switch s := stmt.(type) {
	case *syntax.Seq:
		for i, stmt := range s.Stmts {
			if i == len(s.Stmts)-1 {
				return c.stmt(stmt)
			}
			c.discarded(stmt)
		}
	case *syntax.Let:
		c.let(s)
	case *syntax.Rec:
		c.recursive(s)
	case *syntax.Apply:
		return c.apply(s)
	case *syntax.Exec:
		return c.exec(s)
	case *syntax.Return:
		return c.yields(c.expr(s.Value))
	case *syntax.Status:
	case *syntax.Export:
		c.variables(s.Vars)
	case *syntax.Assigned:
		c.variables(s.Vars)
		return c.runOf(s.Body)
	case *syntax.Pipeline:
		return c.pipeline(s)
	case *syntax.Chain:
		return c.chain(s)
	case *syntax.Redirected:
		return c.redirected(s)
	default:
		return c.form(stmt)
	}
	return c.yields(leaf(unit))
}

// mustRun infers a statement that must run, and not be a function that waits for arguments.
func (c *checker) mustRun(stmt syntax.Stmt) (grade, of *node) {
	grade = c.fresh()
	of = c.fresh()
	t := c.stmt(stmt)
	if c.unify(t, binary(returns, grade, of), stmt.Where()) != nil {
		c.tooFew(stmt, t)
	}
	return grade, of
}

// runOf is mustRun, with its two results as one computation.
func (c *checker) runOf(stmt syntax.Stmt) *node {
	grade, of := c.mustRun(stmt)
	return binary(returns, grade, of)
}

// discarded checks a statement whose value nothing takes.
func (c *checker) discarded(stmt syntax.Stmt) {
	_, of := c.mustRun(stmt)
	if r, ok := stmt.(*syntax.Return); ok && of.is(block) {
		c.errorf(r, diag.CodeBadCall, "this block would not run").
			WithHelp("`!` runs it").
			WithFix(diag.At(r.Start, 0), "!")
	}
}

func (c *checker) variables(vars []syntax.Field) {
	for _, v := range vars {
		if v.Value != nil {
			c.expr(v.Value)
		}
	}
}

func (c *checker) let(s *syntax.Let) {
	c.oneRankUp(func() {
		// The pattern comes second, so that it is blamed for a mismatch.
		t := c.fresh()
		c.oneRankUp(func() { c.run(s.Value, t) })
		c.expect(t, c.pattern(s.Pattern), s.Pattern)
	})
	s.Pattern.Names(c.generaliseName)
}

func (c *checker) generaliseName(name *syntax.Pattern) {
	c.bindings[name.Symbol] = c.generalise(c.bindings[name.Symbol].root)
}

// recursive infers a group of blocks. Inside the group each has one type, which is generalised afterwards.
func (c *checker) recursive(s *syntax.Rec) {
	c.oneRankUp(func() {
		for i, name := range s.Names {
			params := make([]*node, len(s.Blocks[i].Params))
			for j := range params {
				params[j] = c.fresh()
			}
			c.bindings[name.Symbol] = binding{root: unary(block, function(params, c.fresh()))}
		}
		for i, name := range s.Names {
			if d := c.check(s.Blocks[i], c.bindings[name.Symbol].root); d != nil {
				d.WithHelp("inside this block `%s` is the block itself; `^%[1]s` is the program", name.Name)
			}
		}
	})
	for _, name := range s.Names {
		c.generaliseName(name)
	}
}
