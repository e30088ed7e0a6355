package tui

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// followUps are messages that wait for the running task to end. Each then starts a task of its own.
type followUps struct {
	waiting []exarch.Message
	// sentAfter is the end of the task after which the last one was sent. The next waits for another end.
	sentAfter *event.End
}

// queue keeps a message until the running task has ended. If none is running, it sends the message.
func (t *tasks) queue(message exarch.Message) {
	if t.connection.isRunningTask() || len(t.outbox) > 0 || len(t.followUps.waiting) > 0 {
		t.followUps.waiting = append(t.followUps.waiting, message)
	} else {
		t.send(message)
	}
}

// sendFollowUp sends the next one after a task that has ended well. After any other, they may no longer make sense.
func (t *tasks) sendFollowUp() {
	f := &t.followUps
	if len(f.waiting) == 0 || len(t.outbox) > 0 || !t.connection.isIdle() || !t.dialogs.isEmpty() {
		return
	}
	end := t.viewport.transcript.Total.End
	switch {
	case end == nil || end == f.sentAfter:
	case end.Plan || (end.Stop != event.StopDone && end.Stop != event.StopNeedsReview):
		t.takeBackFollowUps()
		t.viewport.addNotice("the task is not done, so what you queued is back in the prompt")
	default:
		f.sentAfter = end
		t.send(f.waiting[0])
		f.waiting = f.waiting[1:]
	}
}

// takeBackFollowUps puts all that waits before whatever has been typed since.
func (t *tasks) takeBackFollowUps() {
	var texts []string
	for _, message := range t.followUps.waiting {
		texts = append(texts, message.Text)
	}
	t.followUps.waiting = nil
	t.prompt.editor.Set(strings.TrimSpace(strings.Join(append(texts, t.prompt.editor.Text()), "\n")))
}

// rows draws the first few that wait.
func (f *followUps) rows(width int, secrets *redactor) (rows []paint.Row) {
	const maxShown = 3
	for i, message := range f.waiting {
		if i == maxShown {
			more := fmt.Sprintf("  and %d more", len(f.waiting)-maxShown)
			return append(rows, paint.Fit(width, paint.Faint.Of(more)))
		}
		text := report.OneLine(secrets.redact(message.Text))
		rows = append(rows, paint.Fit(width, paint.Faint.Of("  then: "+text)))
	}
	return rows
}

func (c *commands) queue(text string) {
	c.tasks.queue(exarch.Message{Text: text, Files: mentionedPaths(c.prompt.editor.Draft())})
}

// handleFollowUpKey takes Tab, which queues a draft during a task, and ↑, which takes back what is queued.
// It reports whether the key was one of those.
func (m *model) handleFollowUpKey(key string) bool {
	draft := m.prompt.editor.Draft()
	text := strings.TrimSpace(m.prompt.editor.Text())
	isMessage := text != "" && !m.prompt.isShellCommand() && (draft[0] != '/' || startsWithPath(text))
	switch {
	case key == "tab" && isMessage && m.connection.isRunningTask():
		m.tasks.queue(exarch.Message{Text: text, Files: mentionedPaths(draft)})
		m.prompt.editor.Set("")
		m.prompt.remember(text)
	case key == "up" && draft == "" && len(m.tasks.followUps.waiting) > 0:
		m.tasks.takeBackFollowUps()
	default:
		return false
	}
	return true
}
