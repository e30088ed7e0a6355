package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/ral"
)

// chooseVerify settles the verify commands. Flags replace all others. A resumed session keeps
// those of its last run. Those stored with trust count only if no config has any.
func (s *Session) chooseVerify(trusted trust.Decision, lastRun *event.Run) error {
	switch {
	case s.setup.NoVerify:
		s.settings.Verify = nil
	case len(s.setup.Verify) > 0:
		s.settings.Verify = config.Distinct(s.setup.Verify)
	case lastRun != nil && len(lastRun.Verify) > 0:
		earlier, err := earlierVerify(s.Log, lastRun, slices.Concat(s.settings.Verify, trusted.Verify))
		if err != nil {
			return fmt.Errorf("cannot bring back the session's verify commands: %w; "+
				"give them again with --verify, or pass --no-verify", err)
		}
		s.settings.Verify = config.Distinct(slices.Concat(earlier, s.settings.Verify))
	case len(s.settings.Verify) == 0:
		s.settings.Verify = trusted.Verify
	}
	return nil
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
func (s *Session) checkCommands(ctx context.Context) error {
	commands := slices.Concat(s.settings.Verify, s.settings.Check)
	if len(commands) == 0 {
		return nil
	}
	library := s.setup.library(s.Files.workspace, s.extensions)
	shell := library.NewShell(ral.Options{World: s.Authority.World, Dir: s.Place.Root(), Env: s.Authority.Env})
	defer shell.Close()
	for _, command := range commands {
		if err := shell.Check(ctx, "verify.ral", command); err != nil {
			return fmt.Errorf("%w\nVerify and check commands are ral; for sh's syntax, write sh -c '…'", err)
		}
	}
	return nil
}
