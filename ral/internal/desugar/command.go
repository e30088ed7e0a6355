package desugar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// command desugars a command, and any X=1 before it.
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
		isResult := at == endsUnit || at == endsSubstitution
		meantToRun := at.wantsEffect() || (isResult && head.Params == nil)
		if c.Args == nil && meantToRun {
			p.errorf(head, diag.CodeMisleading, "this block would not run").
				WithHelp("braces make a block, which is a value; `!{ … }` runs it").
				WithFix(syntax.Before(head), "!")
		}
	}
	if c.Args == nil {
		return &syntax.Return{Span: c.Span, Value: p.expr(c.Head)}
	}
	return p.apply(c, p.expr(c.Head))
}

// wordCommand desugars a command whose head is a word. It returns nil if the head is a value, not a name or a path.
func (p *pass) wordCommand(c *syntax.Command, head *syntax.Word, at position) syntax.Stmt {
	if name, bare := syntax.Bare(head); bare {
		return p.named(c, name, at)
	}
	_, literal := syntax.Literal(head)
	hasSlash := func(part syntax.Part) bool { return strings.Contains(part.Text, "/") }
	isPath := slices.ContainsFunc(head.Parts, hasSlash)
	quoted := !slices.ContainsFunc(head.Parts, func(part syntax.Part) bool { return !part.Quoted })
	switch {
	case c.Args != nil && isPath, literal && !quoted:
		return p.exec(c)
	case !isPath || quoted || at == bound:
		return nil
	case at == endsBlock:
		p.errorf(head, diag.CodeMisleading, "is this a path, or a program to run?").
			WithHelp("`return %s` gives the path; `^%[1]s` runs the file", p.text(head)).
			WithFix(syntax.Before(head), "return ")
	}
	return p.exec(c)
}

// named desugars a command whose head is a bare word. It returns nil if that is a Bool or a number.
func (p *pass) named(c *syntax.Command, name string, at position) syntax.Stmt {
	isBool := name == "true" || name == "false"
	isUsedAsCommand := at.wantsEffect() || at == endsSubstitution || c.Args != nil
	switch {
	case name == ":", isBool && isUsedAsCommand:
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

// apply desugars the call of a block or a function.
func (p *pass) apply(c *syntax.Command, fn syntax.Expr) syntax.Stmt {
	name := ""
	if v, ok := fn.(*syntax.Var); ok && v.Symbol != nil && v.Symbol.Origin == syntax.Builtin {
		name = v.Name
	}
	for _, arg := range c.Args {
		if _, ok := arg.(*syntax.Spread); ok {
			p.errorf(arg, diag.CodeMisplacedSpread, "`...` spreads only into a program's arguments or a list").
				WithHelp("a function takes the list itself").
				WithFix(diag.At(arg.Where().Start, len("...")), "")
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
		WithHelp("`glob PATTERN` lists the files; quote the word if it is text").
		WithFix(e.Where(), fmt.Sprintf(format, quoted))
}

// exec desugars the run of a program, a handler or echo.
func (p *pass) exec(c *syntax.Command) syntax.Stmt {
	exec := &syntax.Exec{Span: c.Span, Head: p.textOf(c.Head), External: c.External, Args: c.Args}
	name, literal := syntax.Literal(exec.Head)
	exec.External = exec.External || !literal || strings.Contains(name, "/")
	isEcho := name == "echo" && !exec.External
	if literal && !isEcho {
		p.program.Programs = append(p.program.Programs, name)
	}
	for i, arg := range c.Args {
		if isEcho && i == exec.EchoFlags && isFlags(arg, "neE") {
			exec.EchoFlags++
		}
		if w, ok := arg.(*syntax.Word); ok && w.Escapes && !isEcho {
			exec.Escapes = true
		}
		exec.Args[i] = p.argument(arg, isEcho)
	}
	return exec
}

// isFlags reports whether arg is a bare - and then some of letters.
func isFlags(arg syntax.Expr, letters string) bool {
	word, _ := syntax.Bare(arg)
	return len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], letters) == ""
}

// argument desugars one argument of a program or echo.
func (p *pass) argument(arg syntax.Expr, isEcho bool) syntax.Expr {
	switch e := arg.(type) {
	case *syntax.Block:
		text := p.text(e)
		if syntax.IsBraceExpansion(text) {
			p.errors.Add(syntax.BraceExpansion(p.source, e.Span)).AsHabit(p.statement)
			return syntax.Text(e.Span, text)
		}
		if isPlainText(text) { // as in find -exec rm {} +
			return p.argument(syntax.BareWord(e.Span, text), isEcho)
		}
	case *syntax.List:
		if text := p.text(e); isPlainText(text) && !isEcho && !strings.Contains(text, ",") { // as in tr -d [a-z]
			return p.argument(syntax.BareWord(e.Span, text), isEcho)
		}
	case *syntax.Run:
		e.OneWord = e.Subshell
		e.ForEcho = isEcho
	case *syntax.Word:
		p.refuseExpansions(e)
		e.Glob = unquotedHas(e, "*?[")
		if !isEcho { // no program can be given a NUL, so "\0" is for it to read
			for i, part := range e.Parts {
				e.Parts[i].Text = strings.ReplaceAll(part.Text, "\x00", `\0`)
			}
		}
		return p.joined(e)
	}
	return p.expr(arg)
}

// isPlainText reports whether sh would read source as one word, with nothing to unquote or substitute.
func isPlainText(source string) bool { return !strings.ContainsAny(source, " \t\n$'\"\\!`|;<>()") }

// refuseExpansions stops the sh expansions that would be plain text inside double quotes.
func (p *pass) refuseExpansions(e syntax.Expr) {
	if w, ok := e.(*syntax.Word); ok && w.Habits != nil {
		what, help := syntax.ExplainExpansion(p.text(w.Habits[0]))
		p.errors.Add(syntax.NotInRal(p.source, w.Habits[0], what, help)).AsHabit(p.statement)
	}
}
