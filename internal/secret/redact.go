package secret

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/exarch-go/exarch/internal/textfile"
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
}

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
		r.known = append(r.known, known{name, New(value)})
	}
}

// addVariable hides only the password of an address, whose host is worth seeing.
func (r *Redactor) addVariable(name, value string) {
	r.Add(name, cmp.Or(urlPassword(value), value))
}

// AddDotenv hides the credential-like values in the content of a .env file.
func (r *Redactor) AddDotenv(content []byte) {
	text, err := textfile.Decode(content)
	if err != nil {
		text = string(content) // one stray byte must not give the rest away
	}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		if !ok || value == "" || strings.HasPrefix(name, "#") {
			continue
		}
		value = dotenvValue(value)
		if IsCredential(name, value) && !strings.HasPrefix(value, "${") {
			r.addVariable(name, value)
			r.addVariable(name, strings.ReplaceAll(value, `\"`, `"`)) // as a program that loads it prints it
		}
	}
}

// dotenvValue takes the quotes and the comment off what follows an equals sign.
func dotenvValue(text string) string {
	quote := text[0]
	quoted := strings.IndexByte("\"'`", quote) >= 0
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quoted && c == quote:
			return text[1:i]
		case !quoted && c == '#' && (text[i-1] == ' ' || text[i-1] == '\t'):
			return strings.TrimSpace(text[:i])
		}
	}
	if quoted {
		return text[1:]
	}
	return text
}

func worthHiding(value string) bool {
	if len(value) < minLength {
		return false
	}
	only := func(ok func(rune) bool) bool {
		return !strings.ContainsFunc(value, func(r rune) bool { return !ok(r) })
	}
	number := only(func(r rune) bool { return unicode.IsDigit(r) || r == '.' })
	return !number && !isWords(value) && !isPath(value)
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
			spans = append(spans, span{at, at + len(value), k.name})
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
