package eval

import (
	"context"
	"time"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

func (c *compiler) form(s *syntax.Form, tail bool) code {
	at := c.site(s, s.Keyword)
	switch s.Keyword {
	case "try":
		return c.try(s, tail)
	case "guard":
		return c.guard(s)
	case "audit":
		body := c.arm(s.Operands[0], false)
		return func(t *Thread) (value.Value, error) {
			return t.Audit(func() (value.Value, error) { return body(t) })
		}
	case "gather":
		body := c.arm(s.Operands[0], false)
		return func(t *Thread) (value.Value, error) {
			v, err := t.Gather(func() (value.Value, error) { return body(t) })
			if err != nil {
				return nil, t.fail(at, err)
			}
			return v, nil
		}
	}
	return c.spawn(at, s)
}

func (c *compiler) try(s *syntax.Form, tail bool) code {
	body := c.arm(s.Operands[0], false)
	caught := c.frame.newSlot()
	handler := c.arm(s.Operands[1], tail, caught)
	return func(t *Thread) (value.Value, error) {
		v, err := body(t)
		if f := Catchable(err); f != nil {
			t.stack[t.base+caught] = f.Record()
			return handler(t)
		}
		return v, err
	}
}

func (c *compiler) guard(s *syntax.Form) code {
	resource := c.frame.newSlot()
	outcome := c.frame.newSlot()
	acquire := c.arm(s.Operands[0], false)
	body := c.arm(s.Operands[1], false, resource)
	release := c.arm(s.Operands[2], false, resource, outcome)
	return func(t *Thread) (value.Value, error) {
		return t.Guard(func() (value.Value, error) { return acquire(t) },
			func(v value.Value) (value.Value, error) {
				t.stack[t.base+resource] = v
				return body(t)
			},
			func(_ value.Value, err error) error {
				t.stack[t.base+outcome] = guardOutcome(err)
				_, err = release(t)
				return err
			})
	}
}

// shield is how long a guard's acquire and release go on after a stop.
const shield = 5 * time.Second

// Guard runs release however body ends, unless acquire fails.
func (t *Thread) Guard(acquire func() (value.Value, error), body func(value.Value) (value.Value, error), release func(value.Value, error) error) (value.Value, error) {
	if err := t.Poll(); err != nil {
		return nil, t.fail(t.site, err)
	}
	outer := t.ctx
	shielded, cancel := context.WithCancelCause(context.WithoutCancel(outer))
	defer cancel(nil)
	defer context.AfterFunc(outer, func() { time.AfterFunc(shield, func() { cancel(context.Cause(outer)) }) })()

	leave := t.enter(shielded)
	resource, err := acquire()
	leave()
	if err != nil {
		return nil, err
	}
	v, err := body(resource)
	defer t.enter(shielded)()
	if failed := release(resource, err); failed != nil {
		return nil, failed
	}
	return v, err
}

func guardOutcome(err error) value.Value {
	switch f, _ := err.(*Failure); {
	case f == nil:
		return value.Tag("ok")
	case f.Kind == Exited:
		return &value.Variant{Tag: "exited", Payload: value.Int(f.Status)}
	case f.Kind == Stopped:
		return &value.Variant{Tag: "stopped", Payload: value.Tag(string(f.Cause))}
	default:
		return &value.Variant{Tag: "err", Payload: f.Record()}
	}
}

func (c *compiler) spawn(at *site, s *syntax.Form) code {
	last := s.Operands[len(s.Operands)-1]
	title := constant(value.String(titleFor(c.source.Slice(last.Where()))))
	body := c.expr(last)
	if len(s.Operands) == 2 {
		title = c.expr(s.Operands[0])
	}
	return func(t *Thread) (value.Value, error) {
		name, block, err := both(t, title, body)
		if err != nil {
			return nil, err
		}
		t.site = at
		worker, err := t.Spawn(string(name.(value.String)), block, nil)
		if err != nil {
			return nil, t.fail(at, err)
		}
		return worker, nil
	}
}
