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
		if p.atEnd() || isCloser(p.peek()) {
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
			panic(p.refuse(diag.At(p.pos, 1), "`&` for background jobs", "`spawn { … }` starts a worker; `await` gives its result"))
		case !p.atEnd() && p.peek() != '\n' && p.peek() != ';' && !isCloser(p.peek()):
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
	return &Let{Span{Start: start, End: body.Where().End}, pattern, &Run{Span: body.Where(), Body: body}}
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
	span := operands[0].Where().To(operands[len(operands)-1].Where())
	switch {
	case fallbacks > 0:
		return &Fallback{span, operands}
	case len(and) > 0:
		return &Chain{span, operands, and}
	}
	return operands[0]
}

func (p *parser) mixedOperators(operator Span, operands []Stmt) *diag.Diagnostic {
	left := operands[0].Where().To(operands[len(operands)-2].Where())
	return p.source.Errorf(operator, diag.CodeSyntax, "`?` cannot be mixed with `&&` or `||`").
		WithHelp("group one side with `!{ … }`").WithFix(left, "!{ "+p.source.Slice(left)+" }")
}

func (p *parser) seesFallback() bool { return p.peek() == '?' && isGap(p.at(p.pos+1)) }

func (p *parser) pipeline() Stmt {
	stages := []Stmt{p.stage()}
	for p.ahead(func() bool { return p.sees("|") && !p.sees("||") }) {
		if start := p.pos; p.eat("|&") {
			panic(p.refuse(p.since(start), "`|&`", "merge the streams first").WithFix(p.since(start), "2>&1 |"))
		}
		p.eat("|")
		p.skipLines()
		stages = append(stages, p.stage())
	}
	if len(stages) == 1 {
		return stages[0]
	}
	return &Pipeline{stages[0].Where().To(stages[len(stages)-1].Where()), stages}
}

// atStageEnd reports whether the stage has no more arguments or redirects.
func (p *parser) atStageEnd() bool {
	p.skipBlanks()
	c := p.peek()
	return c == 0 || c == '\n' || c == ';' || c == '|' || isCloser(c) || c == '&' && !p.sees("&>") || p.seesFallback()
}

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
		panic(p.refuse(span, "`name=value` statement", "`let name = value` binds a name; `export NAME=value` sets a variable for programs"))
	}
	if redirects != nil {
		return &Redirected{span, body, redirects}
	}
	return body
}

// commandWord adds an assignment, the head or an argument to a command.
func (p *parser) commandWord(c *Command) {
	start := p.pos
	switch name := p.assignedName(); {
	case c.Head != nil:
		c.Args = append(c.Args, p.argument())
	case name != "":
		p.pos += len(name) + 1
		field := Field{Span: p.since(start), Name: name}
		field.Value = Expr(Text(field.Span, ""))
		if p.peek() == '(' {
			panic(p.refuse(field.Span, "sh arrays", "a list is `let name = [a, b]`"))
		} else if !p.endsWord() {
			field.Value = p.word(true)
		}
		c.Env = append(c.Env, field)
	case p.sees("[ ") || p.sees("[[ "):
		if err := p.attempt(func() { c.Head = p.atom() }); err != nil {
			if err.Code == diag.CodeMissingComma || p.text[start+1] == '[' {
				err = p.refuse(diag.At(start, 1), "`[ … ]` test", "use the program `test`, or a Bool such as `is-file` or `$[$a == $b]`")
			}
			panic(err)
		}
	default:
		c.External = p.eat("^")
		c.Head = p.atom()
	}
}

// assignedName returns NAME if NAME= is next.
func (p *parser) assignedName() string {
	name := p.text[p.pos:][:value.NameLength(p.text[p.pos:])]
	if p.at(p.pos+len(name)) != '=' || strings.Contains(name, "-") {
		return ""
	}
	return name
}

// argument parses an atom or a spread.
func (p *parser) argument() Expr {
	if start := p.pos; p.sees("...") && strings.IndexByte("$[!", p.at(start+3)) >= 0 {
		p.eat("...")
		list := p.atom()
		return &Spread{p.since(start), list}
	}
	return p.atom()
}

// refuseShStatement stops at the statements of sh that ral writes differently.
func (p *parser) refuseShStatement() {
	word := p.keyword()
	span := diag.At(p.pos, max(len(word), 1))
	rest := strings.TrimLeft(p.text[span.End:min(span.End+200, len(p.text))], " \t")
	switch {
	case word == "for" && (strings.HasPrefix(rest, "((") || startsShLoop(rest)):
		panic(p.refuse(span, "`for … in …; do` loop", "`for` takes a list and a block"))
	case word == "while" || word == "until" || word == "select":
		panic(p.refuse(span, "`"+word+"` loop", "use `for`, `each-line`, `retry`, or a block that calls itself"))
	case word == "function" || word != "" && strings.HasPrefix(rest, "()") && strings.HasPrefix(strings.TrimSpace(rest[2:]), "{") &&
		(p.at(span.End) == '(' || !strings.HasPrefix(strings.TrimSpace(strings.TrimSpace(rest[2:])[1:]), "|") && !reserved(word)):
		panic(p.refuse(span, "sh function definitions", "bind a block: `let name = { |a b| … }`"))
	case word == "then" || word == "fi" || word == "do" || word == "done" || word == "esac" || word == "elif":
		panic(p.refuse(span, "`"+word+"`", "bodies are blocks: `if $a { … } elsif $b { … } else { … }`, `for $list { |item| … }`"))
	case word == "else" || word == "elsif" || word == "let":
		panic(p.source.Errorf(span, diag.CodeSyntax, "`%s` cannot stand here", word))
	case p.peek() == '(' && !p.sees("()"):
		panic(p.refuse(span, "`( … )` subshell", "`within [dir: .] { … }` undoes a `cd`; `!{ … }` groups statements; `$[ … ]` does arithmetic"))
	case p.peek() == '!' && !p.seesForce():
		panic(p.refuse(span, "`!` before a command", "`succeeds { … }` gives a Bool, and `$[not …]` turns it round"))
	}
}

func startsShLoop(header string) bool {
	fields := strings.Fields(header)
	return len(fields) > 1 && value.IsName(strings.TrimPrefix(fields[0], "$")) && fields[1] == "in"
}

func reserved(name string) bool {
	switch name {
	case "if", "elsif", "else", "let", "return", "case", "within", "grant", "try", "guard", "audit", "spawn", "gather", "use", "true", "false":
		return true
	}
	return false
}

func (p *parser) pattern() *Pattern {
	if p.peek() != '[' {
		start := p.pos
		switch name := p.name(); {
		case name == "_":
			return &Pattern{Span: p.since(start)}
		case reserved(name):
			panic(p.source.Errorf(p.since(start), diag.CodeSyntax, "`%s` is a reserved word", name).WithHelp("choose another name"))
		case name != "":
			return &Pattern{Span: p.since(start), Name: name}
		case p.peek() == '$':
			panic(p.expected("a name").WithHelp("a name has no `$` where it is bound").WithFix(diag.At(start, 1), ""))
		}
		panic(p.expected("a name or a pattern"))
	}
	pattern := &Pattern{IsList: true}
	pattern.Span = p.enclosed("[", ']', inBrackets, func() {
		for p.skipBlanks(); !p.atEnd() && p.peek() != ']' && pattern.Rest == nil; p.skipBlanks() {
			if p.eat("...") {
				pattern.Rest = p.pattern()
			} else {
				p.patternItem(pattern)
			}
			p.skipBlanks()
			if !p.eat(",") && !p.sees("...") {
				return
			}
		}
	})
	if !pattern.IsList && pattern.Rest != nil {
		panic(p.source.Errorf(pattern.Rest.Span, diag.CodeSyntax, "a record pattern has no rest").WithHelp("it already allows extra fields"))
	}
	return pattern
}

func (p *parser) patternItem(outer *Pattern) {
	start := p.pos
	label := p.name()
	labelled := false
	if c := p.peek(); label == "" && (c == '\'' || c == '"') {
		label, labelled = Literal(p.word(false))
	}
	labelled = (labelled || label != "") && p.eat(":")
	if labelled {
		p.skipBlanks()
	} else {
		label = ""
		p.pos = start
	}
	item := p.pattern()
	if len(outer.Items) > 0 && outer.IsList == labelled {
		panic(p.source.Errorf(p.since(start), diag.CodeSyntax, "a pattern cannot mix list items and record fields"))
	}
	item.Label = label
	outer.IsList = !labelled
	outer.Items = append(outer.Items, item)
}

func (p *parser) checkDistinct(patterns ...*Pattern) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		pattern.Names(func(name *Pattern) {
			if seen[name.Name] {
				panic(p.source.Errorf(name.Span, diag.CodeSyntax, "`%s` is bound twice", name.Name))
			}
			seen[name.Name] = true
		})
	}
}
