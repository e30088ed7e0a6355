package tui

import (
	"context"

	"github.com/exarch-go/exarch"
)

// These commands change a setting of the session's.

func (c *commands) effort(level string) {
	if level != "" {
		c.setEffort(level)
		return
	}
	var choices []choice
	for _, level := range exarch.Efforts() {
		offered := choice{label: level, onChoose: func() { c.setEffort(level) }}
		if level == c.connection.model.Effort {
			offered.detail = "in use"
		}
		choices = append(choices, offered)
	}
	c.dialogs.push(&dialog{title: "How hard should the model think?", choices: choices, filterable: true})
}

func (c *commands) setEffort(level string) {
	c.connection.startJob("changing effort", func(ctx context.Context, session session) (callback, error) {
		if err := session.SetEffort(ctx, level); err != nil {
			return nil, err
		}
		return func() {
			c.connection.model = session.Model()
			c.connection.options.Effort = level
		}, nil
	})
}

func (c *commands) rename(name string) {
	own := c.connection.own
	c.connection.runBesideJob(func(context.Context, session) (callback, error) {
		// The options keep it for a session that has no record yet, and is opened again.
		return func() { c.connection.options.Name = name }, own.Rename(name)
	})
}
