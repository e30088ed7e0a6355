package toolchain

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// gitDenials is the directory in scratch for the files that tell git about denied paths.
const gitDenials = ".git-denied"

// WithGitDenials returns an environment in which git takes the denied files for binary, so that it prints none from
// its history, and ignores those that it does not track. The set of rules may be nil.
// Absent are more paths in the project to hide, which a copy lacks because they are denied in its original.
func (t *Toolchains) WithGitDenials(w *guard.World, env []string, set *rules.Set, absent []string) []string {
	repositories := w.DeniedByRepository()
	if len(w.Frame.GitDirs) == 0 || (len(repositories) == 0 && set == nil && len(absent) == 0) {
		return env
	}
	if !slices.ContainsFunc(repositories, func(r guard.Repository) bool { return r.Top == w.Frame.Project }) {
		repositories = append(repositories, guard.Repository{Top: w.Frame.Project})
	}

	var everywhere, conditional [][2]string
	for _, repository := range repositories {
		var marks []rules.Mark
		if set != nil {
			marks = set.Marks(repository.Top)
		}
		for _, path := range absent {
			if grant.Within(path, repository.Top) {
				marks = append(marks, hiding(repository.Top, path)...)
			}
		}
		attributes, excludes := gitLines(repository, marks)
		if attributes == "" {
			continue
		}
		settings := slices.Concat(t.gitSettings().entries, address.ReadProject(repository.Top, t.frame.Home).Settings)
		attributes = placeText(w, t.usersGitFile(w, repository.Top, settings, "attributes", "attributes")+attributes)
		if repository.Top == w.Frame.Project {
			// The project's copies and clones have the same history.
			everywhere = append(everywhere, [2]string{"core.attributesFile", attributes})
		}
		if len(repository.Denied) > 0 {
			excludes = placeText(w, t.usersGitFile(w, repository.Top, settings, "excludes", "ignore")+excludes)
			config := gitfile.EntryOf("core.attributesFile", attributes).String() +
				gitfile.EntryOf("core.excludesFile", excludes).String()
			key := "includeIf.gitdir:" + gitfile.EscapeGlob(repository.GitDir) + ".path"
			conditional = append(conditional, [2]string{key, placeText(w, config)})
		}
	}
	if len(everywhere)+len(conditional) == 0 {
		return env
	}
	for _, pair := range helper.ConfigEnv(env, slices.Concat(everywhere, conditional)...) {
		name, value, _ := strings.Cut(pair, "=")
		env = guard.Setenv(env, name, value)
	}
	return env
}

// gitLines returns what to add to git's attributes and to its excludes.
func gitLines(repository guard.Repository, marks []rules.Mark) (attributes, excludes string) {
	// A space would end the pattern, and a line break the line.
	const space = "[[:space:]]"
	oneWord := strings.NewReplacer(" ", space, "\t", space, "\n", space, "\r", space).Replace
	var attributeLines, excludeLines strings.Builder
	for _, path := range repository.Denied {
		pattern := patternOf(repository.Top, path)
		marks = append(marks, hiding(repository.Top, path)...)
		if slices.Contains(repository.Tracked, path) {
			// Only new files are ignored there, since `git add` fails on a pathspec that leads into an ignored folder.
			fmt.Fprintf(&excludeLines, "%[1]s/**\n!%[1]s/**/\n", oneWord(pattern))
		} else {
			fmt.Fprintln(&excludeLines, oneWord(pattern))
		}
	}
	for _, mark := range marks {
		if mark.IsHidden {
			fmt.Fprintln(&attributeLines, oneWord(mark.Pattern), "-diff export-ignore")
		} else {
			fmt.Fprintln(&attributeLines, oneWord(mark.Pattern), "!diff !export-ignore")
		}
	}
	return attributeLines.String(), excludeLines.String()
}

func patternOf(top, path string) string {
	return gitfile.EscapeGlob(filepath.ToSlash(strings.TrimPrefix(path, top)))
}

// hiding returns the marks for a path and all that is in it.
func hiding(top, path string) []rules.Mark {
	pattern := patternOf(top, path)
	return []rules.Mark{{Pattern: pattern, IsHidden: true}, {Pattern: pattern + "/**", IsHidden: true}}
}

// usersGitFile returns the lines of the file that core.KINDFile names, or else of the usual one in git's directory.
func (t *Toolchains) usersGitFile(w *guard.World, top string, settings []gitfile.Entry, kind, usual string) string {
	const maxSize = 1 << 20
	path := t.config("git/" + usual)
	for _, entry := range settings {
		if entry.Key() == "core."+kind+"file" {
			path = gitfile.Path(entry.Value, top, t.frame.Home)
		}
	}
	// A program can have named any file in the repository's settings.
	request, decision, _ := w.Judge(world.Effect{Kind: world.Read, Target: path})
	if decision.Verdict != grant.Allow {
		return ""
	}
	return string(nolinks.ReadStart(request.Target, maxSize)) + "\n"
}

// placeText puts a text in scratch, and returns its path. That follows from the text, since worlds with different
// grants share one scratch directory.
func placeText(w *guard.World, text string) string {
	name := fmt.Sprintf("%s/%.8x", gitDenials, sha256.Sum256([]byte(text)))
	path := filepath.Join(w.TempDir(), name)
	if readSmall(path) == text {
		return path
	}
	if root, err := os.OpenRoot(w.TempDir()); err == nil {
		textEntry(name, text).write(root)
		root.Close()
	}
	return path
}
