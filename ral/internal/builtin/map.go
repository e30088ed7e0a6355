package builtin

import (
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func maps() []eval.Function {
	return []eval.Function{
		row("keys", "Map a -> [String]", "The keys, in order.",
			pure(func(args values) value.Value { return value.Strings(mapOf(args[0]).Keys()) })),
		row("values", "Map a -> [a]", "The values, in the order of their keys.",
			pure(func(args values) value.Value { return value.NewList(mapOf(args[0]).Values()) })),
		row("items", "Map a -> [[key: String, value: a]]", "The entries as records, in key order.",
			pure(func(args values) value.Value {
				keys := []string{"key", "value"}
				return entries(mapOf(args[0]), func(pair values) value.Value { return value.NewSorted(keys, pair) })
			})),
		row("entries", "Map String -> [[String]]", "The entries as two-item lists, in key order.",
			pure(func(args values) value.Value {
				return entries(mapOf(args[0]), func(pair values) value.Value { return value.NewList(pair) })
			})),
		row("has", "Map a -> String -> Bool", "Whether the Map has the key.",
			pure(func(args values) value.Value {
				_, found := mapOf(args[0]).Get(text(args[1]))
				return value.Bool(found)
			})),
		row("get", "Map a -> String -> a -> a", "The value at a key, or the default: get MAP KEY DEFAULT.",
			func(_ thread, args values) (value.Value, error) {
				if v, found := mapOf(args[0]).Get(text(args[1])); found {
					return v, nil
				}
				return args[2], nil
			}),
		row("union", "Map a -> Map a -> Map a", "The entries of both; the second wins.",
			pure(func(args values) value.Value { return mapOf(args[0]).Union(mapOf(args[1])) })),
		row("intersection", "Map a -> Map b -> Map a", "The entries of the first whose keys the second has.",
			byKeys(true)),
		row("difference", "Map a -> Map b -> Map a", "The entries of the first whose keys the second lacks.",
			byKeys(false)),
	}
}

func entries(m *value.Map, entry func(pair values) value.Value) value.Value {
	list := make(values, 0, m.Len())
	for key, v := range m.All() {
		list = append(list, entry(values{value.String(key), v}))
	}
	return value.NewList(list)
}

// byKeys makes a body that keeps the entries of the first Map whose keys the second has, or with shared false lacks.
func byKeys(shared bool) body {
	return pure(func(args values) value.Value {
		var keys []string
		var kept values
		for key, v := range mapOf(args[0]).All() {
			if _, found := mapOf(args[1]).Get(key); found == shared {
				keys = append(keys, key)
				kept = append(kept, v)
			}
		}
		return value.NewSorted(keys, kept)
	})
}
