package state

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Project is the real path of a project's root.
type Project string

// Key is the name of the project's file or folder wherever exarch keeps one for each project. It starts with the
// project's own name, so that a person can tell whose it is, and ends with a hash of the whole path.
func (p Project) Key() string {
	const maxName = 32
	name := strings.Map(plainRune, filepath.Base(string(p)))
	return fmt.Sprintf("%.*s-%s", maxName, name, p.Hash()[:16])
}

// plainRune replaces all but ASCII letters, digits and hyphens, since some toolchains fail on other paths.
func plainRune(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '-':
		return r
	}
	return '_'
}

// Hash is the SHA-256 of the project's path, in hexadecimal. Version 0.1.0 built its several keys from it.
func (p Project) Hash() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(p))) }

// Migrate moves a file or folder from where an earlier version kept it, and returns the path to use from now on.
// That is current, unless the move failed: then the data is used where it is.
//
// If both paths exist, both stay as they are, so nothing is ever replaced or merged. Several processes may migrate
// at once: one rename wins, and none of them creates current while old is still there.
func Migrate(old, current string) string {
	if !Exists(old) || Exists(current) {
		return current
	}
	os.MkdirAll(filepath.Dir(current), 0o700) // if this fails, so does the rename
	if err := os.Rename(old, current); err != nil && !Exists(current) && Exists(old) {
		return old
	}
	return current
}

// Exists reports whether there is anything at a path, be it only a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
