package eval

// This file counts the memory that a census of values cannot see: goroutines, their stacks, the output of jobs
// and results that a builtin has not finished. Each is reserved as it is taken, so no program can outrun the watch.

const (
	// threadSize stands for a thread's goroutine, contexts and buffers. It is generous, because the
	// time that a program takes to stop grows with its threads too.
	threadSize = 64 << 10
	// nestingSize is about how much of Go's stack one level of nesting takes, with the room that stacks keep spare.
	nestingSize = 128
	// nestingStep is for how many levels a thread reserves at once. threadSize covers the first freeNesting.
	nestingStep = 1024
	freeNesting = 256
	// meterStep is how many bytes a Meter adds up before it reserves them.
	meterStep = 256 << 10
)

// reserve counts bytes toward the limit, or with a negative size gives them back.
// Past the limit it stops the program, and returns the failure.
func (w *memoryWatch) reserve(size int) error {
	total := w.reserved.Add(int64(size))
	if size <= 0 || total <= int64(w.limit) {
		return nil
	}
	failure := w.overLimit()
	w.stop(failure)
	return failure.clone()
}

// reserveStack pays for the thread's nesting, which has passed what it has paid for.
func (t *Thread) reserveStack() error {
	paid := min(t.nesting+nestingStep, maxNesting)
	size := (paid - t.paidNesting) * nestingSize
	t.paidNesting = paid
	t.reserved += size
	return t.watch.reserve(size)
}

// A Meter counts what a builtin makes toward the program's memory, until it is closed. It is for one goroutine.
type Meter struct {
	thread            *Thread
	pending, reserved int
}

// NewMeter returns a meter at zero.
func (t *Thread) NewMeter() Meter { return Meter{thread: t} }

// Add counts bytes that are about to be taken. It returns the error that ends the call, if it should stop.
func (m *Meter) Add(size int) error {
	m.pending += size
	if m.pending < meterStep {
		return nil
	}
	return m.reservePending()
}

func (m *Meter) reservePending() error {
	size := m.pending
	m.pending = 0
	m.reserved += size
	if err := m.thread.watch.reserve(size); err != nil {
		return err
	}
	return m.thread.Poll()
}

// Close leaves the result to the census.
func (m *Meter) Close() {
	if m.reserved > 0 {
		_ = m.thread.watch.reserve(-m.reserved)
	}
}

// NewJobOutput returns a buffer that counts toward the program's memory until it is released.
func (t *Thread) NewJobOutput(onOverflow func()) *Buffer {
	b := NewBuffer(WorkerOutput, onOverflow)
	b.watch = t.watch
	return b
}

// Release ends the counting of a buffer that NewJobOutput made.
func (b *Buffer) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.watch.reserve(-b.text.Len())
	b.watch = nil
}
