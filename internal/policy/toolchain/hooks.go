package toolchain

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/lazy"
)

// gitHooks lists the directories of hooks that the user's git configuration names for all repositories,
// and the scripts that those hooks are links to.
func (t *Toolchains) gitHooks() (paths []string) {
	for _, config := range t.GitConfigs() {
		entries, _ := gitfile.ReadConfigWithIncludes(config, t.frame.Home)
		for _, entry := range entries {
			isInEachProject := !filepath.IsAbs(entry.Value) && !strings.HasPrefix(entry.Value, "~/")
			if entry.Key() != "core.hookspath" || isInEachProject {
				continue
			}
			for _, dir := range t.narrowOnes([]string{gitfile.Path(entry.Value, "", t.frame.Home)}, false) {
				paths = append(paths, dir)
				paths = append(paths, t.narrowOnes(filesIn(dir, maxSettingsInDir), false)...)
			}
		}
	}
	return paths
}

var hookPython = lazy.Regexp(`(?m)^INSTALL_PYTHON='?(/.+)/bin/python`)

// hookEnvironments lists the virtual environments from which pre-commit installed the repository's hooks, which run
// it from there. In a linked work tree that is often the main one's. Only the user can change a hook, and only an
// environment that has pre-commit in it counts.
func (t *Toolchains) hookEnvironments() (dirs []string) {
	for _, gitDir := range t.frame.GitDirs {
		for _, hook := range matching(gitDir, "hooks/*") {
			if filepath.Ext(hook) == ".sample" {
				continue
			}
			text := readSmall(hook)
			if !strings.Contains(text, "INSTALL_PYTHON") {
				continue
			}
			match := hookPython().FindStringSubmatch(text)
			if match != nil && len(matching(match[1], "pyvenv.cfg lib/*/site-packages/pre_commit")) > 1 {
				dirs = append(dirs, match[1])
			}
		}
	}
	return t.narrowOnes(dirs, false)
}
