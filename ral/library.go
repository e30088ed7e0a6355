package ral

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/ral/internal/builtin"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
)

// A Section is the functions on one subject.
type Section struct {
	Title     string
	Functions []Function
}

// A library is the builtins and the host's functions. It is never changed, so forks share it.
type library struct {
	sections []builtin.Section
	entries  map[string]*entry
	groups   []*Group
	deferred *Deferred                       // nil once they are defined
	options  map[string]func() *types.Schema // of `within` and `grant`
}

// An entry reads its function's type on first use, which keeps start-up short.
type entry struct {
	*eval.Function
	once      sync.Once
	signature *types.Signature
	native    *eval.Native
}

func newLibrary() *library {
	const expectedFunctions = 256
	l := &library{
		entries: make(map[string]*entry, expectedFunctions),
		options: map[string]func() *types.Schema{
			"within": sync.OnceValue(func() *types.Schema { return types.MustSchema(eval.WithinOptions) }),
			"grant":  sync.OnceValue(func() *types.Schema { return types.MustSchema(eval.GrantOptions()) }),
		},
	}
	for _, section := range builtin.Sections() {
		l.add(section)
	}
	return l
}

func (l *library) add(section builtin.Section) {
	entries := make([]entry, len(section.Functions))
	for i := range entries {
		entries[i].Function = &section.Functions[i]
		l.entries[entries[i].Name] = &entries[i]
	}
	sameTitle := func(other builtin.Section) bool { return other.Title == section.Title }
	if i := slices.IndexFunc(l.sections, sameTitle); i >= 0 {
		l.sections[i].Functions = slices.Concat(l.sections[i].Functions, section.Functions)
	} else {
		l.sections = append(l.sections, section)
	}
}

func (e *entry) load() *entry {
	e.once.Do(func() {
		var err error
		e.signature, err = types.ParseSignature(e.Type)
		if err != nil {
			panic(fmt.Errorf("the function %s: %w", e.Name, err))
		}
		e.native = eval.NewNative(e.Function, e.signature)
	})
	return e
}

// Define adds functions, in place of any of the same name. A Type that is malformed
// is reported only when a program uses the function, so test each with [CheckType].
func (s *Shell) Define(functions ...Function) { s.DefineSection("Workspace", functions...) }

// DefineSection is Define, under a heading of `help`.
func (s *Shell) DefineSection(title string, functions ...Function) {
	section := builtin.Section{Title: title, Functions: make([]eval.Function, len(functions))}
	for i, f := range functions {
		section.Functions[i] = f.internal()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	library := *s.library
	library.sections = slices.Clone(library.sections)
	library.entries = maps.Clone(library.entries)
	library.add(section)
	s.library = &library
}

func (s *Shell) currentLibrary() *library {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.library
}

// Sections returns every function, by subject.
func (s *Shell) Sections() []Section {
	library := s.currentLibrary()
	sections := make([]Section, len(library.sections))
	for i, section := range library.sections {
		sections[i].Title = section.Title
		for _, f := range section.Functions {
			current := library.entries[f.Name]
			replaced := current.Doc != f.Doc || current.Type != f.Type
			if !replaced {
				sections[i].Functions = append(sections[i].Functions, publicFunction(f))
			}
		}
	}
	return sections
}

// Names returns the names of the functions and the bindings, in order.
func (s *Shell) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.bindings)), maps.Keys(s.library.entries))
	slices.Sort(names)
	return slices.Compact(names)
}
