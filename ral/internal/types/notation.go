package types

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/value"
)

// ParseSignature reads a function's type.
func ParseSignature(notation string) (*Signature, error) {
	signature := &Signature{notation: notation}
	err := parseNotation(notation, func(p *notationParser) {
		for signature.forms = []*Schema{p.computation()}; p.eat(";"); {
			signature.forms = append(signature.forms, p.computation())
		}
		first, _ := signature.forms[0].split()
		for _, form := range signature.forms[1:] {
			if params, _ := form.split(); len(params) == 0 || len(params) != len(first) {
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

func (p *notationParser) eat(token string) bool { return p.token == token && p.next() != "" }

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

func (p *notationParser) computation() *Schema {
	if p.eat("Command") {
		return &Schema{shape: returns, a: &Schema{shape: writes}, b: &Schema{shape: unit}}
	}
	first := p.choice()
	switch {
	case p.eat("→"):
		return &Schema{shape: arrow, a: first, b: p.computation()}
	case p.startsType():
		return &Schema{shape: returns, a: first, b: p.choice()}
	case first.decodes():
		return &Schema{shape: returns, a: &Schema{shape: pure}, b: first}
	}
	return &Schema{shape: returns, a: &Schema{}, b: first}
}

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

func (p *notationParser) single() (s *Schema) {
	p.depth++
	if !p.startsType() || p.depth > 256 {
		p.fail("expected a type")
	}
	token := p.next()
	switch base := slices.Index([]string{"Unit", "Bool", "Int", "Float", "String", "Bytes"}, token); {
	case base >= 0:
		s = &Schema{shape: unit + shape(base)}
	case token == "Any":
		s = &Schema{}
	case token == "Error":
		s = MustSchema("[frame: String, message: String, output: String, status: Int, site: [script: String, line: Int, col: Int]]")
	case token == "Map":
		s = &Schema{shape: table, a: p.single()}
	case token == "Opt":
		s = &Schema{choices: []*Schema{{shape: variant, name: "some", a: p.single()}, {shape: variant, name: "none", a: &Schema{shape: unit}}}}
	case token == "Handle":
		s = &Schema{shape: handle, a: p.single(), b: p.single()}
	case token == "`":
		s = (&Schema{shape: variant, name: p.next(), a: &Schema{shape: unit}})
		if p.startsType() {
			s.a = p.single()
		}
	case token == "(" && p.eat(")"):
		s = &Schema{shape: unit}
	case token == "(":
		s = p.choice()
		p.expect(")")
	case token == "{":
		s = &Schema{shape: block, a: p.computation()}
		p.expect("}")
	case token == "[":
		s = p.collection()
		p.expect("]")
	case token[0] == '\'':
		s = &Schema{shape: text, name: token[1:], literal: true}
	default:
		s = p.variable(token)
	}
	p.depth--
	return s
}

func (p *notationParser) variable(name string) *Schema {
	v := &Schema{name: name}
	if name[0] == '_' {
		v.kind = data | decoded
	} else if name[0] < 'a' || name[0] > 'z' {
		p.fail("unknown type " + name)
	}
	if p.eat(":") {
		k := map[string]kind{
			"number":     number,
			"numeric":    ordered,
			"comparable": comparable,
			"scalar":     scalar,
			"sized":      sized,
			"data":       data,
			"json":       data | exact,
		}[p.token]
		if k == 0 {
			p.fail("unknown kind")
		}
		v.kind |= k
		p.next()
	}
	return v
}

// collection parses what is inside [ ]. A field's colon has a space after it, and a kind's has none.
func (p *notationParser) collection() *Schema {
	if p.token != ":" && p.token != "." && !strings.HasPrefix(p.rest, "?") && !strings.HasPrefix(p.rest, ": ") {
		return &Schema{shape: list, a: p.choice()}
	}
	s := &Schema{shape: record}
	for !p.eat(":") && p.token != "]" {
		if p.token == "." {
			p.expect(".", ".", ".", ":")
			s.a = p.choice()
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
