package grant

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/state"
)

// A Frame gives the anchors and selectors their meaning. Make one with
// [NewFrame]; a copy may then change the exported fields.
type Frame struct {
	Dir     string // what `cwd means
	Home    string
	Project string // empty where there is none
	GitDirs []string
	Scratch string
	// BuildCache is where this project's builds keep their caches. It may be empty.
	BuildCache string
	// IsRegistry reports whether [Registries] stands for a host:port. It is not called
	// until a decision depends on it.
	IsRegistry func(destination string) bool
	// Real resolves a path as programs would. The default is [RealPath].
	Real func(path string) string

	env []string
	// These look at the disk on their first call, and remember the answer.
	selectors   func() map[string][]string // the directories that each selector names
	systemFiles func() []string
}

// NewFrame returns the frame of a session that starts in dir with the environment env.
func NewFrame(dir string, env []string) Frame {
	f := Frame{Dir: RealPath(dir), env: env, Real: RealPath, IsRegistry: func(string) bool { return false }}
	if home := cmp.Or(f.Getenv("HOME"), f.Getenv("USERPROFILE")); filepath.IsAbs(home) {
		f.Home = RealPath(home)
	} else if home, err := os.UserHomeDir(); err == nil {
		f.Home = RealPath(home)
	}
	f.Project, f.GitDirs = FindProject(f.Dir, f.Home)
	f.selectors = sync.OnceValue(f.findPrograms)
	f.systemFiles = sync.OnceValue(findSystemFiles)
	return f
}

// Getenv reads the environment that the frame was made with.
func (f Frame) Getenv(name string) string { return Getenv(f.env, name) }

// Getenv returns the last value that a list of KEY=value pairs gives to name.
func Getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if len(pair) > len(name) && pair[len(name)] == '=' && pair[:len(name)] == name {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// Anchor returns the directory that one of [Anchors] names, or "" if there is none.
func (f Frame) Anchor(name string) string {
	switch name {
	case "project":
		return f.Project
	case "cwd":
		return f.Dir
	case "home":
		return f.Home
	case "scratch":
		return f.Scratch
	case "build-cache":
		return f.BuildCache
	case "tempdir":
		if dir := f.Getenv("TMPDIR"); filepath.IsAbs(dir) {
			return filepath.Clean(dir)
		}
		return os.TempDir()
	case "xdg-config", "xdg-data", "xdg-cache", "xdg-state", "xdg-bin":
		return state.BaseDir(strings.TrimPrefix(name, "xdg-"), f.Home, f.Getenv)
	}
	return ""
}

// Paths returns what a place names, before links are resolved.
func (f Frame) Paths(place Place) []string {
	anchors := []string{f.Anchor(place.Anchor)}
	switch place.Anchor {
	case "absolute":
		return []string{filepath.Clean(place.Path)}
	case "gitdir":
		anchors = f.GitDirs
	}
	var paths []string
	for _, anchor := range anchors {
		if anchor != "" {
			paths = append(paths, filepath.Join(anchor, place.Path))
		}
	}
	return paths
}

// searchPath returns the absolute entries of PATH: those that are narrow enough to grant, and the others.
func (f Frame) searchPath() (kept, dropped []string) {
	for _, dir := range filepath.SplitList(f.Getenv("PATH")) {
		switch {
		case !filepath.IsAbs(dir):
		case tooWide(RealPath(dir), f.Home):
			dropped = append(dropped, dir)
		case !slices.Contains(kept, filepath.Clean(dir)):
			kept = append(kept, filepath.Clean(dir))
		}
	}
	return kept, dropped
}

// programsNamed returns the real path of every program called name, on PATH or in the system.
func (f Frame) programsNamed(name string) []string {
	dirs := append(filepath.SplitList(f.Getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
	var files []string
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && isFile(path) {
			files = append(files, RealPath(path))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// isMultiCall reports whether a file is many programs, told apart by the name they are started under.
func isMultiCall(path string) bool {
	switch strings.TrimSuffix(filepath.Base(path), ".exe") {
	case "busybox", "toybox", "coreutils", "rustup", "mise", "snap", "volta-shim", "ccache":
		return true
	}
	return false
}
