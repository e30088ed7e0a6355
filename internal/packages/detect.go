package packages

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/ral/value"
)

// Detect proposes the ral commands that test a project: the root's, and then those of the packages that they leave
// out. The commands are fixed text but for a package's folder, which is quoted. Nothing in a manifest becomes part
// of one.
func Detect(project string) (commands []string) {
	t, err := openTree(project)
	if err != nil {
		return nil
	}
	defer t.close()
	for _, suite := range t.suites() {
		commands = append(commands, suite.command)
	}
	return commands
}

// packagePrefix starts the command of a package that is below the root.
const packagePrefix = "within [dir: "

func isForPackage(command string) bool { return strings.HasPrefix(command, packagePrefix) }

func startOfCommand(dir string) string { return packagePrefix + value.Quote(dir) + "] { " }

// A suite is one command that tests the package in dir.
type suite struct {
	dir     string
	command string
}

func (t *tree) suites() (suites []suite) {
	rootCommands := t.commandsIn(rootDir)
	makefile := ""
	if len(rootCommands) == 0 {
		rootCommands, makefile = t.makeCommands()
	}
	for _, command := range rootCommands {
		suites = append(suites, suite{dir: rootDir, command: command})
	}

	for _, dir := range t.dirs[1:] {
		if makefileCovers(makefile, dir) {
			continue
		}
		for _, command := range t.commandsIn(dir) {
			inDir := startOfCommand(dir) + command + " }"
			suites = append(suites, suite{dir: dir, command: inDir})
		}
	}
	return suites
}

// commandsIn returns the commands to run in a folder, less those whose tests a folder above it runs.
func (t *tree) commandsIn(dir string) []string {
	commands := []string{
		t.goCommand(dir),
		t.cargoCommand(dir),
		t.nodeCommand(dir),
		t.pytestCommand(dir),
		t.mavenCommand(dir),
		t.gradleCommand(dir),
		t.mixCommand(dir),
		t.rspecCommand(dir),
	}
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" })
}

// goCommand is for each module, since ./... stops at a nested one.
func (t *tree) goCommand(dir string) string {
	const command = "go test ./..."
	// A module that only pins tools has no packages, and go test fails there.
	if !t.has(dir, "go.mod") || (dir != rootDir && !t.hasFile(dir, "*_test.go")) {
		return ""
	}
	for outer := range upFrom(dir) {
		work, err := modfile.ParseWork("go.work", []byte(t.text(outer, "go.work")), nil)
		if err != nil || !t.has(outer, "go.work") {
			continue
		}
		isUsed := func(use *modfile.Use) bool { return path.Join(outer, use.Path) == dir }
		if slices.ContainsFunc(work.Use, isUsed) {
			return command
		}
		// Go refuses a module that the workspace around it leaves out.
		return "GOWORK=off " + command
	}
	return command
}

func (t *tree) mavenCommand(dir string) string {
	if !t.has(dir, "pom.xml") {
		return ""
	}
	for outer := range above(dir) {
		if strings.Contains(t.text(outer, "pom.xml"), "<module>") {
			return ""
		}
	}
	return t.wrapperOr(dir, "mvnw", "mvn") + " -q test"
}

func (t *tree) gradleCommand(dir string) string {
	settings := []string{"settings.gradle", "settings.gradle.kts"}
	isBuildLogic := slices.Contains([]string{"buildSrc", "build-logic"}, path.Base(dir))
	if isBuildLogic || (!t.has(dir, settings...) && !t.has(dir, "build.gradle", "build.gradle.kts")) {
		return ""
	}
	for outer := range above(dir) {
		if t.has(outer, settings...) && !t.has(dir, settings...) {
			return ""
		}
	}
	return t.wrapperOr(dir, "gradlew", "gradle") + " test"
}

// wrapperOr returns the package's own wrapper script for a build tool if it has one, and otherwise the tool.
func (t *tree) wrapperOr(dir, wrapper, tool string) string {
	if t.has(dir, wrapper) {
		return "./" + wrapper
	}
	return tool
}

func (t *tree) mixCommand(dir string) string {
	if !t.has(dir, "mix.exs") {
		return ""
	}
	for outer := range above(dir) {
		if strings.Contains(t.text(outer, "mix.exs"), "apps_path") {
			return "" // an umbrella project tests its applications
		}
	}
	return "mix test"
}

func (t *tree) rspecCommand(dir string) string {
	if t.has(dir, "Gemfile") && t.has(dir, ".rspec") {
		return "bundle exec rspec"
	}
	return ""
}

// testTarget matches a rule, and not an assignment with :=.
var testTarget = lazy.Regexp(`(?m)^(test|check)\s*:($|[^=])`)

// makeCommands proposes the Makefile's first target that is named test or check. If there is one, it also
// returns the Makefile.
func (t *tree) makeCommands() (commands []string, makefile string) {
	makefile = t.text(rootDir, "Makefile")
	match := testTarget().FindStringSubmatch(makefile)
	if match == nil {
		return nil, ""
	}
	return []string{"make " + match[1]}, makefile
}

// makefileCovers takes a Makefile to test the packages that it names, alone or by a pattern such as libs/*.
func makefileCovers(makefile, dir string) bool {
	return strings.Contains(makefile, path.Dir(dir)+"/*") || hasWord(makefile, dir)
}

// hasWord reports whether text has a name that is not part of a longer one.
func hasWord(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(name) + `($|[^\w-])`).MatchString(text)
}
