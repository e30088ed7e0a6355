package importer

// This file writes values as ral source.

import (
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

func quote(text string) string { return value.Quote(text) }

// inQuotes returns a text as it stands between the quotes that quote gives it.
func inQuotes(text string) string {
	quoted := strings.Trim(quote(text), "#")
	return quoted[1 : len(quoted)-1]
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = quote(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// A record is fields in the order that they are best read in. Its methods leave out what is empty.
type record []string

func (r *record) add(key, source string) { *r = append(*r, ral.Key(key)+": "+source) }

func (r *record) addText(key, text string) {
	if text != "" {
		r.add(key, quote(text))
	}
}

func (r *record) addList(key string, texts []string) {
	if len(texts) > 0 {
		r.add(key, list(texts))
	}
}

func (r *record) addTable(key string, texts map[string]string) {
	var table record
	for _, name := range sortedKeys(texts) {
		table.add(name, quote(texts[name]))
	}
	if len(table) > 0 {
		r.add(key, table.String())
	}
}

func (r *record) addSeconds(key string, seconds float64) {
	if seconds > 0 {
		r.add(key, strings.TrimSuffix(value.FormatFloat(seconds), ".0"))
	}
}

func (r record) String() string { return "[" + strings.Join(r, ", ") + "]" }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
