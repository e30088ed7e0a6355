package syntax

import (
	"strings"
)

// seesForce reports whether !{ or !$name is next.
func (p *parser) seesForce() bool {
	afterDollar := p.at(p.pos + len("!$"))
	return p.sees("!{") || (p.sees("!$") && (isLetter(afterDollar) || afterDollar == '_'))
}

// splice parses $name, ${name}, $( ), $[ ] or a force. If none is next it returns nil.
func (p *parser) splice() Expr {
	start := p.pos
	switch {
	case p.sees("!{"):
		p.eat("!")
		block := p.block()
		return p.indexes(&Force{Span: p.since(start), Block: block})
	case p.seesForce():
		p.eat("!")
		block := p.indexes(p.variable())
		return &Force{Span: p.since(start), Block: block}
	case p.sees("$["):
		return p.indexes(p.arithmetic())
	}
	e := p.shSplice()
	if _, isVar := e.(*Var); isVar && p.text[start+1] != '{' {
		return p.indexes(e)
	}
	return e
}

// shSplice parses the splices that sh also has.
func (p *parser) shSplice() Expr {
	start := p.pos
	switch {
	case p.sees("$(("), p.peek() != '$':
		return nil
	case p.sees("$("):
		run := &Run{Subshell: true}
		run.Span = p.enclosed("$(", ')', inStatements, func() { run.Body = p.sequence() })
		return run
	case p.eat("${"):
		v := &Var{Name: p.name()}
		v.Span = p.since(start)
		if v.Name != "" && p.eat("}") {
			v.End = p.pos
			return v
		}
		if v.Name != "" && p.peek() == '[' && !p.sees("[@") && !p.sees("[*") {
			var index Expr
			if p.attempt(func() { index = p.indexes(v) }) == nil && p.eat("}") {
				index.(*Index).End = p.pos
				return index
			}
		}
		p.pos = start
		return nil
	}
	if v := p.variable(); v.Name != "" {
		return v
	}
	p.pos = start
	return nil
}

// variable parses $name. A final - is not part of the name, as in "$a-$b".
func (p *parser) variable() *Var {
	start := p.pos
	p.eat("$")
	name := strings.TrimRight(p.name(), "-")
	p.pos = start + 1 + len(name)
	return &Var{Span: p.since(start), Name: name}
}

// shExpansion returns the length of the sh expansion that is next and that ral lacks, or 0.
func (p *parser) shExpansion(quoted bool) int {
	next := p.at(p.pos + 1)
	switch {
	case p.peek() == '`':
		return 1
	case p.peek() != '$':
		return 0
	case p.sees("$(("):
		return 3
	case isDigit(next), strings.IndexByte("?@$#*!{", next) >= 0:
		return 2
	case !quoted && (next == '\'' || next == '"'):
		return 2
	}
	return 0
}

// ExplainExpansion names the sh expansion that starts with text, and says what ral has instead.
func ExplainExpansion(text string) (what, help string) {
	switch text {
	case "`":
		return "backtick substitution",
			"`$( … )` captures a command's output; for a plain backtick, escape it or use single quotes"
	case "$((":
		return "`$(( … ))`", "arithmetic is `$[ … ]`"
	case "${":
		return "`${name…}` operators", "`get !{env} NAME DEFAULT` reads a variable that may be unset; " +
			"`slice` and `replace-all` work on text; `\\$` is a plain dollar"
	case "$'", `$"`:
		return "`" + text + "…" + text[1:] + "` strings", "double quotes already read `\\n` and `\\t`"
	case "$?":
		return "`$?`", "a failure stops the program, and its status is reported; " +
			"`try { … } { |e| … }` has it as `$e[status]`"
	}
	return "`" + text + "`",
		"blocks name their parameters, and `args` gives a script's; `\\$` or single quotes give a plain dollar"
}
