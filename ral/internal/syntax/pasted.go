package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/diag"
)

// curlyQuotes are what word processors, chat programs and web pages make of ' and ".
const curlyQuotes = "‘’‚“”„«»"

// CheckPasted looks for the characters that pasting leaves in a file of settings. Outside quotes they are
// part of a word, so a setting would silently get a value that only looks like the one that was meant.
func CheckPasted(source *diag.Source) *diag.Diagnostic {
	if !strings.ContainsFunc(source.Text, isPasted) {
		return nil
	}
	p := &parser{source: source, text: source.Text}
	_, err := p.parse()
	at := -1
	if len(p.pasted) > 0 {
		at = p.pasted[0]
	} else if err != nil {
		at = closingCurlyQuote(source.Text)
	}
	if at < 0 {
		return nil
	}
	r, size := utf8.DecodeRuneInString(source.Text[at:])
	if strings.ContainsRune(curlyQuotes, r) {
		return source.Errorf(diag.At(at, size), diag.CodeSyntax, "%c is a curly quote, which quotes nothing", r).
			WithHelp("write a straight one, ', at both ends")
	}
	return source.Errorf(diag.At(at, size), diag.CodeSyntax, "%U is an invisible character, and not a space", r).
		WithHelp("delete it, or type a space in its place")
}

func isPasted(r rune) bool {
	isUnseen := r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	return isUnseen || strings.ContainsRune(curlyQuotes, r)
}

// notePasted is called for each byte of unquoted text. An apostrophe inside a word is no slip.
func (p *parser) notePasted() {
	if p.text[p.pos] < utf8.RuneSelf {
		return
	}
	r, size := utf8.DecodeRuneInString(p.text[p.pos:])
	before, _ := utf8.DecodeLastRuneInString(p.text[:p.pos])
	after, _ := utf8.DecodeRuneInString(p.text[p.pos+size:])
	isApostrophe := r == '’' && unicode.IsLetter(before) && unicode.IsLetter(after)
	if isPasted(r) && !isApostrophe && len(p.pasted) == 0 {
		p.pasted = append(p.pasted, p.pos)
	}
}

// closingCurlyQuote finds one that was meant to close a straight one on its line, or returns -1.
func closingCurlyQuote(text string) int {
	offset := 0
	for line := range strings.Lines(text) {
		isUnclosed := strings.Count(line, "'")%2 == 1 || strings.Count(line, `"`)%2 == 1
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		if at := strings.IndexAny(line, curlyQuotes); at >= 0 && isUnclosed && !isComment {
			return offset + at
		}
		offset += len(line)
	}
	return -1
}
