package toolchain

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/policy/siblings"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

var missingModule = lazy.Regexp(`No module named '?(\w+)`)

// pythonSelectors name the directories in which the user may have a Python, and sitePatterns its packages below those.
const (
	pythonSelectors = "path libraries python pyenv conda poetry pipenv virtualenvwrapper asdf mise"
	sitePatterns    = "python*/site-packages lib/python*/site-packages */lib/python*/site-packages " +
		"versions/*/lib/python*/site-packages installs/python/*/lib/python*/site-packages"
)

// explainMissingModule names the folder that a module is installed from, if the grant does not let it be read.
// Python passes over such a folder in silence. The user is asked only about those in the project's own environment.
func (t *Toolchains) explainMissingModule(output string, stack grant.Stack) []guard.Advice {
	if !strings.Contains(output, "No module named") {
		return nil
	}
	match := missingModule().FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	module := match[1]
	for _, dir := range t.editableSources() {
		isOffered := slices.ContainsFunc(stack.Offers(), func(o grant.Offer) bool { return grant.Within(dir, o.Path) })
		hasModule := filepath.Base(dir) == module || state.Exists(dir+"/"+module) || state.Exists(dir+"/"+module+".py")
		if hasModule && !isOffered && t.isUsers(dir) && !allows(stack, grant.Read, dir) {
			const format = "the user has installed the module %s from '%s', which the grant does not let be read"
			flag := world.Flag{Name: "--add-dir", Value: dir + ":ro"}
			return []guard.Advice{{Note: fmt.Sprintf(format, module, dir), Flag: flag}}
		}
	}
	return nil
}

// editableSources lists the real paths that the user's Pythons import from, outside their own directories.
func (t *Toolchains) editableSources() (dirs []string) {
	for selector := range strings.FieldsSeq(pythonSelectors) {
		for _, root := range t.frame.Programs(selector) {
			for _, site := range matching(root, sitePatterns) {
				for _, paths := range siblings.EditableInstalls(site) {
					for _, path := range t.usersOwn(paths...) {
						dirs = append(dirs, grant.RealPath(path))
					}
				}
			}
		}
	}
	return dirs
}
