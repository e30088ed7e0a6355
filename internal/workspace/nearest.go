package workspace

import (
	"errors"
	"fmt"
	"strings"
)

// missing explains that old is not in text, with the real lines most like it.
func missing(text, old, new string) error {
	const maxShown = 20
	var b strings.Builder
	b.WriteString("the text to replace was not found")
	if strings.TrimSpace(new) != "" && strings.Count(text, new) == 1 {
		fmt.Fprintf(&b, ", though the new text is already at line %d", 1+strings.Count(text[:strings.Index(text, new)], "\n"))
	}
	have := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	want := strings.Split(strings.Trim(old, "\n"), "\n")
	start, ok := nearest(have, want)
	if !ok {
		return errors.New(b.String() + "; nothing in the file is like it, so view the file again")
	}
	have = have[start:min(start+len(want), len(have))]
	differs := firstDifference(have, want)
	from := max(0, min(differs-maxShown/2, len(have)-maxShown))
	b.WriteString(". The nearest lines are:")
	for i := from; i < min(from+maxShown, len(have)); i++ {
		fmt.Fprintf(&b, "\n%d\t%s", start+i+1, clip(string(lineText(have[i]))))
	}
	if differs >= 0 {
		fmt.Fprintf(&b, "\nline %d is %q\n  you gave %q", start+differs+1, clip(have[differs]), clip(want[differs]))
	}
	return errors.New(b.String())
}

// firstDifference allows that the wanted text may begin and end within a line.
func firstDifference(have, want []string) int {
	for i, line := range have {
		first, last := i == 0, i == len(want)-1
		switch {
		case line == want[i]:
		case first && last && strings.Contains(line, want[i]):
		case first && strings.HasSuffix(line, want[i]):
		case last && strings.HasPrefix(line, want[i]):
		default:
			return i
		}
	}
	return -1
}

// nearest finds where want best lines up with have. Lines that are equal but
// for spacing vote for a position. If none are, the longest line picks its likest.
func nearest(have, want []string) (start int, ok bool) {
	const maxRepeats = 4 // keeps the voting linear
	positions := map[string][]int{}
	longest := 0
	for i, line := range want {
		if key := squeeze(line); key != "" && len(positions[key]) < maxRepeats {
			positions[key] = append(positions[key], i)
		}
		if len(line) > len(want[longest]) {
			longest = i
		}
	}
	votes, best := make([]int, len(have)), 0
	for i, line := range have {
		key := squeeze(line)
		for _, at := range positions[key] {
			from := max(i-at, 0)
			votes[from] += len(key)
			if votes[from] > best {
				best, start = votes[from], from
			}
		}
	}
	target := squeeze(want[longest])
	if best > len(target)/4 { // a lone brace proves nothing
		return start, true
	}
	wanted := pairs(target)
	bestShare := 0.4
	for i, line := range have {
		if share := likeness(wanted, len(target), squeeze(line)); share > bestShare {
			bestShare = share
			start = max(i-longest, 0)
			ok = true
		}
	}
	return start, ok
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), "") }

func pairs(s string) map[string]bool {
	set := map[string]bool{}
	for i := 1; i < len(s); i++ {
		set[s[i-1:i+1]] = true
	}
	return set
}

// likeness is the share of adjacent byte pairs that a line has in common with a text of size bytes.
func likeness(wanted map[string]bool, size int, line string) float64 {
	shared := 0
	for i := 1; i < len(line); i++ {
		if wanted[line[i-1:i+1]] {
			shared++
		}
	}
	return 2 * float64(min(shared, size)) / float64(size+len(line)+1)
}
