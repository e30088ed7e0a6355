// Package gitconfig reads git's configuration files without running git.
package gitconfig

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// An Entry is one setting. Section and Name are in lower case.
type Entry struct{ Section, Subsection, Name, Value string }

// Key is the entry's name without its subsection, such as "remote.url".
func (e Entry) Key() string { return e.Section + "." + e.Name }

// ErrSyntax says that a file holds something that git's format does not.
var ErrSyntax = errors.New("not a git configuration file")

const maxSize = 4 << 20

// Read returns as many of a file's entries as can be understood.
func Read(path string) []Entry {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxSize))
	entries, _ := Parse(string(text))
	return entries
}

// ReadAll reads a file and those that it includes, whatever their conditions.
// It lists every file named, present or not.
func ReadAll(path, home string) (entries []Entry, files []string) {
	seen := map[string]bool{}
	for queue := []string{path}; len(queue) > 0 && len(files) < 100; queue = queue[1:] {
		file := queue[0]
		if seen[file] {
			continue
		}
		seen[file] = true
		files = append(files, file)
		for _, entry := range Read(file) {
			entries = append(entries, entry)
			if key := entry.Key(); key == "include.path" || key == "includeif.path" {
				queue = append(queue, Path(entry.Value, filepath.Dir(file), home))
			}
		}
	}
	return entries, files
}

// Path makes a path in a setting absolute.
func Path(value, dir, home string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return filepath.Join(dir, value)
}

// Parse returns the entries before the first mistake, if there is one.
func Parse(text string) ([]Entry, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var entries []Entry
	var section, subsection string
	for ok := true; ok; {
		text = strings.TrimLeft(text, " \t\n")
		switch {
		case text == "":
			return entries, nil
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			section, subsection, text, ok = header(text[1:])
		default:
			entry := Entry{Section: section, Subsection: subsection, Value: "true"}
			entry.Name, text = word(text, "-")
			text = strings.TrimLeft(text, " \t")
			if rest, assigned := strings.CutPrefix(text, "="); assigned {
				entry.Value, text, ok = value(strings.TrimLeft(rest, " \t"))
			} else {
				ok = text == "" || text[0] == '\n'
			}
			ok = ok && entry.Name != ""
			if ok {
				entries = append(entries, entry)
			}
		}
	}
	return entries, ErrSyntax
}

func word(text, punctuation string) (word, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(punctuation, r)
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

func header(text string) (section, subsection, rest string, ok bool) {
	section, text = word(text, "-.")
	rest, ok = strings.CutPrefix(text, "]")
	if ok {
		section, subsection, _ = strings.Cut(section, ".")
		return section, subsection, rest, true
	}
	text, ok = strings.CutPrefix(strings.TrimLeft(text, " \t"), `"`)
	if !ok {
		return "", "", "", false
	}
	var name strings.Builder
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == '"' {
			rest, ok = strings.CutPrefix(text[i+1:], "]")
			// Git ends a key at a NUL, so the subsection could spell any name.
			return section, name.String(), rest, ok && !strings.Contains(name.String(), "\x00")
		}
		if text[i] == '\\' && i+1 < len(text) && text[i+1] != '\n' {
			i++
		}
		name.WriteByte(text[i])
	}
	return "", "", "", false
}

func value(text string) (value, rest string, ok bool) {
	var out []byte
	quoted, kept := false, 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return string(out[:kept]), text[i:], !quoted
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			if i == len(text) {
				return "", "", false
			}
			if escape := strings.IndexByte(`ntb"\`, text[i]); escape >= 0 {
				out = append(out, "\n\t\b\"\\"[escape])
			} else if text[i] != '\n' {
				return "", "", false
			}
		default:
			out = append(out, c)
		}
		if quoted || c != ' ' && c != '\t' {
			kept = len(out)
		}
	}
	return string(out[:kept]), "", !quoted
}
