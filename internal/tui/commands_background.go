package tui

import (
	"context"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands are about background tasks.

func (c *commands) ps(string) { c.board.open() }

// start finishes even if the user leaves at once, which is what they may have handed the task off for.
func (c *commands) start(task string) {
	if c.opener.demo != "" {
		c.prompt.hint = "the demo's model has only the one task"
		return
	}
	request := exarch.TaskRequest{Message: exarch.Message{Text: task, Files: mentionedPaths(c.prompt.editor.Draft())}}
	session := c.connection.session
	background := c.connection.background
	background.runInOrder(func() callback {
		started, err := startTask(context.WithoutCancel(background.ctx), session, request)
		return func() {
			if err != nil {
				c.prompt.takeBack("/start "+task, err)
				c.terminal.sayIfLeaving(transcript.Problem("the task was not started: " + err.Error()))
				return
			}
			c.viewport.add(handedOff{task: started})
			c.onStarted(started)
		}
	})
}

func startTask(ctx context.Context, session session, request exarch.TaskRequest) (exarch.TaskStatus, error) {
	tasks, err := session.Tasks(ctx)
	if err != nil {
		return exarch.TaskStatus{}, err
	}
	id, err := tasks.Start(ctx, request)
	if err != nil {
		return exarch.TaskStatus{}, err
	}
	return tasks.Status(id)
}

// handedOff is the block that says that a task has been started.
type handedOff struct{ task exarch.TaskStatus }

func (handedOff) Mark(hue paint.Ink, _ transcript.Detail) paint.Span { return hue.Of(paint.MarkChild) }

func (h handedOff) Rows(width int, _ transcript.Detail) []paint.Row {
	return paint.Wrap(width,
		paint.Plain.Of("started task "),
		paint.Plain.Bold(h.task.Name),
		paint.Faint.Of(" ("+report.ShortID(h.task.ID)+") in a copy of the project · /ps"),
	)
}
