// Package toolchain makes the user's compilers and package managers work in the
// sandbox with no set-up. Their caches move to a directory of the project's own,
// so that no build can poison the user's. Their settings follow them there without
// the credentials, and what the user has downloaded is linked there, read-only.
//
// Three tables say where things are: [caches] what is moved, [stores] what has been downloaded or installed,
// and those in preferences.go and above.go the files of settings.
package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/grant"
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

	goSettings  func() map[string]string
	goPaths     func() goPaths
	gitSettings func() gitSettings

	installed     func() []string
	preferences   func() preferences
	above         func() surroundings
	projectFiles  func() []string
	cargoSettings func() cargoSettings
	mavenrc       func() mavenrc
	needsPreload  func() bool
	hiddenByTool  func() map[string][]string

	lastEnviron atomic.Pointer[environ]

	mu       sync.Mutex
	prepared map[string]bool // by cache directory
	// furnished says when each cache directory was last given the user's downloads.
	furnished map[string]time.Time
	advised   sync.Map // the paths that the model has been told of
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
		furnished: map[string]time.Time{},
	}
	t.goSettings = sync.OnceValue(t.readGoSettings)
	t.gitSettings = sync.OnceValue(t.readGitSettings)
	t.goPaths = sync.OnceValue(t.findGoPaths)
	t.installed = sync.OnceValue(t.findInstalled)
	t.preferences = sync.OnceValue(t.findPreferences)
	t.above = sync.OnceValue(t.lookAbove)
	t.projectFiles = sync.OnceValue(t.surveyProject)
	t.cargoSettings = sync.OnceValue(t.findCargoSettings)
	t.mavenrc = sync.OnceValue(t.readMavenrc)
	t.needsPreload = sync.OnceValue(t.findNeedOfPreload)
	t.hiddenByTool = sync.OnceValue(t.findHidden)
	return t
}

func (t *Toolchains) home(path string) string { return filepath.Join(t.frame.Home, path) }

func (t *Toolchains) config(path string) string {
	return filepath.Join(t.frame.Anchor("xdg-config"), path)
}

// isUsers reports whether a path exists, is not all of home, and could not have been chosen by an agent.
func (t *Toolchains) isUsers(path string) bool {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		return false
	}
	real, untrusted := t.resolve(path)
	return !untrusted && !grant.Within(t.frame.Home, real)
}

// usersOwn keeps the paths for which isUsers holds.
func (t *Toolchains) usersOwn(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !t.isUsers(path) })
}

// isUntrusted reports whether the way to a path, links and all, leads through a directory that an agent may write.
func (t *Toolchains) isUntrusted(path string) bool {
	_, untrusted := t.resolve(path)
	return untrusted
}

// resolve returns a real path, and what isUntrusted says of the way there.
func (t *Toolchains) resolve(path string) (real string, untrusted bool) {
	real = grant.Resolve(path, func(step string) (string, error) {
		untrusted = untrusted || grant.WithinAny(step, t.untrusted)
		return os.Readlink(step)
	})
	return real, untrusted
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
		t.home(".m2/repository"),
	}
	paths = append(paths, t.gitFiles()...)
	return slices.Concat(t.usersOwn(paths...), t.preferences().clean)
}

// Helper returns the program that serves Go the user's build cache, if there is such a cache.
func (t *Toolchains) Helper() string {
	if helper := gocache.Program(); helper != "" && t.isUsers(t.goCache()) {
		return helper
	}
	return ""
}
