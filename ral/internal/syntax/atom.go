package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// atom parses one argument or operand, with everything that touches it.
func (p *parser) atom() Expr {
	start := p.pos
	var e Expr
	c := p.peek()
	switch {
	case p.eat("()"):
		e = &Const{Span: p.since(start), Value: value.Unit{}}
	case c == '(':
		panic(p.parentheses())
	case c == '`':
		return p.tag()
	case (c == '{' || c == '[') && p.startsWord():
		e = p.word(false)
	case c == '{':
		e = p.block()
	case c == '[':
		e = p.indexes(p.collection())
	case p.endsWord():
		panic(p.expected("a value"))
	default:
		e = p.word(false)
	}
	p.checkApart(e)
	return e
}

// checkApart refuses what touches an atom without being able to join it.
func (p *parser) checkApart(e Expr) {
	touching := Span{Start: e.Where().Start, End: p.pos + 1}
	c := p.peek()
	switch {
	case c == '`':
		panic(p.backticks(touching))
	case c == '(':
		panic(p.source.Errorf(touching, diag.CodeTouching, "`(` cannot touch a word").
			WithHelp("quote it if it is text; a call is written `name a b`, and `!{name a b}` as a value"))
	case c == '{' && p.seesBraceExpansion():
		panic(BraceExpansion(p.source, touching).AsHabit(p.here()))
	case c == '{' || c == '[' || !p.endsWord():
		panic(p.source.Errorf(touching, diag.CodeTouching, "these two cannot touch").
			WithHelp("put a space between them, or quote the whole word"))
	}
}

// parentheses explains ( where a value is due.
func (p *parser) parentheses() *diag.Diagnostic {
	open := p.pos
	err := p.errorHere(diag.CodeSyntax, "parentheses do not group here").
		WithHelp("`!{ … }` gives a command's value and `$[ … ]` does arithmetic; quote `(` if it is text")
	var group Span
	if p.attempt(func() { group = p.enclosed("(", ')', inStatements, func() { p.sequence() }) }) == nil {
		inside := p.text[open+1 : group.End-1]
		err.WithFix(group, "!{"+inside+"}")
		if strings.HasPrefix(p.text[p.statement:], "echo ") && !strings.Contains(inside, "$") {
			err.WithFix(group, value.Quote("("+inside+")"))
		}
	}
	return err
}

func (p *parser) backticks(span Span) *diag.Diagnostic {
	return p.refuse(span, "backtick substitution",
		"a backtick starts a tag, such as `none; `$( … )` captures a command's output")
}

func (p *parser) tag() Expr {
	start := p.pos
	p.eat("`")
	tag := &Tag{Name: p.name()}
	tag.Span = p.since(start)
	if tag.Name == "" || !p.endsWord() || p.peek() == '`' {
		panic(p.backticks(tag.Span))
	}
	tag.Payload = &Const{Span: tag.Span, Value: value.Unit{}}
	if !p.seesPayload() {
		p.pos = tag.End
		return tag
	}
	p.nested(p.mode, func() { tag.Payload = p.atom() })
	tag.End = p.pos
	return tag
}

// seesPayload moves past the blanks after a tag, and reports whether its payload is next.
func (p *parser) seesPayload() bool {
	if p.atStageEnd() || p.seesRedirect() {
		return false
	}
	return p.mode == inStatements || !p.endsWord() || p.seesOneOf("{[(`")
}

func (p *parser) block() *Block {
	block := &Block{}
	block.Span = p.enclosed("{", '}', inStatements, func() {
		p.skipLines()
		if p.eat("|") {
			block.Params = p.parameters()
		}
		block.Body = p.sequence()
	})
	return block
}

// parameters parses a block's parameters, and the bar that ends them.
func (p *parser) parameters() (params []*Pattern) {
	p.skipLines()
	for !p.atEnd() {
		if params != nil && p.eat("|") {
			break
		}
		p.checkParameter(len(params))
		params = append(params, p.pattern())
		p.skipLines()
	}
	p.checkDistinct(params...)
	return params
}

// checkParameter refuses the usual mistakes where a parameter is due, after count others.
func (p *parser) checkParameter(count int) {
	switch {
	case p.peek() == ',':
		separator := " "
		if isGap(p.at(p.pos + 1)) {
			separator = ""
		}
		panic(p.expected("a parameter").
			WithHelp("parameters are separated by spaces").
			WithFix(diag.At(p.pos, 1), separator))
	case p.peek() == '|':
		bars := diag.At(p.pos-1, 2)
		panic(p.expected("a parameter").WithHelp("a block without parameters has no bars").WithFix(bars, ""))
	case count == MaxNesting:
		panic(p.errorHere(diag.CodeSyntax, "a block takes at most %d parameters", MaxNesting))
	}
}
