package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/phrase"
)

// Describe lists what was done, for the user.
func (out *Outcome) Describe() string {
	var b strings.Builder
	started := out.Task.Started.Local().Format(time.DateTime)
	fmt.Fprintf(&b, "%s the task of %s: %s\n", out.request.describe(), started, out.Task.Title)
	line := func(verb, object string) { fmt.Fprintf(&b, "  %-8s%s\n", verb, object) }

	changed := false
	inTree := map[Path]int{}
	wholeDirs := largeDirs(out.Steps)
	var within Path
	for _, step := range out.Steps {
		changed = changed || step.Left == ""
		switch {
		case wholeDirs[step.Path] > 0 && !step.IsFile():
			verb, name := step.describe()
			line(verb, fmt.Sprintf("%s and the %s in it", name, phrase.Count(wholeDirs[step.Path], "path")))
			within = step.Path
		case within != "" && step.Path != within && step.Path.isWithin(within) && step.Left == "":
		case step.Class == Source || (step.Left != "" && !step.Harmless):
			line(step.describe())
		case step.Left == "":
			inTree[step.Tree]++
		}
	}
	for _, tree := range slices.Sorted(maps.Keys(inTree)) {
		line("update", fmt.Sprintf("%s/: %s", tree, phrase.Count(inTree[tree], "path")))
	}
	for _, step := range out.Git {
		changed = changed || step.Left == ""
		if step.Left == "" {
			line("git", out.DescribeGit(step))
		} else {
			line("leave", fmt.Sprintf("git: cannot %s: %s", out.DescribeGit(step), step.Left))
		}
	}

	if !changed {
		b.WriteString("Nothing was changed.\n")
	}
	if changed && !out.request.Redo && !out.request.Preview {
		b.WriteString("What was there is saved: 'exarch undo --redo' brings it back.\n")
	}
	if len(out.NoRedo) > 0 {
		fmt.Fprintf(&b, "There was no room to save %s.\n", Some(out.NoRedo))
	}
	return b.String()
}

// largeDirs counts the steps in each outermost directory that comes or goes whole, if they are too many to list.
func largeDirs(steps []Step) map[Path]int {
	const mostListed = 20
	counts := map[Path]int{}
	var top Path
	for _, step := range steps {
		isWhole := (step.Before.Kind == Dir) != (step.After.Kind == Dir) && !step.IsFile() && step.From == ""
		switch {
		case step.Left != "":
		case top != "" && step.Path != top && step.Path.isWithin(top):
			counts[top]++
		case isWhole && step.Class == Source:
			top = step.Path
		}
	}
	maps.DeleteFunc(counts, func(_ Path, count int) bool { return count <= mostListed })
	return counts
}

// DescribeGit names a step's repository too, unless that is the project's own.
func (out *Outcome) DescribeGit(step gitundo.Step) string {
	dir := pathOf(string(step.GitDir)).relative(out.root)
	if dir == ".git" {
		return step.Describe()
	}
	return fmt.Sprintf("%s in %s", step.Describe(), dir)
}

func (r Request) describe() string {
	switch {
	case r.Preview && r.Redo:
		return "Would redo"
	case r.Preview:
		return "Would undo"
	case r.Redo:
		return "Redoing"
	}
	return "Undoing"
}

func (s Step) describe() (verb, object string) {
	name := s.Path.String()
	if s.Earlier != "" {
		return "leave", fmt.Sprintf("%s: %s; its earlier version is %s", name, s.Left, s.Earlier)
	}
	if s.From != "" && s.Left != "" {
		return "leave", fmt.Sprintf("%s, which should be %s: %s", s.From, name, s.Left)
	}
	if s.Left != "" {
		return "leave", name + ": " + s.Left
	}
	if s.From != "" {
		return "move", fmt.Sprintf("%s to %s", s.From, name)
	}
	if !s.IsFile() {
		name += "/"
	}
	switch {
	case s.After.Kind == "":
		return "remove", name
	case s.Merged:
		return "merge", name + ": later changes to it are kept"
	}
	return "restore", name
}

// String quotes a path that could not be read in a line of text.
func (p Path) String() string { return phrase.Name(string(p)) }

// Some names the first few of a list.
func Some[T any](list []T) string {
	const most = 10
	var names []string
	for _, item := range list[:min(len(list), most)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(list)-most)
	}
	return strings.Join(names, ", ")
}
