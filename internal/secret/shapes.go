package secret

import (
	"iter"
	"strings"
)

// A shape is a kind of token that its issuer made recognisable: a prefix, then
// at least so many letters, digits and bytes of extra.
type shape struct {
	name     string
	prefixes []string
	length   int
	extra    string
}

// The shapes are matched by hand: compiling them as regular expressions would
// delay every start, and run slower.
var shapes = []shape{
	{"api-key", []string{"sk-"}, 32, "-_"},
	{"api-key", []string{"xai-", "gsk_", "hf_"}, 32, ""},
	{"aws-key", []string{"AKIA", "ASIA"}, 16, ""},
	{"github-token", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, 36, "_"},
	{"gitlab-token", []string{"glpat-"}, 20, "-_."},
	{"google-key", []string{"AIza"}, 35, "-_"},
	{"google-token", []string{"ya29."}, 40, "-_."},
	{"npm-token", []string{"npm_"}, 36, ""},
	{"pypi-token", []string{"pypi-AgE"}, 50, "-_"},
	{"slack-token", []string{"xoxb-", "xoxp-", "xoxa-", "xapp-"}, 24, "-"},
	{"stripe-key", []string{"sk_live_", "rk_live_", "whsec_"}, 24, ""},
	{"jwt", []string{"eyJhbGci", "eyJ0eXAi", "eyJraWQi"}, 60, "-_."},
}

const privateKey = "private-key"

// shortestToken is the length of the shortest text that has any of the shapes.
const shortestToken = 20

// findShapes appends the places of well-known tokens in text.
func findShapes(spans []span, text string) []span {
	if len(text) < shortestToken {
		return spans
	}
	possible := openings.shapesIn(text)
	for i, s := range shapes {
		if possible&(1<<i) == 0 {
			continue
		}
		for _, prefix := range s.prefixes {
			spans = s.find(spans, text, prefix)
		}
	}
	return findPrivateKeys(spans, text)
}

// A shapeSet has a bit for each of shapes.
type shapeSet uint64

// An openingTable says which shapes can have each byte in each of their first three places. With it one pass over a
// text rules out nearly all shapes, where a search for each prefix would take dozens.
type openingTable [3][256]shapeSet

var openings = func() (table openingTable) {
	for i, s := range shapes {
		for _, prefix := range s.prefixes {
			for place := range table {
				table[place][prefix[place]] |= 1 << i
			}
		}
	}
	return table
}()

// shapesIn returns all the shapes that have a prefix in text, and perhaps others.
func (t *openingTable) shapesIn(text string) (possible shapeSet) {
	var afterOne, afterTwo shapeSet // those that match the last byte, and the last two
	for i := range len(text) {
		c := text[i]
		possible |= afterTwo & t[2][c]
		afterTwo = afterOne & t[1][c]
		afterOne = t[0][c]
	}
	return possible
}

// find appends the places of the tokens that start with one of the shape's prefixes.
func (s shape) find(spans []span, text, prefix string) []span {
	end := 0
	for at := range occurrences(text, prefix) {
		if at < end || !startsWord(text, at) {
			continue
		}
		start := at + len(prefix)
		end = start
		for end < len(text) && s.allows(text[end]) {
			end++
		}
		// A full stop at the end belongs to the sentence.
		body := strings.TrimRight(text[start:end], ".")
		if len(body) >= s.length && !isWords(body) && !isRepeated(body) {
			spans = append(spans, span{start: at, end: start + len(body), name: s.name})
		}
	}
	return spans
}

func (s shape) allows(c byte) bool { return isAlphanumeric(c) || strings.IndexByte(s.extra, c) >= 0 }

// startsWord reports whether a word starts at an offset, counting an escape such as \n as a space.
func startsWord(text string, at int) bool {
	afterEscape := at > 1 && text[at-2] == '\\'
	return at == 0 || !isAlphanumeric(text[at-1]) || afterEscape
}

// isRepeated reports whether a token's body is a placeholder such as xxxxxxxx.
func isRepeated(body string) bool { return strings.Trim(body, body[:1]) == "" }

// The marks and sizes of a private key in PEM form.
const (
	keyHeader  = "PRIVATE KEY-----"
	keyFooter  = "-----END"
	longestKey = 16 << 10
	// keyRun is how many base64 characters in a row are taken for a line of a key.
	keyRun = 48
)

// findPrivateKeys finds what lies between the first and last lines of a PEM key.
// Source code that only names those lines has no long run of base64 after the first.
func findPrivateKeys(spans []span, text string) []span {
	const beginReach, longestPreamble, longestLastLine = 24, 200, 100
	for at := range occurrences(text, keyHeader) {
		if !strings.Contains(text[max(0, at-beginReach):at], "BEGIN") {
			continue
		}
		start := at + len(keyHeader)
		body, _, _ := strings.Cut(text[start:min(len(text), start+longestKey)], keyFooter)
		first, last := base64Extent(body)
		if first < 0 || first > longestPreamble {
			continue
		}
		if len(body)-last < longestLastLine {
			last = len(strings.TrimRight(body, "\r\n"))
		}
		spans = append(spans, span{start: start + first, end: start + last, name: privateKey})
	}
	return spans
}

// base64Extent returns where the first long run of base64 starts, or -1, and where the last one ends.
func base64Extent(text string) (first, last int) {
	first = -1
	run := 0
	for i := range len(text) {
		c := text[i]
		if !isAlphanumeric(c) && c != '+' && c != '/' && c != '=' {
			run = 0
			continue
		}
		run++
		if run < keyRun {
			continue
		}
		last = i + 1
		if first < 0 {
			first = last - run
		}
	}
	return first, last
}

func isAlphanumeric(c byte) bool {
	return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9')
}

// occurrences yields the offsets of part in text.
func occurrences(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(part) {
			i := strings.Index(text[at:], part)
			if i < 0 || !yield(at+i) {
				return
			}
			at += i
		}
	}
}

// IsKey reports whether typed text could be a key: one word of ASCII.
func IsKey(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
