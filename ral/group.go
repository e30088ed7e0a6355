package ral

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
)

// A Group is functions that are not known until a program names one, such as
// the tools of a server that has yet to start. Each is called Name__function.
type Group struct {
	Name string
	// Load returns the functions, under their full names. It is called often,
	// and should return the same slice until they change.
	Load func(ctx context.Context, host *Host) ([]Function, error)

	mu      sync.Mutex
	loaded  []Function
	entries map[string]*entry
}

// DefineGroups adds groups of functions. Shells may share them.
func (s *Shell) DefineGroups(groups ...*Group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	library := *s.library
	library.groups = slices.Concat(library.groups, groups)
	s.library = &library
}

// load returns the group's functions by name, leaving out any whose type is malformed.
func (g *Group) load(ctx context.Context, host *Host) (map[string]*entry, error) {
	functions, err := g.Load(ctx, host)
	if err != nil || len(functions) == 0 {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.loaded == nil || &g.loaded[0] != &functions[0] {
		g.loaded = functions
		g.entries = map[string]*entry{}
		for _, f := range functions {
			if CheckType(f.Type) == nil {
				g.entries[f.Name] = &entry{Function: new(f.internal())}
			}
		}
	}
	return g.entries, nil
}

// find returns a function by name. If the name is in a group, but there is no such function, the error says why.
func (l *library) find(ctx context.Context, host *Host, name string) (*entry, error) {
	kind, _, grouped := strings.Cut(name, "__")
	if l.entries[name] != nil || !grouped {
		return l.entries[name], nil
	}
	var others []string // groups of the same kind, such as other servers
	var missing error
	for _, g := range l.groups {
		if !strings.HasPrefix(name, g.Name+"__") {
			if strings.HasPrefix(g.Name, kind+"__") {
				others = append(others, g.Name)
			}
			continue
		}
		entries, err := g.load(ctx, host)
		if entries[name] != nil {
			return entries[name], nil
		}
		missing = err
		if err == nil {
			missing = notInGroup(name, g.Name, entries)
		}
	}
	if missing == nil && others != nil {
		missing = eval.Errorf("there is no function `%s`", name).
			WithHelp("`explain` lists the functions of each of %s", strings.Join(others, ", "))
	}
	return nil, missing
}

func notInGroup(name, group string, entries map[string]*entry) error {
	err := eval.Errorf("there is no function `%s`", name).WithHelp("`explain %s` lists those that there are", group)
	var shortNames []string
	for full := range entries {
		shortNames = append(shortNames, shortName(group, full))
	}
	if near := diag.Nearest(shortName(group, name), slices.Values(shortNames)); near != "" {
		err.Help = fmt.Sprintf("did you mean `%s__%s`? %s", group, near, err.Help)
	}
	return err
}

// shortName returns a function's name without its group's.
func shortName(group, name string) string { return strings.TrimPrefix(name, group+"__") }

// Past this size a group's listing has names alone, so that it fits in one result.
const fullListing = 9000

func (g *Group) explain(ctx context.Context, host *Host) (string, error) {
	entries, err := g.load(ctx, host)
	var full, brief strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		summary, _, _ := strings.Cut(entries[name].Doc, "\n")
		full.WriteString(describeFunctions(Function{
			Name: name,
			Type: entries[name].Type,
			Doc:  diag.Clip(summary, 160),
		}))
		brief.WriteString(" " + shortName(g.Name, name))
	}
	if full.Len() > fullListing {
		return fmt.Sprintf("Each is %s__NAME:%s\n", g.Name, &brief), err
	}
	return full.String(), err
}
