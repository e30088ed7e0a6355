package syntax

import (
	"strconv"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// collection parses a list, a record or a Map.
func (p *parser) collection() Expr {
	var entries []Entry
	opensAsMap := false
	span := p.enclosed("[", ']', inBrackets, func() {
		p.skipBlanks()
		opensAsMap = p.eatMapOpening()
		p.skipBlanks()
		for !p.atClose() {
			entry := p.entry()
			entries = append(entries, entry)
			p.skipBlanks()
			if !p.eat(",") && !p.atClose() {
				panic(p.missingComma(entry.Value))
			}
			p.skipBlanks()
		}
	})
	return p.classify(span, entries, opensAsMap)
}

// eatMapOpening consumes the colon and the comma that start a Map, if they are next.
func (p *parser) eatMapOpening() bool {
	if !p.eat(":,") {
		if !p.seesColon() {
			return false
		}
		p.eat(":")
	}
	p.skipBlanks()
	p.eat(",")
	return true
}

// seesColon reports whether a colon is next that is punctuation, and not part of a word such as a URL.
func (p *parser) seesColon() bool {
	return p.peek() == ':' && (isGap(p.at(p.pos+1)) || p.at(p.pos+1) == ']')
}

// entry parses a value, a spread, or a key and its value.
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
		panic(p.errorAt(first, "a key must be a name or a String"))
	}
	p.eat(":")
	p.skipBlanks()
	return Entry{Key: first, Value: p.atom()}
}

// missingComma explains two values in one entry. The fix is a comma, or !{ } if they look like a call.
func (p *parser) missingComma(previous Expr) *diag.Diagnostic {
	err := p.errorHere(diag.CodeMissingComma, "expected `,` or `]` after an entry").
		WithHelp("entries are values, separated by commas; `!{ … }` gives a command's value")
	name, bare := Bare(previous)
	looksLikeCall := bare && value.IsName(name) && p.seesOneOf("$!{")
	if !looksLikeCall {
		gap := p.since(previous.Where().End)
		return err.WithFix(gap, ","+p.source.Slice(gap))
	}
	call := previous.Where()
	p.attempt(func() {
		for !p.atClose() && p.peek() != ',' {
			call.End = p.atom().Where().End
			p.skipBlanks()
		}
		err.WithFix(call, "!{"+p.source.Slice(call)+"}")
	})
	return err
}

// classify tells a list from a record from a Map by the entries' keys. Any key that is computed makes a Map.
func (p *parser) classify(span Span, entries []Entry, isMap bool) Expr {
	hasKeys := false
	for _, entry := range entries {
		if entry.Key == nil {
			continue
		}
		hasKeys = true
		if _, isLabel := Literal(entry.Key); !isLabel {
			isMap = true
		}
	}
	if isMap || hasKeys {
		return p.recordOrMap(span, entries, isMap)
	}
	list := &List{Span: span}
	for _, entry := range entries {
		list.Items = append(list.Items, entry.Value)
	}
	return list
}

func (p *parser) recordOrMap(span Span, entries []Entry, isMap bool) Expr {
	record := &Record{Span: span}
	seen := map[string]bool{}
	for i, entry := range entries {
		name, isLabel := Literal(entry.Key)
		spread, isSpread := entry.Value.(*Spread)
		switch {
		case isLabel && seen[name]:
			panic(p.source.Errorf(entry.Key.Where(), diag.CodeRepeatedKey, "the key `%s` is given twice", name))
		case isLabel:
			seen[name] = true
			entries[i].Key = Text(entry.Key.Where(), name)
			record.Fields = append(record.Fields, Field{Span: entry.Key.Where(), Name: name, Value: entry.Value})
		case entry.Key != nil: // a computed key stays as it is
		case !isSpread:
			panic(p.errorAt(entry.Value, "this entry has no key, but others do"))
		case i > 0 && !isMap:
			panic(p.errorAt(spread, "a record update has one spread, and it comes first").
				WithHelp("to merge Maps, open with `[:,`").
				WithFix(diag.At(span.Start, 1), "[:, "))
		default:
			entries[i].Value = spread.List
			record.Base = spread.List
		}
	}
	if isMap {
		return &MapLit{Span: span, Entries: entries}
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
		target = &Index{Span: p.since(target.Where().Start), Target: target, Key: key}
	}
	return target
}

// key parses what is inside an index. A position or a label becomes a Const.
func (p *parser) key() Expr {
	key := p.atom()
	text, isLiteral := Literal(key)
	if _, bare := Bare(key); bare && !value.IsName(text) {
		position, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			panic(p.errorAt(key, "an index is a field's name or a position from 0").
				WithHelp("quote a name that has other characters; `last` gives a list's last item; " +
					"`${name}[…]` keeps the brackets as text"))
		}
		return &Const{Span: key.Where(), Value: value.Int(position)}
	}
	if isLiteral {
		return Text(key.Where(), text)
	}
	return key
}
