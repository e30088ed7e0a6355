package workspace

// This file guesses from a command's words which files it shows and which it overwrites. A wrong guess costs little:
// at worst the agent must read a file again, and only one that someone else has just changed.

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// mostNames bounds the work for one command. The output of one that names more files is too long to be shown.
	mostNames   = 256
	longestPath = 1024
)

var (
	// scriptWord matches a quoted text, a redirect's operator or a bare word.
	scriptWord = regexp.MustCompile(`'[^']*'|"[^"]*"|>[>|]?|[^\s'";,|&<>()=:` + "`]+")
	shells     = []string{"sh", "bash", "dash", "zsh"}
)

// namedPaths returns the paths that a command's arguments may stand for, and those in any script among them.
func namedPaths(cmd world.Command) (paths []string) {
	isShell := slices.Contains(shells, programName(cmd))
	for _, arg := range cmd.Argv[1:] {
		if len(arg) <= longestPath {
			paths = append(paths, pathFrom(cmd.Dir, arg))
		}
		if words := scriptWord.FindAllString(arg, mostNames); len(words) > 1 {
			paths = append(paths, scriptPaths(cmd.Dir, words, isShell)...)
		}
		if len(paths) >= mostNames {
			return paths[:mostNames]
		}
	}
	return paths
}

// scriptPaths returns what each word of a script may stand for.
func scriptPaths(dir string, words []string, isShell bool) (paths []string) {
	for i, word := range words {
		if len(word) > longestPath {
			continue
		}
		path := pathFrom(dir, unquote(word))
		switch {
		case isShell && i > 0 && words[i-1] == "cd":
			dir = path
		case isShell && word == unquote(word) && strings.Count(word, "*") == 1:
			matches, _ := filepath.Glob(path)
			paths = append(paths, matches...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

// overwrittenPaths returns the files that a command plainly replaces, whatever they hold.
func overwrittenPaths(cmd world.Command) (paths []string) {
	args := cmd.Argv[1:]
	switch program := programName(cmd); {
	case len(args) == 0:
	case program == "cp" || program == "mv":
		paths = append(paths, pathFrom(cmd.Dir, args[len(args)-1]))
	case program == "tee" && !slices.Contains(args, "-a") && !slices.Contains(args, "--append"):
		paths = namedPaths(cmd)
	case slices.Contains(shells, program):
		paths = redirectedPaths(cmd.Dir, scriptWord.FindAllString(strings.Join(args, " "), mostNames))
	}
	return paths
}

// redirectedPaths returns the targets of a shell script's `>`.
func redirectedPaths(dir string, words []string) (paths []string) {
	for i := 1; i < len(words); i++ {
		switch words[i-1] {
		case "cd":
			dir = pathFrom(dir, unquote(words[i]))
		case ">", ">|":
			paths = append(paths, pathFrom(dir, unquote(words[i])))
		}
	}
	return paths
}

func programName(cmd world.Command) string { return filepath.Base(cmd.Argv[0]) }

func unquote(word string) string { return strings.Trim(word, `'"`) }

func pathFrom(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}
