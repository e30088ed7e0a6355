package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// A Mismatch is where a value departs from a schema.
type Mismatch struct {
	Path    []string
	Problem string
	Help    string
	// Use is the place in the program that demands what is missing, if one does.
	Use diag.Span
}

// Error names the place as a JSON pointer.
func (m *Mismatch) Error() string {
	if len(m.Path) == 0 {
		return m.Problem
	}
	escaper := strings.NewReplacer("~", "~0", "/", "~1")
	var pointer strings.Builder
	for _, step := range m.Path {
		pointer.WriteString("/" + escaper.Replace(step))
	}
	return "at " + diag.Clip(pointer.String(), 200) + ": " + m.Problem
}

// Conform checks v against the schema. It returns v with its Ints turned to
// Floats where the schema needs that.
func (s *Schema) Conform(v value.Value) (value.Value, *Mismatch) {
	return s.ConformPolling(value.Unstoppable{}, v)
}

// ConformPolling is Conform, but gives up with a Mismatch if p has an error.
func (s *Schema) ConformPolling(p value.Poller, v value.Value) (value.Value, *Mismatch) {
	c := conformer{poller: p, seen: map[*Schema]shape{}}
	conformed, mismatch := c.conform(s, v, 0)
	if mismatch == nil && c.again {
		return c.conform(s, v, 0)
	}
	if mismatch != nil {
		slices.Reverse(mismatch.Path) // it was built from the inside out
	}
	return conformed, mismatch
}

// A conformer checks one value against a schema.
type conformer struct {
	poller value.Poller
	// seen holds what each ordered variable has turned out to be.
	seen map[*Schema]shape
	// again is set when Ints were passed before a Float showed that they are Floats.
	again bool
	steps int
}

// shapeOf returns the shape of a value as far as the value shows it. A record counts as a Map, and a handle as a block.
func shapeOf(v value.Value) shape {
	switch v.(type) {
	case value.Unit:
		return unit
	case value.Bool:
		return boolean
	case value.Int:
		return integer
	case value.Float:
		return float
	case value.String:
		return text
	case value.Bytes:
		return bytes
	case *value.List:
		return list
	case *value.Map:
		return mapping
	case *value.Variant:
		return variant
	}
	return block
}

// admits reports whether s is for things of a shape, with name their tag or text if they have one.
func (s *Schema) admits(of shape, name string) bool {
	switch s.shape {
	case variable:
		return s.kind.allows(of)
	case record, mapping:
		return of == record || of == mapping
	case float:
		return of == float || of == integer
	case handle:
		return of == handle || of == block
	}
	if s.shape == variant || s.literal {
		return s.shape == of && s.name == name
	}
	return s.shape == of
}

// pick returns the alternative that is for things of a shape, or nil.
func (s *Schema) pick(of shape, name string) *Schema {
	if s.choices == nil && s.admits(of, name) {
		return s
	}
	for _, choice := range s.choices {
		if choice.admits(of, name) {
			return choice
		}
	}
	return nil
}

func (c *conformer) conform(s *Schema, v value.Value, depth int) (value.Value, *Mismatch) {
	name := ""
	switch v := v.(type) {
	case *value.Variant:
		name = v.Tag
	case value.String:
		name = string(v)
	}
	choice := s.pick(shapeOf(v), name)
	c.steps++
	switch {
	case depth > value.MaxDepth || c.steps > 4*value.MaxItems:
		return nil, &Mismatch{Problem: value.ErrTooLarge.Error()}
	case choice == nil:
		return nil, s.unexpected(v)
	}
	switch choice.shape {
	case variable:
		return c.undecided(choice, v)
	case float:
		return value.AsFloat(v), nil
	case list:
		itemSchema := func(int) *Schema { return choice.first }
		items, mismatch := c.each(v.(*value.List).Items(), depth, itemSchema, strconv.Itoa)
		if items != nil {
			v = value.NewList(items)
		}
		return v, mismatch
	case record, mapping:
		return c.fields(choice, v.(*value.Map), depth)
	case variant:
		original := v.(*value.Variant).Payload
		payload, mismatch := c.conform(choice.first, original, depth+1)
		if mismatch == nil && payload != original {
			v = &value.Variant{Tag: name, Payload: payload}
		}
		return v, mismatch
	}
	return v, nil
}

// each conforms values. For each position, schema gives what is wanted there, and step its name in a path.
// It returns nil if none of the values changes.
func (c *conformer) each(
	values []value.Value, depth int, schema func(int) *Schema, step func(int) string,
) (changed []value.Value, _ *Mismatch) {
	for i, v := range values {
		if err := c.poller.Poll(); err != nil {
			return nil, &Mismatch{Problem: err.Error()}
		}
		conformed, mismatch := c.conform(schema(i), v, depth+1)
		if mismatch != nil {
			mismatch.Path = append(mismatch.Path, step(i))
			return nil, mismatch
		}
		if conformed != v {
			if changed == nil {
				changed = slices.Clone(values)
			}
			changed[i] = conformed
		}
	}
	return changed, nil
}

func (c *conformer) fields(s *Schema, m *value.Map, depth int) (value.Value, *Mismatch) {
	if mismatch := s.checkKeys(m); mismatch != nil {
		return nil, mismatch
	}
	keys := m.Keys()
	fieldSchema := func(i int) *Schema { return s.field(keys[i]) }
	fieldName := func(i int) string { return keys[i] }
	values, mismatch := c.each(m.Values(), depth, fieldSchema, fieldName)
	if values != nil {
		m = value.NewSorted(keys, values)
	}
	return m, mismatch
}

// checkKeys finds a field that m must have and lacks, or one that it may not have.
func (s *Schema) checkKeys(m *value.Map) *Mismatch {
	for _, f := range s.fields {
		if _, found := m.Get(f.name); found || f.optional {
			continue
		}
		help := suggest(f.name, "", m.Keys())
		if f.of.use != (diag.Span{}) {
			help = joinLines(help, "`json-or DEFAULT [KEYS] VALUE` reads a field that may be missing")
		}
		return &Mismatch{Problem: fmt.Sprintf("there is no field `%s`", f.name), Help: help, Use: f.of.use}
	}
	if allowsOthers := s.first != nil; allowsOthers {
		return nil
	}
	for _, key := range m.Keys() {
		if s.field(key) == nil {
			help := suggest(key, "", s.fieldNames())
			return &Mismatch{Problem: fmt.Sprintf("unknown field `%s`", key), Help: help, Use: s.use}
		}
	}
	return nil
}

// undecided keeps the values of one ordered variable to one type: all Strings, all Ints or all Floats.
func (c *conformer) undecided(s *Schema, v value.Value) (value.Value, *Mismatch) {
	if !s.kind.includes(ordered) {
		return v, nil
	}
	seen := c.seen[s]
	found := shapeOf(v)
	switch {
	case seen == found:
	case seen == variable: // this is the first
		c.seen[s] = found
	case seen == text || found == text:
		return nil, (&Schema{shape: seen, use: s.use}).unexpected(v)
	case found == float:
		c.seen[s] = float
		c.again = true
	default:
		return value.AsFloat(v), nil
	}
	return v, nil
}

func (s *Schema) unexpected(v value.Value) *Mismatch {
	m := &Mismatch{
		Use:     s.use,
		Problem: fmt.Sprintf("expected %s, found %s %s", s.describe(), v.TypeName(), value.Source(v, 60)),
	}
	switch {
	case v == value.Unit{}:
		m.Problem = fmt.Sprintf("expected %s, found null", s.describe())
		m.Help = "`json-or DEFAULT [KEYS] VALUE` reads a field that may be null"
	case shapeOf(v) == text && s.pick(integer, "") != nil:
		m.Help = "`int` and `float` turn text into numbers"
	}
	return m
}

func (s *Schema) fieldNames() (names []string) {
	for _, f := range s.fields {
		names = append(names, f.name)
	}
	return names
}

// describe says what the schema is for, one level deep.
func (s *Schema) describe() string {
	var choices []string
	for _, choice := range s.alternatives() {
		switch {
		case choice.shape == variable:
			choices = append(choices, choice.kind.describe())
		case choice.shape == variant:
			choices = append(choices, "`"+choice.name)
		case choice.literal:
			choices = append(choices, value.Quote(choice.name))
		default:
			choices = append(choices, choice.shape.String())
		}
	}
	return diag.Clip(orList(choices), 400)
}

// suggest names the candidate nearest to a misspelt word, or else lists them.
// Tags have the prefix ` and fields have none.
func suggest(word, prefix string, candidates []string) string {
	near := diag.Nearest(word, slices.Values(candidates))
	switch {
	case near != "" && prefix == "":
		return "did you mean `" + near + "`?"
	case near != "":
		return "did you mean " + prefix + near + "?"
	case len(candidates) == 0:
		return ""
	}
	return "the choices are " + diag.Clip(prefix+strings.Join(candidates, ", "+prefix), 400)
}

// schemaOf turns the solved type of decoded data into the schema that checks it. use is the place in the program
// that demands the type. done has the schemas that have been made, since types can be cyclic.
func (s *solver) schemaOf(t *node, use diag.Span, done map[*node]*Schema) *Schema {
	s.enter()
	defer s.leave()
	for ; t.link != nil; t = t.link {
		if t.shape == variable {
			use = t.at
		}
	}
	if done[t] != nil {
		return done[t]
	}
	schema := &Schema{shape: t.shape, kind: t.kind, use: use}
	done[t] = schema
	switch t.shape {
	case list, mapping:
		schema.first = s.schemaOf(t.first, use, done)
	case record, variant:
		fields, rest := t.row()
		for _, f := range fields {
			of := s.schemaOf(f.of, use, done)
			if t.shape == record {
				schema.fields = append(schema.fields, schemaField{name: f.name, of: of})
			} else {
				schema.choices = append(schema.choices, &Schema{shape: variant, name: f.name, first: of})
			}
		}
		if rest != nil && t.shape == record {
			schema.first = &Schema{}
		} else if rest != nil {
			schema.choices = append(schema.choices, &Schema{kind: noShape &^ not(variant)})
		}
	}
	return schema
}
