package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

func (p *parser) seesRedirect() bool {
	i := p.pos
	for isDigit(p.at(i)) {
		i++
	}
	return p.at(i) == '<' || p.at(i) == '>' || p.sees("&>")
}

// redirect parses one redirect and adds it to those that the stage already has.
func (p *parser) redirect(earlier []*Redirect) []*Redirect {
	start := p.pos
	both := p.eat("&")
	for isDigit(p.peek()) {
		p.pos++
	}
	descriptor := strings.TrimPrefix(p.text[start:p.pos], "&")
	r := &Redirect{Stream: 1}
	switch {
	case p.sees("<(") || p.sees(">("):
		panic(p.refuse(diag.At(p.pos, 2), "process substitution", "write the output to a `temp-file`, or use a pipe"))
	case p.sees("<&") || p.sees("<>") || p.peek() == '<' && descriptor != "" && descriptor != "0" ||
		p.peek() == '>' && descriptor != "" && descriptor != "1" && descriptor != "2":
		panic(p.otherDescriptor(start))
	case p.peek() == '<':
		r.Stream = 0
		p.inputRedirect(r)
	default:
		if descriptor == "2" {
			r.Stream = 2
		}
		p.outputRedirect(r, start)
	}
	r.Span = p.since(start)
	if r.Stream < 0 {
		return earlier
	}
	earlier = p.addRedirect(earlier, r)
	if both {
		earlier = p.addRedirect(earlier, &Redirect{Span: r.Span, Stream: 2, Mode: Merge})
	}
	return earlier
}

func (p *parser) otherDescriptor(start int) *diag.Diagnostic {
	return p.refuse(Span{Start: start, End: min(p.pos+1, len(p.text))}, "redirect of this kind", "stdin, stdout and stderr can be redirected, to files or to one another")
}

func (p *parser) addRedirect(earlier []*Redirect, r *Redirect) []*Redirect {
	for _, other := range earlier {
		switch {
		case other.Stream == r.Stream && r.Mode == Merge && other.Mode == Merge:
			return earlier
		case other.Stream == r.Stream:
			panic(p.source.Errorf(r.Span, diag.CodeSyntax, "this stream is already redirected").WithHelp("each stream takes one redirect; `tee` writes to several files").AsHabit(p.here()))
		case other.Stream == 2 && other.Mode == Merge && r.Stream == 1:
			err := p.source.Errorf(other.Span, diag.CodeSyntax, "`2>&1` must come after the `>`").
				WithHelp("in this order sh leaves stderr out of the file, which is seldom meant")
			p.skipBlanks()
			if p.sees("|") && !p.sees("||") { // here it is meant: only stderr is piped
				panic(err.AsHabit(p.here()))
			}
			panic(err.WithFix(other.To(r.Span), strings.TrimLeft(p.text[other.End:r.End], " \t")+" 2>&1"))
		}
	}
	return append(earlier, r)
}

// outputRedirect gives a stream that is merged with itself the number -1.
func (p *parser) outputRedirect(r *Redirect, start int) {
	switch {
	case p.eat(">&"):
		p.skipBlanks()
		target, _ := Bare(p.target())
		if target != "1" && target != "2" {
			panic(p.otherDescriptor(start).WithHelp("`&> file` sends stdout and stderr to a file"))
		}
		r.Mode = Merge
		if int(target[0]-'0') == r.Stream {
			r.Stream = -1
		}
		return
	case p.eat(">>"):
		r.Mode = Append
	case !p.sees(">~/") && p.eat(">~"):
		r.Mode = Truncate
	case p.eat(">|") || p.eat(">"):
		r.Mode = Replace
	}
	r.Target = p.target()
}

func (p *parser) target() Expr {
	p.skipBlanks()
	if p.sees("<(") || p.sees(">(") {
		p.redirect(nil)
	}
	if p.atStageEnd() || p.peek() == '<' || p.peek() == '>' {
		panic(p.expected("the redirect's target").WithHelp("quote `<` and `>` if they are text; comparisons go in `$[ … ]`"))
	}
	return p.atom()
}

func (p *parser) inputRedirect(r *Redirect) {
	switch {
	case p.eat("<<<"):
		r.Mode = FromLine
	case p.eat("<<"):
		r.Mode = FromText
		if p.openDocument(r) {
			return
		}
	case p.eat("<"):
		r.Mode = FromFile
	}
	r.Target = p.target()
	if _, bare := Bare(r.Target); bare && r.Mode == FromText {
		panic(p.source.Errorf(r.Target.Where(), diag.CodeSyntax, "`<<` takes a here-document's NAME or a string").WithHelp("`<<< word` feeds one line"))
	}
}

// A document is a here-document whose body has not been reached.
type document struct {
	redirect   *Redirect
	marker     Span
	terminator string
	quoted     bool
	stripTabs  bool
	statement  int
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
			p.pos = p.pos + len(name) + 2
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
			if line == doc.terminator || doc.stripTabs && strings.TrimLeft(line, "\t") == doc.terminator {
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
			return err.WithFix(diag.At(at, len(strings.TrimSuffix(line, "\n"))), text)
		}
		at += len(line)
	}
	return err.WithFix(Span{Start: len(strings.TrimSuffix(p.text, "\n")), End: len(p.text)}, "\n"+doc.terminator)
}

func (p *parser) documentBody(doc *document) Expr {
	start := p.pos
	var w wordBuilder
	special := "\n\\$`"
	if doc.quoted {
		special = "\n"
	}
	for w.add("", true); !p.atEnd(); {
		if doc.stripTabs && p.text[p.pos-1] == '\n' && p.peek() == '\t' {
			p.pos = len(p.text) - len(strings.TrimLeft(p.text[p.pos:], "\t"))
		}
		plain := strings.IndexAny(p.text[p.pos:], special)
		p.addText(&w, plain)
		if p.eat("\\\n") {
			continue
		}
		if p.peek() == '\\' && strings.IndexByte("\\$`", p.at(p.pos+1)) >= 0 {
			p.pos++
		} else if e := p.shSplice(); e != nil {
			w.splice(e, true)
			continue
		} else if length := p.shExpansion(true); length > 0 {
			span := diag.At(p.pos, length)
			what, _ := ExplainExpansion(p.source.Slice(span))
			err := p.refuse(span, what, "quote the here-document's name to keep all of it as text, or put `\\` before this")
			if len(w.Parts) == 0 && !strings.Contains(p.text[start:], `\$`) && !strings.Contains(p.text[p.pos+length:], "$") {
				panic(err.WithFix(doc.marker, "'"+doc.terminator+"'"))
			}
			panic(err)
		}
		p.addText(&w, 1)
	}
	return w.finish(p.since(start))
}
