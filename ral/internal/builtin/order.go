package builtin

import (
	"cmp"
	"math"
	"slices"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func order() []eval.Function {
	const two = "a:comparable -> a -> "
	const list = "[a:comparable] -> "
	return []eval.Function{
		row("sort-list", list+"[a]", "Sorts numbers, or Strings by their bytes, ascending.",
			func(t thread, args values) (value.Value, error) { return sortBy(t, nil, items(args[0])) }),
		row("sort-list-by", "{a -> b:comparable} -> [a] -> [a]",
			"Sorts by the block's answer, ascending; equal items keep their order.",
			func(t thread, args values) (value.Value, error) { return sortBy(t, args[0], items(args[1])) }),
		row("lt", two+"Bool", "Whether the first is less than the second.", ordered(less)),
		row("gt", two+"Bool", "Whether the first is greater than the second.", ordered(greater)),
		row("min", two+"a", "The lesser of two.",
			func(t thread, args values) (value.Value, error) { return extreme(t, args, less) }),
		row("max", two+"a", "The greater of two.",
			func(t thread, args values) (value.Value, error) { return extreme(t, args, greater) }),
		row("minimum", list+"a", "The least item. Fails on an empty list.",
			func(t thread, args values) (value.Value, error) { return extreme(t, items(args[0]), less) }),
		row("maximum", list+"a", "The greatest item. Fails on an empty list.",
			func(t thread, args values) (value.Value, error) { return extreme(t, items(args[0]), greater) }),
		row("median", list+"a", "The middle item, or the lower of the two. Fails on an empty list.",
			func(t thread, args values) (value.Value, error) { return median(t, nil, items(args[0])) }),
		row("median-by", "{a -> b:comparable} -> [a] -> a", "The median by the block's answer.",
			func(t thread, args values) (value.Value, error) { return median(t, args[0], items(args[1])) }),
	}
}

// The results of value.Compare for values that differ.
const (
	less    = -1
	greater = 1
)

func ordered(wanted int) body {
	return func(_ thread, args values) (value.Value, error) {
		order, err := value.Compare(args[0], args[1])
		return value.Bool(order == wanted), err
	}
}

// extreme returns the first of the items that are least, or greatest.
func extreme(t thread, list values, direction int) (value.Value, error) {
	if len(list) == 0 {
		return nil, errEmpty()
	}
	best := list[0]
	for _, item := range list {
		if err := t.Poll(); err != nil {
			return nil, err
		}
		order, err := value.Compare(item, best)
		if err != nil {
			return nil, err
		}
		if order == direction {
			best = item
		}
	}
	return best, nil
}

func median(t thread, key value.Value, list values) (value.Value, error) {
	if len(list) == 0 {
		return nil, errEmpty()
	}
	sorted, err := sortBy(t, key, list)
	if err != nil {
		return nil, err
	}
	return items(sorted)[(len(list)-1)/2], nil
}

// sortBy sorts by the items themselves if key is nil.
func sortBy(t thread, key value.Value, list values) (_ value.Value, err error) {
	keys := list
	if key != nil {
		keys, err = mapItems(t, key, value.NewList(list))
		if err != nil {
			return nil, err
		}
	}
	var ints, texts int
	for _, k := range keys {
		switch k.(type) {
		case value.Int:
			ints++
		case value.String:
			texts++
		}
	}
	switch {
	case ints == len(keys) && key == nil:
		return sortInts(t, list)
	case ints == len(keys):
		return sortKeyed(t, list, keys, integer)
	case texts == len(keys):
		return sortKeyed(t, list, keys, text)
	case texts == 0:
		return sortKeyed(t, list, keys, value.AsFloat)
	}
	return nil, eval.Errorf("cannot order Strings among numbers")
}

// sortInts is a radix sort, which is linear. It sorts the numbers' distances from the least, a byte at a time.
func sortInts(t thread, list values) (value.Value, error) {
	least := math.MaxInt
	for _, item := range list {
		least = min(least, integer(item))
	}
	distances := make([]uint, len(list))
	var usedBits uint
	for i, item := range list {
		distances[i] = uint(integer(item) - least)
		usedBits |= distances[i]
	}

	spare := make([]uint, len(list))
	for shift := uint(0); usedBits>>shift != 0; shift += 8 {
		if err := t.Poll(); err != nil {
			return nil, err
		}
		sortByByte(spare, distances, shift)
		distances, spare = spare, distances
	}

	var ints value.Boxer[value.Int]
	return value.ListOf(distances, func(distance uint) value.Value {
		return ints.Box(value.Int(least + int(distance)))
	}), nil
}

// sortByByte copies numbers into sorted, in order of their byte at shift. Equal ones keep their order.
func sortByByte(sorted, numbers []uint, shift uint) {
	var counts, next [256]int
	for _, n := range numbers {
		counts[byte(n>>shift)]++
	}
	for digit := 1; digit < len(next); digit++ {
		next[digit] = next[digit-1] + counts[digit-1]
	}
	for _, n := range numbers {
		digit := byte(n >> shift)
		sorted[next[digit]] = n
		next[digit]++
	}
}

// sortKeyed unboxes the keys once, so that comparing them is cheap.
func sortKeyed[K cmp.Ordered](t thread, list, keys values, unbox func(value.Value) K) (value.Value, error) {
	type keyed struct {
		key      K
		position int
	}
	entries := make([]keyed, len(list))
	for i, key := range keys {
		entries[i] = keyed{key: unbox(key), position: i}
	}
	slices.SortFunc(entries, func(a, b keyed) int {
		if t.Stopped() {
			return 0 // with everything equal, the sort ends at once
		}
		if order := cmp.Compare(a.key, b.key); order != 0 {
			return order
		}
		return a.position - b.position
	})
	return value.ListOf(entries, func(entry keyed) value.Value { return list[entry.position] }), t.Poll()
}
