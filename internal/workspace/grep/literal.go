package grep

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A needle is a literal, found by the vectorised search for its rarest byte.
type needle struct {
	text []byte
	fold bool
	rare byte
	at   int // of rare, in text
}

// index returns the offset of the needle's first occurrence in data, or len(data).
func (n needle) index(data []byte) int {
	for i := n.at; i < len(data); i++ {
		skip := bytes.IndexByte(data[i:], n.rare)
		if skip < 0 {
			break
		}
		i += skip
		if n.starts(data[i-n.at:]) {
			return i - n.at
		}
	}
	return len(data)
}

// starts reports whether data starts with the needle.
func (n *needle) starts(data []byte) bool {
	here := data[:min(len(data), len(n.text))]
	return bytes.Equal(here, n.text) || (n.fold && bytes.EqualFold(here, n.text))
}

// maxCost is where needles stop paying. Past this share of a text's bytes,
// stopping at each rare one costs more than the automaton.
const maxCost = 0.08

// requiredNeedles returns literals of which every match contains one, or nil if there
// are none worth using. With them comes a sieve, if that is the cheaper way to find them.
func requiredNeedles(re *syntax.Regexp) ([]needle, *sieve) {
	needles := required(re)
	if needles == nil {
		return nil, nil
	}
	if stride := strideFor(needles); stride > 0 && probeCost/float64(stride) < cost(needles) {
		return needles, newSieve(needles)
	}
	if cost(needles) <= maxCost {
		return needles, nil
	}
	return nil, nil
}

// required returns the cheapest set of literals of which every match of re contains one, or nil.
func required(re *syntax.Regexp) (best []needle) {
	consider := func(needles []needle) {
		if cost(needles) < cost(best) {
			best = needles
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		varies := func(r rune) bool { return !fixedBytes(r, fold) }
		for part := range strings.FieldsFuncSeq(string(re.Rune), varies) {
			consider(needlesFor(part, fold))
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			consider(required(sub))
		}
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			needles := required(sub)
			if needles == nil {
				return nil
			}
			best = append(best, needles...)
		}
	}
	return best
}

// fixedBytes reports whether r matches only its own encoding, ASCII case aside.
// U+FFFD matches any invalid byte, and k and s fold to letters outside ASCII.
func fixedBytes(r rune, fold bool) bool {
	if fold {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if max(r, other) >= utf8.RuneSelf {
				return false
			}
		}
	}
	return r != utf8.RuneError
}

// needlesFor returns the needle for a literal, or two if its rarest byte may be in either case.
func needlesFor(text string, fold bool) []needle {
	if fold {
		text = strings.ToLower(text)
	}
	n := needle{text: []byte(text), fold: fold, rare: text[0]}
	for i, b := range n.text {
		if frequency(b) < frequency(n.rare) {
			n.rare = b
			n.at = i
		}
	}
	if !fold || n.rare < 'a' || n.rare > 'z' {
		return []needle{n}
	}
	upper := n
	upper.rare = byte(unicode.ToUpper(rune(n.rare)))
	return []needle{n, upper}
}

// cost estimates the work of searching for needles, in stops per byte.
func cost(needles []needle) float64 {
	if needles == nil {
		return math.Inf(1)
	}
	const (
		passCost    = 0.002 // of one more pass over the text
		lineCost    = 10    // of looking at a line
		chanceOfFit = 0.25  // that each further byte of a needle matches
	)
	total := 0.0
	for _, n := range needles {
		occurs := frequency(n.rare) * math.Pow(chanceOfFit, float64(len(n.text)-1))
		total += passCost + frequency(n.rare) + lineCost*occurs
	}
	return total
}

// frequency roughly estimates a byte's share of source code.
func frequency(b byte) float64 {
	const commonestFirst = " et\trnaiso0lc,dpux.f)(m/1g\"=_hb2Av:SETRIy}{C-" +
		"wM4N6P3DO8kLF5*V[]B97UG'zW;H&X\\<>!q+Yj#K%|Z$Q`J@?^~"
	rank := strings.IndexByte(commonestFirst, b)
	if rank < 0 {
		rank = len(commonestFirst)
	}
	const commonestShare, decay = 0.07, 0.94
	return commonestShare * math.Pow(decay, float64(rank))
}
