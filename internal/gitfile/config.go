package gitfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxConfigSize  = 4 << 20
	maxConfigFiles = 100 // ends a chain of includes
)

// An Entry is one setting in a configuration file. Section and Name are in lower case.
type Entry struct{ Section, Subsection, Name, Value string }

// Key is the entry's name without its subsection, such as "remote.url".
func (e Entry) Key() string { return e.Section + "." + e.Name }

// ErrSyntax says that a file does not follow git's format for configuration.
var ErrSyntax = errors.New("not a git configuration file")

// ReadConfig returns as many of a configuration file's entries as can be understood.
func ReadConfig(path string) []Entry {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxConfigSize))
	entries, _ := ParseConfig(string(text))
	return entries
}

// ReadConfigWithIncludes reads a configuration file and those that it includes, whatever their conditions.
// It also lists every file that was named, present or not, starting with path.
func ReadConfigWithIncludes(path, home string) (entries []Entry, files []string) {
	queue := []string{path}
	for len(queue) > 0 && len(files) < maxConfigFiles {
		file := queue[0]
		queue = queue[1:]
		if slices.Contains(files, file) {
			continue
		}
		files = append(files, file)
		for _, entry := range ReadConfig(file) {
			entries = append(entries, entry)
			if key := entry.Key(); key == "include.path" || key == "includeif.path" {
				queue = append(queue, Path(entry.Value, filepath.Dir(file), home))
			}
		}
	}
	return entries, files
}

// Path makes a path from one of git's files absolute and clean. A relative one starts from dir.
func Path(value, dir, home string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return absolute(value, dir)
}

// ParseConfig returns the entries of a configuration file. After a mistake, it returns those before it and ErrSyntax.
func ParseConfig(text string) ([]Entry, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var entries []Entry
	var section, subsection string
	for {
		text = strings.TrimLeft(text, " \t\n")
		ok := true
		switch {
		case text == "":
			return entries, nil
		case startsComment(text[0]):
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			section, subsection, text, ok = cutHeader(text[1:])
		default:
			entry := Entry{Section: section, Subsection: subsection}
			entry.Name, entry.Value, text, ok = cutSetting(text)
			if ok {
				entries = append(entries, entry)
			}
		}
		if !ok {
			return entries, ErrSyntax
		}
	}
}

func startsComment(c byte) bool { return c == '#' || c == ';' }

// cutSetting reads "name = value", or a bare name, which means true.
func cutSetting(text string) (name, value, rest string, ok bool) {
	name, rest = cutName(text, "-")
	if name == "" {
		return "", "", "", false
	}
	rest = strings.TrimLeft(rest, " \t")
	rest, assigned := strings.CutPrefix(rest, "=")
	if !assigned {
		return name, "true", rest, rest == "" || rest[0] == '\n'
	}
	value, rest, ok = cutValue(strings.TrimLeft(rest, " \t"))
	return name, value, rest, ok
}

// cutName reads a run of letters, digits and the given punctuation, and puts it in lower case.
func cutName(text, punctuation string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		isLetter := ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z')
		isDigit := '0' <= r && r <= '9'
		return isLetter || isDigit || strings.ContainsRune(punctuation, r)
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

// cutHeader reads what follows the bracket in [section], [section.subsection] or [section "subsection"].
func cutHeader(text string) (section, subsection, rest string, ok bool) {
	section, text = cutName(text, "-.")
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

// escapes gives the meaning of each character that may follow a backslash. A line break there continues the value.
var escapes = map[byte]string{'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`, '\n': ""}

// cutValue reads a value up to the end of its line or a comment.
func cutValue(text string) (value, rest string, ok bool) {
	var out []byte
	quoted := false
	kept := 0 // the length of out without the unquoted blanks at its end
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n' || (!quoted && startsComment(c)):
			return string(out[:kept]), text[i:], !quoted
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			if i == len(text) {
				return "", "", false
			}
			meaning, known := escapes[text[i]]
			if !known {
				return "", "", false
			}
			out = append(out, meaning...)
		default:
			out = append(out, c)
		}
		if isBlank := c == ' ' || c == '\t'; quoted || !isBlank {
			kept = len(out)
		}
	}
	return string(out[:kept]), "", !quoted
}

// Quote writes a value, or a subsection's name, as a configuration file has it.
func Quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// FullKey is the entry's name as git's commands have it, such as "remote.origin.url".
func (e Entry) FullKey() string {
	if e.Subsection == "" {
		return e.Key()
	}
	return e.Section + "." + e.Subsection + "." + e.Name
}

// EntryOf makes an entry of a full key, as git prints it, and a value.
func EntryOf(fullKey, value string) Entry {
	section, rest, _ := strings.Cut(fullKey, ".")
	dot := strings.LastIndexByte(rest, '.')
	return Entry{Section: section, Subsection: rest[:max(dot, 0)], Name: rest[dot+1:], Value: value}
}

// IsTrue reports whether a value that is set switches something on.
func IsTrue(value string) bool {
	return !slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
}

// String writes the entry, under its own header, as a configuration file has it.
func (e Entry) String() string {
	header := e.Section
	if e.Subsection != "" {
		header += " " + Quote(e.Subsection)
	}
	return "[" + header + "]\n\t" + e.Name + " = " + Quote(e.Value) + "\n"
}

// EscapeGlob returns the pattern of git's that matches only a path.
func EscapeGlob(path string) string {
	for _, special := range []string{`\`, "*", "?", "["} {
		path = strings.ReplaceAll(path, special, `\`+special)
	}
	return path
}
