package ral

import (
	"context"
	"iter"
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/desugar"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/habit"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Check checks a program against everything bound, and runs nothing. The error
// is a diag.List, or the context's.
func (s *Shell) Check(ctx context.Context, name, source string) error {
	return s.CheckUnit(ctx, Unit{Name: name, Source: source})
}

// CheckUnit is Check for a unit that may come from a file.
func (s *Shell) CheckUnit(ctx context.Context, unit Unit) error {
	_, err := s.check(ctx, unit, nil)
	return err
}

// A checked unit is ready to compile.
type checked struct {
	*desugar.Program
	info    *types.Info
	context *unitContext
}

// check parses, desugars and types a unit. If result is not nil, the unit's value must conform to it.
// If the unit is refused, check looks for a correction.
func (s *Shell) check(ctx context.Context, unit Unit, result *types.Schema) (program *checked, err error) {
	defer func() {
		if r := recover(); r != nil {
			source := diag.NewSource(unit.Name, unit.Source)
			bug := source.Errorf(diag.Span{}, diag.CodeInternal, "internal error: %v", r).WithHelp(eval.BugHelp)
			refused, _ := err.(diag.List)
			err = append(refused, bug)
		}
	}()
	attempt := func(text string) (*checked, error) {
		source := diag.NewSource(unit.Name, text)
		in := &inputs{Name: unit.Name, File: unit.File, Source: source.Text}
		return s.newUnitContext(ctx, in).check(source, result)
	}

	program, err = attempt(unit.Source)
	if refused, ok := err.(diag.List); ok {
		habit.Correct(refused, s.Names(), func(text string) diag.List {
			_, err := attempt(text)
			if err != nil && ctx.Err() != nil {
				return diag.List{} // tells Correct to give up
			}
			again, _ := err.(diag.List)
			return again
		})
	}
	return program, err
}

// A unitContext answers the passes' questions about the shell, for one unit, and records what the unit uses.
// It is the Context of desugar, types and eval, which document its exported methods.
type unitContext struct {
	ctx     context.Context
	shell   *Shell
	library *library
	*inputs
	// sealed is set when a stored unit is checked again, and may see only what it saw the first time.
	sealed bool

	functions map[string]*entry // those that the unit has asked for
	missing   map[string]error  // why a function of a group was not found
	effects   []world.Effect    // of the functions that the unit uses
}

// inputs are all that went into checking a unit, so that its blocks can be made again.
type inputs struct {
	Name, File, Source string
	Modules            map[string]module // by importer and path
	uses               map[string]*binding
	stored             storedAs
}

func (s *Shell) newUnitContext(ctx context.Context, in *inputs) *unitContext {
	if in.uses == nil {
		in.uses = map[string]*binding{}
		in.Modules = map[string]module{}
	}
	return &unitContext{
		ctx:       ctx,
		shell:     s,
		library:   s.currentLibrary(),
		inputs:    in,
		functions: map[string]*entry{},
		missing:   map[string]error{},
	}
}

// binding returns the session's binding of a name, or nil, and records it among the unit's inputs.
func (u *unitContext) binding(name string) *binding {
	if u.uses[name] == nil && !u.sealed {
		if b := u.shell.binding(name); b != nil {
			u.uses[name] = b
		}
	}
	return u.uses[name]
}

func (u *unitContext) Script(source *diag.Source) string {
	if source.Name == u.Name {
		return u.File
	}
	return source.Name
}

func (c *checked) compile() (*eval.Program, *eval.Failure) {
	program, failure := eval.Compile(c.context, c.Source, c.Body, c.info)
	if program != nil {
		program.Unit = c.context.inputs
	}
	return program, failure
}

func (u *unitContext) check(source *diag.Source, result *types.Schema) (*checked, error) {
	body, syntaxError := syntax.Parse(source)
	if syntaxError != nil {
		return nil, diag.List{syntaxError}
	}
	program, refused := desugar.Unit(u, source, body)
	if refused != nil {
		return nil, refused.Sorted()
	}
	info, err := types.Check(u.ctx, u, source, program.Body, result)
	return &checked{Program: program, info: info, context: u}, err
}

// Builtin keeps what it finds, so that a unit sees one version of a group.
func (u *unitContext) Builtin(name string) bool {
	if u.functions[name] == nil && u.missing[name] == nil {
		u.functions[name], u.missing[name] = u.shell.findFunction(u.ctx, u.library, name)
	}
	return u.functions[name] != nil
}

func (u *unitContext) Missing(name string) (problem, help string) {
	if u.missing[name] == nil {
		return "", ""
	}
	if failure, ok := u.missing[name].(*eval.Failure); ok {
		help = failure.Help
	}
	return u.missing[name].Error(), help
}

func (u *unitContext) Signature(name string) *types.Signature {
	u.effects = append(u.effects, u.functions[name].Effects...)
	return u.functions[name].load().signature
}

func (u *unitContext) Lookup(name string) (syntax.Symbol, bool) {
	if b := u.binding(name); b != nil {
		return syntax.Symbol{Name: name, Origin: syntax.Session, IsBlock: eval.IsBlock(b.value)}, true
	}
	return syntax.Symbol{Name: name, Origin: syntax.Builtin}, u.Builtin(name)
}

func (u *unitContext) Names() iter.Seq[string]              { return slices.Values(u.shell.Names()) }
func (u *unitContext) Scheme(name string) *types.Scheme     { return u.binding(name).scheme }
func (u *unitContext) Value(name string) value.Value        { return u.binding(name).value }
func (u *unitContext) Native(name string) *eval.Native      { return u.functions[name].load().native }
func (u *unitContext) Options(keyword string) *types.Schema { return u.library.options[keyword]() }
