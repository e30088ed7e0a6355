package exarch_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/exarch-go/exarch/"

// layers lists the trees of packages from the top down. A package imports only
// from its own tree and from lower layers.
var layers = [][]string{
	{"cmd", "bench", "scripts"},
	{"internal/cli"},
	{"internal/collector"},
	{"internal/tui", "internal/acp", "internal/repl", "internal/demo", "internal/bench"},
	{"internal/report", "scripted"},
	{"internal/paint", "internal/crash"},
	{"."},
	{"internal/session"},
	{"internal/agent"},
	{"internal/runner"},
	{"internal/skill"},
	{"internal/mcp"},
	{"internal/workspace", "internal/worktree", "internal/policy", "internal/config"},
	{"internal/checkpoint"},
	{"internal/record"},
	{"internal/provider"},
	{"internal/trust", "internal/secret", "internal/budget", "internal/screen"},
	{"event"},
	{"ral"},
	{"sandbox/guard"},
	{"internal/proxy", "internal/protect"},
	{"internal/walk"},
	{"sandbox"},
	{"internal/proctree"},
	{"grant"},
	{"internal/gitfile", "internal/state", "internal/tailbuf"},
	{"internal/textfile"},
}

func placeOf(pkg string) (layer int, tree string) {
	for layer, trees := range layers {
		if i := slices.IndexFunc(trees, func(tree string) bool { return strings.HasPrefix(pkg+"/", tree+"/") }); i >= 0 {
			return layer, trees[i]
		}
	}
	return -1, ""
}

func TestImportsPointDown(t *testing.T) {
	files := 0
	err := filepath.WalkDir(".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && slices.Contains([]string{".git", ".ci", "testdata", "node_modules"}, d.Name()) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		files++
		layer, tree := placeOf(filepath.ToSlash(filepath.Dir(name)))
		if layer < 0 {
			t.Errorf("%s has no place in the layers", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if pkg, ours := strings.CutPrefix(path+"/.", module); ours {
				pkg = filepath.ToSlash(filepath.Clean(pkg))
				if otherLayer, otherTree := placeOf(pkg); otherTree != tree && otherLayer <= layer {
					t.Errorf("%s imports %s, which is not below it", name, pkg)
				}
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("%d files were read: %v", files, err)
	}
}
