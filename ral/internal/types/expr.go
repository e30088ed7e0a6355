package types

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// check infers e and makes it have the type want.
func (c *checker) check(e syntax.Expr, want *node) *diag.Diagnostic {
	var got *node
	if b, ok := e.(*syntax.Block); ok {
		got = c.block(b, want)
	} else {
		got = c.expr(e)
	}
	d := c.expect(got, want, e)
	if d != nil {
		c.offerConversion(d, e, got, want)
	}
	return d
}

// expr infers the type of a value.
func (c *checker) expr(expr syntax.Expr) *node {
	c.enter()
	defer c.leave()
	switch e := expr.(type) {
	case *syntax.Const:
		return leaf(shapeOf(e.Value))
	case *syntax.Numeral:
		return c.numeral(e)
	case *syntax.Word:
		c.word(e)
	case *syntax.Var:
		return c.variable(e)
	case *syntax.Block:
		return c.block(e, c.fresh())
	case *syntax.List:
		return c.list(e)
	case *syntax.Record:
		return c.record(e)
	case *syntax.MapLit:
		return c.mapLiteral(e)
	case *syntax.Tag:
		return withField(variant, e.Name, c.expr(e.Payload), c.fresh())
	case *syntax.Index:
		return c.index(e)
	case *syntax.Operation:
		return c.operation(e)
	case *syntax.Run:
		result := c.fresh()
		c.oneRankUp(func() { c.run(e, result) })
		return result
	}
	return leaf(text)
}

func (c *checker) word(w *syntax.Word) {
	for _, part := range w.Parts {
		if part.Expr == nil {
			continue
		}
		t := c.expr(part.Expr)
		if c.unify(t, c.freshOf(scalar), part.Expr.Where()) != nil {
			d := c.errorf(part.Expr, diag.CodeWrongKind, "%s cannot be spliced into text", show(t)).
				WithHelp("only a String, a number or a Bool can; " +
					"`str` prints any value, and `intercalate` joins a list")
			if !t.is(block) {
				d.WithFix(part.Expr.Where(), "!{str "+c.text(part.Expr)+"}")
			}
		}
	}
}

func (c *checker) variable(v *syntax.Var) *node {
	if b, known := c.bindings[v.Symbol]; known {
		return c.instantiate(b)
	}
	if v.Symbol.Origin != syntax.Builtin {
		return c.sessionVariable(v)
	}
	signature := c.Signature(v.Name)
	if len(signature.forms) > 1 {
		c.errorf(v, diag.CodeMissingVerb, "`%s` is typed by its verb, so the verb must be written after it", v.Name).
			WithHelp("the verbs are %s", signature.verbs().describe())
		return c.fresh()
	}
	return c.builtin(v, signature.forms[0])
}

// sessionVariable infers the first use of a name that an earlier unit has bound.
func (c *checker) sessionVariable(v *syntax.Var) *node {
	scheme := c.Scheme(v.Name)
	switch {
	case !scheme.unsettled:
		c.bindings[v.Symbol] = binding{root: scheme.root, generic: true}
	case scheme.opaque:
		const message = "`%s` gives decoded data whose type was left open, so it cannot be used in a later call"
		c.errorf(v, diag.CodeUnsettledBinding, message, v.Name).
			WithHelp("bind it again in this call, where its uses can say what the data must hold")
		return c.fresh()
	default:
		// It is treated as freshly decoded: this unit's uses say what it must hold, and the value is checked.
		t := &node{kind: data | decoded}
		c.bindings[v.Symbol] = binding{root: t}
		c.later(func() {
			schema := c.schemaOf(t, v.Span, map[*node]*Schema{})
			c.info.Rechecks = append(c.info.Rechecks, Recheck{Use: v, Schema: schema})
		})
	}
	return c.instantiate(c.bindings[v.Symbol])
}

// builtin returns the type of one use of a builtin. If it gives decoded data, the use gets a schema to check that.
func (c *checker) builtin(v *syntax.Var, form *Schema) *node {
	t := c.typeOf(form, map[string]*node{})
	if _, result := form.split(); result.decodes() {
		decoder := t
		for decoder.shape == arrow {
			decoder = decoder.second
		}
		c.later(func() { c.info.Decodes[v] = c.schemaOf(decoder.second, syntax.Span{}, map[*node]*Schema{}) })
	}
	return unary(block, t)
}

// block infers a block literal. What is already known of its type, in hint,
// is given to the parameters first, so that errors are found where they are used.
func (c *checker) block(b *syntax.Block, hint *node) *node {
	hint = hint.find()
	if hint.shape == block {
		hint = hint.first.find()
	}
	params := make([]*node, len(b.Params))
	for i, param := range b.Params {
		params[i] = c.pattern(param)
		if hint.shape == arrow {
			c.unify(params[i], hint.first, param.Span)
			hint = hint.second.find()
		}
	}
	return unary(block, function(params, c.stmt(b.Body)))
}

// function returns the computation that takes params, and then is result.
func function(params []*node, result *node) *node {
	for _, param := range slices.Backward(params) {
		result = binary(arrow, param, result)
	}
	return result
}

// pattern returns the type that p matches, and binds its names.
func (c *checker) pattern(p *syntax.Pattern) *node {
	switch {
	case p.IsList:
		t := unary(list, c.fresh())
		for _, item := range p.Items {
			c.expect(c.pattern(item), t.first, item)
		}
		if p.Rest != nil {
			c.expect(c.pattern(p.Rest), t, p.Rest)
		}
		return t
	case p.Items != nil:
		t := unary(record, c.fresh())
		for _, item := range p.Items {
			if of := lookup(t.fields, item.Label); of != nil {
				c.expect(c.pattern(item), of, item)
			} else {
				t.fields = sortFields(append(t.fields, field{name: item.Label, of: c.pattern(item)}))
			}
		}
		return t
	}
	t := c.fresh()
	if p.Symbol != nil {
		c.bindings[p.Symbol] = binding{root: t}
	}
	return t
}

// run applies the rule of let: a command's output is captured, and anything else gives its value.
func (c *checker) run(r *syntax.Run, result *node) {
	computation := c.stmt(r.Body)
	decide := func() (waitsFor *node) {
		t := computation.find()
		if t.shape == variable {
			return t
		}
		if t.shape == arrow { // a function that waits for arguments is itself the value
			c.expect(unary(block, t), result, r)
			return nil
		}
		grade := t.first
		of := t.second
		switch {
		case grade.is(writes), r.Subshell && of.is(unit):
			r.Capture = true
			c.expect(leaf(text), result, r)
		case grade.is(pure), !of.mayBe(unit):
			c.expect(of, result, r)
		default:
			return grade.find()
		}
		return nil
	}
	givesValue := func() {
		anything := &node{rank: genericRank - 1} // so high that it lowers the rank of nothing
		c.unify(computation, binary(returns, leaf(pure), anything), r.Span)
	}
	c.postpone(pendingChoice{decide: decide, byDefault: givesValue, affects: []*node{computation, result}})
}

func (c *checker) list(e *syntax.List) *node {
	t := unary(list, c.fresh())
	for _, item := range e.Items {
		if spread, ok := item.(*syntax.Spread); ok {
			c.check(spread.List, t)
		} else if d := c.check(item, t.first); d != nil && d.Fix == nil {
			d.WithHelp("the items of a list have one type; a record, `[a: …, b: …]`, holds different ones")
		}
	}
	return t
}

func (c *checker) record(e *syntax.Record) *node {
	t := leaf(record)
	if e.Base != nil {
		t.first = c.fresh()
		base := c.expr(e.Base)
		old := unary(record, t.first)
		for _, f := range e.Fields {
			old.fields = append(old.fields, field{name: f.Name, of: c.fresh()})
		}
		sortFields(old.fields)
		if d := c.expect(base, old, e); d != nil && base.is(mapping) {
			d.WithFix(diag.At(e.Start+1, 0), ":, ")
		} else if d != nil && d.Fix == nil {
			d.WithHelp("an update changes fields that the record has; to add one, write the new record out")
		}
	}
	for _, f := range e.Fields {
		t.fields = append(t.fields, field{name: f.Name, of: c.expr(f.Value)})
	}
	sortFields(t.fields)
	return t
}

func (c *checker) mapLiteral(e *syntax.MapLit) *node {
	t := unary(mapping, c.fresh())
	for _, entry := range e.Entries {
		if entry.Key == nil {
			c.check(entry.Value, t)
			continue
		}
		c.check(entry.Key, leaf(text))
		if d := c.check(entry.Value, t.first); d != nil && d.Fix == nil {
			d.WithHelp("the values of a Map have one type")
		}
	}
	return t
}

// index infers target[key], which reads a record's field, a list's item or a Map's value.
func (c *checker) index(e *syntax.Index) *node {
	target := c.expr(e.Target)
	element := c.fresh()
	switch e.Target.(type) {
	case *syntax.List, *syntax.Record, *syntax.MapLit:
		c.errorf(e, diag.CodeIndexedLiteral, "a literal cannot be indexed").
			WithHelp("bind it with `let` first; quote the whole word if it is text")
		return element
	}
	if label, ok := syntax.Literal(e.Key); ok && !target.is(mapping) {
		return c.field(e, target, label)
	}
	c.computedIndex(e, target, element)
	return element
}

// computedIndex decides between a list and a Map by the target or the key, whichever is known first.
func (c *checker) computedIndex(e *syntax.Index, target, element *node) {
	key := c.expr(e.Key)
	readAs := func(container, keyShape shape) {
		if d := c.expect(target, unary(container, element), e); d != nil {
			c.explainIndex(d, e, target)
		} else if d := c.expect(key, leaf(keyShape), e.Key); d != nil {
			c.offerConversion(d, e.Key, key, leaf(keyShape))
		}
	}
	decide := func() (waitsFor *node) {
		k := key.find()
		isPosition := !k.mayBe(text) || k.kind.has(whole)
		switch {
		case target.is(list), isPosition && !target.is(mapping):
			readAs(list, integer)
		case !target.is(variable), k.shape == text:
			readAs(mapping, text)
		case k.rank < target.find().rank:
			return k
		default:
			return target.find()
		}
		return nil
	}
	c.postpone(pendingChoice{
		decide:    decide,
		byDefault: func() { readAs(mapping, text) },
		affects:   []*node{target, key, element},
	})
}

// field infers the reading of a record's field.
func (c *checker) field(e *syntax.Index, target *node, label string) *node {
	if t := target.find(); t.shape == record {
		fields, _ := t.row()
		if of := lookup(fields, label); of != nil {
			return of
		}
	}
	element := c.fresh()
	slot := c.fresh() // linked here, so that a missing field of decoded data can name this use
	c.unify(slot, element, e.Span)
	if d := c.expect(target, withField(record, label, slot, c.fresh()), e); d != nil {
		c.explainIndex(d, e, target)
	}
	return element
}

func (c *checker) explainIndex(d *diag.Diagnostic, e *syntax.Index, target *node) {
	v, isVar := e.Target.(*syntax.Var)
	_, isConst := e.Key.(*syntax.Const)
	switch {
	case target.is(record) && !isConst:
		d.WithHelp("a record's fields are fixed, so they are read by name; " +
			"computed keys need a Map, `[:, key: value]`")
	case target.is(list):
		d.WithHelp("a list is indexed by position, from 0; `map { |x| $x[%s] }` reads a field of each item",
			c.text(e.Key))
	case target.is(text) && isVar:
		d.WithHelp("text has no index: `slice` and `lines` take it apart, `from-json` decodes it, "+
			"and `${%s}[…]` keeps the brackets as text", v.Name)
	case target.is(variant):
		d.WithHelp("`case` or `option-or` takes a variant apart")
	}
}
