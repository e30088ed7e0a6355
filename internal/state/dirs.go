// Package state is how exarch keeps things on disk between sessions.
//
// [Dirs] finds the user's folders, and a [Project] names one project's files within them. A [File] is a private,
// versioned JSON file that several processes may share. A [Lease] is a lock that ends with its process, so that
// later ones can tell what a killed process has left behind.
package state

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
)

// Dirs are the user's XDG directories, on every system. None need exist yet.
type Dirs struct {
	Home       string
	ConfigHome string // shared with other programs
	Config     string // config.ral, AGENTS.md, skills
	State      string // sessions, trust, spend, keys; private
	Cache      string
	Data       string // worktrees

	// Claude and Codex hold the user's own files for those agents, which exarch only reads.
	Claude, Codex string
}

// FindDirs works out the directories from an environment, such as [os.Getenv]. It does not touch the disk.
func FindDirs(getenv func(string) string) (Dirs, error) {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = getenv("USERPROFILE")
	}
	if !filepath.IsAbs(home) {
		return Dirs{}, errors.New("cannot find your home directory; set HOME to an absolute path")
	}
	own := func(kind string) string { return filepath.Join(BaseDir(kind, home, getenv), "exarch") }
	others := func(variable, usual string) string {
		if dir := getenv(variable); filepath.IsAbs(dir) {
			return filepath.Clean(dir)
		}
		return filepath.Join(home, usual)
	}
	return Dirs{
		Home:       filepath.Clean(home),
		ConfigHome: BaseDir("config", home, getenv),
		Config:     own("config"),
		State:      own("state"),
		Data:       own("data"),
		Cache:      own("cache"),
		Claude:     others("CLAUDE_CONFIG_DIR", ".claude"),
		Codex:      others("CODEX_HOME", ".codex"),
	}, nil
}

// BaseDir returns the XDG base directory of a kind: "config", "data", "cache", "state" or "bin". That is the value
// of XDG_KIND_HOME, or else the usual place below home. It returns "" if there is neither.
func BaseDir(kind, home string, getenv func(string) string) string {
	// The XDG specification says to ignore relative paths.
	if dir := getenv("XDG_" + strings.ToUpper(kind) + "_HOME"); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	usual, known := usualBaseDirs[kind]
	if !known || home == "" {
		return ""
	}
	return filepath.Join(home, usual)
}

var usualBaseDirs = map[string]string{
	"config": ".config",
	"data":   ".local/share",
	"cache":  ".cache",
	"state":  ".local/state",
	"bin":    ".local/bin",
}
