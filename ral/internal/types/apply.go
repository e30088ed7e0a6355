package types

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

func (c *checker) apply(s *syntax.Apply) *node {
	fn, schemas := c.callee(s)
	computation := c.fresh()
	if c.unify(fn, over(block, computation), s.Fn.Where()) != nil {
		c.notAFunction(s, fn)
		return computation
	}
	params := make([]*node, len(s.Args))
	for i := range s.Args {
		params[i] = c.fresh()
		rest := c.fresh()
		step := pair(arrow, params[i], rest)
		// A computation that returns a function is run, and its result applied.
		if t := computation.find(); t.shape == returns && t.b.mayBe(block) && (i > 0 || t.b.is(block)) && i >= len(schemas) {
			step = pair(returns, t.a, over(block, step))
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
		i := slices.IndexFunc(signature.forms, func(form *Schema) bool { return form.a.pick(variant, verb.Name) != nil })
		if i < 0 {
			c.conformExpr(verb, signature.verbs(), "")
			return c.fresh(), nil
		}
		form = signature.forms[i]
	}
	schemas, _ := form.split()
	return c.builtin(v, form), schemas
}

func builtinHead(stmt syntax.Stmt) *syntax.Var {
	if s, ok := stmt.(*syntax.Apply); ok {
		if v, ok := s.Fn.(*syntax.Var); ok && v.Symbol.Origin == syntax.Builtin {
			return v
		}
	}
	return nil
}

func (c *checker) argument(s *syntax.Apply, i int, param *node, schemas []*Schema, fn *node) {
	arg := s.Args[i]
	if i < len(schemas) && schemas[i].isTable() {
		c.conformExpr(arg, schemas[i], "")
		return
	}
	if n, ok := arg.(*syntax.Numeral); ok && len(schemas) == 2 && len(s.Args) == 2 && schemas[0].kind&comparable == comparable {
		c.later(func() { c.refuseTextOrder(n, s.Args[1-i]) })
	}
	d := c.check(arg, param)
	if d != nil && d.Fix == nil {
		d.WithHelp("%s", strings.TrimLeft(d.Help+"\n"+c.typeHelp(s, fn), "\n"))
	}
}

// refuseTextOrder keeps `gt $captured 9` from quietly comparing text.
func (c *checker) refuseTextOrder(n *syntax.Numeral, other syntax.Expr) {
	if _, isText := syntax.Literal(other); n.Value.TypeName() == "String" && !isText && c.errors == nil {
		c.errorf(n, diag.CodeMismatch, "`%s` would be compared as text", n.Text).
			WithHelp("`int` turns text into a number; quote the numeral to compare text").WithFix(other.Where(), "!{int "+c.text(other)+"}")
	}
}

func (c *checker) typeHelp(s *syntax.Apply, fn *node) string {
	if v := builtinHead(s); v != nil {
		return fmt.Sprintf("`%s` has type %s", v.Name, diag.Clip(c.Signature(v.Name).notation, 600))
	}
	if fn == nil || !fn.is(block) {
		return ""
	}
	return fmt.Sprintf("`%s` has type %s", c.brief(s.Fn), show(fn.find().a))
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
		d.WithHelp("text is never run by itself; `^` runs the program that it names").WithFix(insertAt(s.Start), "^")
	}
}

func (c *checker) tooMany(s *syntax.Apply, taken int, fn *node) {
	d := c.errorf(s.Args[taken], diag.CodeBadCall, "`%s` takes %s, but is given %d", c.brief(s.Fn), count(taken, "argument"), len(s.Args))
	d.WithHelp("%s", c.typeHelp(s, fn))
	v := builtinHead(s)
	if v != nil {
		d.Code = diag.CodeArgumentCount
	}
	if v != nil && strings.HasPrefix(v.Name, "from-") {
		operator := "<<< "
		if _, isPath := s.Args[taken].(*syntax.Const); isPath {
			operator = "< "
		}
		d.Code = diag.CodeDecoderArgument
		d.WithHelp("it reads stdin: `< FILE`, `<<< $text` or a pipe").WithFix(insertAt(s.Args[taken].Where().Start), operator)
	} else if taken > 0 {
		if inner, ok := s.Args[taken-1].(*syntax.Const); ok && inner.IsBoundName {
			call := inner.To(s.Span)
			d.WithHelp("a call that is an argument goes in `!{ … }`").WithFix(call, "!{"+c.text(call)+"}")
		}
	}
}

// tooFew reports a function that is still waiting for arguments where something must run.
func (c *checker) tooFew(stmt syntax.Stmt, t *node) *diag.Diagnostic {
	missing := 0
	for ; t.is(arrow) && missing < syntax.MaxNesting; t = t.find().b {
		missing++
	}
	d := c.errorf(stmt, diag.CodeBadCall, "this needs %s", count(missing, "more argument"))
	if s, ok := stmt.(*syntax.Apply); ok {
		d.Message = fmt.Sprintf("`%s` takes %s, but is given %d", c.brief(s.Fn), count(len(s.Args)+missing, "argument"), len(s.Args))
		d.WithHelp("%s", c.typeHelp(s, nil))
		if builtinHead(s) != nil {
			d.Code = diag.CodeArgumentCount
			if params, _ := c.Signature(builtinHead(s).Name).forms[0].split(); missing == 1 && params[len(params)-1].shape == record {
				d.WithFix(insertAt(s.End), " [:]")
			}
		}
	}
	return d
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *checker) exec(s *syntax.Exec) *node {
	c.expr(s.Head)
	name, _ := syntax.Literal(s.Head)
	isEcho := name == "echo" && !s.External
	for _, arg := range s.Args {
		var t *node
		if spread, ok := arg.(*syntax.Spread); ok {
			t = c.fresh()
			c.check(spread.List, over(list, t))
		} else if _, isConst := arg.(*syntax.Const); !isConst || c.text(arg) == "()" {
			t = c.expr(arg)
		}
		if t != nil {
			c.later(func() { c.judgeArgument(arg, t.find(), isEcho) })
		}
	}
	return command()
}

func (c *checker) judgeArgument(arg syntax.Expr, t *node, isEcho bool) {
	if t.shape != unit && (isEcho || t.shape < bytes || t.shape == variant) {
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
			d.WithHelp("`...` gives each item as an argument; quote it if it is text").WithFix(insertAt(arg.Where().Start), "...")
		} else if t.shape == unit {
			d.WithHelp("it has no value; output that is redirected or printed by a loop is not captured")
		} else {
			d.WithHelp("turn it into text first, with `str` or `!{to-json …}`")
		}
	}
}
