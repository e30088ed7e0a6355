// Package skill finds Agent Skills folders and commands, and offers their text and their tools in ral.
//
// A skill's text is advice to the model. Its tools run in the sandbox, under
// both the skill's manifest and the caller's grant, from a private copy of the
// very bytes whose signature was checked.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/internal/state"
)

const (
	textFile      = "SKILL.md"
	manifestFile  = "skill.ral"
	signatureFile = "skill.sig"

	longestText = 1 << 20 // bytes of SKILL.md
	longestName = 64
)

// The scopes say whose a skill is, and start its full name.
const (
	projectScope = "project"
	userScope    = "user"
	codexScope   = "prompts"
)

// A Skill is a folder, and what the front of its SKILL.md says. Or else it is a command, which is one such file.
type Skill struct {
	Name, Description string
	// Hint says what arguments it takes.
	Hint string
	Dir  string
	// Own is set if the user installed it, and not set if it came with the project.
	Own       bool
	HasTools  bool
	IsCommand bool
	// ForUser is set if the skill asks not to be offered to the model, and ForModel if not to the user.
	ForUser, ForModel bool

	isDescribed bool // in its front matter
	scope       string
	alias       string   // another name that it is found by
	file        string   // that has its text
	body        string   // of a command
	names       []string // of its arguments
	toolList    *event.Tools
	delegate    string // the kind of sub-agent that is to carry it out, if any is
}

// FullName says whose the skill is too, for where its name is taken.
func (s *Skill) FullName() string { return s.scope + ":" + s.Name }

// InstallDir is where `skill install` puts skills.
func InstallDir(dirs state.Dirs) string { return filepath.Join(dirs.Config, "skills") }

// Find returns the skills, by name, and a problem for each that it had to skip.
// One in the project hides the user's own of the same name. project may be "".
func Find(dirs state.Dirs, project string) (skills []*Skill, problems []error) {
	var projectFolders []string
	if project != "" {
		for _, dir := range []string{".exarch", ".agents", ".claude", ".codex"} {
			projectFolders = append(projectFolders, filepath.Join(project, dir, "skills"))
		}
	}
	ownFolders := []string{InstallDir(dirs), filepath.Join(dirs.Home, ".agents", "skills")}
	for _, dir := range []string{dirs.Claude, dirs.Codex} {
		if dir != "" {
			ownFolders = append(ownFolders, filepath.Join(dir, "skills"))
		}
	}

	seen := map[string]bool{}
	for i, folder := range slices.Concat(projectFolders, ownFolders) {
		for _, dir := range subfolders(folder) {
			s, err := Open(dir)
			isClaudes := filepath.Dir(folder) == dirs.Claude || filepath.Base(filepath.Dir(folder)) == ".claude"
			if err == nil && !isClaudes {
				err = s.checkDescribed()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist):
			// A folder without a SKILL.md is not a skill.
			case err != nil:
				problems = append(problems, fmt.Errorf("the skill in %s is skipped: %w", dir, err))
			case !seen[s.Name]:
				seen[s.Name] = true
				s.Own = i >= len(projectFolders)
				s.scope = projectScope
				if s.Own {
					s.scope = userScope
				}
				skills = append(skills, s)
			}
		}
	}
	slices.SortFunc(skills, func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
	return skills, problems
}

// subfolders lists the folders in a folder, and the links to folders, but not hidden ones.
func subfolders(folder string) (dirs []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		dir := filepath.Join(folder, entry.Name())
		info, err := os.Stat(dir)
		if err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Open reads the front of one skill.
func Open(dir string) (*Skill, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := textFile
	if _, err := root.Lstat(name); err != nil {
		entries, _ := fs.ReadDir(root.FS(), ".")
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), textFile) {
				name = entry.Name()
			}
		}
	}
	text, err := readFile(root, name, longestText)
	if err != nil {
		return nil, err
	}
	absolute, _ := filepath.Abs(dir)
	s, _, err := parse(text.content, filepath.Base(absolute))
	if err != nil {
		return nil, err
	}
	_, manifestErr := root.Lstat(manifestFile)
	s.Dir = dir
	s.file = filepath.Join(dir, name)
	s.HasTools = manifestErr == nil
	return s, nil
}

// parse splits a SKILL.md into its front matter and its text.
func parse(content []byte, folderName string) (s *Skill, body string, err error) {
	text := markdown.Text(content)
	fields, body := markdown.Split(text)
	plain := func(name string) string { return strings.ToLower(oneLine(name, "-")) }
	name := plain(fields.String("name"))
	switch {
	case strings.Contains(text, "\x00"):
		return nil, "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", textFile)
	case markdown.IsUnclosed(text):
		return nil, "", fmt.Errorf("%s: %w", textFile, markdown.ErrUnclosed)
	case !IsName(name) && !fields.IsYAML("name"):
		return nil, "", fmt.Errorf("the front matter of %s is not YAML: mend its `name`", textFile)
	case !IsName(name) && !strings.ContainsAny(name, `/\`):
		name = plain(strings.NewReplacer(".", " ", ":", " ").Replace(folderName)) // its own is a title, or missing
	}

	s = describe(name, fields, body)
	s.alias = plain(folderName)
	s.isDescribed = fields.String("description") != ""
	switch {
	case s.Description == "":
		return nil, "", s.checkDescribed()
	case !IsName(s.Name):
		return nil, "", fmt.Errorf("the name %.80q must be at most 64 letters, digits, `-` and single `_`", s.Name)
	}
	return s, body, nil
}

// checkDescribed holds a skill to the Agent Skills format. Only Claude Code does without a description.
func (s *Skill) checkDescribed() error {
	if s.isDescribed {
		return nil
	}
	return fmt.Errorf("%s must start with `name` and `description` between two lines of ---", textFile)
}

// describe reads the fields that skills and commands share. With no description, the first line serves.
func describe(name string, fields markdown.Fields, body string) *Skill {
	firstLine, _, _ := strings.Cut(body, "\n")
	description := cmp.Or(fields.String("description"), strings.TrimLeft(firstLine, "# "))
	s := &Skill{
		Name:        name,
		Description: oneLine(description+" "+fields.String("when-to-use"), " "),
		Hint:        fields.String("argument-hint"),
		ForUser:     fields.Bool("disable-model-invocation", false),
		ForModel:    !fields.Bool("user-invocable", true),
		names:       strings.Fields(strings.Join(fields.List("arguments"), " ")),
		toolList:    rules.ToolsIn(fields, "allowed-tools", "/"+name),
	}
	if s.names != nil && strings.Contains(fields.String("arguments"), ":") {
		s.names = nil // some other agent's records
	}
	if fields.String("context") == "fork" {
		s.delegate = cmp.Or(fields.String("agent"), "general-purpose")
	}
	return s
}

// oneLine joins the words of a text with gap.
func oneLine(text, gap string) string { return strings.Join(strings.Fields(text), gap) }

// IsName reports whether a skill can have this name, which becomes that of a folder and part of its functions'.
func IsName(name string) bool {
	if name == "" || len(name) > longestName || name[0] == '-' {
		return false
	}
	// Two underscores separate a skill's name from its tool's.
	if strings.Contains(name, "__") || strings.HasSuffix(name, "_") {
		return false
	}
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}
