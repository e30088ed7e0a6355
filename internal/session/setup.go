// Package session wires the parts of exarch together. It is the only place that does, so every
// front end gets the same ones. Package exarch is its public face.
//
// A [Setup] holds the user's choices and starts nothing. From it come a [Session], which has a model;
// a [Guest], whose calls come from another program's model; and a [Shell], which has neither.
// A Session is made of parts that each own their state: [Tasks], [Files], [Models] and [Spending].
package session

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options are the user's choices, and what a front end supplies. exarch.Options explains each.
type Options struct {
	Place   Place
	Env     *secret.Env
	Version string
	Config  string // used in place of the user's config file, unless it is empty

	Trust     bool
	Authority policy.Flags
	Model     route.Flags
	Search    bool
	Edit      string
	System    string
	Schema    *ReplySchema
	MaxCost   *float64
	MaxTurns  int
	Verify    []string
	NoVerify  bool
	NoUndo    bool
	Worktree  bool
	// Task is the background task whose session this is, if it is one.
	Task *tasks.Folder

	AllowTestChanges bool

	ID         string
	Name       string
	Resume     bool
	ResumeID   string // empty for the project's newest session that is not running
	Branch     bool
	Plan       bool
	AcceptPlan bool
	// Before is a grant that a new session is held to, as a resumed one is to that of its last run.
	Before policy.Terms

	Functions  []ral.Function
	Servers    []config.Server
	Asker      world.Asker
	Confirm    func(ctx context.Context, question string) bool
	Inquire    func(context.Context, Inquiry) (answer string, ok bool)
	WholeTasks bool
	Report     func(event.Body)
	OnBusy     func(context.Context)
}

// A Setup is what sessions and shells are opened from.
type Setup struct {
	Options

	// Gate redacts what is reported outside a session. It knows the environment's secrets, and
	// those that any session of this setup has learnt, but reads no file itself.
	Gate *record.Gate

	shown shownConfig
}

// NewSetup reads nothing and starts nothing.
func NewSetup(opts Options) *Setup {
	return &Setup{Options: opts, Gate: record.NewGate(opts.Env.Redactor(), func() {})}
}

// ProjectGate returns a gate that first learns the user's logins, and the secrets in the files of some places.
func (s *Setup) ProjectGate(ctx context.Context, places ...Place) *record.Gate {
	redactor := s.Env.Redactor()
	return record.NewGate(redactor, func() {
		for _, place := range places {
			redactor.AddLogins(place.Home, s.Env.Get("XDG_CONFIG_HOME"))
			if place.Project != "" {
				redactor.AddProject(ctx, place.Project, place.Dir)
			}
		}
	})
}

// report passes on what happens outside a session.
func (s *Setup) report(_ string, body event.Body) {
	if s.Report != nil {
		s.Report(s.Gate.Body(body))
	}
}
