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

// findShapes appends the places of well-known tokens in text.
func findShapes(spans []span, text string) []span {
	if len(text) < 20 {
		return spans
	}
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			end := 0
			for at := range occurrences(text, prefix) {
				if at < end || !startsWord(text, at) {
					continue
				}
				start := at + len(prefix)
				for end = start; end < len(text) && (isAlphanumeric(text[end]) || strings.IndexByte(s.extra, text[end]) >= 0); {
					end++
				}
				if body := strings.TrimRight(text[start:end], "."); len(body) >= s.length && !isWords(body) && !isRepeated(body) {
					spans = append(spans, span{at, start + len(body), s.name})
				}
			}
		}
	}
	return findPrivateKeys(spans, text)
}

// startsWord also accepts a place after an escape such as \n.
func startsWord(text string, at int) bool {
	return at == 0 || !isAlphanumeric(text[at-1]) || at > 1 && text[at-2] == '\\'
}

// isRepeated tells a placeholder such as xxxxxxxx.
func isRepeated(body string) bool { return strings.Trim(body, body[:1]) == "" }

// findPrivateKeys finds what lies between the first and last lines of a PEM key.
// Source code that only names those lines has no long run of base64 after the first.
func findPrivateKeys(spans []span, text string) []span {
	const header, footer, longestKey = "PRIVATE KEY-----", "-----END", 16 << 10
	for at := range occurrences(text, header) {
		if !strings.Contains(text[max(0, at-24):at], "BEGIN") {
			continue
		}
		start := at + len(header)
		body, _, _ := strings.Cut(text[start:min(len(text), start+longestKey)], footer)
		first := -1
		last := 0
		run := 0
		for i := range len(body) {
			if c := body[i]; !isAlphanumeric(c) && c != '+' && c != '/' && c != '=' {
				run = 0
			} else if run++; run >= 48 {
				last = i + 1
				if first < 0 {
					first = last - run
				}
			}
		}
		if first < 0 || first > 200 {
			continue
		}
		if len(body)-last < 100 { // the short last line
			last = len(strings.TrimRight(body, "\r\n"))
		}
		spans = append(spans, span{start + first, start + last, privateKey})
	}
	return spans
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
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
