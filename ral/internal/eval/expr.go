package eval

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// An operand is an expression that is usually a constant or a variable, and then needs no call.
type operand struct {
	known value.Value
	code  code
	slot  int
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
			decoder := *c.Native(e.Name)
			decoder.decodes = c.info.Decodes[e]
			decoder.source = c.source
			decoder.origin = c.origin(e)
			c.program.decoders[decoder.origin.position] = &decoder
			return &decoder
		case e.Symbol.Origin == syntax.Builtin:
			return c.Native(e.Name)
		}
	}
	return nil
}

func (c *compiler) envVar(e syntax.Expr, name string) code {
	at := c.site(e, "env")
	return func(t *Thread) (value.Value, error) {
		if text, set := t.Getenv(name); set {
			return value.String(text), nil
		}
		return nil, t.fail(at, Errorf("the environment has no `%s`", name).
			WithHelp("`get !{env} %s ''` reads a variable that may be unset; single quotes keep a `$` as text", name))
	}
}

func (c *compiler) word(w *syntax.Word) code {
	at := c.site(w, "string")
	if w.Glob {
		return c.globWord(at, w)
	}
	type piece struct {
		operand
		arithmetic *intTerm // may be nil
	}
	var parts []piece
	for _, part := range w.Parts {
		if _, ok := part.Expr.(*syntax.Operation); ok {
			parts = append(parts, piece{c.operand(part.Expr), c.intTerm(part.Expr, 0)})
		} else if part.Expr != nil {
			parts = append(parts, piece{operand: c.operand(part.Expr)})
		} else if part.Text != "" {
			parts = append(parts, piece{operand: operand{known: value.String(part.Text)}})
		}
	}
	return func(t *Thread) (value.Value, error) {
		var small [64]byte
		text := small[:0]
		for i := range parts {
			if term := parts[i].arithmetic; term != nil && term.left != nil {
				if n, ok := term.compute(t.stack[t.base:]); ok {
					text = strconv.AppendInt(text, n, 10)
					continue
				}
			}
			v, err := parts[i].eval(t)
			if err != nil {
				return nil, err
			}
			if _, isText := v.(value.String); isText && len(parts) == 1 {
				return v, nil
			}
			text = value.AppendText(text, v)
			if len(text) > value.MaxBytes {
				return nil, t.fail(at, value.ErrTooLarge)
			}
		}
		return t.newString(text), nil
	}
}

func (c *compiler) list(e *syntax.List) code {
	items, spreads := make([]code, len(e.Items)), make([]bool, len(e.Items))
	for i, item := range e.Items {
		if spread, ok := item.(*syntax.Spread); ok {
			item = spread.List
			spreads[i] = true
		}
		items[i] = c.expr(item)
	}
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
			case list == nil && spreads[i]:
				list = v.(*value.List)
			case list == nil:
				list = value.NewList([]value.Value{v})
			case !spreads[i]:
				list = list.Append(v)
			case list.Len()+v.(*value.List).Len() > value.MaxItems:
				return nil, t.fail(at, value.ErrTooLarge)
			default:
				list = list.Append(v.(*value.List).Items()...)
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
	keys, fields := make([]string, len(e.Fields)), make([]code, len(e.Fields))
	for i, f := range e.Fields {
		keys[i] = f.Name
		fields[i] = c.expr(f.Value)
	}
	if base != nil {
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
	sorted := slices.Sorted(slices.Values(keys))
	places := make([]int, len(keys))
	for i, key := range keys {
		places[i], _ = slices.BinarySearch(sorted, key)
	}
	return func(t *Thread) (v value.Value, err error) {
		values := make([]value.Value, len(fields))
		for i, field := range fields {
			values[places[i]], err = field(t)
			if err != nil {
				return nil, err
			}
		}
		return value.NewSorted(sorted, values), nil
	}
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
		m, spread := empty, false
		var few [4]string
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
			switch name, _ := key.(value.String); {
			case err != nil:
				return nil, err
			case key == nil && !spread && len(explicit) == 0:
				m, spread = v.(*value.Map), true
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
		return v[0].(*value.Map).With(string(v[1].(value.String)), v[2]), nil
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
			return nil, t.fail(at, Errorf("there is no item %d in a list of %d", k, list.Len()).WithHelp("positions count from 0"))
		}
		m, name := container.(*value.Map), string(k.(value.String))
		if v, found := m.Get(name); found {
			return v, nil
		}
		f := Errorf("there is no key %s", value.Source(k, 100)).WithHelp("`get MAP KEY DEFAULT` reads a key that may be missing")
		if near := diag.Nearest(name, slices.Values(m.Keys()[:min(m.Len(), 1000)])); near != "" {
			f.Help = "did you mean " + value.Quote(near) + "? " + f.Help
		}
		return nil, t.fail(at, f)
	}
}

// run compiles a computation in the place of a value.
func (c *compiler) run(e *syntax.Run) code {
	at := c.site(e, "capture")
	body := c.stmt(e.Body, false)
	if e.Capture {
		body = captured(at, body, e.Subshell)
	}
	if !e.Subshell {
		return body
	}
	return func(t *Thread) (value.Value, error) {
		state := t.state
		v, err := body(t)
		t.state = state
		if f, ok := err.(*Failure); ok && f.Kind == Exited && f.Status != 0 {
			f.Kind = Failed
		}
		if text, isText := v.(value.String); isText && e.OneWord && !isOneWord(string(text), e.ForEcho) {
			source := at.source.Slice(e.Span)
			return nil, t.fail(at, Errorf("sh would split this into %d arguments, and ral never splits: %s", len(strings.Fields(string(text))), value.Source(text, 200)).
				WithHelp("`\"%s\"` is one argument, and `...!{lines %[1]s}` is one for each line", diag.Clip(source, 200)))
		}
		return v, err
	}
}

// isOneWord reports whether splitting text would make no difference. To echo, single spaces make none.
func isOneWord(text string, forEcho bool) bool {
	if forEcho {
		return text != "" && text == strings.Join(strings.Fields(text), " ")
	}
	return text != "" && !strings.ContainsAny(text, " \t\n")
}

func captured(at *site, body code, allNewlines bool) code {
	return func(t *Thread) (value.Value, error) {
		ctx, cancel := context.WithCancelCause(t.ctx)
		defer cancel(nil)
		output := NewBuffer(value.MaxBytes, func() {
			cancel(Errorf("the captured output is larger than 256 MiB").WithHelp("send it to a file, or through `head` or `fold-lines`"))
		})
		leave := t.enter(ctx)
		stdout := t.streams.Stdout
		t.streams.Stdout = output
		_, err := body(t)
		if output.Overflowed() {
			err = t.fail(at, StopFor(ctx))
		}
		t.streams.Stdout = stdout
		leave()
		text := output.String()
		switch f, _ := err.(*Failure); {
		case f != nil && f.Kind == Exited && f.Status == 0 && allNewlines:
		case f != nil:
			if !output.Overflowed() {
				f.Output = strings.ToValidUTF8(text, "\uFFFD") + f.Output
			}
			return nil, f
		case !utf8.ValidString(text):
			f := Errorf("the captured output is not UTF-8 text").WithHelp("`… | from-bytes` keeps it exactly, and `… | from-lines` replaces what is not text")
			f.Output = strings.ToValidUTF8(text, "\uFFFD")
			return nil, t.fail(at, f)
		}
		if allNewlines {
			return value.String(strings.TrimRight(text, "\n")), nil
		}
		return value.String(value.TrimLineEnd(text)), nil
	}
}
