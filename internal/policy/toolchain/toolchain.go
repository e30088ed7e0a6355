// Package toolchain makes the user's compilers and package managers work in the
// sandbox with no set-up. Their caches move to a directory of the project's own,
// so that no build can poison the user's, and their settings follow them there
// without the credentials.
package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/policy/gocache"
)

// certificateVariables name the files and directories of the authorities that programs trust.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE",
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

	lastEnviron atomic.Pointer[environ]

	mu       sync.Mutex
	prepared map[string]bool // by cache directory
}

// New returns the toolchains of the user whose environment is env. It looks at nothing yet.
// Getenv, which may be nil, also reads the variables that are withheld from env.
// Writable lists the directories, besides the project's, that an agent may write.
func New(frame grant.Frame, env []string, getenv func(string) string, writable []string) *Toolchains {
	if getenv == nil {
		getenv = frame.Getenv
	}
	t := &Toolchains{
		frame:     frame,
		env:       env,
		getenv:    getenv,
		untrusted: slices.Concat(writable, frame.GitDirs, []string{frame.Project, frame.BuildCache}),
		prepared:  map[string]bool{},
	}
	t.Registries = sync.OnceValue(t.findRegistries)
	t.goSettings = sync.OnceValue(t.readGoSettings)
	t.goPaths = sync.OnceValue(t.findGoPaths)
	return t
}

func (t *Toolchains) home(path string) string { return filepath.Join(t.frame.Home, path) }

func (t *Toolchains) config(path string) string {
	return filepath.Join(t.frame.Anchor("xdg-config"), path)
}

// browsers is where Playwright keeps the browsers that the user has downloaded.
func (t *Toolchains) browsers() string {
	return filepath.Join(t.frame.Anchor("xdg-cache"), "ms-playwright")
}

// isUsers reports whether a path exists, is not all of home, and could not have been chosen by an agent.
func (t *Toolchains) isUsers(path string) bool {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		return false
	}
	return !t.isUntrusted(path) && !grant.Within(t.frame.Home, grant.RealPath(path))
}

// usersOwn keeps the paths for which isUsers holds.
func (t *Toolchains) usersOwn(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !t.isUsers(path) })
}

// isUntrusted reports whether the way to a path, links and all, leads through a directory that an agent may write.
func (t *Toolchains) isUntrusted(path string) bool {
	untrusted := false
	grant.Resolve(path, func(step string) (string, error) {
		untrusted = untrusted || grant.WithinAny(step, t.untrusted)
		return os.Readlink(step)
	})
	return untrusted
}

// Certificates lists the authorities that the user has told their programs to trust.
func (t *Toolchains) Certificates() []string {
	var paths []string
	for _, name := range certificateVariables {
		paths = append(paths, filepath.SplitList(t.getenv(name))...)
	}
	slices.Sort(paths)
	return t.usersOwn(slices.Compact(paths)...)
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
	paths := []string{
		t.goCache(), t.goModules(), t.config("git/ignore"), t.config("git/attributes"),
		t.home(".m2/repository"), t.home(".python-version"), t.home(".nvmrc"), t.home(".editorconfig"), t.browsers(),
	}
	paths = append(paths, t.gitFiles()...)
	// Cargo reads this in any directory above the project, and stops if it cannot.
	for _, file := range []string{t.home(".cargo/config.toml"), t.home(".cargo/config")} {
		if !holdsCredential(readSmall(file)) {
			paths = append(paths, file)
		}
	}
	return t.usersOwn(paths...)
}

// gitFiles lists the user's git configuration, and the files that it tells git to read.
func (t *Toolchains) gitFiles() []string {
	var paths []string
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
	return paths
}

// Helper returns the program that serves Go the user's build cache, if there is such a cache.
func (t *Toolchains) Helper() string {
	if helper := gocache.Program(); helper != "" && t.isUsers(t.goCache()) {
		return helper
	}
	return ""
}
