// Package toolchain makes the user's compilers and package managers work in the
// sandbox with no set-up. Their caches move to a directory of the project's own,
// so that no build can poison the user's, and their settings follow them there
// without the credentials.
package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/policy/gocache"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// caches gives, for each variable that names a cache, its place below the project's.
var caches = [][2]string{
	{"XDG_CACHE_HOME", "cache"}, {"XDG_CONFIG_HOME", "config"}, {"XDG_STATE_HOME", "state"},
	{"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOENV", "config/go/env"},
	{"CARGO_HOME", "cargo"},
	{"npm_config_cache", "npm"}, {"npm_config_userconfig", "config/npmrc"},
	{"YARN_CACHE_FOLDER", "yarn"}, {"YARN_GLOBAL_FOLDER", "yarn-berry"}, {"pnpm_config_store_dir", "pnpm"}, {"COREPACK_HOME", "corepack"},
	{"BUN_INSTALL_CACHE_DIR", "bun"}, {"DENO_DIR", "deno"},
	{"PIP_CACHE_DIR", "pip"}, {"PIP_CONFIG_FILE", "config/pip/pip.conf"}, {"UV_CACHE_DIR", "uv"},
	{"POETRY_CACHE_DIR", "poetry"}, {"PDM_CACHE_DIR", "pdm"}, {"CONDA_PKGS_DIRS", "conda"},
	{"PRE_COMMIT_HOME", "pre-commit"}, {"PREK_HOME", "prek"},
	{"GRADLE_USER_HOME", "gradle"}, {"NUGET_PACKAGES", "nuget"}, {"DOTNET_CLI_HOME", "dotnet"},
	{"BUNDLE_USER_HOME", "bundler"}, {"GEM_SPEC_CACHE", "gem-specs"}, {"COMPOSER_CACHE_DIR", "composer"},
	{"CCACHE_DIR", "ccache"}, {"SCCACHE_DIR", "sccache"}, {"ZIG_GLOBAL_CACHE_DIR", "zig"},
}

// Toolchains are one user's, as seen from one project.
type Toolchains struct {
	frame  grant.Frame
	env    []string
	getenv func(string) string
	// untrusted are the directories that an agent may have written.
	untrusted []string

	// Registries returns the user's package registries, as host:port. The first call runs their toolchains.
	Registries func() []string
	goSettings func() map[string]string
	goPaths    func() goPaths

	mu       sync.Mutex
	prepared map[string]bool // by cache directory
}

// New looks at nothing yet. Getenv, which may be nil, also reads the variables that are withheld from env.
func New(frame grant.Frame, env []string, getenv func(string) string, writable []string) *Toolchains {
	if getenv == nil {
		getenv = frame.Getenv
	}
	t := &Toolchains{frame: frame, env: env, getenv: getenv, prepared: map[string]bool{},
		untrusted: slices.Concat(writable, frame.GitDirs, []string{frame.Project, frame.BuildCache})}
	t.Registries = sync.OnceValue(t.findRegistries)
	t.goSettings = sync.OnceValue(t.readGoSettings)
	t.goPaths = sync.OnceValue(t.findGoPaths)
	return t
}

func (t *Toolchains) home(path string) string { return filepath.Join(t.frame.Home, path) }

func (t *Toolchains) config(path string) string {
	return filepath.Join(t.frame.Anchor("xdg-config"), path)
}

// present keeps the paths that exist, and that no agent could have chosen.
func (t *Toolchains) present(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path) || t.isUntrusted(path) || grant.Within(t.frame.Home, grant.RealPath(path))
	})
}

func (t *Toolchains) isUntrusted(path string) (untrusted bool) {
	grant.Resolve(path, func(step string) (string, error) {
		untrusted = untrusted || slices.ContainsFunc(t.untrusted, func(dir string) bool { return grant.Within(step, dir) })
		return os.Readlink(step)
	})
	return untrusted
}

// Certificates lists the authorities that the user has told their programs to trust.
func (t *Toolchains) Certificates() []string {
	var paths []string
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"} {
		paths = append(paths, filepath.SplitList(t.getenv(name))...)
	}
	slices.Sort(paths)
	return t.present(slices.Compact(paths)...)
}

// GitConfigs lists git's configuration files for all of the user's repositories.
func (t *Toolchains) GitConfigs() []string {
	if file := t.getenv("GIT_CONFIG_GLOBAL"); file != "" {
		return []string{file}
	}
	return []string{t.config("git/config"), t.home(".gitconfig")}
}

// Readable lists the user's caches, and those of their settings that hold no credential.
func (t *Toolchains) Readable() []string {
	paths := []string{t.goCache(), t.goModules(), t.config("git/ignore"), t.config("git/attributes"),
		t.home(".m2/repository"), t.home(".python-version"), t.home(".nvmrc"), t.home(".editorconfig"),
		filepath.Join(t.frame.Anchor("xdg-cache"), "ms-playwright")}
	for _, config := range t.GitConfigs() {
		entries, files := gitfile.ReadConfigWithIncludes(config, t.frame.Home)
		paths = append(paths, files...)
		for _, entry := range entries {
			switch entry.Key() {
			case "core.excludesfile", "core.attributesfile", "commit.template", "init.templatedir", "http.sslcainfo":
				paths = append(paths, gitfile.Path(entry.Value, t.frame.Home, t.frame.Home))
			}
		}
	}
	// Cargo reads this in any directory above the project, and stops if it cannot.
	for _, file := range []string{t.home(".cargo/config.toml"), t.home(".cargo/config")} {
		if text := readSmall(file); !holdsCredential(text) {
			paths = append(paths, file)
		}
	}
	return t.present(paths...)
}

// Helper returns the program that serves Go the user's build cache, if there is such a cache.
func (t *Toolchains) Helper() string {
	if helper := gocache.Program(); helper != "" && len(t.present(t.goCache())) > 0 {
		return helper
	}
	return ""
}

// Environ returns the environment for a program in a world. A variable that the
// agent set itself stays as it is.
func (t *Toolchains) Environ(w *guard.World, env []string) []string {
	stack := w.Stack()
	may := func(kind grant.Kind, path string) bool {
		return path != "" && stack.Decide(grant.Request{Kind: kind, Target: path}).Verdict == grant.Allow
	}
	if may(grant.Write, t.frame.Home) {
		return env
	}
	root := t.frame.BuildCache
	if _, err := os.Stat(root); err != nil || !may(grant.Write, root) {
		root = filepath.Join(w.TempDir(), ".cache")
	}
	t.prepare(root)
	set := map[string]string{"GOBIN": "", "NPM_CONFIG_CACHE": "", "NPM_CONFIG_USERCONFIG": "", "SSH_AUTH_SOCK": "",
		"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
	for _, cache := range caches {
		set[cache[0]] = root + "/" + cache[1]
	}
	for _, name := range registryVariables {
		if value := t.getenv(name); value != "" && grant.Getenv(t.env, name) == "" {
			set[name] = withoutUser(value)
		}
	}
	set["MAVEN_OPTS"] = strings.TrimSpace(t.frame.Getenv("MAVEN_OPTS") + " -Dmaven.repo.local=" + root + "/maven")
	if repository := t.home(".m2/repository"); may(grant.Read, repository) {
		set["MAVEN_OPTS"] += " -Dmaven.repo.local.tail=" + repository
	}
	if browsers := filepath.Join(t.frame.Anchor("xdg-cache"), "ms-playwright"); may(grant.Read, browsers) {
		set["PLAYWRIGHT_BROWSERS_PATH"] = cmp.Or(t.frame.Getenv("PLAYWRIGHT_BROWSERS_PATH"), browsers)
	}
	t.goEnviron(set, may, w.HasProxy())
	t.gitEnviron(set, may)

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

func (t *Toolchains) gitEnviron(set map[string]string, may func(grant.Kind, string) bool) {
	for _, config := range t.GitConfigs() {
		if _, err := os.Stat(config); err == nil && !may(grant.Read, config) && !may(grant.Read, grant.RealPath(config)) {
			set["GIT_CONFIG_GLOBAL"] = os.DevNull // git stops at a file that it cannot read
		}
	}
	// The keys are out of reach, and so is what would ask for their passphrase.
	count, _ := strconv.Atoi(t.frame.Getenv("GIT_CONFIG_COUNT"))
	for _, key := range []string{"commit.gpgsign", "tag.gpgsign"} {
		set["GIT_CONFIG_KEY_"+strconv.Itoa(count)] = key
		set["GIT_CONFIG_VALUE_"+strconv.Itoa(count)] = "false"
		count++
	}
	set["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
}
