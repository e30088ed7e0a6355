package packages

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// names says which packages a word may stand for. Its keys are in plain form.
type names struct {
	// packages has their names and their folders.
	packages map[string][]string
	// modules has what Python imports them as.
	modules map[string][]string
}

// plain is the form in which names are compared, since Python and Cargo take - and _ for the same.
func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

// findNames reports false if some package could be referred to by a name that it does not know.
func (t *tree) findNames() (found names, ok bool) {
	found = names{packages: map[string][]string{}, modules: map[string][]string{}}
	add := func(to map[string][]string, name, dir string) {
		if name != "" && name != rootDir {
			to[plain(name)] = append(to[plain(name)], dir)
		}
	}
	for _, dir := range t.dirs {
		declared, ok := t.declaredNames(dir)
		isOneWord := !strings.ContainsFunc(dir, func(r rune) bool { return !isWordRune(r) })
		if !ok || !isOneWord {
			return found, false
		}
		for _, name := range append(declared, dir, path.Base(dir)) {
			add(found.packages, name, dir)
		}
		if t.has(dir, pythonManifests...) {
			for _, module := range append(t.pythonModules(dir), path.Base(dir)) {
				add(found.modules, module, dir)
			}
		}
		// A Cargo workspace may give a member another name.
		if cargo, _ := t.cargoManifest(dir); cargo.Workspace != nil {
			for alias, dependency := range cargo.Workspace.Dependencies {
				if crate := pathOf(dependency); crate != "" {
					add(found.packages, alias, path.Join(dir, crate))
				}
			}
		}
	}
	return found, true
}

// declaredNames returns the names in a folder's manifests. It reports false if one of those cannot be read.
func (t *tree) declaredNames(dir string) (declared []string, ok bool) {
	if t.has(dir, "go.mod") {
		module := modfile.ModulePath([]byte(t.text(dir, "go.mod")))
		if module == "" {
			return nil, false
		}
		declared = append(declared, module)
	}
	if t.has(dir, "package.json") {
		manifest, err := t.nodeManifest(dir)
		if err != nil {
			return nil, false
		}
		declared = append(declared, manifest.Name)
	}
	if t.has(dir, "Cargo.toml") {
		manifest, err := t.cargoManifest(dir)
		if err != nil || (manifest.Package == nil && manifest.Workspace == nil) {
			return nil, false
		}
		if manifest.Package != nil {
			declared = append(declared, manifest.Package.Name)
		}
	}

	var python struct {
		Project struct{ Name string }
		Tool    struct{ Poetry struct{ Name string } }
	}
	err := toml.Unmarshal([]byte(t.text(dir, "pyproject.toml")), &python)
	return append(declared, python.Project.Name, python.Tool.Poetry.Name), err == nil
}

// unnamedKinds are the manifests whose packages' names are not read. Each such package may use any other of its kind.
var unnamedKinds = [][]string{
	{"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
	{"mix.exs"},
	{"Gemfile"},
}

// peers lists the groups of packages that may all use each other.
func (t *tree) peers() (groups [][]string) {
	for _, manifests := range unnamedKinds {
		isOther := func(dir string) bool { return !t.has(dir, manifests...) }
		groups = append(groups, slices.DeleteFunc(slices.Clone(t.dirs), isOther))
	}
	return groups
}
