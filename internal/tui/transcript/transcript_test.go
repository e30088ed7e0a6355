package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
)

func (t *Transcript) feed(bodies ...event.Body) {
	for _, body := range bodies {
		t.Apply(event.Event{Seq: t.Seq + 1, Data: body})
	}
}

func reply(parts ...event.Part) *event.Reply {
	return &event.Reply{Message: &event.Message{Role: event.Assistant, Parts: parts}}
}

func (t *Transcript) shows(test *testing.T, height int, want string) {
	test.Helper()
	var lines []string
	for _, row := range t.Root().Frame(40, height) {
		lines = append(lines, strings.TrimRight(row.String(), " "))
	}
	if got := strings.Join(lines, "\n"); got != want {
		test.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func TestProseComesAParagraphAtATime(t *testing.T) {
	tr := New()
	tr.feed(&event.Task{}, &event.Request{})
	write := func(text string) { tr.Observe(event.Root, &event.Draft{Text: text}) }
	write("A false ")
	tr.shows(t, 10, "")
	write("start.\n\nAnd")
	tr.shows(t, 10, "● A false start.")
	tr.Observe(event.Root, &event.Draft{Restart: true})
	tr.feed(&event.Prompt{From: event.FromUser, Text: "meanwhile"})
	write("One.\n\nTw")
	tr.shows(t, 10, "● One.\n\n❯ meanwhile\n│ joins at the next step")
	tr.feed(reply(event.Part{Kind: event.TextPart, Text: "One.\n\nTwo."}), &event.Request{})
	tr.shows(t, 10, "● One.\n│\n│ Two.\n\n❯ meanwhile")
}

func TestThinkingDoesNotSplitABurst(t *testing.T) {
	tr := New()
	for i := range 3 {
		id := fmt.Sprint(i)
		tr.feed(reply(event.Part{Kind: event.ReasoningPart, Text: "hm " + id}, event.Part{Kind: event.CallPart}),
			&event.Call{ID: id, Command: "step " + id}, &event.Result{ID: id, Status: i % 2})
	}
	tr.shows(t, 10, "○ hm 0\n▾ 3 calls, 1 failed\n│ ✓ step 0\n│ ✗ step 1  exit 1\n│ ✓ step 2")
	tr.feed(reply(event.Part{Kind: event.TextPart, Text: "Done."}))
	tr.shows(t, 10, "○ hm 0\n▸ 3 calls, 1 failed: step 0, step 1, st…\n\n● Done.")
}

func TestAScrolledViewHoldsStill(t *testing.T) {
	tr := New()
	notice := func(i int) { tr.feed(&event.Notice{Text: fmt.Sprint(i)}) }
	for i := range 10 {
		notice(i)
	}
	tr.shows(t, 2, "· 8\n· 9")
	tr.Root().Scroll(-3)
	notice(10)
	tr.shows(t, 2, "· 5\n· 6")
	tr.Root().Scroll(100)
	tr.shows(t, 2, "· 9\n· 10")
	notice(11)
	tr.shows(t, 2, "· 10\n· 11")
}
