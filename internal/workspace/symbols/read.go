package symbols

import "slices"

// lookAhead bounds, in tokens, every search for the end of a definition's head, which keeps reading linear.
const lookAhead = 200

// A reader looks through a file's tokens, by index, and collects the definitions.
type reader struct {
	lang   *language
	tokens []token
	found  []Symbol
}

// at returns an empty token for an index that is out of range.
func (r *reader) at(i int) token {
	if i < 0 || i >= len(r.tokens) {
		return token{}
	}
	return r.tokens[i]
}

// is reports whether the token at i is one of texts.
func (r *reader) is(i int, texts ...string) bool { return slices.Contains(texts, r.at(i).text) }

func (r *reader) isName(i int) bool { return r.at(i).isName() }

func (r *reader) isKeyword(i int) bool { return r.lang.keywords[r.at(i).text] != "" }

// isDoubleColon reports whether "::" starts at i.
func (r *reader) isDoubleColon(i int) bool { return r.is(i, ":") && r.is(i+1, ":") }

// A scope is a definition that holds others.
type scope struct {
	name   string
	isType bool
}

// add notes that the token at i is the name of a definition.
func (r *reader) add(i int, in scope, kind string) {
	if kind == "function" && in.isType {
		kind = "method"
	}
	name := r.at(i)
	r.found = append(r.found, Symbol{Name: name.text, Parent: in.name, Kind: kind, Line: int(name.line)})
}

var closingBrackets = map[string]string{"{": "}", "(": ")", "[": "]"}

// closingBracket returns the index of the bracket that closes the one at i, or the end of the file.
func (r *reader) closingBracket(i int) int {
	opener := r.at(i).text
	closer := closingBrackets[opener]
	// #if can leave braces unbalanced, so there one at the start of a line closes them all.
	trustsMargin := r.lang.preprocessed && opener == "{"
	depth := 0
	for ; i < len(r.tokens); i++ {
		switch t := r.tokens[i]; t.text {
		case opener:
			depth++
		case closer:
			depth--
			if depth == 0 || (trustsMargin && t.column == 0) {
				return i
			}
		}
	}
	return i
}

// closingParen finds the end of a list in round brackets that starts at i and is not too long. Otherwise it returns i.
func (r *reader) closingParen(i int) (end int, ok bool) {
	if !r.is(i, "(") {
		return i, false
	}
	limit := min(i+4*lookAhead, len(r.tokens))
	depth := 0
	for j := i; j < limit; j++ {
		switch r.tokens[j].text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			return j, true
		}
	}
	return i, false
}

// afterTypeParams returns the index after the angle brackets that start at i, or i if none do.
func (r *reader) afterTypeParams(i int) int {
	if !r.is(i, "<") {
		return i
	}
	depth := 0
	for j := i; j < i+lookAhead && !r.is(j, ";", ""); j++ {
		switch {
		case r.is(j, "<"):
			depth++
		case r.is(j, ">") && !r.is(j-1, "-", "="): // and so not an arrow
			depth--
		}
		if depth == 0 {
			return j + 1
		}
	}
	return i
}
