// Package siblings finds the folders outside a project that it says it needs, such as a module that go.mod replaces
// with ../lib. The repository and the agent can choose these, so each is only offered to the user.
package siblings

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/state"
)

// These bound the search, which comes before the first request.
const (
	maxDirs     = 200
	maxOffers   = 32
	maxFileSize = 1 << 20
)

// A search follows manifests from folder to folder.
type search struct {
	frame  grant.Frame
	queue  []string // the folders whose manifests are read
	offers []grant.Offer
}

// Find returns the folders that the project names, and those that they name in turn. It reads the manifests at the
// project's root, one level below it, on the way to the starting directory, and in the members of a workspace.
func Find(frame grant.Frame) []grant.Offer {
	if frame.Project == "" {
		return nil
	}
	s := &search{frame: frame}
	for dir := frame.Dir; grant.Within(dir, frame.Project); dir = filepath.Dir(dir) {
		s.visit(dir)
	}
	entries, _ := os.ReadDir(frame.Project)
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && !derived.IsOutputName(name) {
			s.visit(filepath.Join(frame.Project, name))
		}
	}
	s.readWorkspacesAbove()
	s.readGitDirs()
	s.readEnvironment()
	for i := 0; i < len(s.queue); i++ {
		s.readFolder(s.queue[i])
	}
	return outermost(s.offers)
}

func (s *search) visit(dir string) {
	if len(s.queue) < maxDirs && !slices.Contains(s.queue, dir) {
		s.queue = append(s.queue, dir)
	}
}

// readFolder follows the manifests in a folder, and what has been installed there.
func (s *search) readFolder(dir string) {
	entries, _ := os.ReadDir(dir)
	isProjects := grant.Within(dir, s.frame.Project)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if read := readerFor(entry.Name()); read != nil {
			s.follow(path, dir, read(readText(path)))
		}
		switch name := entry.Name(); {
		case !isProjects:
		case name == ".cargo":
			config := filepath.Join(path, "config.toml")
			s.follow(config, dir, readerFor("Cargo.toml")(readText(config)))
		case name == "node_modules":
			s.readLinkedPackages(path)
		case name == ".venv" || name == "venv" || name == "env":
			s.readVirtualEnvironment(path)
		}
	}
}

// follow takes the paths that a file names. A relative one starts from dir, and any may have wildcards.
func (s *search) follow(file, dir string, paths []string) {
	for _, path := range paths {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(s.frame.Home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		matches := []string{path}
		if fixed, _, hasWildcard := strings.Cut(path, "*"); hasWildcard {
			base := filepath.Dir(fixed + "x")
			matches = state.Glob(base, filepath.ToSlash(strings.TrimPrefix(path[len(base):], "/")))
		}
		for _, match := range matches[:min(len(matches), maxDirs)] {
			s.take(match, s.shown(file))
		}
	}
}

// take offers a path if it is outside the project, and has its own manifests read.
func (s *search) take(path, namedBy string) {
	real := grant.RealPath(filepath.Clean(path))
	info, err := os.Stat(real)
	if err != nil || !filepath.IsAbs(path) {
		return
	}
	isOffered := func(offer grant.Offer) bool { return offer.Path == real }
	isOwn := grant.Within(real, s.frame.Project) || grant.WithinAny(real, s.frame.GitDirs)
	if !isOwn && !slices.ContainsFunc(s.offers, isOffered) {
		if len(s.offers) >= maxOffers || !s.mayBeOffered(real, info) {
			return
		}
		s.offers = append(s.offers, grant.Offer{Path: real, NamedBy: namedBy})
	}
	if info.IsDir() {
		s.visit(real)
	}
}

// mayBeOffered rules out what is no dependency, and a hurried yes should not open:
// home, the hidden directories in it, and any file but a package.
func (s *search) mayBeOffered(real string, info os.FileInfo) bool {
	if grant.Within(s.frame.Home, real) || filepath.Dir(real) == real {
		return false
	}
	for _, anchor := range []string{"xdg-config", "xdg-data", "xdg-state", "xdg-cache"} {
		if dir := grant.RealPath(s.frame.Anchor(anchor)); grant.Within(real, dir) || grant.Within(dir, real) {
			return false
		}
	}
	isHidden := strings.HasPrefix(real, s.frame.Home+string(filepath.Separator)+".")
	isPackage := slices.Contains([]string{".tgz", ".gz", ".whl", ".zip", ".jar", ".gem"}, filepath.Ext(real))
	return !isHidden && (info.IsDir() || isPackage)
}

// shown returns a file's path as the user would write it in the project.
func (s *search) shown(file string) string {
	relative, err := filepath.Rel(s.frame.Project, file)
	if err != nil || strings.HasPrefix(relative, "../../..") {
		return file
	}
	return relative
}

// outermost leaves out the offers that lie in another.
func outermost(offers []grant.Offer) (kept []grant.Offer) {
	slices.SortFunc(offers, func(a, b grant.Offer) int { return cmp.Compare(a.Path, b.Path) })
	for _, offer := range offers {
		if !slices.ContainsFunc(kept, func(outer grant.Offer) bool { return grant.Within(offer.Path, outer.Path) }) {
			kept = append(kept, offer)
		}
	}
	return kept
}

// readText returns the text of a regular file that is not too large, or nothing.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return ""
	}
	text, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\ufeff")
}
