package tui

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/editor"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

type model struct {
	ctx     context.Context
	opts    Options
	mail    mailbox
	work    sync.WaitGroup
	cmds    []tea.Cmd // for Update to return
	failure error
	leaving bool

	// The session.
	setup      *exarch.Setup // that it was opened from
	watcher    *exarch.Watcher
	session    *exarch.Session // nil while one is being opened
	closing    context.CancelFunc
	lifetime   context.Context // ends with the session
	modelName  string
	window     int
	transcript *transcript.Transcript
	job        *job // that has the agent
	outbox     []outgoing
	composing  bool
	limits     map[event.Scope]float64 // that the user has set
	unlisten   func()
	shell      *exarch.Shell
	command    *userCommand // that the user's shell is running

	// What is on screen.
	agent      string // whose view
	page       *page  // in its place
	dialogs    []*dialog
	editor     editor.Editor
	history    editor.History
	completion completion
	hint       string // until the next key
	ticking    bool
	regions    regions

	// The terminal.
	width, height int
	profile       colorprofile.Profile
	background    paint.Theme // Basic until it is known
	widths        ansi.Method
	blurred       bool
	lastKey       time.Time
	dragging      bool
	lent          atomic.Bool
	stopLent      atomic.Pointer[context.CancelFunc]
}

// A page is a view that is no agent's.
type page struct {
	transcript.View
	title string
}

func newModel(ctx context.Context, opts Options) (*model, error) {
	setup, err := exarch.Resolve(ctx, opts.Session)
	if err != nil {
		return nil, err
	}
	m := &model{
		ctx:        ctx,
		opts:       opts,
		setup:      setup,
		transcript: transcript.New(),
		background: paint.Basic,
		widths:     ansi.WcWidth,
		lastKey:    time.Now(),
	}
	m.mail.bell = make(chan struct{}, 1)
	m.limits = map[event.Scope]float64{}
	return m, nil
}

func (m *model) getenv(name string) string { return m.setup.Getenv(name) }

func (m *model) do(cmds ...tea.Cmd) { m.cmds = append(m.cmds, cmds...) }

func (m *model) historyFile() editor.HistoryFile {
	return editor.HistoryFile(m.setup.Place().PromptHistory())
}

func (m *model) Init() tea.Cmd {
	if m.opts.Prompt != "" {
		m.outbox = []outgoing{{text: m.opts.Prompt}}
	}
	m.open(m.opts.Session, nil)
	file := m.historyFile()
	m.spawn(func() func() {
		entries := file.Load()
		return func() { m.history.Entries = append(entries, m.history.Entries...) }
	})
	return tea.RequestBackgroundColor
}

type tickMsg struct{}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case mailMsg:
		for _, f := range m.mail.take() {
			f()
		}
	case tickMsg:
		m.ticking = false
		m.showRecent()
	case tea.KeyPressMsg:
		m.key(msg)
		m.lastKey = time.Now()
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseMsg:
		m.mouse(msg)
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.ColorProfileMsg:
		m.profile = msg.Profile
	case tea.BackgroundColorMsg:
		m.background = paint.Light
		if msg.IsDark() {
			m.background = paint.Dark
		}
	case tea.ModeReportMsg: // Bubble Tea then has the terminal count emoji as it does
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			m.widths = ansi.GraphemeWidth
		}
	case tea.FocusMsg:
		m.blurred = false
		m.do(tea.RequestBackgroundColor) // the user may have changed it
	case tea.BlurMsg:
		m.blurred = true
	}
	m.advance()
	// The clock runs only while something is waited for.
	if !m.ticking && (m.job != nil && len(m.dialogs) == 0 || m.command != nil) {
		m.ticking = true
		m.do(tea.Tick(250*time.Millisecond, func(time.Time) tea.Msg { return tickMsg{} }))
	}
	cmds := m.cmds
	m.cmds = nil
	return m, tea.Batch(cmds...)
}

func (m *model) theme() paint.Theme {
	chosen := map[string]paint.Theme{
		"basic": paint.Basic,
		"dark":  paint.Dark,
		"light": paint.Light,
	}[strings.ToLower(m.getenv("EXARCH_THEME"))]
	switch theme := cmp.Or(chosen, m.background); {
	case m.getenv("NO_COLOR") != "":
		return paint.Mono
	case m.profile < colorprofile.ANSI256:
		return paint.Basic
	case m.profile == colorprofile.ANSI256 && theme == paint.Dark:
		return paint.Dark256
	default:
		return theme
	}
}

// viewed is the agent whose view is on screen, or under a page.
func (m *model) viewed() *transcript.Agent {
	if a := m.transcript.Agent(m.agent); a != nil {
		return a
	}
	return m.transcript.Root()
}

func (m *model) view() *transcript.View {
	if m.page != nil {
		return &m.page.View
	}
	return &m.viewed().View
}

// home goes back to the end of the root's view.
func (m *model) home() {
	m.agent = event.Root
	m.page = nil
	m.view().Pick(0)
	m.view().Follow()
}

// say adds a block that is not in the record.
func (m *model) say(c transcript.Content) *transcript.Block { return m.transcript.Root().Add(c) }

func (m *model) complain(err error) {
	if err != nil {
		m.say(transcript.Problem(m.setup.Redact(err.Error())))
	}
}

func (m *model) show(title string, contents ...transcript.Content) {
	m.page = &page{title: title}
	for _, c := range contents {
		m.page.Add(c)
	}
	m.page.Home()
}

// alert calls back a user who has looked away.
func (m *model) alert(text string) {
	if m.blurred || time.Since(m.lastKey) > 10*time.Second {
		m.do(tea.Raw("\a"), tea.Notify("exarch", paint.Fit(100, paint.Plain.Of(text)).String()))
	}
}
