package packages

import (
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	pytestSettings  = []string{"pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"}
	pythonManifests = append([]string{"setup.py"}, pytestSettings...)
)

func (t *tree) pytestCommand(dir string) string {
	if dir == rootDir && !t.usesPytest(dir) {
		return ""
	}
	if dir != rootDir && !t.needsOwnPytest(dir) {
		return ""
	}

	up := ""
	for outer := range upFrom(dir) {
		switch {
		case t.has(outer, "uv.lock") && (isOnPath("uv") || !t.has(outer, ".venv/pyvenv.cfg")):
			return "uv run pytest -q"
		case t.has(outer, "poetry.lock") && outer == dir:
			return "poetry run pytest -q"
		case t.has(outer, ".venv/pyvenv.cfg"):
			return up + ".venv/bin/python -m pytest -q"
		}
		up += "../"
	}
	return "python3 -m pytest -q"
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (t *tree) usesPytest(dir string) bool {
	mentionsPytest := func(name string) bool { return strings.Contains(t.text(dir, name), "pytest") }
	return t.has(dir, "pytest.ini", "conftest.py") || slices.ContainsFunc(pytestSettings, mentionsPytest)
}

// needsOwnPytest reports whether a folder is a project with tests that no pytest above it collects.
func (t *tree) needsOwnPytest(dir string) bool {
	if !t.has(dir, pythonManifests...) {
		return false
	}
	usesPytest := t.usesPytest(dir)
	for outer := range above(dir) {
		if !t.isPackage(outer) || !t.usesPytest(outer) {
			continue
		}
		usesPytest = true
		if t.pytestCommand(outer) != "" && t.collects(outer, dir) {
			return false
		}
	}
	// pytest fails where it finds no test.
	return usesPytest && t.hasFile(dir, "test_*.py", "*_test.py")
}

// collects reports whether pytest, started in outer, surely looks for tests in dir.
func (t *tree) collects(outer, dir string) bool {
	var settings string
	for _, name := range pytestSettings {
		settings += t.text(outer, name) + "\n"
	}
	if strings.Contains(settings, "norecursedirs") || strings.Contains(settings, "--ignore") {
		return false
	}
	match := testPaths().FindStringSubmatch(settings)
	if match == nil {
		return true
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune("[,\"' \t\r\n", r) }
	paths := strings.FieldsFunc(match[1], isSeparator)
	for inner := range upFrom(path.Join(below(outer, dir), "tests")) {
		if matchesAny(paths, inner) {
			return true
		}
	}
	return false
}

// pythonModules lists the names by which a project's code may be imported.
func (t *tree) pythonModules(dir string) (modules []string) {
	for _, source := range []string{dir, path.Join(dir, "src")} {
		entries, _ := t.list(source)
		for _, entry := range entries {
			name, isModule := strings.CutSuffix(entry.Name(), ".py")
			isCommon := slices.Contains([]string{"src", "test", "tests", "conftest", "setup", "docs"}, name)
			if (isModule || entry.IsDir()) && !isCommon {
				modules = append(modules, name)
			}
		}
	}
	return modules
}

// testPaths finds pytest's setting. The value is a list in TOML, and in the other files a line with the indented ones
// after it.
var testPaths = lazy.Regexp(`(?m)^testpaths\s*=[ \t]*(\[[^\]]*|.*(\n[ \t].*)*)`)
