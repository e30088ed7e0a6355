package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/textfile"
)

// AddEveryValue hides all that a .env file sets, whether or not it looks like a credential. A value that ordinary text
// has too, such as a word or a local address, is hidden only where it follows its name.
func (r *Redactor) AddEveryValue(path string) {
	content, lines := readDotenv(path)
	if len(content) == 0 {
		return
	}
	r.AddFile(path, content)

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range lines {
		line = strings.TrimSpace(line)
		for _, s := range settingsOnLine(filepath.Base(path), line) {
			forms := []string{line, s.name + "=" + s.value}
			if isDistinctive(s.value) {
				forms = []string{s.value}
			}
			for _, form := range slices.Compact(forms) {
				if s.value != "" && len(form) >= shortest {
					r.known.add(s.name, form)
				}
			}
		}
	}
}

// isDistinctive reports whether a value is unlikely to stand in a text by chance.
func isDistinctive(value string) bool {
	const longestWord = 12
	if isPath(value) || phrase.Mentions(value, "localhost", "127.0.0.1", "0.0.0.0") {
		return false
	}
	return isSecretValue(value) || len(value) > longestWord
}

// NamesIn returns the names of the variables that a .env file sets.
func NamesIn(path string) (names []string) {
	_, lines := readDotenv(path)
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		for _, s := range settingsOnLine(filepath.Base(path), line) {
			names = append(names, s.name)
		}
	}
	return names
}

func readDotenv(path string) (content []byte, lines []string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, nil
	}
	content, _ = os.ReadFile(path)
	isBreak := func(r rune) bool { return r == '\n' || r == '\r' }
	return content, strings.FieldsFunc(textfile.DecodeLossy(content), isBreak)
}
