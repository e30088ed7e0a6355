package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/importer"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trust"
)

func (s *Setup) importPlaces() importer.Options {
	return importer.Options{Dirs: s.Place.Dirs, Project: s.Place.Project, Dir: s.Place.Dir, Getenv: s.Env.Get}
}

// Importable finds what other agents have that the user's config lacks. It changes nothing.
func (s *Setup) Importable(ctx context.Context) (importer.Plan, error) {
	settings, router, err := s.UserSettings(ctx)
	if err != nil {
		return importer.Plan{}, err
	}
	shared, err := s.readConfig(ctx)
	if err != nil {
		return importer.Plan{}, err
	}
	// Trust that cannot be read leaves out the project's files, as no trust does.
	trusted, _ := s.Place.trustStore().Get(s.Place.Root())
	options := s.importPlaces()
	options.IsTrusted = s.Trust || trusted.Level == trust.Full
	options.Config = settings
	for _, server := range shared.MCP {
		options.OwnServers = append(options.OwnServers, server.Name)
	}
	options.ChosenModel = cmp.Or(settings.Models.Model, router.Saved())
	options.IsReady = func(name string) bool {
		p, err := router.Provider(name)
		return err == nil && (router.Ready(p) || p.IsLocal())
	}
	return importer.Survey(options), nil
}

// Import adds some settings to the user's config.
func (s *Setup) Import(ctx context.Context, additions []config.Addition) error {
	s.noteImportOffered()
	return config.Add(ctx, s.Place.Dirs, additions)
}

// ImportOffer is Importable for the first time that a trusted project is opened. After that its plan is empty.
// A user who has no other agent's files pays only for a look at where they would be.
func (s *Setup) ImportOffer(ctx context.Context) importer.Plan {
	isUsersOwnRun := s.Config == "" && s.Task == nil && s.Place.Home != ""
	if !isUsersOwnRun || state.Exists(s.importOffered()) || !importer.HasSources(s.importPlaces()) {
		return importer.Plan{}
	}
	if trusted, err := s.TrustInEffect(); err != nil || trusted.Level != trust.Full {
		return importer.Plan{}
	}
	// A mistake in the config is reported when the session opens.
	plan, err := s.Importable(ctx)
	if err == nil {
		s.noteImportOffered()
	}
	return plan
}

// importOffered is an empty file that says that the offer has been made in this project.
func (s *Setup) importOffered() string {
	return filepath.Join(s.Place.State, "import-offered", state.Project(s.Place.Root()).Key())
}

// noteImportOffered may fail, and then the offer is made again.
func (s *Setup) noteImportOffered() {
	os.MkdirAll(filepath.Dir(s.importOffered()), 0o700)
	os.WriteFile(s.importOffered(), nil, 0o600)
}

// mentionImport makes the offer in words, unless the front end has made it already.
func (s *Setup) mentionImport(ctx context.Context, report reporter) {
	if items := s.ImportOffer(ctx).Items; len(items) > 0 {
		firstGuard := slices.IndexFunc(items, func(item importer.Item) bool { return item.IsGuard })
		example := items[max(firstGuard, 0)]
		report.warnf("Claude Code or Codex has %s that exarch does not use yet, such as %s; "+
			"'exarch import' shows them", phrase.Count(len(items), "setting"), example.Title)
	}
}

// mentionCodexLimits names the settings that would hold Codex back or instruct it here, and are not in force.
// It does so once in a project, and again when they change.
func (s *Session) mentionCodexLimits() {
	setup := s.setup
	if setup.Config != "" || setup.Place.Home == "" {
		return
	}
	options := setup.importPlaces()
	options.IsTrusted = s.trust == trust.Full
	var lines []string
	for _, limit := range importer.CodexLimits(options) {
		isInForce := limit.Base == s.Authority.Base || slices.Contains(setup.Authority.Ask, limit.Ask)
		if !isInForce {
			lines = append(lines, fmt.Sprintf("%s in %s: %s", limit.What, limit.From, limit.Why))
		}
	}
	if len(lines) == 0 {
		return
	}

	text := strings.Join(lines, "\n  ")
	marker := filepath.Join(setup.Place.State, "codex-limits", state.Project(setup.Place.Root()).Key())
	if said, _ := os.ReadFile(marker); string(said) == text {
		return
	}
	s.reporter().warnf("these settings of Codex's are not in force here; 'exarch import' lists them again:\n  %s", text)
	// Nobody may be watching a background task. If the marker cannot be written, this is said again.
	if setup.Task == nil {
		os.MkdirAll(filepath.Dir(marker), 0o700)
		os.WriteFile(marker, []byte(text), 0o600)
	}
}
