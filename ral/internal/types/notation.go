package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/value"
)

// ParseSignature reads a function's type.
func ParseSignature(notation string) (*Signature, error) {
	signature := &Signature{notation: notation}
	err := parseNotation(notation, func(p *notationParser) {
		signature.forms = []*Schema{p.computation()}
		for p.eat(";") {
			signature.forms = append(signature.forms, p.computation())
		}
		firstParams, _ := signature.forms[0].split()
		for _, form := range signature.forms[1:] {
			if params, _ := form.split(); len(params) == 0 || len(params) != len(firstParams) {
				p.fail("the forms must take the same number of arguments")
			}
		}
	})
	return signature, err
}

// ParseSchema reads the description of a value.
func ParseSchema(notation string) (schema *Schema, err error) {
	err = parseNotation(notation, func(p *notationParser) { schema = p.choice() })
	return schema, err
}

// MustSchema is ParseSchema for a constant.
func MustSchema(notation string) *Schema {
	schema, err := ParseSchema(notation)
	if err != nil {
		panic(err)
	}
	return schema
}

// A notationParser reads tokens, each of which is a name, quoted text or one character; -> is read as →.
// It stops at the first error by panicking with a notationError.
type notationParser struct {
	token string
	rest  string // after the token
	depth int
}

type notationError struct{ error }

func parseNotation(notation string, parse func(*notationParser)) (err error) {
	p := &notationParser{rest: strings.ReplaceAll(notation, "->", "→")}
	defer func() {
		if r := recover(); r != nil {
			err = r.(notationError).error
		}
	}()
	p.next()
	parse(p)
	if p.token != "" {
		p.fail("expected the end")
	}
	return nil
}

func (p *notationParser) fail(message string) {
	panic(notationError{fmt.Errorf("malformed type: %s at %.40q", message, p.token+p.rest)})
}

// next returns the current token and moves on. Quoted text is one token, with its opening quote.
func (p *notationParser) next() string {
	current := p.token
	p.rest = strings.TrimSpace(p.rest)
	_, length := utf8.DecodeRuneInString(p.rest)
	length = max(length, value.NameLength(p.rest))
	p.token = p.rest[:length]
	p.rest = p.rest[length:]
	if p.token == "'" {
		p.token, p.rest, _ = strings.Cut(p.rest, "'")
		p.token = "'" + p.token
	}
	return current
}

func (p *notationParser) eat(token string) bool {
	if p.token != token {
		return false
	}
	p.next()
	return true
}

func (p *notationParser) expect(tokens ...string) {
	for _, token := range tokens {
		if !p.eat(token) {
			p.fail("expected " + token)
		}
	}
}

func (p *notationParser) startsType() bool {
	return p.token != "" && !strings.Contains("→|,;]})", p.token)
}

// computation parses parameters and a result.
func (p *notationParser) computation() *Schema {
	if p.eat("Command") {
		return &Schema{shape: returns, first: &Schema{shape: writes}, second: &Schema{shape: unit}}
	}
	first := p.choice()
	switch {
	case p.eat("→"):
		return &Schema{shape: arrow, first: first, second: p.computation()}
	case p.startsType(): // first was a grade
		return &Schema{shape: returns, first: first, second: p.choice()}
	case first.decodes():
		return &Schema{shape: returns, first: &Schema{shape: pure}, second: first}
	}
	return &Schema{shape: returns, first: &Schema{}, second: first}
}

// choice parses types with | between them.
func (p *notationParser) choice() *Schema {
	first := p.single()
	if p.token != "|" {
		return first
	}
	choice := &Schema{choices: first.alternatives()}
	for p.eat("|") {
		choice.choices = append(choice.choices, p.single().alternatives()...)
	}
	return choice
}

// errorRecord is what the name Error stands for.
const errorRecord = "[frame: String, message: String, output: String, status: Int, " +
	"site: [script: String, line: Int, col: Int]]"

const maxNotationDepth = 256

// single parses one type that is not a choice, unless it is in parentheses.
func (p *notationParser) single() *Schema {
	p.depth++
	defer func() { p.depth-- }()
	if !p.startsType() || p.depth > maxNotationDepth {
		p.fail("expected a type")
	}
	token := p.next()
	if plain, ok := plainShape(token); ok {
		return &Schema{shape: plain}
	}
	switch token {
	case "Any":
		return &Schema{}
	case "Error":
		return MustSchema(errorRecord)
	case "Map":
		return &Schema{shape: mapping, first: p.single()}
	case "Opt":
		some := &Schema{shape: variant, name: "some", first: p.single()}
		none := &Schema{shape: variant, name: "none", first: &Schema{shape: unit}}
		return &Schema{choices: []*Schema{some, none}}
	case "Handle":
		return &Schema{shape: handle, first: p.single(), second: p.single()}
	case "`":
		tag := &Schema{shape: variant, name: p.next(), first: &Schema{shape: unit}}
		if p.startsType() {
			tag.first = p.single()
		}
		return tag
	case "(":
		if p.eat(")") {
			return &Schema{shape: unit}
		}
		return p.closedBy(")", p.choice())
	case "{":
		return p.closedBy("}", &Schema{shape: block, first: p.computation()})
	case "[":
		return p.closedBy("]", p.collection())
	}
	if literal, quoted := strings.CutPrefix(token, "'"); quoted {
		return &Schema{shape: text, name: literal, literal: true}
	}
	return p.variable(token)
}

// closedBy returns what has been parsed inside brackets, once their closer follows.
func (p *notationParser) closedBy(closer string, inside *Schema) *Schema {
	p.expect(closer)
	return inside
}

func plainShape(name string) (shape, bool) {
	switch name {
	case "Unit":
		return unit, true
	case "Bool":
		return boolean, true
	case "Int":
		return integer, true
	case "Float":
		return float, true
	case "String":
		return text, true
	case "Bytes":
		return bytes, true
	}
	return variable, false
}

func (p *notationParser) variable(name string) *Schema {
	v := &Schema{name: name}
	if name[0] == '_' {
		v.kind = data | decoded
	} else if name[0] < 'a' || name[0] > 'z' {
		p.fail("unknown type " + name)
	}
	if p.eat(":") {
		kinds := map[string]kind{
			"number":     number,
			"numeric":    ordered,
			"comparable": comparable,
			"scalar":     scalar,
			"sized":      sized,
			"data":       data,
			"json":       data | exact,
		}
		k, known := kinds[p.token]
		if !known {
			p.fail("unknown kind")
		}
		v.kind |= k
		p.next()
	}
	return v
}

// collection parses what is inside [ ]. A field's colon has a space after it, and a kind's has none.
func (p *notationParser) collection() *Schema {
	startsField := strings.HasPrefix(p.rest, "?") || strings.HasPrefix(p.rest, ": ")
	if p.token != ":" && p.token != "." && !startsField {
		return &Schema{shape: list, first: p.choice()}
	}
	s := &Schema{shape: record}
	for !p.eat(":") && p.token != "]" {
		if p.token == "." {
			p.expect(".", ".", ".", ":")
			s.first = p.choice()
			return s
		}
		f := schemaField{name: strings.TrimPrefix(p.next(), "'")}
		f.optional = p.eat("?")
		p.expect(":")
		f.of = p.choice()
		s.fields = append(s.fields, f)
		if !p.eat(",") {
			break
		}
	}
	return s
}
