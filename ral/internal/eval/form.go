package eval

import (
	"context"
	"time"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// form compiles try, guard, audit, gather or spawn.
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

// gracePeriod is how long a guard's acquire and release go on after a stop.
const gracePeriod = 5 * time.Second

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
		return t.Guard(
			func() (value.Value, error) { return acquire(t) },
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

// Guard runs release however body ends, unless acquire fails.
func (t *Thread) Guard(
	acquire func() (value.Value, error),
	body func(resource value.Value) (value.Value, error),
	release func(resource value.Value, bodyErr error) error,
) (value.Value, error) {
	if err := t.Poll(); err != nil {
		return nil, t.fail(t.site, err)
	}
	lenient, cancel := t.withGracePeriod()
	defer cancel()

	leave := t.enterGrace(lenient)
	resource, err := acquire()
	leave()
	if err != nil {
		return nil, err
	}

	v, err := body(resource)

	leave = t.enterGrace(lenient)
	defer leave()
	if failed := release(resource, err); failed != nil {
		return nil, failed
	}
	return v, err
}

// withGracePeriod returns a context that ends gracePeriod after the thread's does, with the same cause.
// Inside another guard's acquire or release it ends with that at the latest, or nested guards would never stop.
func (t *Thread) withGracePeriod() (context.Context, context.CancelFunc) {
	outer := t.ctx
	grace := t.grace
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(outer))
	detachOuter := context.AfterFunc(outer, func() {
		time.AfterFunc(gracePeriod, func() { cancel(context.Cause(outer)) })
	})
	detachGrace := context.AfterFunc(grace, func() { cancel(context.Cause(grace)) })
	return ctx, func() {
		detachOuter()
		detachGrace()
		cancel(nil)
	}
}

// enterGrace is enter for a context that withGracePeriod made.
func (t *Thread) enterGrace(lenient context.Context) (leave func()) {
	outer := t.grace
	t.grace = lenient
	leaveContext := t.enter(lenient)
	return func() {
		leaveContext()
		t.grace = outer
	}
}

// guardOutcome tells a guard's release how its body ended.
func guardOutcome(err error) value.Value {
	f, _ := err.(*Failure)
	if f == nil {
		return value.Tag("ok")
	}
	switch f.Kind {
	case Exited:
		return &value.Variant{Tag: "exited", Payload: value.Int(f.Status)}
	case Stopped:
		return &value.Variant{Tag: "stopped", Payload: value.Tag(string(f.Cause))}
	}
	return &value.Variant{Tag: "err", Payload: f.Record()}
}

func (c *compiler) spawn(at *site, s *syntax.Form) code {
	last := s.Operands[len(s.Operands)-1]
	defaultTitle := titleFor(c.source.Slice(last.Where()))
	title := constant(value.String(defaultTitle))
	body := c.expr(last)
	if len(s.Operands) == 2 {
		title = c.expr(s.Operands[0])
	}
	return func(t *Thread) (value.Value, error) {
		name, block, err := evalBoth(t, title, body)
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
