package types

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// A Schema describes values. It is a type as the host writes one, in the notation that package ral documents,
// and also says what inferred types cannot: optional fields, choices and fixed strings.
type Schema struct {
	shape   shape
	kind    kind
	name    string // of a variable, or the tag of a variant
	literal bool   // a String that must be name

	// first and second are as in a node. But in a record, first is the schema of any
	// other field, or nil if there may be none; and in a variant it is that of the payload.
	first, second *Schema
	fields        []schemaField
	choices       []*Schema // if there are any, the schema is only a choice among these
	use           diag.Span // of decoded data: the use that demands this
}

// isVariable reports whether s is a variable or Any, and so has no shape of its own.
func (s *Schema) isVariable() bool { return s.shape == variable && s.choices == nil }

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
	return s.first
}

// alternatives returns the choices of s, or s alone.
func (s *Schema) alternatives() []*Schema {
	if s.choices != nil {
		return s.choices
	}
	return []*Schema{s}
}

// isCheckedByEntry reports whether a parameter is checked entry by entry instead of by unification.
// One with a named variable in it cannot be, since that must be unified with its other uses.
func (s *Schema) isCheckedByEntry() bool {
	if s.shape == list || s.shape == mapping {
		return s.first.isCheckedByEntry()
	}
	hasEntries := s.choices != nil || s.literal || s.shape == record || s.shape == variant
	isNamed := func(v *Schema) bool { return v.name != "" }
	return hasEntries && !s.mentions(isNamed)
}

// mentions reports whether any variable in s, which may be nil, passes test.
func (s *Schema) mentions(test func(variable *Schema) bool) bool {
	if s == nil {
		return false
	}
	if s.isVariable() {
		return test(s)
	}
	for _, choice := range s.choices {
		if choice.mentions(test) {
			return true
		}
	}
	for _, f := range s.fields {
		if f.of.mentions(test) {
			return true
		}
	}
	return s.first.mentions(test) || s.second.mentions(test)
}

// decodes reports whether s has decoded data in it.
func (s *Schema) decodes() bool {
	return s.mentions(func(v *Schema) bool { return v.kind.has(decoded) })
}

// split takes a function's type apart.
func (s *Schema) split() (params []*Schema, result *Schema) {
	for ; s.shape == arrow; s = s.second {
		params = append(params, s.first)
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

// ConformResult is Schema.Conform for what a function has returned, where nil stands for ().
// It passes any result of a function that has several forms, or whose result is not simply a value.
func (s *Signature) ConformResult(v value.Value) (value.Value, *Mismatch) {
	if v == nil {
		v = value.Unit{}
	}
	_, result := s.forms[0].split()
	if result.shape == returns {
		result = result.second
	}
	if len(s.forms) > 1 || result.isVariable() || !result.shape.isOfValue() {
		return v, nil
	}
	return result.Conform(v)
}

// ArgumentSchemas returns, for each parameter, the schema that its argument must be
// checked against at the call, or nil if its type is enough.
func (s *Signature) ArgumentSchemas() []*Schema {
	params, _ := s.forms[0].split()
	schemas := make([]*Schema, len(params))
	if len(s.forms) > 1 {
		schemas[0] = s.verbs()
		return schemas
	}
	for i, param := range params {
		if param.isCheckedByEntry() {
			schemas[i] = param
		}
	}
	return schemas
}

// verbs returns the choice of all the tags that the first argument may have.
func (s *Signature) verbs() *Schema {
	verbs := &Schema{}
	for _, form := range s.forms {
		verbs.choices = append(verbs.choices, form.first.alternatives()...)
	}
	return verbs
}

// typeOf makes a type from a schema. What only a schema can say is left open.
// variables has the types that the schema's named variables have been given so far.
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
			t.fields = append(t.fields, field{name: choice.name, of: s.typeOf(choice.first, variables)})
		}
	case schema.shape == variable:
		t = variables[schema.name]
		if t == nil || schema.name == "" {
			t = s.fresh()
			variables[schema.name] = t
		}
		t.kind |= schema.kind
		if t.kind.has(decoded) {
			t.rank = neverGenericRank
		}
	case schema.shape == record:
		for _, f := range schema.fields {
			if !f.optional {
				t.fields = append(t.fields, field{name: f.name, of: s.typeOf(f.of, variables)})
			}
		}
		if schema.first != nil || len(t.fields) < len(schema.fields) {
			t.first = s.fresh()
		}
	default:
		t.first = s.typeOf(schema.first, variables)
		t.second = s.typeOf(schema.second, variables)
	}
	sortFields(t.fields)
	return t
}

// typeOfChoice is a variable that may be any of the schema's alternatives.
func (s *solver) typeOfChoice(schema *Schema) *node {
	k := noShape
	for of := unit; of <= handle; of++ {
		admitsShape := func(choice *Schema) bool { return choice.admits(of, choice.name) }
		if slices.ContainsFunc(schema.choices, admitsShape) {
			k &^= not(of)
		}
	}
	if onlyText := noShape &^ not(text); k == onlyText {
		return leaf(text)
	}
	return s.freshOf(k)
}
