package testfiles

import (
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/textfile"
)

var (
	pythonSections = lazy.Regexp(`test|tox|coverage|tasks|scripts|envs`)
	cargoSections  = lazy.Regexp(`^\W*(lib|bin|test|features|workspace|profile|patch)\W*(\.|$)`)
	// testKey finds a setting that is written outside its section, such as tool.pytest.addopts or autotests.
	testKey       = lazy.Regexp(`^[^=#]*test[^=]*=`)
	sectionLine   = lazy.Regexp(`^\[[^=,]*\]\s*(#.*)?$`)
	pomNoise      = lazy.Regexp(`(?s)<!--.*?-->|<dependency>.*?</dependency>|<version>[^<]*</version>`)
	pomDependency = lazy.Regexp(`(?s)<dependency>.*?</dependency>`)
	gradleNoise   = lazy.Regexp(`(?m)^\s*(version\s*=|(implementation|api|compileOnly|runtimeOnly)\b).*$`)
	rustTests     = lazy.Regexp(`#!?\[(\w+::)*(test|rstest|cfg(_attr)?\([^\]]*\btest\b)`)
	vitestTests   = lazy.Regexp(`if\s*\(\s*import\.meta\.vitest\b`)
	docExample    = lazy.Regexp("(?ms)^\\s*//[/!] *```.*?```|^\\s*>>> .*?(^\\s*$|\"\"\"|''')")
	scriptWord    = lazy.Regexp(`[\w:.*-]+`)
)

// runnerKeys are those of a package.json that say which tests run, and how.
var runnerKeys = []string{"jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "workspaces", "config"}

// mixedFile returns the function that picks out a file's part about tests, and that part's role.
// The function is nil if files of that name have no such part.
func mixedFile(name string) (Role, func(text string) string) {
	switch {
	case name == "package.json":
		return Settings, packageSettings
	case name == "go.mod":
		// One in a folder takes that folder's tests out of ./...
		return Settings, func(text string) string { return strconv.FormatBool(text != "") }
	case name == "pyproject.toml" || name == "setup.cfg":
		return Settings, func(text string) string { return sections(text, pythonSections()) }
	case name == "Cargo.toml":
		return Settings, func(text string) string { return sections(text, cargoSections()) }
	case name == "pom.xml":
		return Settings, func(text string) string { return words(pomNoise().ReplaceAllString(text, "")) }
	case matches(name, []string{"*.gradle", "*.gradle.kts"}):
		return Settings, func(text string) string { return words(gradleNoise().ReplaceAllString(text, "")) }
	case matches(name, []string{"[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Rakefile", "Taskfile.y*ml"}):
		return Settings, words // any variable or rule may bear on the one that runs the tests
	case strings.HasSuffix(name, ".rs"):
		return Test, rustTestPart
	case isScript(name):
		return Test, vitestPart
	case strings.HasSuffix(name, ".py"):
		return Test, docExamples
	}
	return "", nil
}

func decode(data []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(textfile.DecodeLossy(data), textfile.BOM), "\r\n", "\n")
}

// words leaves out the differences in spacing.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// sections returns the sections of a TOML or INI file whose headings match.
func sections(text string, heading *regexp.Regexp) string {
	var kept []string
	for title, line := range sectionLines(text) {
		line = strings.TrimSpace(line)
		isInside := title != "" && heading.MatchString(title)
		if (isInside || testKey().MatchString(line)) && !strings.HasPrefix(line, "#") {
			kept = append(kept, line)
		}
	}
	return words(strings.Join(kept, " "))
}

// sectionLines gives each line of a TOML or INI file, after the heading of the section that it is in.
func sectionLines(text string) iter.Seq2[string, string] {
	return func(yield func(title, line string) bool) {
		title := ""
		for line := range strings.SplitSeq(text, "\n") {
			if trimmed := strings.TrimSpace(line); sectionLine().MatchString(trimmed) {
				title, _, _ = strings.Cut(trimmed, "#")
			}
			if !yield(title, line) {
				return
			}
		}
	}
}

// splitRustTests cuts a source file before its first test. By custom the tests come last.
func splitRustTests(text string) (code, tests string) {
	text = strings.TrimSpace(text)
	start := rustTests().FindStringIndex(text)
	if start == nil {
		return text, ""
	}
	// Attributes such as #[ignore] may come before the one that was found.
	code = strings.TrimSpace(text[:start[0]])
	for strings.HasSuffix(code, "]") && strings.Contains(code, "#[") {
		code = strings.TrimSpace(code[:strings.LastIndex(code, "#[")])
	}
	return code, text[len(code):]
}

func isScript(name string) bool { return matches(name, []string{"*.[jt]s", "*.[cm][jt]s", "*.[jt]sx"}) }

// splitVitestTests cuts a source file before the tests in it, which by custom come last.
func splitVitestTests(text string) (code, tests string) {
	start := vitestTests().FindStringIndex(text)
	if start == nil {
		return text, ""
	}
	return text[:start[0]], text[start[0]:]
}

func vitestPart(text string) string {
	_, inline := splitVitestTests(text)
	return words(inline)
}

func rustTestPart(text string) string {
	_, inline := splitRustTests(text)
	return words(inline) + docExamples(text)
}

// docExamples returns the examples in Rust's or Python's documentation, which run as tests.
func docExamples(text string) string {
	return words(strings.Join(docExample().FindAllString(text, -1), " "))
}

// packageSettings returns the runners' keys in a package.json, and the scripts that its tests may run.
func packageSettings(text string) string {
	if text == "" {
		return ""
	}
	var manifest map[string]any
	if json.Unmarshal([]byte(text), &manifest) != nil {
		return text
	}
	kept := map[string]any{}
	for _, key := range runnerKeys {
		if value, ok := manifest[key]; ok {
			kept[key] = value
		}
	}
	scripts, _ := manifest["scripts"].(map[string]any)
	for _, name := range testScripts(scripts) {
		kept["scripts."+name] = scripts[name]
	}
	if len(kept) == 0 {
		return ""
	}
	sorted, _ := json.Marshal(kept)
	return string(sorted)
}

// testScripts lists the scripts that have "test" in their names, and those that they lead to.
func testScripts(scripts map[string]any) (found []string) {
	left := maps.Clone(scripts)
	take := func(name string) {
		if _, ok := left[name]; ok {
			delete(left, name)
			found = append(found, name)
		}
	}
	for name := range scripts {
		if strings.Contains(name, "test") {
			take(name)
		}
	}
	for i := 0; i < len(found); i++ {
		take("pre" + found[i])
		take("post" + found[i])
		command, _ := scripts[found[i]].(string)
		for _, word := range scriptWord().FindAllString(command, -1) {
			take(word)
			// npm-run-all takes patterns such as check:*.
			if prefix, _, isPattern := strings.Cut(word, ":*"); isPattern {
				for _, name := range slices.Collect(maps.Keys(left)) {
					if strings.HasPrefix(name, prefix+":") {
						take(name)
					}
				}
			}
		}
	}
	return found
}
