package skill

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/state"
)

// A command is a skill that is one Markdown file, which the user calls by its name.

// initText is the command that exarch has of its own.
//
//go:embed init.md
var initText string

// findCommands returns the project's commands, the user's for Claude Code and for Codex, and exarch's own.
func findCommands(dirs state.Dirs, project string) (commands []*Skill, problems []error) {
	add := func(folder, scope string) {
		for _, path := range markdown.Files(folder) {
			command, err := readCommand(folder, path, scope, project)
			if err != nil {
				problems = append(problems, fmt.Errorf("the command in %s is skipped: %w", path, err))
			} else if command.body != "" {
				commands = append(commands, command)
			}
		}
	}
	if project != "" {
		add(filepath.Join(project, ".claude", "commands"), projectScope)
	}
	if dirs.Claude != "" {
		add(filepath.Join(dirs.Claude, "commands"), userScope)
	}
	if dirs.Codex != "" {
		add(filepath.Join(dirs.Codex, "prompts"), codexScope)
	}
	own := &Skill{
		Name:        "init",
		Description: "draft AGENTS.md for this project, or improve it",
		ForUser:     true,
		IsCommand:   true,
		scope:       "exarch",
		body:        initText,
	}
	return append(commands, own), problems
}

// readCommand names a command by its path in its folder, with colons for slashes.
func readCommand(folder, path, scope, project string) (*Skill, error) {
	if scope == projectScope && !grant.Within(grant.RealPath(path), project) {
		return nil, errors.New("it is a link that leaves the project")
	}
	text, err := markdown.Read(path, os.Open)
	if err != nil {
		return nil, err
	}
	fields, body := markdown.Split(text)
	if markdown.IsUnclosed(text) {
		return nil, markdown.ErrUnclosed
	}
	rel, _ := filepath.Rel(folder, strings.TrimSuffix(path, filepath.Ext(path)))
	name := strings.ReplaceAll(filepath.ToSlash(rel), "/", ":")

	command := describe(strings.ToLower(oneLine(name, "-")), fields, body)
	command.IsCommand = true
	command.Own = scope != projectScope
	command.Dir = filepath.Dir(path)
	command.file = path
	command.scope = scope
	command.alias = command.Name[strings.LastIndex(command.Name, ":")+1:]
	command.body = body
	return command, nil
}
