package secret

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/textfile"
)

// AddFile hides the credentials in a file of settings, which may be in any of the usual formats.
// In a file whose name says that it holds secrets, a value that looks like a key is hidden whatever it is called.
func (r *Redactor) AddFile(path string, content []byte) {
	text, err := textfile.Decode(content)
	if err != nil {
		text = string(content) // one stray byte must not give the rest away
	}
	file := filepath.Base(path)
	holdsSecrets := isSecretFile(file) || isSecretFolder(filepath.Base(filepath.Dir(path)))
	for name, value := range settingsIn(file, text) {
		if holdsSecrets && isKeyLike(name, value) && urlPassword(value) == "" {
			r.Add(name, value)
		}
		r.addVariable(name, value)
		r.addVariable(name, strings.ReplaceAll(value, `\"`, `"`)) // as a program that loads it prints it
	}

	// Such a file may be nothing but the secret, as a master key is.
	whole := strings.TrimSpace(text)
	isOneValue := !strings.ContainsAny(strings.TrimRight(whole, "="), " \n\r=:{")
	if holdsSecrets && isOneValue {
		r.Add(file, whole)
	}
}

// settingsIn yields the names and values in a text. It reads a line at a time and knows no format well, so that a
// file which is broken, or in a language such as Python, gives up its secrets too. A comment is read as well, since
// a secret that is commented out is still one.
func settingsIn(file, text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		above := "" // a name on an earlier line that still waits for its value
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			line = strings.TrimSpace(line)
			found := settingsOnLine(file, line)
			if len(found) == 0 && above != "" {
				found = []setting{{above, unquoted(strings.TrimPrefix(line, "- "))}}
			}
			for _, s := range found {
				switch {
				case s.name == "value" && above != "":
					s.name = above
				case slices.Contains([]string{"name", "key"}, s.name) && namesCredential(s.value):
					above = s.value // as in a list of variables
					continue
				case strings.Trim(s.value, "|>-+[") == "":
					above = s.name
					continue
				case s.name != above:
					above = ""
				}
				if !yield(s.name, s.value) {
					return
				}
			}
		}
	}
}

type setting struct{ name, value string }

func settingsOnLine(file, line string) (found []setting) {
	// npm puts a registry's address before a name, and its port would pass for a value.
	if scope, rest, ok := strings.Cut(line, "/:"); ok && strings.HasPrefix(strings.TrimLeft(scope, `#; "`), "//") {
		line = rest
	}
	words := strings.Fields(line)
	isBarePair := len(words) == 2 && words[0] != "-" && !strings.ContainsAny(line, `=:"'<`)
	switch {
	case strings.HasSuffix(file, "pgpass"):
		if fields := strings.SplitN(line, ":", 5); len(fields) == 5 {
			return []setting{{"password", fields[4]}}
		}
	case strings.HasSuffix(file, "netrc") || isBarePair:
		for i := 1; i < len(words); i++ {
			found = append(found, setting{words[i-1], words[i]})
		}
		return found
	}

	for rest := line; rest != ""; {
		name, after := nextName(rest)
		if name == "" {
			break
		}
		var value string
		value, rest = nextValue(after)
		found = append(found, setting{name, value})
		// A bare value may also be one of several on its line.
		first, _, _ := strings.Cut(strings.TrimRight(value, "};,"), ", ")
		if first != value && strings.HasPrefix(after, value) {
			found = append(found, setting{name, first})
		}
		// A connection string has settings of its own.
		for field := range strings.SplitSeq(value, ";") {
			if name, value, ok := strings.Cut(field, "="); ok && namesCredential(name) {
				found = append(found, setting{strings.TrimSpace(name), value})
			}
		}
	}
	if urlPassword(line) != "" {
		found = append(found, setting{"password", line}) // an address may stand alone on its line
	}
	return found
}

// nextName finds the first name that is given a value: name=, name:, name =>, <name> or ('name',.
// It returns the text that follows.
func nextName(text string) (name, after string) {
	const inNames = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	for at := 0; at < len(text); at++ {
		sign := text[at]
		if !strings.ContainsRune("=:>,", rune(sign)) {
			continue
		}
		const longestName = 200
		before := strings.TrimRight(text[max(at-longestName, 0):at], " \t")
		bare := strings.TrimRight(before, `"']`)
		lead := strings.TrimRight(bare, inNames)
		name = bare[len(lead):]
		isTag := sign == '>' && strings.HasSuffix(lead, "<")
		isArgument := sign == ',' && strings.HasSuffix(strings.TrimRight(lead, `"' `), "(")
		if name != "" && (sign == '=' || sign == ':' || isTag || isArgument) {
			after = text[at+1:]
			if sign == '=' && strings.HasPrefix(after, "> ") {
				after = after[1:]
			}
			return name, strings.TrimLeft(after, " \t")
		}
	}
	return "", ""
}

// nextValue takes a value off the start of a text. The rest may have more names in it.
func nextValue(text string) (value, rest string) {
	const longestValue = 4 << 10
	switch {
	case text == "" || strings.HasPrefix(text, "# "):
		return "", ""
	case text[0] == '<' && strings.Contains(text[:min(len(text), longestValue)], "</"):
		return "", text // an element inside the one that was named
	case (text[0] == '{' || text[0] == '[') && strings.ContainsAny(text[:min(len(text), 200)], `"' `):
		return "", text[1:]
	case strings.IndexByte("\"'`", text[0]) >= 0:
		value = unquoted(text)
		return value, text[min(len(value)+2, len(text)):]
	}
	start := text[:min(len(text), longestValue)]
	for _, end := range []string{`,"`, "</"} { // in JSON, and in XML
		if value, _, ok := strings.Cut(start, end); ok {
			return value, text[len(value):]
		}
	}
	// A bare value runs to the end of its line, unless another setting follows it.
	if next := strings.IndexAny(text, ",& "); next >= 0 {
		rest = text[next:]
	}
	return unquoted(start), rest
}

// unquoted takes the quotes, and what follows them, or else the comment, off a value.
func unquoted(text string) string {
	if text == "" {
		return ""
	}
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
