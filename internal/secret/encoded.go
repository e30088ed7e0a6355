package secret

import (
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A program may print a secret in base64, as a dump or with escapes. Each such encoding is found by gathering all the
// parts of a text that could be in it, decoding them as one stream, and searching that. So it does not matter where
// an encoded text starts, how its lines are wrapped, or what else is in it.

// A gathering is the parts of a text that may be in one encoding.
type gathering struct {
	bits    int    // how many each symbol stands for
	symbols []byte // their values
	parts   []part
}

// A part says where in the text some symbols came from.
type part struct {
	first      int // the index of its first symbol
	start, end int
	// isExact says that each symbol is one byte of the text. Otherwise the part is hidden whole.
	isExact bool
}

// take adds a run of digits, each of which has its value in a table.
func (g *gathering) take(text string, start, end int, values *[256]byte) {
	g.parts = append(g.parts, part{first: len(g.symbols), start: start, end: end, isExact: true})
	first := len(g.symbols)
	g.symbols = append(g.symbols, text[start:end]...)
	for i, c := range g.symbols[first:] {
		g.symbols[first+i] = values[c]
	}
}

// takeAs adds symbols that some bytes of the text stand for together.
func (g *gathering) takeAs(start, end int, symbols ...byte) {
	g.parts = append(g.parts, part{first: len(g.symbols), start: start, end: end})
	g.symbols = append(g.symbols, symbols...)
}

// search appends the places in the text of whatever find finds in the decoded bytes.
func (g *gathering) search(spans []span, find func([]span, string) []span) []span {
	if len(g.symbols)*g.bits < shortest*8 {
		return spans
	}
	// An encoded text may start at any symbol, and those that are a whole number of bytes apart decode alike.
	for skipped := 0; skipped == 0 || skipped*g.bits%8 != 0; skipped++ {
		for _, found := range find(nil, pack(g.symbols[skipped:], g.bits)) {
			first := skipped + found.start*8/g.bits
			last := skipped + (found.end*8-1)/g.bits
			found.start, _ = g.placeOf(first)
			_, found.end = g.placeOf(last)
			spans = append(spans, found)
		}
	}
	return spans
}

func (g *gathering) placeOf(symbol int) (start, end int) {
	after := sort.Search(len(g.parts), func(i int) bool { return g.parts[i].first > symbol })
	p := g.parts[after-1]
	if !p.isExact {
		return p.start, p.end
	}
	start = p.start + symbol - p.first
	return start, start + 1
}

// pack joins symbols of so many bits into bytes.
func pack(symbols []byte, bits int) string {
	if bits == 8 {
		return string(symbols)
	}
	packed := make([]byte, 0, len(symbols)*bits/8)
	var pending uint
	count := 0
	for _, symbol := range symbols {
		pending = pending<<(bits&7) | uint(symbol)
		count += bits
		if count >= 8 {
			count -= 8
			packed = append(packed, byte(pending>>(count&7)))
		}
	}
	return string(packed)
}

// These bits say which alphabets a byte is in.
const (
	inBase64 = 1 << iota
	notBase32
	notHex
	isUpper
)

// An alphabetTable has, for each byte, its bits and its value as a digit.
type alphabetTable struct{ kinds, base64, base32, hex, same [256]byte }

var alphabets = func() (t alphabetTable) {
	const upper, lower = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	for c := range t.same {
		t.same[c] = byte(c)
	}
	for _, alphabet := range []string{upper + lower + "0123456789+/", upper + lower + "0123456789-_"} {
		for value, c := range []byte(alphabet) {
			t.kinds[c] = inBase64 | notBase32 | notHex
			t.base64[c] = byte(value)
		}
	}
	for value, c := range []byte(upper + "234567") {
		t.kinds[c] &^= notBase32
		t.base32[c] = byte(value)
	}
	for _, alphabet := range []string{"0123456789abcdef", "0123456789ABCDEF"} {
		for value, c := range []byte(alphabet) {
			t.kinds[c] &^= notHex
			t.hex[c] = byte(value)
		}
	}
	for _, c := range []byte(upper) {
		t.kinds[c] |= isUpper
	}
	return t
}()

// A gatherer sorts the runs of letters and digits in a text by the encodings that they may be in.
type gatherer struct {
	text string
	// swapped is hex in words of two bytes with the low one first, as hexdump prints it.
	base64, base32, hex, swapped gathering
	longest                      int // run of base64

	groups   int // how many short runs of hex this line has had
	groupEnd int // where the last of them ended
	lineEnd  int // of the line that it was on
	dumpEnd  int // up to here, the line shows a dump's bytes as text
}

// findEncoded appends the places where text has a known value in an encoding, or a well-known token in base64.
func (x *index) findEncoded(spans []span, text string) []span {
	g := gatherer{
		text:    text,
		base64:  gathering{bits: 6},
		base32:  gathering{bits: 5},
		hex:     gathering{bits: 4},
		swapped: gathering{bits: 4},
	}
	g.gatherRuns()
	spans = g.base64.search(spans, func(found []span, decoded string) []span {
		if g.longest >= keyRun {
			found = findShapes(found, decoded)
		}
		return x.find(found, decoded)
	})
	if len(x.all) == 0 {
		return spans
	}
	others := []gathering{g.base32, g.hex, g.swapped, gatherSpaced(text)}
	if x.hasSigns {
		others = append(others, gatherUnescaped(text))
	}
	for _, other := range others {
		spans = other.search(spans, x.find)
	}
	return spans
}

func (g *gatherer) gatherRuns() {
	text := g.text
	for end := 0; end < len(text); end++ {
		start := end
		var kinds byte
		for end < len(text) && alphabets.kinds[text[end]]&inBase64 != 0 {
			kinds |= alphabets.kinds[text[end]]
			end++
		}
		if end > start {
			g.sortRun(start, end, kinds)
		}
	}
}

func (g *gatherer) sortRun(start, end int, kinds byte) {
	const shortestRun, shortestHex = 8, 2 * shortest
	length := end - start
	if (length >= shortestRun && kinds&isUpper != 0) || g.continues(&g.base64, start) {
		g.base64.take(g.text, start, end, &alphabets.base64)
		g.longest = max(g.longest, length)
	}
	if kinds&notBase32 == 0 && (length >= shortestRun || g.continues(&g.base32, start)) {
		g.base32.take(g.text, start, end, &alphabets.base32)
	}
	switch {
	case kinds&notHex == 0 && (length >= shortestHex || g.continues(&g.hex, start)):
		g.hex.take(g.text, start, end, &alphabets.hex)
	case kinds&notHex == 0 && (length == 2 || length == 4):
		g.takeGroup(start, end)
	case length == 4 && g.text[start:start+2] == "0x":
		g.takeGroup(start+2, end)
	}
}

// continues reports whether a run starts the line after one that ended in a long run of an encoding.
func (g *gatherer) continues(encoding *gathering, start int) bool {
	const narrowestWrap = 16
	if len(encoding.parts) == 0 {
		return false
	}
	last := encoding.parts[len(encoding.parts)-1]
	const longestBreak = 12 // a line ending and an indent
	if !last.isExact || last.end-last.start < narrowestWrap || start-last.end > longestBreak {
		return false
	}
	between := g.text[last.end:start]
	return strings.TrimSpace(between) == "" && strings.Contains(between, "\n")
}

// takeGroup adds one or two bytes of a dump. It stands for the rest of its line, which may show them as text too.
func (g *gatherer) takeGroup(start, end int) {
	if start >= g.lineEnd {
		g.groups = 0
		g.lineEnd = len(g.text)
		if length := strings.IndexByte(g.text[start:], '\n'); length >= 0 {
			g.lineEnd = start + length
		}
	}
	// That text may have words such as DB in it. It follows a bar, or after groups of two bytes a wider gap.
	const groupsInDump = 4
	if g.groups >= groupsInDump && start >= g.dumpEnd {
		gap := g.text[g.groupEnd:start]
		afterWords := g.hex.parts[len(g.hex.parts)-1].first+4 == len(g.hex.symbols)
		if len(gap) > 4 || strings.ContainsAny(gap, "|>") || (afterWords && strings.HasPrefix(gap, "  ")) {
			g.dumpEnd = g.lineEnd
		}
	}
	if start < g.dumpEnd {
		return
	}

	var digits [4]byte
	for i := start; i < end; i++ {
		digits[i-start] = alphabets.hex[g.text[i]]
	}
	g.groups++
	g.groupEnd = end
	g.hex.takeAs(start, g.lineEnd, digits[:end-start]...)
	if end-start == 4 {
		g.swapped.takeAs(start, g.lineEnd, digits[2], digits[3], digits[0], digits[1])
	}
}

// gatherSpaced gathers the characters that stand alone, as all do in the output of od -c, or in UTF-16.
func gatherSpaced(text string) gathering {
	g := gathering{bits: 8}
	// One that has no other near it is most likely a sign in code. The gap may hold the offset on a dump's next line.
	const widestGap = 12
	previous := -1
	isPreviousTaken := false
	for at := 0; at < len(text); at++ {
		if text[at] <= ' ' {
			continue
		}
		start := at
		for at < len(text) && text[at] > ' ' {
			at++
		}
		if at-start > 1 {
			continue
		}
		isNear := previous >= 0 && start-previous <= widestGap
		if isNear && !isPreviousTaken {
			g.takeAs(previous, previous+1, text[previous])
		}
		if isNear {
			g.takeAs(start, at, text[start])
		}
		previous = start
		isPreviousTaken = isNear
	}
	return g
}

// gatherUnescaped gathers a text with its escapes read: those of URLs, JSON, shells, C and HTML.
func gatherUnescaped(text string) gathering {
	g := gathering{bits: 8}
	taken := 0
	for at := 0; at < len(text); at++ {
		if c := text[at]; c != '%' && c != '\\' && c != '&' {
			continue
		}
		meaning, length := readEscape(text[at:])
		if length == 0 {
			continue
		}
		if at > taken {
			g.take(text, taken, at, &alphabets.same)
		}
		taken = at + length
		g.takeAs(at, taken, []byte(meaning)...)
		at = taken - 1
	}
	if taken > 0 && taken < len(text) {
		g.take(text, taken, len(text), &alphabets.same)
	}
	return g
}

// readEscape returns what the escape at the start of a text stands for. Its length is zero if there is none.
func readEscape(text string) (meaning string, length int) {
	const longestEntity = 10
	switch {
	case len(text) < 2:
	case text[0] == '%':
		if b, err := strconv.ParseUint(text[1:min(3, len(text))], 16, 8); err == nil && len(text) > 2 {
			return string([]byte{byte(b)}), 3
		}
	case text[0] == '&':
		end := strings.IndexByte(text[:min(longestEntity, len(text))], ';') + 1
		meaning = html.UnescapeString(text[:end])
		if meaning != text[:end] {
			return meaning, end
		}
	case !isAlphanumeric(text[1]) && text[1] < utf8.RuneSelf:
		return text[1:2], 2
	case text[1] == 'x' || text[1] == 'u':
		if r, isWide, rest, err := strconv.UnquoteChar(text, 0); err == nil && isWide {
			return string(r), len(text) - len(rest)
		} else if err == nil {
			return string([]byte{byte(r)}), len(text) - len(rest)
		}
	}
	return "", 0
}
