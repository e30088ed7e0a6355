package desugar

import (
	"strings"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

func (p *pass) exprs(es []syntax.Expr) {
	for i, e := range es {
		es[i] = p.expr(e)
	}
}

func (p *pass) fields(fields []syntax.Field) {
	for i, field := range fields {
		fields[i].Value = p.expr(field.Value)
	}
}

// expr desugars an expression, which may be nil, and returns what takes its place.
func (p *pass) expr(expr syntax.Expr) syntax.Expr {
	switch e := expr.(type) {
	case *syntax.Word:
		return p.word(e)
	case *syntax.Var:
		return p.variable(e)
	case *syntax.Block:
		p.block(e, endsBlock)
	case *syntax.List:
		for _, item := range e.Items {
			p.refuseStar(item, "...!{glob %s}")
		}
		p.exprs(e.Items)
	case *syntax.Record:
		e.Base = p.expr(e.Base)
		p.fields(e.Fields)
	case *syntax.MapLit:
		for i, entry := range e.Entries {
			e.Entries[i] = syntax.Entry{Key: p.expr(entry.Key), Value: p.expr(entry.Value)}
		}
	case *syntax.Tag:
		e.Payload = p.expr(e.Payload)
	case *syntax.Spread:
		e.List = p.expr(e.List)
	case *syntax.Index:
		e.Target = p.expr(e.Target)
		e.Key = p.expr(e.Key)
	case *syntax.Operation:
		outer := p.inArithmetic
		p.inArithmetic = true
		e.Left = p.expr(e.Left)
		e.Right = p.expr(e.Right)
		p.inArithmetic = outer
	case *syntax.Force:
		return &syntax.Run{Span: e.Span, Body: p.force(e)}
	case *syntax.Run:
		if v := p.substitutedName(e); v != nil {
			return p.variable(v)
		}
		if seq, ok := e.Body.(*syntax.Seq); ok && e.Subshell {
			p.sequence(seq, endsSubstitution)
		} else {
			e.Body = p.stmt(e.Body, bound)
		}
	}
	return expr
}

// block desugars a block whose last statement is in the position last.
func (p *pass) block(b *syntax.Block, last position) {
	p.push()
	for _, param := range b.Params {
		p.bind(param)
	}
	p.sequence(b.Body, last)
	p.pop()
}

// force returns the computation that !block runs.
func (p *pass) force(f *syntax.Force) syntax.Stmt {
	if block, ok := f.Block.(*syntax.Block); ok && block.Params == nil {
		block.Body.Span = f.Span
		return p.sequence(block.Body, endsBlock)
	}
	return &syntax.Apply{Span: f.Span, Fn: p.expr(f.Block)}
}

// substitutedName returns the variable that $(name) stands for, or nil if it runs a command.
func (p *pass) substitutedName(run *syntax.Run) *syntax.Var {
	if !run.Subshell {
		return nil
	}
	name := p.source.Text[run.Start+len("$(") : run.End-len(")")]
	if !value.IsName(name) {
		return nil
	}
	if symbol := p.findVariable(name); symbol == nil || symbol.IsBlock {
		return nil
	}
	return &syntax.Var{Span: run.Span, Name: name}
}

// word desugars a word that is used as a value. A bare one may be a Bool or a number.
func (p *pass) word(w *syntax.Word) syntax.Expr {
	text, bare := syntax.Bare(w)
	switch {
	case !bare:
		return p.joined(w)
	case text == "true" || text == "false":
		return &syntax.Const{Span: w.Span, Value: value.Bool(text == "true")}
	case value.ParseNumeral(text) != nil:
		return &syntax.Numeral{Span: w.Span, Text: text}
	}
	return &syntax.Const{Span: w.Span, Value: value.String(text), IsBoundName: p.find(text) != nil}
}

// joined desugars a word as a String, whatever it spells.
func (p *pass) joined(w *syntax.Word) syntax.Expr {
	if text, literal := syntax.Literal(w); literal && !w.Glob {
		return syntax.Text(w.Span, text)
	}
	outer := p.surroundings
	for i, part := range w.Parts {
		p.inQuotes = part.Quoted
		p.inArithmetic = false
		w.Parts[i].Expr = p.expr(part.Expr)
	}
	p.surroundings = outer
	return w
}

// textOf desugars something that is used as text, so that `> 1` names a file
// and `X=$n` takes a number.
func (p *pass) textOf(e syntax.Expr) syntax.Expr {
	if w, ok := e.(*syntax.Word); ok {
		return p.joined(w)
	}
	return &syntax.Word{Span: e.Where(), Parts: []syntax.Part{{Expr: p.expr(e), Quoted: true}}}
}

// unquotedHas reports whether any of chars stands in e's source text outside quotes.
func unquotedHas(e syntax.Expr, chars string) bool {
	if w, ok := e.(*syntax.Word); ok {
		for _, part := range w.Parts {
			if !part.Quoted && strings.ContainsAny(part.Text, chars) {
				return true
			}
		}
	}
	return false
}
