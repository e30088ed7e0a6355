package toolchain

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// Poetry, Hatch and Pipenv keep a project's virtual environment outside it. The stand-in for one is an environment of
// its own that imports from the user's. It has all their packages, and what the agent installs comes first.

// maxScript is the largest program in an environment that is looked at for the path of its interpreter.
const maxScript = 64 << 10

// environmentEntries returns stand-ins for this project's environments, and links to the others.
func (t *Toolchains) environmentEntries(cache string, shared sharing, dirs []string) (entries []entry) {
	if len(dirs) == 0 {
		return nil
	}
	ids := t.environmentIDs()
	for _, dir := range dirs {
		settings := filepath.Join(dir, "pyvenv.cfg")
		if !t.isUsers(settings) {
			continue
		}
		name := shared.nameOf(dir)
		isProjects := slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(name, id) })
		if isProjects && allows(shared.stack, grant.Read, settings) {
			entries = append(entries, t.layerOver(dir, cache, shared)...)
		} else {
			entries = append(entries, shared.links([]string{dir})...)
		}
	}
	return entries
}

// environmentIDs returns what the names of the project's environments contain.
// All three tools hash a path in the same way: Pipenv the manifest's, and the others its directory's.
func (t *Toolchains) environmentIDs() (ids []string) {
	for _, manifest := range t.manifests("pyproject.toml hatch.toml setup.py Pipfile") {
		for _, path := range []string{manifest, filepath.Dir(manifest)} {
			sum := sha256.Sum256([]byte(path))
			ids = append(ids, base64.URLEncoding.EncodeToString(sum[:6]))
		}
	}
	return ids
}

// layerOver returns the entries of an environment that has all that the one in dir has.
func (t *Toolchains) layerOver(dir, cache string, shared sharing) []entry {
	entries := shared.copies(t.usersOwn(matching(dir, "pyvenv.cfg .project")...))
	entries = append(entries, shared.links(matching(dir, "share/** etc/** include/**"))...)
	if target, err := os.Readlink(filepath.Join(dir, "lib64")); err == nil {
		entries = append(entries, entry{name: shared.nameOf(dir) + "/lib64", target: target})
	}
	for _, site := range matching(dir, "lib/*/site-packages") {
		line := fmt.Sprintf("import site; site.addsitedir(%+q)\n", site)
		// Python reads these files in order, and an editable install of the agent's must come before the user's.
		entries = append(entries, textEntry(shared.nameOf(site)+"/zz_users_environment.pth", line))
	}

	standIn := filepath.Join(cache, shared.nameOf(dir))
	for _, program := range matching(dir, "bin/*") {
		info, err := os.Lstat(program)
		switch {
		case err != nil:
		case info.Mode().Type() == os.ModeSymlink: // the interpreter, which finds pyvenv.cfg from the link's own path
			target, _ := os.Readlink(program)
			entries = append(entries, entry{name: shared.nameOf(program), target: target})
		case info.Size() > maxScript && !strings.HasPrefix(info.Name(), "python"):
			entries = append(entries, shared.links([]string{program})...)
		default:
			for _, script := range shared.copies([]string{program}) {
				entries = append(entries, withPathReplaced(script, dir, standIn))
			}
		}
	}
	return entries
}

// withPathReplaced returns a file's entry with another path in its text.
func withPathReplaced(file entry, old, new string) entry {
	original := file.content
	file.content = func() ([]byte, error) {
		content, err := original()
		if bytes.IndexByte(content, 0) >= 0 {
			return content, err
		}
		return bytes.ReplaceAll(content, []byte(old), []byte(new)), err
	}
	return file
}
