package value

import "unsafe"

// A Boxer turns many Ints or Strings into Values with one allocation for each
// few dozen, where Go makes one for each. That is most of the cost of a tight
// loop. The zero Boxer is ready, and is for one goroutine.
type Boxer[T interface {
	Int | String
	Value
}] struct {
	free []T            // the unused cells of the current batch
	kind unsafe.Pointer // the type word of a Value that holds a T
	size int            // of the current batch
}

// maxBatch is how many values share one allocation, at most.
const maxBatch = 64

// boxed is how Go lays out an interface. Go never writes through data.
type boxed struct{ kind, data unsafe.Pointer }

// NewBoxer returns a Boxer whose first batch suits about count values.
func NewBoxer[T interface {
	Int | String
	Value
}](count int) Boxer[T] {
	return Boxer[T]{size: count / 2}
}

// Box returns v as a Value.
func (b *Boxer[T]) Box(v T) Value {
	if len(b.free) == 0 {
		b.refill()
	}
	cell := &b.free[0]
	*cell = v
	b.free = b.free[1:]
	return *(*Value)(unsafe.Pointer(&boxed{kind: b.kind, data: unsafe.Pointer(cell)}))
}

// refill keeps batches small, because one value that stays in use keeps its whole batch.
func (b *Boxer[T]) refill() {
	var sample Value = *new(T)
	b.size = min(2*b.size+2, maxBatch)
	b.free = make([]T, b.size)
	b.kind = (*boxed)(unsafe.Pointer(&sample)).kind
}
