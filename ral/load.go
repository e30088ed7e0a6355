package ral

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A Document is the value of a config file, a profile or a manifest.
type Document struct {
	Value value.Value
	// Shell has what the file bound, and no authority.
	Shell  *Shell
	source *diag.Source
}

// loadTimeout ends a file that loops.
const loadTimeout = 5 * time.Second

// Load runs a program with no authority at all, and checks its value against a
// schema, in the notation of types. An error is laid out with its line.
func Load(ctx context.Context, name, source, schema string) (*Document, error) {
	doc, err := load(ctx, name, source, schema)
	if err != nil {
		return nil, cmp.Or(foreignFormat(name, source), err)
	}
	return doc, nil
}

func load(ctx context.Context, name, source, schema string) (*Document, error) {
	if err := syntax.CheckPasted(diag.NewSource(name, source)); err != nil {
		return nil, err
	}
	wanted, err := types.ParseSchema(schema)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	shell := New(Options{World: guard.None(), Dir: "/"})
	defer shell.Close()
	result := shell.run(ctx, Unit{Name: name, Source: source}, wanted)
	doc := &Document{Shell: shell, source: diag.NewSource(name, source)}
	switch {
	case result.Err != nil:
		return nil, result.Err
	case result.Exited:
		return nil, doc.Errorf(nil, "the file exits instead of returning a value")
	}
	var mismatch *types.Mismatch
	doc.Value, mismatch = wanted.Conform(result.Value)
	if mismatch == nil {
		return doc, nil
	}
	if result.Value == (value.Unit{}) {
		return nil, doc.Errorf(nil, "the file returns nothing").WithHelp("end it with `return [ … ]`")
	}
	return nil, doc.Errorf(mismatch.Path, "%v", mismatch).WithHelp("%s", mismatch.Help)
}

// Errorf returns a diagnostic at the entry that a path of keys and positions
// leads to, or as near to it as is written out in the file.
func (d *Document) Errorf(path []string, format string, args ...any) *diag.Diagnostic {
	var at syntax.Span
	var e syntax.Expr
	if last := d.lastStatement(); last != nil {
		at = last.Where()
		switch last := last.(type) {
		case *syntax.Return:
			e = last.Value
		case *syntax.Command:
			e = last.Head
		}
	}
	for _, step := range path {
		e, at = entryOf(e, step, at)
		if e == nil {
			break
		}
	}
	return d.source.Errorf(at, diag.CodeRunTime, format, args...)
}

// lastStatement returns the statement that gives the file's value, as it is written, or nil if there is none.
func (d *Document) lastStatement() syntax.Stmt {
	body, _ := syntax.Parse(d.source)
	if body == nil {
		return nil
	}
	return body.Last()
}

// entryOf returns the entry of a literal at a key or a position, and where it is.
// If the entry is not written out there, it returns nil and the span otherwise.
func entryOf(literal syntax.Expr, step string, otherwise syntax.Span) (syntax.Expr, syntax.Span) {
	switch e := literal.(type) {
	case *syntax.Tag:
		return entryOf(e.Payload, step, otherwise)
	case *syntax.Record:
		for _, f := range e.Fields {
			if f.Name == step {
				return f.Value, f.To(f.Value.Where())
			}
		}
	case *syntax.MapLit:
		for _, entry := range e.Entries {
			if key, ok := syntax.Literal(entry.Key); ok && key == step {
				return entry.Value, entry.Key.Where().To(entry.Value.Where())
			}
		}
	case *syntax.List:
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(e.Items) {
			return e.Items[i], e.Items[i].Where()
		}
	}
	return nil, otherwise
}

// LoadGrant loads a profile. One that returns (), for no limits, gives nil.
func LoadGrant(ctx context.Context, name, source string) (*grant.Spec, error) {
	doc, err := Load(ctx, name, source, "() | "+eval.GrantOptions())
	if err != nil {
		return nil, err
	}
	options, limited := doc.Value.(*value.Map)
	if !limited {
		return nil, doc.checkUnlimited()
	}
	spec := eval.GrantSpec(options)
	return &spec, doc.checkEntries(spec)
}

// checkUnlimited keeps an empty or unfinished file from meaning "no limits".
func (d *Document) checkUnlimited() error {
	if last := d.lastStatement(); last != nil {
		if text := d.source.Slice(last.Where()); text == "return ()" || text == "()" {
			return nil
		}
	}
	return d.Errorf(nil, "the profile returns no grant").
		WithHelp("end it with `return [ … ]`, or with `return ()` for no limits")
}

// checkEntries reports, at its place, the first thing that is wrong with a well-typed grant, such as a malformed host.
func (d *Document) checkEntries(spec grant.Spec) error {
	var problems []error
	if exec := spec.Exec; exec != nil {
		problems = append(problems,
			checkEach(d, "exec", "allow", exec.Allow, grant.Target.Check),
			checkEach(d, "exec", "ask", exec.Ask, grant.Target.Check),
			checkEach(d, "exec", "deny", exec.Deny, grant.Target.Check))
	}
	if fs := spec.FS; fs != nil {
		problems = append(problems,
			checkEach(d, "fs", "read", fs.Read, grant.Place.Check),
			checkEach(d, "fs", "write", fs.Write, grant.Place.Check),
			checkEach(d, "fs", "ask", fs.Ask, grant.Place.Check),
			checkEach(d, "fs", "protect", fs.Protect, grant.Place.Check),
			checkEach(d, "fs", "deny", fs.Deny, grant.Place.Check))
	}
	if net := spec.Net; net != nil {
		problems = append(problems,
			checkEach(d, "net", "allow", net.Hosts.Allow, grant.CheckHost),
			checkEach(d, "net", "ask", net.Hosts.Ask, grant.CheckHost),
			checkEach(d, "net", "deny", net.Hosts.Deny, grant.CheckHost))
	}
	return cmp.Or(problems...)
}

// checkEach reports the first item that check refuses, in the list at a section and a key of the document.
func checkEach[T any](d *Document, section, key string, items []T, check func(T) error) error {
	for i, item := range items {
		if err := check(item); err != nil {
			return d.Errorf([]string{section, key, strconv.Itoa(i)}, "%v", err)
		}
	}
	return nil
}
