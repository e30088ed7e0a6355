package guard

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// unstagedDenials has the denied files whose committed changes a `git reset` has unstaged.
// Git cannot stage those again, so the next commit would drop them in silence.
type unstagedDenials struct {
	byPath sync.Map // of unstaged
}

// An unstaged is what a reset has left of one file in an index.
type unstaged struct {
	gitDir, name string
	// wanted is what the index had before.
	stages, wanted []index.Entry
}

// mentionsGit reports whether a command, or the script that it is given, seems to have git do something.
func mentionsGit(argv []string, action string) bool {
	words := strings.Fields(strings.Join(argv, " "))
	isGit := func(word string) bool { return filepath.Base(word) == "git" }
	return slices.ContainsFunc(words, isGit) && slices.Contains(words, action)
}

// watchReset is called before a command, and what it returns is called after.
func (p *programs) watchReset(command sandbox.Command) (after func()) {
	isMixed := mentionsGit(command.Argv, "reset") && !mentionsGit(command.Argv, "--hard")
	if !isMixed || p.options.stage != nil {
		return func() {}
	}
	top, _ := grant.FindProject(cmp.Or(command.Dir, p.options.Frame.Project), p.options.Frame.Home)
	gitDir := grant.RealPath(index.Locate(top).Git)
	before, _, err := index.Read(gitDir)
	if err != nil {
		return func() {}
	}
	return func() {
		now, _, err := index.Read(gitDir)
		if err != nil {
			return
		}
		for difference := range index.Differences(before, now) {
			path := filepath.Join(top, difference.Path)
			if p.judge.decide(grant.Request{Kind: grant.Read, Target: path}).Verdict == grant.Deny {
				p.unstaged.note(path, gitDir, difference)
			}
		}
	}
}

func (u *unstagedDenials) note(path, gitDir string, difference index.Difference) {
	if haveSameContent(difference.Old, difference.New) {
		return
	}
	// A second reset that brings back the first content is the way out.
	left := unstaged{gitDir: gitDir, name: difference.Path, stages: difference.New, wanted: difference.Old}
	if first, ok := u.byPath.Load(path); ok && haveSameContent(first.(unstaged).stages, difference.Old) {
		left.wanted = first.(unstaged).wanted
	}
	u.byPath.Store(path, left)
}

func haveSameContent(a, b []index.Entry) bool {
	return slices.EqualFunc(a, b, func(a, b index.Entry) bool { return slices.Equal(a.ID, b.ID) })
}

// checkUnstaged refuses a commit while the index is as such a reset left it.
func (p *programs) checkUnstaged() error {
	for path, stored := range p.unstaged.byPath.Range {
		left := stored.(unstaged)
		staged, _, err := index.Read(left.gitDir)
		hasMovedOn := err != nil || !haveSameContent(staged.Stages(left.name), left.stages)
		if hasMovedOn || haveSameContent(left.stages, left.wanted) {
			p.unstaged.byPath.Delete(path)
			continue
		}
		return p.reporter.refused(refusal{
			effect: world.Effect{Kind: grant.Exec, Target: "git commit"},
			detail: ": a reset has unstaged a change to the denied '" + left.name + "', which the commit would drop",
			help:   "put it back with `git reset -q ORIG_HEAD -- PATH`, and squash with a soft reset; or tell the user",
			remedy: remedy{text: "make that commit yourself"},
		})
	}
	return nil
}
