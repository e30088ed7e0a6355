package grant

import (
	"runtime"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// MayBeWithin is [Within] for exclusions. Where file systems ignore case, it also holds for other spellings.
// Allowances never do, since some volumes there tell spellings apart.
func MayBeWithin(path, dir string) bool { return mayBeWithin(runtime.GOOS, path, dir) }

func mayBeWithin(system, path, dir string) bool {
	if Within(path, dir) {
		return true
	}
	if system != "darwin" && system != "windows" {
		return false
	}
	// macOS shows the user's files at a second path too, and not by a link.
	const dataVolume = "/system/volumes/data"
	return Within(strings.TrimPrefix(Fold(path), dataVolume), strings.TrimPrefix(Fold(dir), dataVolume))
}

// Fold returns the same text for names that differ only in case, or in how their accents are encoded.
func Fold(name string) string {
	folded := cases.Fold().String(norm.NFD.String(name))
	return norm.NFD.String(folded) // folding can undo the normal form
}
