package skill

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options say where skills are, and what their tools may be given.
type Options struct {
	Dirs    state.Dirs
	Project string // "" leaves out the project's skills
	Version string
	Session string // its id
	// NoSnippets is for a shell of the user's, which may have no grant for them to run under.
	NoSnippets bool
	// Env returns what any program of the session starts with, and Dir is where a skill's program does.
	Env func() []string
	Dir string
	// Secret returns a variable that the user has listed for a skill, or says why not.
	Secret func(skill, name string) (string, error)
	// Confirm asks the user before the first use of a tool that nobody trusted vouches for.
	Confirm func(context.Context, world.Item) bool
	Warn    func(message string)
}

// A Library is a session's skills. Only their names and descriptions are read until one is used.
type Library struct {
	options Options
	skills  []*loaded
	groups  []*ral.Group
}

// A loaded skill reads the rest of its folder once, on first need.
type loaded struct {
	*Skill
	options *Options
	content func() (*content, error)
	tools   tools
}

// content is a skill's folder, read and verified.
type content struct {
	files  Files
	text   string
	signer Signer
	dir    string // the folder that programs see
}

// Load finds the skills and the commands, and warns of each that is broken. The first of a name wins.
func Load(options Options) *Library {
	l := &Library{options: options}
	skills, problems := Find(options.Dirs, options.Project)
	commands, more := findCommands(options.Dirs, options.Project)
	for _, problem := range append(problems, more...) {
		options.Warn(problem.Error())
	}
	for _, found := range append(skills, commands...) {
		s := &loaded{Skill: found, options: &l.options}
		s.content = sync.OnceValues(s.readOrWarn)
		l.skills = append(l.skills, s)
		if s.HasTools {
			l.groups = append(l.groups, &ral.Group{Name: "skill__" + s.Name, Load: s.functions})
		}
	}
	return l
}

// CopiesDir holds the private copies of skills, which their programs run from.
func CopiesDir(dirs state.Dirs) string { return filepath.Join(dirs.Cache, "skills") }

// Copies returns the folder that the grant must let be read, or "" if no skill needs one.
func (l *Library) Copies() string {
	if !slices.ContainsFunc(l.skills, (*loaded).needsCopy) {
		return ""
	}
	return CopiesDir(l.options.Dirs)
}

// needsCopy is true of the user's own skills, which are where no grant reads, and of
// any with tools, which the agent must not be able to change.
func (s *loaded) needsCopy() bool { return !s.IsCommand && (s.Own || s.HasTools) }

// readOrWarn is readFolder, and also tells the user of a failure.
func (s *loaded) readOrWarn() (*content, error) {
	c, err := s.readFolder()
	if err != nil {
		err = fmt.Errorf("the skill %s cannot be used: %w", s.Name, err)
		s.options.Warn(err.Error())
	}
	return c, err
}

// readFolder reads and verifies the skill, and makes the private copy if it needs one.
func (s *loaded) readFolder() (*content, error) {
	files, err := ReadFolder(s.Dir)
	if err != nil {
		return nil, err
	}
	signer, err := Keys{s.options.Dirs}.Verify(files)
	if err != nil {
		return nil, err
	}
	_, text, err := parse(files.text(), s.Name)
	if err != nil {
		return nil, err
	}

	c := &content{files: files, text: text, signer: signer, dir: s.Dir}
	if !s.needsCopy() {
		return c, nil
	}
	c.dir = filepath.Join(CopiesDir(s.options.Dirs), s.Name+"-"+files.digest())
	if files.sameAs(c.dir) {
		return c, nil
	}
	return c, files.writeAs(c.dir)
}

// Skills returns them all: the skills by name, and then the commands. Several may have one name.
func (l *Library) Skills() (skills []*Skill) {
	for _, s := range l.skills {
		skills = append(skills, s.Skill)
	}
	return skills
}

// Limits on what the model is shown, in bytes.
const (
	promptRoom      = 4000 // all skills in the prompt; those past it are found with skill-list
	descriptionRoom = 300  // one skill there
	fileListRoom    = 1500 // the list of a skill's files
)

// offered returns the skills that the model may choose by itself.
func (l *Library) offered() []*Skill {
	return slices.DeleteFunc(l.Skills(), func(s *Skill) bool { return s.ForUser || s.IsCommand })
}

// Prompt lists the skills for the model.
func (l *Library) Prompt() string {
	var b strings.Builder
	leftOut := 0
	for _, s := range l.offered() {
		line := "- " + s.Name + ": " + diag.Clip(s.Description, descriptionRoom) + "\n"
		if b.Len()+len(line) <= promptRoom {
			b.WriteString(line)
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&b, "`skill-list` has %d more.\n", leftOut)
	}
	if b.Len() == 0 {
		return ""
	}
	return "\n# Skills\nWhen one fits the task, first read it with `skill NAME`.\n" + b.String()
}

// Define adds the skills' functions to a shell.
func (l *Library) Define(shell *ral.Shell) {
	shell.DefineGroups(l.groups...)
	shell.DefineSection("Skills", ral.Function{
		Name: "skill",
		Type: "String -> String",
		Doc:  "skill NAME: a skill's instructions, or a command's. Arguments may follow the name, in one string.",
		Run: func(call *ral.Call, args []value.Value) (value.Value, error) {
			text, err := l.read(call, value.Text(args[0]))
			return value.String(text), err
		},
	}, ral.Function{
		Name: "skill-list",
		Type: "[[name: String, description: String]]",
		Doc:  "The skills that there are.",
		Run: func(*ral.Call, []value.Value) (value.Value, error) {
			return value.ListOf(l.offered(), func(s *Skill) value.Value {
				return value.NewRecord(map[string]value.Value{
					"name":        value.String(s.Name),
					"description": value.String(s.Description),
				})
			}), nil
		},
	})
}

// Close ends the skills' programs.
func (l *Library) Close() {
	for _, s := range l.skills {
		s.tools.close()
	}
}
