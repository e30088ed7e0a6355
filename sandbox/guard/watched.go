package guard

import (
	"context"

	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// runWatched runs a command in the sandbox, and then undoes what it did to protected and excluded paths.
func (p *programs) runWatched(
	ctx context.Context, policy *sandbox.Policy, command sandbox.Command, notes *notes,
) (world.Exit, error) {
	backend := p.sandbox.get()
	noteUndone := func(changes []Change) { notes.add(p.reporter.quarantined(changes)...) }
	watch := p.options.Watch
	watched := watch != nil && !p.paths.unrestricted
	if watched {
		protected, undone, err := watch.Before(backend.Lingering(), p.sandbox.hasMounts())
		noteUndone(undone)
		if err != nil {
			return world.Exit{}, p.reporter.cannotProtect(command.Argv[0], err)
		}
		command.Protect = protected
	}
	unmade := UnmadeExclusions(policy.Regions)

	exit, err := backend.Run(ctx, policy, command)

	if watched {
		noteUndone(watch.After(backend.Lingering()))
	}
	for _, path := range unmade {
		noteUndone(protect.Evict(path, p.options.State))
	}
	return exit, err
}
