package packages

import (
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// A cargoManifest is what matters here of a Cargo.toml.
type cargoManifest struct {
	Package      *struct{ Name string }
	Dependencies map[string]any
	Workspace    *struct {
		Members        []string
		Exclude        []string
		DefaultMembers []string `toml:"default-members"`
		Dependencies   map[string]any
	}
}

func (t *tree) cargoManifest(dir string) (manifest cargoManifest, err error) {
	err = toml.Unmarshal([]byte(t.text(dir, "Cargo.toml")), &manifest)
	return manifest, err
}

func (t *tree) cargoCommand(dir string) string {
	if !t.has(dir, "Cargo.toml") {
		return ""
	}
	own, _ := t.cargoManifest(dir)
	for outer := range above(dir) {
		manifest, _ := t.cargoManifest(outer)
		if own.Workspace == nil && manifest.Workspace != nil && !manifest.leavesToRun(below(outer, dir)) {
			return ""
		}
	}
	return "cargo test"
}

// leavesToRun reports whether a crate inside a workspace needs a command of its own.
func (m cargoManifest) leavesToRun(crate string) bool {
	workspace := m.Workspace
	excludes := func(excluded string) bool { return isIn(path.Clean(excluded), crate) }
	switch {
	case slices.ContainsFunc(workspace.Exclude, excludes):
		return true
	case m.Package == nil:
		return false // the workspace's own cargo test runs its members
	case workspace.DefaultMembers != nil:
		return false // its authors have said which members are tested
	}
	// Where the root is a package too, cargo test runs that alone. What it depends on by path is a member.
	members := slices.Clone(workspace.Members)
	for _, dependency := range m.Dependencies {
		members = append(members, pathOf(dependency))
	}
	return matchesAny(members, crate)
}

// pathOf is "" for a dependency that is not given by its path.
func pathOf(dependency any) string {
	fields, _ := dependency.(map[string]any)
	dir, _ := fields["path"].(string)
	return dir
}
