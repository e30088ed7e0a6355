package siblings

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/state"
)

// readWorkspacesAbove offers the workspaces above the project that it is a member of, whose tools read every member.
func (s *search) readWorkspacesAbove() {
	manifests := []string{"go.work", "Cargo.toml", "pyproject.toml", "package.json", "pnpm-workspace.yaml"}
	for dir := filepath.Dir(s.frame.Project); filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		for _, name := range manifests {
			file := filepath.Join(dir, name)
			text := readText(file)
			if text == "" {
				continue
			}
			members := readerFor(name)(text)
			isProjects := func(member string) bool { return s.namesProject(filepath.Join(dir, member)) }
			if !slices.ContainsFunc(members, isProjects) {
				continue
			}
			s.follow(file, dir, members)
			if name != "go.work" { // the others have their lock file, and perhaps a package, at the top
				s.take(dir, s.shown(file))
			}
		}
	}
}

// namesProject reports whether a path, which may have wildcards, is the project's or lies in it.
func (s *search) namesProject(pattern string) bool {
	if tree, isAnyDepth := strings.CutSuffix(pattern, string(filepath.Separator)+"**"); isAnyDepth {
		return grant.Within(s.frame.Project, tree)
	}
	matches, _ := filepath.Match(pattern, s.frame.Project)
	return matches || grant.Within(pattern, s.frame.Project)
}

// readGitDirs offers the repositories whose objects the project's borrows, and the hooks outside it.
func (s *search) readGitDirs() {
	for _, dir := range s.frame.GitDirs {
		objects := filepath.Join(dir, "objects")
		alternates := filepath.Join(objects, "info", "alternates")
		s.follow(alternates, objects, lines(readText(alternates)))

		config := filepath.Join(dir, "config")
		for _, entry := range gitfile.ReadConfig(config) {
			if entry.Key() == "core.hookspath" {
				s.follow(config, s.frame.Project, []string{entry.Value})
			}
		}
		s.readHooks(filepath.Join(dir, "hooks"))
	}
}

// readHooks offers the folders of the scripts that hooks are links to.
func (s *search) readHooks(dir string) {
	s.take(dir, s.shown(dir)) // it may be a link itself
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		hook := filepath.Join(dir, entry.Name())
		if entry.Type() == os.ModeSymlink {
			s.take(filepath.Dir(grant.RealPath(hook)), s.shown(hook))
		}
	}
}

// readEnvironment offers the entries of PYTHONPATH and its like that are not granted outright, because they hold the
// project or depend on where it is, and what the user's Pythons import from other folders.
func (s *search) readEnvironment() {
	for _, path := range s.frame.LibraryPaths() {
		if !filepath.IsAbs(path) {
			s.take(filepath.Join(s.frame.Dir, path), "a search path in your environment")
		} else if s.frame.HoldsTooMuch(grant.RealPath(path)) {
			s.take(path, "a search path in your environment")
		}
	}
	environments := slices.Concat(s.frame.Expand("$VIRTUAL_ENV"), s.frame.Expand("$CONDA_PREFIX"))
	for _, dir := range environments {
		s.readVirtualEnvironment(dir)
	}
	if len(environments) == 0 && s.usesPython() {
		s.readVirtualEnvironment(filepath.Join(s.frame.Home, ".local")) // the user site
	}
}

// usesPython reports whether the project's root shows that it is in Python, and has no environment of its own.
func (s *search) usesPython() bool {
	has := func(pattern string) bool { return len(state.Glob(s.frame.Project, pattern)) > 0 }
	return (has("pyproject.toml") || has("*.py") || has("requirements.txt")) && !has(".venv")
}

// editablePath matches a path in the finder that setuptools, or the package editables, writes.
var editablePath = firstGroups(`['"](/[^'"\n]+?)(?:/__init__\.py)?['"]`)

// readVirtualEnvironment offers the sources of an environment's editable installs, and its interpreter.
func (s *search) readVirtualEnvironment(dir string) {
	s.take(dir, s.shown(dir)) // it may be a link
	settings := filepath.Join(dir, "pyvenv.cfg")
	for _, line := range lines(readText(settings)) {
		if name, bin, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "home" {
			s.follow(settings, dir, []string{filepath.Dir(strings.TrimSpace(bin))})
		}
	}
	for _, site := range state.Glob(dir, "lib/*/site-packages") {
		for file, sources := range EditableInstalls(site) {
			s.follow(file, site, sources)
		}
	}
}

// EditableInstalls yields each file in a Python's site-packages that has it import from elsewhere, with those paths.
func EditableInstalls(site string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			file := filepath.Join(site, entry.Name())
			var paths []string
			switch extension := filepath.Ext(file); {
			case extension == ".pth" || extension == ".egg-link":
				paths = lines(readText(file))
			case extension == ".py" && strings.Contains(entry.Name(), "editable"):
				paths = editablePath(readText(file))
			}
			if len(paths) > 0 && !yield(file, paths) {
				return
			}
		}
	}
}

// readLinkedPackages offers what `npm link` has put among a project's packages.
func (s *search) readLinkedPackages(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() && strings.HasPrefix(entry.Name(), "@") {
			s.readLinkedPackages(path)
		}
		if entry.Type() != os.ModeSymlink {
			continue
		}
		// Every package of pnpm's is a link to its own directory.
		if target, _ := os.Readlink(path); !strings.Contains(target, ".pnpm/") {
			s.take(path, s.shown(path))
		}
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}
