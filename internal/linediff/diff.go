// Package linediff compares and merges texts line by line. A text need not be UTF-8, nor end with a line break.
package linediff

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// An edit replaces the lines from start up to end.
type edit struct {
	start, end int
	lines      []string
}

func split(text string) []string { return slices.Collect(strings.Lines(text)) }

// exactLimit is about how many changed lines package lcs finds exactly. Past that, it replaces all the middle.
const exactLimit = 90

// compare returns the edits that make one list of lines into another, in order.
func compare(before, after []string) (edits []edit) {
	edits = compareFrom(0, before, after)
	if countLines(edits) < exactLimit {
		return edits
	}
	edits = nil
	from := pair{}
	for _, to := range append(anchors(before, after), pair{len(before), len(after)}) {
		edits = append(edits, compareFrom(from.before, before[from.before:to.before], after[from.after:to.after])...)
		from = pair{to.before + 1, to.after + 1}
	}
	return edits
}

func compareFrom(offset int, before, after []string) (edits []edit) {
	if slices.Equal(before, after) {
		return nil
	}
	for _, d := range lcs.DiffLines(before, after) {
		edits = append(edits, edit{start: offset + d.Start, end: offset + d.End, lines: after[d.ReplStart:d.ReplEnd]})
	}
	return edits
}

func countLines(edits []edit) (count int) {
	for _, e := range edits {
		count += e.end - e.start + len(e.lines)
	}
	return count
}

// A pair is the number of a line in each of two texts.
type pair struct{ before, after int }

// anchors returns the longest series of lines that each text has just once, and that both have in the same order.
func anchors(before, after []string) []pair {
	inBefore, inAfter := uniqueLines(before), uniqueLines(after)
	var pairs []pair
	var previous []int // of each pair, the one before it in the longest series that ends with it
	var ends []int     // for each length, the pair that ends such a series soonest
	for i, line := range before {
		j, found := inAfter[line]
		if !found || j < 0 || inBefore[line] < 0 {
			continue
		}
		length := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].after > j })
		previous = append(previous, -1)
		if length > 0 {
			previous[len(pairs)] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, 0)
		}
		ends[length] = len(pairs)
		pairs = append(pairs, pair{i, j})
	}

	var series []pair
	if len(ends) > 0 {
		for at := ends[len(ends)-1]; at >= 0; at = previous[at] {
			series = append(series, pairs[at])
		}
	}
	slices.Reverse(series)
	return series
}

// uniqueLines gives the number of each line, or -1 for one that is repeated.
func uniqueLines(lines []string) map[string]int {
	numbers := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, isRepeat := numbers[line]; isRepeat {
			i = -1
		}
		numbers[line] = i
	}
	return numbers
}

// Count returns how many lines have been added or removed.
func Count(before, after string) int { return countLines(compare(split(before), split(after))) }

// contextLines is how many unchanged lines a hunk has at each end.
const contextLines = 3

// Hunks returns a unified diff, without its two lines of file names.
func Hunks(before, after string) string {
	var out strings.Builder
	lines := split(before)
	edits := compare(lines, split(after))
	shift := 0
	for len(edits) > 0 {
		count := 1
		for count < len(edits) && edits[count].start-edits[count-1].end <= 2*contextLines {
			count++
		}
		shift += writeHunk(&out, lines, edits[:count], shift)
		edits = edits[count:]
	}
	return out.String()
}

// writeHunk returns how many lines the text gains by it. Shift is how many it has gained before.
func writeHunk(out *strings.Builder, lines []string, edits []edit, shift int) (gain int) {
	start := max(edits[0].start-contextLines, 0)
	end := min(edits[len(edits)-1].end+contextLines, len(lines))
	for _, e := range edits {
		gain += len(e.lines) - (e.end - e.start)
	}
	fmt.Fprintf(out, "@@ -%s +%s @@\n", span(start, end-start), span(start+shift, end-start+gain))
	for _, e := range edits {
		writeLines(out, ' ', lines[start:e.start])
		writeLines(out, '-', lines[e.start:e.end])
		writeLines(out, '+', e.lines)
		start = e.end
	}
	writeLines(out, ' ', lines[start:end])
	return gain
}

func span(start, length int) string {
	switch length {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, length)
}

func writeLines(out *strings.Builder, mark byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(mark)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
