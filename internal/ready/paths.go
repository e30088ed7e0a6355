package ready

import (
	"bytes"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// This file finds the original's path in text, and puts another in its place.

// A move is one way to write the original's path, and the same way to write the copy's.
type move struct{ from, to string }

// moves returns the ways in which tools write a path: as it is, in a file URL, and on Windows in a quoted string.
func moves(from, to string) []move {
	spellings := []func(string) string{
		filepath.Clean,
		func(path string) string { return (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() },
		func(path string) string { return strings.ReplaceAll(path, `\`, `\\`) },
		filepath.ToSlash,
	}
	var all []move
	for _, spell := range spellings {
		m := move{from: spell(from), to: spell(to)}
		if !slices.ContainsFunc(all, func(other move) bool { return other.from == m.from }) {
			all = append(all, m)
		}
	}
	return all
}

// apply replaces the path wherever it stands whole, or at the start of a longer one.
func (m move) apply(text []byte) []byte {
	var moved []byte
	copied := 0
	for next := 0; ; {
		i := bytes.Index(text[next:], []byte(m.from))
		if i < 0 {
			break
		}
		start := next + i
		next = start + len(m.from)
		if startsPath(text[:start]) && (next == len(text) || !isNameByte(text[next])) {
			moved = append(append(moved, text[copied:start]...), m.to...)
			copied = next
		}
	}
	if copied == 0 {
		return text
	}
	return append(moved, text[copied:]...)
}

// startsPath reports whether a path can begin after some text. It can after a compiler's flag, such as -I.
func startsPath(before []byte) bool {
	const longestFlag = len("-isystem")
	if bytes.HasSuffix(before, []byte("://")) || bytes.HasSuffix(before, []byte(":///")) {
		return true
	}
	start := len(before)
	for start > 0 && (isNameByte(before[start-1]) || before[start-1] == '/') {
		start--
		if len(before)-start > longestFlag {
			return false
		}
	}
	word := before[start:]
	return len(word) == 0 || (word[0] == '-' && !bytes.Contains(word, []byte("/")))
}

func isNameByte(b byte) bool {
	isLetter := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b >= 0x80
	return isLetter || '0' <= b && b <= '9' || strings.IndexByte("._-+~@%", b) >= 0
}

// move returns text with the original's path, and any other names that it has, replaced by the copy's.
func (c Copy) move(text []byte, aliases ...string) []byte {
	for _, from := range append(aliases, c.Source) {
		for _, m := range moves(from, c.Dir) {
			text = m.apply(text)
		}
	}
	return text
}

// aliasesIn returns the other names that some paths have for the original, by way of symbolic links.
func (c Copy) aliasesIn(paths []string) (aliases []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) || grant.Within(path, c.Source) {
			continue
		}
		for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if !slices.Contains(aliases, dir) && grant.RealPath(dir) == c.Source {
				aliases = append(aliases, dir)
			}
		}
	}
	return aliases
}

// isDistinctive reports whether text that spells the original's path can be taken to mean it. /app could be a route.
func (c Copy) isDistinctive() bool {
	parent := filepath.Dir(c.Source)
	return parent != filepath.Dir(parent)
}

// needsQuoting returns a character of the copy's path that text written for the original's may not be ready for.
// That is a space only if there is no other.
func (c Copy) needsQuoting() (character rune, found bool) {
	for _, special := range "\t\n\"'`$\\:;&|<>()#*? " {
		if strings.ContainsRune(c.Dir, special) && !strings.ContainsRune(c.Source, special) {
			return special, true
		}
	}
	return 0, false
}

// mendTarget returns what a link at rel should hold in the copy, for it to mean what target does in the original.
// A link within the project becomes relative, and a relative one that leaves it becomes absolute.
func (c Copy) mendTarget(rel, target string) string {
	dir := filepath.Dir(filepath.FromSlash(rel))
	absolute := filepath.Clean(target)
	if !filepath.IsAbs(target) {
		if filepath.IsLocal(filepath.Join(dir, target)) {
			return target
		}
		absolute = filepath.Join(c.Source, dir, target)
	}
	inside := absolute
	if !grant.Within(inside, c.Source) {
		// It may come back by another link, as those of `npm link` do.
		inside = grant.RealPath(absolute)
	}
	if !grant.Within(inside, c.Source) {
		if filepath.IsAbs(target) {
			return target
		}
		return absolute
	}
	relative, _ := filepath.Rel(filepath.Join(c.Source, dir), inside)
	return relative
}
