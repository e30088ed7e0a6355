package ral_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
)

// sourceFiles parses every file of the language that is not a test, by its path.
func sourceFiles(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files[filepath.ToSlash(name)], err = parser.ParseFile(token.NewFileSet(), name, nil, 0)
		}
		return err
	})
	if err != nil || files["internal/builtin/file.go"] == nil {
		t.Fatal("cannot read the source:", err)
	}
	return files
}

// selection splits package.Name. For any other node it returns nothing.
func selection(node ast.Node) (pkg, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if left, ok := selector.X.(*ast.Ident); ok {
			return left.Name, selector.Sel.Name
		}
	}
	return "", ""
}

// A builtin that went round the World would go round the grant.
func TestTheLanguageReachesNothingDirectly(t *testing.T) {
	readsDisk := []string{"Glob", "Walk", "WalkDir", "EvalSymlinks", "Abs"}
	for path, file := range sourceFiles(t) {
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if imported == "os/exec" || imported == "net" || strings.HasPrefix(imported, "net/") {
				t.Errorf("%s imports %s", path, imported)
			}
		}
		for node := range ast.Preorder(file) {
			pkg, name := selection(node)
			usesOS := pkg == "os" && name != "File" && name != "Pipe"
			if usesOS || (pkg == "filepath" && slices.Contains(readsDisk, name)) {
				t.Errorf("%s uses %s.%s", path, pkg, name)
			}
		}
	}
}

// Another module cannot import an internal package, so it needs an alias for each type of one that it can meet.
func TestEveryPublicTypeHasAPublicName(t *testing.T) {
	aliased := []any{ral.State{}, ral.Streams{}, ral.Failure{}, ral.Failed, ral.Aborted, ral.Schema{}, ral.Mismatch{}}
	roots := []any{
		ral.New, ral.Load, ral.LoadGrant, ral.Errorf, ral.StopFor, ral.MustSchema, ral.GrantSpec, ral.RefusalStatus,
	}
	hasAlias := map[reflect.Type]bool{}
	for _, sample := range aliased {
		hasAlias[reflect.TypeOf(sample)] = true
	}

	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		if strings.Contains(typ.PkgPath(), "/ral/internal/") && !hasAlias[typ] {
			t.Errorf("%s can be reached from package ral, which has no name for it", typ)
			return
		}
		for _, part := range exportedParts(typ) {
			visit(part)
		}
	}
	for _, root := range slices.Concat(roots, aliased) {
		visit(reflect.TypeOf(root))
	}
	if !seen[reflect.TypeFor[ral.Call]()] {
		t.Error("the walk did not reach Call")
	}
}

// exportedParts returns the types that a user of typ meets next.
func exportedParts(typ reflect.Type) (parts []reflect.Type) {
	for method := range typ.Methods() {
		parts = append(parts, method.Type)
	}
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		parts = append(parts, typ.Elem())
	case reflect.Func:
		parts = slices.AppendSeq(parts, typ.Ins())
		parts = slices.AppendSeq(parts, typ.Outs())
	case reflect.Struct:
		parts = append(parts, reflect.PointerTo(typ))
		for _, field := range reflect.VisibleFields(typ) {
			if field.IsExported() {
				parts = append(parts, field.Type)
			}
		}
	}
	return parts
}
