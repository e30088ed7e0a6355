package secret

import "strings"

// A Stream redacts a text that arrives in pieces. A secret may be split between two
// pieces, so it holds back any end of the text that could be the start of one.
type Stream struct {
	redactor *Redactor
	held     strings.Builder
	// nextTry is the size that held must reach before it is searched again. It keeps one
	// very long word from being searched once for each of its pieces.
	nextTry int
}

// Stream starts a text.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Add takes the next piece, and returns the text that is now safe to show.
func (s *Stream) Add(piece string) string {
	s.held.WriteString(piece)
	if s.held.Len() < s.nextTry {
		return ""
	}
	text := s.held.String()
	cut := s.redactor.safeCut(text)
	s.held.Reset()
	s.held.WriteString(text[cut:])

	const longWord = 256
	s.nextTry = 0
	if s.held.Len() > longWord {
		s.nextTry = s.held.Len() * 5 / 4
	}
	return s.redactor.Redact(text[:cut])
}

// Flush ends the text, and returns the rest of it.
func (s *Stream) Flush() string {
	text := s.held.String()
	s.held.Reset()
	s.nextTry = 0
	return s.redactor.Redact(text)
}

// safeCut returns the last place in text that is inside no secret, however the text goes on.
func (r *Redactor) safeCut(text string) int {
	cut := len(text)
	for {
		next := beforeToken(text, cut)
		next = beforePrivateKey(text, next)
		next = r.beforeKnownValue(text, next)
		if next == cut {
			return cut
		}
		cut = next
	}
}

// beforeToken moves a cut back over the bytes that a well-known token, or an escape before one, may have.
func beforeToken(text string, cut int) int {
	for cut > 0 && (isAlphanumeric(text[cut-1]) || strings.IndexByte(`-_.\`, text[cut-1]) >= 0) {
		cut--
	}
	return cut
}

// beforePrivateKey moves a cut back to the start of a PEM block that has not ended.
func beforePrivateKey(text string, cut int) int {
	start := strings.LastIndex(text[:cut], "--BEGIN")
	if start < 0 || cut-start > 2*longestKey || strings.Contains(text[start:cut], keyFooter) {
		return cut
	}
	return start
}

// beforeKnownValue moves a cut back to the start of a known value that lies across it, or still may.
func (r *Redactor) beforeKnownValue(text string, cut int) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, k := range r.known.all {
		value := k.value.Reveal()
		for start := max(cut-len(value)+1, 0); start < cut; start++ {
			rest := text[start:]
			if strings.HasPrefix(rest, value) || strings.HasPrefix(value, rest) {
				return start
			}
		}
	}
	return cut
}
