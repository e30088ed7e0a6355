package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// projects returns the settings that are for one project each.
// It notes the mistakes in all of them, so that none waits until the user is in that project.
func (d *document) projects() (projects []*document) {
	for path, v := range d.top.table("projects").All() {
		project := &document{source: d.source, path: []string{"projects", path}}
		project.top = project.conform(nil, "["+projectSchema+"]", v)
		if !isRooted(path) {
			project.mistake(nil, "a project is named by its whole path, such as '~/src/app'")
		}
		(&Config{Limits: defaultLimits()}).add(project)
		if d.err == nil {
			d.err = project.err
		}
		projects = append(projects, project)
	}
	return projects
}

// AddProject adds the user's settings for the project whose root has a real path.
// A linked work tree that has none gets those of its main work tree, so that guards apply on every branch.
func (c *Config) AddProject(root, home string) {
	if len(c.projects) == 0 || c.addEntries(root, home) {
		return
	}
	if main := grant.MainWorkTree(root, home); main != "" && c.addEntries(main, home) {
		c.InheritedFrom = main
	}
}

// addEntries adds what `projects` has for a root, and reports whether it has anything.
func (c *Config) addEntries(root, home string) (found bool) {
	for _, project := range c.projects {
		path := project.path[1]
		if grant.RealPath(ExpandHome(path, home)) == root {
			c.add(project)
			found = true
		}
	}
	return found
}

// isRooted reports whether a path means the same in every directory.
func isRooted(path string) bool {
	return filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/")
}

// ExpandHome turns a path from a config into one that starts from the root.
func ExpandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[1:])
	}
	return path
}

// checked returns the list under a key, and notes the first item in which check finds a mistake.
func (d *document) checked(key string, check func(item string) error) []string {
	items := d.top.strings(key)
	for i, item := range items {
		if err := check(item); err != nil {
			d.mistake([]string{key, strconv.Itoa(i)}, "%s", err)
		}
	}
	return items
}

func checkRooted(path string) error {
	if !isRooted(path) {
		return fmt.Errorf("%q would mean another place in each directory; start it with / or ~/", path)
	}
	return nil
}
