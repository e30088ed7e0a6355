package symbols

import "strings"

// An indentedScope is a definition whose body is the lines that are indented further than it.
type indentedScope struct {
	scope
	column int16
}

// indentedSymbols reads Python and Ruby, by the first tokens of each line.
func indentedSymbols(lang *language, tokens []token) []Symbol {
	r := reader{lang: lang, tokens: tokens}
	open := []indentedScope{{column: -1}} // the file itself, which no line closes
	for i, first := range tokens {
		if !first.startsLine() || r.is(i, ")", "]", "}") {
			continue
		}
		for open[len(open)-1].column >= first.column {
			open = open[:len(open)-1]
		}
		in := open[len(open)-1].scope
		inFunction := len(open) > 1 && !in.isType

		keyword := i
		if r.is(i, "async", "private", "protected") {
			keyword++
		}
		kind := lang.keywords[r.at(keyword).text]
		name := r.lastOfDottedName(keyword + 1)
		if kind == "" || !r.isName(name) {
			if !inFunction && r.isConstant(i) {
				r.add(i, in, "const")
			}
			continue
		}

		if !inFunction {
			r.add(name, in, kind)
			if lang == ruby && r.is(name+1, "?", "!") {
				r.found[len(r.found)-1].Name += r.at(name + 1).text
			}
		}
		opened := scope{name: r.at(name).text, isType: kind != "function" && !inFunction}
		open = append(open, indentedScope{scope: opened, column: first.column})
	}
	return r.found
}

// lastOfDottedName returns the index of the last part of a name such as self.name or Outer::Name that starts at i.
func (r *reader) lastOfDottedName(i int) int {
	for {
		switch {
		case r.is(i+1, "."):
			i += 2
		case r.isDoubleColon(i + 1):
			i += 3
		default:
			return i
		}
	}
}

// isConstant reports whether the token at i is a name in capitals that is given a value or a type.
func (r *reader) isConstant(i int) bool {
	name := r.at(i).text
	inCapitals := r.isName(i) && len(name) > 1 && name == strings.ToUpper(name)
	return inCapitals && r.is(i+1, "=", ":") && !r.is(i+2, "=", ":")
}
