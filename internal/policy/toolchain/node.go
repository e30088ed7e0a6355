package toolchain

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Neither pnpm nor Yarn has a setting for what it needs in the sandbox, so Node is given a script. It says why.
//
//go:embed preload.cjs
var preloadScript string

// preloadFile is the script's name in the cache.
const preloadFile = "preload.cjs"

// writeNodeSettings writes pnpm's settings to a cache, and the script if the project needs it.
func (t *Toolchains) writeNodeSettings(root *os.Root, cache string) {
	users := ""
	if file := t.config("pnpm/rc"); t.isUsers(file) {
		users = sanitize(readSmall(file))
	}
	// Before version 11, pnpm takes only npm's variables, and npm warns of those that it does not know.
	textEntry("config/pnpm/rc", users+"\nstore-dir="+cache+"/pnpm\nconfirm-modules-purge=false\n").write(root)
	if !t.needsPreload() {
		return
	}

	copies := map[string]string{}
	for i, file := range t.withheldFromYarn() {
		name := "config/yarn-settings/" + strconv.Itoa(i)
		textEntry(name, sanitizeForYarn(file)).write(root)
		copies[file] = cache + "/" + name
	}
	usersStore := filepath.Join(cmp.Or(t.frame.Getenv("PNPM_HOME"), t.frame.Anchor("xdg-data")+"/pnpm"), "store")
	settings, _ := json.Marshal(map[string]any{"usersStore": usersStore, "copies": copies})
	textEntry(preloadFile, strings.Replace(preloadScript, "SETTINGS", string(settings), 1)).write(root)
}

func (t *Toolchains) findNeedOfPreload() bool {
	return len(t.manifests("pnpm-lock.yaml")) > 0 || len(t.withheldFromYarn()) > 0
}

// withheldFromYarn lists the settings that Yarn would stop at, if the project uses it.
func (t *Toolchains) withheldFromYarn() []string {
	isOthers := func(file string) bool {
		return !slices.Contains([]string{".npmrc", ".yarnrc", ".yarnrc.yml"}, filepath.Base(file))
	}
	files := slices.DeleteFunc(slices.Clone(t.preferences().withheld), isOthers)
	if len(files) == 0 || len(t.manifests("yarn.lock .yarnrc.yml .yarnrc")) == 0 {
		return nil
	}
	return files
}

// sanitizeForYarn returns a file's text without its credentials, or nothing if one is not on a line of its own.
func sanitizeForYarn(file string) string {
	const placeholder = ": " + registry.Placeholder + "\n"
	var text strings.Builder
	for line := range strings.Lines(readSmall(file)) {
		// With npmAlwaysAuth, Yarn stops unless it has a token. The proxy puts the user's in its place.
		name, value, _ := strings.Cut(line, ":")
		if strings.HasPrefix(strings.TrimSpace(name), "npmAuth") && strings.Trim(value, " \t\r\n|>-") != "" {
			text.WriteString(name + placeholder)
		} else if !holdsSecret(withoutUser(line)) && !isComment(line) && !isCredential(line) {
			text.WriteString(withoutUser(line))
		} else if opensLongValue(line, strings.TrimSpace(value)) {
			return ""
		}
	}
	if holdsSecret(strings.ReplaceAll(text.String(), placeholder, "\n")) {
		return ""
	}
	return text.String()
}

// withPreload has Node load the script, if it is needed. Node would not start without it, so it must be there.
func (t *Toolchains) withPreload(env []string, cache string) []string {
	script := cache + "/" + preloadFile
	if !t.needsPreload() || !state.Exists(script) {
		return env
	}
	options := grant.Getenv(env, "NODE_OPTIONS") + " --require " + asWord(script)
	return guard.Setenv(env, "NODE_OPTIONS", strings.TrimSpace(options))
}

// asWord quotes a path for NODE_OPTIONS.
func asWord(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
