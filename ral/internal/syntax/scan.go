package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// Limits on a program's text.
const (
	MaxSource  = 4 << 20
	MaxNesting = 256
	maxChain   = 10_000 // operators or indexes along one path through the tree
)

// A parser is a position in the source, and what it is inside.
type parser struct {
	source    *diag.Source
	text      string // source.Text, cut short inside a here-document
	pos       int
	mode      mode
	depth     int // of nesting
	chain     int // operators and indexes so far on this path through the tree
	statement int // where the innermost statement starts

	documents []*document // here-documents whose bodies follow this line
	// bodyEnds goes from a newline to the end of the bodies after it, for when the parser backs up and passes it again.
	bodyEnds map[int]int
	// pasted has the offset of the first character that [CheckPasted] looks for, if there has been one.
	pasted []int
}

// mode is set by the innermost open delimiter.
type mode int

const (
	inStatements mode = iota // newline and ; end a statement
	inBrackets               // newline is a space; , and : are punctuation
	inArithmetic             // as inBrackets, and operators end a word
)

// Parse returns the tree of a program, or its first lexical or syntax error.
func Parse(source *diag.Source) (program *Seq, err *diag.Diagnostic) {
	p := &parser{source: source, text: source.Text}
	return p.parse()
}

func (p *parser) parse() (program *Seq, err *diag.Diagnostic) {
	err = p.attempt(func() {
		p.checkText()
		program = p.sequence()
		if !p.atEnd() {
			panic(p.errorHere(diag.CodeStrayCloser, "this %q closes nothing", p.peek()).
				WithHelp("quote it if it is meant as text").AsHabit(p.here()))
		}
		p.readDocuments()
	})
	return program, err
}

// attempt runs parse and returns its error. It does not move the position back.
func (p *parser) attempt(parse func()) (err *diag.Diagnostic) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *diag.Diagnostic:
			err = r
		default:
			panic(r)
		}
	}()
	parse()
	return nil
}

func (p *parser) checkText() {
	if len(p.text) > MaxSource {
		panic(p.errorHere(diag.CodeSyntax, "the program is larger than 4 MiB").
			WithHelp("keep large data in a file, and read it from there"))
	}
	for i, r := range p.text {
		malformed := r == utf8.RuneError && !strings.HasPrefix(p.text[i:], "\uFFFD")
		if r == 0 || malformed {
			panic(p.source.Errorf(diag.At(i, 1), diag.CodeNotText, "the program is not UTF-8 text").
				WithHelp("save it as UTF-8"))
		}
	}
}

func (p *parser) atEnd() bool { return p.pos >= len(p.text) }

// at returns the byte at offset, or 0 past the end.
func (p *parser) at(offset int) byte {
	if offset < len(p.text) {
		return p.text[offset]
	}
	return 0
}

func (p *parser) peek() byte         { return p.at(p.pos) }
func (p *parser) sees(s string) bool { return strings.HasPrefix(p.text[p.pos:], s) }

// seesOneOf reports whether the next byte is one of chars.
func (p *parser) seesOneOf(chars string) bool { return strings.IndexByte(chars, p.peek()) >= 0 }

// atClose reports whether a closing bracket, or the end of the text, is next.
func (p *parser) atClose() bool { return p.atEnd() || isCloser(p.peek()) }

func (p *parser) eat(s string) bool {
	if !p.sees(s) {
		return false
	}
	p.pos += len(s)
	return true
}

// since returns the span from start to the position.
func (p *parser) since(start int) Span { return Span{Start: start, End: p.pos} }

// here is the current statement so far.
func (p *parser) here() Span { return p.since(min(p.statement, p.pos)) }

// errorHere returns an error about the next character.
func (p *parser) errorHere(code, format string, args ...any) *diag.Diagnostic {
	_, size := utf8.DecodeRuneInString(p.text[p.pos:])
	return p.source.Errorf(diag.At(p.pos, size), code, format, args...)
}

// errorAt returns a plain syntax error about a node or a span.
func (p *parser) errorAt(at Node, format string, args ...any) *diag.Diagnostic {
	return p.source.Errorf(at.Where(), diag.CodeSyntax, format, args...)
}

func (p *parser) expected(what string) *diag.Diagnostic {
	found := "the end of the program"
	if p.peek() == '\n' {
		found = "the end of the line"
	} else if !p.atEnd() {
		r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
		found = "'" + string(r) + "'"
	}
	return p.errorHere(diag.CodeSyntax, "expected %s, found %s", what, found)
}

// refuse reports a piece of sh that ral does not have.
func (p *parser) refuse(span Span, what, help string) *diag.Diagnostic {
	return NotInRal(p.source, span, what, help).AsHabit(p.here())
}

// NotInRal returns the error for a piece of sh that ral does not have.
func NotInRal(source *diag.Source, span Span, what, help string) *diag.Diagnostic {
	return source.Errorf(span, diag.CodeSyntax, "ral has no %s", what).WithHelp("%s", help)
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// isGap reports whether c is white space or the end of the text.
func isGap(c byte) bool { return isBlank(c) || c == '\n' || c == 0 }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

// skipBlanks passes blanks, continued lines and a comment; inside brackets, newlines too.
func (p *parser) skipBlanks() {
	for {
		c := p.peek()
		switch {
		case isBlank(c):
			p.pos++
		case p.eat("\\\n"):
		case c == '#' && p.rawHashes() == 0:
			p.pos = p.lineEnd(p.pos)
		case c == '\n' && p.mode != inStatements:
			p.newline()
		default:
			return
		}
	}
}

// skipLines is skipBlanks, but passes newlines in any mode.
func (p *parser) skipLines() {
	p.skipBlanks()
	for p.peek() == '\n' {
		p.newline()
		p.skipBlanks()
	}
}

// ahead reports whether what follows, on this line or a later one, satisfies
// test. If not, it consumes nothing.
func (p *parser) ahead(test func() bool) bool {
	start := p.pos
	p.skipLines()
	if test() {
		return true
	}
	p.pos = start
	return false
}

func (p *parser) lineEnd(from int) int {
	if n := strings.IndexByte(p.text[from:], '\n'); n >= 0 {
		return from + n
	}
	return len(p.text)
}

// name reads a name, or returns "".
func (p *parser) name() string {
	start := p.pos
	p.pos += value.NameLength(p.text[start:])
	return p.text[start:p.pos]
}

// keyword returns the name that stands next as a whole word, without consuming it.
func (p *parser) keyword() string {
	end := p.pos + value.NameLength(p.text[p.pos:])
	if c := p.at(end); isGap(c) || strings.IndexByte(";{}()|", c) >= 0 {
		return p.text[p.pos:end]
	}
	return ""
}

func (p *parser) eatKeyword(word string) bool { return p.keyword() == word && p.eat(word) }

// nested parses one level deeper.
func (p *parser) nested(m mode, parse func()) {
	p.depth++
	if p.depth > MaxNesting {
		panic(p.errorHere(diag.CodeSyntax, "the program nests more than %d levels deep", MaxNesting).
			WithHelp("name the inner parts with `let`"))
	}
	outerMode := p.mode
	outerChain := p.chain
	outerStatement := p.statement
	p.mode = m
	parse()
	p.mode = outerMode
	p.chain = outerChain
	p.statement = outerStatement
	p.depth--
}

// enclosed parses an opener that is next, what is inside it, and its closer.
func (p *parser) enclosed(opener string, closer byte, m mode, parse func()) Span {
	open := diag.At(p.pos, len(opener))
	p.pos = open.End
	p.nested(m, func() {
		parse()
		p.skipBlanks()
	})
	c := p.peek()
	switch {
	case c == closer:
		p.pos++
		return p.since(open.Start)
	case p.atEnd():
		code := diag.CodeUnclosedBracket
		if opener == "$(" {
			code = diag.CodeUnclosedSubstitution
		}
		panic(p.source.Errorf(open, code, "this `%s` is never closed", opener).
			WithHelp("close it with `%c`, or quote it if it is meant as text", closer))
	case isCloser(c):
		line, _ := p.source.Position(open.Start)
		panic(p.errorHere(diag.CodeStrayCloser, "expected `%c` to close the `%s` on line %d, found `%c`",
			closer, opener, line, c))
	}
	panic(p.expected("`" + string(closer) + "`"))
}

func isCloser(c byte) bool { return c == '}' || c == ']' || c == ')' }

// lengthenChain counts an operator or an index. Each makes the tree deeper, without the parser nesting.
func (p *parser) lengthenChain() {
	p.chain++
	if p.chain > maxChain {
		panic(p.errorHere(diag.CodeSyntax, "more than %d operators or indexes in a row", maxChain).
			WithHelp("name the parts with `let`"))
	}
}

// Incomplete reports whether more lines could make a program with this error whole.
func Incomplete(d *diag.Diagnostic) bool {
	switch d.Code {
	case diag.CodeUnclosedString, diag.CodeUnclosedBracket, diag.CodeUnclosedSubstitution, diag.CodeUnclosedDocument:
		return true
	}
	return d.Code == diag.CodeSyntax && d.Habit == nil && d.Span.Start == len(d.Source.Text)
}
