package tui

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
)

// These commands change or copy the conversation, or change the model that it is with.

// modelListTimeout is how long /model waits for the providers that it has to ask.
const modelListTimeout = 3 * time.Second

func (c *commands) model(name string) {
	if name != "" {
		c.switchModel(name)
		return
	}
	c.connection.startJob("listing models", func(ctx context.Context, session session) (callback, error) {
		ctx, cancel := context.WithTimeout(ctx, modelListTimeout)
		defer cancel()
		models := session.UsableModels(ctx)
		if len(models) == 0 {
			return nil, errors.New("the task's models cannot be listed now; /model NAME chooses one")
		}
		return func() { c.dialogs.push(c.modelDialog(models)) }, nil
	})
}

// modelDialog offers some models, of which the first is in use.
func (c *commands) modelDialog(models []exarch.Model) *dialog {
	choices := modelChoices(models, func(model exarch.Model) { c.switchModel(model.Name()) })
	choices[0].detail = "in use · " + choices[0].detail
	if c.connection.own != nil {
		choices = append(choices, choice{label: "Another provider…", onChoose: c.opener.loginAgain})
	}
	return &dialog{title: "Model", choices: choices, filterable: true, onText: c.switchModel}
}

// switchModel also makes the model that of later sessions, unless it is only a background task's.
func (c *commands) switchModel(name string) {
	own := c.connection.own
	c.connection.startJob("changing model", func(ctx context.Context, session session) (callback, error) {
		if err := session.SwitchModel(ctx, name); err != nil {
			return nil, err
		}
		showSaved := func() {}
		if own != nil {
			showSaved = saveModel(own, c.viewport)
		}
		return func() {
			c.connection.model = session.Model()
			showSaved()
		}, nil
	})
}

func (c *commands) login(string) { c.opener.loginAgain() }

func (c *commands) plan(task string) {
	if c.viewport.transcript.Planning && task == "" {
		c.dialogs.push(c.tasks.planDialog())
		return
	}
	// The task is sent only once plan mode is on, or a failure to enter it would let the task write.
	sendTask := func() {
		if task != "" {
			c.tasks.send(exarch.Message{Text: task, Files: mentionedPaths(task)})
		}
	}
	c.connection.startJob("entering plan mode", func(ctx context.Context, session session) (callback, error) {
		return sendTask, session.SetPlanning(ctx, true)
	})
}

func (c *commands) send(text string) {
	output, whyNot := c.shell.lastOutput()
	if whyNot != "" {
		c.prompt.hint = whyNot
		return
	}
	c.tasks.send(exarch.Message{
		Text:  cmp.Or(text, "I ran this command myself, outside the sandbox."),
		Files: mentionedPaths(text),
		Input: strings.NewReader(output),
	})
}

func (c *commands) clear(string) {
	c.connection.startJob("clearing", func(ctx context.Context, session session) (callback, error) {
		return nil, session.Clear(ctx)
	})
}

func (c *commands) compact(string) {
	c.connection.startJob("summarising", func(ctx context.Context, session session) (callback, error) {
		return nil, session.Compact(ctx)
	})
}

func (c *commands) copy(string) {
	picked := c.viewport.view().Picked()
	answer := c.viewport.agent().Answer
	switch {
	case picked != nil:
		c.prompt.hint = c.terminal.copy(picked.Text())
	case answer != "":
		c.prompt.hint = c.terminal.copy(screen.ForTerminal(answer))
	default:
		c.prompt.hint = "there is no answer to copy yet"
	}
}

func (c *commands) export(name string) {
	place := c.connection.usersPlace()
	c.connection.runBesideJob(func(_ context.Context, session session) (callback, error) {
		var markdown bytes.Buffer
		if err := report.Markdown(&markdown, session.Record()); err != nil {
			return nil, err
		}
		return c.saveOrCopy(place, name, markdown.String())
	})
}

func (c *commands) report(name string) {
	place := c.connection.usersPlace()
	c.connection.runBesideJob(func(ctx context.Context, session session) (callback, error) {
		summed, err := session.Report(ctx)
		if err != nil {
			return nil, err
		}
		return c.saveOrCopy(place, name, summed.Markdown())
	})
}

// saveOrCopy is called in the background. It copies the text if the user named no file.
func (c *commands) saveOrCopy(place exarch.Place, name, text string) (callback, error) {
	if name == "" {
		return func() { c.prompt.hint = c.terminal.copy(text) }, nil
	}
	path := place.Abs(unquotePath(name))
	return func() { c.viewport.addNotice("saved " + path) }, writeNewFile(path, []byte(text))
}

// writeNewFile never replaces a file.
func writeNewFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w; name another file", err)
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
