package desugar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

func (p *pass) command(c *syntax.Command, at position) syntax.Stmt {
	if c.Env == nil {
		return p.dispatch(c, at)
	}
	for i, v := range c.Env {
		p.refuseExpansions(v.Value)
		c.Env[i].Value = p.textOf(v.Value)
	}
	if at != bound {
		at = asCommand
	}
	return &syntax.Assigned{Span: c.Span, Vars: c.Env, Body: p.dispatch(c, at)}
}

// dispatch decides from a command's head what sort of thing it is.
func (p *pass) dispatch(c *syntax.Command, at position) syntax.Stmt {
	if c.Head == nil {
		return &syntax.Status{Span: c.Span}
	}
	if c.External {
		return p.exec(c)
	}
	switch head := c.Head.(type) {
	case *syntax.Word:
		if stmt := p.wordCommand(c, head, at); stmt != nil {
			return stmt
		}
	case *syntax.Force:
		if c.Args == nil {
			return p.force(head)
		}
	case *syntax.Block:
		if c.Args == nil && (at.wantsEffect() || (at == endsUnit || at == endsSubstitution) && head.Params == nil) {
			p.errorf(head, diag.CodeMisleading, "this block would not run").WithHelp("braces make a block, which is a value; `!{ … }` runs it").WithFix(before(head), "!")
		}
	}
	if c.Args == nil {
		return &syntax.Return{Span: c.Span, Value: p.expr(c.Head)}
	}
	return p.apply(c, p.expr(c.Head))
}

// wordCommand returns nil if the head is a value, not a name or a path.
func (p *pass) wordCommand(c *syntax.Command, head *syntax.Word, at position) syntax.Stmt {
	if name, bare := syntax.Bare(head); bare {
		return p.named(c, name, at)
	}
	_, literal := syntax.Literal(head)
	isPath := slices.ContainsFunc(head.Parts, func(part syntax.Part) bool { return strings.Contains(part.Text, "/") })
	quoted := !slices.ContainsFunc(head.Parts, func(part syntax.Part) bool { return !part.Quoted })
	switch {
	case c.Args != nil && isPath, literal && !quoted:
		return p.exec(c)
	case !isPath || quoted || at == bound:
		return nil
	case at == endsBlock:
		p.errorf(head, diag.CodeMisleading, "is this a path, or a program to run?").
			WithHelp("`return %s` gives the path; `^%[1]s` runs the file", p.text(head)).WithFix(before(head), "return ")
	}
	return p.exec(c)
}

func (p *pass) named(c *syntax.Command, name string, at position) syntax.Stmt {
	isBool := name == "true" || name == "false"
	switch {
	case name == ":" || isBool && (at.wantsEffect() || at == endsSubstitution || c.Args != nil):
		return &syntax.Status{Span: c.Span, Fails: name == "false"}
	case isBool || value.ParseNumeral(name) != nil:
		return nil
	}
	symbol := p.resolve(name, c.Head)
	if symbol == nil {
		if stmt := p.shBuiltin(c, name); stmt != nil {
			return stmt
		}
		return p.exec(c)
	}
	if symbol.Origin == syntax.Builtin {
		p.adjustBuiltin(c, name, at)
	}
	return p.apply(c, &syntax.Var{Span: c.Head.Where(), Name: name, Symbol: symbol})
}

func (p *pass) apply(c *syntax.Command, fn syntax.Expr) syntax.Stmt {
	name := ""
	if v, ok := fn.(*syntax.Var); ok && v.Symbol != nil && v.Symbol.Origin == syntax.Builtin {
		name = v.Name
	}
	for _, arg := range c.Args {
		if _, ok := arg.(*syntax.Spread); ok {
			p.errorf(arg, diag.CodeMisplacedSpread, "`...` spreads only into a program's arguments or a list").WithHelp("a function takes the list itself").
				WithFix(diag.At(arg.Where().Start, 3), "")
		}
		switch name {
		case "glob":
		case "for", "map", "each", "filter", "length":
			p.refuseStar(arg, "!{glob %s}")
		case "cd":
			p.refuseStar(arg, "!{glob %s}[0]")
		default:
			p.refuseStar(arg, "%s")
		}
	}
	p.exprs(c.Args)
	return &syntax.Apply{Span: c.Span, Fn: fn, Args: c.Args}
}

// refuseStar stops a word that looks like a glob where it would not expand.
// The fix is format, with the word in quotes.
func (p *pass) refuseStar(e syntax.Expr, format string) {
	if !unquotedHas(e, "*") {
		return
	}
	quoted := `"` + strings.ReplaceAll(p.text(e), `"`, "") + `"`
	if text, literal := syntax.Literal(e); literal {
		quoted = value.Quote(text)
	}
	p.errorf(e, diag.CodeMisleading, "`*` expands only in a program's arguments").
		WithHelp("`glob PATTERN` lists the files; quote the word if it is text").WithFix(e.Where(), fmt.Sprintf(format, quoted))
}

func (p *pass) exec(c *syntax.Command) syntax.Stmt {
	exec := &syntax.Exec{Span: c.Span, Head: p.textOf(c.Head), External: c.External, Args: c.Args}
	name, literal := syntax.Literal(exec.Head)
	exec.External = exec.External || !literal || strings.Contains(name, "/")
	isEcho := name == "echo" && !exec.External
	if literal && !isEcho {
		p.program.Programs = append(p.program.Programs, name)
	}
	for i, arg := range c.Args {
		if flag, _ := syntax.Bare(arg); isEcho && i == exec.EchoFlags && len(flag) > 1 && flag[0] == '-' && strings.Trim(flag[1:], "neE") == "" {
			exec.EchoFlags++
		}
		if w, ok := arg.(*syntax.Word); ok && w.Escapes && !isEcho {
			exec.Escapes = true
		}
		exec.Args[i] = p.argument(arg, isEcho)
	}
	return exec
}

// argument desugars one argument of a program or echo.
func (p *pass) argument(arg syntax.Expr, isEcho bool) syntax.Expr {
	switch e := arg.(type) {
	case *syntax.Block, *syntax.List:
		_, isList := e.(*syntax.List)
		switch text := p.text(e); {
		case !isList && syntax.IsBraceExpansion(text):
			p.errorf(e, diag.CodeSyntax, "ral has no brace expansion").WithHelp("write the words out; `range` gives numbers").AsHabit(p.statement)
			return syntax.Text(e.Where(), text)
		case !strings.ContainsAny(text, " \t\n$'\"\\!`|;<>()") && !(isList && (isEcho || strings.Contains(text, ","))):
			return p.argument(&syntax.Word{Span: e.Where(), Parts: []syntax.Part{{Text: text}}}, isEcho)
		}
	case *syntax.Run:
		e.OneWord = e.Subshell
		e.ForEcho = isEcho
	case *syntax.Word:
		p.refuseExpansions(e)
		e.Glob = unquotedHas(e, "*?[")
		for i, part := range e.Parts {
			if !isEcho { // no program can be given a NUL, so "\0" is for it to read
				e.Parts[i].Text = strings.ReplaceAll(part.Text, "\x00", `\0`)
			}
		}
		return p.joined(e)
	}
	return p.expr(arg)
}

// refuseExpansions stops the sh expansions that would be plain text inside double quotes.
func (p *pass) refuseExpansions(e syntax.Expr) {
	if w, ok := e.(*syntax.Word); ok && w.Habits != nil {
		what, help := syntax.ExplainExpansion(p.text(w.Habits[0]))
		p.errorf(w.Habits[0], diag.CodeSyntax, "ral has no %s", what).WithHelp("%s", help).AsHabit(p.statement)
	}
}
