package exarch

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/importer"
)

// An ImportPlan is what Claude Code and Codex are set up to run or to allow, beside what the user's config has.
type ImportPlan struct {
	Items []ImportItem
	// Omissions cannot be carried over.
	Omissions []ImportOmission
	// Present is how many things the config has already.
	Present int
	// Unread is how many of the omissions are files that could not be read.
	Unread int
}

// An ImportItem is one server, hook, rule, provider or model that can be copied into the user's config.
type ImportItem struct {
	Title string
	// From is the file that has it.
	From string
	// InProject says that it is for this project alone.
	InProject bool
	// Shown is what will be written, but for the user's own secrets.
	Shown string
	// Notes say how it will differ from what the user is used to.
	Notes []string

	additions, outside []config.Addition
}

// An ImportOmission says what was left behind in a file, and why.
type ImportOmission struct{ What, From, Why string }

// Outside returns the item as a hook that runs outside the sandbox. ok is false unless it is a hook of the user's own.
func (item ImportItem) Outside() (marked ImportItem, ok bool) {
	item.additions = item.outside
	return item, item.outside != nil
}

// Importable reads the other agents' files, and the project's if it is fully trusted. It changes nothing.
func (s *Setup) Importable(ctx context.Context) (ImportPlan, error) {
	plan, err := s.inner.Importable(ctx)
	return s.importPlan(plan), s.redacted(err)
}

// ImportOffer is Importable for a front end that is about to open a session. Its plan is empty unless the project
// is fully trusted, and the offer has never been made there. If it is not called, the session mentions the import.
func (s *Setup) ImportOffer(ctx context.Context) ImportPlan {
	return s.importPlan(s.inner.ImportOffer(ctx))
}

// Import copies some items into the user's config, and keeps all that is there. It copies all of them or none.
func (s *Setup) Import(ctx context.Context, items ...ImportItem) error {
	var additions []config.Addition
	for _, item := range items {
		additions = slices.Concat(additions, item.additions)
	}
	return s.redacted(s.inner.Import(ctx, additions))
}

func (s *Setup) importPlan(found importer.Plan) ImportPlan {
	plan := ImportPlan{Present: found.Present, Unread: found.Unread}
	for _, item := range found.Items {
		shown := ImportItem{
			Title:     s.Redact(item.Title),
			From:      item.From,
			InProject: item.Additions[0].Project != "",
			Shown:     item.Shown,
			Notes:     item.Notes,
			additions: item.Additions,
			outside:   item.Outside,
		}
		if !item.IsRepository {
			shown.Shown = s.Redact(item.Shown)
		}
		plan.Items = append(plan.Items, shown)
	}
	for _, left := range found.Omissions {
		omission := ImportOmission{What: s.Redact(left.What), From: left.From, Why: s.Redact(left.Why)}
		plan.Omissions = append(plan.Omissions, omission)
	}
	return plan
}
