package syntax

import (
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// atom parses one argument or operand, with everything that touches it.
func (p *parser) atom() Expr {
	start := p.pos
	var e Expr
	switch c := p.peek(); {
	case p.eat("()"):
		e = &Const{Span: p.since(start), Value: value.Unit{}}
	case c == '(':
		panic(p.parentheses())
	case c == '`':
		return p.tag()
	case (c == '{' || c == '[') && p.startsWord():
		e = p.word(false)
	case c == '{':
		e = p.block()
	case c == '[':
		e = p.indexes(p.collection())
	case p.endsWord():
		panic(p.expected("a value"))
	default:
		e = p.word(false)
	}
	p.checkApart(e)
	return e
}

// checkApart refuses what touches an atom without being able to join it.
func (p *parser) checkApart(e Expr) {
	touching := Span{Start: e.Where().Start, End: p.pos + 1}
	switch c := p.peek(); {
	case c == '`':
		panic(p.backticks(touching))
	case c == '(':
		panic(p.source.Errorf(touching, diag.CodeTouching, "`(` cannot touch a word").
			WithHelp("quote it if it is text; a call is written `name a b`, and `!{name a b}` as a value"))
	case c == '{' && p.seesBraceExpansion():
		panic(p.braceExpansion(touching))
	case c == '{' || c == '[' || !p.endsWord():
		panic(p.source.Errorf(touching, diag.CodeTouching, "these two cannot touch").WithHelp("put a space between them, or quote the whole word"))
	}
}

// parentheses explains ( where a value is due.
func (p *parser) parentheses() *diag.Diagnostic {
	open := p.pos
	err := p.errorHere(diag.CodeSyntax, "parentheses do not group here").WithHelp("`!{ … }` gives a command's value and `$[ … ]` does arithmetic; quote `(` if it is text")
	var group Span
	if p.attempt(func() { group = p.enclosed("(", ')', inStatements, func() { p.sequence() }) }) == nil {
		inside := p.text[open+1 : group.End-1]
		err.WithFix(group, "!{"+inside+"}")
		if strings.HasPrefix(p.text[p.statement:], "echo ") && !strings.Contains(inside, "$") {
			err.WithFix(group, value.Quote("("+inside+")"))
		}
	}
	return err
}

func (p *parser) backticks(span Span) *diag.Diagnostic {
	return p.refuse(span, "backtick substitution", "a backtick starts a tag, such as `none; `$( … )` captures a command's output")
}

func (p *parser) braceExpansion(span Span) *diag.Diagnostic {
	return p.refuse(span, "brace expansion", "write the words out; `range` gives numbers")
}

func (p *parser) tag() Expr {
	start := p.pos
	p.eat("`")
	tag := &Tag{Name: p.name()}
	tag.Span = p.since(start)
	if tag.Name == "" || !p.endsWord() || p.peek() == '`' {
		panic(p.backticks(tag.Span))
	}
	tag.Payload = &Const{Span: tag.Span, Value: value.Unit{}}
	if p.atStageEnd() || p.seesRedirect() || p.mode != inStatements && p.endsWord() && strings.IndexByte("{[(`", p.peek()) < 0 {
		p.pos = tag.End
		return tag
	}
	p.nested(p.mode, func() { tag.Payload = p.atom() })
	tag.End = p.pos
	return tag
}

func (p *parser) block() *Block {
	block := &Block{}
	block.Span = p.enclosed("{", '}', inStatements, func() {
		p.skipLines()
		if p.eat("|") {
			for p.skipLines(); !p.atEnd() && (block.Params == nil || !p.eat("|")); p.skipLines() {
				p.checkParameter(block)
				block.Params = append(block.Params, p.pattern())
			}
			p.checkDistinct(block.Params...)
		}
		block.Body = p.sequence()
	})
	return block
}

func (p *parser) checkParameter(block *Block) {
	switch next := (diag.At(p.pos, 1)); {
	case p.peek() == ',':
		panic(p.expected("a parameter").WithHelp("parameters are separated by spaces").WithFix(next, map[bool]string{false: " "}[isGap(p.at(next.End))]))
	case p.peek() == '|':
		next.Start--
		panic(p.expected("a parameter").WithHelp("a block without parameters has no bars").WithFix(next, ""))
	case len(block.Params) == MaxNesting:
		panic(p.errorHere(diag.CodeSyntax, "a block takes at most %d parameters", MaxNesting))
	}
}

// collection parses a list, a record or a Map.
func (p *parser) collection() Expr {
	var entries []Entry
	isMap := false
	span := p.enclosed("[", ']', inBrackets, func() {
		p.skipBlanks()
		isMap = p.eat(":,") || p.seesColon() && p.eat(":")
		if isMap {
			p.skipBlanks()
			p.eat(",")
		}
		for p.skipBlanks(); !p.atEnd() && !isCloser(p.peek()); p.skipBlanks() {
			entry := p.entry()
			entries = append(entries, entry)
			p.skipBlanks()
			if !p.eat(",") && !p.atEnd() && !isCloser(p.peek()) {
				panic(p.missingComma(entry.Value))
			}
		}
	})
	return p.classify(span, entries, isMap)
}

func (p *parser) seesColon() bool {
	return p.peek() == ':' && (isGap(p.at(p.pos+1)) || p.at(p.pos+1) == ']')
}

func (p *parser) entry() Entry {
	p.chain = 0
	first := p.argument()
	end := p.pos
	p.skipBlanks()
	if !p.seesColon() {
		p.pos = end
		return Entry{Value: first}
	}
	switch first.(type) {
	case *Spread, *Tag, *Block, *List, *Record, *MapLit:
		panic(p.source.Errorf(first.Where(), diag.CodeSyntax, "a key must be a name or a String"))
	}
	p.eat(":")
	p.skipBlanks()
	return Entry{first, p.atom()}
}

func (p *parser) missingComma(previous Expr) *diag.Diagnostic {
	err := p.errorHere(diag.CodeMissingComma, "expected `,` or `]` after an entry").
		WithHelp("entries are values, separated by commas; `!{ … }` gives a command's value")
	gap := Span{Start: previous.Where().End, End: p.pos}
	if name, bare := Bare(previous); !bare || !value.IsName(name) || p.peek() != '$' && p.peek() != '!' && p.peek() != '{' {
		return err.WithFix(gap, ","+p.source.Slice(gap))
	}
	call := previous.Where()
	p.attempt(func() {
		for ; !p.atEnd() && p.peek() != ',' && !isCloser(p.peek()); p.skipBlanks() {
			call.End = p.atom().Where().End
		}
		err.WithFix(call, "!{"+p.source.Slice(call)+"}")
	})
	return err
}

// classify tells a list from a record from a Map by the entries' keys.
func (p *parser) classify(span Span, entries []Entry, isMap bool) Expr {
	keyed := isMap
	for _, entry := range entries {
		if entry.Key != nil {
			_, isLabel := Literal(entry.Key)
			keyed, isMap = true, isMap || !isLabel
		}
	}
	if !keyed {
		list := &List{Span: span}
		for _, entry := range entries {
			list.Items = append(list.Items, entry.Value)
		}
		return list
	}
	record, seen := &Record{Span: span}, map[string]bool{}
	for i, entry := range entries {
		name, isLabel := Literal(entry.Key)
		switch spread, isSpread := entry.Value.(*Spread); {
		case isLabel && seen[name]:
			panic(p.source.Errorf(entry.Key.Where(), diag.CodeRepeatedKey, "the key `%s` is given twice", name))
		case isLabel:
			seen[name] = true
			entries[i].Key = Text(entry.Key.Where(), name)
			record.Fields = append(record.Fields, Field{entry.Key.Where(), name, entry.Value})
		case entry.Key != nil:
		case !isSpread:
			panic(p.source.Errorf(entry.Value.Where(), diag.CodeSyntax, "this entry has no key, but others do"))
		case i > 0 && !isMap:
			panic(p.source.Errorf(spread.Span, diag.CodeSyntax, "a record update has one spread, and it comes first").
				WithHelp("to merge Maps, open with `[:,`").WithFix(diag.At(span.Start, 1), "[:, "))
		default:
			entries[i].Value = spread.List
			record.Base = spread.List
		}
	}
	if isMap {
		return &MapLit{span, entries}
	}
	return record
}

// indexes parses the [key] suffixes that touch target.
func (p *parser) indexes(target Expr) Expr {
	for p.peek() == '[' {
		p.lengthenChain()
		var key Expr
		p.enclosed("[", ']', inBrackets, func() {
			p.skipBlanks()
			key = p.key()
		})
		target = &Index{p.since(target.Where().Start), target, key}
	}
	return target
}

func (p *parser) key() Expr {
	key := p.atom()
	text, isLiteral := Literal(key)
	if _, bare := Bare(key); bare && !value.IsName(text) {
		position, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			panic(p.source.Errorf(key.Where(), diag.CodeSyntax, "an index is a field's name or a position from 0").
				WithHelp("quote a name that has other characters; `last` gives a list's last item; `${name}[…]` keeps the brackets as text"))
		}
		return &Const{Span: key.Where(), Value: value.Int(position)}
	}
	if isLiteral {
		return Text(key.Where(), text)
	}
	return key
}
