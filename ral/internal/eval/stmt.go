package eval

import (
	"fmt"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// stmt compiles a computation. In tail position its frame is not needed once it calls a block.
func (c *compiler) stmt(stmt syntax.Stmt, tail bool) code {
	defer c.deeper()()
	switch s := stmt.(type) {
	case *syntax.Seq:
		return sequence(c.statements(s, tail))
	case *syntax.Let:
		return c.match(s.Pattern, c.expr(s.Value))
	case *syntax.Rec:
		return c.recursive(s)
	case *syntax.Apply:
		return c.call(c.site(s, ""), c.operand(s.Fn), c.operands(s.Args), tail)
	case *syntax.Return:
		return c.expr(s.Value)
	case *syntax.Exec:
		return c.exec(s)
	case *syntax.Status:
		return c.status(s)
	case *syntax.Export:
		return c.export(s)
	case *syntax.Assigned:
		return sequence(append(c.hoist(s), c.assigned(s)))
	case *syntax.Redirected:
		return sequence(append(c.hoist(s), c.redirected(s)))
	case *syntax.Pipeline:
		return sequence(append(c.hoist(s), c.pipeline(s)))
	case *syntax.Chain:
		return c.chain(s, false)
	case *syntax.Fallback:
		return c.fallback(s, tail)
	case *syntax.If:
		return c.ifForm(s, tail)
	case *syntax.Case:
		return c.caseForm(s, tail)
	case *syntax.Scoped:
		return c.scoped(s)
	case *syntax.Use:
		return c.module(s)
	}
	return c.form(stmt.(*syntax.Form), tail)
}

// statements compiles each statement of seq.
func (c *compiler) statements(seq *syntax.Seq, tail bool) []code {
	steps := make([]code, len(seq.Stmts))
	for i, stmt := range seq.Stmts {
		isLast := i == len(steps)-1
		if chain, ok := stmt.(*syntax.Chain); ok && !isLast {
			steps[i] = c.chain(chain, true)
		} else {
			steps[i] = c.stmt(stmt, tail && isLast)
		}
	}
	return steps
}

// call compiles the application of fn to args. It runs more than any other code, so it spells out operand.eval.
func (c *compiler) call(at *site, fn operand, args []operand, tail bool) code {
	return func(t *Thread) (_ value.Value, err error) {
		f := fn.ready(t)
		base := t.top
		if f == nil {
			f, err = fn.code(t)
			if err != nil {
				return nil, err
			}
		}
		for i := range args {
			v := args[i].ready(t)
			if v == nil {
				v, err = args[i].code(t)
				if err != nil {
					t.top = base
					return nil, err
				}
			}
			t.push(v)
		}
		var v value.Value
		closure, isClosure := f.(*Closure)
		switch {
		case !isClosure || len(closure.compiled.params) != len(args):
			t.site = at
			v, err = t.call(f, base)
		case tail:
			t.tail = closure
			t.tailArgs = base
			return nil, nil
		default:
			v, err = t.callClosure(closure, base)
		}
		if err != nil {
			return nil, t.fail(at, err)
		}
		return v, nil
	}
}

// arm compiles the run of a form's operand, on the values in the slots args.
// A literal block runs in the current frame, with no call.
func (c *compiler) arm(e syntax.Expr, tail bool, args ...int) code {
	block, ok := e.(*syntax.Block)
	if !ok || len(block.Params) != len(args) {
		operands := make([]operand, len(args))
		for i, slot := range args {
			operands[i] = operand{slot: slot}
		}
		return c.call(c.site(e, ""), c.operand(e), operands, tail)
	}
	var steps []code
	for i, param := range block.Params {
		steps = append(steps, c.match(param, local(args[i])))
	}
	return sequence(append(steps, c.stmt(block.Body, tail)))
}

// A binder takes a value apart into the slots of a pattern's names.
type binder func(*Thread, value.Value) error

// match compiles the binding of a pattern to a value.
func (c *compiler) match(pattern *syntax.Pattern, of code) code {
	if pattern.Symbol != nil {
		slot := c.declare(pattern.Symbol)
		return func(t *Thread) (value.Value, error) {
			v, err := of(t)
			if err != nil {
				return nil, err
			}
			t.stack[t.base+slot] = v
			return value.Unit{}, nil
		}
	}
	bind := c.pattern(pattern)
	return then(of, func(t *Thread, v value.Value) (value.Value, error) { return value.Unit{}, bind(t, v) })
}

func (c *compiler) pattern(p *syntax.Pattern) binder {
	if p.Symbol != nil {
		slot := c.declare(p.Symbol)
		return func(t *Thread, v value.Value) error {
			t.stack[t.base+slot] = v
			return nil
		}
	}
	parts := make([]binder, len(p.Items))
	for i, item := range p.Items {
		parts[i] = c.pattern(item)
	}
	if p.IsList {
		return c.listPattern(p, parts)
	}
	// What is left is a record pattern, or _, which has no parts.
	return func(t *Thread, v value.Value) error {
		for i, bind := range parts {
			field, _ := v.(*value.Map).Get(p.Items[i].Label)
			if err := bind(t, field); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *compiler) listPattern(p *syntax.Pattern, parts []binder) binder {
	at := c.site(p, "pattern")
	var rest binder
	if p.Rest != nil {
		rest = c.pattern(p.Rest)
	}
	return func(t *Thread, v value.Value) error {
		items := v.(*value.List).Items()
		if len(items) < len(parts) || (len(items) > len(parts) && rest == nil) {
			f := Errorf("the pattern has %d items, and the list has %d", len(parts), len(items))
			return t.fail(at, f.WithHelp("`[a, ...rest]` matches longer lists"))
		}
		for i, bind := range parts {
			if err := bind(t, items[i]); err != nil {
				return err
			}
		}
		if rest != nil {
			return rest(t, value.NewList(items[len(parts):]))
		}
		return nil
	}
}

func (c *compiler) status(s *syntax.Status) code {
	if !s.Fails {
		return constant(value.Unit{})
	}
	at := c.site(s, "false")
	return func(t *Thread) (value.Value, error) { return nil, t.fail(at, exitStatus("false", 1)) }
}

// chain compiles && and ||. If other statements follow it, a failure left of && ends only the chain.
func (c *compiler) chain(s *syntax.Chain, followed bool) code {
	operands := make([]code, len(s.Operands))
	for i, operand := range s.Operands {
		operands[i] = c.stmt(operand, false)
	}
	return func(t *Thread) (value.Value, error) {
		v, err := operands[0](t)
		lastRan := false
		for i, and := range s.And {
			if err != nil && Catchable(err) == nil {
				return nil, err
			}
			succeeded := err == nil
			lastRan = and == succeeded // && goes on after a success, and || after a failure
			if lastRan {
				t.reportIgnored(err)
				v, err = operands[i+1](t)
			}
		}
		// After a failed cd, the statements that follow would run in the wrong directory.
		if f := Catchable(err); f != nil && followed && !lastRan && f.Frame != "cd" {
			t.reportIgnored(f)
			return value.Unit{}, nil
		}
		return v, err
	}
}

// reportIgnored says on stderr why a command failed, as sh would, when the failure goes no further.
func (t *Thread) reportIgnored(err error) {
	if f := Catchable(err); f != nil && !f.Explained {
		f.Explained = true
		fmt.Fprintln(t.streams.Stderr, f.Message)
	}
}

// fallback compiles a ? b.
func (c *compiler) fallback(s *syntax.Fallback, tail bool) code {
	choices := make([]code, len(s.Choices))
	for i, choice := range s.Choices {
		choices[i] = c.stmt(choice, tail && i == len(choices)-1)
	}
	return func(t *Thread) (value.Value, error) {
		for _, choice := range choices[:len(choices)-1] {
			if v, err := choice(t); Catchable(err) == nil {
				return v, err
			}
		}
		return choices[len(choices)-1](t)
	}
}

func (c *compiler) ifForm(s *syntax.If, tail bool) code {
	conditions := make([]test, len(s.Conditions))
	arms := make([]code, len(s.Arms))
	hasElse := len(arms) > len(conditions)
	unit := constant(value.Unit{})
	for i, arm := range s.Arms {
		if i < len(conditions) {
			conditions[i] = c.test(s.Conditions[i])
		}
		// Without an else the arm's value must give way to (), unless it is that already.
		if hasElse || s.UnitArms {
			arms[i] = c.arm(arm, tail)
		} else {
			arms[i] = sequence([]code{c.arm(arm, false), unit})
		}
	}
	otherwise := unit
	if hasElse {
		otherwise = arms[len(conditions)]
	}
	if len(conditions) == 1 {
		return branch(conditions[0], arms[0], otherwise)
	}
	return func(t *Thread) (value.Value, error) {
		for i, condition := range conditions {
			holds, err := condition(t)
			if err != nil {
				return nil, err
			}
			if holds {
				return arms[i](t)
			}
		}
		return otherwise(t)
	}
}

// branch is the code of the commonest if, which has one condition.
func branch(condition test, yes, no code) code {
	return func(t *Thread) (value.Value, error) {
		holds, err := condition(t)
		if err != nil {
			return nil, err
		}
		if holds {
			return yes(t)
		}
		return no(t)
	}
}

func (c *compiler) caseForm(s *syntax.Case, tail bool) code {
	subject := c.expr(s.Value)
	payload := c.frame.newSlot()
	arms := map[string]code{}
	for _, arm := range s.Arms {
		arms[arm.Name] = c.arm(arm.Value, tail, payload)
	}
	return then(subject, func(t *Thread, v value.Value) (value.Value, error) {
		variant := v.(*value.Variant)
		t.stack[t.base+payload] = variant.Payload
		return arms[variant.Tag](t)
	})
}

// hoist evaluates a statement's operands before it starts, so that they see
// neither its redirects, its pipes nor its variables. It replaces each with a
// variable, and returns the steps that bind those.
func (c *compiler) hoist(stmt syntax.Stmt) (steps []code) {
	lift := func(e *syntax.Expr) { steps = append(steps, c.hoistOperand(e)...) }
	var args []syntax.Expr
	switch s := stmt.(type) {
	case *syntax.Exec:
		lift(&s.Head)
		args = s.Args
	case *syntax.Apply:
		lift(&s.Fn)
		args = s.Args
	case *syntax.Assigned:
		return c.hoist(s.Body)
	case *syntax.Redirected:
		steps = c.hoist(s.Body)
		for _, r := range s.Redirects {
			lift(&r.Target)
		}
	case *syntax.Pipeline:
		for _, stage := range s.Stages {
			steps = append(steps, c.hoist(stage)...)
		}
	}
	for i := range args {
		lift(&args[i])
	}
	return steps
}

// hoistOperand replaces *e with a new variable, unless evaluating it has no effect. It returns the step that binds it.
func (c *compiler) hoistOperand(e *syntax.Expr) []code {
	operand := *e
	switch operand := operand.(type) {
	case nil, *syntax.Const, *syntax.Numeral, *syntax.Var, *syntax.Block:
		return nil
	case *syntax.Spread:
		return c.hoistOperand(&operand.List)
	}
	v := &syntax.Var{Span: operand.Where(), Symbol: &syntax.Symbol{}}
	step := c.match(&syntax.Pattern{Symbol: v.Symbol}, c.expr(operand))
	*e = v
	if isGlob(operand) {
		*e = &syntax.Spread{Span: v.Span, List: v}
	}
	return []code{step}
}
