package symbols

import (
	"strings"
	"unicode/utf8"
)

// A token is a name, a number, one byte of punctuation, or literalToken.
// A preprocessor's line is defineToken and the macro's name, or nothing.
type token struct {
	text   string
	line   int32
	column int16 // in bytes, if the token is the first on its line, and otherwise notFirst
}

const (
	literalToken = `"` // stands for any string, character or regular expression
	defineToken  = "#define"

	notFirst  = -1
	maxColumn = 1 << 14
)

func (t token) isName() bool { return t.text != "" && isWordByte(t.text[0]) && !isDigit(t.text[0]) }

func (t token) startsLine() bool { return t.column != notFirst }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	return isLetter || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// leadingWord returns the name or number that text starts with, or "".
func leadingWord(text string) string {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return text[:n]
}

// A lexer splits source into tokens. It knows just enough of each language to leave out comments and strings.
type lexer struct {
	lang   *language
	text   string
	tokens []token

	at          int
	line        int32
	lineStart   int
	lineIsEmpty bool   // it has no token yet
	heredocEnd  string // ends the here-document that starts on the next line, if any
}

func lex(lang *language, text string) []token {
	const bytesPerToken = 6 // a guess, to save growing the slice
	l := lexer{lang: lang, text: text, tokens: make([]token, 0, len(text)/bytesPerToken), line: 1, lineIsEmpty: true}
	for l.at < len(text) {
		switch c := text[l.at]; {
		case c == ' ' || c == '\t' || c == '\r':
			l.at++
		case c == '\n':
			l.endLine()
		case isWordByte(c):
			l.wordOrRawString()
		default:
			l.punctuation()
		}
	}
	return l.tokens
}

// emit adds a token at the present place. It does not move on.
func (l *lexer) emit(text string) {
	t := token{text: text, line: l.line, column: notFirst}
	if l.lineIsEmpty {
		t.column = int16(min(l.at-l.lineStart, maxColumn))
		l.lineIsEmpty = false
	}
	l.tokens = append(l.tokens, t)
}

// skip moves on by so many bytes, which may span lines.
func (l *lexer) skip(length int) {
	l.line += int32(strings.Count(l.text[l.at:l.at+length], "\n"))
	l.at += length
}

func (l *lexer) literal(length int) {
	l.emit(literalToken)
	l.skip(length)
}

func (l *lexer) endLine() {
	if l.heredocEnd == "" {
		l.at++
		l.line++
	} else {
		l.skip(heredocLength(l.text[l.at:], l.heredocEnd))
		l.heredocEnd = ""
	}
	l.lineStart = l.at
	l.lineIsEmpty = true
}

func (l *lexer) wordOrRawString() {
	rest := l.text[l.at:]
	switch {
	case l.lang == rust && hasAnyPrefix(rest, `r"`, `r#"`, `r##`):
		// It ends with a quote and as many hashes as it began with.
		afterHashes := len(rest) - len(strings.TrimLeft(rest[1:], "#"))
		l.literal(lengthThrough(rest, min(afterHashes+1, len(rest)), `"`+rest[1:afterHashes]))
	case l.lang == cpp && strings.HasPrefix(rest, `R"`):
		const maxOpening = 20
		delimiter, _, _ := strings.Cut(rest[2:min(len(rest), maxOpening)], "(")
		l.literal(lengthThrough(rest, 2, ")"+delimiter+`"`))
	default:
		word := leadingWord(rest)
		l.emit(word)
		l.at += len(word)
	}
}

// punctuation reads what starts with any other byte: a comment, a directive, a literal, or just that byte.
func (l *lexer) punctuation() {
	rest := l.text[l.at:]
	if length := l.commentLength(rest); length > 0 {
		l.skip(length)
		return
	}
	switch c := rest[0]; {
	case l.lang.heredocs && hasAnyPrefix(rest, "<<~", "<<-"):
		const operatorLength, maxOpening = 3, 80
		name := strings.TrimLeft(rest[operatorLength:min(len(rest), maxOpening)], `'"`)
		l.heredocEnd = leadingWord(name)
		l.at += operatorLength
	case c == '#' && l.lang.preprocessed && l.lineIsEmpty:
		l.directive(rest)
	case c == '"' || c == '\'' || c == '`':
		l.quote(rest)
	case c == '/' && l.lang.script && startsExpression(l.tokens):
		l.literal(quotedLength(rest, false))
	default:
		l.emit(rest[:1])
		l.at++
	}
}

// commentLength is 0 unless a comment starts at the present place.
func (l *lexer) commentLength(rest string) int {
	switch {
	case l.lang.indented && rest[0] == '#':
		return lineLength(rest)
	case !l.lang.indented && strings.HasPrefix(rest, "//"):
		return lineLength(rest)
	case !l.lang.indented && strings.HasPrefix(rest, "/*"):
		return lengthThrough(rest, len("/*"), "*/")
	case l.lang == ruby && l.at == l.lineStart && strings.HasPrefix(rest, "=begin"):
		return lengthThrough(rest, 1, "\n=end")
	}
	return 0
}

// directive reads a preprocessor's line, with the lines that backslashes join to it.
func (l *lexer) directive(rest string) {
	length := lineLength(rest)
	for length < len(rest) && strings.HasSuffix(strings.TrimSuffix(rest[:length], "\r"), `\`) {
		length += 1 + lineLength(rest[length+1:])
	}
	if definition, ok := strings.CutPrefix(strings.TrimLeft(rest[1:length], " \t"), "define"); ok {
		name := leadingWord(strings.TrimLeft(definition, " \t"))
		l.tokens = append(l.tokens,
			token{text: defineToken, line: l.line, column: notFirst},
			token{text: name, line: l.line, column: notFirst})
	}
	l.skip(length)
}

// quote reads what starts with a quotation mark. One at the end of its line is only punctuation.
func (l *lexer) quote(rest string) {
	length := l.literalLength(rest)
	if length > 1 {
		l.literal(length)
		return
	}
	l.emit(rest[:1])
	l.at++
}

func (l *lexer) literalLength(rest string) int {
	quote := rest[0]
	isVerbatim := l.lang == csharp && l.at > 0 && l.text[l.at-1] == '@'
	switch {
	case quote == '\'' && l.lang == rust:
		// A lifetime has no closing quote.
		if word := leadingWord(rest[1:]); word != "" && !strings.HasPrefix(rest[1+len(word):], "'") {
			return 1 + len(word)
		}
	case quote == '`' && l.lang == golang, isVerbatim: // a backslash means nothing in these
		return lengthThrough(rest, 1, rest[:1])
	case hasAnyPrefix(rest, `"""`, "'''"):
		return lengthThrough(rest, 3, rest[:3])
	}
	spansLines := (quote == '`' && l.lang.script) || (quote == '"' && l.lang == rust)
	return quotedLength(rest, spansLines)
}

// quotedLength ends a literal with its line unless it may span lines, so that a stray quote costs little.
func quotedLength(text string, spansLines bool) int {
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == text[0]:
			return i + 1
		case c == '\n' && !spansLines:
			return i
		}
	}
	return len(text)
}

// lengthThrough is the length of text up to and including the first end after from, or all of it.
func lengthThrough(text string, from int, end string) int {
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

func heredocLength(text, end string) (length int) {
	for line := range strings.Lines(text) {
		length += len(line)
		if strings.TrimSpace(line) == end {
			break
		}
	}
	return length
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// startsExpression tells a regular expression's slash from a division's.
func startsExpression(before []token) bool {
	if len(before) == 0 {
		return true
	}
	switch before[len(before)-1].text {
	case "return", "(", ",", "=", ":", "[", "!", "&", "|", "?", ";":
		return true
	}
	return false
}
