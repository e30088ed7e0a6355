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
// noun says what messages call its fields, or is "" for "field".
func (c *checker) conformExpr(expr syntax.Expr, s *Schema, noun string) {
	if s.isVariable() {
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
		c.conformExpr(e.Payload, choice.inner(), "")
	case *syntax.List:
		choice = s.pick(list, "")
		if choice == nil {
			break
		}
		for _, item := range e.Items {
			if spread, ok := item.(*syntax.Spread); ok {
				c.conformExpr(spread.List, choice, "")
			} else {
				c.conformExpr(item, choice.inner(), "")
			}
		}
	case *syntax.Record:
		if e.Base == nil {
			choice = c.conformFields(e, e.Fields, s, noun)
		}
	case *syntax.MapLit:
		if fields, fixed := fixedFields(e); fixed {
			choice = c.conformFields(e, fields, s, noun)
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

// inner returns the schema of a list's items or a tag's payload. For a variable, that is the variable.
func (s *Schema) inner() *Schema { return cmp.Or(s.first, s) }

// conformAny infers the leaves of a literal that may have any shape.
func (c *checker) conformAny(e syntax.Expr) {
	anything := &Schema{}
	anyList := &Schema{shape: list, first: anything}
	anyMap := &Schema{shape: mapping, first: anything}
	c.conformExpr(e, &Schema{choices: []*Schema{anyList, anyMap, anything}}, "")
}

// fixedFields returns the entries of a Map as fields, if no key is computed.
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

// conformFields checks the fields of a literal e.
// It returns the alternative that it checked against, or nil if none is for records.
func (c *checker) conformFields(e syntax.Expr, fields []syntax.Field, s *Schema, noun string) *Schema {
	s = s.pick(record, "")
	if s == nil {
		return nil
	}
	code := diag.CodeUnknownOption
	if noun == "" {
		code = diag.CodeUnknownField
		noun = "field"
	}
	reportUnknown := func(f syntax.Field) {
		d := c.errorf(f, code, "unknown %s: `%s`", noun, f.Name)
		c.offerNearest(d, f.Name, "", s.fieldNames())
	}

	allKnown := true
	for _, f := range fields {
		of := s.field(f.Name)
		isOther := of == s.first // the schema does not name it
		_, isRecord := f.Value.(*syntax.Record)
		// Where other fields must be records, anything else is more likely a misspelt known one.
		if of == nil || (isOther && s.fields != nil && of.shape == record && !isRecord) {
			reportUnknown(f)
			allKnown = false
			continue
		}
		before := len(c.errors)
		c.conformExpr(f.Value, of, "")
		if len(c.errors) > before && isOther && diag.Nearest(f.Name, slices.Values(s.fieldNames())) != "" {
			c.errors = c.errors[:before]
			reportUnknown(f)
		}
	}
	if allKnown { // otherwise what is missing is probably what was misspelt
		c.requireFields(e, s, func(name string) bool {
			return slices.ContainsFunc(fields, func(f syntax.Field) bool { return f.Name == name })
		})
	}
	return s
}

// requireFields reports each field that s requires, and that the record at does not have.
func (c *checker) requireFields(at syntax.Node, s *Schema, has func(name string) bool) {
	for _, want := range s.fields {
		if !want.optional && !has(want.name) {
			c.errorf(at, diag.CodeMissingField, "the field `%s` is missing", want.name).
				WithHelp("it is %s", want.of.describe())
		}
	}
}

// unexpected reports a value that no alternative of s admits. found describes it, and name is its tag or its text.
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
		c.offerNearest(d, name, prefix, known)
	} else if _, isConst := at.(*syntax.Const); isConst && s.shape == list {
		d.WithFix(at.Where(), "["+source+"]")
	}
}

// conformType is conformExpr for a value that is not written out.
func (c *checker) conformType(t *node, s *Schema, at syntax.Node) {
	c.enter()
	defer c.leave()
	t = t.find()
	if s.isVariable() {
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
				c.conformType(tag.of, choice.inner(), at)
			}
		}
		return
	case text:
		if slices.ContainsFunc(s.alternatives(), func(choice *Schema) bool { return choice.literal }) {
			return // only the value can tell whether it is one of the texts
		}
	}
	switch {
	case choice == nil:
		c.unexpected(at, s, show(t), "")
	case choice.shape == variable:
	case t.shape == record:
		c.conformRow(t, choice, at)
	case t.shape == list, t.shape == mapping && choice.shape == mapping:
		c.conformType(t.first, choice.first, at)
	case t.shape.isOpaque():
		c.expect(t, c.typeOf(choice, map[string]*node{}), at)
	}
}

// conformVariable narrows a type that is still unknown to what s admits. It fixes the type outright
// where s leaves no choice, and gives a numeral the first plain alternative that suits it.
func (c *checker) conformVariable(t *node, s *Schema, at syntax.Node) {
	// A Float is no fixed type, since an Int may be given for one.
	isFixed := s.choices == nil && ((s.shape.isPlain() && s.shape != float) || s.shape == block)
	for _, choice := range s.alternatives() {
		isNumeral := t.kind.has(numeral)
		if isNumeral && choice.shape == variable {
			return
		}
		worthTrying := isFixed || (isNumeral && choice.shape.isPlain())
		if worthTrying && c.unify(t, c.typeOf(choice, map[string]*node{}), at.Where()) == nil {
			return
		}
	}
	if c.unify(t, c.typeOfChoice(&Schema{choices: s.alternatives()}), at.Where()) != nil {
		c.unexpected(at, s, show(t), "")
	}
}

// conformRow checks the type of a record against a schema.
func (c *checker) conformRow(t *node, s *Schema, at syntax.Node) {
	fields, rest := t.row()
	for _, f := range fields {
		if of := s.field(f.name); of != nil {
			c.conformType(f.of, of, at)
		} else {
			d := c.errorf(at, diag.CodeUnknownField, "unknown field: `%s`", f.name)
			c.offerNearest(d, f.name, "", s.fieldNames())
		}
	}
	if rest == nil {
		c.requireFields(at, s, func(name string) bool { return lookup(fields, name) != nil })
	}
}
