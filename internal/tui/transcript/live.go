package transcript

import (
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// These show what is under way, and so is not in the record yet.

// Observe takes a piece of a reply that is being written. Prose is shown a finished paragraph at a time.
func (t *Transcript) Observe(agent string, e *event.Draft) {
	a := t.named[agent]
	if a == nil {
		return
	}
	switch {
	case e.Restart:
		a.dropDraft()
	case e.Reasoning:
		a.thought.WriteString(e.Text)
		if !strings.HasPrefix(a.Doing, "thinking") {
			a.Doing = "thinking"
		}
		if strings.Contains(e.Text, "\n") {
			done := markup.Finished(a.thought.String())
			if last := done[strings.LastIndexByte(done, '\n')+1:]; last != "" {
				a.Doing = "thinking: " + strings.Trim(last, "*# ")
			}
		}
	default:
		a.written.WriteString(e.Text)
		if !strings.Contains(e.Text, "\n") {
			a.Doing = "writing"
			break
		}
		if done := markup.Finished(a.written.String()); done != "" && a.prose == nil {
			a.fold()
			a.prose = a.insert(a.replyAt(), &prose{done})
		} else if done != "" && done != a.prose.content.(*prose).text {
			a.prose.Change().(*prose).text = done
		}
	}
}

// ShowRecent shows the last output of the command that the agent is running.
func (a *Agent) ShowRecent(text string) {
	if a.holder == nil {
		return
	} else if a.call != nil && a.call.recent != text {
		a.holder.Change()
		a.call.recent = text
	} else if v, ok := a.holder.content.(*verdict); ok && v.running {
		a.holder.Change()
		v.Output = text
	}
}
