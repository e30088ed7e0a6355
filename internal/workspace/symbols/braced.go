package symbols

import "strings"

// A bracedReader reads the languages whose bodies are in braces. It enters those of types and modules, and skips all
// others. Its methods that take the index of a token return the index of the last token that they have read.
type bracedReader struct {
	reader
	open      []scope // the file, and then each body that has been entered
	nextBrace *scope  // what the next brace opens, if it is to be entered
	inValue   bool    // after an "=", where nothing is defined
	inTypedef bool
}

func bracedSymbols(lang *language, tokens []token) []Symbol {
	r := bracedReader{reader: reader{lang: lang, tokens: tokens}, open: []scope{{}}}
	for i := 0; i < len(tokens); i++ {
		// In JavaScript a line's end is the end of a value, unless it follows an operator.
		if lang.script && tokens[i].startsLine() && !r.is(i-1, "=", ">", ",", "?", ":", "|", "&", "+") {
			r.inValue = false
		}
		i = r.readToken(i)
	}
	return r.found
}

func (r *bracedReader) current() scope { return r.open[len(r.open)-1] }

func (r *bracedReader) readToken(i int) int {
	switch r.at(i).text {
	case defineToken:
		return r.readMacro(i + 1)
	case "{":
		return r.readOpeningBrace(i)
	case "}":
		if len(r.open) > 1 {
			r.open = r.open[:len(r.open)-1]
		}
		r.inValue = false
	case "(", "[":
		if r.inTypedef && r.is(i+1, "*") && r.isName(i+2) { // typedef void (*name)(int)
			r.add(i+2, r.current(), "type")
			r.inTypedef = false
		}
		return r.closingBracket(i)
	case ";":
		if r.inTypedef && r.isName(i-1) {
			r.add(i-1, r.current(), "type")
		}
		r.nextBrace = nil
		r.inValue = false
		r.inTypedef = false
	case "=":
		if r.assignsFunction(i) {
			r.add(i-1, r.current(), "function")
		}
		r.inValue = r.nextBrace == nil // in a type's head it gives a parameter's default
	default:
		isMemberOrAnnotation := r.is(i-1, ".", "@") && !r.is(i, "interface")
		if r.isName(i) && !r.inValue && !isMemberOrAnnotation {
			return r.readWord(i)
		}
	}
	return i
}

func (r *bracedReader) readMacro(name int) int {
	isIncludeGuard := strings.HasSuffix(strings.TrimRight(r.at(name).text, "_"), "_H")
	if r.isName(name) && !isIncludeGuard {
		r.add(name, scope{}, "macro")
	}
	return name
}

func (r *bracedReader) readOpeningBrace(i int) int {
	wasInValue := r.inValue
	r.inValue = false
	if r.nextBrace != nil {
		r.open = append(r.open, *r.nextBrace)
		r.nextBrace = nil
		return i
	}
	hasAccessors := r.lang == csharp && r.isName(i-1) && r.is(i+1, "get", "set", "init")
	if hasAccessors && r.current().isType && !wasInValue {
		r.add(i-1, r.current(), "property")
	}
	return r.closingBracket(i)
}

// assignsFunction reports whether the "=" at i gives a function to a class's field or an object's member.
func (r *bracedReader) assignsFunction(i int) bool {
	if !r.lang.script || r.inValue || !r.isName(i-1) {
		return false
	}
	isMember := r.current().isType || r.is(i-2, ".")
	return isMember && r.isFunctionValue(i+1)
}

// isFunctionValue reports whether a JavaScript function expression or arrow function starts at i.
func (r *bracedReader) isFunctionValue(i int) bool {
	if r.is(i, "async") {
		i++
	}
	i = r.afterTypeParams(i)
	if r.is(i, "function") {
		return true
	}
	end, hasParens := r.closingParen(i)
	hasArrow := r.is(end+1, "=") && r.is(end+2, ">")
	hasResultType := hasParens && r.is(end+1, ":")
	return hasArrow || hasResultType
}

// readWord reads a name or a keyword in a place where a definition can start.
func (r *bracedReader) readWord(i int) int {
	inScriptClass := r.lang.script && r.current().isType // where a keyword can be a member's name
	switch {
	case r.lang == cpp && r.is(i, "typedef"):
		r.inTypedef = true
	case r.is(i, "template") && r.is(i+1, "<"):
		return r.afterTypeParams(i+1) - 1
	case r.opensTransparentBlock(i):
		r.nextBrace = new(r.current())
	case r.lang == rust && r.is(i, "impl") && !r.is(i-1, ">", "<", "&"): // after those it is a type
		return r.readImpl(i)
	case r.isKeyword(i) && !inScriptClass:
		return r.readKeyword(i)
	case r.nextBrace != nil || r.inTypedef:
		// This is still the head of another definition.
	case inScriptClass, r.lang.bareFunctions && !r.lang.script:
		return r.readBareFunction(i)
	}
	return i
}

// opensTransparentBlock reports whether a block starts at i whose definitions belong to the scope around it.
func (r *bracedReader) opensTransparentBlock(i int) bool {
	if r.is(i, "extern") {
		return r.is(i+1, literalToken) && r.is(i+2, "{")
	}
	return r.lang.script && r.is(i-1, "declare") && r.is(i, "module", "global")
}

// readImpl reads the head of Rust's "impl Trait for Type". The last name before any "where" is the type's.
func (r *bracedReader) readImpl(i int) int {
	body := scope{isType: true}
	limit := i + lookAhead
	inWhere := false
	for i < limit && !r.is(i+1, "{", ";", "") {
		i = max(i+1, r.afterTypeParams(i+1)-1)
		if r.is(i, "where") {
			inWhere = true
		}
		if r.isName(i) && !inWhere {
			body.name = r.at(i).text
		}
	}
	r.nextBrace = &body
	return i
}

// readKeyword reads the head of a definition that starts with a keyword.
func (r *bracedReader) readKeyword(i int) int {
	kind := r.lang.keywords[r.at(i).text]
	name := r.definedName(i)
	isAnonymous := (kind == "module" && r.is(name, "{")) || (kind == "class" && r.is(name, "{", "extends"))
	switch {
	case isAnonymous:
		r.nextBrace = &scope{name: r.current().name, isType: kind == "class"}
		return i
	case !r.isName(name), r.isKeyword(name), r.is(name, "unsafe", "async", "extern"):
		return i // the keyword only qualifies another, as in "const fn"
	case r.lang == cpp && kind != "type" && !r.is(r.afterTypeParams(name+1), "{", ":", "final"):
		return i // a use of the type, as in "struct node *next"
	case r.isImport(kind, name):
		return name
	case r.lang.script && kind != "type" && r.is(name+1, "=") && r.isFunctionValue(name+2):
		kind = "function"
	}

	r.add(name, r.current(), kind)
	if r.holdsDefinitions(kind) && !r.inTypedef {
		r.nextBrace = &scope{name: r.at(name).text, isType: kind != "module"}
	}
	return r.afterTypeParams(name+1) - 1
}

// definedName returns the index at which the keyword at i should have its name.
func (r *bracedReader) definedName(i int) int {
	const maxWords = 8
	name := i + 1
	if r.is(name, "*", "!", "mut") {
		name++
	}
	if r.lang != cpp && r.lang != csharp {
		return name
	}
	// The name is the last before the body: an export macro or an outer name can come first.
	for r.isName(name) && name < i+maxWords {
		if r.is(name+1, ".") {
			name += 2
		} else if r.isName(name+1) && !r.is(name+1, "final", "where") {
			name++
		} else {
			break
		}
	}
	for r.isDoubleColon(name+1) && r.isName(name+3) {
		name += 3
	}
	return name
}

// isImport reports whether a keyword only brings in a name that is defined elsewhere.
func (r *bracedReader) isImport(kind string, name int) bool {
	switch {
	case r.lang == cpp:
		return kind == "type" && !r.is(name+1, "=") // using std::string
	case r.lang.script:
		importsType := kind == "type" && !r.is(name+1, "=", "<")
		return importsType || r.is(name+2, "require")
	}
	return false
}

// holdsDefinitions reports whether the body of a kind of definition is worth entering.
func (r *bracedReader) holdsDefinitions(kind string) bool {
	switch kind {
	case "class", "interface", "trait", "module":
		return true
	case "struct":
		return r.lang.bareFunctions
	case "enum":
		return r.lang == java
	}
	return false
}

var (
	// notFunctions look like a function's name when a bracket follows.
	notFunctions = []string{
		"if", "for", "while", "switch", "catch", "return", "sizeof", "using", "lock", "static_assert", "alignas",
		"void", "int", "new",
	}
	// qualifiers take brackets after a function's own.
	qualifiers = []string{"noexcept", "throw", "decltype", "requires", "__attribute__", "__declspec"}
)

// readBareFunction reads a function that has no keyword, if one is named at i.
func (r *bracedReader) readBareFunction(i int) int {
	params := r.afterTypeParams(i + 1)
	if r.lang.script && r.is(params, "?") {
		params++
	}
	paramsEnd, ok := r.closingParen(params)
	if !ok || r.is(i, notFunctions...) || r.is(i, qualifiers...) {
		return i
	}
	in := r.current()
	if r.isDoubleColon(i-2) && r.isName(i-3) { // Type::name
		in = scope{name: r.at(i - 3).text, isType: true}
	}
	if r.lang.script { // in a class, nothing else looks like this
		r.add(i, in, "function")
		return paramsEnd
	}
	return r.readFunctionTail(i, paramsEnd, in)
}

// readFunctionTail decides, by what follows the brackets after a name, whether that names a function.
func (r *bracedReader) readFunctionTail(name, paramsEnd int, in scope) int {
	isConstructor := r.at(name).text == in.name
	hasResultType := r.isName(name-1) || r.is(name-1, "*", "&", ">", "]", "?", "~")
	mayLackBody := isConstructor || hasResultType
	inInitializers := false
	for j := paramsEnd + 1; j < paramsEnd+lookAhead; j++ {
		switch {
		case r.is(j, "{"), r.is(j, ";", "=") && mayLackBody && in.isType:
			r.add(name, in, "function")
			return j - 1
		case r.is(j, ";") && mayLackBody:
			r.add(name, in, "declaration")
			return j - 1
		case r.is(j, ":"):
			inInitializers = true
		case r.is(j, "(") && (inInitializers || r.is(j-1, qualifiers...)):
			j, _ = r.closingParen(j)
		case r.is(j, ",") && j == paramsEnd+1:
			return paramsEnd // a constant of an enum
		case r.is(j, "(", ";", "}", "", defineToken, "typedef"), r.isKeyword(j) && !inInitializers:
			return paramsEnd // a macro's use
		}
	}
	return paramsEnd
}
