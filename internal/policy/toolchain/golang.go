package toolchain

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy/gocache"
	"github.com/exarch-go/exarch/internal/proxy"
)

func (t *Toolchains) goEnvFile() string { return cmp.Or(t.getenv("GOENV"), t.config("go/env")) }

// readGoSettings reads the files behind `go env`, which would take too long to run.
func (t *Toolchains) readGoSettings() map[string]string {
	files := []string{t.goEnvFile()}
	if program := t.lookPath("go"); program != "" {
		root := cmp.Or(t.getenv("GOROOT"), filepath.Dir(filepath.Dir(grant.RealPath(program))))
		files = []string{filepath.Join(root, "go.env"), t.goEnvFile()}
	}
	settings := map[string]string{}
	for _, file := range files {
		for line := range strings.Lines(readSmall(file)) {
			if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
				settings[name] = value
			}
		}
	}
	return settings
}

func (t *Toolchains) goSetting(name string) string {
	return cmp.Or(t.getenv(name), t.goSettings()[name])
}

func (t *Toolchains) goCache() string {
	return cmp.Or(t.goSetting("GOCACHE"), filepath.Join(t.frame.Anchor("xdg-cache"), "go-build"))
}

func (t *Toolchains) goModules() string {
	path, _, _ := strings.Cut(t.goSetting("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(t.goSetting("GOMODCACHE"), filepath.Join(cmp.Or(path, t.home("go")), "pkg/mod"))
}

// goEnviron has Go read through to the user's module and build caches.
func (t *Toolchains) goEnviron(set map[string]string, may func(grant.Kind, string) bool, hasProxy bool) {
	paths := t.goPaths()
	modules := paths.modules
	builds := paths.builds
	helper := paths.helper
	switch proxies := t.goSetting("GOPROXY"); {
	case !may(grant.Read, modules):
	case t.goSetting("GOPRIVATE") != "" || t.goSetting("GONOPROXY") != "":
		// Private modules pass by any proxy, and fetching them takes the user's credentials.
		set["GOMODCACHE"] = modules
	case proxies != "":
		local := url.URL{Scheme: "file", Path: filepath.ToSlash(modules) + "/cache/download"}
		if hasProxy {
			// Read as files, the cache would also answer for @latest.
			local.Scheme = "http"
			local.Host = proxy.ModuleHost
		}
		set["GOPROXY"] = local.String() + "|" + withoutUser(proxies)
	}
	if may(grant.Read, builds) && may(grant.Exec, helper) {
		set["GOCACHEPROG"] = gocache.Command(builds)
	}
}

// goPaths are the real paths of the user's caches and of the helper, each empty if there is none.
type goPaths struct{ modules, builds, helper string }

func (t *Toolchains) findGoPaths() goPaths {
	real := func(path string) string {
		if len(t.present(path)) == 0 {
			return ""
		}
		return grant.RealPath(path)
	}
	return goPaths{real(t.goModules()), real(t.goCache()), t.Helper()}
}
