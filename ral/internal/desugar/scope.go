package desugar

import (
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// A scope is the names that one block or sequence binds.
type scope struct {
	outer *scope
	names map[string]*syntax.Symbol
	// later counts the blocks that statements further down will bind.
	later map[string]int
	// blockRun is set while the blocks of a blockRun are being desugared.
	blockRun *blockRun
}

func (p *pass) push() { p.scope = &scope{outer: p.scope} }
func (p *pass) pop()  { p.scope = p.scope.outer }

// bind gives each name of a pattern a new symbol in the current scope.
func (p *pass) bind(pattern *syntax.Pattern) {
	pattern.Names(func(name *syntax.Pattern) {
		if p.scope.names == nil {
			p.scope.names = map[string]*syntax.Symbol{}
		}
		name.Symbol = &syntax.Symbol{Name: name.Name}
		p.scope.names[name.Name] = name.Symbol
	})
}

// find returns the binding of name, or nil.
func (p *pass) find(name string) *syntax.Symbol {
	for s := p.scope; s != nil; s = s.outer {
		if symbol := s.names[name]; symbol != nil {
			return symbol
		}
	}
	if p.inModule {
		if p.Builtin(name) {
			return &syntax.Symbol{Name: name, Origin: syntax.Builtin}
		}
		return nil
	}
	if p.outside[name] == nil {
		if symbol, found := p.Lookup(name); found {
			p.outside[name] = &symbol
		}
	}
	return p.outside[name]
}

// findVariable is find, but returns nil for a builtin.
func (p *pass) findVariable(name string) *syntax.Symbol {
	if symbol := p.find(name); symbol != nil && symbol.Origin != syntax.Builtin {
		return symbol
	}
	return nil
}

// resolve is find for a use of the name. It notes which blocks of a blockRun
// need which, and refuses a block that is bound too late to be seen.
func (p *pass) resolve(name string, use syntax.Node) *syntax.Symbol {
	for s := p.scope; s != nil; s = s.outer {
		if symbol := s.names[name]; symbol != nil {
			s.blockRun.note(symbol)
			return symbol
		}
		if s.blockRun != nil && s.later[name] > 0 {
			p.errorf(use, diag.CodeDefinedLater, "`%s` is defined further down, where this block cannot see it", name).
				WithHelp("blocks see one another only when their `let`s are next to each other; move them together")
			return &syntax.Symbol{Name: name}
		}
	}
	symbol := p.find(name)
	if problem, help := p.Missing(name); symbol == nil && problem != "" {
		p.errorf(use, diag.CodeUnknownName, "%s", problem).WithHelp("%s", help)
		return &syntax.Symbol{Name: name}
	}
	return symbol
}

func isEnvName(name string) bool {
	return strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

// variable resolves $name. One that is not bound may be $SCRIPT, or read the environment.
func (p *pass) variable(v *syntax.Var) syntax.Expr {
	v.Symbol = p.resolve(v.Name, v)
	switch {
	case v.Symbol != nil:
		return v
	case v.Name == "SCRIPT":
		path := p.Script(p.source)
		if path == "" {
			p.errorf(v, diag.CodeUnknownName,
				"`$SCRIPT` is the path of the current file, and this program is not in one")
		}
		return syntax.Text(v.Span, path)
	case isEnvName(v.Name):
		return &syntax.EnvVar{Span: v.Span, Name: v.Name}
	}
	p.unknown(v)
	return v
}

// unknown reports a name that is not bound, with a guess at what was meant.
func (p *pass) unknown(v *syntax.Var) {
	if len(p.errors) == diag.MaxErrors {
		return // the error would be dropped, and guessing is slow
	}
	err := p.errorf(v, diag.CodeUnknownName, "unknown name `$%s`", v.Name)
	if v.Name == "echo" || syntax.Usage(v.Name) != "" {
		err.Code = diag.CodeNotValue
		err.Message = "`" + v.Name + "` is not a value"
		err.WithHelp("wrap it in a block: `{ |x| %s $x }`", v.Name)
		return
	}
	if start, rest, dashed := strings.Cut(v.Name, "-"); dashed && (p.find(start) != nil || isEnvName(start)) {
		fixed := "${" + start + "}-" + rest
		if p.inArithmetic {
			fixed = "$" + start + " - " + rest
		}
		err.WithHelp("a name may hold `-`, so this reads as one name").WithFix(v.Span, fixed)
		return
	}
	names := slices.Collect(p.Names())
	for s := p.scope; s != nil; s = s.outer {
		names = slices.AppendSeq(names, maps.Keys(s.names))
	}
	near := diag.Nearest(v.Name, slices.Values(names))
	switch {
	case near != "" && (!p.inQuotes || p.findVariable(near) != nil):
		err.WithHelp("did you mean `$%s`?", near).WithFix(v.Span, strings.Replace(p.text(v), v.Name, near, 1))
	case p.inQuotes:
		err.WithHelp("bind it with `let`; for a plain dollar, use `\\$`, single quotes or a quoted here-document").
			WithFix(syntax.Before(v), `\`)
	default:
		err.WithHelp("bind it with `let %s = …`; only UPPER_CASE names read the environment", v.Name)
	}
}
