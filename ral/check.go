package ral

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"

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
	outside *outside
}

func (s *Shell) check(ctx context.Context, unit Unit, result *types.Schema) (program *checked, err error) {
	defer func() {
		if r := recover(); r != nil {
			refused, _ := err.(diag.List)
			err = append(refused, diag.NewSource(unit.Name, unit.Source).Errorf(diag.Span{}, "T0000", "internal error: %v", r).
				WithHelp("this is a bug in exarch; please report it with the program"))
		}
	}()
	attempt := func(text string) (*checked, error) {
		source := diag.NewSource(unit.Name, text)
		return s.outside(ctx, &inputs{Name: unit.Name, File: unit.File, Source: source.Text}).check(source, result)
	}
	program, err = attempt(unit.Source)
	if refused, ok := err.(diag.List); ok {
		habit.Correct(refused, s.Names(), func(text string) diag.List {
			_, err := attempt(text)
			if err != nil && ctx.Err() != nil {
				return diag.List{}
			}
			again, _ := err.(diag.List)
			return again
		})
	}
	return program, err
}

// outside is what the passes know of the shell, for one unit.
type outside struct {
	ctx     context.Context
	shell   *Shell
	library *library
	*inputs
	// sealed is set when a stored unit is checked again, and may see only what it saw the first time.
	sealed bool

	functions map[string]*entry
	missing   map[string]error
	effects   []world.Effect // of the functions that the unit uses
}

// inputs are all that went into checking a unit, so that its blocks can be made again.
type inputs struct {
	Name, File, Source string
	Modules            map[string]module // by importer and path
	uses               map[string]*binding
	stored             storedAs
}

type module struct{ File, Source string }

func (s *Shell) outside(ctx context.Context, in *inputs) *outside {
	if in.uses == nil {
		in.uses = map[string]*binding{}
		in.Modules = map[string]module{}
	}
	return &outside{
		ctx:       ctx,
		shell:     s,
		library:   s.currentLibrary(),
		inputs:    in,
		functions: map[string]*entry{},
		missing:   map[string]error{},
	}
}

func (o *outside) binding(name string) *binding {
	if o.uses[name] == nil && !o.sealed {
		if b := o.shell.binding(name); b != nil {
			o.uses[name] = b
		}
	}
	return o.uses[name]
}

func (o *outside) Script(source *diag.Source) string {
	if source.Name == o.Name {
		return o.File
	}
	return source.Name
}

func (c *checked) compile() (*eval.Program, *eval.Failure) {
	program, failure := eval.Compile(c.outside, c.Source, c.Body, c.info)
	if program != nil {
		program.Unit = c.outside.inputs
	}
	return program, failure
}

func (o *outside) check(source *diag.Source, result *types.Schema) (*checked, error) {
	body, syntaxError := syntax.Parse(source)
	if syntaxError != nil {
		return nil, diag.List{syntaxError}
	}
	program, refused := desugar.Unit(o, source, body)
	if refused != nil {
		return nil, refused.Sorted()
	}
	info, err := types.Check(o.ctx, o, source, program.Body, result)
	return &checked{program, info, o}, err
}

// Builtin keeps what it finds, so that a unit sees one version of a group.
func (o *outside) Builtin(name string) bool {
	if o.functions[name] == nil && o.missing[name] == nil {
		o.functions[name], o.missing[name] = o.library.find(o.ctx, o.shell.host, name)
	}
	return o.functions[name] != nil
}

func (o *outside) Missing(name string) (problem, help string) {
	if o.missing[name] == nil {
		return "", ""
	}
	if failure, ok := o.missing[name].(*eval.Failure); ok {
		help = failure.Help
	}
	return o.missing[name].Error(), help
}

func (o *outside) Signature(name string) *types.Signature {
	o.effects = append(o.effects, o.functions[name].Effects...)
	return o.functions[name].load().signature
}

func (o *outside) Lookup(name string) (syntax.Symbol, bool) {
	if b := o.binding(name); b != nil {
		return syntax.Symbol{Name: name, Origin: syntax.Session, IsBlock: b.value.TypeName() == "block"}, true
	}
	return syntax.Symbol{Name: name, Origin: syntax.Builtin}, o.Builtin(name)
}

func (o *outside) Names() iter.Seq[string]              { return slices.Values(o.shell.Names()) }
func (o *outside) Scheme(name string) *types.Scheme     { return o.binding(name).scheme }
func (o *outside) Value(name string) value.Value        { return o.binding(name).value }
func (o *outside) Native(name string) *eval.Native      { return o.functions[name].load().native }
func (o *outside) Options(keyword string) *types.Schema { return o.library.options[keyword]() }

func (o *outside) Module(importer *diag.Source, path string) (*diag.Source, error) {
	key := importer.Name + "\n" + path
	if _, read := o.Modules[key]; !read {
		source, err := o.readModule(o.modulePath(importer, path))
		if err != nil {
			return nil, err
		}
		o.Modules[key] = module{source.Name, source.Text}
	}
	return diag.NewSource(o.Modules[key].File, o.Modules[key].Source), nil
}

func (o *outside) readModule(path string) (*diag.Source, error) {
	w := o.shell.options.World
	path, err := w.RealPath(path)
	if err != nil {
		return nil, unwrapPath(err)
	}
	if info, err := w.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := w.Open(o.ctx, path)
	if err != nil {
		return nil, unwrapPath(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, syntax.MaxSource+1))
	if err != nil {
		return nil, fmt.Errorf("reading it: %w", err)
	}
	return diag.NewSource(path, string(text)), nil
}

func unwrapPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (o *outside) modulePath(importer *diag.Source, path string) string {
	state := o.shell.currentState()
	home, _ := state.Getenv("HOME")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if rest, ok := strings.CutPrefix(path, "xdg:"); ok {
		kind, rest, _ := strings.Cut(rest, "/")
		set, _ := state.Getenv("XDG_" + strings.ToUpper(kind) + "_HOME")
		usual := map[string]string{
			"config": ".config",
			"data":   ".local/share",
			"cache":  ".cache",
			"state":  ".local/state",
			"bin":    ".local/bin",
		}[kind]
		return filepath.Join(cmp.Or(set, filepath.Join(home, cmp.Or(usual, kind))), rest)
	}
	switch {
	case filepath.IsAbs(path):
		return path
	case o.Script(importer) != "":
		return filepath.Join(filepath.Dir(o.Script(importer)), path)
	}
	return filepath.Join(state.Dir, path)
}
