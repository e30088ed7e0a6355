package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// caches gives, for each variable that names a cache, its place below the project's.
var caches = map[string]string{
	"XDG_CACHE_HOME":        "cache",
	"XDG_CONFIG_HOME":       "config",
	"XDG_STATE_HOME":        "state",
	"GOCACHE":               "go-build",
	"GOPATH":                "go",
	"GOMODCACHE":            "go/pkg/mod",
	"GOENV":                 "config/go/env",
	"CARGO_HOME":            "cargo",
	"npm_config_cache":      "npm",
	"npm_config_userconfig": "config/npmrc",
	"YARN_CACHE_FOLDER":     "yarn",
	"YARN_GLOBAL_FOLDER":    "yarn-berry",
	"pnpm_config_store_dir": "pnpm",
	"COREPACK_HOME":         "corepack",
	"BUN_INSTALL_CACHE_DIR": "bun",
	"DENO_DIR":              "deno",
	"PIP_CACHE_DIR":         "pip",
	"PIP_CONFIG_FILE":       "config/pip/pip.conf",
	"UV_CACHE_DIR":          "uv",
	"POETRY_CACHE_DIR":      "poetry",
	"PDM_CACHE_DIR":         "pdm",
	"CONDA_PKGS_DIRS":       "conda",
	"PRE_COMMIT_HOME":       "pre-commit",
	"PREK_HOME":             "prek",
	"GRADLE_USER_HOME":      "gradle",
	"NUGET_PACKAGES":        "nuget",
	"DOTNET_CLI_HOME":       "dotnet",
	"BUNDLE_USER_HOME":      "bundler",
	"GEM_SPEC_CACHE":        "gem-specs",
	"COMPOSER_CACHE_DIR":    "composer",
	"CCACHE_DIR":            "ccache",
	"SCCACHE_DIR":           "sccache",
	"ZIG_GLOBAL_CACHE_DIR":  "zig",
}

// Environ returns the environment for a program in a world. A variable that the
// agent set itself stays as it is.
func (t *Toolchains) Environ(w *guard.World, env []string) []string {
	stack := w.Stack()
	if allows(stack, grant.Write, t.frame.Home) {
		return env // the user's own caches will do
	}
	root := t.frame.BuildCache
	if _, err := os.Stat(root); err != nil || !allows(stack, grant.Write, root) {
		root = filepath.Join(w.TempDir(), ".cache")
	}
	t.prepare(root)

	granted := t.sharedCacheEnviron(root, stack)
	t.goEnviron(granted, stack, w.HasProxy())
	t.gitEnviron(granted, stack)

	last := t.lastEnviron.Load()
	if last == nil || last.root != root || !maps.Equal(last.granted, granted) || !slices.Equal(last.given, env) {
		set := t.cacheEnviron(root)
		maps.Copy(set, granted)
		last = &environ{given: slices.Clone(env), root: root, granted: granted, made: t.override(env, set)}
		t.lastEnviron.Store(last)
	}
	return slices.Clone(last.made)
}

// An environ is an environment and all that it was made from. Most programs get the same one as the last.
type environ struct {
	given   []string
	root    string
	granted map[string]string // the variables that depend on the grant
	made    []string
}

// allows reports whether there is a path, and a grant allows an effect on it without a question.
func allows(stack grant.Stack, kind grant.Kind, path string) bool {
	return path != "" && stack.Verdict(kind, path) == grant.Allow
}

// cacheEnviron returns the variables that move the caches to root. An empty value unsets its variable.
func (t *Toolchains) cacheEnviron(root string) map[string]string {
	set := map[string]string{
		"GOBIN":                         "",
		"NPM_CONFIG_CACHE":              "",
		"NPM_CONFIG_USERCONFIG":         "",
		"SSH_AUTH_SOCK":                 "",
		"npm_config_update_notifier":    "false",
		"PIP_DISABLE_PIP_VERSION_CHECK": "1",
	}
	for name, place := range caches {
		set[name] = root + "/" + place
	}
	for _, name := range registryVariables {
		value := t.getenv(name)
		if wasWithheld := value != "" && grant.Getenv(t.env, name) == ""; wasWithheld {
			set[name] = withoutUser(value)
		}
	}
	return set
}

// sharedCacheEnviron returns the variables that lead to the user's own caches, where the grant lets those be read.
func (t *Toolchains) sharedCacheEnviron(root string, stack grant.Stack) map[string]string {
	set := map[string]string{}
	set["MAVEN_OPTS"] = strings.TrimSpace(t.frame.Getenv("MAVEN_OPTS") + " -Dmaven.repo.local=" + root + "/maven")
	if repository := t.home(".m2/repository"); allows(stack, grant.Read, repository) {
		set["MAVEN_OPTS"] += " -Dmaven.repo.local.tail=" + repository
	}
	if browsers := t.browsers(); allows(stack, grant.Read, browsers) {
		set["PLAYWRIGHT_BROWSERS_PATH"] = cmp.Or(t.frame.Getenv("PLAYWRIGHT_BROWSERS_PATH"), browsers)
	}
	return set
}

// override returns env with the variables in set, but for those that the agent has changed. It uses up set.
func (t *Toolchains) override(env []string, set map[string]string) []string {
	out := make([]string, 0, len(env)+len(set))
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if _, replaced := set[name]; !replaced || value != grant.Getenv(t.env, name) {
			out = append(out, pair)
			delete(set, name)
		}
	}
	kept := len(out)
	for name, value := range set {
		if value != "" {
			out = append(out, name+"="+value)
		}
	}
	slices.Sort(out[kept:])
	return out
}
