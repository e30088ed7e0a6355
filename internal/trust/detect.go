package trust

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
)

// DetectVerify proposes the commands that test a project, from its manifests.
// The commands are fixed text: nothing in a manifest becomes part of one.
func DetectVerify(project string) (commands []string) {
	files := manifests(project)
	if files.has("go.mod") {
		commands = append(commands, "go test ./...")
	}
	if files.has("Cargo.toml") {
		commands = append(commands, "cargo test")
	}
	if files.hasTestScript() {
		commands = append(commands, files.nodeCommand())
	}
	if files.usesPytest() {
		commands = append(commands, files.pytestCommand())
	}
	if files.has("pom.xml") {
		commands = append(commands, files.wrapperOr("mvnw", "mvn")+" -q test")
	}
	if files.has("build.gradle", "build.gradle.kts") {
		commands = append(commands, files.wrapperOr("gradlew", "gradle")+" test")
	}
	if files.has("mix.exs") {
		commands = append(commands, "mix test")
	}
	if files.has("Gemfile") && files.has(".rspec") {
		commands = append(commands, "bundle exec rspec")
	}
	if commands == nil {
		return files.makeCommands()
	}
	return commands
}

// manifests is the root of a project that is not trusted yet.
type manifests string

// has reports whether any of the files is there.
func (m manifests) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return state.Exists(filepath.Join(string(m), name)) })
}

// text is "" for a file that is missing or cannot be read.
func (m manifests) text(name string) string {
	data, _ := ReadFile(string(m), name)
	return textfile.DecodeLossy(data)
}

// hasTestScript does not count the failing placeholder that npm init writes.
func (m manifests) hasTestScript() bool {
	var manifest struct{ Scripts struct{ Test string } }
	err := json.Unmarshal([]byte(m.text("package.json")), &manifest)
	return err == nil && manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}

func (m manifests) nodeCommand() string {
	switch {
	case m.has("pnpm-lock.yaml"):
		return "pnpm test"
	case m.has("yarn.lock"):
		return "yarn test"
	case m.has("bun.lock", "bun.lockb"):
		return "bun run test"
	}
	return "npm test"
}

func (m manifests) usesPytest() bool {
	mentionsPytest := func(name string) bool { return strings.Contains(m.text(name), "pytest") }
	settings := []string{"pyproject.toml", "setup.cfg", "tox.ini"}
	return m.has("pytest.ini", "conftest.py") || slices.ContainsFunc(settings, mentionsPytest)
}

func (m manifests) pytestCommand() string {
	switch {
	case m.has("uv.lock"):
		return "uv run pytest -q"
	case m.has("poetry.lock"):
		return "poetry run pytest -q"
	case m.has(".venv/pyvenv.cfg"):
		return ".venv/bin/python -m pytest -q"
	}
	return "python3 -m pytest -q"
}

// wrapperOr returns the project's own wrapper script for a build tool if it has one, and otherwise the tool.
func (m manifests) wrapperOr(wrapper, tool string) string {
	if m.has(wrapper) {
		return "./" + wrapper
	}
	return tool
}

// makeCommands proposes the Makefile's first target that is named test or check.
func (m manifests) makeCommands() []string {
	target := regexp.MustCompile(`(?m)^(test|check)\s*:($|[^=])`) // a rule, and not an assignment with :=
	match := target.FindStringSubmatch(m.text("Makefile"))
	if match == nil {
		return nil
	}
	return []string{"make " + match[1]}
}
