package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// A fixture is a transcript that a test feeds events to.
type fixture struct {
	*Transcript
	t     *testing.T
	width int
}

func newFixture(t *testing.T) fixture {
	return fixture{Transcript: New(exarch.Place{Home: "/home/user"}), t: t, width: 40}
}

func (f fixture) feed(bodies ...event.Body) {
	for _, body := range bodies {
		f.Apply(event.Event{Data: body})
	}
}

// shows checks what a window of some height has of the main agent's view.
func (f fixture) shows(height int, want string) {
	f.t.Helper()
	var lines []string
	for _, row := range f.Root().Frame(f.width, height) {
		lines = append(lines, strings.TrimRight(row.String(), " "))
	}
	if got := strings.Join(lines, "\n"); got != want {
		f.t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func reply(parts ...event.Part) *event.Reply {
	return &event.Reply{Message: &event.Message{Role: event.Assistant, Parts: parts}}
}

func TestProseComesAParagraphAtATime(t *testing.T) {
	f := newFixture(t)
	f.feed(&event.Task{}, &event.Request{}, &event.Draft{Text: "A false "})
	f.shows(10, "")
	f.feed(&event.Draft{Text: "start.\n\nAnd"})
	f.shows(10, "● A false start.")

	f.feed(&event.Draft{Restart: true})
	f.feed(&event.Prompt{From: event.FromUser, Text: "meanwhile"})
	f.feed(&event.Draft{Text: "One.\n\nTw"})
	f.shows(10, "● One.\n\n❯ meanwhile\n│ joins at the next step")

	f.feed(reply(event.Part{Kind: event.TextPart, Text: "One.\n\nTwo."}), &event.Request{})
	f.shows(10, "● One.\n│\n│ Two.\n\n❯ meanwhile")
}

func TestThinkingDoesNotSplitAGroup(t *testing.T) {
	f := newFixture(t)
	for i := range 3 {
		id := fmt.Sprint(i)
		f.feed(reply(event.Part{Kind: event.ReasoningPart, Text: "hm " + id}, event.Part{Kind: event.CallPart}))
		f.feed(&event.Call{ID: id, Command: "step " + id}, &event.Result{ID: id, Status: i % 2})
	}
	f.shows(10, "○ hm 0\n▾ 3 calls, 1 failed\n│ ✓ step 0\n│ ✗ step 1  exit 1\n│ ✓ step 2")
	f.feed(reply(event.Part{Kind: event.TextPart, Text: "Done."}))
	f.shows(10, "○ hm 0\n▸ 3 calls, 1 failed: step 0, step 1, st…\n\n● Done.")
}

func TestAScrolledViewHoldsStill(t *testing.T) {
	f := newFixture(t)
	for i := range 10 {
		f.feed(&event.Notice{Text: fmt.Sprint(i)})
	}
	f.shows(2, "· 8\n· 9")
	f.Root().Scroll(-3)
	f.feed(&event.Notice{Text: "10"})
	f.shows(2, "· 5\n· 6")
	f.Root().Scroll(100)
	f.shows(2, "· 9\n· 10")
	f.feed(&event.Notice{Text: "11"})
	f.shows(2, "· 10\n· 11")
}

func TestDecisionsAreWordedFromTheirFields(t *testing.T) {
	answered := func(target string, choice event.Choice) *event.Decision {
		return &event.Decision{Outcome: event.Answered, Effect: "write", Target: target, Answer: choice}
	}
	denied := func(target string) *event.Decision {
		return &event.Decision{Outcome: event.Denied, Target: target, Subject: "writing " + target, Detail: " here"}
	}
	automatic := answered("b", event.ChoiceOnce)
	automatic.Automatic = true
	withFlag := denied("access denied.txt")
	withFlag.Flag = event.Flag{Name: "--add-dir", Value: "/home/user/other:ro"}

	f := newFixture(t)
	f.width = 80
	// The denial that follows the user's own no, and one that repeats the last, are not shown.
	f.feed(answered("a", event.ChoiceNo), denied("a"), automatic, withFlag, withFlag)
	f.shows(10, `? write a: you said no
? write b: --yes said yes, once
✗ writing access denied.txt denied here
│ /add-dir ~/other:ro allows it`)
}
