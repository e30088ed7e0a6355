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
	var files []string // a later one overrides an earlier
	if program := t.lookPath("go"); program != "" {
		bin := filepath.Dir(grant.RealPath(program))
		root := cmp.Or(t.getenv("GOROOT"), filepath.Dir(bin))
		files = append(files, filepath.Join(root, "go.env"))
	}
	files = append(files, t.goEnvFile())

	settings := map[string]string{}
	for _, file := range t.usersOwn(files...) {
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
	first, _, _ := strings.Cut(t.goSetting("GOPATH"), string(filepath.ListSeparator))
	goPath := cmp.Or(first, t.home("go"))
	return cmp.Or(t.goSetting("GOMODCACHE"), filepath.Join(goPath, "pkg/mod"))
}

// goEnviron has Go read through to the user's module and build caches.
func (t *Toolchains) goEnviron(set map[string]string, stack grant.Stack, hasProxy bool) {
	paths := t.goPaths()
	if allows(stack, grant.Read, paths.builds) && allows(stack, grant.Exec, paths.helper) {
		set["GOCACHEPROG"] = gocache.Command(paths.builds)
	}
	if !allows(stack, grant.Read, paths.modules) {
		return
	}
	private := cmp.Or(t.goSetting("GONOPROXY"), t.goSetting("GOPRIVATE"))
	hasPrivate := private != "" && private != "none"
	proxies := withoutUser(t.goSetting("GOPROXY"))
	downloads := filepath.ToSlash(paths.modules) + "/cache/download"
	switch {
	case hasPrivate && (!hasProxy || proxies == ""):
		set["GOMODCACHE"] = paths.modules
	case proxies == "":
	case hasPrivate:
		// Fetching a private module from its source takes the user's credentials, so those come from their cache.
		// After a comma Go goes on only if a module is not found, and so tells no other proxy a private name.
		set["GONOPROXY"] = "none"
		set["GOPROXY"] = proxy.ModuleAddress(downloads, private) + "," + proxies
	case hasProxy: // read as files, the cache would also answer for @latest
		set["GOPROXY"] = proxy.ModuleAddress(downloads, "") + "|" + proxies
	default:
		set["GOPROXY"] = (&url.URL{Scheme: "file", Path: downloads}).String() + "|" + proxies
	}
}

// goPaths are the real paths of the user's caches and of the helper, each empty if there is none.
type goPaths struct{ modules, builds, helper string }

func (t *Toolchains) findGoPaths() goPaths {
	real := func(path string) string {
		if !t.isUsers(path) {
			return ""
		}
		return grant.RealPath(path)
	}
	return goPaths{modules: real(t.goModules()), builds: real(t.goCache()), helper: t.Helper()}
}
