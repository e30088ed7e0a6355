// Package agentkind reads Claude Code's definitions of agents, in .claude/agents, as kinds of sub-agent.
package agentkind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/markdown"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Limits on what the model is shown, in bytes.
const (
	promptRoom      = 4000
	descriptionRoom = 240
)

// A Kind is what a sub-agent is told, and held to, from its start.
type Kind struct {
	Name, Description string
	Instructions      string
	Tools             *event.Tools // nil if it has them all
	// Model is as it is written, such as "haiku" or "inherit".
	Model    string
	MaxTurns int
	OwnTree  bool
	ReadOnly bool
}

// Kinds are in order of name.
type Kinds []*Kind

// Find reads a project's definitions, under a world's grant, and then the user's own. The first of a name wins.
// Either directory may be "". It returns a problem for each file that it had to skip.
func Find(ctx context.Context, w world.World, project, users string) (kinds Kinds, problems []error) {
	add := func(folder string, open func(string) (*os.File, error)) {
		for _, path := range markdown.Files(folder) {
			kind, err := read(path, open)
			isSame := func(other *Kind) bool { return other.Name == kind.Name }
			if err != nil {
				problems = append(problems, fmt.Errorf("the agent in %s is skipped: %w", path, err))
			} else if kind != nil && !slices.ContainsFunc(kinds, isSame) {
				kinds = append(kinds, kind)
			}
		}
	}
	if project != "" {
		add(filepath.Join(project, ".claude", "agents"), func(path string) (*os.File, error) {
			if err := w.Permits(world.Effect{Kind: world.Read, Target: path}); err != nil {
				return nil, errors.New("the grant does not allow reading it")
			}
			return w.Open(ctx, path)
		})
	}
	if users != "" {
		add(filepath.Join(users, "agents"), os.Open)
	}
	slices.SortFunc(kinds, func(a, b *Kind) int { return strings.Compare(a.Name, b.Name) })
	return kinds, problems
}

// read returns nil for a file with no front matter, which is documentation that is kept with the definitions.
func read(path string, open func(string) (*os.File, error)) (*Kind, error) {
	text, err := markdown.Read(path, open)
	if err != nil {
		return nil, err
	}
	fields, body := markdown.Split(text)
	if markdown.IsUnclosed(text) {
		return nil, markdown.ErrUnclosed
	}
	if !fields.Has("name") && !fields.Has("description") {
		return nil, nil
	}
	name := cmp.Or(fields.String("name"), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	kind := &Kind{
		Name:         plainName(name),
		Description:  fields.String("description"),
		Instructions: body,
		Model:        strings.ToLower(fields.String("model")),
		OwnTree:      fields.String("isolation") == "worktree",
		ReadOnly:     fields.String("permission-mode") == "plan",
	}
	kind.MaxTurns, _ = strconv.Atoi(fields.String("max-turns"))
	kind.Tools = rules.ToolsIn(fields, "tools", "the definition of the agent "+kind.Name)
	if fields.String("tools") == "[]" {
		kind.Tools = &event.Tools{Of: "the definition of the agent " + kind.Name, Only: []string{"Read"}}
	}
	if skills := fields.List("skills"); len(skills) > 0 {
		kind.Instructions += "\n\nFirst read these with `skill NAME`: " + strings.Join(skills, ", ")
	}
	return kind, nil
}

func plainName(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "-")) }

// Named finds a kind. Claude Code's own are known too, since projects' instructions name them.
func (kinds Kinds) Named(name string) (*Kind, error) {
	name = plainName(name)
	var names []string
	for _, kind := range kinds {
		if kind.Name == name {
			return kind, nil
		}
		names = append(names, kind.Name)
	}
	switch name {
	case "general-purpose":
		return &Kind{Name: name}, nil
	case "explore", "plan":
		return &Kind{Name: name, ReadOnly: true}, nil
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no kind of agent %.80q, nor any other; leave `kind` out", name)
	}
	return nil, fmt.Errorf("there is no kind of agent %.80q; there are %s", name, strings.Join(names, ", "))
}

// Prompt lists the kinds for the model. Past its room, it gives only their names.
func (kinds Kinds) Prompt() string {
	if len(kinds) == 0 {
		return ""
	}
	var described strings.Builder
	var others []string
	for _, kind := range kinds {
		line := "- " + kind.Name + ": " + diag.Clip(kind.Description, descriptionRoom) + "\n"
		if described.Len()+len(line) <= promptRoom {
			described.WriteString(line)
		} else {
			others = append(others, kind.Name)
		}
	}
	if len(others) > 0 {
		described.WriteString("Also: " + diag.Clip(strings.Join(others, ", "), promptRoom) + "\n")
	}
	return "\n# Kinds of sub-agent\nEach has instructions of its own. When one fits, or is asked for by name, " +
		"start it with exarch-agents `start [kind: KIND, name: NAME, prompt: TASK].\n" + described.String()
}
