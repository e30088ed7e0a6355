package exarch_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/exarch-go/exarch"
	// core is the folder of package exarch.
	core = "."
)

// layers lists the packages from the top down. A name also stands for the packages in the folders below it,
// unless they are listed themselves. A package imports only those under its own name, and those in lower layers.
var layers = [][]string{
	{"cmd", "bench", "scripts", "docs"},

	// The front ends read input and draw events.
	{"internal/cli"},
	{"internal/tui", "internal/acp", "internal/repl", "internal/demo", "internal/bench"},
	{"internal/report"},
	{"internal/paint"},
	// These change the process or stand in for a model, so nothing in the core may use them.
	{"internal/collector", "internal/crash", "scripted"},

	{core},
	{"internal/session"},
	{"internal/agent", "internal/review"},
	{"internal/verdict"},
	{"internal/runner", "internal/digest"},
	{"internal/skill", "internal/testrun"},
	{"internal/importer"},
	{"internal/mcp", "internal/packages", "internal/landing", "internal/pullrequest"},
	{"internal/ready"},
	{"internal/workspace", "internal/worktree", "internal/policy", "internal/config"},
	{"internal/hook", "internal/instruction", "internal/agentkind", "internal/macro"},
	{"internal/checkpoint", "internal/gitbroker", "internal/trash", "internal/rules"},
	{"internal/gitundo"},
	{"internal/record", "internal/tasks"},
	{"internal/provider"},
	{"internal/trust", "internal/secret", "internal/budget", "internal/screen"},
	{"event"},

	// The language, and what enforces a grant.
	{"ral"},
	{"sandbox/guard"},
	{"internal/registry"},
	{"internal/proxyenv"},
	{"internal/proxy", "internal/protect", "internal/watchdog"},
	{"internal/walk"},
	// These read git's own formats, for package protect too.
	{"internal/gitundo/refs", "internal/gitundo/index"},
	{"internal/gitundo/borrow", "internal/gitundo/gitdir", "internal/gitundo/cursor"},
	{"sandbox"},
	{"internal/inuse", "internal/control", "internal/desktop", "internal/listening"},
	{"internal/proctree", "internal/openfiles"},
	{"internal/nolinks", "internal/outside", "internal/xattr", "internal/reflink"},
	{"internal/claude", "internal/markdown"},
	{"grant"},

	// Helpers for files and text.
	{"internal/gitfile", "internal/state", "internal/tailbuf", "internal/netrc"},
	{"internal/textfile", "internal/filestamp", "internal/stoppable", "internal/linediff"},
	{"internal/derived", "internal/lazy", "internal/phrase", "internal/namelist", "internal/pause"},
	{"internal/pathglob"},
}

// frontEnds reach a session only through package exarch.
var frontEnds = []string{
	"internal/cli", "internal/tui", "internal/acp", "internal/repl",
	"internal/bench", "internal/demo", "internal/report", "internal/paint",
}

// eventsAndFormatting are all that a front end may import from below package exarch.
var eventsAndFormatting = []string{
	"event", "internal/phrase", "internal/screen", "internal/tailbuf", "internal/textfile",
}

// findLayer returns the number of a package's layer, and the name that it comes under. ok is false if it has none.
func findLayer(folder string) (layer int, name string, ok bool) {
	for layer, names := range layers {
		if slices.Contains(names, folder) {
			return layer, folder, true
		}
	}
	parent := path.Dir(folder)
	if parent == core {
		return 0, "", false
	}
	return findLayer(parent)
}

// checkImport says what is wrong with one package importing another. Both are given by their folders.
func checkImport(importer, imported string) error {
	importerLayer, importerName, _ := findLayer(importer)
	importedLayer, importedName, _ := findLayer(imported)
	if importerName == importedName {
		return nil
	}
	if importedLayer <= importerLayer {
		return fmt.Errorf("imports %s, which is not in a lower layer", imported)
	}

	coreLayer, _, _ := findLayer(core)
	isFrontEnd := slices.Contains(frontEnds, importerName)
	if isFrontEnd && importedLayer > coreLayer && !slices.Contains(eventsAndFormatting, imported) {
		return fmt.Errorf("imports %s; give package exarch what the front end needs from it", imported)
	}
	return nil
}

// sourceFiles lists the module's Go files for every platform, but not its tests.
func sourceFiles(t *testing.T) (files []string) {
	skipped := []string{".git", ".ci", "testdata", "node_modules"}
	must(t, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files = append(files, filepath.ToSlash(name))
		}
		return nil
	}))
	return files
}

// ownImports lists the folders of the module's own packages that a file imports.
func ownImports(t *testing.T, file string) (folders []string) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	must(t, err)
	for _, spec := range parsed.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		must(t, err)
		if imported == module {
			folders = append(folders, core)
		}
		if folder, isOurs := strings.CutPrefix(imported, module+"/"); isOurs {
			folders = append(folders, folder)
		}
	}
	return folders
}

func TestImportsFollowTheLayers(t *testing.T) {
	checked := 0
	for _, file := range sourceFiles(t) {
		folder := path.Dir(file)
		if _, _, ok := findLayer(folder); !ok {
			t.Errorf("%s has no layer; add its package to layers", file)
			continue
		}
		for _, imported := range ownImports(t, file) {
			checked++
			if err := checkImport(folder, imported); err != nil {
				t.Errorf("%s %v", file, err)
			}
		}
	}
	if checked == 0 {
		t.Error("no imports were found")
	}
}

func TestTheLayersRefuseWhatTheyShould(t *testing.T) {
	cases := []struct {
		importer, imported string
		allowed            bool
	}{
		{importer: "internal/cli", imported: core, allowed: true},
		{importer: "internal/cli", imported: "event", allowed: true},
		{importer: "internal/acp", imported: "internal/screen", allowed: true},
		{importer: "internal/tui/editor", imported: "internal/tui", allowed: true},
		{importer: "sandbox/guard", imported: "sandbox/world", allowed: true},

		{importer: "internal/cli", imported: "internal/session"},
		{importer: "internal/acp", imported: "sandbox/world"},
		{importer: "internal/repl", imported: "ral/value"},
		{importer: "internal/report", imported: "internal/record"},
		{importer: "internal/acp", imported: "internal/tui"},
		{importer: "internal/session", imported: core},
		{importer: core, imported: "internal/collector"},
		{importer: "sandbox/world", imported: "sandbox/guard"},
	}
	for _, c := range cases {
		err := checkImport(c.importer, c.imported)
		if allowed := err == nil; allowed != c.allowed {
			t.Errorf("%s importing %s: got %v", c.importer, c.imported, err)
		}
	}
}
