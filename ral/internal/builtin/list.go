package builtin

import (
	"slices"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func lists() []eval.Function {
	return []eval.Function{
		row("map", "{a -> b} -> [a] -> [b]",
			"Applies a block to each item. The block's output is printed, not collected: use !{…} for that.",
			func(t thread, args values) (value.Value, error) {
				mapped, err := mapItems(t, args[0], listOf(args[1]))
				return value.NewList(mapped), err
			}),
		row("each", "{a -> b} -> [a] -> ()", "Runs a block for each item.",
			func(t thread, args values) (value.Value, error) { return nil, each(t, args[0], listOf(args[1])) }),
		row("for", "[a] -> {a -> b} -> ()", "Runs a block for each item; the list comes first.",
			func(t thread, args values) (value.Value, error) { return nil, each(t, args[1], listOf(args[0])) }),
		row("filter", "{a -> Bool} -> [a] -> [a]", "Keeps the items for which the block is true.", filter),
		row("fold", "{b -> a -> b} -> b -> [a] -> b",
			"Combines the items from the left: fold { |sofar item| … } START LIST.",
			func(t thread, args values) (value.Value, error) { return fold(t, args[0], args[1], listOf(args[2])) }),
		row("reduce", "{a -> a -> a} -> [a] -> a", "A fold that starts from the first item. Fails on an empty list.",
			reduce),
		row("flat-map", "{a -> [b]} -> [a] -> [b]", "Applies a block to each item, and joins the lists.", flatMap),
		row("concat", "[[a]] -> [a]", "Joins lists.",
			func(_ thread, args values) (value.Value, error) { return concat(items(args[0])) }),
		row("range", "Int -> Int -> [Int]", "The integers from the first up to, but without, the second.",
			integerRange),
		row("length", "a:sized -> Int", "The number of items, entries, characters or bytes.",
			pure(func(args values) value.Value { return length(args[0]) })),
		row("is-empty", "a:sized -> Bool", "Whether the length is 0.",
			pure(func(args values) value.Value { return value.Bool(length(args[0]) == 0) })),
		row("nth", "Int -> [a] -> a", "The item at a position, from 0. The same as $list[$n].", nth),
		row("last", "[a] -> a", "The last item. Fails on an empty list.",
			func(_ thread, args values) (value.Value, error) {
				if list := items(args[0]); len(list) > 0 {
					return list[len(list)-1], nil
				}
				return nil, errEmpty()
			}),
		row("take", "Int -> [a] -> [a]", "The first N items, or all if there are fewer.",
			pure(func(args values) value.Value { return value.NewList(items(args[1])[:clamp(args[0], args[1])]) })),
		row("drop", "Int -> [a] -> [a]", "All but the first N items.",
			pure(func(args values) value.Value { return value.NewList(items(args[1])[clamp(args[0], args[1]):]) })),
		row("take-while", "{a -> Bool} -> [a] -> [a]", "The items before the first for which the block is false.",
			search(false, func(list values, i int) value.Value { return value.NewList(list[:i]) })),
		row("drop-while", "{a -> Bool} -> [a] -> [a]", "The items from the first for which the block is false.",
			search(false, func(list values, i int) value.Value { return value.NewList(list[i:]) })),
		row("first-where", "{a -> Bool} -> [a] -> Opt a", "`some first item for which the block is true, or `none.",
			search(true, func(list values, i int) value.Value {
				if i == len(list) {
					return value.Tag("none")
				}
				return value.Some(list[i])
			})),
		row("option-or", "a -> Opt a -> a", "What `some holds, or the default for `none.",
			pure(func(args values) value.Value {
				if option := args[1].(*value.Variant); option.Tag == "some" {
					return option.Payload
				}
				return args[0]
			})),
		row("reverse", "[a] -> [a]", "The items from last to first.",
			pure(func(args values) value.Value {
				reversed := slices.Clone(items(args[0]))
				slices.Reverse(reversed)
				return value.NewList(reversed)
			})),
		row("nub", "[a:data] -> [a]", "Removes repeats, keeping the first of each.", nub),
		row("elem", "a:data -> [a] -> Bool", "Whether the value is an item of the list.",
			func(t thread, args values) (value.Value, error) { return isItem(t, args[0], items(args[1])) }),
		row("contains", "[a:data] -> a -> Bool", "Whether the list has the item. For text, see has-text.",
			func(t thread, args values) (value.Value, error) { return isItem(t, args[1], items(args[0])) }),
		row("zip", "[a] -> [a] -> [[a]]", "Two-item lists, as many as the shorter list allows.", zip),
		row("enumerate", "[a] -> [[index: Int, item: a]]", "Each item with its position, from 0.", enumerate),
		row("cross", "[a] -> [b] -> {a -> b -> c} -> [c]", "Applies a block to every pair of an item from each list.",
			cross),
		row("group-by", "{a -> String} -> [a] -> Map [a]",
			"Groups the items by the block's answer, keeping their order.", groupBy),
		row("identity", "a -> a", "Its argument.", pure(func(args values) value.Value { return args[0] })),
	}
}

func errEmpty() error { return eval.Errorf("the list is empty") }

// clamp returns n, limited to the positions from 0 to the end of list.
func clamp(n, list value.Value) int { return min(max(integer(n), 0), len(items(list))) }

func mapItems(t thread, fn value.Value, list *value.List) (mapped values, err error) {
	mapped = make(values, list.Len())
	t.Hold(mapped, nil)
	for i, item := range list.All() {
		mapped[i], err = t.Apply(fn, item)
		if err != nil {
			break
		}
	}
	t.Unhold()
	return mapped, err
}

func each(t thread, fn value.Value, list *value.List) error {
	for _, item := range list.All() {
		if _, err := t.Apply(fn, item); err != nil {
			return err
		}
	}
	return nil
}

func filter(t thread, args values) (value.Value, error) {
	kept := make(values, 0, listOf(args[1]).Len())
	for _, item := range listOf(args[1]).All() {
		keep, err := t.Apply(args[0], item)
		if err != nil {
			return nil, err
		}
		if keep.(value.Bool) {
			kept = append(kept, item)
		}
	}
	if len(kept) < cap(kept)/4 {
		kept = slices.Clone(kept) // so as not to keep a mostly empty array alive
	}
	return value.NewList(kept), nil
}

func fold(t thread, fn, result value.Value, list *value.List) (_ value.Value, err error) {
	for _, item := range list.All() {
		result, err = t.Apply(fn, result, item)
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func reduce(t thread, args values) (value.Value, error) {
	list := items(args[1])
	if len(list) == 0 {
		return nil, errEmpty()
	}
	return fold(t, args[0], list[0], value.NewList(list[1:]))
}

func flatMap(t thread, args values) (value.Value, error) {
	mapped, err := mapItems(t, args[0], listOf(args[1]))
	if err != nil {
		return nil, err
	}
	return concat(mapped)
}

func nth(_ thread, args values) (value.Value, error) {
	i := integer(args[0])
	list := items(args[1])
	if i < 0 || i >= len(list) {
		return nil, eval.Errorf("there is no item %d in a list of %d", i, len(list))
	}
	return list[i], nil
}

// pairSize is about how many bytes a list or a record of two takes, with its place in a list.
const pairSize = collectionSize + itemSize

func zip(t thread, args values) (value.Value, error) {
	left := items(args[0])
	right := items(args[1])
	return makeList(t, min(len(left), len(right)), pairSize, func(i int) value.Value {
		return value.NewList(values{left[i], right[i]})
	})
}

func enumerate(t thread, args values) (value.Value, error) {
	keys := []string{"index", "item"}
	list := listOf(args[0])
	return makeList(t, list.Len(), pairSize, func(i int) value.Value {
		return value.NewSorted(keys, values{value.Int(i), list.At(i)})
	})
}

// search makes a body that finds the first item for which the block gives wanted.
// It passes result that item's position, or the list's length if there is none.
func search(wanted value.Bool, result func(list values, i int) value.Value) body {
	return func(t thread, args values) (value.Value, error) {
		list := items(args[1])
		for i, item := range list {
			answer, err := t.Apply(args[0], item)
			if err != nil {
				return nil, err
			}
			if answer == wanted {
				return result(list, i), nil
			}
		}
		return result(list, len(list)), nil
	}
}

func concat(lists values) (value.Value, error) {
	total := 0
	for _, list := range lists {
		total += listOf(list).Len()
	}
	if total > value.MaxItems {
		return nil, value.ErrTooLarge
	}
	joined := value.NewList(nil)
	for i, list := range lists {
		if i == 0 {
			joined = listOf(list) // not copied, so that joining in a loop is linear
		} else {
			joined = joined.Append(items(list)...)
		}
	}
	return joined, nil
}

func integerRange(_ thread, args values) (value.Value, error) {
	from := integer(args[0])
	to := max(integer(args[0]), integer(args[1]))
	if uint(to-from) > value.MaxItems {
		return nil, value.ErrTooLarge
	}
	return value.Range(from, to-from), nil
}

func length(v value.Value) value.Int {
	switch v := v.(type) {
	case value.String:
		return value.Int(utf8.RuneCountInString(string(v)))
	case value.Bytes:
		return value.Int(len(v))
	case *value.List:
		return value.Int(v.Len())
	}
	return value.Int(mapOf(v).Len())
}

func isItem(t thread, wanted value.Value, list values) (value.Value, error) {
	for _, item := range list {
		if err := t.Poll(); err != nil {
			return nil, err
		}
		if same, err := value.EqualPolling(t, wanted, item); same || err != nil {
			return value.Bool(same), err
		}
	}
	return value.Bool(false), nil
}

func nub(t thread, args values) (value.Value, error) {
	// A collection is known by its source text, in a type of its own so that it differs from any String.
	type printed string
	var kept values
	seen := map[any]bool{}
	meter := t.NewMeter()
	defer meter.Close()
	for _, item := range items(args[0]) {
		var key any = item
		size := 2 * itemSize
		switch item.(type) {
		case *value.List, *value.Map, *value.Variant:
			source, err := value.SourcePolling(t, item)
			if err != nil {
				return nil, err
			}
			key = printed(source)
			size += len(source)
		}
		if err := t.Poll(); err != nil {
			return nil, err
		}
		if seen[key] {
			continue
		}
		if err := meter.Add(size); err != nil {
			return nil, err
		}
		seen[key] = true
		kept = append(kept, item)
	}
	return value.NewList(kept), nil
}

func cross(t thread, args values) (value.Value, error) {
	left := items(args[0])
	right := items(args[1])
	if err := checkSize(len(left), len(right), value.MaxItems); err != nil {
		return nil, err
	}
	product := make(values, len(left)*len(right))
	t.Hold(product, nil)
	defer t.Unhold()
	for i, a := range left {
		for j, b := range right {
			v, err := t.Apply(args[2], a, b)
			if err != nil {
				return nil, err
			}
			product[i*len(right)+j] = v
		}
	}
	return value.NewList(product), nil
}

func groupBy(t thread, args values) (value.Value, error) {
	keys, err := mapItems(t, args[0], listOf(args[1]))
	if err != nil {
		return nil, err
	}
	groups := map[string]values{}
	for i, item := range items(args[1]) {
		if err := t.Poll(); err != nil {
			return nil, err
		}
		key := text(keys[i])
		groups[key] = append(groups[key], item)
	}
	lists := make(fields, len(groups))
	for key, group := range groups {
		lists[key] = value.NewList(group)
	}
	return value.NewRecord(lists), nil
}
