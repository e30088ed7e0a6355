package rules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// A History knows which files a command of git's prints from a project's history, even if they are marked as binary.
type History struct{ Project, Home string }

// Shown returns the paths in the project that a command, which runs in dir, could print. Tracked lists the denied
// paths that git tracks, which are all that is returned for a command that names no file.
func (h History) Shown(args []string, dir string, tracked func() []string) (paths []string) {
	if h.Project == "" {
		return nil
	}
	for _, args := range commandsOf(args, 0) {
		if plain := plainCommand(args); plain[0] == "git" && len(plain) > 1 && isAmong(plain[1], gitPrinters) {
			paths = append(paths, h.read(args, cmp.Or(dir, h.Project)).shown(tracked)...)
		}
	}
	return paths
}

// gitPrinters are the commands of git's that can print a file's content.
const gitPrinters = " show cat-file blame annotate log whatchanged reflog stash grep diff diff-tree diff-index " +
	"format-patch fast-export "

// A gitCommand is a command of git's, taken apart.
type gitCommand struct {
	name string
	// flags and operands come before any "--", and pathspecs after it.
	flags, operands, pathspecs []string
	// top is its work tree and dir its directory, both in the project.
	top, dir string
}

func (h History) read(args []string, dir string) gitCommand {
	plain := plainCommand(args)
	own := args[:len(args)-len(plain)+1]
	for i := 1; i < len(own); i++ {
		if own[i-1] == "-C" {
			dir = fromDir(dir, own[i])
		}
	}
	c := gitCommand{name: plain[1], dir: grant.RealPath(dir)}
	c.top, _ = grant.FindProject(c.dir, h.Home)
	if !grant.Within(c.top, h.Project) {
		// A sub-agent's own tree has the project's history.
		below, _ := filepath.Rel(c.top, c.dir)
		c.top = h.Project
		c.dir = filepath.Join(h.Project, below)
	}

	words := plain[2:]
	if end := slices.Index(words, "--"); end >= 0 {
		c.pathspecs = words[end+1:]
		words = words[:end]
	}
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			c.flags = append(c.flags, word)
		} else {
			c.operands = append(c.operands, word)
		}
	}
	return c
}

func fromDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (c gitCommand) shown(tracked func() []string) []string {
	paths := c.named()
	if !c.printsMany() {
		return paths
	}
	forcesText := c.name == "fast-export" || c.hasFlag("a", "--text")
	for _, path := range tracked() {
		// Git looks for the attributes of what is in REVISION:FOLDER as if that were the top.
		isInNamed := c.name != "show" && grant.WithinAny(path, paths)
		if isInNamed || (c.reaches(path) && (forcesText || hasDiffAttribute(c.top, path))) {
			paths = append(paths, path)
		}
	}
	return paths
}

// named returns the files that the command prints by name.
func (c gitCommand) named() (paths []string) {
	words := c.operands
	switch {
	case c.name == "blame" || c.name == "annotate":
		for _, word := range slices.Concat(words, c.pathspecs) {
			paths = append(paths, fromDir(c.dir, word))
		}
	case c.name == "log" && c.followsLines():
		for _, word := range slices.Concat(words, c.flags) {
			if colon := strings.LastIndex(word, ":"); colon >= 0 {
				paths = append(paths, fromDir(c.dir, word[colon+1:]))
			}
		}
	case isAmong(c.name, " show cat-file diff grep "):
		if c.name == "grep" && len(words) > 0 {
			words = words[1:] // what is searched for
		}
		for _, word := range words {
			colon := strings.LastIndex(word, ":")
			switch path := word[colon+1:]; {
			case colon < 0 || isExclusion(word):
			case strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../"):
				paths = append(paths, filepath.Join(c.dir, path))
			default:
				paths = append(paths, filepath.Join(c.top, path))
			}
		}
	}
	return paths
}

func (c gitCommand) followsLines() bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return strings.HasPrefix(flag, "-L") })
}

// printsMany reports whether the command prints from history the content of files that it does not name.
func (c gitCommand) printsMany() bool {
	asksForPatch := c.hasFlag("puUc", "--patch", "--unified", "--cc", "--word-diff", "--color-words")
	asksForSummary := c.hasFlag("s", "--stat", "--name-", "--numstat", "--shortstat", "--no-patch", "--quiet")
	onlySummary := asksForSummary && !asksForPatch
	isCached := c.hasFlag("", "--cached", "--staged")
	switch c.name {
	case "show":
		isCommit := func(word string) bool { return !strings.Contains(word, ":") }
		return !onlySummary && (len(c.operands) == 0 || slices.ContainsFunc(c.operands, isCommit))
	case "diff":
		return !onlySummary && (isCached || len(c.operands) > 0)
	case "grep":
		return isCached || len(c.operands) > 1
	case "stash":
		return asksForPatch && (slices.Contains(c.operands, "show") || slices.Contains(c.operands, "list"))
	case "format-patch", "fast-export":
		return true
	case "cat-file", "blame", "annotate":
		return false
	}
	return asksForPatch
}

// hasFlag reports whether the command has one of some letters as a flag, or a long flag with one of some starts.
func (c gitCommand) hasFlag(letters string, starts ...string) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool {
		if strings.HasPrefix(flag, "--") {
			return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(flag, start) })
		}
		if value := strings.IndexAny(flag, "SGLOe"); value >= 0 {
			flag = flag[:value] // the rest is that flag's value
		}
		return strings.ContainsAny(flag, letters)
	})
}

var exclusionMarks = []string{":!", ":^", ":(exclude)"}

func isExclusion(word string) bool {
	return slices.ContainsFunc(exclusionMarks, func(mark string) bool { return strings.HasPrefix(word, mark) })
}

// reaches reports whether the command's pathspecs leave in anything of a path. In doubt they do.
func (c gitCommand) reaches(path string) bool {
	if top, _ := grant.FindProject(filepath.Dir(path), ""); top != c.top {
		return false // it is in another repository
	}
	isLimited, isIncluded := false, false
	for _, spec := range c.pathspecs {
		if isExclusion(spec) {
			for _, mark := range exclusionMarks {
				spec = strings.TrimPrefix(spec, mark)
			}
			if grant.Within(path, fromDir(c.dir, strings.TrimRight(spec, "/*"))) {
				return false
			}
			continue
		}
		isLimited = true
		named := fromDir(c.dir, spec)
		isPattern := strings.ContainsAny(spec, ":*?[")
		isIncluded = isIncluded || isPattern || grant.Within(path, named) || grant.Within(named, path)
	}
	return isIncluded || !isLimited
}
