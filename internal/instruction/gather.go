package instruction

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/pathglob"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// maxHops is how deep imports go, and maxImports how many are read at one time.
	maxHops    = 5
	maxImports = 200
)

// A file is one file of instructions.
type file struct {
	path, heading, text string
	// isUsers says that no repository or agent could have written it, so that it may import what the grant hides.
	isUsers  bool
	isImport bool
}

// A gathering collects the files that are given at one time.
type gathering struct {
	*progress
	ctx  context.Context
	opts *Options

	files    []file
	imports  int
	warnings []string
}

func (g *gathering) warnf(format string, args ...any) {
	const maxWarnings = 20
	warning := fmt.Sprintf(format, args...)
	if len(g.warnings) < maxWarnings && !slices.Contains(g.warnings, warning) {
		g.warnings = append(g.warnings, warning)
	}
}

// read returns a file with no text if there is none, or if it cannot be read, of which it warns.
// ByUser says that the user named it, and not a repository.
func (g *gathering) read(path string, byUser bool) file {
	f := file{path: path, heading: g.opts.nameOf(path)}
	if _, err := os.Lstat(path); err != nil {
		return f
	}
	project := g.opts.Project
	f.isUsers = byUser && !grant.Within(path, project) && !grant.Within(grant.RealPath(path), project)
	open := os.Open
	if !f.isUsers {
		// It can be a link to anything.
		open = func(path string) (*os.File, error) { return g.opts.World.Open(g.ctx, path) }
		if g.opts.World.Permits(world.Effect{Kind: world.Read, Target: path}) != nil {
			g.warnf("%s is not loaded, since the grant does not allow reading it", f.heading)
			return f
		}
	}
	var err error
	f.text, err = markdown.Read(path, open)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
		err = errors.New("it is a link that leads nowhere")
	}
	if err != nil {
		g.warnf("%s is not loaded: %v", f.heading, err)
	}
	return f
}

// readClaudes is read for a file in Claude Code's format, whose comments are not for the model.
func (g *gathering) readClaudes(path string, byUser bool) file {
	f := g.read(path, byUser)
	if !g.texts[f.text] {
		f.text = markdown.WithoutComments(f.text)
	}
	return f
}

// add adds a file, and then those that it imports. Hops is how many imports have led to it.
func (g *gathering) add(f file, hops int) {
	if f.text == "" || g.texts[f.text] {
		return
	}
	g.texts[f.text] = true
	g.files = append(g.files, f)
	// An imported source file has words such as @param, and is no list of more.
	if f.isImport && !slices.Contains([]string{"", ".md", ".mdc", ".txt"}, strings.ToLower(filepath.Ext(f.path))) {
		return
	}
	for _, readings := range markdown.Mentions(f.text) {
		path := g.locate(readings, f)
		if path == "" {
			continue
		}
		if hops == maxHops || g.imports == maxImports {
			g.warnf("%s is not loaded, since imports go %d deep and number %d at most",
				g.opts.nameOf(path), maxHops, maxImports)
			return
		}
		g.imports++
		imported := g.read(path, f.isUsers)
		imported.isImport = true
		g.add(imported, hops+1)
	}
}

// locate returns the file that a word after an @ names, or "".
func (g *gathering) locate(readings []string, from file) string {
	// People link CLAUDE.md into place, and write its paths from either end of the link.
	dirs := []string{filepath.Dir(from.path), filepath.Dir(grant.RealPath(from.path))}
	for _, name := range readings {
		for _, dir := range slices.Compact(dirs) {
			path := filepath.Join(dir, name)
			if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
				path = filepath.Join(g.opts.Home, rest)
			} else if filepath.IsAbs(name) {
				path = filepath.Clean(name)
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return path
			}
		}
	}
	return ""
}

// addUsersOwn adds what the user has told exarch, Claude Code and Codex for all projects.
func (g *gathering) addUsersOwn() {
	const byUser = true
	if dir := g.opts.Config; dir != "" {
		own := g.read(filepath.Join(dir, "AGENTS.md"), byUser)
		own.heading = "The user's own AGENTS.md"
		g.add(own, 0)
	}
	if dir := g.opts.Codex; dir != "" {
		g.add(g.readAgents(dir, byUser), 0)
	}
	if dir := g.opts.Claude; dir != "" {
		g.add(g.readClaudes(filepath.Join(dir, "CLAUDE.md"), byUser), 0)
		g.addRules(filepath.Join(dir, "rules"), ".", byUser)
	}
}

// readAgents reads a directory's AGENTS.override.md, or else its AGENTS.md.
func (g *gathering) readAgents(dir string, byUser bool) file {
	if override := g.read(filepath.Join(dir, "AGENTS.override.md"), byUser); override.text != "" {
		return override
	}
	return g.read(filepath.Join(dir, "AGENTS.md"), byUser)
}

// mayHaveAny is a quick look at whether addDir would find anything in a directory.
func (g *gathering) mayHaveAny(rel string) bool {
	names := []string{"AGENTS.md", "CLAUDE.md", ".claude", ".exarch", ".larb", "AGENTS.override.md", "CLAUDE.local.md"}
	isThere := func(name string) bool { return state.Exists(filepath.Join(g.opts.Project, rel, name)) }
	return slices.ContainsFunc(names, isThere)
}

// addDir adds the files of a directory in the project, the most personal last.
func (g *gathering) addDir(rel string) {
	const byUser = false
	g.dirs[rel] = true
	dir := filepath.Join(g.opts.Project, rel)
	agents := g.readAgents(dir, byUser)
	g.add(agents, 0)
	g.add(g.read(filepath.Join(dir, ".exarch", "AGENTS.md"), byUser), 0)
	g.add(g.read(filepath.Join(dir, ".larb", "AGENTS.md"), byUser), 0)

	claudes := filepath.Join(dir, "CLAUDE.md")
	isOverridden := filepath.Base(agents.path) != "AGENTS.md" &&
		grant.RealPath(claudes) == grant.RealPath(filepath.Join(dir, "AGENTS.md"))
	if !isOverridden {
		g.add(withoutCopy(g.readClaudes(claudes, byUser), agents), 0)
	}
	g.add(g.readClaudes(filepath.Join(dir, ".claude", "CLAUDE.md"), byUser), 0)
	g.addRules(filepath.Join(dir, ".claude", "rules"), rel, byUser)
	g.add(g.readClaudes(filepath.Join(dir, "CLAUDE.local.md"), byUser), 0)
}

// withoutCopy returns only the lines in which a file differs from another, if four in five are the same.
// Many projects keep one text under two names, with each agent's name put in.
func withoutCopy(f, original file) file {
	known := map[string]bool{}
	for line := range strings.Lines(original.text) {
		known[strings.TrimSpace(line)] = true
	}
	var different []string
	for line := range strings.SplitSeq(f.text, "\n") {
		if trimmed := strings.TrimSpace(line); trimmed != "" && !known[trimmed] {
			different = append(different, line)
		}
	}
	const share = 5
	if rest := strings.Join(different, "\n"); len(rest)*share <= len(f.text) && original.text != "" {
		f.text = rest
		f.heading += ", where it differs from " + original.heading
	}
	return f
}

// addRules adds the files in a folder of rules. Those that name paths, which are relative to dir, are left waiting.
func (g *gathering) addRules(folder, dir string, byUser bool) {
	for _, path := range markdown.Files(folder) {
		f := g.read(path, byUser)
		fields, body := markdown.Split(f.text)
		f.text = markdown.WithoutComments(body)
		rule := scopedRule{file: f, dir: dir}
		paths := fields.List("paths")
		for _, text := range paths {
			patterns, err := pathglob.Compile(text)
			if err != nil {
				g.warnf("%s: a pattern under `paths` is left out, since %v", f.heading, err)
			}
			rule.patterns = append(rule.patterns, patterns...)
		}
		if len(paths) == 0 {
			g.add(f, 0)
			continue
		}
		rule.heading += ", for " + strings.Join(paths, ", ")
		g.waiting = append(g.waiting, rule)
	}
}

// join returns the files as one text, each under a heading. If room is short, imports are cut before any other.
func (g *gathering) join(room int) string {
	limit := fmt.Sprintf("instruction files may have %d KiB in all", room>>10)
	var cut []string
	for _, imports := range []bool{false, true} {
		for i := range g.files {
			f := &g.files[i]
			if f.isImport != imports {
				continue
			}
			f.text = g.opts.Redact(f.text)
			size := min(len(f.text), room)
			room -= size
			if size < len(f.text) {
				cut = append(cut, f.heading)
				f.text = strings.ToValidUTF8(f.text[:size], "") + "\n(cut short; view the file for the rest)"
			}
		}
	}
	if len(cut) > 0 {
		g.warnf("%s, so these are cut short: %.1000s", limit, strings.Join(cut, ", "))
	}
	var text strings.Builder
	for _, f := range g.files {
		fmt.Fprintf(&text, "\n## %s\n%s\n", f.heading, f.text)
	}
	return text.String()
}
