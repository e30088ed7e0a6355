package desugar

import (
	"maps"
	"slices"
	"strings"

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

func (at position) wantsEffect() bool { return at >= discarded }

func (p *pass) sequence(seq *syntax.Seq, last position) *syntax.Seq {
	p.push()
	defer p.pop()
	return p.statements(seq, last)
}

func (p *pass) statements(seq *syntax.Seq, last position) *syntax.Seq {
	outerStatement := p.statement
	outerQuotes := p.inQuotes
	outerArithmetic := p.inArithmetic
	p.inQuotes = false
	p.inArithmetic = false
	stmts := seq.Stmts
	for _, stmt := range stmts {
		if let, _ := blockLet(stmt); let != nil {
			if p.scope.later == nil {
				p.scope.later = map[string]int{}
			}
			p.scope.later[let.Pattern.Name]++
		}
	}
	for seq.Stmts = make([]syntax.Stmt, 0, len(stmts)); len(stmts) > 0; {
		if let, _ := blockLet(stmts[0]); let != nil {
			groups, taken := p.stretch(stmts)
			seq.Stmts = append(seq.Stmts, groups...)
			stmts = stmts[taken:]
			continue
		}
		p.statement = stmts[0].Where()
		at := last
		if len(stmts) > 1 {
			at = discarded
			p.refuseEarlyReturn(stmts[0], stmts[1].Where().To(stmts[len(stmts)-1].Where()))
		}
		seq.Stmts = append(seq.Stmts, p.stmt(stmts[0], at))
		stmts = stmts[1:]
	}
	p.statement = outerStatement
	p.inQuotes = outerQuotes
	p.inArithmetic = outerArithmetic
	return seq
}

// refuseEarlyReturn stops a return that is meant to skip rest, which it would not.
func (p *pass) refuseEarlyReturn(stmt syntax.Stmt, rest syntax.Span) {
	const message = "`return` does not leave a block early, so its value would be discarded"
	through := syntax.Span{Start: stmt.Where().End, End: rest.End}
	switch stmt := stmt.(type) {
	case *syntax.Return:
		p.errorf(stmt, diag.CodeMisleading, message).WithHelp("a block's value is that of its last statement").WithFix(through, "")
	case *syntax.Chain:
		if last, ok := stmt.Operands[len(stmt.Operands)-1].(*syntax.Return); ok {
			test := "!{succeeds { " + p.source.Slice(stmt.To(stmt.Operands[len(stmt.Operands)-2].Where())) + " }}"
			if stmt.And[len(stmt.And)-1] {
				test = "$[not " + test + "]"
			}
			p.errorf(last, diag.CodeMisleading, message).WithHelp("put the rest in an `if`").
				WithFix(stmt.To(rest), "if "+test+" { "+p.source.Slice(rest)+" } else { "+p.text(last)+" }")
		}
	case *syntax.If:
		for _, arm := range stmt.Arms {
			block, ok := arm.(*syntax.Block)
			if !ok || len(stmt.Arms) > len(stmt.Conditions) || len(block.Body.Stmts) == 0 {
				continue
			}
			if last, ok := block.Body.Stmts[len(block.Body.Stmts)-1].(*syntax.Return); ok {
				p.errorf(last, diag.CodeMisleading, message).WithHelp("put the rest in an `else`").WithFix(through, " else { "+p.source.Slice(rest)+" }")
				return
			}
		}
	}
}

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
		p.program.MovesDir = p.program.MovesDir || s.Keyword == "within"
	case *syntax.Use:
		p.use(s)
	}
	return stmt
}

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
	if slices.ContainsFunc(s.Redirects, func(r *syntax.Redirect) bool { return r.Stream != 0 }) {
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
		switch path, literal := syntax.Literal(r.Target); {
		case literal && r.Mode == syntax.FromFile:
			p.program.Reads = append(p.program.Reads, path)
		case literal && r.Stream != 0:
			p.program.Writes = append(p.program.Writes, path)
		}
	}
}

const maxUseDepth = 100

func (p *pass) use(s *syntax.Use) {
	source, err := p.Module(p.source, s.Path)
	switch {
	case err != nil:
		p.errorf(s, diag.CodeBadModule, "cannot read the module '%s': %v", s.Path, err).
			WithHelp("the path is relative to the file that holds the `use`, or else to the current directory")
	case p.modules[source.Name] != nil:
		s.Source = p.modules[source.Name].Source
		s.Body = p.modules[source.Name].Body
		if s.Body == nil {
			p.errorf(s, diag.CodeBadModule, "the module '%s' uses itself", s.Path).WithHelp("move what both need into a third module")
		}
	case p.useDepth == maxUseDepth:
		p.errorf(s, diag.CodeBadModule, "modules are nested more than %d deep", maxUseDepth)
	default:
		p.modules[source.Name] = s
		body, err := syntax.Parse(source)
		if err != nil {
			p.errors = append(p.errors, err)
			return
		}
		inner := *p
		inner.source = source
		inner.scope = &scope{}
		inner.inModule = true
		inner.useDepth = p.useDepth + 1
		inner.statements(body, discarded)
		body.Stmts = append(body.Stmts, &syntax.Return{Value: inner.exports()})
		s.Source = source
		s.Body = body
		p.errors = inner.errors
	}
}

// exports is the record of a module's top-level names, but for those that start with _.
func (p *pass) exports() syntax.Expr {
	record := &syntax.Record{}
	for _, name := range slices.Sorted(maps.Keys(p.scope.names)) {
		if !strings.HasPrefix(name, "_") {
			record.Fields = append(record.Fields, syntax.Field{
				Name:  name,
				Value: &syntax.Var{Name: name, Symbol: p.scope.names[name]},
			})
		}
	}
	return record
}
