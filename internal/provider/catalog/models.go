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

// Find looks a model up.
func Find(providerName, id string) (Entry, bool) {
	start := strings.Index(table, "\n"+providerName+"/"+id+"\t")
	if start < 0 || strings.ContainsAny(id, "\t\n") {
		return Entry{}, false
	}
	line, _, _ := strings.Cut(table[start+1:], "\n")
	return parse(line), true
}

// Models lists a provider's models.
func Models(providerName string) []Entry {
	var entries []Entry
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, providerName+"/") {
			entries = append(entries, parse(strings.TrimSuffix(line, "\n")))
		}
	}
	return entries
}

func parse(line string) Entry {
	column := strings.Split(line, "\t")
	e := Entry{Protocol: strings.TrimPrefix(column[7], "-")}
	e.Provider, e.ID, _ = strings.Cut(column[0], "/")
	e.Listed = true
	e.Window = int(number(column[1]))
	e.MaxOutput = int(number(column[2]))
	e.Images = strings.Contains(column[3], "i")
	e.Reasons = strings.Contains(column[3], "r")
	for name := range strings.SplitSeq(column[4], ",") {
		if effort, err := provider.ParseEffort(name); err == nil {
			e.Efforts |= 1 << effort
		}
	}
	e.Price = parsePrice(column[5])
	e.Price.Search = number(column[6])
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

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
