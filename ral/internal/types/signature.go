package types

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
)

// A Schema describes values. It is a type as the host writes one, and also
// says what inferred types cannot: optional fields, choices and fixed strings.
//
//	Unit Bool Int Float String Bytes     Any (unchecked)     Error (what try gives its handler)
//	[T]     Map T     Opt T     Handle g T     {T -> T}
//	[name: T, optional?: T, ...: T]      the last allows other fields
//	`tag T | `bare | 'text' | T          a choice
//	a  a:number  a:comparable  a:scalar  a:sized  a:data      variables, and their kinds
//	a:numeric  a:json                    comparable that reads 08 as text; data that must not guess
//	_a                                   decoded data, checked against its uses
//	Command     g T                      as a result: output; T at the grade g
type Schema struct {
	shape   shape
	kind    kind
	name    string // of a variable, or the tag of a variant
	literal bool   // a String that must be name
	a, b    *Schema
	fields  []schemaField
	choices []*Schema
	use     diag.Span // of decoded data: the use that demands this
}

type schemaField struct {
	name     string
	optional bool
	of       *Schema
}

// field returns the schema of a record's or a Map's entry, or nil if it has none of that name.
func (s *Schema) field(name string) *Schema {
	for _, f := range s.fields {
		if f.name == name {
			return f.of
		}
	}
	return s.a
}

func (s *Schema) alternatives() []*Schema {
	if s.choices != nil {
		return s.choices
	}
	return []*Schema{s}
}

// isTable reports whether a parameter is checked entry by entry instead of by unification.
func (s *Schema) isTable() bool {
	if s.shape == list || s.shape == table {
		return s.a.isTable()
	}
	return (s.choices != nil || s.literal || s.shape == record || s.shape == variant) && !s.mentions(func(v *Schema) bool { return v.name != "" })
}

func (s *Schema) mentions(test func(variable *Schema) bool) bool {
	if s == nil {
		return false
	}
	found := func(s *Schema) bool { return s.mentions(test) }
	return s.shape == variable && s.choices == nil && test(s) || found(s.a) || found(s.b) || slices.ContainsFunc(s.choices, found) ||
		slices.ContainsFunc(s.fields, func(f schemaField) bool { return found(f.of) })
}

func (s *Schema) decodes() bool {
	return s.mentions(func(v *Schema) bool { return v.kind&decoded != 0 })
}

// split takes a function's type apart.
func (s *Schema) split() (params []*Schema, result *Schema) {
	for ; s.shape == arrow; s = s.b {
		params = append(params, s.a)
	}
	return params, s
}

// A Signature is the type of a host function: `A -> B -> RESULT` in the
// notation of Schema. A function that is typed by its verb has one such form
// for each tag that its first argument may have, with `;` between them.
type Signature struct {
	notation string
	forms    []*Schema
}

// ArgumentSchemas returns, for each parameter, the schema that its argument must be
// checked against at the call, or nil if its type is enough.
func (s *Signature) ArgumentSchemas() []*Schema {
	tables, _ := s.forms[0].split()
	for i, param := range tables {
		if !param.isTable() || len(s.forms) > 1 {
			tables[i] = nil
		}
	}
	if len(s.forms) > 1 {
		tables[0] = s.verbs()
	}
	return tables
}

func (s *Signature) verbs() *Schema {
	verbs := &Schema{}
	for _, form := range s.forms {
		verbs.choices = append(verbs.choices, form.a.alternatives()...)
	}
	return verbs
}

// typeOf makes a type from a schema. What only a schema can say is left open.
func (s *solver) typeOf(schema *Schema, variables map[string]*node) *node {
	if schema == nil {
		return nil
	}
	t := leaf(schema.shape)
	switch {
	case schema.shape == variant || schema.choices != nil:
		t.shape = variant
		for _, choice := range schema.alternatives() {
			if choice.shape != variant {
				return s.typeOfChoice(schema)
			}
			t.fields = append(t.fields, field{choice.name, s.typeOf(choice.a, variables)})
		}
	case schema.shape == variable:
		t = variables[schema.name]
		if t == nil || schema.name == "" {
			t = s.fresh()
			variables[schema.name] = t
		}
		t.kind |= schema.kind
		if t.kind&decoded != 0 {
			t.rank = weakRank
		}
	case schema.shape == record:
		for _, f := range schema.fields {
			if !f.optional {
				t.fields = append(t.fields, field{f.name, s.typeOf(f.of, variables)})
			}
		}
		if schema.a != nil || len(t.fields) < len(schema.fields) {
			t.a = s.fresh()
		}
	default:
		t.a = s.typeOf(schema.a, variables)
		t.b = s.typeOf(schema.b, variables)
	}
	sortFields(t.fields)
	return t
}

// typeOfChoice is a variable that may be any of the schema's alternatives.
func (s *solver) typeOfChoice(schema *Schema) *node {
	k := anyShape
	for of := unit; of <= handle; of++ {
		if slices.ContainsFunc(schema.choices, func(choice *Schema) bool { return choice.admits(of, choice.name) }) {
			k &^= 1 << of
		}
	}
	if k == anyShape&^(1<<text) {
		return leaf(text)
	}
	return s.freshOf(k)
}
