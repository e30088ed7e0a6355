package exarch

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/policy"
)

// This file has what a front end shows about a session, and the settings that can change while it is open.

// A Share is how many tokens one kind of content, such as "results", takes of the model's window, by estimate.
type Share struct {
	What   string
	Tokens int
}

// Context says what the model's window is filled with.
func (s *Session) Context() (shares []Share) {
	for _, share := range s.inner.Tasks.Agent().Context() {
		shares = append(shares, Share(share))
	}
	return shares
}

// Recent returns the last output of the command that an agent is running, or "" if it runs none.
func (s *Session) Recent(agent string) string { return s.inner.Tasks.Agent().Recent(agent) }

// A Standing is what has been spent under one limit, in dollars.
type Standing struct {
	Scope event.Scope
	Spent float64
	Limit float64
}

// Spend says where the last task, the session and the day stand.
func (s *Session) Spend() ([]Standing, error) {
	standings, err := s.inner.Spending.Standings()
	var converted []Standing
	for _, standing := range standings {
		scope := event.Scope(standing.Scope)
		converted = append(converted, Standing{Scope: scope, Spent: standing.Spent, Limit: standing.Limit})
	}
	return converted, s.setup.redacted(err)
}

// SetLimit changes the limit of a task, the session or the day, until the session is closed.
func (s *Session) SetLimit(scope event.Scope, dollars float64) error {
	if err := checkLimit(scope, dollars); err != nil {
		return err
	}
	if scope == event.ScopeTask {
		s.taskLimit.Store(&dollars)
	}
	s.inner.Spending.SetLimit(budget.Scope(scope), dollars)
	return nil
}

func checkLimit(scope event.Scope, dollars float64) error {
	if !slices.Contains([]event.Scope{event.ScopeTask, event.ScopeSession, event.ScopeDay}, scope) {
		return fmt.Errorf("there is no %q limit; choose task, session or day", scope)
	}
	if !isAmount(dollars) {
		return fmt.Errorf("%v is not an amount of dollars, such as 2.50", dollars)
	}
	return nil
}

// A PolicyRow is one line in the table that shows a grant. Its name is row.Lead(), and its value row.Text().
type PolicyRow = policy.Row

// Policy lays out what the agent may do, and what enforces that, as text.
func (s *Session) Policy() string { return s.setup.Redact(s.inner.Authority.Show()) }

// PolicyRows is Policy for a front end that does its own layout.
func (s *Session) PolicyRows() []PolicyRow {
	rows := s.inner.Authority.Rows()
	for i, row := range rows {
		rows[i].Items = nil // the grant may still use the old list
		for _, item := range row.Items {
			rows[i].Items = append(rows[i].Items, s.setup.Redact(item))
		}
	}
	return rows
}

// Expose lets the user's own programs reach a port in the sandbox until ctx ends, at the address that it returns.
func (s *Session) Expose(ctx context.Context, port int) (address string, err error) {
	address, err = s.inner.Expose(ctx, port)
	return address, s.setup.redacted(err)
}

// A Skill is a set of instructions that a Message can bring along: a skill's, or a command's.
type Skill struct {
	Name string
	// FullName also says whose it is, as in project:review. It is for where a front end has a use for Name itself.
	FullName    string
	Description string
	// Hint says what arguments it takes. It may be empty.
	Hint string
}

// Skills lists the skills and the commands that the user can call.
// Of several with one name, the later go by their full names.
func (s *Session) Skills() (skills []Skill) {
	taken := map[string]bool{}
	for _, found := range s.inner.Skills() {
		skill := Skill{
			Name:        found.Name,
			FullName:    found.FullName(),
			Description: s.setup.Redact(found.Description),
			Hint:        s.setup.Redact(found.Hint),
		}
		if taken[skill.Name] {
			skill.Name = skill.FullName
		}
		if !found.ForModel && !taken[skill.FullName] {
			skills = append(skills, skill)
		}
		taken[found.Name] = true
		taken[skill.FullName] = true
	}
	for _, prompt := range s.inner.ServerCommands() {
		name := s.setup.Redact(prompt.Name)
		skills = append(skills, Skill{
			Name:        name,
			FullName:    name,
			Hint:        s.setup.Redact(prompt.Hint),
			Description: s.setup.Redact(prompt.Description),
		})
	}
	return skills
}

// Files lists the files below the working directory that are not ignored, for completion.
func (s *Session) Files(ctx context.Context) []string { return s.inner.Files.List(ctx) }

// Folder lists the names in a directory, which is given as a user would type it, for completion.
// Those of directories end in a slash.
func (s *Session) Folder(_ context.Context, dir string) (names []string) {
	entries, _ := os.ReadDir(s.inner.Place.Resolve(dir))
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}
