package ral

import (
	"context"
	"fmt"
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
// schema, in the notation of types.Schema. An error is laid out with its line.
func Load(ctx context.Context, name, source, schema string) (*Document, error) {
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
	if mismatch != nil && result.Value == (value.Unit{}) {
		return nil, doc.Errorf(nil, "the file returns nothing").WithHelp("end it with `return [ … ]`")
	} else if mismatch != nil {
		return nil, doc.Errorf(mismatch.Path, "%v", mismatch).WithHelp("%s", mismatch.Help)
	}
	return doc, nil
}

// Errorf returns a diagnostic at the entry that a path of keys and positions
// leads to, or as near to it as is written out in the file.
func (d *Document) Errorf(path []string, format string, args ...any) *diag.Diagnostic {
	var at syntax.Span
	var e syntax.Expr
	if body, _ := syntax.Parse(d.source); body != nil && len(body.Stmts) > 0 {
		last := body.Stmts[len(body.Stmts)-1]
		switch at = last.Where(); last := last.(type) {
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
	return d.source.Errorf(at, "R0001", format, args...)
}

// entryOf returns an entry of a literal and where it is, or nil and otherwise.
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
	if body, _ := syntax.Parse(d.source); len(body.Stmts) > 0 {
		last := body.Stmts[len(body.Stmts)-1]
		if text := d.source.Slice(last.Where()); text == "return ()" || text == "()" {
			return nil
		}
	}
	return d.Errorf(nil, "the profile returns no grant").WithHelp("end it with `return [ … ]`, or with `return ()` for no limits")
}

// checkEntries places what is wrong with a well-typed grant, such as a malformed host.
func (d *Document) checkEntries(spec grant.Spec) error {
	var first error
	check := func(err error, path ...any) {
		if first == nil && err != nil {
			first = d.Errorf([]string{fmt.Sprint(path[0]), fmt.Sprint(path[1]), fmt.Sprint(path[2])}, "%v", err)
		}
	}
	if exec := spec.Exec; exec != nil {
		for key, targets := range map[string][]grant.Target{"allow": exec.Allow, "ask": exec.Ask, "deny": exec.Deny} {
			for i, target := range targets {
				check(target.Check(), "exec", key, i)
			}
		}
	}
	if fs := spec.FS; fs != nil {
		for key, places := range map[string][]grant.Place{
			"read":    fs.Read,
			"write":   fs.Write,
			"ask":     fs.Ask,
			"protect": fs.Protect,
			"deny":    fs.Deny,
		} {
			for i, place := range places {
				check(place.Check(), "fs", key, i)
			}
		}
	}
	if net := spec.Net; net != nil {
		for key, hosts := range map[string][]string{
			"allow": net.Hosts.Allow,
			"ask":   net.Hosts.Ask,
			"deny":  net.Hosts.Deny,
		} {
			for i, host := range hosts {
				check(grant.CheckHost(host), "net", key, i)
			}
		}
	}
	return first
}
