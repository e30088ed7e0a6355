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
	Type string // in the notation that ral.Function describes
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
	schemas    []*types.Schema // one for each parameter; nil where its type is enough
	hasSchemas bool

	// A function that gives decoded data has a copy for each use, with these set.
	decodes *types.Schema // what the result must conform to
	source  *diag.Source
	origin  origin
}

// NewNative returns the value of a function whose type is signature.
func NewNative(f *Function, signature *types.Signature) *Native {
	schemas := signature.ArgumentSchemas()
	return &Native{
		Function:   f,
		schemas:    schemas,
		hasSchemas: slices.ContainsFunc(schemas, func(s *types.Schema) bool { return s != nil }),
	}
}

// A Closure is a block with the values that it captured.
type Closure struct {
	compiled *compiledBlock
	captured []value.Value
}

// A compiledBlock is what all the closures of one block literal share.
type compiledBlock struct {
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

// TypeName returns "block".
func (*Native) TypeName() string { return "block" }

// TypeName returns "block".
func (*Closure) TypeName() string { return "block" }

// TypeName returns "block".
func (*Partial) TypeName() string { return "block" }

// IsBlock reports whether v can be run or applied.
func IsBlock(v value.Value) bool {
	switch v.(type) {
	case *Native, *Closure, *Partial:
		return true
	}
	return false
}

// Describe returns the function's text form.
func (n *Native) Describe() string { return "<native " + n.Name + ">" }

// Describe returns the block's text form.
func (c *Closure) Describe() string { return describeBlock(c.compiled.params) }

// Describe returns the function's text form.
func (p *Partial) Describe() string {
	if c, ok := p.fn.(*Closure); ok {
		return describeBlock(c.compiled.params[len(p.args):])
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

// busyAfter is how many turns of a loop show that a thread is computing, not waiting for programs.
const busyAfter = 4096

// Apply runs a block, or applies a function. It is how builtins call back into the program.
func (t *Thread) Apply(fn value.Value, args ...value.Value) (value.Value, error) {
	t.applied++
	if t.applied%busyAfter == 0 && t.host.OnBusy != nil {
		t.host.OnBusy(t.ctx)
	}

	base := t.top
	t.top += len(args)
	if t.top > len(t.stack) {
		t.grow(t.top)
	}
	slots := t.stack[base:t.top]
	//lint:ignore S1001 for so few values, a loop is quicker than copy
	for i := 0; i < len(args); i++ {
		slots[i] = args[i]
	}

	here := t.site
	var v value.Value
	var err error
	if c, ok := fn.(*Closure); ok && len(c.compiled.params) == len(args) {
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

// grow makes the stack at least size slots long.
func (t *Thread) grow(size int) {
	const smallestStep = 32
	t.stack = slices.Grow(t.stack, max(size, smallestStep))
	t.stack = t.stack[:cap(t.stack)]
}

// call applies fn to the values from base to the top of the stack, and pops them.
// For a block that has all its arguments, use callClosure instead.
func (t *Thread) call(fn value.Value, base int) (value.Value, error) {
	if n, ok := fn.(*Native); ok && len(n.schemas) == t.top-base {
		return t.callNative(n, base)
	}
	return t.callCurried(fn, base)
}

// callClosure runs a block whose arguments are on the stack from base, and then each block that it tail-calls.
func (t *Thread) callClosure(c *Closure, base int) (v value.Value, err error) {
	outerBase := t.base
	outerNesting := t.nesting
	t.base = base
	t.frames++
	for {
		block := c.compiled
		t.nesting = outerNesting + block.nesting
		if t.frames > t.host.MaxFrames || t.nesting > t.paidNesting || t.attention.Load() {
			err = t.checkCall()
			if err != nil {
				break
			}
			continue // which keeps the usual path free of saved registers
		}

		t.top = base + block.size
		if t.top > len(t.stack) {
			t.grow(t.top)
		}
		for i, slot := range block.captures {
			t.stack[base+slot] = c.captured[i]
		}
		v, err = block.body(t)
		if v != nil || err != nil {
			break
		}

		// The body has asked for a tail call, which takes over this frame.
		c = t.tail
		for i, arg := range t.stack[t.tailArgs:t.top] {
			t.stack[base+i] = arg
		}
	}
	t.base = outerBase
	t.top = base
	t.nesting = outerNesting
	t.frames--
	return v, err
}

// checkCall returns the reason why the thread cannot make another call, if there is one.
func (t *Thread) checkCall() error {
	if err := t.Poll(); err != nil {
		return err
	}
	if t.frames > t.host.MaxFrames || t.nesting > maxNesting {
		return Errorf("recursion is too deep: %d frames", t.frames-1).
			WithHelp("a call in last place takes no frame; " +
				"inside a block, its own name is the block, and `^name` is the program")
	}
	if t.nesting > t.paidNesting {
		return t.reserveStack()
	}
	return nil
}

// callNative runs a builtin whose arguments are on the stack from base, and pops them.
func (t *Thread) callNative(n *Native, base int) (value.Value, error) {
	args := t.stack[base:t.top:t.top]
	err := t.Poll()
	if err == nil && n.hasSchemas {
		err = n.conformArguments(t, args)
	}
	var v value.Value
	if err == nil {
		v, err = n.Run(t, args)
	}
	if err == nil && n.decodes != nil {
		v, err = conform(t, n.decodes, v, n.source)
	}
	t.top = base
	if err != nil {
		return nil, t.fail(t.site.inFrame(n.Name), err)
	}
	if v == nil {
		return value.Unit{}, nil
	}
	if t.watch.large.following.Load() {
		t.watch.large.add(v, args)
	}
	return v, nil
}

// conformArguments checks what the types could not, and replaces each argument with its conformed value.
func (n *Native) conformArguments(t *Thread, args []value.Value) (err error) {
	for i, schema := range n.schemas {
		if schema == nil {
			continue
		}
		args[i], err = conform(t, schema, args[i], nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// conform checks a value at the border between ral's types and the outside.
// If source is not nil, the error quotes the line in it that needs what is missing.
func conform(p value.Poller, schema *types.Schema, v value.Value, source *diag.Source) (value.Value, error) {
	conformed, mismatch := schema.ConformPolling(p, v)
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
			arity = len(f.compiled.params)
		case *Native:
			arity = len(f.schemas)
		}
		if len(args) < arity {
			return &Partial{fn: fn, args: args}, nil
		}
		v, err := t.Apply(fn, args[:arity]...)
		fn = v
		args = args[arity:]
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
			failure := stopped(Aborted)
			failure.Message = fmt.Sprint("internal error: ", r)
			failure.Help = BugHelp
			v = nil
			err = t.fail(at, failure)
		}
	}()
	return run()
}

// Run is Apply for the first call on a forked thread: it turns a panic into a failure.
func (t *Thread) Run(fn value.Value, args ...value.Value) (value.Value, error) {
	return t.protect(t.site, func() (value.Value, error) { return t.Apply(fn, args...) })
}
