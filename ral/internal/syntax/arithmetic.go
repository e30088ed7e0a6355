package syntax

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// arithmetic parses $[ ]. The outermost operation spans the brackets.
func (p *parser) arithmetic() Expr {
	var e Expr
	span := p.enclosed("$[", ']', inArithmetic, func() { e = p.expression() })
	op, ok := e.(*Operation)
	if !ok {
		op = &Operation{Op: "", Right: e}
	}
	op.Span = span
	return op
}

func (p *parser) expression() Expr {
	e := p.binary(precedenceOr)
	p.skipBlanks()
	if !p.atClose() {
		err := p.expected("an operator").WithHelp("`$[ … ]` has + - * / %% == != < > <= >= && || and not")
		for wrong, right := range map[string]string{"= ": "== ", "and ": "&& ", "or ": "|| "} {
			if p.sees(wrong) {
				err.WithFix(diag.At(p.pos, len(wrong)), right)
			}
		}
		panic(err)
	}
	return e
}

// How tightly the binary operators bind, from the loosest.
const (
	notAnOperator = iota
	precedenceOr
	precedenceAnd
	precedenceComparison
	precedenceSum
	precedenceProduct
)

// operator returns the binary operator that is next, and how tightly it binds.
func (p *parser) operator() (op string, precedence int) {
	switch two := p.text[p.pos:min(p.pos+2, len(p.text))]; two {
	case "||":
		return two, precedenceOr
	case "&&":
		return two, precedenceAnd
	case "==", "!=", "<=", ">=":
		return two, precedenceComparison
	}
	switch c := p.peek(); c {
	case '<', '>':
		return string(c), precedenceComparison
	case '+', '-':
		return string(c), precedenceSum
	case '*', '/', '%':
		return string(c), precedenceProduct
	}
	return "", notAnOperator
}

// binary parses operands that are joined by operators of at least the precedence loosest.
func (p *parser) binary(loosest int) Expr {
	left := p.unary()
	for {
		p.skipBlanks()
		op, precedence := p.operator()
		if precedence < loosest {
			return left
		}
		p.lengthenChain()
		p.eat(op)
		right := p.binary(precedence + 1)
		if op != "==" && op != "!=" {
			p.checkOperand(left)
			p.checkOperand(right)
		}
		left = &Operation{Span: left.Where().To(right.Where()), Op: op, Left: left, Right: right}
	}
}

// checkOperand refuses a bare word where a number or a Bool is due.
func (p *parser) checkOperand(e Expr) {
	text, bare := Bare(e)
	if !bare || text == "true" || text == "false" || value.ParseNumeral(text) != nil {
		return
	}
	err := p.errorAt(e, "`%s` is a word, not a number", text).
		WithHelp("a variable needs its `$`, and text needs quotes")
	if value.IsName(text) {
		err.WithFix(e.Where(), "$"+text)
	}
	panic(err)
}

func (p *parser) unary() (e Expr) {
	p.skipBlanks()
	start := p.pos
	if length := p.numeralLength(); length > 0 {
		p.pos += length
		return BareWord(p.since(start), p.text[start:p.pos])
	}
	switch {
	case p.eat("-") || p.eatKeyword("not"):
		op := &Operation{Op: p.text[start:p.pos]}
		p.nested(inArithmetic, func() { op.Right = p.unary() })
		p.checkOperand(op.Right)
		op.Span = p.since(start)
		return op
	case p.peek() == '!' && !p.seesForce():
		panic(p.expected("a value").WithHelp("negation is `not`").WithFix(diag.At(start, 1), "not "))
	case p.peek() == '(' && !p.sees("()"):
		p.enclosed("(", ')', inArithmetic, func() { e = p.expression() })
		return e
	}
	if call := p.call(); call != nil {
		return call
	}
	return p.atom()
}

// numeralLength measures the numeral that is next, with its sign and exponent, or returns 0.
func (p *parser) numeralLength() int {
	start := p.pos
	signMayFollow := true
	for isDigit(p.peek()) || p.seesOneOf(".eE") || (signMayFollow && p.seesOneOf("+-")) {
		signMayFollow = p.seesOneOf("eE")
		p.pos++
	}
	numeral := p.text[start:p.pos]
	isWholeWord := p.endsWord()
	p.pos = start
	if !isWholeWord || value.ParseNumeral(numeral) == nil {
		return 0
	}
	return len(numeral)
}

// call parses a name with arguments, as in $[length $xs > 0], or returns nil.
func (p *parser) call() Expr {
	start := p.pos
	name := p.name()
	call := &Command{Head: BareWord(p.since(start), name)}
	for name != "" && !IsReserved(name) && isBlank(p.peek()) {
		end := p.pos
		p.skipBlanks()
		word := p.keyword()
		startsAtom := !p.endsWord() || p.peek() == '`'
		if !startsAtom || word == "and" || word == "or" {
			p.pos = end
			break
		}
		call.Args = append(call.Args, p.atom())
	}
	if call.Args == nil {
		p.pos = start
		return nil
	}
	call.Span = p.since(start)
	return &Run{Span: call.Span, Body: call}
}
