// Package desugar resolves names and reduces a parsed program to ral's core.
//
// What a command means depends on its head, so the two jobs are one pass. A
// bound name is applied to values. Any other word is a program, whose
// arguments may glob. Habits from sh that work become core nodes here, and
// those that would be misread are refused, with a fix where there is one.
package desugar

import (
	"iter"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// Context is what a program can see besides its own text.
type Context interface {
	// Lookup finds a name that the session or the host has bound.
	Lookup(name string) (syntax.Symbol, bool)
	// Builtin reports whether name is a builtin, even a hidden one.
	Builtin(name string) bool
	// Missing says why Lookup did not find a name that can only be meant as a function.
	Missing(name string) (problem, help string)
	// Names yields every name that Lookup finds.
	Names() iter.Seq[string]
	// Module reads the file that `use path` names in importer.
	Module(importer *diag.Source, path string) (*diag.Source, error)
	// Script returns the path of the file that source came from, or "".
	Script(source *diag.Source) string
}

// A Program is a unit in core form.
type Program struct {
	Source *diag.Source
	Body   *syntax.Seq
	// Programs, Reads and Writes are the literal heads and redirect targets.
	Programs, Reads, Writes []string
	// MovesDir is set if relative paths among those may not mean what they do at the start.
	MovesDir bool
}

type pass struct {
	Context
	program *Program
	source  *diag.Source
	errors  diag.List

	scope                  *scope
	outside                map[string]*syntax.Symbol
	statement              syntax.Span // the innermost one
	inModule               bool
	inQuotes, inArithmetic bool
	modules                map[string]*syntax.Use // by file; Body is nil while it is being read
	useDepth               int
}

// Unit desugars a parsed program, changing its tree.
func Unit(context Context, source *diag.Source, body *syntax.Seq) (*Program, diag.List) {
	p := &pass{
		Context: context,
		source:  source,
		program: &Program{Source: source},
		outside: map[string]*syntax.Symbol{},
		modules: map[string]*syntax.Use{},
	}
	p.program.Body = p.sequence(body, endsUnit)
	return p.program, p.errors
}

func (p *pass) errorf(node syntax.Node, code, format string, args ...any) *diag.Diagnostic {
	d := p.source.Errorf(node.Where(), code, format, args...)
	if len(p.errors) < diag.MaxErrors {
		p.errors = append(p.errors, d)
	}
	return d
}

func (p *pass) text(node syntax.Node) string { return p.source.Slice(node.Where()) }

// before is the empty span at the start of node, for a fix that inserts.
func before(node syntax.Node) syntax.Span {
	return syntax.Span{Start: node.Where().Start, End: node.Where().Start}
}
