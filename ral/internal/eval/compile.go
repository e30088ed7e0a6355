package eval

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
)

// Context gives the values of what a program does not bind itself.
type Context interface {
	// Value returns a session's binding.
	Value(name string) value.Value
	// Native returns a builtin, or a function of the host's.
	Native(name string) *Native
	// Options returns the schema of the options of `within` or `grant`.
	Options(keyword string) *types.Schema
}

// A Program is a compiled unit.
type Program struct {
	statements []statement
	size       int // slots in the top-level frame

	// Unit is the host's note of where the program came from, for storing its blocks.
	Unit any

	// blocks and decoders let a stored value find its code again.
	blocks   map[position]*compiledBlock
	decoders map[position]*Native
}

// A statement is at the top level of a unit. It leaves the value of each name in binds in the matching slot.
type statement struct {
	site  *site
	run   code
	binds []*syntax.Symbol
	slots []int
}

// A compiler turns the nodes of one unit into code.
type compiler struct {
	Context
	program   *Program
	info      *types.Info
	source    *diag.Source
	frame     *frame
	rechecked map[*syntax.Symbol]value.Value // the session's decoded data, conformed to this unit's uses
	modules   map[*syntax.Seq]*Closure
}

// A frame is the layout of the block that is being compiled.
type frame struct {
	*compiledBlock
	outer *frame
	slots map[*syntax.Symbol]int
	from  []int // for each captured value, its slot in the outer frame
	depth int   // of the node that is being compiled
}

// Compile turns a checked unit into code. It fails if decoded data that the
// session holds is not what the unit's uses demand.
func Compile(outside Context, source *diag.Source, body *syntax.Seq, info *types.Info) (*Program, *Failure) {
	program := &Program{blocks: map[position]*compiledBlock{}, decoders: map[position]*Native{}}
	c := &compiler{
		Context:   outside,
		program:   program,
		info:      info,
		source:    source,
		rechecked: map[*syntax.Symbol]value.Value{},
		modules:   map[*syntax.Seq]*Closure{},
	}
	if failure := c.recheckSession(); failure != nil {
		return nil, failure
	}

	c.openFrame()
	for i, run := range c.statements(body, false) {
		s := statement{site: c.site(body.Stmts[i], ""), run: run}
		syntax.BoundNames(body.Stmts[i], func(name *syntax.Pattern) {
			s.binds = append(s.binds, name.Symbol)
			s.slots = append(s.slots, c.slot(name.Symbol))
		})
		program.statements = append(program.statements, s)
	}
	program.size = c.frame.size
	return program, nil
}

// recheckSession conforms the session's decoded data to the ways in which this unit uses it.
func (c *compiler) recheckSession() *Failure {
	for _, recheck := range c.info.Rechecks {
		use := recheck.Use
		v, err := conform(value.Unstoppable{}, recheck.Schema, c.Value(use.Name), c.source)
		if err != nil {
			f := err.(*Failure)
			f.Message = "in `$" + use.Name + "`, " + f.Message
			f.Source = c.source
			f.Span = use.Span
			return f
		}
		c.rechecked[use.Symbol] = v
	}
	return nil
}

// Run runs the unit. It calls bind for each top-level name as it is reached,
// and show for each value that a top-level statement discards.
func (p *Program) Run(
	t *Thread, bind func(*syntax.Symbol, value.Value), show func(value.Value),
) (value.Value, *Failure) {
	t.grow(p.size)
	t.top = p.size
	var v value.Value = value.Unit{}
	for _, s := range p.statements {
		if v != (value.Unit{}) {
			show(v)
		}
		err := t.Poll()
		t.site = s.site
		if err == nil {
			v, err = t.protect(s.site, func() (value.Value, error) { return s.run(t) })
		}
		if err != nil {
			return nil, t.fail(s.site, err)
		}
		for i, symbol := range s.binds {
			bind(symbol, t.stack[s.slots[i]])
		}
	}
	return v, nil
}

func (c *compiler) site(at syntax.Node, frame string) *site {
	return &site{source: c.source, span: at.Where(), frame: frame}
}

func (c *compiler) openFrame() {
	c.frame = &frame{compiledBlock: &compiledBlock{}, outer: c.frame, slots: map[*syntax.Symbol]int{}}
}

// deeper counts a level of nesting, until the function that it returns is called.
func (c *compiler) deeper() func() {
	f := c.frame
	f.depth++
	f.nesting = max(f.nesting, f.depth)
	return func() { f.depth-- }
}

func (f *frame) newSlot() int {
	f.size++
	return f.size - 1
}

// declare gives a new variable a slot in the current frame.
func (c *compiler) declare(symbol *syntax.Symbol) int {
	c.frame.slots[symbol] = c.frame.newSlot()
	return c.frame.slots[symbol]
}

func (c *compiler) slot(symbol *syntax.Symbol) int { return c.frame.slot(symbol) }

// slot finds a variable, capturing it if it belongs to an outer block.
func (f *frame) slot(symbol *syntax.Symbol) int {
	if _, here := f.slots[symbol]; !here {
		f.slots[symbol] = f.newSlot()
		f.names = append(f.names, symbol.Name)
		f.captures = append(f.captures, f.slots[symbol])
		f.from = append(f.from, f.outer.slot(symbol))
	}
	return f.slots[symbol]
}

// function compiles a block's body in a frame of its own.
func (c *compiler) function(params []*syntax.Pattern, body syntax.Stmt) *frame {
	c.openFrame()
	f := c.frame
	f.size = len(params)
	var steps []code
	for i, param := range params {
		f.params = append(f.params, c.source.Slice(param.Span))
		if param.Symbol != nil {
			f.slots[param.Symbol] = i
		} else {
			steps = append(steps, c.match(param, local(i)))
		}
	}
	f.body = sequence(append(steps, c.stmt(body, true)))
	c.frame = f.outer
	return f
}

// block compiles a block literal, which can be stored and found again by its place.
func (c *compiler) block(b *syntax.Block) *frame {
	f := c.function(b.Params, b.Body)
	f.origin = c.origin(b)
	c.program.blocks[f.origin.position] = f.compiledBlock
	return f
}

func (c *compiler) origin(at syntax.Node) origin {
	return origin{program: c.program, position: position{file: c.source.Name, offset: at.Where().Start}}
}

func (p *compiledBlock) newClosure() *Closure {
	return &Closure{compiled: p, captured: make([]value.Value, len(p.captures))}
}

// capture copies into a closure the values that it needs from the running frame.
func (f *frame) capture(t *Thread, into *Closure) {
	for i, slot := range f.from {
		into.captured[i] = t.stack[t.base+slot]
	}
}

// closure returns the code that makes the block's value.
func (f *frame) closure() code {
	if f.from == nil {
		return constant(f.newClosure())
	}
	return func(t *Thread) (value.Value, error) {
		closure := f.newClosure()
		f.capture(t, closure)
		return closure, nil
	}
}

// recursive makes all the closures of a group before any of them captures another.
func (c *compiler) recursive(s *syntax.Rec) code {
	slots := make([]int, len(s.Names))
	frames := make([]*frame, len(s.Names))
	for i, name := range s.Names {
		slots[i] = c.declare(name.Symbol)
	}
	for i, block := range s.Blocks {
		frames[i] = c.block(block)
	}
	return func(t *Thread) (value.Value, error) {
		for i, f := range frames {
			t.stack[t.base+slots[i]] = f.newClosure()
		}
		for i, f := range frames {
			f.capture(t, t.stack[t.base+slots[i]].(*Closure))
		}
		return value.Unit{}, nil
	}
}

// module compiles a module once, however often it is used, as a block that each use runs.
func (c *compiler) module(s *syntax.Use) code {
	if c.modules[s.Body] == nil {
		importer := c.source
		c.source = s.Source
		c.modules[s.Body] = c.function(nil, s.Body).newClosure()
		c.source = importer
	}
	return c.call(c.site(s, "use"), operand{known: c.modules[s.Body]}, nil, false)
}

func constant(v value.Value) code {
	return func(*Thread) (value.Value, error) { return v, nil }
}

func local(slot int) code {
	return func(t *Thread) (value.Value, error) { return t.stack[t.base+slot], nil }
}

// sequence runs steps in order, and gives the value of the last.
func sequence(steps []code) code {
	switch len(steps) {
	case 0:
		return constant(value.Unit{})
	case 1:
		return steps[0]
	}
	last := steps[len(steps)-1]
	steps = steps[:len(steps)-1]
	return func(t *Thread) (value.Value, error) {
		for _, step := range steps {
			if _, err := step(t); err != nil {
				return nil, err
			}
		}
		return last(t)
	}
}

// then runs first, and hands its value to next.
func then(first code, next func(*Thread, value.Value) (value.Value, error)) code {
	return func(t *Thread) (value.Value, error) {
		v, err := first(t)
		if err != nil {
			return nil, err
		}
		return next(t, v)
	}
}

func evalAll(t *Thread, codes []code) ([]value.Value, error) {
	values := make([]value.Value, len(codes))
	for i, code := range codes {
		var err error
		values[i], err = code(t)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}
