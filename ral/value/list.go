package value

import (
	"iter"
	"sync/atomic"
)

// A List is a sequence of values.
//
// Lists made by Append share an array with room at its end. The first list to
// claim that room extends in place, so growing a list item by item is linear.
type List struct {
	items []Value
	more  *listExtra // nil for a plain list
}

// listExtra is what only a growing list or a range needs.
type listExtra struct {
	room atomic.Int64 // unclaimed slots at the array's end

	// A range has no items until something needs them all at once.
	from, count int
	expanded    atomic.Pointer[[]Value]
}

// NewList returns the list of items, which the caller must not change afterwards.
func NewList(items []Value) *List { return &List{items: items[:len(items):len(items)]} }

// ListOf returns the list made by converting each item.
func ListOf[T any](items []T, convert func(T) Value) *List {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return NewList(values)
}

// Strings returns the list of texts.
func Strings(texts []string) *List {
	boxer := NewBoxer[String](len(texts))
	return ListOf(texts, func(s string) Value { return boxer.Box(String(s)) })
}

// Range returns the list of count Ints that starts at from.
func Range(from, count int) *List { return &List{more: &listExtra{from: from, count: count}} }

func (l *List) isRange() bool { return l.more != nil && l.more.count > 0 }

// Len returns the number of items.
func (l *List) Len() int {
	if l.isRange() {
		return l.more.count
	}
	return len(l.items)
}

// Items returns the items, which the caller must not change.
func (l *List) Items() []Value {
	if l.isRange() {
		return l.expandRange()
	}
	return l.items[:len(l.items):len(l.items)]
}

// At returns the item at a position. Unlike Items, it costs nothing for a long range.
func (l *List) At(i int) Value {
	if l.isRange() {
		return Int(l.more.from + i)
	}
	return l.items[i]
}

// expandRange makes a range's items the first time that they are needed.
func (l *List) expandRange() []Value {
	if items := l.more.expanded.Load(); items != nil {
		return *items
	}
	items := make([]Value, l.more.count)
	for i, item := range l.All() {
		items[i] = item
	}
	l.more.expanded.Store(&items)
	return items
}

// All yields the items with their positions.
func (l *List) All() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		var ints Boxer[Int]
		for i := range l.Len() {
			var item Value
			if l.items != nil {
				item = l.items[i]
			} else {
				item = ints.Box(Int(l.more.from + i))
			}
			if !yield(i, item) {
				return
			}
		}
	}
}

// Strings returns the items of a list of Strings.
func (l *List) Strings() []string {
	texts := make([]string, len(l.items))
	for i, item := range l.items {
		texts[i] = string(item.(String))
	}
	return texts
}

// Append returns l followed by more.
func (l *List) Append(more ...Value) *List {
	if len(more) == 0 {
		return l
	}
	room := int64(cap(l.items) - len(l.items))
	left := room - int64(len(more))
	if l.more != nil && left >= 0 && l.more.room.CompareAndSwap(room, left) {
		return &List{items: append(l.items, more...), more: l.more}
	}

	// The array is full, or another list has claimed its room.
	size := l.Len() + len(more)
	items := make([]Value, 0, 2*size)
	items = append(items, l.Items()...)
	items = append(items, more...)
	grown := &List{items: items, more: new(listExtra)}
	grown.more.room.Store(int64(size))
	return grown
}
