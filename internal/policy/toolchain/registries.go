package toolchain

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
)

// registryVariables name registries, and may have been withheld for a password in the URL.
var registryVariables = []string{
	"GOPROXY", "npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
}

// askTimeout bounds the wait for one of the user's toolchains to print its settings.
const askTimeout = 20 * time.Second

// pipDefaults prints where pip goes when nothing tells it otherwise.
const pipDefaults = `from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`

// findRegistries asks each toolchain. They run outside the project, so that no file in it can add a host.
func (t *Toolchains) findRegistries() []string {
	sources := []func() string{t.goRegistries, t.pipRegistries, t.cargoRegistries, t.npmRegistries, t.uvRegistries}
	texts := make([]string, len(sources))
	var group sync.WaitGroup
	for i, source := range sources {
		group.Go(func() { texts[i] = source() })
	}
	group.Wait()
	for _, name := range registryVariables {
		texts = append(texts, t.getenv(name))
	}
	return hostsIn(strings.Join(texts, " "))
}

// hostsIn returns the host:port of each web address in a text, sorted and without repeats.
func hostsIn(text string) []string {
	text = strings.ReplaceAll(text, `\n`, " ") // as pip prints a line break
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"'", r) }
	var hosts []string
	for _, word := range strings.FieldsFunc(text, isSeparator) {
		if start := strings.Index(word, "http"); start > 0 {
			word = word[start:] // after sparse+ or name=
		}
		u, err := url.Parse(word)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
			continue
		}
		if host, err := grant.Destination(proxy.HostPort(u)); err == nil {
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
		name, value := parseSetting(line)
		endsName := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
		if !isComment(line) && slices.ContainsFunc(suffixes, endsName) {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

func (t *Toolchains) npmRegistries() string {
	return valuesOf(t.ask("npm", "config", "ls", "-l", "--no-update-notifier"), "registry")
}

func (t *Toolchains) uvRegistries() string { return valuesOf(readSmall(t.config("uv/uv.toml")), "url") }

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
	for _, file := range t.usersOwn(t.cargoConfigs()...) {
		urls = append(urls, valuesOf(readSmall(file), "registry", "index"))
	}
	for _, pair := range t.env {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX") {
			urls = append(urls, value)
		}
	}
	used, _ := filepath.Glob(filepath.Join(t.cargoHome(), "registry/index/*/config.json"))
	for _, file := range t.usersOwn(used...) {
		urls = append(urls, cargoIndexURLs(file)...)
	}
	return strings.Join(urls, " ")
}

// cargoIndexURLs returns where a registry that Cargo has used keeps its crates and, if it is sparse, its index.
func cargoIndexURLs(configFile string) []string {
	var config struct{ DL string }
	json.Unmarshal([]byte(readSmall(configFile)), &config)
	downloads, _, _ := strings.Cut(config.DL, "{")
	urls := []string{downloads}

	dir := filepath.Dir(configFile)
	_, err := os.Stat(filepath.Join(dir, ".git"))
	isSparse := err != nil
	name := filepath.Base(dir) // HOST-HASH
	if end := strings.LastIndex(name, "-"); end > 0 && isSparse && strings.HasPrefix(downloads, "https:") {
		urls = append(urls, "https://"+name[:end])
	}
	return urls
}

// searchPath is the user's PATH without what an agent could have put there.
func (t *Toolchains) searchPath() []string {
	isUnsafe := func(dir string) bool { return !filepath.IsAbs(dir) || t.isUntrusted(dir) }
	return slices.DeleteFunc(filepath.SplitList(t.getenv("PATH")), isUnsafe)
}

// lookPath finds a program on the user's PATH, passing over any that an agent could have put there.
func (t *Toolchains) lookPath(name string) string {
	for _, dir := range filepath.SplitList(t.getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && !t.isUntrusted(path) {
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
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = string(filepath.Separator)
	cmd.WaitDelay = time.Second
	// A variable that points into the project, such as NODE_OPTIONS or PYTHONPATH, could have its code run.
	cmd.Env = slices.DeleteFunc(slices.Clone(t.env), func(pair string) bool {
		isMentioned := func(dir string) bool { return dir != "" && strings.Contains(pair, dir) }
		return slices.ContainsFunc(t.untrusted, isMentioned)
	})
	searchPath := strings.Join(t.searchPath(), string(filepath.ListSeparator))
	cmd.Env = append(cmd.Env, "PATH="+searchPath, "GOTOOLCHAIN=local", "NODE_OPTIONS=")
	output, _ := cmd.Output()
	return string(output)
}
