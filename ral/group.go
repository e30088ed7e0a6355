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
	"github.com/exarch-go/exarch/ral/internal/types"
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
		for i, f := range functions {
			if _, err := types.ParseSignature(f.Type); err == nil {
				g.entries[f.Name] = &entry{Function: &functions[i]}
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
	var others []string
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
		} else if missing = err; err == nil {
			missing = noSuch(name, g.Name, entries)
		}
	}
	if missing == nil && others != nil {
		missing = eval.Errorf("there is no function `%s`", name).WithHelp("`explain` lists the functions of each of %s", strings.Join(others, ", "))
	}
	return nil, missing
}

func noSuch(name, group string, entries map[string]*entry) error {
	err := eval.Errorf("there is no function `%s`", name).WithHelp("`explain %s` lists those that there are", group)
	short := func(yield func(string) bool) {
		maps.Keys(entries)(func(full string) bool { return yield(full[len(group)+2:]) })
	}
	if near := diag.Nearest(name[len(group)+2:], short); near != "" {
		err.Help = fmt.Sprintf("did you mean `%s__%s`? %s", group, near, err.Help)
	}
	return err
}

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
		brief.WriteString(" " + name[len(g.Name)+2:])
	}
	if full.Len() > fullListing {
		return fmt.Sprintf("Each is %s__NAME:%s\n", g.Name, &brief), err
	}
	return full.String(), err
}
