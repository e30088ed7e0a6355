package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/internal/trust"
)

// A Session is a project, a grant, a record and the agent that works in them.
type Session struct {
	base
	Tasks    *Tasks
	Models   *Models
	Spending *Spending
	// Earlier is how many events the record had before this run.
	Earlier int

	extensions *extensions
	hooks      *hook.Set
}

// Open starts or resumes a session. Until the project is trusted, it evaluates nothing
// from it and opens no connection, and the error is an *UntrustedError.
func (setup *Setup) Open(ctx context.Context) (*Session, error) {
	trusted, err := setup.TrustInEffect()
	if err != nil {
		return nil, err
	}
	s := &Session{base: base{ID: cmp.Or(setup.ID, record.NewID()), Place: setup.Place, setup: setup}}
	s.trust = trusted.Level
	s.Tasks = &Tasks{session: s}

	// The search for secrets is of no use once opening has failed.
	scanning, stopScanning := context.WithCancel(ctx)
	defer stopScanning()
	gate := setup.ProjectGate(scanning, setup.Place)
	go gate.Prepare()

	if err := s.open(ctx, trusted, gate); err != nil {
		stopScanning()
		return nil, errors.Join(err, s.abandon())
	}
	return s, nil
}

// open takes the steps in the order that they depend on each other.
func (s *Session) open(ctx context.Context, trusted trust.Decision, gate *record.Gate) error {
	past := past{modelFlags: s.setup.Model}
	if s.setup.Resume {
		if err := s.openPast(gate, &past); err != nil {
			return err
		}
	}
	// The router comes before the grant, because it takes its keys out of the programs' environment.
	if err := s.openModels(ctx, past.modelFlags, trusted); err != nil {
		return err
	}
	s.setup.mentionImport(ctx, s.reporter())
	if err := s.chooseVerify(trusted, past.run); err != nil {
		return err
	}
	if s.setup.Worktree {
		if err := s.enterWorktree(ctx, gate, past); err != nil {
			return err
		}
	}
	if s.setup.Task != nil {
		if err := s.enterTaskCopy(ctx, gate, past); err != nil {
			return err
		}
	}
	if s.Place != s.setup.Place {
		s.setup.ProjectGate(ctx, s.Place).Prepare()
	}
	if err := s.openGrantAndExtensions(ctx, gate, past); err != nil {
		return err
	}
	if err := s.checkCommands(ctx, s.setup.library(s.Files.workspace, s.extensions)); err != nil {
		return err
	}
	s.mentionCodexLimits()
	s.openSpending(past.spent)
	if err := s.startRecord(ctx, gate, s.Models.Current().Name()); err != nil {
		return err
	}
	if s.setup.Name != "" {
		if err := s.Rename(s.setup.Name); err != nil {
			return err
		}
	}
	s.onClose(s.Tasks.close)
	return s.Tasks.start(ctx, past)
}

func (s *Session) openModels(ctx context.Context, flags route.Flags, trusted trust.Decision) error {
	report := s.reporter()
	s.setup.warnOfStrays(report)
	settings, router, err := s.setup.settle(ctx, flags, trusted, report)
	if err != nil {
		return err
	}
	s.settings = settings
	client, err := router.Main(ctx)
	if err != nil {
		return ModelError{err}
	}
	s.Models = &Models{Router: router, report: report, current: client}

	model := client.Model()
	if s.setup.MaxCost != nil && model.Price == nil {
		report.warnf("%s has no known price, so --max-cost cannot stop it; give it one under `models` in your config",
			model.Name())
	}
	if s.setup.Search && !model.Searches {
		report.warnf("%s cannot search the web, so --search does nothing", model.Name())
	}
	return nil
}

func (s *Session) openGrantAndExtensions(ctx context.Context, gate *record.Gate, past past) error {
	request := s.authorityRequest()
	s.extensions = s.setup.loadExtensions(s.Place, request, s.Models.Router, s.trust)
	s.extensions.servers.InquireWith(s.inquirer(gate))
	request.flags = s.extensions.widen(request.flags, s.Place)
	request.before = s.termsBefore(past)
	request.asker = s.setup.asker(gate, s.Tasks.pauseClocks)
	s.fitRequestToHooks(&request)
	err := s.openGrant(ctx, request, gate)
	// The programs of skills run in the sandbox, so they are closed before it.
	s.onClose(s.extensions.close)
	if err != nil {
		return err
	}
	if err := s.moveEnvToCopy(ctx); err != nil {
		return err
	}
	if err := s.openHooks(ctx, gate); err != nil {
		return err
	}
	s.loadKinds(ctx)
	s.extensions.env = s.Authority.Env
	s.extensions.confirm = s.Authority.World.Confirm
	return nil
}

func (s *Session) openSpending(spent float64) {
	limits := s.settings.Limits.Spend
	if maxCost := s.setup.MaxCost; maxCost != nil {
		limits.Task = *maxCost
		limits.Session = max(limits.Session, *maxCost)
	}
	s.Spending = &Spending{report: s.reporter()}
	s.Spending.governor = budget.New(budget.Options{
		Limits: limits,
		Dir:    filepath.Join(s.Place.State, "spend"),
		Spent:  spent,
		Warn:   s.Spending.warn,
	})
	s.onClose(s.Spending.governor.Close)
}

// abandon closes a session that could not be opened. A branch that never ran is removed.
func (s *Session) abandon() error {
	err := s.close()
	if s.setup.Branch && s.Log != nil && len(s.Log.Events()) == s.Earlier {
		err = errors.Join(err, os.RemoveAll(s.recordDir()))
	}
	return err
}

// Skills returns the session's skills, for a front end to offer as commands.
func (s *Session) Skills() []*skill.Skill { return s.extensions.skills.Skills() }

// Expose lets the user's own programs reach a port in the sandbox until ctx ends, at the address that it returns.
func (s *Session) Expose(ctx context.Context, port int) (string, error) {
	address, err := s.Authority.World.Expose(ctx, port)
	if err == nil {
		s.reporter().notef("port %d is open to you at http://%s", port, address)
	}
	return address, err
}

// Close ends every program that the session started, and finishes its record.
func (s *Session) Close() error { return s.close() }

// Kept reports whether the session outlives Leave. One that was only opened
// does not, or it would stand in the way of the last real one at --resume.
func (s *Session) Kept() bool { return s.setup.Resume || s.setup.Worktree || s.Tasks.worked.Load() }

// Leave closes the session, and removes its record unless it is Kept.
func (s *Session) Leave() error {
	if err := s.Close(); err != nil || s.Kept() {
		return err
	}
	return os.RemoveAll(s.recordDir())
}
