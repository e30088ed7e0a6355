package desugar

import (
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

const maxUseDepth = 100

// use reads and desugars a module, once for each file.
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
			p.errorf(s, diag.CodeBadModule, "the module '%s' uses itself", s.Path).
				WithHelp("move what both need into a third module")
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
		// A module sees the builtins, but none of its importer's names.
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
