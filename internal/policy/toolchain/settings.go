package toolchain

import (
	"cmp"
	"crypto/rand"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/secret"
)

func (t *Toolchains) cargoHome() string { return cmp.Or(t.getenv("CARGO_HOME"), t.home(".cargo")) }

func (t *Toolchains) cargoConfigs() []string {
	return []string{filepath.Join(t.cargoHome(), "config.toml"), filepath.Join(t.cargoHome(), "config")}
}

func (t *Toolchains) bundlerConfig() string {
	return filepath.Join(cmp.Or(t.getenv("BUNDLE_USER_HOME"), t.home(".bundle")), "config")
}

// settings gives, for each file of settings in a cache directory, the user's files that it may be copied from.
// The first of those that exists is used.
func (t *Toolchains) settings() map[string][]string {
	npmrc := cmp.Or(t.getenv("npm_config_userconfig"), t.getenv("NPM_CONFIG_USERCONFIG"), t.home(".npmrc"))
	return map[string][]string{
		"config/go/env":           {t.goEnvFile()},
		"config/npmrc":            {npmrc},
		"config/pip/pip.conf":     {t.getenv("PIP_CONFIG_FILE"), t.config("pip/pip.conf"), t.home(".pip/pip.conf")},
		"config/uv/uv.toml":       {t.config("uv/uv.toml")},
		"config/mise/config.toml": {t.config("mise/config.toml")},

		"config/pypoetry/config.toml": {t.config("pypoetry/config.toml")},
		"config/pdm/config.toml":      {t.config("pdm/config.toml")},
		"config/hatch/config.toml":    {t.config("hatch/config.toml")},
		"config/pnpm/config.yaml":     {t.config("pnpm/config.yaml")},
		"bundler/config":              {t.bundlerConfig()},
		"ccache/ccache.conf":          {t.home(".ccache/ccache.conf"), t.config("ccache/ccache.conf")},
	}
}

// prepare brings a cache directory up to date: its settings once in a session, and the rest when that may be stale.
// Programs write there too, so nothing in it is followed out of it.
func (t *Toolchains) prepare(dir string, stack grant.Stack) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, isFresh := t.furnished[dir]; isFresh {
		return
	}
	t.furnished[dir] = time.Now()
	root, err := makeRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()

	if !t.prepared[dir] {
		t.prepared[dir] = true
		t.copySettings(root, dir, stack)
	}
	downloads := slices.Concat(t.storeEntries(dir, stack), t.crateEntries(stack), t.goToolEntries(stack))
	furnish(root, append(t.preferenceEntries(stack), downloads...))
}

// lookAgain has the next program see what the user has installed meanwhile, as they may after one has failed.
func (t *Toolchains) lookAgain() {
	const tooSoon = 5 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.furnished, func(_ string, at time.Time) bool { return time.Since(at) > tooSoon })
}

func (t *Toolchains) copySettings(root *os.Root, dir string, stack grant.Stack) {
	for _, name := range outputVariables {
		if t.frame.Getenv(name) != "" {
			root.MkdirAll(outputPlace(name), 0o700)
		}
	}
	for name, sources := range t.settings() {
		sources = t.usersOwn(sources...)
		if len(sources) == 0 {
			root.Remove(name)
			continue
		}
		textEntry(name, sanitize(readSmall(sources[0]))).write(root)
	}
	if text := t.cargoConfig(stack); text != "" {
		textEntry("cargo/config.toml", text).write(root)
	} else {
		root.Remove("cargo/config.toml")
	}
	t.copyJavaSettings(root, stack)
	t.writeNodeSettings(root, dir)
	t.copyGitSettings(root)
	if gitDir := t.config("git"); t.isUsers(gitDir) {
		// The grant decides which of git's files can be read there.
		replace(root, "config/git", func(temp string) error { return root.Symlink(gitDir, temp) })
	}
}

// makeRoot makes a directory if need be, and opens it unless it is a link that leaves its parent.
func makeRoot(dir string) (*os.Root, error) {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	parent.Mkdir(filepath.Base(dir), 0o700)
	return parent.OpenRoot(filepath.Base(dir))
}

// replace has create make a file under a temporary name, and renames it, since another session may be reading.
// If that fails, the toolchain runs without the user's settings.
func replace(root *os.Root, name string, create func(temp string) error) {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return
	}
	temp := name + "." + rand.Text()
	err := create(temp)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		root.Remove(temp)
	}
}

// readSmall returns the first MiB of a regular file, or nothing.
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return strings.TrimPrefix(string(text), "\ufeff")
}

var userInURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s"']*@`) })

// withoutUser takes the user name and password out of every URL in a text.
func withoutUser(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userInURL().ReplaceAllString(text, "://")
}

// parseSetting splits a line in any of the toolchains' formats: NAME = VALUE, or NAME: VALUE.
func parseSetting(line string) (name, value string) {
	name, value, ok := strings.Cut(line, "=")
	isSection := strings.HasPrefix(strings.TrimSpace(line), "[")
	if !ok && !isSection {
		name, value, _ = strings.Cut(line, ": ")
	}
	return strings.ToLower(strings.Trim(name, " \t\"'#;")), strings.Trim(value, " \t\r\n\"'")
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";")
}

// isCredential reports whether a line of settings may hold a token, a password or a key.
func isCredential(line string) bool {
	name, value := parseSetting(line)
	if value == "" || strings.HasPrefix(name, "[") {
		return false
	}
	if strings.Contains(name, "credential-provider") && !strings.Contains(value, " ") {
		return false // it names one of Cargo's, and gives it no arguments
	}
	isInInlineTable := strings.Contains(value, "{") && phrase.Mentions(strings.ToLower(line), "token", "password")
	isForOneRegistry := strings.HasPrefix(name, "//") // as npm writes them
	isKey := name == "key" || strings.HasSuffix(name, "-key")
	saysSo := phrase.Mentions(name, "token", "passw", "secret", "_auth", "authident")
	if isInInlineTable || isForOneRegistry || isKey || saysSo {
		return true
	}
	return secret.IsCredential(strings.ToUpper(name), withoutUser(value))
}

// hostOnlySettings lead to the user's own caches, programs and proxy, which a confined program cannot use.
var hostOnlySettings = []string{
	"cache", "cache-dir", "store-dir", "gobin", "goauth", "gocacheprog",
	"cache_dir", "temporary_dir", "storedir", "cachedir", "remote_storage", "secondary_storage",
	"proxy", "https-proxy", "http-proxy", "noproxy",
}

// sanitize drops credentials, comments, which may hold old ones, and hostOnlySettings.
// If a credential does not end with its line, nothing is left.
func sanitize(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		name, value := parseSetting(line)
		switch {
		case isComment(line) || slices.Contains(hostOnlySettings, name):
		case !isCredential(line) && !holdsSecret(withoutUser(line)):
			out.WriteString(withoutUser(line))
		case opensLongValue(line, value):
			return ""
		}
	}
	if holdsSecret(out.String()) {
		return ""
	}
	return out.String()
}

// opensLongValue reports whether a setting's value goes on in the next line, as TOML and YAML let it.
func opensLongValue(line, value string) bool {
	hasOpenQuotes := strings.Count(line, `"""`)%2 == 1 || strings.Count(line, "'''")%2 == 1
	return hasOpenQuotes || (value != "" && strings.Trim(value, "|>+-[") == "")
}
