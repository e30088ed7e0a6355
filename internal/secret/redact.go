package secret

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Marker starts what stands for a credential in redacted text: "[redacted:NAME]".
const Marker = "[redacted:"

// A Redactor replaces credentials in text. The zero value knows the well-known
// token shapes only. It is safe for concurrent use.
type Redactor struct {
	mu    sync.RWMutex
	known index

	search projectSearch
}

// Add makes a credential one to hide, unless ordinary text could have it too, as it could a word or a path.
func (r *Redactor) Add(name, value string) {
	value = strings.TrimSpace(value)
	if !isSecretValue(value) {
		return
	}
	reversed := []rune(value)
	slices.Reverse(reversed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known.add(name, value)
	r.known.add(name, string(reversed))
}

// addVariable hides a setting if its name and its value together say that it is a secret.
// Of an address it hides only the password, since the host is worth seeing.
func (r *Redactor) addVariable(name, value string) {
	if password := urlPassword(value); password != "" {
		r.Add(name, password)
		if decoded, err := url.PathUnescape(password); err == nil {
			r.Add(name, decoded)
		}
		return
	}
	mentionsCredential := slices.ContainsFunc(wordsOfName(name), isCredentialWord)
	if namesCredential(name) || (mentionsCredential && isRandomValue(value)) {
		r.Add(name, value)
	}
}

// A span is a credential's place in a text, in bytes.
type span struct {
	start, end int
	name       string
}

// Redact replaces every credential in text with a marker.
func (r *Redactor) Redact(text string) string {
	if len(text) < shortest {
		return text
	}
	r.mu.RLock()
	spans := r.known.find(nil, text)
	spans = findShapes(spans, text)
	spans = r.known.findEncoded(spans, text)
	r.mu.RUnlock()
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
	for _, k := range r.known.all {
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
