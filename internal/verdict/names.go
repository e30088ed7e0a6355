package verdict

import (
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/testrun"
)

var (
	// varying finds what differs between runs of one test: line numbers, times, addresses and random ids.
	varying = lazy.Regexp(`(0x)?[0-9a-f]*[0-9][0-9a-f]*`)
	// place finds the start of a name, which says where the test is.
	place = lazy.Regexp(`^(.*::|.* > |[^ ]*?\.(Test|Example|Fuzz)|[\w.]*\.)`)
)

func withoutNumbers(name string) string { return varying().ReplaceAllString(name, "0") }

func withoutPlace(name string) string {
	return strings.TrimSpace(withoutNumbers(place().ReplaceAllString(name, "")))
}

// pairUp gives each of one run's tests its name in another, if it has one. A test that is not there under its own
// name is paired with a new one that differs only in ways that some function leaves out.
func pairUp(from, to *run, simplifiers ...func(string) string) map[string]string {
	pairs := map[string]string{}
	taken := map[string]bool{}
	var unpaired []testrun.Test
	for _, test := range from.Tests {
		if to.outcome(test.Name) == "" {
			unpaired = append(unpaired, test)
			continue
		}
		pairs[test.Name] = test.Name
		taken[test.Name] = true
	}
	if len(unpaired) == 0 {
		return pairs
	}

	for _, simplify := range simplifiers {
		free := map[string][]string{}
		for _, test := range to.Tests {
			if !taken[test.Name] {
				simple := simplify(test.Name)
				free[simple] = append(free[simple], test.Name)
			}
		}
		for _, test := range unpaired {
			simple := simplify(test.Name)
			if pairs[test.Name] == "" && len(free[simple]) > 0 {
				pairs[test.Name] = free[simple][0]
				taken[free[simple][0]] = true
				free[simple] = free[simple][1:]
			}
		}
	}
	return pairs
}

// followMoves is pairUp for runs between which tests may have been moved to other files.
func followMoves(from, to *run) map[string]string {
	return pairUp(from, to, withoutNumbers, withoutPlace)
}
