package checkpoint

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo"
)

// An Outcome is what an undo does, or would do. Its paths start from the project's root, if they are below it.
type Outcome struct {
	Task  Task
	Steps []Step // in order of path
	Git   []gitundo.Step
	// NoRedo are files that there was no room to keep.
	NoRedo []Path

	request Request
	root    Path
}

// add takes a plan's steps. It joins the two halves of each move, and of each change of kind.
func (out *Outcome) add(root Path, steps, left []Step, git []gitundo.Step) {
	out.root = root
	waiting := map[Path]Step{}
	for _, step := range steps {
		_, name := step.Path.split()
		if step.From != "" && strings.HasPrefix(name, tempPrefix) {
			waiting[step.Path] = step
			continue
		}
		if first, found := waiting[step.From]; found && (step.Left == "" || first.Left != "") {
			step.From = first.From
		}
		out.Steps = append(out.Steps, step)
	}
	out.Steps = append(out.Steps, left...)
	for i, step := range out.Steps {
		out.Steps[i].Change = step.relative(root)
	}
	slices.SortStableFunc(out.Steps, func(a, b Step) int { return strings.Compare(string(a.Path), string(b.Path)) })
	out.Git = append(out.Git, git...)
}

// HasFailed reports whether anything was left through a fault, so that another try may do better.
func (out *Outcome) HasFailed() bool {
	return slices.ContainsFunc(out.Steps, func(s Step) bool { return s.Failed }) || len(stepsToRetry(out.Git)) > 0
}

func (out *Outcome) forgetFailed() {
	out.Steps = slices.DeleteFunc(out.Steps, func(s Step) bool { return s.Failed })
	out.Git = slices.DeleteFunc(out.Git, func(s gitundo.Step) bool { return s.Failed && !s.Final })
}

func (out *Outcome) isComplete() bool {
	filesLeft := slices.ContainsFunc(out.Steps, func(s Step) bool { return s.Left != "" && !s.Harmless })
	// An entry that the user has staged again is theirs, but a branch that is left still has the task's commits.
	gitLeft := slices.ContainsFunc(out.Git, func(s gitundo.Step) bool {
		return s.Failed || (s.Left != "" && s.Index == nil)
	})
	return !filesLeft && !gitLeft
}

// HasUnclear reports whether anything is left that [Request.Force] would take back.
func (out *Outcome) HasUnclear() bool {
	return slices.ContainsFunc(out.Steps, func(s Step) bool { return s.verdict == leftUnclear })
}

// Files returns the steps that concern source files, and any other that leaves something that matters.
func (out *Outcome) Files() (steps []Step) {
	for _, step := range out.Steps {
		isLeft := step.Left != "" && !step.Harmless
		if isLeft || (step.Class == Source && (step.IsFile() || step.From != "" || step.Left != "")) {
			steps = append(steps, step)
		}
	}
	return steps
}
