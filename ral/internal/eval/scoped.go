package eval

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// WithinOptions is the schema of the options of `within`.
const WithinOptions = "[dir?: String, env?: Map (String | Int | Float | Bool), " +
	"handlers?: Map {[String] -> Command}, handler?: {String -> [String] -> Command}]"

// scoped compiles within or grant.
func (c *compiler) scoped(s *syntax.Scoped) code {
	at := c.site(s.Options, s.Keyword)
	schema := c.Options(s.Keyword)
	options := c.expr(s.Options)
	body := c.arm(s.Body, false)
	enter := (*Thread).within
	if s.Keyword == "grant" {
		enter = (*Thread).narrow
	}
	return then(options, func(t *Thread, v value.Value) (value.Value, error) {
		v, err := conform(t, schema, v, nil)
		if err != nil {
			return nil, t.fail(at, err)
		}
		leave, err := enter(t, v.(*value.Map))
		defer leave()
		if err != nil {
			return nil, t.fail(at, err)
		}
		return body(t)
	})
}

// narrow applies a grant, until leave is called.
func (t *Thread) narrow(options *value.Map) (leave func(), err error) {
	outer := t.world
	wasNarrowed := t.narrowed
	narrowed, err := outer.Narrow(GrantSpec(options), t.state.Dir)
	if err == nil {
		t.world = narrowed
		t.narrowed = true
	}
	return func() {
		t.world = outer
		t.narrowed = wasNarrowed
	}, err
}

// within applies its options. leave undoes them, even if only some were applied.
func (t *Thread) within(options *value.Map) (leave func(), err error) {
	outer := t.state
	outerHandlers := t.handlers
	var changed []string
	dir, moves := options.Get("dir")
	leave = func() {
		t.handlers = outerHandlers
		if moves {
			t.state.Dir = outer.Dir
			changed = append(changed, "PWD", "OLDPWD")
		}
		t.restore(outer, changed)
	}
	if moves {
		if err := t.enterDir(string(dir.(value.String))); err != nil {
			return leave, err
		}
	}
	if env := value.Field[*value.Map](options, "env"); env != nil {
		changed = slices.Clone(env.Keys())
		for name, v := range env.All() {
			if err := t.setenv(name, value.Text(v)); err != nil {
				return leave, err
			}
		}
	}
	frame := &handlerFrame{named: value.Field[*value.Map](options, "handlers")}
	frame.catchAll, _ = options.Get("handler")
	if frame.named != nil || frame.catchAll != nil {
		t.handlers = append(slices.Clip(t.handlers), frame)
	}
	return leave, nil
}

// restore gives the named variables the values that they have in outer.
func (t *Thread) restore(outer State, names []string) {
	for _, name := range names {
		text, set := outer.Getenv(name)
		t.state.Setenv(name, text, set)
	}
}

func (t *Thread) setenv(name, text string) error {
	switch {
	case name == "PWD" || name == "OLDPWD":
		return Errorf("`%s` follows the shell's directory, and cannot be set", name).
			WithHelp("use `cd` or `within [dir: …]`")
	case name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00"):
		quoted := value.Source(value.String(name), 100)
		return Errorf("%s cannot be set: a name holds no `=`, and neither name nor value holds a NUL", quoted)
	}
	t.state.Setenv(name, text, true)
	return nil
}

// export compiles export and unset.
func (c *compiler) export(s *syntax.Export) code {
	at := c.site(s, "export")
	values := make([]code, len(s.Vars))
	for i, v := range s.Vars {
		values[i] = constant(value.Unit{})
		if v.Value != nil {
			values[i] = c.expr(v.Value)
		}
	}
	return func(t *Thread) (value.Value, error) {
		texts, err := evalAll(t, values)
		if err != nil {
			return nil, err
		}
		for i, v := range s.Vars {
			if v.Value == nil {
				t.state.Setenv(v.Name, "", false)
			} else if err := t.setenv(v.Name, value.Text(texts[i])); err != nil {
				return nil, t.fail(at, err)
			}
		}
		return value.Unit{}, nil
	}
}

// assigned compiles X=1 command. As in sh, each value sees the variables before it.
func (c *compiler) assigned(s *syntax.Assigned) code {
	var names []string
	var steps []code
	for _, v := range s.Vars {
		names = append(names, v.Name)
		steps = append(steps, c.export(&syntax.Export{Span: v.Span, Vars: []syntax.Field{v}}))
	}
	run := sequence(append(steps, c.stmt(s.Body, false)))
	return func(t *Thread) (value.Value, error) {
		outer := t.state
		defer t.restore(outer, names)
		return run(t)
	}
}
