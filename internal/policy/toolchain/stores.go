package toolchain

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
)

// A store is a directory in which a tool keeps what it has downloaded or installed for the user. Programs may read and
// run what is in it. The tool itself gets a stand-in in the project's cache, with a link to each thing in the store,
// so that it finds all that the user has, and can add more without touching theirs.
//
// Lists are separated by spaces. A pattern is a glob below the store, and one that ends in /** means every file there.
type store struct {
	variable string // names the user's
	// defaults count if the variable is not set. ~ is home, and DATA, CACHE, STATE and CONFIG the XDG directories.
	defaults string
	place    string // of the stand-in, below the project's cache; without one, the tool uses the store read-only
	// moved says that the variable leads to the stand-in. Otherwise one of [caches] does.
	moved bool
	// parts, if any, are the patterns of all that may be read, because something private may lie beside them.
	parts  string
	linked string // patterns
	copied string // patterns of the small files that the tool must be able to write
	// manifests, if any, are the files of a project that uses the tool. The store is too large to link for others.
	manifests string
	// environments is the pattern of the virtual environments in it. See environments.go.
	environments string
}

// conanFiles are what Conan writes in its home when it first runs, and then insists on.
const conanFiles = "version.txt extensions/plugins/profile.py extensions/plugins/compatibility/*.py"

var stores = []store{
	// Git's hooks. Beside their environments lie patches with the uncommitted work of other projects.
	{
		variable: "PRE_COMMIT_HOME", defaults: "CACHE/pre-commit", place: "pre-commit", moved: true,
		parts: "repo* db.db", copied: "db.db",
	},
	{
		variable: "PREK_HOME", defaults: "CACHE/prek ~/.prek", place: "prek", moved: true,
		parts: "repos hooks tools", linked: "repos/* hooks/* tools/*/*",
	},

	// Browsers
	{
		variable: "PLAYWRIGHT_BROWSERS_PATH", defaults: "CACHE/ms-playwright ~/Library/Caches/ms-playwright",
		place: "playwright", moved: true, parts: "*-[0-9]*", linked: "*-[0-9]*", // the rest are profiles, with cookies
	},
	{defaults: "CACHE/ms-playwright-go", place: "cache/ms-playwright-go", linked: "*"},
	{variable: "PUPPETEER_CACHE_DIR", defaults: "~/.cache/puppeteer"},
	{
		variable: "CYPRESS_CACHE_FOLDER", defaults: "CACHE/Cypress ~/Library/Caches/Cypress",
		place: "cache/Cypress", linked: "*/Cypress */Cypress.app", copied: "*/binary_state.json",
	},
	{
		variable: "SE_CACHE_PATH", defaults: "~/.cache/selenium", place: "selenium", moved: true,
		linked: "*/*/*", copied: "se-metadata.json",
	},
	{defaults: "~/.fonts DATA/fonts"}, // a screenshot differs without them

	// Python
	{
		variable: "POETRY_VIRTUALENVS_PATH", place: "poetry/virtualenvs",
		defaults:     "$POETRY_CACHE_DIR/virtualenvs CACHE/pypoetry/virtualenvs ~/Library/Caches/pypoetry/virtualenvs",
		environments: "*", copied: "envs.toml",
	},
	{
		variable: "HATCH_DATA_DIR", defaults: "DATA/hatch", place: "hatch", moved: true,
		parts: "env pythons", environments: "env/virtual/*/*/*", linked: "pythons/*",
	},
	{variable: "WORKON_HOME", defaults: "DATA/virtualenvs", place: "virtualenvs", moved: true, environments: "*"},
	{
		variable: "HF_HUB_CACHE", defaults: "$HF_HOME/hub CACHE/huggingface/hub", place: "cache/huggingface/hub",
		linked: "*--*/snapshots/* *--*/blobs/*", copied: "*--*/refs/*",
	},
	{variable: "TORCH_HOME", defaults: "CACHE/torch", place: "cache/torch", parts: "hub", linked: "hub/checkpoints/*"},
	{variable: "UV_TOOL_DIR", defaults: "DATA/uv/tools", place: "uv-tools", moved: true, linked: "[^.]*"},
	{variable: "NLTK_DATA", defaults: "~/nltk_data"},
	{defaults: "CACHE/pyright-python", place: "cache/pyright-python", linked: "*"},

	// Node
	{
		variable: "COREPACK_HOME", defaults: "CACHE/node/corepack", place: "corepack", moved: true,
		linked: "v1/*/*", copied: "lastKnownGood.json",
	},
	{
		variable: "YARN_GLOBAL_FOLDER", defaults: "~/.yarn/berry DATA/yarn/berry", place: "yarn-berry",
		parts: "cache", linked: "cache/*.zip", manifests: ".pnp.cjs",
	},
	{defaults: "CACHE/node-gyp", place: "cache/node-gyp", linked: "*"},
	{variable: "ELECTRON_CACHE", defaults: "CACHE/electron", place: "cache/electron", linked: "*"},
	{defaults: "CACHE/prisma", place: "cache/prisma", linked: "*/*"},

	// Go's are in golang.go and gotools.go, and Rust's crates in cargo.go.
	{
		variable: "CARGO_HOME", defaults: "~/.cargo", place: "cargo", manifests: "Cargo.toml",
		parts:  "registry git/checkouts git/db/*/objects git/db/*/refs git/db/*/HEAD git/db/*/packed-refs",
		linked: "git/checkouts/*/* git/db/*/objects/**",
		copied: "registry/index/*/config.json git/db/*/HEAD git/db/*/packed-refs git/db/*/refs/**",
	},

	// Java. The wrappers take a lock beside each distribution.
	{
		variable: "GRADLE_USER_HOME", defaults: "~/.gradle", place: "gradle",
		parts:  "wrapper/dists jdks caches/modules-2",
		linked: "wrapper/dists/*/*/gradle-*[0-9] wrapper/dists/*/*/*.ok jdks/*[^k]", // but for *.lock
	},
	{
		variable: "MAVEN_USER_HOME", defaults: "~/.m2", place: "m2", moved: true,
		parts: "wrapper/dists", linked: "wrapper/dists/*/*",
	},
	{
		variable: "COURSIER_CACHE", defaults: "CACHE/coursier/v1", place: "cache/coursier/v1",
		linked: "https/**", manifests: "build.sbt build.mill build.sc",
	},

	// Ruby finds the user's other gems through GEM_PATH.
	{
		variable: "GEM_HOME", place: "gems", parts: "bundler/gems",
		defaults: "~/.gem/ruby/* DATA/gem/ruby/* ~/.rbenv/versions/*/lib/ruby/gems/* ~/.rvm/gems/* /var/lib/gems/* " +
			"~/.asdf/installs/ruby/*/lib/ruby/gems/* DATA/mise/installs/ruby/*/lib/ruby/gems/*",
		linked: "bundler/gems/*-* bundler/gems/extensions/*/*/*",
	},

	// C and C++. Conan's logins are in a file of their own.
	{
		variable: "CONAN_HOME", defaults: "~/.conan2", place: "conan", moved: true,
		manifests: "conanfile.txt conanfile.py", parts: "p " + conanFiles,
		linked: "p/??*/*/* p/b/*/p/*", copied: "p/cache.sqlite3 " + conanFiles,
	},
	{
		variable: "VCPKG_DEFAULT_BINARY_CACHE", defaults: "CACHE/vcpkg/archives", place: "cache/vcpkg/archives",
		linked: "*/*.zip", manifests: "vcpkg.json",
	},
	{variable: "CPM_SOURCE_CACHE", place: "cpm", linked: "*/*[0-9a-f] cpm/*"},
	{variable: "BAZELISK_HOME", defaults: "CACHE/bazelisk", place: "cache/bazelisk", linked: "downloads/**"},

	// Mise refuses a project's settings unless the user has trusted them.
	{defaults: "STATE/mise/trusted-configs", place: "state/mise/trusted-configs", copied: "*.hash", linked: "*"},
}

// rootsOf returns the user's directories of a store.
func (t *Toolchains) rootsOf(s store) []string {
	if value := t.frame.Getenv(s.variable); value != "" {
		return t.narrowOnes(filepath.SplitList(value), s.parts != "")
	}
	var roots []string
	for pattern := range strings.FieldsSeq(s.defaults) {
		roots = append(roots, t.frame.Expand(pattern)...)
	}
	return t.narrowOnes(roots, s.parts != "")
}

// narrowOnes keeps the user's own directories. One that is taken whole must hold neither the project nor their data.
func (t *Toolchains) narrowOnes(dirs []string, takenInParts bool) []string {
	return slices.DeleteFunc(t.usersOwn(dirs...), func(dir string) bool {
		return !takenInParts && t.frame.HoldsTooMuch(grant.RealPath(dir))
	})
}

// Installed lists what the user's tools have downloaded or installed, which programs may run.
func (t *Toolchains) Installed() []string { return slices.Clone(t.installed()) }

func (t *Toolchains) findInstalled() []string {
	var paths []string
	for _, s := range stores {
		for _, root := range t.rootsOf(s) {
			if s.parts == "" {
				paths = append(paths, root)
			}
			paths = append(paths, t.usersOwn(matching(root, s.parts)...)...)
		}
	}
	return slices.Concat(paths, t.gitHooks(), t.hookEnvironments(), t.above().packages)
}

// matching returns the paths below a directory that a list of patterns names.
func matching(dir, patterns string) []string {
	var paths []string
	for pattern := range strings.FieldsSeq(patterns) {
		pattern, wantsFiles := strings.CutSuffix(pattern, "/**")
		for _, path := range state.Glob(dir, pattern) {
			if wantsFiles {
				paths = append(paths, filesIn(path, maxLinkedFiles)...)
			} else {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// maxLinkedFiles bounds the files that one pattern brings into a stand-in. The tool downloads the rest again.
const maxLinkedFiles = 20_000

// filesIn lists the files in a tree, up to a limit on the entries that it looks at. The tree itself may be a link.
func filesIn(dir string, limit int) (files []string) {
	filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		limit--
		switch {
		case limit < 0:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, path)
		}
		return nil
	})
	return files
}

// storeEntries returns what the stand-ins hold of the stores that a grant lets be read.
func (t *Toolchains) storeEntries(cache string, stack grant.Stack) []entry {
	var entries []entry
	for _, s := range stores {
		if s.place == "" || (s.manifests != "" && len(t.manifests(s.manifests)) == 0) {
			continue
		}
		for _, root := range t.rootsOf(s) {
			shared := sharing{from: grant.RealPath(root), to: s.place, stack: stack}
			entries = append(entries, shared.copies(t.usersOwn(matching(shared.from, s.copied)...))...)
			entries = append(entries, shared.links(matching(shared.from, s.linked))...)
			entries = append(entries, t.environmentEntries(cache, shared, matching(shared.from, s.environments))...)
		}
	}
	return entries
}

// storeEnviron adds the variables that lead to the stand-ins. One that the user has pointed into the project stays.
func (t *Toolchains) storeEnviron(set map[string]string, cache string) {
	for _, s := range stores {
		value := t.frame.Getenv(s.variable)
		isSet := value != ""
		staysInProject := isSet && (!filepath.IsAbs(value) || grant.Within(grant.RealPath(value), t.frame.Project))
		if s.place != "" && (s.moved || isSet) && !staysInProject {
			set[s.variable] = cache + "/" + s.place
		}
	}
}
