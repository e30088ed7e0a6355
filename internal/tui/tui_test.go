//go:build unix

package tui

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

func TestMain(m *testing.M) {
	exarch.Init()
	os.Exit(m.Run())
}

// testModel returns a model in a home of its own, whose sessions would talk to a scripted model.
func testModel(t *testing.T) (m *model, leave context.CancelFunc) {
	server := scripted.Start(scripted.Turns(scripted.Turn{Text: "the answer"}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	config := "return [test: [endpoint: '" + server.URL + "', protocol: 'anthropic', key: `none], model: 'test/m']"
	options := exarch.Options{
		Dir:       home,
		Env:       []string{"HOME=" + home, "TERM=xterm", "OLLAMA_HOST=" + server.URL},
		Config:    config,
		Trust:     true,
		Authority: exarch.Authority{Base: "dangerous"}, // no program runs
	}

	ctx, leave := context.WithCancel(t.Context())
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	m = newModel(ctx, setup, Options{Session: options})
	m.terminal.width = 80
	return m, leave
}

// openModel returns a model whose session is open.
func openModel(t *testing.T) (m *model, leave context.CancelFunc) {
	m, leave = testModel(t)
	m.Init()
	m.background.running.Wait()
	m.background.runCallbacks()
	if m.connection.session == nil {
		t.Fatal(m.terminal.failure)
	}
	return m, leave
}

func TestASessionThatOpensAsTheUserLeavesIsClosed(t *testing.T) {
	m, leave := testModel(t)
	m.Init()
	m.background.running.Wait() // the session is open, but the model has not heard of it
	leave()
	if _, err := m.shutDown(); err != nil {
		t.Fatal(err)
	}
	if err := m.connection.session.Steer(t.Context(), exarch.Message{}); !errors.Is(err, exarch.ErrClosed) {
		t.Errorf("the session is not closed: %v", err)
	}
}

func TestAMessageDoesNotOvertakeTheOneBefore(t *testing.T) {
	m, leave := openModel(t)
	m.tasks.send(exarch.Message{Text: "first"})
	m.tasks.send(exarch.Message{Text: "second"})
	m.tasks.deliverNext()
	m.tasks.deliverNext()
	if len(m.tasks.outbox) != 1 {
		t.Error("the second message was sent before the task of the first had begun")
	}
	leave()
	m.shutDown()
}

func TestAQuestionComesAfterTheEventsBeforeIt(t *testing.T) {
	m, leave := openModel(t)
	session := m.connection.session
	// This watcher is slow to pass on the notice that a new limit brings.
	m.connection.stopFollowing()
	var order []string
	m.connection.watcher.Store(session.Watch(len(session.History()), func(e event.Event) {
		if _, isNotice := e.Data.(*event.Notice); isNotice {
			time.Sleep(50 * time.Millisecond)
			m.background.post(func() { order = append(order, "notice") })
		}
	}))
	if err := session.SetLimit(event.ScopeTask, 1); err != nil {
		t.Fatal(err)
	}

	questions := asker{background: m.background, connection: m.connection, terminal: m.terminal, dialogs: m.dialogs}
	go questions.confirm(m.background.ctx, "Sure?")
	for m.dialogs.isEmpty() {
		<-m.background.posted
		m.background.runCallbacks()
	}
	if len(order) == 0 {
		t.Error("the question was shown first")
	}
	leave()
	m.shutDown()
}

// awkwardText has wide and combined characters, a control sequence, a long word and some markdown.
const awkwardText = "日本語 e\u0301 👩‍👩‍👧 \x1b[2J a-rather-long-word-that-cannot-be-broken\n\n- `item`\n"

// awkwardEvents returns a task for each of three agents, with every kind of block.
func awkwardEvents() []event.Event {
	const text = awkwardText
	parts := []event.Part{{Kind: event.ReasoningPart, Text: text}, {Kind: event.TextPart, Text: text}}
	task := []event.Body{
		&event.Task{},
		&event.Prompt{From: event.FromUser, Text: text},
		&event.Reply{Message: &event.Message{Parts: parts}},
		&event.Call{Command: text},
		&event.Result{Text: text, Status: 1, Refused: true},
		&event.Call{Description: text},
		&event.Result{Text: text},
		&event.Change{Path: text, Diff: "@@ -1 +1 @@\n-" + text + "+" + text},
		&event.Decision{Outcome: event.Denied, Message: text, Remedy: text},
		&event.Todo{Items: []event.Item{{Text: text}}},
		&event.Verify{Command: text},
		&event.Verdict{Status: 1, Output: text},
		&event.End{Error: text},
	}

	events := []event.Event{
		{Data: &event.Run{Project: text}},
		{Data: &event.Sandbox{Kind: "none", Summary: text, Gaps: []string{text}}},
	}
	for _, agent := range []string{event.Root, "child", "child/grandchild"} {
		if agent != event.Root {
			events = append(events, event.Event{Agent: agent, Data: &event.Spawn{}})
		}
		for _, body := range task {
			events = append(events, event.Event{Agent: agent, Data: body})
		}
	}
	return events
}

// userActions returns things that a user might do, for a test to choose from.
func userActions(m *model, random *rand.Rand) []func() {
	press := func(code rune, mod tea.KeyMod) func() {
		return func() { m.Update(tea.KeyPressMsg{Code: code, Mod: mod}) }
	}
	anywhere := func() tea.Mouse { return tea.Mouse{X: random.IntN(170), Y: random.IntN(50), Button: tea.MouseLeft} }
	askForTrust := func() {
		question := &exarch.TrustQuestion{Config: awkwardText}
		prompt := trustPrompt{opener: m.opener, setup: m.connection.setup, question: question}
		prompt.ask()
		m.dialogs.top().choices = []choice{{label: awkwardText}}
		m.dialogs.top().updateMatches()
	}
	return []func(){
		press(tea.KeyTab, 0),
		press(tea.KeyEscape, 0),
		press(tea.KeyEscape, 0),
		press(tea.KeyPgUp, 0),
		press(tea.KeyPgDown, 0),
		press(tea.KeyUp, tea.ModShift),
		press(tea.KeyUp, 0),
		press(tea.KeyDown, 0),
		press(tea.KeyEnter, 0),
		press(tea.KeyBackspace, 0),
		press('o', tea.ModCtrl),
		press('r', tea.ModCtrl),
		press('c', tea.ModCtrl),
		func() { m.Update(tea.PasteMsg{Content: awkwardText}) },
		func() { m.Update(tea.KeyPressMsg{Code: '/', Text: "/"}) },
		func() { m.Update(tea.MouseClickMsg(anywhere())) },
		func() { m.Update(tea.MouseMotionMsg(anywhere())) },
		func() { m.Update(tea.MouseReleaseMsg(anywhere())) },
		func() { m.commands.legend("") },
		askForTrust,
	}
}

func TestEveryFrameFitsItsWindow(t *testing.T) {
	m, _ := testModel(t)
	m.background.stop() // so that nothing is started
	m.connection.model = exarch.Model{Provider: "provider", ID: "a-model-with-a-long-name"}
	m.connection.job = &job{started: time.Now(), cancel: func() {}}
	full := m.viewport.transcript
	for _, e := range awkwardEvents() {
		full.Apply(e)
	}

	random := rand.New(rand.NewPCG(3, 4))
	actions := userActions(m, random)
	widths := []int{20, 21, 40, 80, 130, 160}
	for range 4000 {
		actions[random.IntN(len(actions))]()
		m.viewport.transcript = full // the trust question replaces it
		width := widths[random.IntN(len(widths))]
		height := 1 + random.IntN(50)
		m.Update(tea.WindowSizeMsg{Width: width, Height: height})
		checkFrame(t, m)
	}
}

// checkFrame checks that a frame fills the window, and has nothing for the terminal to obey.
func checkFrame(t *testing.T, m *model) {
	t.Helper()
	rows, _ := m.frame()
	if len(rows) != m.terminal.height {
		t.Fatalf("%d rows in %d", len(rows), m.terminal.height)
	}
	for _, row := range rows {
		if row.Width() > m.terminal.width || strings.ContainsAny(row.String(), "\x1b\n") {
			t.Fatalf("in %d columns: %q", m.terminal.width, row)
		}
	}
}

func TestMentionedPaths(t *testing.T) {
	const draft = `see @a.go, (@b\ c.txt) don't mail x@y.org, '/tmp/my shot.PNG' and "no file" pic.jpg. @ @a.go "`
	want := []string{"a.go", "b c.txt", "/tmp/my shot.PNG", "pic.jpg"}
	if got := mentionedPaths(draft); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEnterSendsNoGuessToTheModel(t *testing.T) {
	m, leave := openModel(t)
	m.prompt.completion.listCommands = func() []command {
		return append(m.commands.list(), m.commands.skillCommand(exarch.Skill{Name: "mcp__a__prompt"}))
	}
	for typed, want := range map[string]string{
		"/mcp": "", "/status": "", "/leg": "", "/mc": "/mcp__a__prompt ", "/ini": "/init ", "/rev": "/review ",
	} {
		m.prompt.editor.Set(typed)
		m.prompt.completion.update()
		m.handleKey(tea.KeyPressMsg{Code: tea.KeyEnter})
		if got := m.prompt.editor.Draft(); got != want || len(m.tasks.outbox) > 0 || m.connection.job != nil {
			t.Errorf("%s left the draft %q, and %d messages", typed, got, len(m.tasks.outbox))
		}
	}
	leave()
	m.shutDown()
}
