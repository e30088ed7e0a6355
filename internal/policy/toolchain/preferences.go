package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// configEntries are the files and directories below ~/.config in which tools for building, checking and formatting
// code keep their settings. It is a list, because nothing can tell every credential in the rest from a setting.
// Those of package managers, which often hold one, are copied without it: see [Toolchains.settings].
const configEntries = `
	ruff black flake8 pycodestyle pydocstyle pylintrc pylint mypy isort.cfg yapf ty pyrefly tox virtualenv matplotlib
	pre-commit prek husky lefthook yamllint shellcheckrc markdownlint codespell typos vale hadolint.yaml sqlfluff taplo
	dprint stylua luacheck biome eslint prettier stylelint
	golangci-lint staticcheck revive.toml rustfmt clippy nextest bacon rubocop standard rspec irb gem/gemrc
	clangd clang-format clang-tidy cmake-format gdb meson ktlint checkstyle
	fontconfig ripgrep fd just/justfile direnv/direnvrc mise/conf.d mise/settings.toml conda/.condarc conda/condarc
`

// settingsVariables name a file of settings, or a list of them.
const settingsVariables = `
	RIPGREP_CONFIG_PATH PYLINTRC PYTHONSTARTUP UV_CONFIG_FILE PIP_CONSTRAINT UV_CONSTRAINT TOX_USER_CONFIG_FILE
	MATPLOTLIBRC YAMLLINT_CONFIG_FILE ESLINT_CONFIG_PATH BROWSERSLIST_CONFIG BIOME_CONFIG_PATH GOWORK GEMRC CONDARC
	CMAKE_TOOLCHAIN_FILE CONFIG_SITE CCACHE_CONFIGPATH OPENSSL_CONF MISE_GLOBAL_CONFIG_FILE ASDF_CONFIG_FILE
`

// conanSettings are the patterns of the settings in Conan's home.
const conanSettings = "profiles/** global.conf remotes.json settings.yml settings_user.yml"

// These bound the reading of settings, which comes before the first request.
const (
	maxSettingsInDir = 64
	maxSettingsSize  = 1 << 20
)

// preferences are the user's files of settings.
type preferences struct {
	clean []string // programs may read these
	// withheld hold a credential.
	withheld []string
	// standIns gives the place below the cache of those that a tool looks for in a directory that is moved.
	standIns map[string]string
}

func (t *Toolchains) findPreferences() preferences {
	found := preferences{standIns: map[string]string{}}
	files := slices.Clone(t.above().files)
	addStandIns := func(dir, place string, paths []string) {
		for _, path := range t.usersOwn(paths...) {
			files = append(files, path)
			found.standIns[path] = place + strings.TrimPrefix(path, dir)
		}
	}

	present := namesIn(t.config(""))
	for name := range strings.FieldsSeq(configEntries) {
		if first, _, _ := strings.Cut(name, "/"); slices.Contains(present, first) {
			addStandIns(t.config(""), "config", fileOrFilesIn(t.config(name)))
		}
	}
	conan := filepath.Clean(cmp.Or(t.frame.Getenv("CONAN_HOME"), t.home(".conan2")))
	addStandIns(conan, "conan", matching(conan, conanSettings))
	for name := range strings.FieldsSeq(settingsVariables) {
		files = append(files, t.usersOwn(filepath.SplitList(t.frame.Getenv(name))...)...)
	}

	for _, file := range files {
		info, err := os.Stat(file)
		switch {
		case err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsSize:
		case holdsSecret(readSmall(file)):
			found.withheld = append(found.withheld, file)
		default:
			found.clean = append(found.clean, file)
		}
	}
	return found
}

func fileOrFilesIn(path string) []string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filesIn(path, maxSettingsInDir)
	}
	return []string{path}
}

// preferenceEntries returns links to the user's settings, and to their other directories that the grant names outright.
func (t *Toolchains) preferenceEntries(stack grant.Stack) (entries []entry) {
	found := t.preferences()
	for _, file := range slices.Concat(found.clean, found.withheld) {
		if place := found.standIns[file]; place != "" && allows(stack, grant.Read, grant.RealPath(file)) {
			entries = append(entries, entry{name: place, target: grant.RealPath(file)})
		}
	}

	granted := stack.Paths()
	for _, place := range []string{"config", "cache", "state"} {
		dir := t.frame.Anchor("xdg-" + place)
		for _, name := range namesIn(dir) {
			path := filepath.Join(dir, name)
			real := grant.RealPath(path)
			if slices.Contains(granted, real) && allows(stack, grant.Read, real) && !t.hasStandIn(path) {
				entries = append(entries, entry{name: place + "/" + name, target: real})
			}
		}
	}
	return entries
}

// hasStandIn reports whether an entry of one of the XDG directories is one that the tables see to.
func (t *Toolchains) hasStandIn(path string) bool {
	isBelow := func(other string) bool { return grant.Within(other, path) }
	for _, sources := range t.settings() {
		if slices.ContainsFunc(sources, isBelow) {
			return true
		}
	}
	own := []string{t.goCache(), t.config("git"), t.frame.BuildCache}
	own = slices.AppendSeq(own, maps.Keys(t.preferences().standIns))
	return slices.ContainsFunc(own, isBelow) || slices.ContainsFunc(t.installed(), isBelow)
}
