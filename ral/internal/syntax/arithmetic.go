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
	e := p.binary(1)
	p.skipBlanks()
	if !p.atEnd() && !isCloser(p.peek()) {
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

// operator returns the binary operator that is next, and how tightly it binds.
func (p *parser) operator() (string, int) {
	switch two := p.text[p.pos:min(p.pos+2, len(p.text))]; two {
	case "||":
		return two, 1
	case "&&":
		return two, 2
	case "==", "!=", "<=", ">=":
		return two, 3
	}
	switch c := p.peek(); c {
	case '<', '>':
		return string(c), 3
	case '+', '-':
		return string(c), 4
	case '*', '/', '%':
		return string(c), 5
	}
	return "", 0
}

func (p *parser) binary(loosest int) Expr {
	left := p.unary()
	for {
		p.skipBlanks()
		op, level := p.operator()
		if level < loosest {
			return left
		}
		p.lengthenChain()
		p.eat(op)
		right := p.binary(level + 1)
		if op != "==" && op != "!=" {
			p.checkOperand(left)
			p.checkOperand(right)
		}
		left = &Operation{left.Where().To(right.Where()), op, left, right}
	}
}

func (p *parser) checkOperand(e Expr) {
	if text, bare := Bare(e); bare && text != "true" && text != "false" && value.ParseNumeral(text) == nil {
		err := p.source.Errorf(e.Where(), diag.CodeSyntax, "`%s` is a word, not a number", text).WithHelp("a variable needs its `$`, and text needs quotes")
		if value.IsName(text) {
			err.WithFix(e.Where(), "$"+text)
		}
		panic(err)
	}
}

func (p *parser) unary() (e Expr) {
	p.skipBlanks()
	start := p.pos
	if length := p.numeralLength(); length > 0 {
		p.pos += length
		return &Word{Span: p.since(start), Parts: []Part{{Text: p.text[start:p.pos]}}}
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

// numeralLength measures the numeral that is next, with its sign and exponent.
func (p *parser) numeralLength() int {
	start, end := p.pos, p.pos
	for c := p.at(end); isDigit(c) || c == '.' || c|0x20 == 'e' || (c == '-' || c == '+') && (end == start || p.at(end-1)|0x20 == 'e'); c = p.at(end) {
		end++
	}
	p.pos = end
	whole := p.endsWord()
	p.pos = start
	if !whole || value.ParseNumeral(p.text[start:end]) == nil {
		return 0
	}
	return end - start
}

// call parses a name with arguments, as in $[length $xs > 0], or returns nil.
func (p *parser) call() Expr {
	start := p.pos
	name := p.name()
	call := &Command{Head: &Word{Span: p.since(start), Parts: []Part{{Text: name}}}}
	for name != "" && !reserved(name) && isBlank(p.peek()) {
		end := p.pos
		p.skipBlanks()
		if word := p.keyword(); p.endsWord() && p.peek() != '`' || word == "and" || word == "or" {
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
