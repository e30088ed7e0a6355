package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/verdict"
	"github.com/exarch-go/exarch/ral"
)

// chooseVerify settles the verify commands. Flags replace all others. A resumed session keeps
// those of its last run. Those stored with trust count only if no config has any.
func (b *base) chooseVerify(trusted trust.Decision, lastRun *event.Run) error {
	switch {
	case b.setup.NoVerify:
		b.settings.Verify = nil
	case len(b.setup.Verify) > 0:
		b.settings.Verify = config.Distinct(b.setup.Verify)
		b.requiredVerify = len(b.settings.Verify)
	case lastRun != nil && len(lastRun.Verify) > 0:
		known := slices.Concat(b.settings.Verify, trusted.Verify)
		earlier, err := earlierVerify(b.Log, lastRun, known)
		if err != nil {
			return fmt.Errorf("cannot bring back the session's verify commands: %w; "+
				"give them again with --verify, or pass --no-verify", err)
		}
		b.settings.Verify = config.Distinct(slices.Concat(earlier, b.settings.Verify))
		b.requiredVerify = countRequired(lastRun, earlier, known)
	case len(b.settings.Verify) == 0:
		b.settings.Verify = trusted.Verify
	}
	return nil
}

// RequiredVerify returns the verify commands that flags have given, in this run or an earlier one.
func (b *base) RequiredVerify() []string { return slices.Clone(b.settings.Verify[:b.requiredVerify]) }

// countRequired says how many of an earlier run's commands came from flags. A record may not say, but then one that
// neither the config nor trust has must have.
func countRequired(run *event.Run, earlier, known []string) int {
	count := min(run.VerifyRequired, len(earlier))
	for i, command := range earlier {
		if !slices.Contains(known, command) {
			count = max(count, i+1)
		}
	}
	return count
}

// verdictOptions describes the session to its judge.
func (b *base) verdictOptions() verdict.Options {
	root := b.Place.Root()
	return verdict.Options{
		Commands:         b.settings.Verify,
		Required:         b.requiredVerify,
		AllowTestChanges: b.setup.AllowTestChanges,
		Lacks:            b.copyLacks,
		Root:             root,
		Stager:           b.stager,
		Checkpoints:      b.Files.workspace.Checkpoints,
		Turns:            filepath.Join(b.Place.State, "verifying", state.Project(b.setup.Place.Root()).Key()),
		Memory: verdict.Memory{
			Dir:   verdict.MemoryDir(b.Place.Cache, cmp.Or(b.Place.Copy, root)),
			Env:   b.Authority.Env,
			Terms: []any{b.setup.Version, b.Authority.Terms(), b.setup.Authority, b.settings.Sandbox, b.settings.Setup},
		},
	}
}

// storeVerify keeps the exact commands where no reader of the record sees them, and returns their id.
func storeVerify(store *record.Store, commands []string) (string, error) {
	if len(commands) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(commands)
	if err != nil {
		return "", err
	}
	return store.Put(encoded)
}

// earlierVerify returns the exact verify commands of an earlier run. The text in the record is
// redacted, and so may be a different command.
func earlierVerify(log *record.Log, run *event.Run, known []string) (commands []string, err error) {
	if run.Revision == 0 {
		return recogniseVerify(log.Gate(), run.Verify, known)
	}
	encoded, err := log.Store().Get(run.VerifyID)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &commands)
	return commands, err
}

// recogniseVerify is for a run that stored only the redacted commands. One with no marker is exact.
// One with a marker can only be recognised among the commands that the user still has.
func recogniseVerify(gate *record.Gate, recorded, known []string) (commands []string, err error) {
	for _, command := range recorded {
		if strings.Contains(command, secret.Marker) {
			i := slices.IndexFunc(known, func(candidate string) bool { return gate.Text(candidate) == command })
			if i < 0 {
				return nil, fmt.Errorf("the record has a secret taken out of %q", command)
			}
			command = known[i]
		}
		commands = append(commands, command)
	}
	return commands, nil
}

// checkCommands finds a verify or check command that could never run now, and not after the work is paid for.
func (b *base) checkCommands(ctx context.Context, library runner.Library) error {
	commands := slices.Concat(b.settings.Verify, b.settings.Check)
	if len(commands) == 0 {
		return nil
	}
	shell := library.NewShell(ral.Options{World: b.Authority.World, Dir: b.Place.Root(), Env: b.Authority.Env})
	defer shell.Close()
	for _, command := range commands {
		if err := shell.Check(ctx, "verify.ral", command); err != nil {
			return fmt.Errorf("%w\nVerify and check commands are ral; for sh's syntax, write sh -c '…'", err)
		}
	}
	return nil
}
