package symbols

import (
	"cmp"
	"slices"
	"strings"
)

// A reader walks a file's tokens.
type reader struct {
	*language
	tokens []token
	found  []Symbol
}

func (r *reader) at(i int) token {
	if i < 0 || i >= len(r.tokens) {
		return token{}
	}
	return r.tokens[i]
}

func (r *reader) is(i int, texts ...string) bool { return slices.Contains(texts, r.at(i).text) }

// A scope is a definition that holds others.
type scope struct {
	name   string
	isType bool
}

func (r *reader) add(i int, in scope, kind string) {
	if kind == "function" && in.isType {
		kind = "method"
	}
	r.found = append(r.found, Symbol{Name: r.at(i).text, Parent: in.name, Kind: kind, Line: int(r.at(i).line)})
}

func indentedSymbols(lang *language, tokens []token) []Symbol {
	r := reader{language: lang, tokens: tokens}
	type open struct {
		scope
		column int16
	}
	stack := []open{{column: -1}}
	for i, t := range tokens {
		if t.column < 0 || r.is(i, ")", "]", "}") {
			continue
		}
		for stack[len(stack)-1].column >= t.column {
			stack = stack[:len(stack)-1]
		}
		in := stack[len(stack)-1].scope
		if r.is(i, "async", "private", "protected") {
			i++
		}
		kind := lang.keywords[r.at(i).text]
		name := i + 1
		for r.is(name+1, ".") || r.is(name+1, ":") && r.is(name+2, ":") { // self.name, Outer::Name
			name += 2
			if r.is(name, ":") {
				name++
			}
		}
		inFunction := len(stack) > 1 && !in.isType
		switch {
		case kind != "" && r.at(name).isName():
			if !inFunction {
				r.add(name, in, kind)
				if last := &r.found[len(r.found)-1]; lang == ruby && r.is(name+1, "?", "!") {
					last.Name += r.at(name + 1).text
				}
			}
			stack = append(stack, open{scope{r.at(name).text, kind != "function" && !inFunction}, t.column})
		case !inFunction && t.isName() && t.text == strings.ToUpper(t.text) && len(t.text) > 1 && r.is(i+1, "=", ":") && !r.is(i+2, "=", ":"):
			r.add(i, in, "const")
		}
	}
	return r.found
}

// lookAhead bounds every search for the end of a definition's head, which keeps reading linear.
const lookAhead = 200

// bracedSymbols enters the braces of types and modules, and skips all others.
func bracedSymbols(lang *language, tokens []token) []Symbol {
	r := reader{language: lang, tokens: tokens}
	stack := []scope{{}}
	var opening *scope // what the next brace opens
	inValue, typedef := false, false
	for i := 0; i < len(tokens); i++ {
		t, in := tokens[i], stack[len(stack)-1]
		if lang.script && t.column >= 0 && !r.is(i-1, "=", ">", ",", "?", ":", "|", "&", "+") {
			inValue = false
		}
		switch kind := lang.keywords[t.text]; {
		case t.text == "#define":
			i++
			if !strings.HasSuffix(strings.TrimRight(r.at(i).text, "_"), "_H") && r.at(i).isName() {
				r.add(i, scope{}, "macro")
			}
		case t.text == "{" && opening != nil:
			stack = append(stack, *opening)
			opening = nil
			inValue = false
		case t.text == "{":
			if lang == csharp && in.isType && !inValue && r.at(i-1).isName() && r.is(i+1, "get", "set", "init") {
				r.add(i-1, in, "property")
			}
			i = r.skip(i)
			inValue = false
		case t.text == "(" || t.text == "[":
			if typedef && r.is(i+1, "*") && r.at(i+2).isName() {
				r.add(i+2, in, "type")
				typedef = false
			}
			i = r.skip(i)
		case t.text == "}":
			stack, inValue = stack[:max(1, len(stack)-1)], false
		case t.text == ";":
			if typedef && r.at(i-1).isName() {
				r.add(i-1, in, "type")
			}
			opening = nil
			inValue = false
			typedef = false
		case t.text == "=":
			if lang.script && !inValue && r.at(i-1).isName() && (in.isType || r.is(i-2, ".")) && r.isFunctionValue(i+1) {
				r.add(i-1, in, "function")
			}
			inValue = opening == nil
		case inValue || !t.isName() || r.is(i-1, ".", "@") && !r.is(i, "interface"):
		case t.text == "typedef" && lang == cpp:
			typedef = true
		case t.text == "template" && r.is(i+1, "<"):
			i = r.afterAngles(i+1) - 1
		case t.text == "extern" && r.is(i+1, `"`) && r.is(i+2, "{"), lang.script && r.is(i, "module", "global") && r.is(i-1, "declare"):
			opening = &in
		case t.text == "impl" && lang == rust && !r.is(i-1, ">", "<", "&"):
			opening, i = r.impl(i)
		case kind != "" && !(lang.script && in.isType):
			var opens *scope
			opens, i = r.keyword(i, in, kind, typedef)
			opening = cmp.Or(opens, opening)
		case lang.bare && opening == nil && !typedef && (in.isType || !lang.script):
			i = r.bareFunction(i, in)
		}
	}
	return r.found
}

// skip returns the index of the bracket that closes the one at i.
func (r *reader) skip(i int) int {
	open := r.at(i).text
	closer, depth := map[string]string{"{": "}", "(": ")", "[": "]"}[open], 0
	for ; i < len(r.tokens); i++ {
		switch t := r.tokens[i]; {
		case t.text == open:
			depth++
		case t.text == closer && depth == 1:
			return i
		case t.text == "}" && t.column == 0 && r.preprocessed && open == "{": // #if can leave braces unbalanced
			return i
		case t.text == closer:
			depth--
		}
	}
	return i
}

// afterAngles skips type parameters, if they start at i.
func (r *reader) afterAngles(i int) int {
	depth := 0
	for j := i; r.is(i, "<") && j < i+lookAhead && !r.is(j, ";", ""); j++ {
		if r.is(j, "<") {
			depth++
		} else if r.is(j, ">") && !r.is(j-1, "-", "=") {
			depth--
			if depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

// keyword reads a definition that starts with one. It returns the scope that it opens, and the last token read.
func (r *reader) keyword(i int, in scope, kind string, typedef bool) (opens *scope, last int) {
	name := i + 1
	if r.is(name, "*", "!", "mut") {
		name++
	}
	if r.language == cpp || r.language == csharp {
		// The name is the last before the body: an export macro or an outer name can come first.
		for r.at(name).isName() && (r.at(name+1).isName() && !r.is(name+1, "final", "where") || r.is(name+1, ".")) && name < i+8 {
			name++
			if r.is(name, ".") {
				name++
			}
		}
		for r.is(name+1, ":") && r.is(name+2, ":") && r.at(name+3).isName() {
			name += 3
		}
	}
	switch text := r.at(name).text; {
	case text == "{" && kind == "module", kind == "class" && r.is(name, "{", "extends"):
		return &scope{in.name, kind == "class"}, i
	case !r.at(name).isName(), r.keywords[text] != "", r.is(name, "unsafe", "async", "extern"):
		return nil, i
	case r.language == cpp && kind == "type" && !r.is(name+1, "="):
		return nil, name
	case r.language == cpp && kind != "type" && !r.is(r.afterAngles(name+1), "{", ":", "final"): // a use of the type
		return nil, i
	case r.script && kind == "type" && !r.is(name+1, "=", "<"), r.script && r.is(name+2, "require"):
		return nil, name
	case r.script && r.is(name+1, "=") && kind != "type" && r.isFunctionValue(name+2):
		kind = "function"
	}
	r.add(name, in, kind)
	holds := kind == "class" || kind == "interface" || kind == "trait" || kind == "module" || kind == "struct" && r.bare || kind == "enum" && r.language == java
	if holds && !typedef {
		opens = &scope{r.at(name).text, kind != "module"}
	}
	return opens, r.afterAngles(name+1) - 1
}

func (r *reader) isFunctionValue(i int) bool {
	if r.is(i, "async") {
		i++
	}
	i = r.afterAngles(i)
	if r.is(i, "function") {
		return true
	}
	end, closed := r.nearClose(i)
	if !closed {
		end = i
	}
	return r.is(end+1, "=") && r.is(end+2, ">") || closed && r.is(end+1, ":")
}

// nearClose finds the end of a list in round brackets that starts at i and is not too long.
func (r *reader) nearClose(i int) (end int, ok bool) {
	depth := 0
	for j := i; r.is(i, "(") && j < min(i+4*lookAhead, len(r.tokens)); j++ {
		if text := r.tokens[j].text; text == "(" {
			depth++
		} else if text == ")" {
			depth--
			if depth == 0 {
				return j, true
			}
		}
	}
	return i, false
}

// impl reads the head of Rust's "impl Trait for Type".
func (r *reader) impl(i int) (*scope, int) {
	opens, settled := &scope{isType: true}, false
	for limit := i + lookAhead; i < limit && !r.is(i+1, "{", ";", ""); {
		i = max(i+1, r.afterAngles(i+1)-1)
		if r.is(i, "where") {
			settled = true
		} else if r.at(i).isName() && !settled {
			opens.name = r.at(i).text
		}
	}
	return opens, i
}

var (
	notFunctions = []string{"if", "for", "while", "switch", "catch", "return", "sizeof", "using", "lock", "static_assert", "alignas", "void", "int", "new"}
	// qualifiers take brackets after a function's own.
	qualifiers = []string{"noexcept", "throw", "decltype", "requires", "__attribute__", "__declspec"}
)

// bareFunction reads a function that has no keyword, if one is named at i. It returns the last token read.
func (r *reader) bareFunction(i int, in scope) int {
	open := r.afterAngles(i + 1)
	if r.script && r.is(open, "?") {
		open++
	}
	end, ok := r.nearClose(open)
	if !ok || r.is(i, notFunctions...) || r.is(i, qualifiers...) {
		return i
	}
	if r.is(i-1, ":") && r.is(i-2, ":") && r.at(i-3).isName() {
		in = scope{r.at(i - 3).text, true}
	}
	if r.script { // in a class, nothing else looks like this
		r.add(i, in, "function")
		return end
	}
	initialisers := false
	for j := end + 1; j < end+lookAhead; j++ {
		typed := r.at(i-1).isName() || r.is(i-1, "*", "&", ">", "]", "?", "~") || r.at(i).text == in.name
		switch {
		case r.is(j, "{"), r.is(j, ";", "=") && typed && in.isType:
			r.add(i, in, "function")
			return j - 1
		case r.is(j, ";") && typed:
			r.add(i, in, "declaration")
			return j - 1
		case r.is(j, ":"):
			initialisers = true
		case r.is(j, "(") && (initialisers || r.is(j-1, qualifiers...)):
			j, _ = r.nearClose(j)
		case r.is(j, "(", ";", "}", "", "#define", "typedef"), r.is(j, ",") && j == end+1, r.keywords[r.at(j).text] != "" && !initialisers:
			return end // a macro's use, or a constant of an enum
		}
	}
	return end
}
