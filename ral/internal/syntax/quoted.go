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
	for w.add("", true); !p.eat(`"`); {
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

func (p *parser) quotedSplice(w *wordBuilder) {
	start := p.pos
	if inside, _, closed := strings.Cut(p.text[start:min(start+40, len(p.text))], "]"); closed && p.sees("$[") && !strings.ContainsAny(inside[2:], "$!( ") {
		// If it is not arithmetic, it is most likely a regular expression's dollar and class.
		if err := p.attempt(func() { p.arithmetic() }); err != nil {
			panic(err.WithFix(Span{Start: start, End: start}, `\`))
		}
		p.pos = start
	}
	if p.sees("!{}") { // forcing nothing has no use, and this is a format string's field
		p.addText(w, 3)
		return
	}
	if e := p.splice(); e != nil {
		w.splice(e, true)
		return
	}
	length := p.shExpansion(true)
	if length > 0 {
		w.Habits = append(w.Habits, diag.At(p.pos, length))
	}
	p.addText(w, 1)
}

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
	switch {
	case rest == "":
	case strings.IndexByte("nrte!~", rest[0]) >= 0:
		i := strings.IndexByte("nrte!~", rest[0])
		return "\n\r\t\x1b!~"[i : i+1], 1
	case rest[0] == '0' && (len(rest) == 1 || !isDigit(rest[1])): // \033 is for printf to read
		return "\x00", 1
	case rest[0] == 'x' && len(rest) >= 3:
		if code, err := strconv.ParseUint(rest[1:3], 16, 7); err == nil {
			return string(rune(code)), 3
		}
	case strings.HasPrefix(rest, "u{"):
		digits, _, closed := strings.Cut(rest[2:min(len(rest), 9)], "}")
		if code, err := strconv.ParseUint(digits, 16, 31); closed && err == nil && utf8.ValidRune(rune(code)) {
			return string(rune(code)), len(digits) + 3
		}
	}
	return "", 0
}
