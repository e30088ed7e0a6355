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
	"BUN_INSTALL_CACHE_DIR": "bun",
	"DENO_DIR":              "deno",
	"PIP_CACHE_DIR":         "pip",
	"PIP_CONFIG_FILE":       "config/pip/pip.conf",
	"UV_CACHE_DIR":          "uv",
	"UV_TOOL_BIN_DIR":       "bin",
	"POETRY_CACHE_DIR":      "poetry",
	"PDM_CACHE_DIR":         "pdm",
	"HATCH_CACHE_DIR":       "hatch-cache",
	"CONDA_PKGS_DIRS":       "conda",
	"GRADLE_USER_HOME":      "gradle",
	"NUGET_PACKAGES":        "nuget",
	"DOTNET_CLI_HOME":       "dotnet",
	"BUNDLE_USER_HOME":      "bundler",
	"GEM_SPEC_CACHE":        "gem-specs",
	"COMPOSER_CACHE_DIR":    "composer",
	"CCACHE_DIR":            "ccache",
	"CCACHE_TEMPDIR":        "ccache/tmp",
	"SCCACHE_DIR":           "sccache",
	"ZIG_GLOBAL_CACHE_DIR":  "zig",
}

// outputVariables name directories that tools write. Each is moved if the user has set it to one outside the grant.
var outputVariables = []string{
	"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "GOTMPDIR", "GOLANGCI_LINT_CACHE",
	"STATICCHECK_CACHE", "PYTHONPYCACHEPREFIX", "RUFF_CACHE_DIR", "MYPY_CACHE_DIR", "BLACK_CACHE_DIR", "PYLINTHOME",
	"PIPENV_CACHE_DIR", "NUMBA_CACHE_DIR", "NODE_COMPILE_CACHE", "TMP", "TEMP",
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
	t.prepare(root, stack)

	granted := t.sharedCacheEnviron(root, stack)
	t.outputEnviron(granted, root, stack)
	granted["XDG_RUNTIME_DIR"] = w.TempDir() // without one, locks and sockets go to /tmp
	t.javaTempEnviron(granted, w)
	t.cargoEnviron(granted, stack)
	t.goEnviron(granted, stack, w.HasProxy())
	t.gitEnviron(granted, root, stack)

	last := t.lastEnviron.Load()
	if last == nil || last.root != root || !maps.Equal(last.granted, granted) || !slices.Equal(last.given, env) {
		set := t.cacheEnviron(root)
		maps.Copy(set, granted)
		last = &environ{given: slices.Clone(env), root: root, granted: granted, made: t.override(env, set)}
		t.lastEnviron.Store(last)
	}
	return t.withPreload(slices.Clone(last.made), root)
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
		// Chromium cannot make a sandbox of its own inside this one.
		"PUPPETEER_DANGEROUS_NO_SANDBOX": "true",
		"ELECTRON_DISABLE_SANDBOX":       "1",
	}
	for name, place := range caches {
		set[name] = root + "/" + place
	}
	t.storeEnviron(set, root)
	t.gemEnviron(set, root)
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
	options := t.frame.Getenv("MAVEN_OPTS")
	if rc := t.mavenrc(); rc.isSkipped {
		set["MAVEN_SKIP_RC"] = "1"
		options = cmp.Or(rc.options, options)
	}
	set["MAVEN_OPTS"] = strings.TrimSpace(options + " -Dmaven.repo.local=" + root + "/maven")
	set["MAVEN_OPTS"] += " -Duser.home=" + root + "/" + mavenHome
	if repository := t.home(".m2/repository"); allows(stack, grant.Read, repository) {
		set["MAVEN_OPTS"] += " -Dmaven.repo.local.tail=" + repository
	}
	gradle := filepath.Join(cmp.Or(t.frame.Getenv("GRADLE_USER_HOME"), t.home(".gradle")), "caches")
	if t.frame.Getenv("GRADLE_RO_DEP_CACHE") == "" && allows(stack, grant.Read, gradle+"/modules-2") {
		set["GRADLE_RO_DEP_CACHE"] = gradle
	}
	return set
}

// outputPlace is where the directory of one of [outputVariables] is moved to, below the cache.
func outputPlace(variable string) string { return "output/" + strings.ToLower(variable) }

// outputEnviron moves the [outputVariables] that lead where programs may not write.
func (t *Toolchains) outputEnviron(set map[string]string, root string, stack grant.Stack) {
	for _, name := range outputVariables {
		if dir := t.frame.Getenv(name); filepath.IsAbs(dir) && !allows(stack, grant.Write, filepath.Clean(dir)) {
			set[name] = root + "/" + outputPlace(name)
		}
	}
}

// javaTempEnviron gives Java the scratch directory, where there is no private /tmp. It ignores TMPDIR, and no other
// variable reaches the JVMs that a build starts, though each then says on stderr that it has picked this one up.
func (t *Toolchains) javaTempEnviron(set map[string]string, w *guard.World) {
	const variable = "JAVA_TOOL_OPTIONS"
	if level, _ := w.Sandbox().Level(); !level.Mounts && !allows(w.Stack(), grant.Write, "/tmp") {
		set[variable] = strings.TrimSpace(t.frame.Getenv(variable) + ` "-Djava.io.tmpdir=` + w.TempDir() + `"`)
	}
}

// gemEnviron has gems installed in the cache, and found wherever the user's are too.
func (t *Toolchains) gemEnviron(set map[string]string, root string) {
	home := t.frame.Getenv("GEM_HOME")
	if home != "" && set["GEM_HOME"] == "" {
		return // it is in the project
	}
	set["GEM_HOME"] = root + "/gems"
	if home != "" {
		// An empty entry at the end stands for the default directories.
		set["GEM_PATH"] = home + string(filepath.ListSeparator) + t.frame.Getenv("GEM_PATH")
	}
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
