package packages

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// dependencyFiles are the patterns of the files that say what a project installs.
var dependencyFiles = []string{
	"go.mod", "go.work", "package.json", "package-lock.json", "pnpm-lock.yaml", "bun.lockb", "*.lock", "Cargo.toml",
	"pyproject.toml", "setup.py", "Pipfile", "requirements*.txt", "*-requirements.txt", "Gemfile", "*.gemspec",
	"pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml", "mix.exs", "composer.json", "*.csproj",
	".gitmodules",
}

// ListsDependencies reports whether a file is a manifest or a lock file.
func ListsDependencies(file string) bool { return matchesAny(dependencyFiles, path.Base(file)) }

// Dependencies maps the name of each dependency in a manifest to its version or source, which may be "".
// It reports false for a file of a kind that it does not read, or that is damaged.
func Dependencies(file, text string) (found map[string]string, ok bool) {
	found = map[string]string{}
	var manifest map[string]any
	var err error
	switch name := path.Base(file); {
	case text == "":
	case name == "go.mod":
		err = readGoMod(text, found)
	case name == "package.json":
		err = json.Unmarshal([]byte(text), &manifest)
	case name == "Cargo.toml", name == "pyproject.toml":
		err = toml.Unmarshal([]byte(text), &manifest)
	case path.Ext(name) == ".txt":
		for line := range strings.Lines(text) {
			readRequirement(line, found)
		}
	default:
		return nil, false
	}
	readTables(manifest, found)
	return found, err == nil
}

func readGoMod(text string, found map[string]string) error {
	module, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return err
	}
	for _, required := range module.Require {
		found[required.Mod.Path] = required.Mod.Version
	}
	for _, replaced := range module.Replace {
		found[replaced.Old.Path] = "=> " + replaced.New.String()
	}
	return nil
}

// readTables finds the lists of dependencies at any depth, as in Cargo's [target.x.dev-dependencies].
func readTables(table map[string]any, found map[string]string) {
	otherLists := []string{"dependency-groups", "requires", "overrides", "resolutions"}
	for key, value := range table {
		if strings.HasSuffix(strings.ToLower(key), "dependencies") || slices.Contains(otherLists, key) {
			readList(value, found)
		} else if inner, isTable := value.(map[string]any); isTable {
			readTables(inner, found)
		}
	}
}

// readList takes a list of Python's requirements, or a table of such lists or of versions.
func readList(list any, found map[string]string) {
	switch list := list.(type) {
	case []any:
		for _, item := range list {
			requirement, _ := item.(string)
			readRequirement(requirement, found)
		}
	case map[string]any:
		for name, value := range list {
			if _, isGroup := value.([]any); isGroup {
				readList(value, found)
			} else {
				found[name] = sourceOf(value)
			}
		}
	}
}

// sourceOf gives a dependency's version, and where it comes from if that is not the registry.
func sourceOf(dependency any) string {
	fields, isTable := dependency.(map[string]any)
	if !isTable {
		return fmt.Sprint(dependency)
	}
	var parts []string
	for _, key := range []string{"package", "version", "registry", "git", "rev", "tag", "branch", "url", "path"} {
		if part, _ := fields[key].(string); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " ")
}

// readRequirement takes a line such as "requests>=2". One that starts with a flag or a URL is its own name.
func readRequirement(line string, found map[string]string) {
	line, _, _ = strings.Cut(" "+line, " #")
	line = strings.TrimSpace(strings.TrimRight(line, "\\\r\n"))
	if line == "" || strings.HasPrefix(line, "--hash") {
		return
	}
	name := line
	if end := strings.IndexAny(line, " <>=!~[;@"); end > 0 && line[0] != '-' && !strings.Contains(line[:end], ":") {
		name = line[:end]
	}
	found[name] = strings.TrimSpace(line[len(name):])
}
