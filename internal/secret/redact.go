package secret

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Marker starts what stands for a credential in redacted text: "[redacted:NAME]".
const Marker = "[redacted:"

// minLength is the shortest value that is worth hiding wherever it appears.
const minLength = 12

// A Redactor replaces credentials in text. The zero value knows the well-known
// token shapes only. It is safe for concurrent use.
type Redactor struct {
	mu    sync.RWMutex
	known []known

	search projectSearch
}

// A known is a value to hide, and the name that its marker shows.
type known struct {
	name  string
	value Value
}

// Add makes a value one to hide, unless it is short, a plain word, a number or a path.
func (r *Redactor) Add(name, value string) {
	value = strings.TrimSpace(value)
	if !worthHiding(value) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.known, func(k known) bool { return k.value.Reveal() == value }) {
		r.known = append(r.known, known{name: name, value: New(value)})
	}
}

// addVariable hides only the password of an address, whose host is worth seeing.
func (r *Redactor) addVariable(name, value string) {
	r.Add(name, cmp.Or(urlPassword(value), value))
}

// worthHiding rules out the values that would be found in ordinary text too.
func worthHiding(value string) bool {
	if len(value) < minLength {
		return false
	}
	isNumber := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsDigit(r) && r != '.' })
	return !isNumber && !isWords(value) && !isPath(value)
}

// isWords accepts "development", "Administrator" and "your-key-here". A run of
// letters longer than any common word is more likely to be random.
func isWords(value string) bool {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("-_ ", r) }) {
		letters := !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
		oneCase := word[1:] == strings.ToLower(word[1:]) || word == strings.ToUpper(word)
		if !letters || !oneCase || len(word) > 15 {
			return false
		}
	}
	return true
}

func isPath(value string) bool {
	for _, start := range []string{"./", "../", "~/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	if value[0] != '/' {
		return value[1:3] == `:\`
	}
	// One base64 key in 64 starts with a slash too, but not with a directory's name.
	top, _, nested := strings.Cut(value[1:], "/")
	return nested && len(top) > 2 && isWords(top)
}

// A span is a credential's place in a text, in bytes.
type span struct {
	start, end int
	name       string
}

// Redact replaces every credential in text with a marker.
func (r *Redactor) Redact(text string) string {
	var spans []span
	r.mu.RLock()
	for _, k := range r.known {
		value := k.value.Reveal()
		for at := range occurrences(text, value) {
			spans = append(spans, span{start: at, end: at + len(value), name: k.name})
		}
	}
	r.mu.RUnlock()
	spans = findShapes(spans, text)
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })

	var b strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			b.WriteString(text[done:s.start])
			b.WriteString(Marker + s.name + "]")
			// Kept, so that the lines after a private key keep their numbers.
			b.WriteString(strings.Repeat("\n", strings.Count(text[s.start:s.end], "\n")))
		}
		done = max(done, s.end)
	}
	b.WriteString(text[done:])
	return b.String()
}

// Adds returns a marker that after holds more often than before does, or "".
// Writing such content would put the marker in the place of the real value.
// Only the markers that this redactor could write count.
func (r *Redactor) Adds(before, after []byte) string {
	if !bytes.Contains(after, []byte(Marker)) {
		return ""
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	markers := []string{Marker + privateKey + "]"}
	for _, k := range r.known {
		markers = append(markers, Marker+k.name+"]")
	}
	for _, s := range shapes {
		markers = append(markers, Marker+s.name+"]")
	}
	for _, marker := range markers {
		if bytes.Count(after, []byte(marker)) > bytes.Count(before, []byte(marker)) {
			return marker
		}
	}
	return ""
}
