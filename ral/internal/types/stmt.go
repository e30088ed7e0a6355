package types

import (
	"slices"
	"strings"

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
		return c.runs(s.Body)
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

// effect infers a statement that must run, and not be a function that waits for arguments.
func (c *checker) effect(stmt syntax.Stmt) (grade, of *node) {
	grade = c.fresh()
	of = c.fresh()
	if t := c.stmt(stmt); c.unify(t, pair(returns, grade, of), stmt.Where()) != nil {
		c.tooFew(stmt, t)
	}
	return grade, of
}

func (c *checker) runs(stmt syntax.Stmt) *node {
	grade, of := c.effect(stmt)
	return pair(returns, grade, of)
}

func (c *checker) discarded(stmt syntax.Stmt) {
	_, of := c.effect(stmt)
	if r, ok := stmt.(*syntax.Return); ok && of.is(block) {
		c.errorf(r, diag.CodeBadCall, "this block would not run").WithHelp("`!` runs it").WithFix(insertAt(r.Start), "!")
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
	c.region(func() {
		// The pattern comes second, so that it is blamed for a mismatch.
		t := c.fresh()
		c.region(func() { c.run(s.Value, t) })
		c.expect(t, c.pattern(s.Pattern), s.Pattern)
	})
	s.Pattern.Names(c.generaliseName)
}

func (c *checker) generaliseName(name *syntax.Pattern) {
	c.bindings[name.Symbol] = c.generalise(c.bindings[name.Symbol].root)
}

func (c *checker) recursive(s *syntax.Rec) {
	c.region(func() {
		for i, name := range s.Names {
			params := make([]*node, len(s.Blocks[i].Params))
			for j := range params {
				params[j] = c.fresh()
			}
			c.bindings[name.Symbol] = binding{root: over(block, function(params, c.fresh()))}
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

func (c *checker) pipeline(s *syntax.Pipeline) *node {
	types := make([]*node, len(s.Stages))
	for i, stage := range s.Stages {
		types[i] = c.stmt(stage)
		if r, ok := stage.(*syntax.Redirected); ok && i > 0 && slices.ContainsFunc(r.Redirects, func(r *syntax.Redirect) bool { return r.Stream == 0 }) {
			c.errorf(stage, diag.CodeRedirectedPipe, "this stage reads the pipe, so it cannot redirect its input too").WithHelp("put the redirect on the first stage")
		}
	}
	for i, stage := range s.Stages {
		t := types[i]
		of := c.fresh()
		switch {
		case c.unify(t, c.yields(of), stage.Where()) != nil:
			c.pipedIntoFunction(s, i, t)
		case i > 0 && i == len(s.Stages)-1 && isValue(stage):
			c.errorf(stage, diag.CodeValueAsOutput, "`%s` does not read the pipe", c.brief(stage)).
				WithHelp("`|` carries bytes, which `from-string`, `from-lines` and `from-json` turn into values")
		case i == len(s.Stages)-1:
			return t
		case isDecoder(stage) || c.unify(of, leaf(unit), stage.Where()) != nil:
			c.valuePiped(s, i, of, types[i+1])
		default:
			continue
		}
		break
	}
	return c.fresh()
}

func isDecoder(stmt syntax.Stmt) bool {
	v := builtinHead(inner(stmt))
	return v != nil && strings.HasPrefix(v.Name, "from-")
}

func isValue(stmt syntax.Stmt) bool {
	_, ok := stmt.(*syntax.Return)
	return ok
}

// inner strips a stage's redirects.
func inner(stmt syntax.Stmt) syntax.Stmt {
	if r, ok := stmt.(*syntax.Redirected); ok {
		return r.Body
	}
	return stmt
}

// asArgument returns source for the value of the stages up to and including last.
func (c *checker) asArgument(s *syntax.Pipeline, last int) string {
	if r, ok := s.Stages[0].(*syntax.Return); ok && last == 0 {
		return c.text(r.Value)
	}
	return "!{" + c.text(s.To(s.Stages[last].Where())) + "}"
}

func (c *checker) valuePiped(s *syntax.Pipeline, i int, of, next *node) {
	d := c.errorf(s.Stages[i], diag.CodeValueAsOutput, "`|` carries bytes, but this gives a value: %s", show(of))
	if next.is(arrow) {
		d.WithHelp("pass a value as an argument").WithFix(s.To(s.Stages[i+1].Where()), c.text(s.Stages[i+1])+" "+c.asArgument(s, i))
	} else {
		d.WithHelp("write the value out first").WithFix(s.To(s.Stages[i].Where()), encoderFor(of)+" "+c.asArgument(s, i))
	}
}

func encoderFor(t *node) string {
	t = t.find()
	switch t.shape {
	case list:
		return "to-lines"
	case bytes:
		return "to-bytes"
	case record, table, variable:
		return "to-json"
	}
	return "echo"
}

func (c *checker) pipedIntoFunction(s *syntax.Pipeline, i int, t *node) {
	d := c.tooFew(s.Stages[i], t)
	if i == 0 || t.find().b.is(arrow) {
		return
	}
	input := c.text(s.To(s.Stages[i-1].Where()))
	if t.find().a.is(list) {
		input += " | from-lines"
	}
	d.WithHelp("a function takes arguments, not a pipe").WithFix(s.To(s.Stages[i].Where()), c.text(s.Stages[i])+" !{"+input+"}")
}

func (c *checker) chain(s *syntax.Chain) *node {
	var grade, of *node
	writer := false
	for i, operand := range s.Operands {
		grade, of = c.effect(operand)
		writer = writer || grade.is(writes)
		if i == len(s.And) && !slices.Contains(s.And, false) && !of.mayBe(unit) && !of.is(boolean) {
			return pair(returns, grade, of)
		}
		if c.unify(of, leaf(unit), operand.Where()) != nil {
			c.valueChained(s, i, of)
			return c.fresh()
		}
	}
	if writer {
		return command()
	}
	return pair(returns, grade, of)
}

func (c *checker) valueChained(s *syntax.Chain, i int, of *node) {
	d := c.errorf(s.Operands[i], diag.CodeMismatch, "`&&` and `||` join commands, but this gives a value: %s", show(of))
	if !of.is(boolean) || i > 0 {
		d.WithHelp("put it on a line of its own: a failure already stops the rest; `a ? b` falls back from one value to another")
		if i < len(s.And) && !slices.Contains(s.And, false) {
			d.WithFix(syntax.Span{Start: s.Operands[i].Where().End, End: s.Operands[i+1].Where().Start}, "; ")
		}
		return
	}
	test := "!{" + c.text(s.Operands[0]) + "}"
	rest := s.Operands[1].Where().To(s.Span)
	otherwise := ""
	if r, ok := s.Operands[0].(*syntax.Return); ok {
		test = c.text(r.Value)
	}
	if !s.And[0] {
		test = "$[not " + test + "]"
	} else if split := slices.Index(s.And, false); split > 0 {
		rest = rest.To(s.Operands[split].Where())
		otherwise = " else { " + c.text(s.Operands[split+1].Where().To(s.Span)) + " }"
	}
	d.WithHelp("a Bool is not a success or a failure; test it with `if`").WithFix(s.Span, "if "+test+" { "+c.text(rest)+" }"+otherwise)
}

func (c *checker) redirected(s *syntax.Redirected) *node {
	grade, of := c.effect(s.Body)
	for _, r := range s.Redirects {
		if r.Target != nil {
			c.expr(r.Target)
		}
		if r.Stream != 1 {
			continue
		}
		grade = c.fresh()
		if c.onlyGivesValue(s.Body, of) {
			c.valueRedirected(s, r, of)
			return c.fresh()
		}
	}
	return pair(returns, grade, of)
}

// onlyGivesValue reports whether a stage certainly writes nothing.
func (c *checker) onlyGivesValue(stmt syntax.Stmt, of *node) bool {
	if v := builtinHead(stmt); v != nil && (!of.mayBe(unit) || isDecoder(stmt)) {
		params, _ := c.Signature(v.Name).forms[0].split()
		return !slices.ContainsFunc(params, func(p *Schema) bool { return p.shape == block || p.shape == handle })
	}
	return isValue(stmt)
}

func (c *checker) valueRedirected(s *syntax.Redirected, r *syntax.Redirect, of *node) {
	d := c.errorf(s.Body, diag.CodeValueAsOutput, "this gives a value and writes nothing, so the redirect would only empty its file")
	argument := c.asArgument(&syntax.Pipeline{Span: s.Body.Where(), Stages: []syntax.Stmt{s.Body}}, 0)
	if r.Target != nil && (of.mayBe(integer) || of.mayBe(float)) && strings.ContainsAny(c.text(r.Target)[:1], "=0123456789") {
		d.WithHelp("comparisons go in `$[ … ]`").WithFix(s.Span, "$["+argument+" "+c.text(r.To(s.Span))+"]")
	} else {
		d.WithHelp("write the value out").WithFix(s.Body.Where(), encoderFor(of)+" "+argument)
	}
}
