// Package symbols finds the definitions in source files, and keeps an index of a
// tree's that ranks them by how widely they are used.
//
// Go is parsed. Other languages are read as tokens, with comments and strings
// taken out, and definitions are told by the few tokens around them. That needs
// no grammar and copes with code that does not compile, but misses what macros
// define and what is defined inside a function.
package symbols

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// A Symbol is a definition.
type Symbol struct {
	Name   string
	Parent string // the type or module that it belongs to, if any
	Kind   string
	Line   int    // from 1
	Text   string // that line, trimmed
}

// FullName puts the parent before the name.
func (s Symbol) FullName() string {
	if s.Parent == "" {
		return s.Name
	}
	return s.Parent + "." + s.Name
}

// Knows reports whether a file's name is that of a language read here.
func Knows(name string) bool { return languageOf(name) != nil }

// Extract returns a file's definitions in order, and the names that it uses, each once, by hash.
func Extract(name, source string) (found []Symbol, uses []uint32) {
	lang := languageOf(name)
	if lang == nil {
		return nil, nil
	}
	text := strings.TrimPrefix(source, textfile.BOM)
	tokens := lex(lang, text)
	switch {
	case lang == golang:
		found = goSymbols(text)
	case lang.indented:
		found = indentedSymbols(lang, tokens)
	default:
		found = bracedSymbols(lang, tokens)
	}
	addLines(found, text)
	return found, usedNames(tokens)
}

// addLines gives each symbol its line of text. It copies every string, so that the index does not hold the source.
func addLines(found []Symbol, text string) {
	const maxText = 160
	validCopy := func(s string) string { return strings.Clone(strings.ToValidUTF8(s, "")) }
	line := 1
	for i := range found {
		symbol := &found[i]
		for line < symbol.Line {
			_, text, _ = strings.Cut(text, "\n")
			line++
		}
		// The search for the line's end is bounded, since a minified file is one line with every symbol in it.
		shown, _, _ := strings.Cut(text[:min(len(text), 2*maxText)], "\n")
		shown = strings.TrimSuffix(strings.TrimSpace(shown), "{")
		shown = strings.TrimSpace(shown)
		symbol.Text = validCopy(shown[:min(len(shown), maxText)])
		symbol.Name = validCopy(symbol.Name)
		symbol.Parent = validCopy(symbol.Parent)
	}
}

// usedNames returns the hash of each name once. It leaves out names too short to tell anything by.
func usedNames(tokens []token) (hashes []uint32) {
	const minLength = 3
	for _, t := range tokens {
		if t.isName() && len(t.text) >= minLength {
			hashes = append(hashes, hashName(t.text))
		}
	}
	slices.Sort(hashes)
	return slices.Clone(slices.Compact(hashes))
}

func hashName(name string) uint32 {
	h := fnv.New32a()
	h.Write([]byte(name))
	return h.Sum32()
}
