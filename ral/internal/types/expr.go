package types

import (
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
		c.region(func() { c.run(e, result) })
		return result
	}
	return leaf(text)
}

func (c *checker) word(w *syntax.Word) {
	for _, part := range w.Parts {
		if part.Expr == nil {
			continue
		}
		if t := c.expr(part.Expr); c.unify(t, c.freshOf(scalar), part.Expr.Where()) != nil {
			d := c.errorf(part.Expr, diag.CodeWrongKind, "%s cannot be spliced into text", show(t)).
				WithHelp("only a String, a number or a Bool can; `str` prints any value, and `intercalate` joins a list")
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
	if v.Symbol.Origin == syntax.Builtin {
		signature := c.Signature(v.Name)
		if len(signature.forms) > 1 {
			c.errorf(v, diag.CodeMissingVerb, "`%s` is typed by its verb, so the verb must be written after it", v.Name).WithHelp("the verbs are %s", signature.verbs().describe())
			return c.fresh()
		}
		return c.builtin(v, signature.forms[0])
	}
	scheme := c.Scheme(v.Name)
	switch {
	case !scheme.weak:
		c.bindings[v.Symbol] = binding{scheme.root, true}
	case scheme.opaque:
		c.errorf(v, diag.CodeUnsettledBinding, "`%s` gives decoded data whose type was left open, so it cannot be used in a later call", v.Name).
			WithHelp("bind it again in this call, where its uses can say what the data must hold")
		return c.fresh()
	default:
		t := &node{kind: data | decoded}
		c.bindings[v.Symbol] = binding{root: t}
		c.later(func() {
			c.info.Rechecks = append(c.info.Rechecks, Recheck{v, c.schemaOf(t, v.Span, map[*node]*Schema{})})
		})
	}
	return c.instantiate(c.bindings[v.Symbol])
}

func (c *checker) builtin(v *syntax.Var, form *Schema) *node {
	t := c.typeOf(form, map[string]*node{})
	if _, result := form.split(); result.decodes() {
		decoder := t
		for decoder.shape == arrow {
			decoder = decoder.b
		}
		c.later(func() { c.info.Decodes[v] = c.schemaOf(decoder.b, syntax.Span{}, map[*node]*Schema{}) })
	}
	return over(block, t)
}

// block infers a block literal. What is already known of its type, in hint,
// is given to the parameters first, so that errors are found where they are used.
func (c *checker) block(b *syntax.Block, hint *node) *node {
	hint = hint.find()
	if hint.shape == block {
		hint = hint.a.find()
	}
	params := make([]*node, len(b.Params))
	for i, param := range b.Params {
		params[i] = c.pattern(param)
		if hint.shape == arrow {
			c.unify(params[i], hint.a, param.Span)
			hint = hint.b.find()
		}
	}
	return over(block, function(params, c.stmt(b.Body)))
}

func function(params []*node, result *node) *node {
	for i := len(params) - 1; i >= 0; i-- {
		result = pair(arrow, params[i], result)
	}
	return result
}

// pattern returns the type that p matches, and binds its names.
func (c *checker) pattern(p *syntax.Pattern) *node {
	switch {
	case p.IsList:
		t := over(list, c.fresh())
		for _, item := range p.Items {
			c.expect(c.pattern(item), t.a, item)
		}
		if p.Rest != nil {
			c.expect(c.pattern(p.Rest), t, p.Rest)
		}
		return t
	case p.Items != nil:
		t := over(record, c.fresh())
		for _, item := range p.Items {
			if of := lookup(t.fields, item.Label); of != nil {
				c.expect(c.pattern(item), of, item)
			} else {
				t.fields = sortFields(append(t.fields, field{item.Label, c.pattern(item)}))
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
	c.await(func() *node {
		t := computation.find()
		switch {
		case t.shape == variable:
			return t
		case t.shape == arrow:
			c.expect(over(block, t), result, r)
		case t.a.is(writes) || r.Subshell && t.b.is(unit):
			r.Capture = true
			c.expect(leaf(text), result, r)
		case t.a.is(pure) || !t.b.mayBe(unit):
			c.expect(t.b, result, r)
		default:
			return t.a.find()
		}
		return nil
	}, func() { c.unify(computation, pair(returns, leaf(pure), &node{rank: genericRank - 1}), r.Span) }, computation, result)
}

func (c *checker) list(e *syntax.List) *node {
	t := over(list, c.fresh())
	for _, item := range e.Items {
		if spread, ok := item.(*syntax.Spread); ok {
			c.check(spread.List, t)
		} else if d := c.check(item, t.a); d != nil && d.Fix == nil {
			d.WithHelp("the items of a list have one type; a record, `[a: …, b: …]`, holds different ones")
		}
	}
	return t
}

func (c *checker) record(e *syntax.Record) *node {
	t := leaf(record)
	if e.Base != nil {
		t.a = c.fresh()
		base := c.expr(e.Base)
		old := over(record, t.a)
		for _, f := range e.Fields {
			old.fields = append(old.fields, field{f.Name, c.fresh()})
		}
		sortFields(old.fields)
		if d := c.expect(base, old, e); d != nil && base.is(table) {
			d.WithFix(insertAt(e.Start+1), ":, ")
		} else if d != nil && d.Fix == nil {
			d.WithHelp("an update changes fields that the record has; to add one, write the new record out")
		}
	}
	for _, f := range e.Fields {
		t.fields = append(t.fields, field{f.Name, c.expr(f.Value)})
	}
	sortFields(t.fields)
	return t
}

func (c *checker) mapLiteral(e *syntax.MapLit) *node {
	t := over(table, c.fresh())
	for _, entry := range e.Entries {
		if entry.Key == nil {
			c.check(entry.Value, t)
			continue
		}
		c.check(entry.Key, leaf(text))
		if d := c.check(entry.Value, t.a); d != nil && d.Fix == nil {
			d.WithHelp("the values of a Map have one type")
		}
	}
	return t
}

func (c *checker) index(e *syntax.Index) *node {
	target := c.expr(e.Target)
	element := c.fresh()
	switch e.Target.(type) {
	case *syntax.List, *syntax.Record, *syntax.MapLit:
		c.errorf(e, diag.CodeIndexedLiteral, "a literal cannot be indexed").WithHelp("bind it with `let` first; quote the whole word if it is text")
		return element
	}
	if label, ok := syntax.Literal(e.Key); ok && !target.is(table) {
		return c.field(e, target, label)
	}
	key := c.expr(e.Key)
	as := func(container, keyShape shape) {
		if d := c.expect(target, over(container, element), e); d != nil {
			c.explainIndex(d, e, target)
		} else if d := c.expect(key, leaf(keyShape), e.Key); d != nil {
			c.offerConversion(d, e.Key, key, leaf(keyShape))
		}
	}
	c.await(func() *node {
		switch k := key.find(); {
		case target.is(list) || !target.is(table) && (!k.mayBe(text) || k.kind&whole != 0):
			as(list, integer)
		case !target.is(variable) || k.shape == text:
			as(table, text)
		case k.rank < target.find().rank:
			return k
		default:
			return target.find()
		}
		return nil
	}, func() { as(table, text) }, target, key, element)
	return element
}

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
		d.WithHelp("a record's fields are fixed, so they are read by name; computed keys need a Map, `[:, key: value]`")
	case target.is(list):
		d.WithHelp("a list is indexed by position, from 0; `map { |x| $x[%s] }` reads a field of each item", c.text(e.Key))
	case target.is(text) && isVar:
		d.WithHelp("text has no index: `slice` and `lines` take it apart, `from-json` decodes it, and `${%s}[…]` keeps the brackets as text", v.Name)
	case target.is(variant):
		d.WithHelp("`case` or `option-or` takes a variant apart")
	}
}
