// Package namelist treats lists of names as sets that keep their order.
package namelist

import "slices"

// Without returns each name of a list once, but for those that another list has.
func Without(names []string, others ...[]string) (rest []string) {
	seen := map[string]bool{}
	for _, name := range slices.Concat(others...) {
		seen[name] = true
	}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			rest = append(rest, name)
		}
	}
	return rest
}

// Union returns the first list, and then what only the second has.
func Union(first, second []string) []string { return slices.Concat(first, Without(second, first)) }
