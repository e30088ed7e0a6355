// Package symbols finds the definitions in source files, and keeps an index of a
// tree's that ranks them by how widely they are used.
//
// Go is parsed. Other languages are read as tokens, with comments and strings
// taken out, and definitions are told by the few tokens around them. That needs
// no grammar and copes with code that does not compile, but misses what macros
// define and what is defined inside a function.
package symbols

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"hash/fnv"
	"path"
	"slices"
	"strings"
)

// A Symbol is a definition.
type Symbol struct {
	Name   string
	Parent string // the type or module that it belongs to, if any
	Kind   string
	Line   int    // from 1
	Text   string // that line, trimmed
}

// FullName puts the parent before the name.
func (s Symbol) FullName() string {
	if s.Parent == "" {
		return s.Name
	}
	return s.Parent + "." + s.Name
}

// Knows reports whether a file's name is that of a language read here.
func Knows(name string) bool { return languageOf(name) != nil }

// Extract returns a file's definitions in order, and the names that it uses, each once, by hash.
func Extract(name, source string) (found []Symbol, uses []uint32) {
	lang := languageOf(name)
	if lang == nil {
		return nil, nil
	}
	text := strings.TrimPrefix(source, "\uFEFF")
	tokens := lex(lang, text)
	for _, t := range tokens {
		if t.isName() && len(t.text) > 2 {
			uses = append(uses, hashName(t.text))
		}
	}
	slices.Sort(uses)
	switch {
	case path.Ext(name) == ".go":
		found = goSymbols(text)
	case lang.indented:
		found = indentedSymbols(lang, tokens)
	default:
		found = bracedSymbols(lang, tokens)
	}
	// The strings are copied, so that the index does not hold the whole source.
	line, rest := 1, text
	for i := range found {
		s := &found[i]
		for ; line < s.Line; line++ {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		const longest = 160
		shown, _, _ := strings.Cut(rest[:min(len(rest), 2*longest)], "\n")
		shown = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(shown), "{"))
		s.Text = strings.Clone(strings.ToValidUTF8(shown[:min(len(shown), longest)], ""))
		s.Name, s.Parent = strings.Clone(strings.ToValidUTF8(s.Name, "")), strings.Clone(strings.ToValidUTF8(s.Parent, ""))
	}
	return found, slices.Clone(slices.Compact(uses))
}

func hashName(name string) uint32 {
	h := fnv.New32a()
	h.Write([]byte(name))
	return h.Sum32()
}

func goSymbols(text string) (found []Symbol) {
	files := gotoken.NewFileSet()
	file, _ := parser.ParseFile(files, "", text, parser.SkipObjectResolution) // what it could read of a broken file
	add := func(name *ast.Ident, parent, kind string) {
		if name.Name != "_" && name.Pos().IsValid() {
			found = append(found, Symbol{
				Name:   name.Name,
				Parent: parent,
				Kind:   kind,
				Line:   files.PositionFor(name.Pos(), false).Line,
			})
		}
	}
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			if d.Recv.NumFields() == 0 {
				add(d.Name, "", "function")
				continue
			}
			receiver := ""
			ast.Inspect(d.Recv.List[0].Type, func(n ast.Node) bool {
				if name, ok := n.(*ast.Ident); ok && receiver == "" {
					receiver = name.Name
				}
				return receiver == ""
			})
			add(d.Name, receiver, "method")
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.ValueSpec:
					for _, name := range s.Names {
						add(name, "", d.Tok.String())
					}
				case *ast.TypeSpec:
					add(s.Name, "", "type")
					if methods, ok := s.Type.(*ast.InterfaceType); ok {
						for _, m := range methods.Methods.List {
							for _, name := range m.Names {
								add(name, s.Name.Name, "method")
							}
						}
					}
				}
			}
		}
	}
	return found
}
