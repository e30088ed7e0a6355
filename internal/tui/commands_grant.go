package tui

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands show or change what the agent and its sandbox may do.

func (c *commands) policy(string) {
	c.connection.runBesideJob(func(_ context.Context, session session) (callback, error) {
		table := policyTable(session.PolicyRows())
		return func() { c.viewport.showPage("policy", table) }, nil
	})
}

// policyTable wraps each row's value, and keeps it clear of its label where there is room.
func policyTable(table []exarch.PolicyRow) transcript.Drawing {
	return func(width int) (rows []paint.Row) {
		for _, row := range table {
			label := row.Lead()
			value := paint.Line{paint.Plain.Of(row.Text())}
			rows = append(rows, labelledRows(width, label, strings.TrimLeft(label, " "), value)...)
		}
		return rows
	}
}

// addDir opens the session anew, since a grant never widens in place.
func (c *commands) addDir(argument string) {
	dir := unquotePath(argument)
	announce := func() { c.viewport.addNotice("the grant now has " + dir) }
	if task := c.connection.attachment; task != nil {
		c.connection.startJob("widening the grant", func(ctx context.Context, _ session) (callback, error) {
			return announce, task.AddDir(ctx, dir)
		})
		return
	}
	options := c.connection.reopenOptions()
	options.Authority.AddDirs = append(slices.Clone(options.Authority.AddDirs), dir)
	c.opener.reopen(openRequest{options: options, onOpen: announce})
}

func (c *commands) expose(argument string) {
	port, err := strconv.Atoi(argument)
	if err != nil {
		c.viewport.addError(errors.New("usage: /expose PORT"))
		return
	}
	c.connection.runBesideJob(func(ctx context.Context, session session) (callback, error) {
		// The session reports the address as a notice.
		_, err := session.Expose(ctx, port)
		return nil, err
	})
}
