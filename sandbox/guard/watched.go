package guard

import (
	"bytes"
	"context"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// announcing returns a policy under which the back end hears of writes, as it must if it is to make way for git.
func announcing(policy *sandbox.Policy) *sandbox.Policy {
	if policy.Announce {
		return policy
	}
	changed := *policy
	changed.Announce = true
	changed.Key += " for git"
	return &changed
}

// beforeOwnWrite tells the watch of a write that the shell itself is about to make to a real path.
func (f *files) beforeOwnWrite(real string) (done func(), err error) {
	if f.options.Watch == nil || f.paths.unrestricted || f.options.stage.holds(real) {
		return func() {}, nil
	}
	return f.options.Watch.BeforeOwnWrite(real)
}

// configReplacer returns a command's [sandbox.Command.Replace], by which git saves its configuration.
func (p *programs) configReplacer(beforeWrite sandbox.WriteFunc, notes *notes) func(from, to string) (bool, error) {
	return func(from, to string) (bool, error) {
		if p.options.stage.holds(to) || !p.options.Watch.IsUsersConfig(to) {
			return false, nil
		}
		// The file is changed in place, so undo must keep a copy of it.
		writes := []sandbox.Write{
			{Kind: sandbox.Modify, Path: to, ByDescriptor: true},
			{Kind: sandbox.Remove, Path: from},
		}
		for _, write := range writes {
			done, err := beforeWrite(write)
			if err != nil {
				return false, err
			}
			if done != nil {
				defer done()
			}
		}
		replaced, err := p.options.Watch.ReplaceConfig(from, to)
		if err != nil {
			denial := p.reporter.refused(refusal{
				effect: world.Effect{Kind: grant.Write, Target: to},
				detail: ": " + err.Error(),
				rule:   runsLater,
				remedy: remedy{text: "run the command yourself"},
			})
			notes.add(denial.Message + "; `git -c key=value` sets anything for one command")
		}
		return replaced, err
	}
}

func (l *lazySandbox) abilities() protect.Abilities {
	return protect.Abilities{Mounts: l.hasMounts(), Announces: l.announces()}
}

// runWatched runs a command in the sandbox, and then undoes what it did to protected and excluded paths.
func (p *programs) runWatched(
	ctx context.Context, policy *sandbox.Policy, command sandbox.Command, notes *notes,
) (world.Exit, error) {
	backend := p.sandbox.get()
	noteUndone := func(changes []Change) { notes.add(p.reporter.quarantined(changes)...) }
	watch := p.options.Watch
	watched := watch != nil && !p.paths.unrestricted
	if watched {
		mounts, undone, err := watch.Before(backend.Lingering(), p.sandbox.abilities())
		noteUndone(undone)
		if err != nil {
			return world.Exit{}, p.reporter.cannotProtect(command.Argv[0], err)
		}
		command.Protect = slices.DeleteFunc(slices.Clone(mounts.Protect), p.options.stage.holds)
		command.Yielding = slices.DeleteFunc(slices.Clone(mounts.Yielding), p.options.stage.holds)
		command.Yield = watch.Yield
		command.Replace = p.configReplacer(command.BeforeWrite, notes)
		if mounts.HoldsGitBack && p.sandbox.announces() {
			policy = announcing(policy)
		}
	}
	// An overlay's paths are also the original's, from which nothing must be evicted.
	unmade := slices.DeleteFunc(UnmadeExclusions(policy.Regions), p.paths.mount.Holds)

	exit, err := backend.Run(ctx, policy, command)

	if watched {
		undone := p.offerProposals(ctx, watch.After(backend.Lingering))
		p.declined.add(undone)
		noteUndone(undone)
	}
	for _, path := range unmade {
		noteUndone(protect.Evict(path, p.options.State))
	}
	return exit, err
}

// offerProposals asks the user whether they want those of some undone changes that git has checked out.
// It returns the changes that stay undone.
func (p *programs) offerProposals(ctx context.Context, undone []Change) []Change {
	isProposed := func(change Change) bool { return change.Proposal != nil && change.Err == nil }
	var items []world.Item
	for _, change := range undone {
		if isProposed(change) {
			items = append(items, p.itemsOf(change.Proposal)...)
		}
	}
	if len(items) == 0 || ctx.Err() != nil || !p.approvals.ConfirmEachTime(ctx, items...) {
		return undone
	}
	return slices.DeleteFunc(undone, func(change Change) bool {
		return isProposed(change) && p.options.Watch.Adopt(change.Proposal) == nil
	})
}

func (p *programs) itemsOf(proposal *protect.Proposal) (items []world.Item) {
	for _, edit := range proposal.Edits() {
		did := "changed"
		switch {
		case !edit.Existed:
			did = "added"
		case !edit.Exists:
			did = "removed"
		case bytes.Equal(edit.Before, edit.After):
			did = "changed the mode of"
		}
		items = append(items, world.Item{
			Effect: world.Effect{Kind: grant.Write, Target: edit.Path},
			Reason: "a command has " + did + " it, as a pull or a merge does, and it runs later outside the sandbox",
			Diff:   diff(edit.Path, edit.Before, edit.After),
		})
	}
	return items
}
