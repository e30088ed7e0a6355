package types

import (
	"fmt"
	"slices"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// apply infers the run of a block, or the application of a function, and returns the computation that is left.
func (c *checker) apply(s *syntax.Apply) *node {
	fn, schemas := c.callee(s)
	computation := c.fresh()
	if c.unify(fn, unary(block, computation), s.Fn.Where()) != nil {
		c.notAFunction(s, fn)
		return computation
	}
	params := make([]*node, len(s.Args))
	for i := range s.Args {
		params[i] = c.fresh()
		rest := c.fresh()
		step := binary(arrow, params[i], rest)
		// A computation that returns a function is run, and its result applied.
		t := computation.find()
		returnsFunction := t.shape == returns && (t.second.is(block) || (i > 0 && t.second.mayBe(block)))
		if returnsFunction && i >= len(schemas) {
			step = binary(returns, t.first, unary(block, step))
		}
		if c.unify(computation, step, s.Span) != nil {
			c.tooMany(s, i, fn)
			return c.fresh()
		}
		computation = rest
	}
	// Blocks go last, so that their parameters have the types that the other arguments give.
	for _, blocks := range []bool{false, true} {
		for i, arg := range s.Args {
			if _, isBlock := arg.(*syntax.Block); isBlock == blocks {
				c.argument(s, i, params[i], schemas, fn)
			}
		}
	}
	return computation
}

// callee returns the function's type, and the schemas of its parameters if it is a builtin.
func (c *checker) callee(s *syntax.Apply) (*node, []*Schema) {
	v := builtinHead(s)
	if v == nil || len(s.Args) == 0 {
		return c.expr(s.Fn), nil
	}
	signature := c.Signature(v.Name)
	form := signature.forms[0]
	if len(signature.forms) > 1 {
		verb, written := s.Args[0].(*syntax.Tag)
		if !written {
			return c.expr(v), nil
		}
		takesVerb := func(form *Schema) bool { return form.first.pick(variant, verb.Name) != nil }
		i := slices.IndexFunc(signature.forms, takesVerb)
		if i < 0 {
			c.conformExpr(verb, signature.verbs(), "")
			return c.fresh(), nil
		}
		form = signature.forms[i]
	}
	schemas, _ := form.split()
	return c.builtin(v, form), schemas
}

// builtinHead returns the builtin that a statement calls, or nil.
func builtinHead(stmt syntax.Stmt) *syntax.Var {
	if s, ok := stmt.(*syntax.Apply); ok {
		if v, ok := s.Fn.(*syntax.Var); ok && v.Symbol.Origin == syntax.Builtin {
			return v
		}
	}
	return nil
}

// argument checks argument i of a call of fn against its parameter.
func (c *checker) argument(s *syntax.Apply, i int, param *node, schemas []*Schema, fn *node) {
	arg := s.Args[i]
	if i < len(schemas) && schemas[i].isCheckedByEntry() {
		c.conformExpr(arg, schemas[i], "")
		return
	}
	comparesTwo := len(schemas) == 2 && len(s.Args) == 2 && schemas[0].kind.includes(comparable)
	if n, ok := arg.(*syntax.Numeral); ok && comparesTwo {
		other := s.Args[1-i]
		c.later(func() { c.refuseTextOrder(n, other) })
	}
	d := c.check(arg, param)
	if d != nil && d.Fix == nil {
		d.WithHelp("%s", joinLines(d.Help, c.typeHelp(s, fn)))
	}
}

// refuseTextOrder keeps `gt $captured 9` from quietly comparing text.
func (c *checker) refuseTextOrder(n *syntax.Numeral, other syntax.Expr) {
	_, otherIsLiteral := syntax.Literal(other)
	if shapeOf(n.Value) == text && !otherIsLiteral && c.errors == nil {
		c.errorf(n, diag.CodeMismatch, "`%s` would be compared as text", n.Text).
			WithHelp("`int` turns text into a number; quote the numeral to compare text").
			WithFix(other.Where(), "!{int "+c.text(other)+"}")
	}
}

// typeHelp gives the type of what s calls, or "". fn is that type, and may be nil.
func (c *checker) typeHelp(s *syntax.Apply, fn *node) string {
	if v := builtinHead(s); v != nil {
		return fmt.Sprintf("`%s` has type %s", v.Name, diag.Clip(c.Signature(v.Name).notation, 600))
	}
	if fn == nil || !fn.is(block) {
		return ""
	}
	return fmt.Sprintf("`%s` has type %s", c.brief(s.Fn), show(fn.find().first))
}

func (c *checker) notAFunction(s *syntax.Apply, fn *node) {
	name := c.text(s.Fn)
	v, isVar := s.Fn.(*syntax.Var)
	operator := ""
	if len(s.Args) > 0 {
		operator = c.text(s.Args[0])
	}
	d := c.errorf(s.Fn, diag.CodeBadCall, "%s is not a function", show(fn))
	switch {
	case isVar && name == v.Name:
		d.Code = diag.CodeNotRunnable
		d.Message = fmt.Sprintf("`%s` is bound to %s, which cannot be run", name, show(fn))
		d.WithHelp("`$%s` is the value, and `^%[1]s` runs the program", name).WithFix(s.Fn.Where(), "^"+name)
		if len(s.Args) == 0 {
			d.WithFix(s.Fn.Where(), "$"+name)
		}
	case len(s.Args) == 0:
		d.WithHelp("`!` runs a block; negation is `$[not …]`")
	case slices.Contains([]string{"+", "-", "/", "%", "==", "!="}, operator):
		d.WithHelp("operators go in `$[ … ]`").WithFix(s.Span, "$["+c.text(s)+"]")
	case fn.is(text):
		d.WithHelp("text is never run by itself; `^` runs the program that it names").WithFix(diag.At(s.Start, 0), "^")
	}
}

// tooMany reports a call with more arguments than the function has taken.
func (c *checker) tooMany(s *syntax.Apply, taken int, fn *node) {
	extra := s.Args[taken]
	d := c.errorf(extra, diag.CodeBadCall, "%s", c.takesButIsGiven(s, taken))
	d.WithHelp("%s", c.typeHelp(s, fn))
	if builtinHead(s) != nil {
		d.Code = diag.CodeArgumentCount
	}
	if isDecoder(s) {
		operator := "<<< "
		if _, isPath := extra.(*syntax.Const); isPath {
			operator = "< "
		}
		d.Code = diag.CodeDecoderArgument
		d.WithHelp("it reads stdin: `< FILE`, `<<< $text` or a pipe").WithFix(syntax.Before(extra), operator)
	} else if taken > 0 {
		if inner, ok := s.Args[taken-1].(*syntax.Const); ok && inner.IsBoundName {
			call := inner.To(s.Span)
			d.WithHelp("a call that is an argument goes in `!{ … }`").WithFix(call, "!{"+c.text(call)+"}")
		}
	}
}

func (c *checker) takesButIsGiven(s *syntax.Apply, takes int) string {
	wanted := phrase.Count(takes, "argument")
	return fmt.Sprintf("`%s` takes %s, but is given %d", c.brief(s.Fn), wanted, len(s.Args))
}

// tooFew reports a function that is still waiting for arguments where something must run.
func (c *checker) tooFew(stmt syntax.Stmt, t *node) *diag.Diagnostic {
	missing := 0
	for t.is(arrow) && missing < syntax.MaxNesting {
		missing++
		t = t.find().second
	}
	d := c.errorf(stmt, diag.CodeBadCall, "this needs %s", phrase.Count(missing, "more argument"))
	s, isCall := stmt.(*syntax.Apply)
	if !isCall {
		return d
	}
	d.Message = c.takesButIsGiven(s, len(s.Args)+missing)
	d.WithHelp("%s", c.typeHelp(s, nil))
	if builtin := builtinHead(s); builtin != nil {
		d.Code = diag.CodeArgumentCount
		params, _ := c.Signature(builtin.Name).forms[0].split()
		lacksOnlyOptions := missing == 1 && params[len(params)-1].shape == record
		if lacksOnlyOptions {
			d.WithFix(diag.At(s.End, 0), " [:]")
		}
	}
	return d
}

// exec infers the run of a program. Its arguments may have any type that can become text, which is known only later.
func (c *checker) exec(s *syntax.Exec) *node {
	c.expr(s.Head)
	name, _ := syntax.Literal(s.Head)
	isEcho := name == "echo" && !s.External
	for _, arg := range s.Args {
		var t *node
		if spread, ok := arg.(*syntax.Spread); ok {
			t = c.fresh()
			c.check(spread.List, unary(list, t))
		} else if _, isConst := arg.(*syntax.Const); !isConst || c.text(arg) == "()" {
			t = c.expr(arg)
		}
		if t != nil {
			c.later(func() { c.checkProgramArgument(arg, t.find(), isEcho) })
		}
	}
	return command()
}

func (c *checker) checkProgramArgument(arg syntax.Expr, t *node, isEcho bool) {
	switch t.shape {
	case variable, boolean, integer, float, text, variant:
		return
	}
	if isEcho && t.shape != unit {
		return
	}
	d := c.errorf(arg, diag.CodeBadArgument, "%s cannot be a command's argument", show(t))
	switch arg.(type) {
	case *syntax.Block:
		d.WithHelp("quote it if it is text; `!{ … }` gives a command's output")
	case *syntax.Spread:
		d.WithHelp("the items must be text or numbers")
	default:
		if t.shape == list {
			d.WithHelp("`...` gives each item as an argument; quote it if it is text").
				WithFix(syntax.Before(arg), "...")
		} else if t.shape == unit {
			d.WithHelp("it has no value; output that is redirected or printed by a loop is not captured")
		} else {
			d.WithHelp("turn it into text first, with `str` or `!{to-json …}`")
		}
	}
}
