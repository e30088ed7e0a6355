package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// A wordBuilder gathers touching text and splices.
type wordBuilder struct {
	Word
	text    strings.Builder
	quoted  bool
	pending bool // text holds a part, perhaps an empty one
}

func (w *wordBuilder) add(text string, quoted bool) {
	if quoted != w.quoted {
		w.flush()
	}
	w.text.WriteString(text)
	w.quoted = quoted
	w.pending = true
}

func (w *wordBuilder) splice(e Expr, quoted bool) {
	w.flush()
	w.Parts = append(w.Parts, Part{Expr: e, Quoted: quoted})
}

// flush ends the part that is being gathered.
func (w *wordBuilder) flush() {
	if w.pending {
		w.Parts = append(w.Parts, Part{Text: w.text.String(), Quoted: w.quoted})
		w.text.Reset()
		w.pending = false
	}
}

// finish returns the word, or the splice if that is all there is.
func (w *wordBuilder) finish(span Span) Expr {
	w.flush()
	if len(w.Parts) == 1 && w.Parts[0].Expr != nil && !w.Parts[0].Quoted {
		return w.Parts[0].Expr
	}
	w.Span = span
	return &w.Word
}

// endsWord reports whether the next character cannot be part of a word.
func (p *parser) endsWord() bool {
	switch c := p.peek(); c {
	case 0, ' ', '\t', '\n', '|', '<', '>', ';', '(', ')', '`', '}', ']':
		return true
	case '&':
		next := p.at(p.pos + 1)
		return next == '&' || next == '>' || next == ';' || isGap(next) || isCloser(next)
	case ',':
		return p.mode != inStatements
	case ':':
		return p.mode != inStatements && p.seesColon()
	case '+', '-', '*', '/', '%', '=':
		return p.mode == inArithmetic
	case '!':
		return p.mode == inArithmetic && !p.seesForce()
	}
	return false
}

// word parses touching text, strings and splices. In the value of an
// assignment, ~ is also home after a colon.
func (p *parser) word(assigned bool) Expr {
	start := p.pos
	var w wordBuilder
	if hashes := p.rawHashes(); hashes > 0 && !assigned {
		w.add(p.rawString(hashes), true)
	} else if name := p.assignedName(); name != "" && !assigned && p.mode == inStatements {
		w.add(name+"=", false)
		p.pos += len(name) + len("=")
		assigned = true
	}
	textUntil := 0 // brackets before this offset are text
	first := p.pos
	for {
		c := p.peek()
		switch {
		case c == '{' || c == '[':
			if p.pos >= textUntil {
				textUntil = p.bracketedText()
				if textUntil == 0 {
					return w.finish(p.since(start))
				}
			}
			p.addByte(&w)
		case p.pos < textUntil && p.seesOneOf("}],:"):
			p.addByte(&w)
		case p.endsWord():
			return w.finish(p.since(start))
		case c == '~' && p.seesHome(first, assigned):
			p.pos++
			w.splice(&Home{p.since(p.pos - 1)}, false)
		case c == '\'':
			w.add(p.rawString(0), true)
		case c == '"':
			p.doubleQuoted(&w, start)
		case c == '\\':
			p.bareEscape(&w)
		case c == '$' || c == '!':
			p.bareSplice(&w)
		default:
			p.addByte(&w)
		}
	}
}

// addByte consumes one byte as unquoted text.
func (p *parser) addByte(w *wordBuilder) {
	p.notePasted()
	w.add(p.text[p.pos:p.pos+1], false)
	p.pos++
}

// seesHome reports whether the ~ that is next stands for home, in a word whose value starts at first.
func (p *parser) seesHome(first int, assigned bool) bool {
	startsPath := p.pos == first || (assigned && p.text[p.pos-1] == ':')
	if !startsPath {
		return false
	}
	p.pos++
	isHome := p.peek() == '/' || p.endsWord() || (assigned && p.peek() == ':')
	p.pos--
	return isHome
}

// bareEscape makes a space or punctuation text. Before anything else a backslash is ordinary.
func (p *parser) bareEscape(w *wordBuilder) {
	next := p.at(p.pos + 1)
	isPunctuation := '!' <= next && next <= '~' && !isDigit(next) && !isLetter(next)
	switch {
	case next == '\n':
		p.pos += 2
	case isBlank(next) || isPunctuation:
		w.add(string(next), true)
		p.pos += 2
	default:
		w.add(`\`, true)
		p.pos++
	}
}

// bareSplice parses what starts with $ or ! outside quotes. If it is no splice, it is text.
func (p *parser) bareSplice(w *wordBuilder) {
	if e := p.splice(); e != nil {
		w.splice(e, false)
	} else if length := p.shExpansion(false); length > 0 {
		span := diag.At(p.pos, length)
		what, help := ExplainExpansion(p.source.Slice(span))
		panic(p.refuse(span, what, help))
	} else {
		p.addByte(w)
	}
}

// The longest run of brackets that can be part of a bare word.
const maxBracketed = 1024

// bracketedText returns the end of the brackets that open here if they can be
// text in a word, as in stash@{0} or test[a-1]. Otherwise it returns 0.
func (p *parser) bracketedText() int {
	end := p.closedWithoutGap()
	if end == 0 || p.seesBraceExpansion() {
		return 0
	}
	return end
}

// closedWithoutGap returns the end of the brackets that open here, or 0 if white space or an operator comes first.
func (p *parser) closedWithoutGap() int {
	depth := 0
	quote := byte(0)
	for i := p.pos; i < min(len(p.text), p.pos+maxBracketed); i++ {
		c := p.text[i]
		switch {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		case isGap(c) || strings.IndexByte("|<>;()`", c) >= 0:
			return 0
		}
	}
	return 0
}

func (p *parser) seesBraceExpansion() bool {
	end := p.closedWithoutGap()
	return end > 0 && p.peek() == '{' && IsBraceExpansion(p.text[p.pos:end])
}

// startsWord reports whether the bracket that is next opens a word, such as
// {}.bak, [a-c]*.go or [:space:], and not a block or a collection.
func (p *parser) startsWord() bool {
	start := p.pos
	end := p.closedWithoutGap()
	if end == 0 || strings.ContainsAny(p.text[start:end], `'"`) {
		return false
	}
	inside := p.text[start+1 : end-1]
	if p.sees("[:") && len(inside) > 2 && strings.HasSuffix(inside, ":") && value.IsName(inside[1:len(inside)-1]) {
		return true
	}
	expands := p.seesBraceExpansion()
	p.pos = end
	// Another [ is an index, unless this looks like a range of characters, as in [a-z][0-9].
	isRange := strings.Contains(inside, "-") && !strings.ContainsAny(inside, ",$")
	continues := !p.endsWord() && (p.peek() != '[' || isRange)
	p.pos = start
	if expands && continues {
		panic(BraceExpansion(p.source, Span{Start: start, End: end}).AsHabit(p.here()))
	}
	return continues
}
