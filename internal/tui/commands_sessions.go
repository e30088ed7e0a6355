package tui

import (
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// These commands leave the session for another.

const maxListedSessions = 100

func (c *commands) resume(id string) {
	if id != "" {
		c.resumeByID(id)
		return
	}
	setup := c.connection.setup
	c.connection.startJob("listing sessions", func(ctx context.Context, session session) (callback, error) {
		choices, err := c.sessionChoices(ctx, setup, session.ID())
		if err != nil {
			return nil, err
		}
		if len(choices) == 0 {
			return nil, errors.New("this project has no other session")
		}
		return func() { c.dialogs.push(&dialog{title: "Resume", choices: choices, filterable: true}) }, nil
	})
}

// sessionChoices reads the project's other sessions that have had a task. It is called in the background.
func (c *commands) sessionChoices(ctx context.Context, setup *exarch.Setup, currentID string) ([]choice, error) {
	sessions, err := setup.ProjectSessions(ctx)
	if err != nil {
		return nil, err
	}
	var choices []choice
	for _, stored := range sessions {
		if len(choices) == maxListedSessions || ctx.Err() != nil {
			break
		}
		if stored.ID == currentID || stored.Purpose == event.PurposeTask {
			continue
		}
		outline := report.About(stored)
		if outline.Task == "" {
			continue
		}
		lastActive := stored.Changed.Local().Format("Jan 2 15:04")
		label := outline.Task
		if stored.Name != "" {
			label = stored.Name + ": " + label
		}
		choices = append(choices, choice{
			label:    label,
			detail:   strings.Join([]string{lastActive, outline.State, outline.Cost, stored.ID}, " · "),
			onChoose: func() { c.resumeByID(stored.ID) },
		})
	}
	return choices, nil
}

func (c *commands) resumeByID(id string) {
	if !c.connection.requireIdle() {
		return
	}
	options := c.connection.reopenOptions()
	options.Resume = id
	options.Name = ""
	// That session has its own mode and model.
	options.Plan = false
	options.Model = ""
	c.opener.reopen(openRequest{options: options})
}

func (c *commands) branch(string) {
	if !c.connection.own.Kept() {
		c.viewport.addNotice("there is nothing to copy yet")
		return
	}
	notice := "this is a copy; the original is " + c.connection.session.ID()
	options := c.connection.reopenOptions()
	options.Branch = true
	c.opener.reopen(openRequest{options: options, onOpen: func() { c.viewport.addNotice(notice) }})
}

func (c *commands) newSession(string) {
	options := c.connection.reopenOptions()
	options.Resume = ""
	options.Name = ""
	options.Plan = false
	c.opener.reopen(openRequest{options: options})
}
