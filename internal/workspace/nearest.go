package workspace

import (
	"errors"
	"fmt"
	"strings"
)

// notFoundError explains that old is not in text, and shows the lines of text that are most like it.
func notFoundError(text, old, new string) error {
	const maxShown = 20
	message := "the text to replace was not found"
	if strings.TrimSpace(new) != "" && strings.Count(text, new) == 1 {
		before, _, _ := strings.Cut(text, new)
		message += fmt.Sprintf(", though the new text is already at line %d", 1+strings.Count(before, "\n"))
	}
	have := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	want := strings.Split(strings.Trim(old, "\n"), "\n")
	start, found := nearest(have, want)
	if !found {
		return errors.New(message + "; nothing in the file is like it, so view the file again")
	}

	have = have[start:min(start+len(want), len(have))]
	differs := firstDifference(have, want)
	firstShown := max(0, min(differs-maxShown/2, len(have)-maxShown)) // keeps the difference in the middle
	message += ". The nearest lines are:"
	for i := firstShown; i < min(firstShown+maxShown, len(have)); i++ {
		message += fmt.Sprintf("\n%d\t%s", start+i+1, clip(validText(have[i])))
	}
	if differs >= 0 {
		message += fmt.Sprintf("\nline %d is %q", start+differs+1, clip(have[differs]))
		message += fmt.Sprintf("\n  you gave %q", clip(want[differs]))
	}
	return errors.New(message)
}

// firstDifference returns the index of the first line that does not match, or -1.
// It allows that the wanted text may begin and end within a line.
func firstDifference(have, want []string) int {
	for i, line := range have {
		isFirst := i == 0
		isLast := i == len(want)-1
		matches := line == want[i]
		switch {
		case isFirst && isLast:
			matches = strings.Contains(line, want[i])
		case isFirst:
			matches = strings.HasSuffix(line, want[i])
		case isLast:
			matches = strings.HasPrefix(line, want[i])
		}
		if !matches {
			return i
		}
	}
	return -1
}

// nearest finds the index in have at which want lines up best. It goes by the lines that are equal but for spacing
// or, if those prove nothing, by the line that is most like the longest wanted one.
func nearest(have, want []string) (start int, found bool) {
	longest := 0
	for i, line := range want {
		if len(line) > len(want[longest]) {
			longest = i
		}
	}
	target := withoutSpaces(want[longest])
	start, weight := alignEqualLines(have, want)
	if weight > len(target)/4 { // a lone brace proves nothing
		return start, true
	}
	at, found := mostSimilarLine(have, target)
	return max(at-longest, 0), found
}

// alignEqualLines lets each pair of equal lines vote, by its length, for the start that would line the two up.
// It returns the winner and its votes.
func alignEqualLines(have, want []string) (start, weight int) {
	const maxRepeats = 4 // keeps the voting linear
	positions := map[string][]int{}
	for i, line := range want {
		if key := withoutSpaces(line); key != "" && len(positions[key]) < maxRepeats {
			positions[key] = append(positions[key], i)
		}
	}
	votes := make([]int, len(have))
	for i, line := range have {
		key := withoutSpaces(line)
		for _, at := range positions[key] {
			candidate := max(i-at, 0)
			votes[candidate] += len(key)
			if votes[candidate] > weight {
				weight = votes[candidate]
				start = candidate
			}
		}
	}
	return start, weight
}

// mostSimilarLine finds the line that has the largest share of adjacent byte pairs in common with target.
func mostSimilarLine(lines []string, target string) (at int, found bool) {
	const minSimilarity = 0.4
	targetPairs := map[string]bool{}
	for i := range len(target) - 1 {
		targetPairs[target[i:i+2]] = true
	}
	best := minSimilarity
	for index, line := range lines {
		line = withoutSpaces(line)
		shared := 0
		for i := range len(line) - 1 {
			if targetPairs[line[i:i+2]] {
				shared++
			}
		}
		similarity := 2 * float64(min(shared, len(target))) / float64(len(target)+len(line)+1)
		if similarity > best {
			best = similarity
			at = index
			found = true
		}
	}
	return at, found
}

func withoutSpaces(line string) string { return strings.Join(strings.Fields(line), "") }
