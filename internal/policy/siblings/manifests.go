package siblings

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"

	"github.com/exarch-go/exarch/internal/lazy"
)

// A reader returns the paths that a manifest's text names. A damaged one names none.
type reader func(text string) []string

// readerFor returns nil for a file that is no manifest.
func readerFor(name string) reader {
	switch name {
	case "go.mod":
		return readGoMod
	case "go.work":
		return readGoWork
	case "Cargo.toml", "pyproject.toml", "Pipfile", "pixi.toml":
		return structured(toml.Unmarshal)
	case "package.json", "composer.json":
		return structured(json.Unmarshal)
	case "pnpm-workspace.yaml", "pubspec.yaml":
		return structured(yaml.Unmarshal)
	case "Gemfile", "gems.rb", "mix.exs":
		return firstGroups(`(?m)^[^#\n]*(?:\bpath:|:path\s*=>|^\s*path\b)[ \t(]*["']([^"'\n]+)["']`)
	case "settings.gradle", "settings.gradle.kts":
		return firstGroups(`(?:includeBuild|\bfile|\bFile)[ (]*(?:\w+, *)?["']([^"'\n]+)["']`)
	case "pom.xml":
		return firstGroups(`<(?:module|relativePath|systemPath)>\s*([^<]+?)(?:/pom\.xml)?\s*</`)
	case "CMakeLists.txt":
		return firstGroups(`(?im)^\s*add_subdirectory\s*\(\s*"?(?:\$\{\w*(?:SOURCE|LIST)_DIR\}/)?(\.\./[^\s")]+)`)
	}
	if strings.Contains(name, "requirements") && (path.Ext(name) == ".txt" || path.Ext(name) == ".in") {
		return firstGroups(`(?m)^\s*(?:-e\s*|--editable[ =]|[\w.\[\],-]+\s*@\s*)?(?:file:(?://)?)?([./][^\s#\[;]*)`)
	}
	return nil
}

func readGoMod(text string) []string {
	if !strings.Contains(text, "=>") {
		return nil
	}
	module, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return nil
	}
	return replacements(module.Replace)
}

func readGoWork(text string) []string {
	work, err := modfile.ParseWork("go.work", []byte(text), nil)
	if err != nil {
		return nil
	}
	paths := replacements(work.Replace)
	for _, use := range work.Use {
		paths = append(paths, use.Path)
	}
	return paths
}

func replacements(list []*modfile.Replace) (paths []string) {
	for _, replaced := range list {
		if replaced.New.Version == "" {
			paths = append(paths, replaced.New.Path)
		}
	}
	return paths
}

// firstGroups returns a reader for a manifest that is a program, or has no parser here.
func firstGroups(expression string) reader {
	pattern := lazy.Regexp(expression)
	return func(text string) (paths []string) {
		for _, match := range pattern().FindAllStringSubmatch(text, -1) {
			paths = append(paths, match[1])
		}
		return paths
	}
}

// pathKeys are the keys whose values are paths, or lists of them, wherever they stand in a structured manifest.
var pathKeys = []string{"path", "members", "workspace", "workspaces", "packages"}

// pathSchemes come before the path in a dependency that is given as one text.
var pathSchemes = []string{"file://", "file:", "link:", "portal:"}

// structured returns a reader for a format that decodes to maps and lists.
func structured(decode func([]byte, any) error) reader {
	return func(text string) []string {
		var manifest map[string]any
		if decode([]byte(text), &manifest) != nil {
			return nil
		}
		return pathsIn("", manifest, false)
	}
}

// pathsIn returns the paths in a decoded value, which was found under a key.
func pathsIn(key string, value any, isDependency bool) (paths []string) {
	switch value := value.(type) {
	case map[string]any:
		isList := strings.HasSuffix(strings.ToLower(key), "dependencies")
		for name, inner := range value {
			paths = append(paths, pathsIn(name, inner, isList)...)
		}
		slices.Sort(paths) // so that the grant is the same each time
	case []any:
		for _, inner := range value {
			paths = append(paths, pathsIn(key, inner, false)...)
		}
	case string:
		if key == "git" {
			return nil // the tool has a clone of its own
		}
		if _, address, isPythons := strings.Cut(value, "@ "); isPythons {
			value = strings.NewReplacer("{root:uri}/", "file:", "file:///${PROJECT_ROOT}/", "file:").Replace(address)
		}
		for _, scheme := range pathSchemes {
			if rest, ok := strings.CutPrefix(value, scheme); ok {
				return []string{rest}
			}
		}
		if slices.Contains(pathKeys, key) || (isDependency && strings.HasPrefix(value, "../")) {
			return []string{value}
		}
	}
	return paths
}
