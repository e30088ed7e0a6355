package tui

import (
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands show a page, and need no session.

func (c *commands) help(string) {
	writing := section("Writing",
		plainField("enter", "send, or steer a task that is running"),
		plainField("tab", "during a task, queue the text for after it; ↑ takes that back"),
		plainField("shift+enter", `a new line; also alt+enter, ctrl+j, or \ then enter`),
		plainField("↑ ↓, ctrl+r", "earlier prompts, and a search of them"),
		plainField("ctrl+g", "write in your own editor"),
		plainField("@path", "attach a file; an image needs only its path"),
		plainField("! command", "run ral with your own authority; !! gives it the terminal"),
		plainField("ctrl+x", "put the last denied command there"),
		plainField("esc", "interrupt"),
		plainField("ctrl+c", "clear the prompt; twice more leaves"),
	)
	reading := section("Reading",
		plainField("pgup pgdown", "scroll, as does the wheel"),
		plainField("ctrl+o", "tallies, summaries, or source and output"),
		plainField("shift+↑ ↓", "pick a block; enter opens it, as does a click"),
		plainField("tab", "the next agent's view"),
		plainField("drag", "select and copy, without the rail"),
	)
	var commands []field
	for _, command := range c.list() {
		if !command.isPointer {
			commands = append(commands, plainField(command.usage(), command.summary))
		}
	}
	c.viewport.showPage("help", writing, reading, section("Commands", commands...))
}

func (c *commands) legend(string) {
	shapes := legendSection("Shape is the kind of block",
		explainMark(paint.Accent.Of(paint.MarkPrompt), "a prompt"),
		explainMark(paint.Accent.Of(paint.MarkProse), "prose"),
		explainMark(paint.Accent.Of(paint.MarkThinking), "thinking"),
		explainMark(paint.Accent.Of(paint.MarkCalls), "calls, and "+paint.MarkOpen+" when they are open"),
		explainMark(paint.Accent.Of(paint.MarkChange), "a changed file"),
		explainMark(paint.Accent.Of(paint.MarkChild), "a sub-agent"),
		explainMark(paint.Accent.Of(paint.MarkVerify), "verification under way"),
		explainMark(paint.Good.Of(paint.MarkPassed), "passed"),
		explainMark(paint.Bad.Of(paint.MarkError), "an error or a denial"),
		explainMark(paint.Warn.Of(paint.MarkWarning), "a warning"),
		explainMark(paint.Warn.Of(paint.MarkQuestion), "your answer"),
		explainMark(paint.Warn.Of(paint.MarkShell), "your own command"),
		explainMark(paint.Faint.Of(paint.MarkNotice), "a notice"),
	)
	hues := legendSection("Hue is the agent",
		explainMark(paint.Accent.Of(paint.MarkProse), "the main one"),
		explainMark(paint.Hue("1").Of(paint.MarkProse), "a sub-agent, whose name is always beside it or on the rule"),
	)
	sizes := legendSection("Lightness is size",
		explainMark(paint.Accent.Sized(paint.MarkProse, 0), "under 200 bytes"),
		explainMark(paint.Accent.Sized(paint.MarkProse, paint.MediumBytes), "under 2,000"),
		explainMark(paint.Accent.Sized(paint.MarkProse, paint.LargeBytes), "more"),
	)
	waits := legendSection("The bar is the logarithm of the wait",
		captionedBar(waitingBarWidth, waitShare(time.Second), "a second"),
		captionedBar(waitingBarWidth, waitShare(30*time.Second), "half a minute"),
		captionedBar(waitingBarWidth, waitShare(17*time.Minute), "17 minutes"),
	)
	var states []paint.Line
	for _, state := range taskStates() {
		states = append(states, explainMark(markOf(exarch.TaskStatus{State: state}), string(state)))
	}
	needsLook := exarch.TaskStatus{State: exarch.TaskDone, Stop: event.StopNeedsReview}
	states = append(states, explainMark(markOf(needsLook), "done, and needs a look"))
	tasks := legendSection("A background task is", states...)
	c.viewport.showPage("legend", shapes, hues, sizes, waits, tasks)
}

func explainMark(mark paint.Span, meaning string) paint.Line {
	return paint.Line{mark, paint.Plain.Of(" " + meaning)}
}

func legendSection(title string, lines ...paint.Line) transcript.Drawing {
	return func(width int) []paint.Row {
		rows := paint.Wrap(width, paint.Plain.Bold(title))
		for _, line := range lines {
			rows = append(rows, paint.Wrap(width, line...)...)
		}
		return rows
	}
}

func (c *commands) taskList(string) {
	items := c.viewport.agent().Todo
	if len(items) == 0 {
		c.prompt.hint = "the agent has made no task list"
		return
	}
	c.viewport.showPage("tasks", transcript.Drawing(func(width int) (rows []paint.Row) {
		for _, item := range items {
			line := report.Item(item)
			mark := line[0]
			rows = append(rows, paint.Hang(paint.Wrap(width-paint.IndentWidth, line[1:]...), mark)...)
		}
		return rows
	}))
}
