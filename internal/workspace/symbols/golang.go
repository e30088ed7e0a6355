package symbols

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
)

// A goReader collects the definitions in a Go file's syntax tree.
type goReader struct {
	files *gotoken.FileSet
	found []Symbol
}

func goSymbols(text string) []Symbol {
	r := goReader{files: gotoken.NewFileSet()}
	file, _ := parser.ParseFile(r.files, "", text, parser.SkipObjectResolution) // what it could read of a broken file
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.addFunction(decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				r.addSpec(spec, decl.Tok.String())
			}
		}
	}
	return r.found
}

func (r *goReader) add(name *ast.Ident, parent, kind string) {
	if name.Name == "_" || !name.Pos().IsValid() {
		return
	}
	line := r.files.PositionFor(name.Pos(), false).Line
	r.found = append(r.found, Symbol{Name: name.Name, Parent: parent, Kind: kind, Line: line})
}

func (r *goReader) addFunction(decl *ast.FuncDecl) {
	if decl.Recv.NumFields() == 0 {
		r.add(decl.Name, "", "function")
		return
	}
	r.add(decl.Name, typeName(decl.Recv.List[0].Type), "method")
}

// typeName returns the first name in a type such as *Set[T].
func typeName(expr ast.Expr) string {
	for node := range ast.Preorder(expr) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// addSpec adds one item of a declaration that starts with keyword.
func (r *goReader) addSpec(spec ast.Spec, keyword string) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			r.add(name, "", keyword)
		}
	case *ast.TypeSpec:
		r.add(spec.Name, "", "type")
		body, isInterface := spec.Type.(*ast.InterfaceType)
		if !isInterface {
			return
		}
		for _, method := range body.Methods.List {
			for _, name := range method.Names {
				r.add(name, spec.Name.Name, "method")
			}
		}
	}
}
