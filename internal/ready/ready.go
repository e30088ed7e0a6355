// Package ready makes a private copy of a project in which its tests run with no set-up.
//
// A copy is made in steps, so that a caller can act between them:
//
//  1. Git checks out the files that it does not ignore. See package worktree.
//  2. [Copy.Fill] brings all that is still missing, as clones where the file system has them. It mends the paths
//     that would lead back to the original. [Copy.Make] takes both of these steps.
//  3. A caller that wants an earlier state puts those files back, and passes them to [Copy.Mend].
//  4. [Copy.Environ] gives the environment for the copy's programs.
//  5. [Copy.SetUp] runs the user's setup commands.
//
// What cannot be made to lead to the copy is left out of it and reported as a [Gap], so that a test fails rather than
// runs the original's code.
//
// Files are copied by this process, and undo does not hear of it. Only what the grant lets be read is copied, and no
// link is followed on either side, since confined programs may be changing both.
package ready

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A Copy names a project and the place of its copy.
type Copy struct {
	// World is the grant under which the project is read and programs run. Env is their environment in the original.
	World *guard.World
	Env   []string
	// Source and Dir are the real paths of the project's root and of the copy's.
	Source, Dir string

	// stageCache is exarch's cache, if the copy is a stage. A project may hold that.
	stageCache string
}

// A Report says what a copy holds beside git's checkout. Its paths are below the root, with slashes.
type Report struct {
	Carried []worktree.Carried
	// Edited are the checked-out files that were changed, to make their paths to the original relative.
	Edited []string
	// Gaps are in order of path. If there are any, a test may fail in the copy that would pass in the original.
	Gaps []Gap
}

// A Gap is a file or a tree that was left out of a copy.
type Gap struct{ Path, Reason string }

// Lacks describes the gaps in a line, or is "" if there are none.
func (r Report) Lacks() string {
	const mostNamed = 5
	var parts []string
	for _, gap := range r.Gaps[:min(len(r.Gaps), mostNamed)] {
		parts = append(parts, fmt.Sprintf("%q (%s)", gap.Path, gap.Reason))
	}
	if len(r.Gaps) > mostNamed {
		parts = append(parts, fmt.Sprintf("%d more", len(r.Gaps)-mostNamed))
	}
	return strings.Join(parts, ", ")
}

// Make makes the copy in a directory that is absent or empty. That of a git project is a repository of its own, from
// which package worktree can merge. After an error, the caller removes the directory.
func (c Copy) Make(ctx context.Context) (Report, error) {
	if _, err := c.World.Lstat(filepath.Join(c.Source, ".git")); err != nil {
		if err := c.makeDir(ctx, c.Dir); err != nil {
			return Report{}, err
		}
		return c.Fill(ctx)
	}

	git := worktree.Git{World: c.World, Env: c.Env}
	if err := git.Copy(ctx, c.Source, c.Dir); err != nil {
		return Report{}, err
	}
	report, err := c.Fill(ctx)
	if err != nil {
		return report, err
	}
	if err := git.NoteCarried(ctx, c.Dir, report.Carried); err != nil {
		return report, err
	}
	if len(report.Edited) > 0 {
		err = git.Settle(ctx, c.Dir)
	}
	return report, err
}

// makeDir makes a directory and its parents, if the grant allows it.
func (c Copy) makeDir(ctx context.Context, dir string) error {
	if _, err := c.World.Lstat(dir); err == nil || filepath.Dir(dir) == dir {
		return err
	}
	if err := c.makeDir(ctx, filepath.Dir(dir)); err != nil {
		return err
	}
	return c.World.Mkdir(ctx, dir, 0o700)
}

// isInPlace reports whether the copy will be seen at the original's own path.
func (c Copy) isInPlace() bool { return c.Dir == c.Source }

func (c Copy) inSource(rel string) string { return filepath.Join(c.Source, filepath.FromSlash(rel)) }

func (c Copy) inCopy(rel string) string { return filepath.Join(c.Dir, filepath.FromSlash(rel)) }

func (c Copy) mayRead(real string) bool {
	return c.World.Stack().Verdict(grant.Read, real) == grant.Allow
}

func open(real string) (*os.File, error) { return nolinks.Open(real, os.O_RDONLY|nolinks.NoWait, 0) }

// readText returns the start of a file that should be small, or nothing if it cannot be read.
func readText(real string) []byte { return nolinks.ReadStart(real, maxText) }
