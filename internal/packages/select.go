package packages

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Select splits verify commands into those that must run after some files changed, and those that test a package
// which the change cannot reach. It drops only a command that Detect proposes for a package below the root, and
// keeps any in doubt. If that would leave none, all run.
func Select(root string, commands, changed []string) (run, unaffected []string) {
	if len(changed) == 0 || !slices.ContainsFunc(commands, isForPackage) {
		return commands, nil
	}
	t, err := openTree(root)
	if err != nil {
		return commands, nil
	}
	defer t.close()

	affected := t.affectedBy(changed)
	if affected == nil {
		return commands, nil
	}
	canSkip := map[string]bool{}
	for _, suite := range t.suites() {
		canSkip[suite.command] = !affected[suite.dir]
	}
	for _, command := range commands {
		if canSkip[command] {
			unaffected = append(unaffected, command)
		} else {
			run = append(run, command)
		}
	}
	if len(run) == 0 {
		return commands, nil
	}
	return run, unaffected
}

// Added returns the commands of the packages whose manifests are among some new files. It has none for a project
// whose commands are all the user's own.
func Added(root string, commands, newFiles []string) (added []string) {
	isInNewPackage := map[string]bool{}
	for _, file := range newFiles {
		isInNewPackage[path.Dir(file)] = isInNewPackage[path.Dir(file)] || isManifest(path.Base(file))
	}
	if !slices.Contains(slices.Collect(maps.Values(isInNewPackage)), true) {
		return nil
	}
	t, err := openTree(root)
	if err != nil {
		return nil
	}
	defer t.close()
	wereDetected := slices.ContainsFunc(commands, isForPackage)
	for _, suite := range t.suites() {
		isKnown := slices.Contains(commands, suite.command)
		wereDetected = wereDetected || isKnown
		if isInNewPackage[suite.dir] && suite.dir != rootDir && !isKnown {
			added = append(added, suite.command)
		}
	}
	if !wereDetected {
		return nil
	}
	return added
}

// IsForRemoved reports whether a command is that of a package whose manifest is among some removed files.
func IsForRemoved(command string, removedFiles []string) bool {
	return slices.ContainsFunc(removedFiles, func(file string) bool {
		return isManifest(path.Base(file)) && strings.HasPrefix(command, startOfCommand(path.Dir(file)))
	})
}

// affectedBy returns the packages that the changes may reach, the root included. It is nil if that may be all.
func (t *tree) affectedBy(changed []string) map[string]bool {
	owners := map[string]bool{}
	for _, file := range changed {
		if !fs.ValidPath(file) || isManifest(path.Base(file)) || t.isPackage(file) {
			return nil
		}
		owners[t.ownerOf(file)] = true
	}
	if owners[rootDir] || t.partial {
		return nil
	}

	// A package's own files, such as its settings, are shared by the packages inside it.
	var pending []string
	for _, dir := range t.dirs {
		for outer := range upFrom(dir) {
			if owners[outer] {
				pending = append(pending, dir)
			}
		}
	}

	users, ok := t.findUsers(owners)
	if !ok {
		return nil
	}
	affected := map[string]bool{}
	for len(pending) > 0 {
		dir := pending[0]
		pending = pending[1:]
		if affected[dir] {
			continue
		}
		affected[dir] = true
		pending = append(pending, users[dir]...)
		// A package's command may test those inside it.
		pending = append(pending, t.ownerOf(path.Dir(dir)))
	}
	return affected
}

// ownerOf returns the innermost package that a path is in.
func (t *tree) ownerOf(file string) string {
	for dir := range upFrom(file) {
		if t.isPackage(dir) {
			return dir
		}
	}
	return rootDir
}
