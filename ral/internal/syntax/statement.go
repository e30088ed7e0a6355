package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// sequence parses statements up to a closer or the end.
func (p *parser) sequence() *Seq {
	seq := &Seq{Span: p.since(p.pos)}
	for {
		p.skipLines()
		if p.eat(";") {
			continue
		}
		if p.atClose() {
			seq.End = p.pos
			return seq
		}
		p.statement = p.pos
		p.chain = 0
		if p.keyword() == "let" {
			seq.Stmts = append(seq.Stmts, p.let())
		} else {
			seq.Stmts = append(seq.Stmts, p.alternatives())
		}
		p.skipBlanks()
		switch {
		case p.peek() == '&':
			panic(p.refuse(diag.At(p.pos, 1), "`&` for background jobs",
				"`spawn { … }` starts a worker; `await` gives its result"))
		case !p.atClose() && !p.seesOneOf("\n;"):
			panic(p.expected("the end of the statement"))
		}
	}
}

func (p *parser) let() Stmt {
	start := p.pos
	p.eat("let")
	p.skipBlanks()
	pattern := p.pattern()
	p.checkDistinct(pattern)
	p.skipBlanks()
	if !p.eat("=") {
		panic(p.expected("`=`").WithHelp("a binding is `let name = value`, and a function is `let name = { |a b| … }`"))
	}
	p.skipLines()
	body := p.alternatives()
	return &Let{
		Span:    Span{Start: start, End: body.Where().End},
		Pattern: pattern,
		Value:   &Run{Span: body.Where(), Body: body},
	}
}

// alternatives parses pipelines joined by ?, or by && and ||.
func (p *parser) alternatives() Stmt {
	operands := []Stmt{p.pipeline()}
	var and []bool
	fallbacks := 0
	for p.ahead(func() bool { return p.sees("&&") || p.sees("||") || p.seesFallback() }) {
		operator := p.pos
		if p.eat("?") {
			fallbacks++
		} else {
			and = append(and, p.sees("&&"))
			p.pos += 2
		}
		span := p.since(operator)
		p.skipLines()
		if p.keyword() == "let" {
			panic(p.errorHere(diag.CodeSyntax, "`let` must start a statement").
				WithHelp("a failure already stops the statements after it").WithFix(span, ";"))
		}
		operands = append(operands, p.pipeline())
		if fallbacks > 0 && len(and) > 0 {
			panic(p.mixedOperators(span, operands))
		}
	}
	span := Covering(operands)
	switch {
	case fallbacks > 0:
		return &Fallback{Span: span, Choices: operands}
	case len(and) > 0:
		return &Chain{Span: span, Operands: operands, And: and}
	}
	return operands[0]
}

func (p *parser) mixedOperators(operator Span, operands []Stmt) *diag.Diagnostic {
	left := Covering(operands[:len(operands)-1])
	return p.errorAt(operator, "`?` cannot be mixed with `&&` or `||`").
		WithHelp("group one side with `!{ … }`").WithFix(left, "!{ "+p.source.Slice(left)+" }")
}

func (p *parser) seesFallback() bool { return p.peek() == '?' && isGap(p.at(p.pos+1)) }

func (p *parser) pipeline() Stmt {
	stages := []Stmt{p.stage()}
	for p.ahead(func() bool { return p.sees("|") && !p.sees("||") }) {
		start := p.pos
		if p.eat("|&") {
			panic(p.refuse(p.since(start), "`|&`", "merge the streams first").WithFix(p.since(start), "2>&1 |"))
		}
		p.eat("|")
		p.skipLines()
		stages = append(stages, p.stage())
	}
	if len(stages) == 1 {
		return stages[0]
	}
	return &Pipeline{Span: Covering(stages), Stages: stages}
}

// atStageEnd reports whether the stage has no more arguments or redirects.
func (p *parser) atStageEnd() bool {
	p.skipBlanks()
	if p.peek() == '&' {
		return !p.sees("&>")
	}
	return p.atClose() || p.seesOneOf("\n;|") || p.seesFallback()
}

// stage parses a form or a command, and its redirects.
func (p *parser) stage() Stmt {
	if p.atStageEnd() {
		panic(p.expected("a command"))
	}
	p.refuseShStatement()
	span := p.since(p.pos)
	var redirects []*Redirect
	body := p.form()
	command := &Command{Span: span}
	if body == nil {
		body = command
	}
	span.End = p.pos
	for !p.atStageEnd() {
		if p.seesRedirect() {
			redirects = p.redirect(redirects)
		} else if body == command {
			p.commandWord(command)
			command.End = p.pos
		} else {
			panic(p.extraOperand(body))
		}
		span.End = p.pos
	}
	if body == command && command.Head == nil && command.Env != nil {
		panic(p.refuse(span, "`name=value` statement",
			"`let name = value` binds a name; `export NAME=value` sets a variable for programs"))
	}
	if redirects != nil {
		return &Redirected{Span: span, Body: body, Redirects: redirects}
	}
	return body
}

// commandWord adds an assignment, the head or an argument to a command.
func (p *parser) commandWord(c *Command) {
	if c.Head != nil {
		c.Args = append(c.Args, p.argument())
		return
	}
	if name := p.assignedName(); name != "" {
		c.Env = append(c.Env, p.assignment(name))
		return
	}
	if p.sees("[ ") || p.sees("[[ ") {
		c.Head = p.listOrShTest()
		return
	}
	c.External = p.eat("^")
	c.Head = p.atom()
}

// assignment parses NAME=value before a command.
func (p *parser) assignment(name string) Field {
	start := p.pos
	p.eat(name + "=")
	field := Field{Span: p.since(start), Name: name}
	switch {
	case p.peek() == '(':
		panic(p.refuse(field.Span, "sh arrays", "a list is `let name = [a, b]`"))
	case p.endsWord():
		field.Value = Text(field.Span, "")
	default:
		field.Value = p.word(true)
	}
	return field
}

// listOrShTest parses a head that starts with a bracket and a space. If it is no list, it is sh's [ … ] or [[ … ]].
func (p *parser) listOrShTest() (list Expr) {
	start := p.pos
	doubled := p.sees("[[")
	err := p.attempt(func() { list = p.atom() })
	if err == nil {
		return list
	}
	if doubled || err.Code == diag.CodeMissingComma {
		err = p.refuse(diag.At(start, 1), "`[ … ]` test",
			"use the program `test`, or a Bool such as `is-file` or `$[$a == $b]`")
	}
	panic(err)
}

// assignedName returns NAME if NAME= is next.
func (p *parser) assignedName() string {
	rest := p.text[p.pos:]
	name := rest[:value.NameLength(rest)]
	if p.at(p.pos+len(name)) != '=' || strings.Contains(name, "-") {
		return ""
	}
	return name
}

// argument parses an atom or a spread.
func (p *parser) argument() Expr {
	start := p.pos
	if p.sees("...$") || p.sees("...[") || p.sees("...!") {
		p.eat("...")
		list := p.atom()
		return &Spread{Span: p.since(start), List: list}
	}
	return p.atom()
}

// refuseShStatement stops at the statements of sh that ral writes differently.
func (p *parser) refuseShStatement() {
	word := p.keyword()
	span := diag.At(p.pos, max(len(word), 1))
	const lookAhead = 200
	rest := strings.TrimLeft(p.text[span.End:min(span.End+lookAhead, len(p.text))], " \t")
	switch {
	case word == "for" && (strings.HasPrefix(rest, "((") || startsShLoop(rest)):
		panic(p.refuse(span, "`for … in …; do` loop", "`for` takes a list and a block"))
	case word == "while" || word == "until" || word == "select":
		panic(p.refuse(span, "`"+word+"` loop", "use `for`, `each-line`, `retry`, or a block that calls itself"))
	case word == "function", startsShFunction(word, rest, p.at(span.End) == '('):
		panic(p.refuse(span, "sh function definitions", "bind a block: `let name = { |a b| … }`"))
	case word == "then" || word == "fi" || word == "do" || word == "done" || word == "esac" || word == "elif":
		panic(p.refuse(span, "`"+word+"`",
			"bodies are blocks: `if $a { … } elsif $b { … } else { … }`, `for $list { |item| … }`"))
	case word == "else" || word == "elsif" || word == "let":
		panic(p.errorAt(span, "`%s` cannot stand here", word))
	case p.peek() == '(' && !p.sees("()"):
		panic(p.refuse(span, "`( … )` subshell",
			"`within [dir: .] { … }` undoes a `cd`; `!{ … }` groups statements; `$[ … ]` does arithmetic"))
	case p.peek() == '!' && !p.seesForce():
		panic(p.refuse(span, "`!` before a command", "`succeeds { … }` gives a Bool, and `$[not …]` turns it round"))
	}
}

// startsShLoop reports whether the text after `for` starts with NAME in.
func startsShLoop(header string) bool {
	fields := strings.Fields(header)
	return len(fields) > 1 && value.IsName(strings.TrimPrefix(fields[0], "$")) && fields[1] == "in"
}

// startsShFunction reports whether a word and the rest of its statement are sh's `name() {`.
// With a space before the (), they may instead be a call with () and a block.
func startsShFunction(word, rest string, touches bool) bool {
	rest, hasParentheses := strings.CutPrefix(rest, "()")
	body, hasBrace := strings.CutPrefix(strings.TrimSpace(rest), "{")
	if word == "" || !hasParentheses || !hasBrace {
		return false
	}
	hasParameters := strings.HasPrefix(strings.TrimSpace(body), "|")
	return touches || (!hasParameters && !IsReserved(word))
}

// IsReserved reports whether a name cannot be bound.
func IsReserved(name string) bool {
	switch name {
	case "if", "elsif", "else", "let", "return", "case",
		"within", "grant", "try", "guard", "audit", "spawn", "gather", "use", "true", "false":
		return true
	}
	return false
}
