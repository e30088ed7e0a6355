package verdict

import (
	"slices"

	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// A choice is what some changes make of the verify commands, in a project of several packages.
type choice struct {
	// usual are the user's commands that run, and added those of new packages.
	usual, added []string
	// These do not run: the changes cannot reach their packages, or have removed them.
	unaffected, orphaned []string
}

// chooseCommands takes nil for changes that are not known.
func (j *Judge) chooseCommands(differences *past.Differences) choice {
	all := j.opts.Commands
	if j.opts.Required > 0 || differences == nil || differences.OnlyTests {
		return choice{usual: all}
	}
	var c choice
	added, removed := differences.CameAndWent()
	c.added = packages.Added(j.opts.Root, all, added)
	c.usual, c.unaffected = packages.Select(j.opts.Root, all, differences.Paths())
	isOrphaned := func(command string) bool { return packages.IsForRemoved(command, removed) }
	// With no command left, the failure of one says more than a doubt would.
	if remaining := slices.DeleteFunc(slices.Clone(c.usual), isOrphaned); len(remaining)+len(c.added) > 0 {
		c.orphaned = namelist.Without(c.usual, remaining)
		c.usual = remaining
	}
	return c
}
