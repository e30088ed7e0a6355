package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/gitbroker/push"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/pullrequest"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/tasks"
)

// LandAsPullRequest is Land on a new branch, which it then pushes and opens a pull request for.
// For a task that has landed on a branch, it takes only the steps that are left.
func (setup *Setup) LandAsPullRequest(
	ctx context.Context, folder tasks.Folder, options LandOptions,
) (*event.Landing, error) {
	status, err := folder.Stored()
	if err != nil {
		return nil, err
	}
	earlier := readOutcome(folder)
	hasLanded := status.State == tasks.Landed && setup.LandingStanding(ctx, folder) == checkpoint.InEffect
	options.Branch = cmp.Or(options.Branch, "exarch/"+status.Name)
	if hasLanded && earlier.Landing.PullRequest != "" {
		return nil, ErrLanded
	}
	if hasLanded && !earlier.IsForPullRequest {
		return nil, errors.New("it has landed already, but not with --pr; 'exarch undo' takes that back")
	}
	if hasLanded {
		options.Branch = earlier.Landing.Branch
	}

	authority, err := setup.openToPush(ctx, folder.Project, options.Branch)
	if err != nil {
		return nil, err
	}
	defer authority.Close()
	project := pullrequest.Project{
		Dir:    folder.Project,
		World:  authority.World,
		Env:    authority.Env,
		Broker: authority.Git(),
	}
	plan, err := project.Plan(ctx, options.Branch)
	if err != nil {
		return nil, err
	}

	outcome := &earlier.Landing
	if !hasLanded {
		if err := plan.Start(ctx); err != nil {
			return nil, err
		}
		options.isForPullRequest = true
		outcome, err = setup.Land(ctx, folder, options)
		if err != nil {
			return outcome, err
		}
	}
	if outcome.Commit == "" {
		return outcome, errors.New("it has changed nothing that git tracks, so there is no pull request")
	}
	if err := setup.propose(ctx, folder, plan, outcome, options.Progress); err != nil {
		return outcome, fmt.Errorf("%w\nOnce that is mended, 'exarch land --pr %s' goes on from here", err, folder.ID)
	}
	return outcome, nil
}

// openToPush opens the default grant, under which one branch may be pushed. The task's own may reach no remote.
func (setup *Setup) openToPush(ctx context.Context, project, branch string) (*policy.Authority, error) {
	if _, err := setup.TrustInEffect(); err != nil {
		return nil, err
	}
	settings, err := setup.UserConfig(ctx)
	if err != nil {
		return nil, err
	}
	if !push.IsRef("refs/heads/" + branch) {
		return nil, fmt.Errorf("git does not allow %q as the name of a branch", branch)
	}
	own := setup.authorityFlags(settings)
	flags := policy.Flags{Sandbox: own.Sandbox, PassEnv: own.PassEnv, AllowPush: []string{"refs/heads/" + branch}}
	if own.Base == "dangerous" {
		flags.Base = own.Base
	}
	return setup.openAuthority(ctx, authorityRequest{
		flags:    flags,
		settings: settings,
		dir:      project,
		noRules:  true,
		report:   setup.report,
		forModel: true,
	})
}

// propose pushes a landing's branch, opens the pull request, and notes that in the outcome and in the task's record.
func (setup *Setup) propose(
	ctx context.Context, folder tasks.Folder, plan *pullrequest.Plan, outcome *event.Landing, progress func(string),
) error {
	gate := setup.ProjectGate(ctx, setup.Place)
	stored, err := record.Read(setup.Place.Sessions().Dir(folder.ID))
	if err != nil {
		return fmt.Errorf("cannot write the task's report: %w", err)
	}
	report, err := setup.Digest(ctx, gate.ShownAll(stored.Events), gate)
	if err != nil {
		return fmt.Errorf("cannot write the task's report: %w", err)
	}

	progress("pushing " + outcome.Branch)
	others, err := plan.Push(ctx)
	if err != nil {
		return fmt.Errorf("its branch was not pushed: %w", err)
	}
	if len(others) > 0 {
		note := "These commits of yours were not on the remote, so the branch has them too:\n" + phrase.Lines(others)
		outcome.Notes = append(outcome.Notes, gate.Text(strings.TrimSpace(note)))
	}
	title := screen.ForTerminal(gate.Text(plan.Subject(ctx, outcome.Commit)))
	url, err := plan.Open(ctx, title, report.Markdown())
	if err != nil {
		return fmt.Errorf("its branch is pushed, and no pull request was opened: %w", err)
	}

	outcome.PullRequest = cmp.Or(gate.Text(url), "for "+outcome.Branch)
	saved := readOutcome(folder)
	saved.Landing = *outcome
	notice := &event.Notice{Text: "pushed " + outcome.Branch + ", and opened the pull request " + outcome.PullRequest}
	return errors.Join(outcomeFile(folder).Write(saved), setup.recordLanding(folder, notice))
}
