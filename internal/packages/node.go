package packages

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exarch-go/exarch/internal/lazy"
)

// A nodeManifest is what matters here of a package.json.
type nodeManifest struct {
	Name    string
	Scripts map[string]any
	// Workspaces is a list of patterns, or for Yarn an object that has one under "packages".
	Workspaces json.RawMessage
	Jest       json.RawMessage
}

func (t *tree) nodeManifest(dir string) (manifest nodeManifest, err error) {
	err = json.Unmarshal([]byte(t.text(dir, "package.json")), &manifest)
	return manifest, err
}

func (m nodeManifest) script(name string) string {
	script, _ := m.Scripts[name].(string)
	return script
}

// testScript returns the test script and the scripts that it runs. It is "" for the placeholder that npm init writes.
func (m nodeManifest) testScript() string {
	test := m.script("test")
	if test == "" || strings.Contains(test, "no test specified") {
		return ""
	}
	scripts := []string{test}
	words := strings.Fields(test)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if called := m.script(word); called != "" && word != "test" && strings.Contains(word, "test") {
			scripts = append(scripts, called)
		}
	}
	return strings.Join(scripts, " && ")
}

func (t *tree) nodeCommand(dir string) string {
	manifest, _ := t.nodeManifest(dir)
	script := manifest.testScript()
	if script == "" {
		return ""
	}
	for outer := range above(dir) {
		if t.nodeCovers(outer, dir, script) {
			return ""
		}
	}

	for outer := range upFrom(dir) {
		switch {
		case t.has(outer, "pnpm-lock.yaml", "pnpm-workspace.yaml"):
			return "pnpm test"
		case t.has(outer, "yarn.lock"):
			return "yarn test"
		case t.has(outer, "bun.lock", "bun.lockb"):
			return "bun run test"
		case t.has(outer, "package-lock.json"):
			return "npm test"
		}
	}
	return "npm test"
}

// nodeCovers reports whether the test script in outer surely runs the tests of dir, whose own script is given.
func (t *tree) nodeCovers(outer, dir, script string) bool {
	manifest, _ := t.nodeManifest(outer)
	for _, step := range strings.Split(manifest.testScript(), "&&") {
		step = strings.TrimSpace(step)
		if step == "" {
			continue
		}
		if testsEveryMember(step) && t.isMember(outer, manifest, dir) {
			return true
		}
		runner := searchingRunner(step)
		if runner != "" && searchingRunner(script) == runner && !t.narrowsSearch(outer, manifest, runner) {
			return true
		}
	}
	return false
}

// testsEveryMember reports whether a command runs the test script of each member of a workspace.
func testsEveryMember(command string) bool {
	words := strings.Fields(command)
	hasAny := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			flag, _, _ := strings.Cut(word, "=")
			return slices.Contains(wanted, flag)
		})
	}
	choosesSome := hasAny("--filter", "-F", "--scope", "--ignore", "--include", "--exclude", "--since", "--projects")
	fansOut := hasAny("--workspaces", "-ws", "workspaces", "turbo", "lerna", "run-many") ||
		(hasAny("pnpm") && hasAny("-r", "--recursive"))
	return fansOut && !choosesSome && hasAny("test", "--target")
}

const harmlessFlags = `( --(run|ci|coverage|verbose|silent|runInBand|passWithNoTests))*`

var (
	plainRunner      = lazy.Regexp(`^(jest|vitest|node --test)( run)?` + harmlessFlags + `$`)
	narrowingSetting = lazy.Regexp(`include|exclude|root|testMatch|testRegex|Ignore|\bdir\b`)
)

// searchingRunner names the runner in a command that searches its whole folder for tests, or else returns "".
func searchingRunner(command string) string {
	match := plainRunner().FindStringSubmatch(command)
	if match == nil {
		return ""
	}
	return match[1]
}

// narrowsSearch reports whether a runner's settings may keep it out of some folders.
func (t *tree) narrowsSearch(dir string, manifest nodeManifest, runner string) bool {
	settings := string(manifest.Jest)
	for _, stem := range []string{runner, "vite"} {
		for _, extension := range []string{"js", "cjs", "mjs", "ts", "cts", "mts", "json"} {
			settings += t.text(dir, stem+".config."+extension)
		}
	}
	return narrowingSetting().MatchString(settings)
}

// isMember reports whether dir is in the workspace whose root is outer.
func (t *tree) isMember(outer string, manifest nodeManifest, dir string) bool {
	var patterns []string
	var yarn, pnpm, lerna struct{ Packages []string }
	// Each of these fails where the workspace is of another kind.
	json.Unmarshal(manifest.Workspaces, &patterns)
	json.Unmarshal(manifest.Workspaces, &yarn)
	json.Unmarshal([]byte(t.text(outer, "lerna.json")), &lerna)
	yaml.Unmarshal([]byte(t.text(outer, "pnpm-workspace.yaml")), &pnpm)

	isMember := false
	for _, pattern := range slices.Concat(patterns, yarn.Packages, lerna.Packages, pnpm.Packages) {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if excludes && strings.HasPrefix(pattern, "**/") {
			isMember = isMember && !hasWord(dir, strings.Trim(pattern, "*/"))
		} else if matchesAny([]string{pattern}, below(outer, dir)) {
			isMember = !excludes
		}
	}
	return isMember
}
