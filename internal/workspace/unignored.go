package workspace

import "slices"

// Unignored drops, from some real paths, those in the project that git ignores.
func (ws *Workspace) Unignored(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	rules := ws.ignoreRules()
	return slices.DeleteFunc(paths, func(path string) bool {
		rel, inProject := ws.relative(path)
		return inProject && rules.Ignores(rel, false)
	})
}
