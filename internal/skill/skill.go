// Package skill finds Agent Skills folders, and offers their text and their tools in ral.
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
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	textFile      = "SKILL.md"
	manifestFile  = "skill.ral"
	signatureFile = "skill.sig"

	longestText = 1 << 20 // bytes of SKILL.md
	longestName = 64
)

// A Skill is a folder, and what the front of its SKILL.md says.
type Skill struct {
	Name, Description string
	Dir               string
	// Own is set if the user installed it, and not set if it came with the project.
	Own      bool
	HasTools bool
	// ForUser is set if the skill asks not to be offered to the model.
	ForUser bool
}

// InstallDir is where `skill install` puts skills.
func InstallDir(dirs state.Dirs) string { return filepath.Join(dirs.Config, "skills") }

// Find returns the skills, by name, and a problem for each that it had to skip.
// One in the project hides the user's own of the same name. project may be "".
func Find(dirs state.Dirs, project string) (skills []*Skill, problems []error) {
	var projectFolders []string
	if project != "" {
		for _, dir := range []string{".exarch", ".agents", ".claude"} {
			projectFolders = append(projectFolders, filepath.Join(project, dir, "skills"))
		}
	}
	ownFolders := []string{InstallDir(dirs), filepath.Join(dirs.Home, ".agents", "skills")}

	seen := map[string]bool{}
	for i, folder := range slices.Concat(projectFolders, ownFolders) {
		for _, dir := range subfolders(folder) {
			s, err := Open(dir)
			switch {
			case errors.Is(err, fs.ErrNotExist):
			// A folder without a SKILL.md is not a skill.
			case err != nil:
				problems = append(problems, fmt.Errorf("the skill in %s is skipped: %w", dir, err))
			case !seen[s.Name]:
				seen[s.Name] = true
				s.Own = i >= len(projectFolders)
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
	text, err := readFile(root, textFile, longestText)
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
	s.HasTools = manifestErr == nil
	return s, nil
}

// parse splits a SKILL.md into its front matter and its text.
func parse(content []byte, folderName string) (s *Skill, body string, err error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, "", fmt.Errorf("%s %w", textFile, err)
	}
	text = strings.ReplaceAll(text, "\r", "\n")
	rest, opened := strings.CutPrefix(strings.TrimLeft(text, " \n"), "---")
	matter, body, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return nil, "", fmt.Errorf("%s must start with `name` and `description` between two lines of ---", textFile)
	}
	front, err := parseFrontMatter(matter)
	if err != nil {
		return nil, "", err
	}

	s = &Skill{
		Name:        strings.ToLower(oneLine(cmp.Or(front.Name, folderName), "-")),
		Description: oneLine(front.Description, " "),
		ForUser:     front.ForUser,
	}
	switch {
	case s.Description == "":
		return nil, "", fmt.Errorf("%s has no `description`, which is how a model knows when to use it", textFile)
	case !IsName(s.Name):
		return nil, "", fmt.Errorf("the name %.80q must be at most 64 letters, digits, `-` and single `_`", s.Name)
	}
	return s, strings.TrimSpace(body), nil
}

type frontMatter struct {
	Name, Description string
	ForUser           bool `yaml:"disable-model-invocation"`
}

func parseFrontMatter(text string) (*frontMatter, error) {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as it comes when pasted from a web page
	var front frontMatter
	strictErr := yaml.Unmarshal([]byte(text), &front)
	if strictErr == nil {
		return &front, nil
	}

	// Many skills have a colon or brackets in a bare value, which other agents read as text. Quote those, and retry.
	bareValue := regexp.MustCompile(`(?m)^([\w-]+): +([^"'\[{|>\s].*: .*|\[.*\] .*)$`)
	quoted := bareValue.ReplaceAllString(text, "$1: |-\n  $2")
	if err := yaml.Unmarshal([]byte(quoted), &front); err != nil {
		reason := strings.TrimPrefix(strictErr.Error(), "yaml: ")
		return nil, fmt.Errorf("the front matter of %s is not YAML: %s", textFile, oneLine(reason, " "))
	}
	return &front, nil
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
