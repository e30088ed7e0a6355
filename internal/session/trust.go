package session

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/trust"
)

// An UntrustedError says that the user must decide about the project before a session can start.
type UntrustedError struct {
	Root   string
	Change string // a diff, if the repository's config is no longer the one that was accepted
	// MovedFrom is where the project seems to have been before, or is empty.
	MovedFrom string
}

// Error says what to run next.
func (e *UntrustedError) Error() string {
	if e.Change != "" {
		return fmt.Sprintf("%s has changed since you trusted %s:\n\n%s\n"+
			"Run 'exarch trust' to accept the change, or pass --trust for this run.",
			trust.ConfigPath, e.Root, e.Change)
	}
	text := e.Root + " is not trusted yet, so nothing was run or sent.\n" +
		"Run 'exarch trust' to decide for this project, or pass --trust for this run."
	if e.MovedFrom != "" {
		text += "\nIf it has moved, this brings its trust, notes, undo and sessions: " + followCommand(e.MovedFrom)
	}
	return text
}

// A TrustReview is what the user should know before they trust a project.
type TrustReview struct {
	Stored trust.Decision
	// Config is the repository's config, and Change its diff from the one that was accepted. Neither is
	// redacted: the user must see exactly what they accept, and code could hide inside a false secret.
	Config, Change string
	// Verify is the commands that will judge each task. Unless they are Settled
	// by the user's flags or config, they are a proposal.
	Verify  []string
	Settled bool
	// Remotes are the addresses for which full trust lets git use the user's credentials.
	Remotes []string
	// MovedFrom is where an undecided project seems to have been before, or is empty.
	MovedFrom string
}

// A TrustChoice is the user's answer. exarch.Decision explains the fields.
type TrustChoice struct {
	Level         trust.Level
	Verify        []string
	NoVerify      bool
	ConfirmVerify func(proposed []string) []string
}

// shownConfig is the repository's config and remotes as the user last reviewed them. Trust accepts those,
// so that a change made while the question was open is asked about again.
type shownConfig struct {
	mu      sync.Mutex
	text    *string
	remotes []string
}

func (c *shownConfig) set(text string, remotes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = &text
	c.remotes = remotes
}

// get falls back on the file, for a choice that was made without a review.
func (c *shownConfig) get(s *Setup) (text string, remotes []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.text != nil {
		return *c.text, c.remotes, nil
	}
	text, err = s.Place.repositoryConfig()
	return text, s.remotesToStore(), err
}

func (p Place) trustStore() trust.Store { return trust.Store(filepath.Join(p.State, "trust")) }

// repositoryConfig returns the text of the project's own config, if it has one.
func (p Place) repositoryConfig() (string, error) {
	if p.Project == "" {
		return "", nil
	}
	return trust.ReadConfig(p.Project)
}

// TrustInEffect returns the trust that a session would have now, or an *UntrustedError.
func (s *Setup) TrustInEffect() (trust.Decision, error) {
	root := s.Place.Root()
	stored, err := s.Place.trustStore().Get(root)
	if s.Options.Trust {
		// The flag stands in for a stored decision, even one that cannot be read.
		stored.Level = trust.Full
		stored.Config, err = s.Place.repositoryConfig()
		return stored, err
	}
	if err != nil || stored.Level == trust.ReadOnly {
		return stored, err
	}
	if stored.Level == trust.Undecided {
		return stored, &UntrustedError{Root: root, MovedFrom: s.movedFrom()}
	}

	text, err := s.Place.repositoryConfig()
	if err != nil {
		return stored, err
	}
	if change := stored.Change(text); change != "" {
		return stored, &UntrustedError{Root: root, Change: change}
	}
	return stored, nil
}

// ReviewTrust gathers what the user should know. It evaluates nothing from the project.
// A stored decision that cannot be read is an error, which comes with a review as if there were none.
func (s *Setup) ReviewTrust(ctx context.Context) (*TrustReview, error) {
	text, err := s.Place.repositoryConfig()
	if err != nil {
		return nil, err
	}
	stored, storeErr := s.Place.trustStore().Get(s.Place.Root())
	review := &TrustReview{Stored: stored, Config: text, Change: stored.Change(text), Remotes: s.remotesToStore()}
	s.shown.set(text, review.Remotes)
	if stored.Level == trust.Undecided {
		review.MovedFrom = s.movedFrom()
	}

	// A mistake in the user's config is reported when they decide, or when a session opens.
	own, err := s.UserConfig(ctx)
	if err != nil {
		own = &config.Config{}
	}
	review.Settled = s.verifyIsSettled(own)
	switch {
	case s.NoVerify || len(s.Verify) > 0:
		review.Verify = s.Verify
	case review.Settled:
		review.Verify = own.Verify
	case stored.Level == trust.Full:
		review.Verify = stored.Verify
	default:
		review.Verify = packages.Detect(s.Place.Project)
	}
	return review, storeErr
}

// verifyIsSettled reports whether the verify commands that are stored with trust would go unused.
func (s *Setup) verifyIsSettled(settings *config.Config) bool {
	return s.NoVerify || len(s.Verify) > 0 || len(settings.Verify) > 0 || s.Place.Project == ""
}

// Decide stores the user's trust in the project.
// Full trust is refused if the repository's config, or the user's, has a mistake.
func (s *Setup) Decide(ctx context.Context, choice TrustChoice) error {
	decision := trust.Decision{Level: choice.Level}
	var err error
	switch choice.Level {
	case trust.Undecided, trust.ReadOnly:
	case trust.Full:
		decision, err = s.fullTrust(ctx, choice)
	default:
		err = fmt.Errorf("there is no level of trust %q; choose %q or %q", choice.Level, trust.Full, trust.ReadOnly)
	}
	if err != nil {
		return err
	}
	if err := s.Place.trustStore().Set(s.Place.Root(), decision); err != nil {
		return fmt.Errorf("cannot save the decision: %w; XDG_STATE_HOME can name another place for it", err)
	}
	return nil
}

func (s *Setup) fullTrust(ctx context.Context, choice TrustChoice) (trust.Decision, error) {
	text, remotes, err := s.shown.get(s)
	if err != nil {
		return trust.Decision{}, err
	}
	settings, err := s.UserConfig(ctx)
	if err != nil {
		return trust.Decision{}, err
	}
	s.warnOfStrays(s.report)
	if text != "" {
		proposal, err := s.loadProposal(ctx, text)
		if err != nil {
			return trust.Decision{}, err
		}
		for _, reason := range settings.Accept(proposal).Ignored {
			reporter(s.report).warnf("%s", reason)
		}
	}

	verify := s.verifyToStore(choice, settings)
	if len(settings.Verify) > 0 && len(verify) > 0 {
		reporter(s.report).warnf("a config's verify commands are used instead: %s", strings.Join(settings.Verify, "; "))
	}
	return trust.Decision{Level: trust.Full, Config: text, Verify: verify, Remotes: remotes}, nil
}

// verifyToStore chooses the verify commands that are kept with full trust.
func (s *Setup) verifyToStore(choice TrustChoice, settings *config.Config) []string {
	if choice.NoVerify || len(choice.Verify) > 0 {
		return config.Distinct(choice.Verify)
	}
	// A decision that cannot be read is about to be replaced.
	before, _ := s.Place.trustStore().Get(s.Place.Root())
	keepsEarlierChoice := before.Level == trust.Full && choice.ConfirmVerify == nil
	if keepsEarlierChoice || s.verifyIsSettled(settings) {
		return before.Verify
	}

	proposed := before.Verify
	if len(proposed) == 0 {
		proposed = packages.Detect(s.Place.Project)
	}
	if len(proposed) > 0 && choice.ConfirmVerify != nil {
		return choice.ConfirmVerify(proposed)
	}
	return proposed
}
