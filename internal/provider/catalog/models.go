package catalog

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/provider"
)

// table has a model on each line, and is searched as it is: nothing is parsed
// at start-up. Its head describes the columns; scripts/catalog.py writes it.
//
//go:embed models.tsv
var table string

// An Entry is a model, and its protocol if that is not its provider's usual one.
type Entry struct {
	provider.Model
	Protocol string
}

// Find looks a model up by its provider and its id.
func Find(providerName, id string) (Entry, bool) {
	start := strings.Index(table, "\n"+providerName+"/"+id+"\t")
	if start < 0 || strings.ContainsAny(id, "\t\n") {
		return Entry{}, false
	}
	line, _, _ := strings.Cut(table[start+1:], "\n")
	return parseEntry(line), true
}

// Models lists a provider's models.
func Models(providerName string) []Entry {
	var entries []Entry
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, providerName+"/") {
			entries = append(entries, parseEntry(strings.TrimSuffix(line, "\n")))
		}
	}
	return entries
}

// The columns of the table.
const (
	nameColumn = iota
	windowColumn
	outputColumn
	abilitiesColumn
	effortsColumn
	priceColumn
	searchColumn
	protocolColumn
)

// parseEntry reads a line of the table, in which "-" stands for an empty column.
func parseEntry(line string) Entry {
	columns := strings.Split(line, "\t")
	e := Entry{Protocol: strings.TrimPrefix(columns[protocolColumn], "-")}
	e.Provider, e.ID, _ = strings.Cut(columns[nameColumn], "/")
	e.Listed = true
	e.Window = int(number(columns[windowColumn]))
	e.MaxOutput = int(number(columns[outputColumn]))
	e.Images = strings.Contains(columns[abilitiesColumn], "i")
	e.Reasons = strings.Contains(columns[abilitiesColumn], "r")
	for name := range strings.SplitSeq(columns[effortsColumn], ",") {
		if effort, err := provider.ParseEffort(name); err == nil {
			e.Efforts |= provider.EffortSet(effort)
		}
	}
	e.Price = parsePrice(columns[priceColumn])
	e.Price.Search = number(columns[searchColumn])
	e.Searches = e.Price.Search > 0
	return e
}

// parsePrice reads "input/output/read/write", perhaps followed by " TOKENS " and the price above that.
func parsePrice(text string) *provider.Price {
	rates, rest, tiered := strings.Cut(text, " ")
	rate := strings.Split(rates, "/")
	p := &provider.Price{
		Input:      number(rate[0]),
		Output:     number(rate[1]),
		CacheRead:  number(rate[2]),
		CacheWrite: number(rate[3]),
	}
	if tiered {
		above, long, _ := strings.Cut(rest, " ")
		p.Above = int(number(above))
		p.Long = parsePrice(long)
	}
	return p
}

// number returns 0 for an empty column.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
