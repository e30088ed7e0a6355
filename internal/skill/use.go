package skill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/macro"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A NotFoundError says that no skill or command has a name.
type NotFoundError struct {
	Name string
	// Nearest is the name that may have been meant, or "".
	Nearest string
}

// Error says what to try.
func (e *NotFoundError) Error() string {
	if e.Nearest != "" {
		return fmt.Sprintf("there is no skill %q; did you mean %s?", e.Name, e.Nearest)
	}
	return fmt.Sprintf("there is no skill %q; `skill-list` gives them all", e.Name)
}

// find takes a name, a full name, a skill's folder, or the last part of a command's name if no other has that.
func (l *Library) find(name string) (*loaded, error) {
	name = strings.ToLower(strings.TrimPrefix(name, "/"))
	var names []string
	var aliased []*loaded
	for _, s := range l.skills {
		if s.Name == name || s.FullName() == name {
			return s, nil
		}
		if s.alias == name {
			aliased = append(aliased, s)
		}
		names = append(names, s.Name)
	}
	switch len(aliased) {
	case 0:
		return nil, &NotFoundError{Name: name, Nearest: diag.Nearest(name, slices.Values(names))}
	case 1:
		return aliased[0], nil
	}
	return nil, &NotFoundError{Name: name, Nearest: aliased[0].Name + " or " + aliased[1].Name}
}

// A Use is a skill or a command that is about to be given to the model.
type Use struct {
	*Skill
	template macro.Template
	// closing says where its other files are, and is not filled in.
	closing string
}

// Use finds a skill or a command, which w must allow to be read if it is the project's.
func (l *Library) Use(w world.World, name string) (*Use, error) {
	s, err := l.find(name)
	if err != nil {
		return nil, err
	}
	// A skill's folder may be a link to the user's own. A command that leaves the project was never loaded.
	isInProject := !s.Own && s.file != "" && grant.Within(grant.RealPath(s.file), l.options.Project)
	if isInProject && w.Permits(world.Effect{Kind: world.Read, Target: s.file}) != nil {
		return nil, fmt.Errorf("%s cannot be used, since the grant does not allow reading %s", s.Name, s.file)
	}
	use := &Use{Skill: s.Skill}
	use.template = macro.Template{Text: s.body, Names: s.names, DoubledDollars: s.scope == codexScope}
	dir := s.Dir
	if !s.IsCommand {
		c, err := s.content()
		if err != nil {
			return nil, err
		}
		dir = c.dir
		use.template.Text = l.moved(c.text, s.Dir, dir)
		use.closing = s.closing(c)
	}
	if s.delegate != "" {
		use.closing += "\n\nHand all this to a sub-agent of the kind " + s.delegate + ", and report what it replies."
	}
	use.template.Variables = map[string]string{
		"CLAUDE_SKILL_DIR":   dir,
		"CLAUDE_PROJECT_DIR": l.options.Dir,
		"CLAUDE_SESSION_ID":  l.options.Session,
	}
	return use, nil
}

// moved points a text at the copy of its skill's folder, where it names the folder itself, which no grant reads.
func (l *Library) moved(text, from, to string) string {
	rel, err := filepath.Rel(l.options.Dirs.Home, from)
	if from == to || err != nil {
		return text
	}
	rel = "/" + filepath.ToSlash(rel) + "/"
	to += "/"
	return strings.NewReplacer(from+"/", to, "~"+rel, to, "$HOME"+rel, to, "${HOME}"+rel, to).Replace(text)
}

func (s *loaded) closing(c *content) (text string) {
	isOwnFile := func(name string) bool {
		return strings.EqualFold(name, textFile) || name == signatureFile || name == manifestFile
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.files)), isOwnFile)
	if len(others) > 0 {
		list := diag.Clip(strings.Join(others, ", "), fileListRoom)
		text += fmt.Sprintf("\n\nThis skill's other files are in %s: %s", c.dir, list)
	}
	if s.HasTools {
		text += fmt.Sprintf("\n\n`explain skill__%s` lists its tools.", s.Name)
	}
	return text
}

// HasSnippets reports whether Text will run anything.
func (u *Use) HasSnippets() bool { return u.template.HasSnippets() }

// Text returns the instructions, with their arguments and the output of their snippets.
// Prose is the part that the author wrote, in which to look for the files that they mention.
func (u *Use) Text(ctx context.Context, arguments string, shell macro.Shell) (text, prose string) {
	run := func(snippet macro.Snippet) string { return shell.Run(ctx, snippet) }
	text, prose = u.template.Fill(arguments, run)
	return text + u.closing, prose
}

// Tools returns the list that the user's task is held to, or nil.
func (u *Use) Tools() *event.Tools {
	if u.toolList == nil {
		return nil
	}
	var pairs []string
	for name, value := range u.template.Variables {
		pairs = append(pairs, "${"+name+"}", value)
	}
	fill := func(rules []string) (filled []string) {
		for _, rule := range rules {
			filled = append(filled, strings.NewReplacer(pairs...).Replace(rule))
		}
		return filled
	}
	return &event.Tools{Of: u.toolList.Of, Only: fill(u.toolList.Only), Never: fill(u.toolList.Never), Asks: true}
}

// HasToolLists reports whether any skill or command has a list of tools.
func (l *Library) HasToolLists() bool {
	return slices.ContainsFunc(l.skills, func(s *loaded) bool { return s.toolList != nil })
}

// read is the ral function skill. What follows the name is taken for arguments.
func (l *Library) read(call *ral.Call, line string) (string, error) {
	name, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
	use, err := l.Use(call.World(), name)
	if err != nil {
		return "", err
	}
	if err := call.World().Use(call.Context(), rules.UsingSkill(use.Name)); err != nil {
		return "", err
	}
	if use.ForUser && use.HasSnippets() {
		return "", errors.New(use.Name + " runs commands, and only the user may start it")
	}
	if l.options.NoSnippets {
		asWritten := func(s macro.Snippet) string { return "(not run: " + strings.TrimSpace(s.Script) + ")" }
		text, _ := use.template.Fill(strings.TrimSpace(arguments), asWritten)
		return text + use.closing, nil
	}
	shell := macro.Shell{World: call.World(), Dir: call.Dir(), Env: call.State().Env}
	text, _ := use.Text(call.Context(), strings.TrimSpace(arguments), shell)
	return text, nil
}
