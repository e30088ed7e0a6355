package exarch

import (
	"context"
	"errors"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/trust"
)

// ProjectConfig is where a repository keeps its config, from its root.
const ProjectConfig = trust.ConfigPath

// A TrustLevel says how far a project is trusted.
type TrustLevel string

// The levels of trust.
const (
	// Untrusted lets no session open.
	Untrusted = TrustLevel(trust.Undecided)
	// TrustReadOnly lets the agent only read, and ignores the project's config and skills.
	TrustReadOnly = TrustLevel(trust.ReadOnly)
	// TrustFull lets the agent change the project, and accepts its config.
	TrustFull = TrustLevel(trust.Full)
)

// An UntrustedError is what Open returns while there is a TrustQuestion.
type UntrustedError = session.UntrustedError

// A TrustQuestion is what the user should see before they trust a project.
type TrustQuestion struct {
	// Root is the directory that the answer applies to.
	Root string
	// Config is the text of the repository's config, which full trust accepts.
	Config string
	// Change is a diff from the config that the user accepted before, if it has changed since.
	Change string
	// Verify is the commands that will judge each task. Unless they are Settled
	// by the user's options or config, they are a proposal that the user may change.
	Verify  []string
	Settled bool
	// Remotes are the git addresses for which full trust lets the agent's git use the user's credentials.
	Remotes []string
	// MovedFrom is a project that is gone, and that this one seems to be. If the user agrees, call FollowMove.
	MovedFrom string

	// Level and StoredVerify are the decision that is stored now.
	Level        TrustLevel
	StoredVerify []string
}

// A Decision is the user's answer to a TrustQuestion.
type Decision struct {
	Level TrustLevel
	// Verify is the commands to store with full trust, and NoVerify stores none.
	// With neither, those stored earlier stay, or else the project's test command is detected.
	Verify   []string
	NoVerify bool
	// ConfirmVerify, if it is set, is shown the commands that would be stored by default,
	// and returns those to store. It is not called if a config has verify commands.
	ConfirmVerify func(proposed []string) []string
}

// TrustQuestion returns what to ask the user before Open can work. It is nil once they have decided,
// and also if the answer cannot be read, which Open then reports.
func (s *Setup) TrustQuestion() *TrustQuestion {
	_, err := s.inner.TrustInEffect()
	if _, undecided := errors.AsType[*UntrustedError](err); !undecided {
		return nil
	}
	question, _ := s.ReviewTrust(context.Background())
	return question
}

// ReviewTrust is TrustQuestion for a user who asks where things stand, whether or not they have decided.
// If the stored decision cannot be read, it returns both the error and a question as if there were none.
func (s *Setup) ReviewTrust(ctx context.Context) (*TrustQuestion, error) {
	review, err := s.inner.ReviewTrust(ctx)
	if review == nil {
		return nil, s.redacted(err)
	}
	return &TrustQuestion{
		Root:         s.inner.Place.Root(),
		Config:       review.Config,
		Change:       review.Change,
		Verify:       review.Verify,
		Settled:      review.Settled,
		Remotes:      review.Remotes,
		MovedFrom:    review.MovedFrom,
		Level:        TrustLevel(review.Stored.Level),
		StoredVerify: review.Stored.Verify,
	}, s.redacted(err)
}

// Trust stores the user's decision on the project. Full trust accepts the config that the last question
// showed, and is refused if that config has a mistake. Warnings go to Options.Report.
func (s *Setup) Trust(ctx context.Context, d Decision) error {
	return s.redacted(s.inner.Decide(ctx, session.TrustChoice{
		Level:         trust.Level(d.Level),
		Verify:        d.Verify,
		NoVerify:      d.NoVerify,
		ConfirmVerify: d.ConfirmVerify,
	}))
}

// FollowMove is for a project whose folder was renamed or moved. It brings the trust, notes, checkpoints, sessions and
// remembered answers that are stored for the old path, and returns a sentence about each thing that has had to stay.
func (s *Setup) FollowMove(from string) (left []string, err error) {
	left, err = s.inner.FollowMove(from, s.Environ())
	return left, s.redacted(err)
}

// TrySandbox starts the sandbox that a session would get, away from the project, so that a trust
// question can say what it enforces. It also returns the name of the grant's profile.
func (s *Setup) TrySandbox(ctx context.Context) (profile string, sandbox event.Sandbox, err error) {
	profile, level, err := s.inner.TrySandbox(ctx)
	return profile, event.Sandbox{Kind: level.Name, Summary: level.Summary, Gaps: level.Gaps}, s.redacted(err)
}
