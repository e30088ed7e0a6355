//go:build unix

package tui

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

func options(t *testing.T) Options {
	home := t.TempDir()
	return Options{Session: exarch.Options{
		Dir:       home,
		Env:       []string{"HOME=" + home, "TERM=xterm"},
		Authority: exarch.Authority{Base: "dangerous"}, // this program is no warden
	}}
}

func mustModel(t testing.TB, ctx context.Context, opts Options) *model {
	m, err := newModel(ctx, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryFrameFitsItsWindow(t *testing.T) {
	const text = "日本語 e\u0301 👩‍👩‍👧 \x1b[2J a-rather-long-word-that-cannot-be-broken\n\n- `item`\n"
	const diff = "@@ -1 +1 @@\n-" + text + "+" + text
	m := mustModel(t, t.Context(), options(t))
	m.leaving = true
	m.modelName = "provider/a-model-with-a-long-name"
	m.job = &job{since: time.Now(), cancel: func() {}} // nothing is spawned
	events := []event.Event{{Data: &event.Run{Project: text}}, {Data: &event.Sandbox{Kind: "none", Summary: text, Gaps: []string{text}}}}
	for _, agent := range []string{event.Root, "child", "child/grandchild"} {
		for _, body := range []event.Body{
			&event.Spawn{}, &event.Task{}, &event.Prompt{From: event.FromUser, Text: text},
			&event.Reply{Message: &event.Message{Parts: []event.Part{{Kind: event.ReasoningPart, Text: text}, {Kind: event.TextPart, Text: text}}}},
			&event.Call{Command: text}, &event.Result{Text: text, Status: 1, Refused: true}, &event.Call{Description: text}, &event.Result{Text: text},
			&event.Change{Path: text, Diff: diff}, &event.Decision{Outcome: event.Denied, Message: text, Remedy: text},
			&event.Todo{Items: []event.Item{{Text: text}}}, &event.Verify{Command: text}, &event.Verdict{Status: 1, Output: text}, &event.End{Error: text},
		} {
			if _, spawn := body.(*event.Spawn); !spawn || agent != event.Root {
				events = append(events, event.Event{Agent: agent, Data: body})
			}
		}
	}
	for i, e := range events {
		e.Seq = i + 1
		m.transcript.Apply(e)
	}
	key := func(code rune, mod tea.KeyMod) func() {
		return func() { m.Update(tea.KeyPressMsg{Code: code, Mod: mod}) }
	}
	random := rand.New(rand.NewPCG(3, 4))
	at := func() tea.Mouse { return tea.Mouse{X: random.IntN(170), Y: random.IntN(50), Button: tea.MouseLeft} }
	steps := []func(){
		key(tea.KeyTab, 0), key(tea.KeyEscape, 0), key(tea.KeyEscape, 0), key(tea.KeyPgUp, 0), key(tea.KeyPgDown, 0), key(tea.KeyUp, tea.ModShift), key(tea.KeyUp, 0),
		key(tea.KeyDown, 0), key(tea.KeyEnter, 0), key(tea.KeyBackspace, 0), key('o', tea.ModCtrl), key('r', tea.ModCtrl), key('c', tea.ModCtrl),
		func() { m.Update(tea.PasteMsg{Content: text}) }, func() { m.Update(tea.KeyPressMsg{Code: '/', Text: "/"}) },
		func() { m.Update(tea.MouseClickMsg(at())) }, func() { m.Update(tea.MouseMotionMsg(at())) }, func() { m.Update(tea.MouseReleaseMsg(at())) },
		func() { m.legend("") },
		func() {
			m.trustDialog(trustQuestion{TrustQuestion: &exarch.TrustQuestion{Config: text}}, exarch.Options{})
			m.dialog().choices = []choice{{label: text}}
			m.dialog().narrow()
		},
	}
	full := m.transcript
	for range 4000 {
		steps[random.IntN(len(steps))]()
		m.transcript = full
		m.width = []int{20, 21, 40, 80, 130, 160}[random.IntN(6)]
		m.height = 1 + random.IntN(50)
		rows, _ := m.frame()
		if len(rows) != m.height {
			t.Fatalf("%d rows in %d", len(rows), m.height)
		}
		for _, row := range rows {
			if row.Width() > m.width || strings.ContainsAny(row.String(), "\x1b\n") {
				t.Fatalf("in %d columns: %q", m.width, row)
			}
		}
	}
}

func TestMentions(t *testing.T) {
	got := mentions(`see @a.go, (@b\ c.txt) don't mail x@y.org, '/tmp/my shot.PNG' and "no file" pic.jpg. @ @a.go "`)
	if want := []string{"a.go", "b c.txt", "/tmp/my shot.PNG", "pic.jpg"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
