package syntax

import (
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
)

// seesRedirect reports whether a redirect is next, perhaps with a descriptor's number.
func (p *parser) seesRedirect() bool {
	i := p.pos
	for isDigit(p.at(i)) {
		i++
	}
	return p.at(i) == '<' || p.at(i) == '>' || p.sees("&>")
}

// noStream marks a redirect that merges a stream with itself, and so does nothing.
const noStream = -1

// redirect parses one redirect and adds it to those that the stage already has.
func (p *parser) redirect(earlier []*Redirect) []*Redirect {
	start := p.pos
	both := p.eat("&")
	for isDigit(p.peek()) {
		p.pos++
	}
	descriptor := strings.TrimPrefix(p.text[start:p.pos], "&")
	r := &Redirect{Stream: Stdout}
	switch {
	case p.sees("<(") || p.sees(">("):
		panic(p.refuse(diag.At(p.pos, 2), "process substitution",
			"write the output to a `temp-file`, or use a pipe"))
	case p.seesOtherDescriptor(descriptor):
		panic(p.otherDescriptor(start))
	case p.peek() == '<':
		r.Stream = Stdin
		p.inputRedirect(r)
	default:
		if descriptor == "2" {
			r.Stream = Stderr
		}
		p.outputRedirect(r, start)
	}
	r.Span = p.since(start)
	if r.Stream == noStream {
		return earlier
	}
	earlier = p.addRedirect(earlier, r)
	if both {
		earlier = p.addRedirect(earlier, &Redirect{Span: r.Span, Stream: Stderr, Mode: Merge})
	}
	return earlier
}

// seesOtherDescriptor reports whether a redirect is next, after the number descriptor, that ral does not have.
func (p *parser) seesOtherDescriptor(descriptor string) bool {
	switch {
	case p.sees("<&"), p.sees("<>"):
		return true
	case descriptor == "":
		return false
	case p.peek() == '<':
		return descriptor != "0"
	}
	return p.peek() == '>' && descriptor != "1" && descriptor != "2"
}

func (p *parser) otherDescriptor(start int) *diag.Diagnostic {
	span := Span{Start: start, End: min(p.pos+1, len(p.text))}
	return p.refuse(span, "redirect of this kind",
		"stdin, stdout and stderr can be redirected, to files or to one another")
}

// addRedirect appends r, unless it repeats an earlier redirect. It refuses one that conflicts.
func (p *parser) addRedirect(earlier []*Redirect, r *Redirect) []*Redirect {
	for _, other := range earlier {
		switch {
		case other.Stream == r.Stream && r.Mode == Merge && other.Mode == Merge:
			return earlier
		case other.Stream == r.Stream:
			panic(p.errorAt(r.Span, "this stream is already redirected").
				WithHelp("each stream takes one redirect; `tee` writes to several files").
				AsHabit(p.here()))
		case other.MergesStderr() && r.Stream == Stdout:
			err := p.errorAt(other.Span, "`2>&1` must come after the `>`").
				WithHelp("in this order sh leaves stderr out of the file, which is seldom meant")
			p.skipBlanks()
			if p.sees("|") && !p.sees("||") { // here it is meant: only stderr is piped
				panic(err.AsHabit(p.here()))
			}
			rest := strings.TrimLeft(p.text[other.End:r.End], " \t")
			panic(err.WithFix(other.To(r.Span), rest+" 2>&1"))
		}
	}
	return append(earlier, r)
}

// outputRedirect parses an operator that starts with >, and its target, into r.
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
			r.Stream = noStream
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
		p.redirect(nil) // which refuses it
	}
	if p.atStageEnd() || p.seesOneOf("<>") {
		panic(p.expected("the redirect's target").
			WithHelp("quote `<` and `>` if they are text; comparisons go in `$[ … ]`"))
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
		panic(p.errorAt(r.Target, "`<<` takes a here-document's NAME or a string").
			WithHelp("`<<< word` feeds one line"))
	}
}
