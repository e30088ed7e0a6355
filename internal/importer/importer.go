// Package importer finds what Claude Code and Codex are set up to run or to allow, and words it as settings for the
// user's config. It only reads, and nothing that it finds has any effect until the user has accepted it.
//
// What comes from a repository's files is for that project alone, runs in a sandbox, and lends
// none of the user's authority to push or to run outside. No product's sign-in is read.
package importer

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
)

// Options say where to look, and what the user has already.
type Options struct {
	Dirs state.Dirs
	// Project may be empty. Unless it IsTrusted, its files are not read.
	Project, Dir string
	IsTrusted    bool
	// Config is the user's, with what it has for this project.
	Config *config.Config
	// OwnServers names the servers that it has for every project. A survey adds those in the user's other files.
	OwnServers []string
	Getenv     func(string) string
	// IsReady reports whether a provider has a key or a sign-in.
	IsReady func(provider string) bool
	// ChosenModel is the model that the user has chosen for exarch, if any.
	ChosenModel string
}

// An Item is one thing that can be carried over.
type Item struct {
	Title        string
	From         string // the file
	IsRepository bool
	// IsGuard says that until it is imported, the agent may do something that the user has forbidden.
	IsGuard bool
	// Shown is the settings as they will be written, but for the user's own secrets.
	Shown string
	// Notes say how it will differ from what the user is used to.
	Notes     []string
	Additions []config.Addition
	// Outside, if it is set, takes the place of Additions for a hook that the user wants run outside the sandbox.
	Outside []config.Addition
}

// An Omission is something that cannot be carried over.
type Omission struct{ What, From, Why string }

// A Plan is all that was found.
type Plan struct {
	Items     []Item
	Omissions []Omission
	// Present is how many things the config has already.
	Present int
	// Unread is how many of the omissions are files that could not be read.
	Unread int
}

// A source is one file of another agent's.
type source struct {
	path string
	// project is the one that the file's settings are for, or is empty for all.
	project string
	// isRepository says that whoever wrote the project may have written the file.
	isRepository bool
}

// A survey builds a plan.
type survey struct {
	Options
	Plan
	// claimed says which file each setting that can be given only once has been taken from.
	claimed map[string]string
	// declined has the servers in the project's .mcp.json that the user has turned off.
	declined []string
	// hooksOff is the file that turns off Claude Code's hooks, if one has.
	hooksOff string
	limits   []Limit
}

// Survey reads the user's files and then the project's. One that cannot be read is an omission.
func Survey(options Options) Plan {
	s := &survey{Options: options, claimed: map[string]string{}}
	for _, file := range s.files() {
		switch {
		case !state.Exists(file.path):
		case file.isRepository && !s.IsTrusted:
			s.omit(file.source, "all of it", "the project is not fully trusted; run 'exarch trust' first")
		default:
			if err := file.read(file.source); err != nil && !errors.Is(err, fs.ErrNotExist) {
				s.omitFile(file.source, err)
			}
		}
	}
	return s.Plan
}

// HasSources reports whether there is any file to survey. It needs only the places in the options.
func HasSources(options Options) bool {
	s := &survey{Options: options}
	return slices.ContainsFunc(s.files(), func(f file) bool { return state.Exists(f.path) })
}

// A file is a source, and how to read it.
type file struct {
	source
	read func(source) error
}

// files lists the sources. Where two disagree the first wins, so the user's come before the repository's.
func (s *survey) files() []file {
	own := func(dir, name string, read func(source) error) file {
		return file{source{path: filepath.Join(dir, name)}, read}
	}
	// Claude Code keeps this file beside its folder, unless that has been moved.
	stateDir := s.Dirs.Claude
	if stateDir == filepath.Join(s.Dirs.Home, ".claude") {
		stateDir = s.Dirs.Home
	}
	files := []file{
		own(stateDir, ".claude.json", s.readClaudeState),
		own(s.Dirs.Claude, "settings.local.json", s.readClaudeSettings),
		own(s.Dirs.Claude, "settings.json", s.readClaudeSettings),
		own(s.Dirs.Codex, "config.toml", s.readCodexConfig),
		own(s.Dirs.Codex, "hooks.json", s.readCodexHooks),
		own(s.Dirs.Codex, "rules", s.readCodexRules),
	}
	if s.Project == "" {
		return files
	}

	repository := func(dir, name string, read func(source) error) file {
		return file{source{path: filepath.Join(dir, name), project: s.Project, isRepository: true}, read}
	}
	files = append(files,
		repository(s.Project, ".claude/settings.local.json", s.readClaudeSettings),
		repository(s.Project, ".claude/settings.json", s.readClaudeSettings),
		repository(s.Project, ".mcp.json", s.readServerFile),
		repository(s.Project, ".codex/config.toml", s.readCodexConfig),
		repository(s.Project, ".codex/hooks.json", s.readCodexHooks),
		repository(s.Project, ".codex/rules", s.readCodexRules),
	)
	for dir := s.Dir; len(dir) > len(s.Project); dir = filepath.Dir(dir) {
		for _, name := range []string{".claude/settings.json", ".mcp.json", ".codex/config.toml"} {
			files = append(files, repository(dir, name, s.readDeeperFile))
		}
	}
	return files
}

func (s *survey) readDeeperFile(from source) error {
	s.omit(from, "any hooks, servers and allow rules", "it is below the project's root, where they would run")
	if filepath.Ext(from.path) != ".toml" {
		return nil
	}
	file, err := s.readTOML(from)
	s.addCodexLimits(from, file)
	return err
}

func (s *survey) omit(from source, what, why string) {
	omission := Omission{What: what, From: s.short(from.path), Why: why}
	if !slices.Contains(s.Omissions, omission) {
		s.Omissions = append(s.Omissions, omission)
	}
}

func (s *survey) omitFile(from source, cause error) {
	s.Unread++
	s.omit(from, "all of it", strings.TrimLeft(strings.TrimPrefix(cause.Error(), from.path), ": "))
}

// offer adds an item to the plan. A repository's is shown whole, since code could hide inside a false secret.
func (s *survey) offer(from source, item Item, secrets ...string) {
	item.From = s.short(from.path)
	item.IsRepository = from.isRepository
	if !s.fitsEntry(from, &item) {
		return
	}
	var lines []string
	for i, addition := range item.Additions {
		item.Additions[i].Project = s.entryFor(from)
		item.Additions[i].IsSecret = len(secrets) > 0
		line := addition.Entry()
		if addition.Under != "" {
			line = addition.Under + ": [" + line + "]"
		}
		lines = append(lines, line)
	}
	item.Shown = strings.Join(lines, "\n")
	if len(secrets) > 0 && !from.isRepository {
		for _, secret := range secrets {
			item.Shown = strings.ReplaceAll(item.Shown, inQuotes(secret), "[hidden]")
		}
		item.Notes = append(item.Notes, "it holds a key, which is copied; only you will be able to read your config")
	}
	s.Items = append(s.Items, item)
}

// offerListed offers one more item for a list in the config.
func (s *survey) offerListed(from source, title, key string, present []string, text string, notes ...string) {
	if slices.Contains(present, text) {
		s.Present++
		return
	}
	if s.isClaimed(from, key+" "+text) {
		return
	}
	addition := config.Addition{Under: key, Source: quote(text)}
	s.offer(from, Item{Title: title, Notes: notes, Additions: []config.Addition{addition}})
}

// isClaimed reports whether the plan has a setting already. If not, it is taken to be about to get it.
func (s *survey) isClaimed(from source, setting string) bool {
	if s.claimed[setting] != "" {
		return true
	}
	s.claimed[setting] = s.short(from.path)
	return false
}

// short writes a path from the project's root, or else from home.
func (s *survey) short(path string) string {
	if rel, err := filepath.Rel(s.Project, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return ral.AbbreviateHome(path, s.Dirs.Home)
}
