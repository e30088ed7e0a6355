package symbols

import "strings"

// A token is a name, a number, one byte of punctuation, or `"` for any literal.
// A preprocessor's line is "#define" and its name, or nothing.
type token struct {
	text   string
	line   int32
	column int16 // in bytes, if the token is the first on its line, and otherwise -1
}

func (t token) isName() bool {
	return t.text != "" && isWordByte(t.text[0]) && (t.text[0] < '0' || t.text[0] > '9')
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func wordLength(text string) (n int) {
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

func lex(lang *language, text string) []token {
	tokens := make([]token, 0, len(text)/6)
	line := int32(1)
	lineStart := 0
	first := true
	heredoc := ""
	for at := 0; at < len(text); {
		rest, c := text[at:], text[at]
		emit, n := "", 1
		switch {
		case c == '\n':
			if heredoc != "" {
				n = heredocLength(rest, heredoc)
				heredoc = ""
				line += int32(strings.Count(rest[1:n], "\n"))
			}
			line = line + 1
			lineStart = at + n
			first = true
			at += n
			continue
		case c == ' ' || c == '\t' || c == '\r':
			at++
			continue
		case lang.lifetimes && (strings.HasPrefix(rest, `r#"`) || strings.HasPrefix(rest, `r##`) || strings.HasPrefix(rest, `r"`)):
			hashes := len(rest[1:]) - len(strings.TrimLeft(rest[1:], "#"))
			emit = `"`
			n = through(rest, min(hashes+2, len(rest)), `"`+rest[1:1+hashes])
		case lang == cpp && strings.HasPrefix(rest, `R"`):
			delimiter, _, _ := strings.Cut(rest[2:min(len(rest), 20)], "(")
			emit = `"`
			n = through(rest, 2, ")"+delimiter+`"`)
		case isWordByte(c):
			n = wordLength(rest)
			emit = rest[:n]
		case c == '#' && lang.indented, !lang.indented && strings.HasPrefix(rest, "//"):
			n = lineLength(rest)
		case !lang.indented && strings.HasPrefix(rest, "/*"):
			n = through(rest, 2, "*/")
		case lang.heredocs && at == lineStart && strings.HasPrefix(rest, "=begin"):
			n = through(rest, 1, "\n=end")
		case lang.heredocs && (strings.HasPrefix(rest, "<<~") || strings.HasPrefix(rest, "<<-")):
			name := strings.TrimLeft(rest[3:min(len(rest), 80)], `'"`)
			heredoc = name[:wordLength(name)]
			n = 3
		case c == '#' && lang.preprocessed && first:
			for n = lineLength(rest); n < len(rest) && strings.HasSuffix(strings.TrimSuffix(rest[:n], "\r"), `\`); {
				n += 1 + lineLength(rest[n+1:])
			}
			if name, ok := strings.CutPrefix(strings.TrimLeft(rest[1:n], " \t"), "define"); ok {
				name = strings.TrimLeft(name, " \t")
				tokens = append(tokens, token{"#define", line, -1}, token{name[:wordLength(name)], line, -1})
			}
		case c == '"' || c == '\'' || c == '`':
			emit = `"`
			n = literalLength(lang, rest, at > 0 && text[at-1] == '@')
			if n == 1 {
				emit = rest[:1]
			}
		case c == '/' && lang.script && startsExpression(tokens):
			emit = `"`
			n = quotedLength(rest, false)
		default:
			emit = rest[:1]
		}
		if emit != "" {
			t := token{emit, line, -1}
			if first {
				t.column = int16(min(at-lineStart, 1<<14))
				first = false
			}
			tokens = append(tokens, t)
		}
		if !isWordByte(c) || emit == `"` {
			line += int32(strings.Count(rest[:n], "\n"))
		}
		at += n
	}
	return tokens
}

// through is the length of text up to and including the first end after from, or all of it.
func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func lineLength(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return i
	}
	return len(text)
}

func heredocLength(text, end string) (n int) {
	for line := range strings.Lines(text) {
		n += len(line)
		if strings.TrimSpace(line) == end {
			break
		}
	}
	return n
}

func literalLength(lang *language, text string, verbatim bool) int {
	quote := text[:1]
	switch {
	case quote == "'" && lang.lifetimes:
		if n := wordLength(text[1:]); n > 0 && !strings.HasPrefix(text[1+n:], "'") {
			return 1 + n
		}
	case quote == "`" && lang.rawTicks, verbatim && lang == csharp:
		return through(text, 1, quote)
	case quote != "`" && strings.HasPrefix(text, quote+quote+quote):
		return through(text, 3, text[:3])
	}
	return quotedLength(text, quote == "`" && lang.script || quote == `"` && lang.lifetimes)
}

// quotedLength ends a literal with its line unless it may span lines, so that a stray quote costs little.
func quotedLength(text string, spans bool) int {
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == text[0]:
			return i + 1
		case c == '\n' && !spans:
			return i
		}
	}
	return len(text)
}

// startsExpression tells a regular expression's slash from a division's.
func startsExpression(before []token) bool {
	if len(before) == 0 {
		return true
	}
	last := before[len(before)-1].text
	return last == "return" || len(last) == 1 && strings.Contains("(,=:[!&|?;", last)
}
