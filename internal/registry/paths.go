package registry

import (
	"net/url"
	"strings"
	"unicode"
)

// holds reports whether an address is at or below a registry's, whatever its shape.
func (r *registry) holds(destination string, address *url.URL) bool {
	_, ok := restBelow(r.url, address)
	return ok && destination == r.destination && address.Scheme == r.url.Scheme
}

// owns reports whether an address is one of a registry's own.
func (r *registry) owns(destination string, address *url.URL) bool {
	if !r.holds(destination, address) {
		return false
	}
	rest, _ := restBelow(r.url, address)
	return r.shape == nil || r.shape(rest)
}

// restBelow returns the part of an address's path that is below base's, decoded. Servers differ in how they read
// a path, so ok is false unless every one of them would take it to be below base.
func restBelow(base, address *url.URL) (rest string, ok bool) {
	rest = strings.TrimPrefix(address.EscapedPath(), "/")
	for want := range strings.SplitSeq(strings.Trim(base.EscapedPath(), "/"), "/") {
		if want == "" {
			continue
		}
		var got string
		got, rest, _ = strings.Cut(rest, "/") // an encoded slash does not end a segment
		if !strings.EqualFold(got, want) || unescape(got) != unescape(want) {
			return "", false
		}
	}
	rest = unescape(rest)
	return rest, isPlain(rest)
}

// unescape decodes a part of a path that package url has escaped, and so cannot fail.
func unescape(escaped string) string {
	text, _ := url.PathUnescape(escaped)
	return text
}

// isPlain reports whether a decoded path has nothing that a server might decode again, cut it at, or climb by.
func isPlain(path string) bool {
	isOdd := func(c rune) bool { return c > unicode.MaxASCII || unicode.IsControl(c) }
	if strings.ContainsAny(path, `%\;?#`) || strings.ContainsFunc(path, isOdd) {
		return false
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment != "" && strings.Trim(segment, ". ") == "" {
			return false
		}
	}
	return true
}
