// Package desugar resolves names and reduces a parsed program to ral's core.
//
// What a command means depends on its head, so the two jobs are one pass. It walks the tree once, changing it in
// place, and keeps a chain of scopes (scope.go). Afterwards each Var has a Symbol, and no surface node is left:
//
//   - A Command whose head is a bound name becomes an Apply, and one that is a lone value a Return. Any other
//     becomes an Exec of a program, whose arguments may glob (command.go).
//   - A Force becomes the computation that it runs, and a bare word a Const or a Numeral (expr.go).
//   - Neighbouring `let name = { … }` statements, which see one another, become Recs (recursion.go).
//   - A Use gets the desugared tree of its module (module.go).
//
// Some words mean different things in different places: `true` is a value at the end of a block, but sh's command
// before &&. So each statement is desugared for a position, which says what becomes of its value.
//
// Habits from sh that work become core nodes here, and those that would be misread are refused, with a fix where
// there is one (sh.go). The pass goes on after an error, so as to report several. It also notes the programs and
// files that are named outright, so that the user can be asked before anything runs.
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

// A pass is the state of desugaring one unit, or one module of it.
type pass struct {
	Context
	program *Program
	source  *diag.Source
	errors  diag.List

	scope   *scope
	outside map[string]*syntax.Symbol // the names that Lookup has found
	surroundings

	inModule bool
	modules  map[string]*syntax.Use // by file; Body is nil while it is being read
	useDepth int
}

// surroundings are what the current node is inside. They only shape errors and their fixes.
type surroundings struct {
	statement    syntax.Span // the innermost one
	inQuotes     bool
	inArithmetic bool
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
	return p.errors.Add(p.source.Errorf(node.Where(), code, format, args...))
}

func (p *pass) text(node syntax.Node) string { return p.source.Slice(node.Where()) }
