package address

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/nolinks"
)

const (
	maxFileSize = 1 << 20
	// maxDepth ends the search of submodules, whose paths may lead in a circle.
	maxDepth = 8
)

// A Project is what a work tree's repository was configured with at one moment. Reading it runs nothing.
type Project struct {
	Root string
	Dirs gitfile.Dirs
	// Settings are those of the repository and of the work tree, with all that they include.
	Settings []gitfile.Entry
}

// ReadProject reads the configuration of the work tree at a real path. It has none if that is no repository.
func ReadProject(root, home string) Project {
	p := Project{Root: root}
	if root == "" {
		return p
	}
	dirs := gitfile.Locate(root, ReadFile)
	p.Dirs = gitfile.Dirs{Git: grant.RealPath(dirs.Git), Common: grant.RealPath(dirs.Common)}
	files := []string{filepath.Join(p.Dirs.Common, "config"), filepath.Join(p.Dirs.Git, "config.worktree")}
	for _, file := range files {
		entries, _ := gitfile.ReadConfigWithIncludes(file, home)
		p.Settings = append(p.Settings, entries...)
	}
	return p
}

// ReadFile returns the start of a file, or nil. It never waits, as for a FIFO.
func ReadFile(path string) []byte { return nolinks.ReadStart(grant.RealPath(path), maxFileSize) }

// urlKeys are the settings that name a repository, or its store of large files.
var urlKeys = []string{
	"remote.url", "remote.pushurl", "submodule.url", "lfs.url", "lfs.pushurl", "remote.lfsurl", "remote.lfspushurl",
}

// Configured lists the addresses in git's configuration, as they are written.
func (p Project) Configured() (urls []string) {
	for _, entry := range p.Settings {
		if slices.Contains(urlKeys, entry.Key()) {
			urls = append(urls, entry.Value)
		}
	}
	return urls
}

// Origin is the address to which those of submodules are relative: that of origin, or else of the first remote.
func (p Project) Origin() (url string) {
	for _, entry := range p.Settings {
		if entry.Key() == "remote.url" && entry.Subsection == "origin" {
			return entry.Value
		}
		if entry.Key() == "remote.url" {
			url = cmp.Or(url, entry.Value)
		}
	}
	return url
}

// TrackedFiles are the files in a work tree that name addresses.
var TrackedFiles = []string{".gitmodules", ".lfsconfig"}

// InFile lists the addresses in the content of one of the TrackedFiles, in a repository that came from origin.
func InFile(content []byte, origin string) (urls []string) {
	entries, _ := gitfile.ParseConfig(string(content))
	for _, url := range (Project{Settings: entries}).Configured() {
		urls = append(urls, Resolve(url, origin))
	}
	return urls
}

// Tracked lists the addresses in the TrackedFiles, and in those of the submodules that are checked out.
func (p Project) Tracked() []string {
	if p.Root == "" {
		return nil
	}
	return trackedBelow(p.Root, p.Origin(), maxDepth, map[string]bool{})
}

func trackedBelow(tree, origin string, depth int, seen map[string]bool) (urls []string) {
	if depth == 0 || seen[tree] {
		return nil
	}
	seen[tree] = true
	read := func(name string) []byte { return nolinks.ReadStart(filepath.Join(tree, name), maxFileSize) }
	for _, name := range TrackedFiles {
		urls = append(urls, InFile(read(name), origin)...)
	}

	entries, _ := gitfile.ParseConfig(string(read(".gitmodules")))
	urlOf := map[string]string{}
	for _, entry := range entries {
		if entry.Key() == "submodule.url" {
			urlOf[entry.Subsection] = Resolve(entry.Value, origin)
		}
	}
	for _, entry := range entries {
		if entry.Key() == "submodule.path" && filepath.IsLocal(entry.Value) {
			below := filepath.Join(tree, entry.Value)
			urls = append(urls, trackedBelow(below, urlOf[entry.Subsection], depth-1, seen)...)
		}
	}
	return urls
}

// Public returns those of some addresses that may need credentials, each once and without its login.
func Public(urls []string) (public []string) {
	for _, url := range urls {
		if _, ok := Parse(url); ok {
			public = append(public, WithoutLogin(url))
		}
	}
	slices.Sort(public)
	return slices.Compact(public)
}
