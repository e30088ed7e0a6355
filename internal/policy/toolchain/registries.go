package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/registry"
)

// registryVariables name registries, and may have been withheld for a password in the URL.
var registryVariables = []string{
	"GOPROXY", "npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
	"PIP_FIND_LINKS", "UV_FIND_LINKS", "GOSUMDB", "MVNW_REPOURL",
}

// askTimeout bounds the wait for one of the user's toolchains to print its settings.
const askTimeout = 20 * time.Second

// Registries returns the user's package registries. It looks at nothing yet.
// Withheld names the variables that programs do not get, and memory is a file for what the toolchains say.
// Hide, which may be nil, is told each credential.
func (t *Toolchains) Registries(withheld []string, memory string, hide func(name, value string)) *registry.Set {
	names := slices.Clone(withheld)
	for _, pair := range t.env {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	if t.isUntrusted(memory) {
		memory = ""
	}
	return registry.NewSet(registry.User{
		Frame:        t.frame,
		Names:        names,
		Getenv:       t.getenv,
		IsOwn:        t.isUsers,
		ReadAny:      readSmall,
		LookPath:     t.lookPath,
		Ask:          t.ask,
		GoSetting:    t.goSetting,
		Certificates: t.gitAuthorities,
		Hide:         hide,
		Memory:       memory,
	})
}

// gitAuthorities lists the files of certificates that the user's git configuration names.
func (t *Toolchains) gitAuthorities() (files []string) {
	for _, config := range t.GitConfigs() {
		entries, _ := gitfile.ReadConfigWithIncludes(config, t.frame.Home)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Key(), ".sslcainfo") {
				files = append(files, gitfile.Path(entry.Value, t.frame.Home, t.frame.Home))
			}
		}
	}
	return files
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
	cmd.Env = append(cmd.Env, "PATH="+searchPath, "GOTOOLCHAIN=local", "NODE_OPTIONS=",
		"COREPACK_ENABLE_NETWORK=0")
	output, _ := cmd.Output()
	return string(output)
}
