// Package skill finds Agent Skills folders, and offers their text and their tools in ral.
//
// A skill's text is advice to the model. Its tools run in the sandbox, under
// the skill's manifest met with the caller's grant, from a private copy of the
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
	var folders []string
	for _, dir := range []string{".exarch", ".agents", ".claude"} {
		if project != "" {
			folders = append(folders, filepath.Join(project, dir, "skills"))
		}
	}
	seen := map[string]bool{}
	for i, folder := range append(folders, InstallDir(dirs), filepath.Join(dirs.Home, ".agents", "skills")) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			dir := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(dir); err != nil || !info.IsDir() || entry.Name()[0] == '.' {
				continue
			}
			switch s, err := Open(dir); {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil:
				problems = append(problems, fmt.Errorf("the skill in %s is skipped: %w", dir, err))
			case !seen[s.Name]:
				seen[s.Name] = true
				s.Own = i >= len(folders)
				skills = append(skills, s)
			}
		}
	}
	slices.SortFunc(skills, func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
	return skills, problems
}

// Open reads the front of one skill.
func Open(dir string) (*Skill, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	text, err := readFile(root, textFile, 1<<20)
	if err != nil {
		return nil, err
	}
	absolute, _ := filepath.Abs(dir)
	s, _, err := parse(text.content, filepath.Base(absolute))
	if err != nil {
		return nil, err
	}
	_, missing := root.Lstat(manifestFile)
	s.Dir = dir
	s.HasTools = missing == nil
	return s, nil
}

// parse splits a SKILL.md into its front matter and its text.
func parse(content []byte, folderName string) (s *Skill, body string, err error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, "", fmt.Errorf("%s %w", textFile, err)
	}
	rest, opened := strings.CutPrefix(strings.TrimLeft(strings.ReplaceAll(text, "\r", "\n"), " \n"), "---")
	matter, body, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return nil, "", fmt.Errorf("%s must start with `name` and `description` between two lines of ---", textFile)
	}
	matter = strings.ReplaceAll(matter, "\u00a0", " ") // as it comes when pasted from a web page
	var front struct {
		Name, Description string
		ForUser           bool `yaml:"disable-model-invocation"`
	}
	if err := yaml.Unmarshal([]byte(matter), &front); err != nil {
		// Many skills have a colon or brackets in a bare value, which other agents read as text.
		bare := regexp.MustCompile(`(?m)^([\w-]+): +([^"'\[{|>\s].*: .*|\[.*\] .*)$`)
		if yaml.Unmarshal([]byte(bare.ReplaceAllString(matter, "$1: |-\n  $2")), &front) != nil {
			return nil, "", fmt.Errorf("the front matter of %s is not YAML: %s", textFile, oneLine(strings.TrimPrefix(err.Error(), "yaml: "), " "))
		}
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

func oneLine(text, gap string) string { return strings.Join(strings.Fields(text), gap) }

// IsName reports whether a skill can have this name, which becomes that of a folder and part of its functions'.
func IsName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && !strings.Contains(name+"_", "__") &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}
