package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/diag"
)

// rawHashes returns the number of # that open a raw string here, or 0.
func (p *parser) rawHashes() int {
	n := 0
	for p.at(p.pos+n) == '#' {
		n++
	}
	if p.at(p.pos+n) != '\'' {
		return 0
	}
	return n
}

// rawString parses '…', or #'…'# with that many hashes.
func (p *parser) rawString(hashes int) string {
	open := diag.At(p.pos, hashes+1)
	fence := strings.Repeat("#", hashes)
	text, _, closed := strings.Cut(p.text[open.End:], "'"+fence)
	if !closed {
		panic(p.source.Errorf(open, diag.CodeUnclosedString, "this string is never closed").
			WithHelp("close it with `'%s`; text that holds a quote goes in `#%[1]s'…'#%[1]s`", fence))
	}
	if inner := strings.Index(text, fence+"'"); hashes > 0 && inner >= 0 {
		at := open.End + inner
		panic(p.source.Errorf(diag.At(at, hashes+1), diag.CodeNestedRawString, "a raw string opens inside another").
			WithHelp("close the first one, or give it more `#` than the text holds"))
	}
	p.pos = open.End + len(text) + hashes + 1
	return text
}

// doubleQuoted parses "…" into the word that starts at wordStart.
func (p *parser) doubleQuoted(w *wordBuilder, wordStart int) {
	open := p.pos
	p.eat(`"`)
	if open == wordStart && (p.sees("~/") || p.sees(`~"`)) {
		p.eat("~")
		w.splice(&Home{p.since(open + 1)}, true)
		w.Escapes = true
	}
	w.add("", true) // even an empty string is a part
	for !p.eat(`"`) {
		plain := strings.IndexAny(p.text[p.pos:], "\"\\$!`")
		switch {
		case plain < 0:
			panic(p.source.Errorf(diag.At(open, 1), diag.CodeUnclosedString, "this string is never closed").
				WithHelp("close it with `\"`; a quote inside it is `\\\"`"))
		case plain > 0:
			p.addText(w, plain)
		case p.peek() == '\\':
			p.escape(w)
		default:
			p.quotedSplice(w)
		}
	}
}

// quotedSplice parses what starts with $, ! or a backtick in double quotes. If it is no splice, it is text.
func (p *parser) quotedSplice(w *wordBuilder) {
	start := p.pos
	if p.seesCharacterClass() {
		// If it is not arithmetic, the fix is to make the dollar text.
		if err := p.attempt(func() { p.arithmetic() }); err != nil {
			panic(err.WithFix(diag.At(start, 0), `\`))
		}
		p.pos = start
	}
	if p.sees("!{}") { // forcing nothing has no use, and this is a format string's field
		p.addText(w, len("!{}"))
		return
	}
	if e := p.splice(); e != nil {
		w.splice(e, true)
		return
	}
	if length := p.shExpansion(true); length > 0 {
		w.Habits = append(w.Habits, diag.At(p.pos, length))
	}
	p.addText(w, 1)
}

// seesCharacterClass reports whether a $[ is next that may be a regular expression's dollar and class.
func (p *parser) seesCharacterClass() bool {
	if !p.sees("$[") {
		return false
	}
	const longestClass = 40
	class, _, closed := strings.Cut(p.text[p.pos:min(p.pos+longestClass, len(p.text))], "]")
	return closed && !strings.ContainsAny(class[len("$["):], "$!( ")
}

// addText consumes length bytes as quoted text.
func (p *parser) addText(w *wordBuilder, length int) {
	w.add(p.text[p.pos:p.pos+length], true)
	p.pos += length
}

// escape reads a backslash in double quotes. One that starts no escape is text.
func (p *parser) escape(w *wordBuilder) {
	p.eat(`\`)
	c := p.peek()
	if c == '\n' {
		p.pos++
	} else if strings.IndexByte("\\\"$`", c) >= 0 {
		w.add(string(c), true)
		p.pos++
	} else if text, length := ralEscape(p.text[p.pos:]); length > 0 {
		w.add(text, true)
		w.Escapes = w.Escapes || c != '0'
		p.pos += length
	} else {
		w.add(`\`, true)
	}
}

// ralEscape decodes the escapes that sh does not have. rest follows the backslash.
func ralEscape(rest string) (text string, length int) {
	const letters, meanings = "nrte!~", "\n\r\t\x1b!~"
	switch {
	case rest == "":
	case strings.IndexByte(letters, rest[0]) >= 0:
		i := strings.IndexByte(letters, rest[0])
		return meanings[i : i+1], 1
	case rest[0] == '0' && (len(rest) == 1 || !isDigit(rest[1])): // \033 is for printf to read
		return "\x00", 1
	case rest[0] == 'x' && len(rest) >= 3:
		if code, err := strconv.ParseUint(rest[1:3], 16, 7); err == nil { // 7 bits, since more would not be UTF-8
			return string(rune(code)), 3
		}
	case strings.HasPrefix(rest, "u{"):
		digits, _, closed := strings.Cut(rest[len("u{"):min(len(rest), len("u{10FFFF}"))], "}")
		if code, err := strconv.ParseUint(digits, 16, 31); closed && err == nil && utf8.ValidRune(rune(code)) {
			return string(rune(code)), len(digits) + len("u{}")
		}
	}
	return "", 0
}
