package syntax

import (
	"github.com/exarch-go/exarch/ral/diag"
)

// pattern parses _, a name, or a list or record pattern.
func (p *parser) pattern() *Pattern {
	if p.peek() != '[' {
		start := p.pos
		name := p.name()
		switch {
		case name == "_":
			return &Pattern{Span: p.since(start)}
		case IsReserved(name):
			panic(p.errorAt(p.since(start), "`%s` is a reserved word", name).WithHelp("choose another name"))
		case name != "":
			return &Pattern{Span: p.since(start), Name: name}
		case p.peek() == '$':
			panic(p.expected("a name").WithHelp("a name has no `$` where it is bound").WithFix(diag.At(start, 1), ""))
		}
		panic(p.expected("a name or a pattern"))
	}
	pattern := &Pattern{IsList: true}
	pattern.Span = p.enclosed("[", ']', inBrackets, func() {
		p.skipBlanks()
		for !p.atEnd() && p.peek() != ']' && pattern.Rest == nil {
			if p.eat("...") {
				pattern.Rest = p.pattern()
			} else {
				p.patternItem(pattern)
			}
			p.skipBlanks()
			if !p.eat(",") && !p.sees("...") {
				return
			}
			p.skipBlanks()
		}
	})
	if !pattern.IsList && pattern.Rest != nil {
		panic(p.errorAt(pattern.Rest.Span, "a record pattern has no rest").WithHelp("it already allows extra fields"))
	}
	return pattern
}

// patternItem parses a pattern, with its label if it has one, and adds it to outer.
func (p *parser) patternItem(outer *Pattern) {
	start := p.pos
	label := p.name()
	labelled := false
	if label == "" && p.seesOneOf(`'"`) {
		label, labelled = Literal(p.word(false))
	}
	labelled = (labelled || label != "") && p.eat(":")
	if labelled {
		p.skipBlanks()
	} else {
		label = ""
		p.pos = start
	}
	item := p.pattern()
	if len(outer.Items) > 0 && outer.IsList == labelled {
		panic(p.errorAt(p.since(start), "a pattern cannot mix list items and record fields"))
	}
	item.Label = label
	outer.IsList = !labelled
	outer.Items = append(outer.Items, item)
}

// checkDistinct refuses patterns that bind a name twice.
func (p *parser) checkDistinct(patterns ...*Pattern) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		pattern.Names(func(name *Pattern) {
			if seen[name.Name] {
				panic(p.errorAt(name.Span, "`%s` is bound twice", name.Name))
			}
			seen[name.Name] = true
		})
	}
}
