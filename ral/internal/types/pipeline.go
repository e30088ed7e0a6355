package types

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// This file checks the ways of joining commands: pipes, && and ||, and redirects. They carry bytes and success,
// never values, and most of it explains how to mend a program that hands them a value.

func (c *checker) pipeline(s *syntax.Pipeline) *node {
	types := make([]*node, len(s.Stages))
	for i, stage := range s.Stages {
		types[i] = c.stmt(stage)
		if i > 0 && redirectsInput(stage) {
			c.errorf(stage, diag.CodeRedirectedPipe, "this stage reads the pipe, so it cannot redirect its input too").
				WithHelp("put the redirect on the first stage")
		}
	}
	for i := range s.Stages {
		if !c.stageFits(s, i, types) {
			return c.fresh()
		}
	}
	return types[len(types)-1]
}

func redirectsInput(stage syntax.Stmt) bool {
	redirected, ok := stage.(*syntax.Redirected)
	isInput := func(r *syntax.Redirect) bool { return r.Stream == syntax.Stdin }
	return ok && slices.ContainsFunc(redirected.Redirects, isInput)
}

// stageFits reports whether stage i suits its place: each must run, and only the last may give a value.
// If it does not, it reports the error.
func (c *checker) stageFits(s *syntax.Pipeline, i int, types []*node) bool {
	stage := s.Stages[i]
	isLast := i == len(s.Stages)-1
	of := c.fresh()
	if c.unify(types[i], c.yields(of), stage.Where()) != nil {
		c.pipedIntoFunction(s, i, types[i])
		return false
	}
	if isLast && isValue(stage) {
		c.errorf(stage, diag.CodeValueAsOutput, "`%s` does not read the pipe", c.brief(stage)).
			WithHelp("`|` carries bytes, which `from-string`, `from-lines` and `from-json` turn into values")
		return false
	}
	if !isLast && (isDecoder(stage) || c.unify(of, leaf(unit), stage.Where()) != nil) {
		c.valuePiped(s, i, of, types[i+1])
		return false
	}
	return true
}

// isDecoder reports whether a statement calls one of the from- functions, which turn stdin into a value.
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

// asArgument returns source for the value of some stages of a pipeline.
func (c *checker) asArgument(stages []syntax.Stmt) string {
	if r, ok := stages[0].(*syntax.Return); ok && len(stages) == 1 {
		return c.text(r.Value)
	}
	return "!{" + c.text(syntax.Covering(stages)) + "}"
}

// valuePiped reports that stage i gives a value, of the type of, to a stage of the type next.
func (c *checker) valuePiped(s *syntax.Pipeline, i int, of, next *node) {
	d := c.errorf(s.Stages[i], diag.CodeValueAsOutput, "`|` carries bytes, but this gives a value: %s", show(of))
	argument := c.asArgument(s.Stages[:i+1])
	if next.is(arrow) {
		d.WithHelp("pass a value as an argument").
			WithFix(s.To(s.Stages[i+1].Where()), c.text(s.Stages[i+1])+" "+argument)
	} else {
		d.WithHelp("write the value out first").WithFix(s.To(s.Stages[i].Where()), encoderFor(of)+" "+argument)
	}
}

// encoderFor names the command that suits writing out a value of type t.
func encoderFor(t *node) string {
	t = t.find()
	switch t.shape {
	case list:
		return "to-lines"
	case bytes:
		return "to-bytes"
	case record, mapping, variable:
		return "to-json"
	}
	return "echo"
}

// pipedIntoFunction reports that stage i, of type t, still waits for an argument.
func (c *checker) pipedIntoFunction(s *syntax.Pipeline, i int, t *node) {
	d := c.tooFew(s.Stages[i], t)
	if i == 0 || t.find().second.is(arrow) {
		return
	}
	input := c.text(s.To(s.Stages[i-1].Where()))
	if t.find().first.is(list) {
		input += " | from-lines"
	}
	d.WithHelp("a function takes arguments, not a pipe").
		WithFix(s.To(s.Stages[i].Where()), c.text(s.Stages[i])+" !{"+input+"}")
}

// chain infers && and ||, which join commands. Only the last operand of a chain of && may give a value.
func (c *checker) chain(s *syntax.Chain) *node {
	var grade, of *node
	anyWrites := false
	for i, operand := range s.Operands {
		grade, of = c.mustRun(operand)
		anyWrites = anyWrites || grade.is(writes)
		endsAnds := i == len(s.Operands)-1 && isAllAnd(s)
		if endsAnds && !of.mayBe(unit) && !of.is(boolean) {
			return binary(returns, grade, of)
		}
		if c.unify(of, leaf(unit), operand.Where()) != nil {
			c.valueChained(s, i, of)
			return c.fresh()
		}
	}
	if anyWrites {
		return command()
	}
	return binary(returns, grade, of)
}

func isAllAnd(s *syntax.Chain) bool { return !slices.Contains(s.And, false) }

// valueChained reports that operand i gives a value, of the type of.
func (c *checker) valueChained(s *syntax.Chain, i int, of *node) {
	operand := s.Operands[i]
	d := c.errorf(operand, diag.CodeMismatch, "`&&` and `||` join commands, but this gives a value: %s", show(of))
	if i == 0 && of.is(boolean) {
		d.WithHelp("a Bool is not a success or a failure; test it with `if`").WithFix(s.Span, c.chainAsIf(s))
		return
	}
	d.WithHelp("put it on a line of its own: a failure already stops the rest; " +
		"`a ? b` falls back from one value to another")
	if i < len(s.And) && isAllAnd(s) {
		operator := syntax.Span{Start: operand.Where().End, End: s.Operands[i+1].Where().Start}
		d.WithFix(operator, "; ")
	}
}

// chainAsIf returns the source of the if that means what a chain does whose first operand is a Bool.
func (c *checker) chainAsIf(s *syntax.Chain) string {
	test := c.asArgument(s.Operands[:1])
	body := s.Operands[1:]
	otherwise := ""
	if !s.And[0] {
		test = "$[not " + test + "]"
	} else if firstOr := slices.Index(s.And, false); firstOr > 0 {
		body = s.Operands[1 : firstOr+1]
		otherwise = " else { " + c.text(syntax.Covering(s.Operands[firstOr+1:])) + " }"
	}
	return "if " + test + " { " + c.text(syntax.Covering(body)) + " }" + otherwise
}

func (c *checker) redirected(s *syntax.Redirected) *node {
	grade, of := c.mustRun(s.Body)
	for _, r := range s.Redirects {
		if r.Target != nil {
			c.expr(r.Target)
		}
		if r.Stream != syntax.Stdout {
			continue
		}
		grade = c.fresh() // the output has gone elsewhere, so there is none to capture
		if c.onlyGivesValue(s.Body, of) {
			c.valueRedirected(s, r, of)
			return c.fresh()
		}
	}
	return binary(returns, grade, of)
}

// onlyGivesValue reports whether a stage certainly writes nothing.
func (c *checker) onlyGivesValue(stmt syntax.Stmt, of *node) bool {
	if v := builtinHead(stmt); v != nil && (!of.mayBe(unit) || isDecoder(stmt)) {
		params, _ := c.Signature(v.Name).forms[0].split()
		return !slices.ContainsFunc(params, func(p *Schema) bool { return p.shape.isOpaque() })
	}
	return isValue(stmt)
}

func (c *checker) valueRedirected(s *syntax.Redirected, r *syntax.Redirect, of *node) {
	const message = "this gives a value and writes nothing, so the redirect would only empty its file"
	d := c.errorf(s.Body, diag.CodeValueAsOutput, message)
	argument := c.asArgument([]syntax.Stmt{s.Body})
	isNumber := of.mayBe(integer) || of.mayBe(float)
	looksLikeComparison := isNumber && r.Target != nil && strings.ContainsAny(c.text(r.Target)[:1], "=0123456789")
	if looksLikeComparison {
		d.WithHelp("comparisons go in `$[ … ]`").WithFix(s.Span, "$["+argument+" "+c.text(r.To(s.Span))+"]")
	} else {
		d.WithHelp("write the value out").WithFix(s.Body.Where(), encoderFor(of)+" "+argument)
	}
}
