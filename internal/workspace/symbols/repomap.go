package symbols

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A candidate is a definition that a map may show.
type candidate struct {
	path  string
	index int // in its file's symbols
	score float64
}

// Map lists the most widely used definitions of the files that show accepts, in at most size bytes.
func (x *Index) Map(size int, show func(path string) bool) string {
	const bytesPerFileEntry = 100 // so that no one file can fill the map
	x.mu.RLock()
	defer x.mu.RUnlock()
	chosen := x.choose(x.rank(1+size/bytesPerFileEntry), size, show)

	var b strings.Builder
	for _, path := range slices.Sorted(maps.Keys(chosen)) {
		b.WriteString(path + "\n")
		previous := ""
		for _, index := range slices.Sorted(slices.Values(chosen[path])) {
			if line := x.mapLine(path, index); line != previous { // one line can define several names
				b.WriteString(line)
				previous = line
			}
		}
	}
	return b.String()
}

func (x *Index) mapLine(path string, index int) string {
	symbol := x.files[path].symbols[index]
	return fmt.Sprintf("  %d: %s\n", symbol.Line, symbol.Text)
}

// rank returns the best few definitions of each file, the best of all first.
func (x *Index) rank(maxPerFile int) (all []candidate) {
	definitions := make(map[string]int32, len(x.files)) // how many have each name
	for _, f := range x.files {
		for _, symbol := range f.symbols {
			definitions[symbol.Name]++
		}
	}

	var inFile []candidate
	for path, f := range x.files {
		inFile = inFile[:0]
		weight := fileWeight(path)
		for i, symbol := range f.symbols {
			score := weight * x.score(symbol, definitions[symbol.Name])
			inFile = append(inFile, candidate{path: path, index: i, score: score})
		}
		slices.SortFunc(inFile, bestFirst)
		for place, c := range inFile[:min(len(inFile), maxPerFile)] {
			// Each further definition of one file counts for less, so that the map has breadth.
			c.score /= math.Sqrt(float64(place + 1))
			all = append(all, c)
		}
	}
	slices.SortFunc(all, bestFirst)
	return all
}

func bestFirst(a, b candidate) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Or(strings.Compare(a.path, b.path), a.index-b.index)
}

// choose takes candidates in order until the next does not fit. It returns their indexes, by file.
func (x *Index) choose(ranked []candidate, room int, show func(path string) bool) map[string][]int {
	chosen := map[string][]int{}
	for _, c := range ranked {
		if isNewFile := chosen[c.path] == nil; isNewFile {
			if !show(c.path) {
				continue
			}
			room -= len(c.path) + len("\n")
		}
		room -= len(x.mapLine(c.path, c.index))
		if room < 0 {
			break
		}
		chosen[c.path] = append(chosen[c.path], c.index)
	}
	return chosen
}

// score is the number of files that use a definition's name, shared among the
// definitions that have it. Uses are matched by name alone, so a name that could
// be any local variable's counts for much less than a distinctive one.
func (x *Index) score(symbol Symbol, definitions int32) float64 {
	const (
		minUsers       = 0.1 // keeps unused definitions in order among themselves
		privateDivisor = 50
		plainDivisor   = 10
		typeFactor     = 2
		memberDivisor  = 3
	)
	name := strings.TrimRight(symbol.Name, "?!")
	users := max(float64(x.users[hashName(name)]-definitions), minUsers)
	score := users / float64(definitions*definitions)
	if strings.HasPrefix(name, "_") {
		return score / privateDivisor
	}

	isType := !slices.Contains(kindsOtherThanTypes, symbol.Kind)
	isCapitalized := name != "" && unicode.IsUpper(rune(name[0]))
	if !hasSeveralWords(name) {
		if !isCapitalized {
			score = math.Sqrt(score) / plainDivisor
		} else if !isType {
			score = math.Sqrt(score)
		}
	}
	switch {
	case isType:
		return score * typeFactor
	case symbol.Kind == "function":
		return score
	}
	return score / memberDivisor
}

var kindsOtherThanTypes = []string{"function", "method", "declaration", "const", "var", "macro", "property", "module"}

// hasSeveralWords reports whether a name is in snake case or, if it is not very short, in camel case.
func hasSeveralWords(name string) bool {
	const minCamelCase = 5
	if strings.Contains(strings.Trim(name, "_"), "_") {
		return true
	}
	return len(name) >= minCamelCase && name != strings.ToUpper(name) && strings.ContainsFunc(name[1:], unicode.IsUpper)
}

// minorPathMarks are in the paths of tests, examples, and code that is generated or someone else's.
var minorPathMarks = []string{
	"/test", "_test.", ".test.", ".spec.", "/spec/", "/__tests__/", "/vendor/", "/third_party/", "/example", ".min.",
	".pb.",
}

func fileWeight(path string) float64 {
	const minorWeight = 0.02
	path = "/" + strings.ToLower(path)
	for _, mark := range minorPathMarks {
		if strings.Contains(path, mark) {
			return minorWeight
		}
	}
	return 1
}
