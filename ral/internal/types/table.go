package types

import (
	"cmp"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// conformExpr checks an argument against a host's schema. A literal is checked
// entry by entry, so its entries may differ in shape. What the types cannot
// settle here is checked again, on the value, at the call. If e is a record,
// keys says what its fields are called.
func (c *checker) conformExpr(expr syntax.Expr, s *Schema, keys string) {
	if s.shape == variable && s.choices == nil {
		c.conformAny(expr)
		return
	}
	var choice *Schema
	switch e := expr.(type) {
	case *syntax.Const:
		name, _ := syntax.Literal(e)
		choice = s.pick(shapeOf(e.Value), name)
		if choice == nil {
			c.unexpected(e, s, value.Source(e.Value, 40), name)
		}
		return
	case *syntax.Tag:
		choice = s.pick(variant, e.Name)
		if choice == nil {
			c.unexpected(e, s, "`"+e.Name, e.Name)
			return
		}
		c.conformExpr(e.Payload, cmp.Or(choice.a, choice), "")
	case *syntax.List:
		choice = s.pick(list, "")
		if choice == nil {
			break
		}
		for _, item := range e.Items {
			if spread, ok := item.(*syntax.Spread); ok {
				c.conformExpr(spread.List, choice, "")
			} else {
				c.conformExpr(item, cmp.Or(choice.a, choice), "")
			}
		}
	case *syntax.Record:
		if e.Base == nil {
			choice = c.conformFields(e, e.Fields, s, keys)
		}
	case *syntax.MapLit:
		if fields, fixed := fixedFields(e); fixed {
			choice = c.conformFields(e, fields, s, keys)
		}
	case *syntax.Block:
		choice = s.pick(block, "")
		if choice != nil {
			c.check(e, c.typeOf(choice, map[string]*node{}))
		}
	}
	if choice == nil {
		c.conformType(c.expr(expr), s, expr)
	}
}

// conformAny infers the leaves of a literal that may have any shape.
func (c *checker) conformAny(e syntax.Expr) {
	anything := &Schema{}
	c.conformExpr(e, &Schema{choices: []*Schema{{shape: list, a: anything}, {shape: table, a: anything}, anything}}, "")
}

func fixedFields(e *syntax.MapLit) (fields []syntax.Field, fixed bool) {
	for _, entry := range e.Entries {
		name, isLabel := syntax.Literal(entry.Key)
		if !isLabel {
			return nil, false
		}
		fields = append(fields, syntax.Field{Span: entry.Key.Where(), Name: name, Value: entry.Value})
	}
	return fields, true
}

// conformFields returns the alternative that it checked against, or nil if none is for records.
func (c *checker) conformFields(e syntax.Expr, fields []syntax.Field, s *Schema, keys string) *Schema {
	s = s.pick(record, "")
	if s == nil {
		return nil
	}
	code, complete := diag.CodeUnknownOption, true
	if keys == "" {
		code, keys = diag.CodeUnknownField, "field"
	}
	for _, f := range fields {
		of := s.field(f.Name)
		_, isRecord := f.Value.(*syntax.Record)
		// Where other fields must be records, anything else is more likely a misspelt known one.
		if of == nil || of == s.a && s.fields != nil && of.shape == record && !isRecord {
			c.unknownLabel(f, code, f.Name, "", s.fieldNames(), "unknown %s: `%s`", keys, f.Name)
			complete = false
			continue
		}
		before := len(c.errors)
		c.conformExpr(f.Value, of, "")
		if len(c.errors) > before && of == s.a && diag.Nearest(f.Name, slices.Values(s.fieldNames())) != "" {
			c.errors = c.errors[:before]
			c.unknownLabel(f, code, f.Name, "", s.fieldNames(), "unknown %s: `%s`", keys, f.Name)
		}
	}
	for _, want := range s.fields {
		if complete && !want.optional && !slices.ContainsFunc(fields, func(f syntax.Field) bool { return f.Name == want.name }) {
			c.errorf(e, diag.CodeMissingField, "the field `%s` is missing", want.name).WithHelp("it is %s", want.of.describe())
		}
	}
	return s
}

func (c *checker) unexpected(at syntax.Node, s *Schema, found, name string) {
	d := c.errorf(at, diag.CodeMismatch, "expected %s, found %s", s.describe(), found)
	var known []string
	prefix := ""
	for _, choice := range s.alternatives() {
		if choice.literal || choice.shape == variant {
			known = append(known, choice.name)
		}
		if choice.shape == variant {
			prefix = "`"
		}
	}
	source := c.text(at)
	if slices.Contains(known, name) && prefix != "" && source[0] != '`' {
		d.WithHelp("a tag starts with a backtick").WithFix(at.Where(), "`"+name)
	} else if diag.Nearest(name, slices.Values(known)) != "" {
		c.errors = slices.DeleteFunc(c.errors, func(other *diag.Diagnostic) bool { return other == d })
		c.unknownLabel(at, d.Code, name, prefix, known, "%s", d.Message)
	} else if _, isConst := at.(*syntax.Const); isConst && s.shape == list {
		d.WithFix(at.Where(), "["+source+"]")
	}
}

// conformType is conformExpr for a value that is not written out.
func (c *checker) conformType(t *node, s *Schema, at syntax.Node) {
	c.enter()
	defer c.leave()
	t = t.find()
	if s.shape == variable && s.choices == nil {
		return
	}
	choice := s.pick(t.shape, "")
	switch t.shape {
	case variable:
		c.conformVariable(t, s, at)
		return
	case variant:
		tags, _ := t.row()
		for _, tag := range tags {
			choice = s.pick(variant, tag.name)
			if choice == nil {
				c.unexpected(at, s, "`"+tag.name, tag.name)
			} else {
				c.conformType(tag.of, cmp.Or(choice.a, choice), at)
			}
		}
		return
	case text:
		if slices.ContainsFunc(s.alternatives(), func(choice *Schema) bool { return choice.literal }) {
			return
		}
	}
	switch {
	case choice == nil:
		c.unexpected(at, s, show(t), "")
	case choice.shape == variable:
	case t.shape == record:
		c.conformRow(t, choice, at)
	case t.shape == list || t.shape == table && choice.shape == table:
		c.conformType(t.a, choice.a, at)
	case t.shape == block || t.shape == handle:
		c.expect(t, c.typeOf(choice, map[string]*node{}), at)
	}
}

func (c *checker) conformVariable(t *node, s *Schema, at syntax.Node) {
	for _, choice := range s.alternatives() {
		plain := choice.shape >= unit && choice.shape <= bytes
		if t.kind&numeral != 0 && choice.shape == variable {
			return
		}
		if (plain && t.kind&numeral != 0 || s.choices == nil && (plain && s.shape != float || s.shape == block)) &&
			c.unify(t, c.typeOf(choice, map[string]*node{}), at.Where()) == nil {
			return
		}
	}
	if c.unify(t, c.typeOfChoice(&Schema{choices: s.alternatives()}), at.Where()) != nil {
		c.unexpected(at, s, show(t), "")
	}
}

func (c *checker) conformRow(t *node, s *Schema, at syntax.Node) {
	fields, rest := t.row()
	for _, f := range fields {
		if of := s.field(f.name); of != nil {
			c.conformType(f.of, of, at)
		} else {
			c.unknownLabel(at, diag.CodeUnknownField, f.name, "", s.fieldNames(), "unknown field: `%s`", f.name)
		}
	}
	for _, want := range s.fields {
		if !want.optional && rest == nil && lookup(fields, want.name) == nil {
			c.errorf(at, diag.CodeMissingField, "the field `%s` is missing", want.name).WithHelp("it is %s", want.of.describe())
		}
	}
}
