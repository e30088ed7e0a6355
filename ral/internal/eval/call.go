package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Function is one row of the table of builtins. The checker, `help` and
// `explain` all read it.
type Function struct {
	Name string
	Type string // in the notation of types.Signature
	Doc  string // one line, and perhaps more for `explain`
	// Effects are those that every call has, so that the user can be asked before the program starts.
	Effects []world.Effect
	// Run may not keep args. The arguments have the declared types, and the
	// result must have too, unless it is decoded data.
	Run func(t *Thread, args []value.Value) (value.Value, error)
}

// A Native is a Function as a value.
type Native struct {
	*Function
	tables    []*types.Schema // one for each parameter; nil where its type is enough
	hasTables bool

	decodes *types.Schema // what the result must conform to, at this use
	source  *diag.Source
	origin  origin // of that use
}

// NewNative returns the value of a function whose type is signature.
func NewNative(f *Function, signature *types.Signature) *Native {
	tables := signature.Tables()
	return &Native{
		Function:  f,
		tables:    tables,
		hasTables: slices.ContainsFunc(tables, func(s *types.Schema) bool { return s != nil }),
	}
}

// A Closure is a block with the values that it captured.
type Closure struct {
	proto    *proto
	captured []value.Value
}

// A proto is a block's compiled code.
type proto struct {
	params   []string // as written
	size     int      // slots in a frame; the arguments come first
	captures []int    // the slots that receive captured values
	nesting  int      // how deep the body goes on Go's stack
	body     code

	origin origin
	names  []string // of the captured values
}

// A Partial is a function and some of its arguments.
type Partial struct {
	fn   value.Value
	args []value.Value
}

func (*Native) TypeName() string  { return "block" }
func (*Closure) TypeName() string { return "block" }
func (*Partial) TypeName() string { return "block" }

// Describe returns the function's text form.
func (n *Native) Describe() string { return "<native " + n.Name + ">" }

// Describe returns the block's text form.
func (c *Closure) Describe() string { return describeBlock(c.proto.params) }

// Describe returns the function's text form.
func (p *Partial) Describe() string {
	if c, ok := p.fn.(*Closure); ok {
		return describeBlock(c.proto.params[len(p.args):])
	}
	return p.fn.(value.Opaque).Describe()
}

func describeBlock(params []string) string {
	if len(params) == 0 {
		return "<block>"
	}
	return "<|" + strings.Join(params, " ") + "| block>"
}

// code evaluates in the thread's current frame. Returning neither a value nor
// an error asks the caller to make the tail call that the thread holds.
type code func(t *Thread) (value.Value, error)

// maxNesting keeps Go's stack well below its limit, however deep each frame goes.
const maxNesting = 1_500_000

// Apply runs a block, or applies a function.
func (t *Thread) Apply(fn value.Value, args ...value.Value) (value.Value, error) {
	t.applied++
	if t.applied%busyAfter == 0 {
		easeCollector(t.ctx)
	}
	base, here := t.top, t.site
	t.top += len(args)
	if t.top > len(t.stack) {
		t.grow(t.top)
	}
	for i, slots := 0, t.stack[base:t.top]; i < len(args); i++ {
		slots[i] = args[i]
	}
	var v value.Value
	var err error
	if c, ok := fn.(*Closure); ok && len(c.proto.params) == len(args) {
		v, err = t.callClosure(c, base)
	} else {
		v, err = t.call(fn, base)
	}
	t.site = here
	if err != nil {
		return nil, t.fail(here, err)
	}
	return v, nil
}

func (t *Thread) push(v value.Value) {
	if t.top == len(t.stack) {
		t.grow(t.top + 1)
	}
	t.stack[t.top] = v
	t.top++
}

func (t *Thread) grow(size int) {
	t.stack = slices.Grow(t.stack, max(size, 32))
	t.stack = t.stack[:cap(t.stack)]
}

// call applies anything but a block that has all its arguments to the values from base to the top of the stack, and pops them.
func (t *Thread) call(fn value.Value, base int) (value.Value, error) {
	if n, ok := fn.(*Native); ok && len(n.tables) == t.top-base {
		return t.callNative(n, base)
	}
	return t.callCurried(fn, base)
}

func (t *Thread) callClosure(c *Closure, base int) (v value.Value, err error) {
	outerBase, outerNesting := t.base, t.nesting
	t.base = base
	t.frames++
	for {
		p := c.proto
		t.nesting = outerNesting + p.nesting
		if t.frames > t.host.MaxFrames || t.nesting > maxNesting || t.stopped.Load() {
			err = t.cannotCall()
			break
		}
		t.top = base + p.size
		if t.top > len(t.stack) {
			t.grow(t.top)
		}
		for i, slot := range p.captures {
			t.stack[base+slot] = c.captured[i]
		}
		v, err = p.body(t)
		if v != nil || err != nil {
			break
		}
		c = t.tail
		for i, arg := range t.stack[t.tailArgs:t.top] {
			t.stack[base+i] = arg
		}
	}
	t.base, t.top, t.nesting = outerBase, base, outerNesting
	t.frames--
	return v, err
}

func (t *Thread) cannotCall() error {
	if err := t.Poll(); err != nil {
		return err
	}
	return Errorf("recursion is too deep: %d frames", t.frames-1).
		WithHelp("a call in last place takes no frame; inside a block, its own name is the block, and `^name` is the program")
}

func (t *Thread) callNative(n *Native, base int) (value.Value, error) {
	args := t.stack[base:t.top:t.top]
	err := t.Poll()
	for i := 0; n.hasTables && i < len(args) && err == nil; i++ {
		if n.tables[i] != nil {
			args[i], err = conform(n.tables[i], args[i], nil)
		}
	}
	var v value.Value
	if err == nil {
		v, err = n.Run(t, args)
	}
	if err == nil && n.decodes != nil {
		v, err = conform(n.decodes, v, n.source)
	}
	t.top = base
	if err != nil {
		return nil, t.fail(&site{t.site.source, t.site.span, n.Name}, err)
	}
	if v == nil {
		v = value.Unit{}
	}
	return v, nil
}

// conform checks a value at the border between ral's types and the outside.
func conform(schema *types.Schema, v value.Value, source *diag.Source) (value.Value, error) {
	conformed, mismatch := schema.Conform(v)
	if mismatch == nil {
		return conformed, nil
	}
	message := mismatch.Error()
	if use := mismatch.Use; source != nil && use.End > 0 && use.End <= len(source.Text) {
		line, _ := source.Position(use.Start)
		text, _, _ := strings.Cut(source.Slice(use), "\n")
		message += fmt.Sprintf("; line %d uses it as `%s`", line, diag.Clip(text, 60))
	}
	return nil, Errorf("%s", message).WithHelp("%s", mismatch.Help)
}

// callCurried handles too few arguments, and too many.
func (t *Thread) callCurried(fn value.Value, base int) (value.Value, error) {
	args := slices.Clone(t.stack[base:t.top])
	t.top = base
	for {
		if p, ok := fn.(*Partial); ok {
			fn = p.fn
			args = slices.Concat(p.args, args)
		}
		arity := 0
		switch f := fn.(type) {
		case *Closure:
			arity = len(f.proto.params)
		case *Native:
			arity = len(f.tables)
		}
		if len(args) < arity {
			return &Partial{fn, args}, nil
		}
		v, err := t.Apply(fn, args[:arity]...)
		fn, args = v, args[arity:]
		if err != nil || len(args) == 0 {
			return v, err
		}
	}
}

// protect turns a panic, which is always a bug here or in a host function,
// into a failure, so that the session lives on.
func (t *Thread) protect(at *site, run func() (value.Value, error)) (v value.Value, err error) {
	defer func() {
		if r := recover(); r != nil {
			v = nil
			err = t.fail(at, &Failure{
				Kind:    Stopped,
				Cause:   Aborted,
				Status:  Aborted.status(),
				Message: fmt.Sprint("internal error: ", r),
				Help:    "this is a bug in exarch; please report it with the program",
			})
		}
	}()
	return run()
}

// Run is Apply for the first call on a forked thread.
func (t *Thread) Run(fn value.Value, args ...value.Value) (value.Value, error) {
	return t.protect(t.site, func() (value.Value, error) { return t.Apply(fn, args...) })
}
