package toolchain

import (
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/secret"
)

func (t *Toolchains) cargoHome() string { return cmp.Or(t.getenv("CARGO_HOME"), t.home(".cargo")) }

// settings gives, for each file in a cache directory, the user's files of which the first is its source.
func (t *Toolchains) settings() map[string][]string {
	return map[string][]string{
		"config/go/env":           {t.goEnvFile()},
		"config/npmrc":            {cmp.Or(t.getenv("npm_config_userconfig"), t.getenv("NPM_CONFIG_USERCONFIG"), t.home(".npmrc"))},
		"config/pip/pip.conf":     {t.getenv("PIP_CONFIG_FILE"), t.config("pip/pip.conf"), t.home(".pip/pip.conf")},
		"config/uv/uv.toml":       {t.config("uv/uv.toml")},
		"config/mise/config.toml": {t.config("mise/config.toml")},
		"cargo/config.toml":       {filepath.Join(t.cargoHome(), "config.toml"), filepath.Join(t.cargoHome(), "config")},
	}
}

// prepare brings the settings in a cache directory up to date, once in a session.
// Programs write there too, so nothing in it is followed out of it.
func (t *Toolchains) prepare(dir string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.prepared[dir] {
		return
	}
	t.prepared[dir] = true
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return
	}
	defer parent.Close()
	parent.Mkdir(filepath.Base(dir), 0o700)
	root, err := parent.OpenRoot(filepath.Base(dir))
	if err != nil {
		return
	}
	defer root.Close()
	// Another session may be reading, so each file is made aside and renamed.
	replace := func(name string, create func(temp string) error) {
		temp := name + "." + rand.Text()
		if root.MkdirAll(filepath.Dir(name), 0o700) != nil || create(temp) != nil || root.Rename(temp, name) != nil {
			root.Remove(temp)
		}
	}
	for name, sources := range t.settings() {
		sources = t.present(sources...)
		if len(sources) == 0 {
			root.Remove(name)
			continue
		}
		text := sanitize(readSmall(sources[0]))
		replace(name, func(temp string) error { return root.WriteFile(temp, []byte(text), 0o600) })
	}
	if len(t.present(t.config("git"))) > 0 {
		// The grant decides which of git's files can be read there.
		replace("config/git", func(temp string) error { return root.Symlink(t.config("git"), temp) })
	}
}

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

func withoutUser(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userInURL().ReplaceAllString(text, "://")
}

// setting splits a line in any of the formats, all of which are NAME = VALUE.
func setting(line string) (name, value string) {
	name, value, ok := strings.Cut(line, "=")
	if !ok && !strings.HasPrefix(strings.TrimSpace(line), "[") {
		name, value, _ = strings.Cut(line, ": ")
	}
	return strings.ToLower(strings.Trim(name, " \t\"'#;")), strings.Trim(value, " \t\r\n\"'")
}

func isCredential(line string) bool {
	name, value := setting(line)
	if value == "" || strings.HasPrefix(name, "[") {
		return false
	}
	lower := strings.ToLower(line)
	inlineTable := strings.Contains(value, "{") && (strings.Contains(lower, "token") || strings.Contains(lower, "password"))
	return inlineTable || strings.HasPrefix(name, "//") || name == "key" || strings.HasSuffix(name, "-key") ||
		slices.ContainsFunc([]string{"token", "passw", "secret", "_auth"}, func(word string) bool { return strings.Contains(name, word) }) ||
		secret.IsCredential(strings.ToUpper(name), withoutUser(value))
}

func holdsCredential(text string) bool {
	return withoutUser(text) != text || slices.ContainsFunc(strings.Split(text, "\n"), isCredential)
}

// sanitize drops credentials, comments, which may hold old ones, and the
// settings that lead to the user's own caches and proxy.
func sanitize(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		name, _ := setting(line)
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") || isCredential(line):
		case slices.Contains([]string{"cache", "cache-dir", "store-dir", "proxy", "https-proxy", "http-proxy", "noproxy", "gobin", "goauth", "gocacheprog"}, name):
		default:
			out.WriteString(withoutUser(line))
		}
	}
	return out.String()
}
