package testfiles

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// Graft returns a version of a mixed file that has the tests of one version and the rest of another.
// Examples in documentation stay with the rest, so ok is false if that lacks any of the other's.
func Graft(file string, tests, rest []byte) (grafted []byte, ok bool) {
	switch name := path.Base(file); {
	case name == "package.json":
		return graftPackageSettings(decode(tests), decode(rest))
	case name == "Cargo.toml":
		return graftCargoSections(decode(tests), decode(rest)), true
	case path.Ext(name) == ".rs":
		code, _ := splitRustTests(decode(rest))
		_, inline := splitRustTests(decode(tests))
		return []byte(code + "\n" + inline), keepsExamples(decode(tests), decode(rest))
	case isScript(name):
		code, _ := splitVitestTests(decode(rest))
		_, inline := splitVitestTests(decode(tests))
		return []byte(code + "\n" + inline), true
	case path.Ext(name) == ".py":
		return rest, keepsExamples(decode(tests), decode(rest))
	case name == "pom.xml":
		return graftMavenDependencies(decode(tests), decode(rest)), true
	}
	// The others say little of the code but how to build it, so the whole file goes with the tests.
	return tests, true
}

func keepsExamples(tests, rest string) bool {
	kept := docExamples(rest)
	isLost := func(example string) bool { return !strings.Contains(kept, words(example)) }
	return !slices.ContainsFunc(docExample().FindAllString(tests, -1), isLost)
}

func graftPackageSettings(tests, rest string) (grafted []byte, ok bool) {
	var from, into map[string]any
	if json.Unmarshal([]byte(tests), &from) != nil || json.Unmarshal([]byte(rest), &into) != nil || into == nil {
		return []byte(tests), true
	}
	var raw map[string]json.RawMessage // which keeps the order of keys in `exports`, where it matters
	json.Unmarshal([]byte(rest), &raw)
	for _, key := range runnerKeys {
		putJSON(raw, key, from[key])
	}
	scripts, _ := into["scripts"].(map[string]any)
	earlier, _ := from["scripts"].(map[string]any)
	if scripts == nil {
		scripts = map[string]any{}
	}
	for _, name := range testScripts(scripts) {
		delete(scripts, name)
	}
	for _, name := range testScripts(earlier) {
		scripts[name] = earlier[name]
	}
	putJSON(raw, "scripts", scripts)
	grafted, err := json.Marshal(raw)
	return grafted, err == nil
}

func putJSON(object map[string]json.RawMessage, key string, value any) {
	delete(object, key)
	if value != nil {
		object[key], _ = json.Marshal(value)
	}
}

// graftCargoSections takes only the dependencies from rest, without which its code would not build.
func graftCargoSections(tests, rest string) []byte {
	var grafted strings.Builder
	for _, part := range []struct {
		text           string
		isDependencies bool
	}{{tests, false}, {rest, true}} {
		for title, line := range sectionLines(part.text) {
			if strings.Contains(title, "dependencies") == part.isDependencies {
				grafted.WriteString(line + "\n")
			}
		}
	}
	return []byte(grafted.String())
}

// graftMavenDependencies adds the dependencies that only rest has to the other's first list of them.
func graftMavenDependencies(tests, rest string) []byte {
	added := ""
	for _, dependency := range pomDependency().FindAllString(rest, -1) {
		if !strings.Contains(tests, dependency) {
			added += dependency
		}
	}
	return []byte(strings.Replace(tests, "</dependencies>", added+"</dependencies>", 1))
}
