package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// A document is a here-document whose body has not been reached.
type document struct {
	redirect   *Redirect
	marker     Span // the terminator, where it follows <<
	terminator string
	quoted     bool // so the body is all text
	stripTabs  bool // it opens with <<-
	statement  int  // where its statement starts
}

func (doc *document) endsAt(line string) bool {
	return line == doc.terminator || (doc.stripTabs && strings.TrimLeft(line, "\t") == doc.terminator)
}

// openDocument reads the NAME after <<, and reports whether there is one.
func (p *parser) openDocument(r *Redirect) bool {
	start := p.pos
	doc := &document{redirect: r, stripTabs: p.eat("-"), statement: p.statement}
	touches := !isBlank(p.peek())
	for isBlank(p.peek()) {
		p.pos++
	}
	doc.marker.Start = p.pos
	if quote := p.peek(); quote == '\'' || quote == '"' {
		line := p.text[p.pos+1 : p.lineEnd(p.pos)]
		if name, _, closed := strings.Cut(line, string(quote)); closed && (touches || value.IsName(name)) {
			doc.terminator = name
			doc.quoted = true
			p.pos += len(name) + len("''")
		}
	} else {
		doc.quoted = p.eat(`\`)
		doc.terminator = p.name()
	}
	if doc.terminator == "" || !p.endsWord() {
		p.pos = start
		return false
	}
	doc.marker.End = p.pos
	r.Mode = Document
	p.documents = append(p.documents, doc)
	return true
}

// newline consumes the end of a line, and the here-documents that follow it.
func (p *parser) newline() {
	at := p.pos
	p.pos++
	if end, read := p.bodyEnds[at]; read {
		p.pos = end
	} else if p.documents != nil {
		p.readDocuments()
		if p.bodyEnds == nil {
			p.bodyEnds = map[int]int{}
		}
		p.bodyEnds[at] = p.pos
	}
}

// readDocuments parses the bodies of the here-documents that the last line opened.
func (p *parser) readDocuments() {
	documents := p.documents
	p.documents = nil
	for _, doc := range documents {
		body := p.since(p.pos)
		for {
			if p.atEnd() {
				panic(p.unterminated(doc, body))
			}
			body.End = p.pos
			line := p.text[p.pos:p.lineEnd(p.pos)]
			p.pos = min(p.pos+len(line)+1, len(p.text))
			if doc.endsAt(line) {
				break
			}
		}
		inner := &parser{
			source:    p.source,
			text:      p.text[:body.End],
			pos:       body.Start,
			depth:     p.depth + 1,
			statement: doc.statement,
		}
		doc.redirect.Target = inner.documentBody(doc)
	}
}

func (p *parser) unterminated(doc *document, body Span) *diag.Diagnostic {
	err := p.source.Errorf(doc.marker, diag.CodeUnclosedDocument, "this here-document never ends").
		WithHelp("end it with a line that holds only `%s`, not indented", doc.terminator)
	at := body.Start
	for line := range strings.Lines(p.text[body.Start:]) {
		if text := strings.TrimSpace(line); text == doc.terminator {
			indented := diag.At(at, len(strings.TrimSuffix(line, "\n")))
			return err.WithFix(indented, text)
		}
		at += len(line)
	}
	end := Span{Start: len(strings.TrimSuffix(p.text, "\n")), End: len(p.text)}
	return err.WithFix(end, "\n"+doc.terminator)
}

// documentBody parses the rest of the parser's text as one word, with sh's splices unless the document is quoted.
func (p *parser) documentBody(doc *document) Expr {
	start := p.pos
	var w wordBuilder
	special := "\n\\$`"
	if doc.quoted {
		special = "\n"
	}
	w.add("", true) // even an empty body is a part
	for !p.atEnd() {
		if doc.stripTabs && p.text[p.pos-1] == '\n' && p.peek() == '\t' {
			p.pos = len(p.text) - len(strings.TrimLeft(p.text[p.pos:], "\t"))
		}
		plain := strings.IndexAny(p.text[p.pos:], special)
		p.addText(&w, plain)
		if p.eat("\\\n") {
			continue
		}
		if p.peek() == '\\' && strings.IndexByte("\\$`", p.at(p.pos+1)) >= 0 {
			p.eat(`\`)
			p.addText(&w, 1)
			continue
		}
		if e := p.shSplice(); e != nil {
			w.splice(e, true)
			continue
		}
		if length := p.shExpansion(true); length > 0 {
			panic(p.expansionInDocument(doc, start, length, len(w.Parts) > 0))
		}
		p.addText(&w, 1)
	}
	return w.finish(p.since(start))
}

// expansionInDocument refuses the sh expansion of a given length that is next.
// If nothing else in the body needs a dollar, the fix is to quote the document.
func (p *parser) expansionInDocument(doc *document, bodyStart, length int, hasSplices bool) *diag.Diagnostic {
	span := diag.At(p.pos, length)
	what, _ := ExplainExpansion(p.source.Slice(span))
	err := p.refuse(span, what, "quote the here-document's name to keep all of it as text, or put `\\` before this")
	if !hasSplices && !strings.Contains(p.text[bodyStart:], `\$`) && !strings.Contains(p.text[span.End:], "$") {
		err.WithFix(doc.marker, "'"+doc.terminator+"'")
	}
	return err
}
