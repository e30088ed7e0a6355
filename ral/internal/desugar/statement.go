package desugar

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// A position says what becomes of a statement's value.
type position int

const (
	endsBlock position = iota
	endsUnit
	endsSubstitution
	bound     // on the right of a let
	discarded // another statement follows
	asCommand // a stage, an operand of && or ||, or redirected: only its effects count
	lastStage // of a pipeline
)

// wantsEffect reports whether a statement here is run for what it does, and not for its value.
func (at position) wantsEffect() bool { return at == discarded || at == asCommand || at == lastStage }

// sequence desugars statements in a scope of their own. The last is in the position last.
func (p *pass) sequence(seq *syntax.Seq, last position) *syntax.Seq {
	p.push()
	defer p.pop()
	return p.statements(seq, last)
}

// statements is sequence in the current scope.
func (p *pass) statements(seq *syntax.Seq, last position) *syntax.Seq {
	outer := p.surroundings
	p.surroundings = surroundings{statement: outer.statement}
	rest := seq.Stmts
	p.scope.countLaterBlocks(rest)

	seq.Stmts = make([]syntax.Stmt, 0, len(rest))
	for len(rest) > 0 {
		if let, _ := blockLet(rest[0]); let != nil {
			groups, taken := p.blockRun(rest)
			seq.Stmts = append(seq.Stmts, groups...)
			rest = rest[taken:]
			continue
		}
		stmt := rest[0]
		rest = rest[1:]
		p.statement = stmt.Where()
		at := last
		if len(rest) > 0 {
			at = discarded
			p.refuseEarlyReturn(stmt, syntax.Covering(rest))
		}
		seq.Stmts = append(seq.Stmts, p.stmt(stmt, at))
	}
	p.surroundings = outer
	return seq
}

// refuseEarlyReturn stops a return that is meant to skip rest, which it would not.
func (p *pass) refuseEarlyReturn(stmt syntax.Stmt, rest syntax.Span) {
	const message = "`return` does not leave a block early, so its value would be discarded"
	through := syntax.Span{Start: stmt.Where().End, End: rest.End}
	switch stmt := stmt.(type) {
	case *syntax.Return:
		p.errorf(stmt, diag.CodeMisleading, message).
			WithHelp("a block's value is that of its last statement").
			WithFix(through, "")
	case *syntax.Chain:
		count := len(stmt.Operands)
		if last, ok := stmt.Operands[count-1].(*syntax.Return); ok {
			test := "!{succeeds { " + p.text(syntax.Covering(stmt.Operands[:count-1])) + " }}"
			if stmt.And[len(stmt.And)-1] {
				test = "$[not " + test + "]"
			}
			p.errorf(last, diag.CodeMisleading, message).WithHelp("put the rest in an `if`").
				WithFix(stmt.To(rest), "if "+test+" { "+p.source.Slice(rest)+" } else { "+p.text(last)+" }")
		}
	case *syntax.If:
		for _, arm := range stmt.Arms {
			block, ok := arm.(*syntax.Block)
			if !ok || len(stmt.Arms) > len(stmt.Conditions) {
				continue
			}
			if last, ok := block.Body.Last().(*syntax.Return); ok {
				p.errorf(last, diag.CodeMisleading, message).
					WithHelp("put the rest in an `else`").
					WithFix(through, " else { "+p.source.Slice(rest)+" }")
				return
			}
		}
	}
}

// stmt desugars a statement for its position, and returns what takes its place.
func (p *pass) stmt(stmt syntax.Stmt, at position) syntax.Stmt {
	switch s := stmt.(type) {
	case *syntax.Seq:
		return p.sequence(s, endsBlock)
	case *syntax.Let:
		s.Value.Body = p.stmt(s.Value.Body, bound)
		p.bind(s.Pattern)
	case *syntax.Command:
		return p.command(s, at)
	case *syntax.Return:
		s.Value = p.expr(s.Value)
	case *syntax.Pipeline:
		p.each(s.Stages, asCommand, lastStage)
	case *syntax.Chain:
		p.each(s.Operands, asCommand, asCommand)
	case *syntax.Fallback:
		p.each(s.Choices, at, at)
	case *syntax.Redirected:
		p.redirected(s, at)
	case *syntax.If:
		p.exprs(s.Conditions)
		p.arms(s.Arms, at)
	case *syntax.Case:
		s.Value = p.expr(s.Value)
		p.fields(s.Arms)
	case *syntax.Form:
		p.exprs(s.Operands)
	case *syntax.Scoped:
		p.fields(s.Options.Fields)
		s.Body = p.expr(s.Body)
		if s.Keyword == "within" {
			p.program.MovesDir = true
		}
	case *syntax.Use:
		p.use(s)
	}
	return stmt
}

// each desugars statements that are in the position at, but for the final one, which is in last.
func (p *pass) each(stmts []syntax.Stmt, at, last position) {
	for i, stmt := range stmts {
		if i == len(stmts)-1 {
			at = last
		}
		stmts[i] = p.stmt(stmt, at)
	}
}

// arms desugars the arms of an if. When its value is discarded, so is theirs.
func (p *pass) arms(arms []syntax.Expr, at position) {
	for i, arm := range arms {
		if block, ok := arm.(*syntax.Block); ok && at == discarded {
			p.block(block, discarded)
		} else {
			arms[i] = p.expr(arm)
		}
	}
}

func (p *pass) redirected(s *syntax.Redirected, at position) {
	if slices.ContainsFunc(s.Redirects, func(r *syntax.Redirect) bool { return r.Stream != syntax.Stdin }) {
		at = asCommand
	} else if !at.wantsEffect() {
		at = lastStage
	}
	s.Body = p.stmt(s.Body, at)
	for _, r := range s.Redirects {
		if r.Target == nil {
			continue
		}
		if r.Mode != syntax.FromText && r.Mode != syntax.Document {
			p.refuseExpansions(r.Target)
		}
		r.Target = p.textOf(r.Target)
		path, literal := syntax.Literal(r.Target)
		switch {
		case literal && r.Mode == syntax.FromFile:
			p.program.Reads = append(p.program.Reads, path)
		case literal && r.Stream != syntax.Stdin:
			p.program.Writes = append(p.program.Writes, path)
		}
	}
}
