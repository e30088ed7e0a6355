package eval

import (
	"context"
	"io"
	"strings"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Host is what the threads of one shell share.
type Host struct {
	World     world.World // outside any grant block
	Workers   *Workers
	MaxFrames int
	MaxMemory int // in bytes, for each unit and each worker
	// MaxHeapGrowth, unless it is zero, replaces lastResort.
	MaxHeapGrowth int64

	// Public is what package ral shows host functions in place of this.
	Public any

	// OnBusy hears of a thread that is computing in a loop, with the thread's context. It may be nil.
	OnBusy func(context.Context)

	// WatchWrites is that of ral.Options. It may be nil.
	WatchWrites func(written func() int64, stop func(reason string)) (done func())

	// Unset is that of ral.Options. It may be nil.
	Unset func(ctx context.Context, name string) (text string, ok bool, err error)

	// Note adds a remark to the result of the unit that is running.
	Note func(text string)
	// Tell is Note for a remark whose place among the unit's output matters.
	Tell func(text string)

	Args []string
	// Terminal is set if the shell as a whole writes to one.
	Terminal bool
	// Explain describes a name, or with "" lists them all.
	Explain func(ctx context.Context, name string) (string, error)
	// Ask puts a question to the user, and Surface hands the host an event. Either may be nil.
	Ask     func(ctx context.Context, prompt string) (string, error)
	Surface func(value.Value)

	explainedEscapes atomic.Bool // escapesNote has been given once
}

// Streams are a thread's standard streams. A nil Stdin is empty.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Thread evaluates on one goroutine. Builtins receive it as their view of the call.
type Thread struct {
	inherited

	// attention is raised when the context may have ended, or the memory watch has a question.
	// It is much cheaper to test than the context.
	attention atomic.Bool

	stack     []value.Value
	base, top int      // of the current frame
	tail      *Closure // the block of the pending tail call
	tailArgs  int      // where that call's arguments start
	applied   int      // how many blocks builtins have run

	paidNesting int // how deep it may nest before it reserves more; at most maxNesting
	reserved    int // bytes, for its goroutine and that goroutine's stack

	// These tell the memory watch of values that are not on the stack.
	waiter         *Thread // does nothing until this thread ends; may be nil
	held           []heldValues
	captures       []*Buffer
	unfinishedText int // bytes of the long words that are being joined

	// These save allocations.
	ints       value.Boxer[value.Int]
	texts      value.Boxer[value.String]
	shortTexts strings.Builder
}

// inherited is what a block takes over from its caller, and a new thread from its parent.
type inherited struct {
	host     *Host
	ctx      context.Context
	watch    *memoryWatch
	world    world.World
	narrowed bool // by a grant block
	state    State
	streams  Streams
	handlers []*handlerFrame
	trail    *trail // of the innermost audit; may be nil
	owner    *group // of the workers that this thread starts
	site     *site  // of the builtin that is running
	// grace ends when no guard may go on any longer, whatever time it has left.
	grace context.Context

	frames  int // calls in progress
	nesting int // how deep those calls go on Go's stack
}

// NewThread returns a thread for one unit. Call release when it is done.
func NewThread(ctx context.Context, host *Host, state State, streams Streams) (t *Thread, release func()) {
	return newWatchedThread(ctx, inherited{
		host:    host,
		world:   host.World,
		state:   state,
		streams: shareable(streams),
		owner:   host.Workers.session,
	})
}

// newWatchedThread returns the first thread of a unit or a worker, which has a memory limit of its own.
func newWatchedThread(ctx context.Context, from inherited) (t *Thread, release func()) {
	ctx, watch, unwatch := watchMemory(ctx, from.host)
	from.watch = watch
	from.grace = watch.grace
	t, releaseThread := newThread(ctx, &from, from.streams)
	return t, func() {
		releaseThread()
		unwatch()
	}
}

func newThread(ctx context.Context, from *inherited, streams Streams) (t *Thread, release func()) {
	t = &Thread{inherited: *from}
	t.streams = streams
	t.paidNesting = min(t.nesting+freeNesting, maxNesting)
	t.reserved = threadSize
	if err := t.watch.reserve(threadSize); err != nil {
		ctx = endedWith(ctx, err) // inside a guard, ctx would go on for a while
	}
	t.watch.add(t)
	t.setContext(ctx)
	detach := context.AfterFunc(ctx, t.raiseAttention)
	return t, func() {
		detach()
		t.watch.remove(t)
		_ = t.watch.reserve(-t.reserved)
	}
}

// endedWith returns a context that has the values of ctx, and has ended.
func endedWith(ctx context.Context, cause error) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	cancel(cause)
	return ctx
}

func (t *Thread) raiseAttention() { t.attention.Store(true) }

// enter makes ctx the thread's context, until leave is called.
func (t *Thread) enter(ctx context.Context) (leave func()) {
	outer := t.ctx
	t.setContext(ctx)
	detach := context.AfterFunc(ctx, t.raiseAttention)
	return func() {
		detach()
		t.setContext(outer)
	}
}

func (t *Thread) setContext(ctx context.Context) {
	t.ctx = ctx
	if ctx.Err() != nil {
		t.attention.Store(true)
	}
}

// Fork returns a copy of the thread for another goroutine, with streams that may be any of the host's.
// Call release when it is done.
func (t *Thread) Fork(ctx context.Context, streams Streams) (child *Thread, release func()) {
	return newThread(ctx, &t.inherited, shareable(streams))
}

// ForkAndWait is Fork for a thread that evaluates nothing until the child is released.
// The streams must be safe for several goroutines, and comparable.
func (t *Thread) ForkAndWait(ctx context.Context, streams Streams) (child *Thread, release func()) {
	child, release = newThread(ctx, &t.inherited, streams)
	child.waiter = t
	return child, release
}

// MoveTo gives a thread that has just been forked another world and state.
func (t *Thread) MoveTo(w world.World, state State) {
	t.world = w
	t.narrowed = true
	t.state = state
}

// Context ends when the call should stop.
func (t *Thread) Context() context.Context { return t.ctx }

// World is files and programs under the grant in force.
func (t *Thread) World() world.World { return t.world }

// Narrowed reports whether the call is inside a grant block, so that World is not the Host's.
func (t *Thread) Narrowed() bool { return t.narrowed }

// Streams returns the call's three streams.
func (t *Thread) Streams() Streams { return t.streams }

// Stdout is where the call's output goes.
func (t *Thread) Stdout() io.Writer { return t.streams.Stdout }

// Stderr is where the call's messages go.
func (t *Thread) Stderr() io.Writer { return t.streams.Stderr }

// Host returns what the shell's threads share.
func (t *Thread) Host() *Host { return t.host }

// Note adds a remark to the unit's result. One made twice is kept once.
func (t *Thread) Note(text string) { t.host.Note(text) }

// Tell says what has just been done. No capture or redirect takes it for data.
func (t *Thread) Tell(text string) { t.host.Tell(text) }

// Poll returns the error that ends the call if it should stop, and otherwise nil.
func (t *Thread) Poll() error {
	if t.attention.Load() {
		return t.attend()
	}
	return nil
}

// attend does what the attention flag was raised for. The flag stays up while the context has ended.
func (t *Thread) attend() error {
	t.attention.Store(false)
	if t.ctx.Err() == nil {
		t.watch.answer(t)
	}
	if t.ctx.Err() != nil {
		t.attention.Store(true)
		return StopFor(t.ctx)
	}
	return nil
}

// Stopped reports whether Poll would give an error.
func (t *Thread) Stopped() bool { return t.attention.Load() && t.ctx.Err() != nil }
