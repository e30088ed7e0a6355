package toolchain

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
)

// registryVariables name registries, and may have been withheld for a password in the URL.
var registryVariables = []string{"GOPROXY", "npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}

// pipDefaults prints where pip goes when nothing tells it otherwise.
const pipDefaults = `from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`

// findRegistries asks each toolchain. They run outside the project, so that no file in it can add a host.
func (t *Toolchains) findRegistries() []string {
	sources := []func() string{
		t.goRegistries, t.pipRegistries, t.cargoRegistries,
		func() string { return valuesOf(t.ask("npm", "config", "ls", "-l", "--no-update-notifier"), "registry") },
		func() string { return valuesOf(readSmall(t.config("uv/uv.toml")), "url") },
	}
	texts := make([]string, len(sources))
	var group sync.WaitGroup
	for i, source := range sources {
		group.Go(func() { texts[i] = source() })
	}
	group.Wait()
	for _, name := range registryVariables {
		texts = append(texts, t.getenv(name))
	}
	var hosts []string
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(strings.Join(texts, " "), `\n`, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"'", r) }) {
		start := strings.Index(word, "http") // after sparse+ or name=
		u, err := url.Parse(word[max(start, 0):])
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			continue
		}
		port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		if host, err := grant.Destination(net.JoinHostPort(u.Hostname(), port)); err == nil {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// valuesOf returns the values of the settings whose names end in one of the suffixes.
func valuesOf(text string, suffixes ...string) string {
	var values []string
	for line := range strings.Lines(text) {
		name, value := setting(line)
		comment := strings.HasPrefix(strings.TrimSpace(line), ";") || strings.HasPrefix(strings.TrimSpace(line), "#")
		if !comment && slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

func (t *Toolchains) goRegistries() string {
	proxies, sums, _ := strings.Cut(t.ask("go", "env", "GOPROXY", "GOSUMDB"), "\n")
	// The checksum database is NAME, NAME+KEY, or NAME+KEY URL.
	if fields := strings.Fields(sums); len(fields) == 1 && fields[0] != "off" {
		name, _, _ := strings.Cut(fields[0], "+")
		sums = "https://" + name
	}
	return proxies + " " + sums
}

func (t *Toolchains) pipRegistries() string {
	config := t.ask("python3", "-I", "-m", "pip", "config", "list")
	named := valuesOf(config, "index-url", "find-links")
	if valuesOf(config, ".index-url") != "" {
		return named
	}
	return named + " " + t.ask("python3", "-I", "-c", pipDefaults)
}

// cargoRegistries reads Cargo's settings, and its record of the registries that it has used.
func (t *Toolchains) cargoRegistries() string {
	var urls []string
	for _, file := range t.present(t.settings()["cargo/config.toml"]...) {
		urls = append(urls, valuesOf(readSmall(file), "registry", "index"))
	}
	for _, pair := range t.env {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX") {
			urls = append(urls, value)
		}
	}
	used, _ := filepath.Glob(filepath.Join(t.cargoHome(), "registry/index/*/config.json"))
	for _, file := range t.present(used...) {
		var config struct{ DL string }
		json.Unmarshal([]byte(readSmall(file)), &config)
		downloads, _, _ := strings.Cut(config.DL, "{")
		urls = append(urls, downloads)
		// The directory of a sparse index is named HOST-HASH.
		dir := filepath.Dir(file)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil && strings.HasPrefix(downloads, "https:") {
			name := filepath.Base(dir)
			urls = append(urls, "https://"+name[:max(strings.LastIndex(name, "-"), 0)])
		}
	}
	return strings.Join(urls, " ")
}

// searchPath is the user's PATH without what an agent could have put there.
func (t *Toolchains) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(t.getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) || t.isUntrusted(dir) })
}

func (t *Toolchains) lookPath(name string) string {
	for _, dir := range filepath.SplitList(t.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && !t.isUntrusted(path) {
			return path
		}
	}
	return ""
}

// ask returns what one of the user's own programs prints, or nothing.
func (t *Toolchains) ask(name string, args ...string) string {
	program := t.lookPath(name)
	if program == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = string(filepath.Separator)
	cmd.WaitDelay = time.Second
	// A variable that points into the project, such as NODE_OPTIONS or PYTHONPATH, could have its code run.
	cmd.Env = slices.DeleteFunc(slices.Clone(t.env), func(pair string) bool {
		return slices.ContainsFunc(t.untrusted, func(dir string) bool { return dir != "" && strings.Contains(pair, dir) })
	})
	cmd.Env = append(cmd.Env, "PATH="+strings.Join(t.searchPath(), string(filepath.ListSeparator)), "GOTOOLCHAIN=local", "NODE_OPTIONS=")
	output, _ := cmd.Output()
	return string(output)
}
