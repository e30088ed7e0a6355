package eval

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// An operand is an expression that is usually a constant or a variable, and then needs no call.
type operand struct {
	known value.Value // of a constant
	code  code        // of anything else but a variable
	slot  int         // of a variable
}

// items compiles the items of a list or the arguments of a program, and says which stand for a list of them.
func (c *compiler) items(es []syntax.Expr) (items []code, spreads []bool) {
	items = make([]code, len(es))
	spreads = make([]bool, len(es))
	for i, e := range es {
		if spread, ok := e.(*syntax.Spread); ok {
			e = spread.List
			spreads[i] = true
		}
		items[i] = c.expr(e)
		spreads[i] = spreads[i] || isGlob(e)
	}
	return items, spreads
}

// ready returns the operand's value, or nil if its code must run.
func (o *operand) ready(t *Thread) value.Value {
	if o.known != nil || o.code != nil {
		return o.known
	}
	return t.stack[t.base+o.slot]
}

func (o *operand) eval(t *Thread) (value.Value, error) {
	if v := o.ready(t); v != nil {
		return v, nil
	}
	return o.code(t)
}

func (c *compiler) operand(e syntax.Expr) operand {
	if v := c.known(e); v != nil {
		return operand{known: v}
	}
	if v, ok := e.(*syntax.Var); ok {
		return operand{slot: c.slot(v.Symbol)}
	}
	return operand{code: c.expr(e)}
}

func (c *compiler) operands(es []syntax.Expr) []operand {
	operands := make([]operand, len(es))
	for i, e := range es {
		operands[i] = c.operand(e)
	}
	return operands
}

func (c *compiler) expr(expr syntax.Expr) code {
	defer c.deeper()()
	if v := c.known(expr); v != nil {
		return constant(v)
	}
	switch e := expr.(type) {
	case *syntax.Var:
		return local(c.slot(e.Symbol))
	case *syntax.EnvVar:
		return c.envVar(e, e.Name)
	case *syntax.Home:
		return c.envVar(e, "HOME")
	case *syntax.Word:
		return c.word(e)
	case *syntax.Block:
		return c.block(e).closure()
	case *syntax.List:
		return c.list(e)
	case *syntax.Record:
		return c.record(e)
	case *syntax.MapLit:
		return c.mapLiteral(e)
	case *syntax.Tag:
		return then(c.expr(e.Payload), func(_ *Thread, v value.Value) (value.Value, error) {
			return &value.Variant{Tag: e.Name, Payload: v}, nil
		})
	case *syntax.Index:
		return c.index(e)
	case *syntax.Operation:
		return c.operation(e)
	}
	return c.run(expr.(*syntax.Run))
}

// known returns e's value if that is fixed before the unit runs, as a session's bindings are.
func (c *compiler) known(e syntax.Expr) value.Value {
	switch e := e.(type) {
	case *syntax.Const:
		return e.Value
	case *syntax.Numeral:
		return e.Value
	case *syntax.Var:
		switch {
		case c.rechecked[e.Symbol] != nil:
			return c.rechecked[e.Symbol]
		case e.Symbol.Origin == syntax.Session:
			return c.Value(e.Name)
		case c.info.Decodes[e] != nil:
			return c.decoderAt(e)
		case e.Symbol.Origin == syntax.Builtin:
			return c.Native(e.Name)
		}
	}
	return nil
}

// decoderAt returns a copy of a function that gives decoded data, which checks its result against this use.
func (c *compiler) decoderAt(use *syntax.Var) *Native {
	decoder := *c.Native(use.Name)
	decoder.decodes = c.info.Decodes[use]
	decoder.source = c.source
	decoder.origin = c.origin(use)
	c.program.decoders[decoder.origin.position] = &decoder
	return &decoder
}

func (c *compiler) envVar(e syntax.Expr, name string) code {
	at := c.site(e, "env")
	return func(t *Thread) (value.Value, error) {
		if text, set := t.Getenv(name); set {
			return value.String(text), nil
		}
		if t.host.Unset != nil {
			text, ok, err := t.host.Unset(t.ctx, name)
			if err != nil {
				return nil, t.fail(at, err)
			}
			if ok {
				return value.String(text), nil
			}
		}
		return nil, t.fail(at, Errorf("the environment has no `%s`", name).
			WithHelp("`get !{env} %s ''` reads a variable that may be unset; single quotes keep a `$` as text", name))
	}
}

func (c *compiler) list(e *syntax.List) code {
	items, spreads := c.items(e.Items)
	if !slices.Contains(spreads, true) {
		return func(t *Thread) (value.Value, error) {
			values, err := evalAll(t, items)
			return value.NewList(values), err
		}
	}
	at := c.site(e, "list")
	return func(t *Thread) (value.Value, error) {
		var list *value.List
		for i, item := range items {
			v, err := item(t)
			switch {
			case err != nil:
				return nil, err
			case list == nil && spreads[i]: // not copied, so that appending in a loop is linear
				list = v.(*value.List)
			case list == nil:
				list = value.NewList([]value.Value{v})
			case !spreads[i]:
				list = list.Append(v)
			case list.Len()+v.(*value.List).Len() > value.MaxItems:
				return nil, t.fail(at, value.ErrTooLarge)
			default:
				list = list.Append(v.(*value.List).Items()...)
				t.Follow(list)
			}
		}
		return list, nil
	}
}

func (c *compiler) record(e *syntax.Record) code {
	var base code
	if e.Base != nil {
		base = c.expr(e.Base)
	}
	keys := make([]string, len(e.Fields))
	fields := make([]code, len(e.Fields))
	for i, f := range e.Fields {
		keys[i] = f.Name
		fields[i] = c.expr(f.Value)
	}
	if base != nil {
		return recordUpdate(base, keys, fields)
	}

	// The fields are evaluated as they are written, and stored in the order of their keys.
	layout := value.NewLayout(keys)
	return func(t *Thread) (v value.Value, err error) {
		values := make([]value.Value, len(fields))
		for i, field := range fields {
			values[layout.Places[i]], err = field(t)
			if err != nil {
				return nil, err
			}
		}
		return value.NewSorted(layout.Keys, values), nil
	}
}

// recordUpdate is the code of [...base, key: field].
func recordUpdate(base code, keys []string, fields []code) code {
	return then(base, func(t *Thread, v value.Value) (value.Value, error) {
		m := v.(*value.Map)
		for i, field := range fields {
			v, err := field(t)
			if err != nil {
				return nil, err
			}
			m = m.With(keys[i], v)
		}
		return m, nil
	})
}

func missingKey(m *value.Map, key value.String) *Failure {
	const mostCandidates = 1000
	f := Errorf("there is no key %s", value.Source(key, 100)).
		WithHelp("`get MAP KEY DEFAULT` reads a key that may be missing")
	candidates := m.Keys()[:min(m.Len(), mostCandidates)]
	if near := diag.Nearest(string(key), slices.Values(candidates)); near != "" {
		f.Help = "did you mean " + value.Quote(near) + "? " + f.Help
	}
	return f
}

// mapLiteral lets explicit entries beat spreads, and an earlier spread beat a later one.
func (c *compiler) mapLiteral(e *syntax.MapLit) code {
	if len(e.Entries) == 2 && e.Entries[0].Key == nil && e.Entries[1].Key != nil {
		return c.mapUpdate(e)
	}
	at := c.site(e, "map")
	keys := make([]code, len(e.Entries))
	values := make([]code, len(e.Entries))
	for i, entry := range e.Entries {
		if entry.Key != nil {
			keys[i] = c.expr(entry.Key)
		}
		values[i] = c.expr(entry.Value)
	}
	empty := value.NewRecord(nil)
	return func(t *Thread) (value.Value, error) {
		m := empty
		spread := false

		var few [4]string // saves an allocation
		explicit := few[:0]
		for i := range values {
			var key value.Value
			var err error
			if keys[i] != nil {
				key, err = keys[i](t)
				if err != nil {
					return nil, err
				}
			}
			v, err := values[i](t)
			name, _ := key.(value.String)
			switch {
			case err != nil:
				return nil, err
			case key == nil && !spread && len(explicit) == 0:
				m = v.(*value.Map)
				spread = true
			case key == nil:
				m = v.(*value.Map).Union(m)
				spread = true
			default:
				size := m.Len()
				m = m.With(string(name), v)
				if m.Len() == size && slices.Contains(explicit, string(name)) {
					return nil, t.fail(at, Errorf("the key %s is given twice", value.Source(name, 100)))
				}
				explicit = append(explicit, string(name))
			}
		}
		return m, nil
	}
}

// mapUpdate compiles [...$m, $k: $v], the step of every loop that builds a Map.
func (c *compiler) mapUpdate(e *syntax.MapLit) code {
	parts := c.operands([]syntax.Expr{e.Entries[0].Value, e.Entries[1].Key, e.Entries[1].Value})
	return func(t *Thread) (_ value.Value, err error) {
		var v [3]value.Value
		for i := range parts {
			v[i], err = parts[i].eval(t)
			if err != nil {
				return nil, err
			}
		}
		m := v[0].(*value.Map)
		key := v[1].(value.String)
		return m.With(string(key), v[2]), nil
	}
}

func (c *compiler) index(e *syntax.Index) code {
	at := c.site(e, "index")
	target := c.operand(e.Target)
	key := c.operand(e.Key)
	return func(t *Thread) (value.Value, error) {
		container, err := target.eval(t)
		if err != nil {
			return nil, err
		}
		k, err := key.eval(t)
		if err != nil {
			return nil, err
		}
		if list, ok := container.(*value.List); ok {
			if i := k.(value.Int); 0 <= i && i < value.Int(list.Len()) {
				return list.Items()[i], nil
			}
			f := Errorf("there is no item %d in a list of %d", k, list.Len())
			return nil, t.fail(at, f.WithHelp("positions count from 0"))
		}
		m := container.(*value.Map)
		name := k.(value.String)
		if v, found := m.Get(string(name)); found {
			return v, nil
		}
		return nil, t.fail(at, missingKey(m, name))
	}
}
