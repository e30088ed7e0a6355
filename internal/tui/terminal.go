package tui

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	// awayAfter is how long after their last key the user is taken to have looked away.
	awayAfter            = 10 * time.Second
	maxNotificationWidth = 100
)

// terminal has what is known about the user's terminal, and collects the commands for it.
type terminal struct {
	background *background
	in, out    *os.File
	getenv     func(name string) string

	width, height int
	colours       colorprofile.Profile
	// detectedTheme suits the terminal's background. It is paint.Basic until the terminal has told that.
	detectedTheme paint.Theme
	// widthMethod is how the terminal counts the cells of emoji.
	widthMethod ansi.Method
	unfocused   bool
	lastKey     time.Time

	// commands are for Update to return.
	commands []tea.Cmd
	// failure is the first error with which quit was called.
	failure error
	// lastWords say what came of things that were still under way when the user left.
	lastWords []transcript.Content
	// stopHandover is set while another program has the terminal, and ends that program.
	stopHandover atomic.Pointer[context.CancelFunc]
	// interrupts gets SIGINT, except while another program has the terminal.
	interrupts chan os.Signal
}

func newTerminal(background *background, in, out *os.File, getenv func(string) string) *terminal {
	return &terminal{
		background:    background,
		in:            in,
		out:           out,
		getenv:        getenv,
		detectedTheme: paint.Basic,
		widthMethod:   ansi.WcWidth,
		lastKey:       time.Now(),
		interrupts:    make(chan os.Signal, 1),
	}
}

// measure reads the window's size before Bubble Tea reports it, so that the first frame is not blank.
func (t *terminal) measure() { t.width, t.height, _ = term.GetSize(int(t.out.Fd())) }

// observe notes what a message says about the terminal.
func (t *terminal) observe(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		t.lastKey = time.Now()
	case tea.WindowSizeMsg:
		t.width = msg.Width
		t.height = msg.Height
	case tea.ColorProfileMsg:
		t.colours = msg.Profile
	case tea.BackgroundColorMsg:
		t.detectedTheme = paint.Light
		if msg.IsDark() {
			t.detectedTheme = paint.Dark
		}
	case tea.ModeReportMsg:
		// Bubble Tea turns this mode on where it can, and the terminal then counts emoji as Bubble Tea does.
		canBeSet := !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset()
		if msg.Mode == ansi.ModeUnicodeCore && canBeSet {
			t.widthMethod = ansi.GraphemeWidth
		}
	case tea.FocusMsg:
		t.unfocused = false
		t.send(tea.RequestBackgroundColor) // the user may have changed it meanwhile
	case tea.BlurMsg:
		t.unfocused = true
	}
}

// theme returns the best theme that the terminal can show and the user allows.
func (t *terminal) theme() paint.Theme {
	if t.getenv("NO_COLOR") != "" {
		return paint.Mono
	}
	if t.colours < colorprofile.ANSI256 {
		return paint.Basic
	}
	theme := t.preferredTheme()
	if t.colours == colorprofile.ANSI256 && theme == paint.Dark {
		return paint.Dark256
	}
	return theme
}

func (t *terminal) preferredTheme() paint.Theme {
	switch strings.ToLower(t.getenv("EXARCH_THEME")) {
	case "basic":
		return paint.Basic
	case "dark":
		return paint.Dark
	case "light":
		return paint.Light
	}
	return t.detectedTheme
}

// send queues commands for Bubble Tea.
func (t *terminal) send(commands ...tea.Cmd) { t.commands = append(t.commands, commands...) }

func (t *terminal) takeCommands() tea.Cmd {
	commands := t.commands
	t.commands = nil
	return tea.Batch(commands...)
}

// notify rings the bell and asks for a notification, if the user seems to have looked away.
func (t *terminal) notify(text string) {
	if t.unfocused || time.Since(t.lastKey) > awayAfter {
		summary := paint.Fit(maxNotificationWidth, paint.Plain.Of(text)).String()
		t.send(tea.Raw("\a"), tea.Notify("exarch", summary))
	}
}

// sayIfLeaving keeps a block for the farewell, if the user has left and so will not see it on the screen.
func (t *terminal) sayIfLeaving(content transcript.Content) {
	if t.background.stopped {
		t.lastWords = append(t.lastWords, content)
	}
}

// quit ends the program. The failure is nil if the user just wants to leave.
func (t *terminal) quit(failure error) {
	if t.failure == nil {
		t.failure = failure
	}
	t.send(tea.Quit)
}

// quitOnSignals runs on a goroutine of its own until ctx ends.
func (t *terminal) quitOnSignals(ctx context.Context, endings <-chan os.Signal) {
	for {
		select {
		case <-endings:
			t.handleSignal()
		case <-t.interrupts:
			t.handleSignal()
		case <-ctx.Done():
			return
		}
	}
}

func (t *terminal) handleSignal() {
	t.background.post(func() { t.quit(context.Canceled) })
	if stopHandover := t.stopHandover.Load(); stopHandover != nil {
		(*stopHandover)()
	}
}

// ignoreInterrupts leaves Ctrl-C to another program, until heed is called. It is settled as a signal arrives: by the
// time that a goroutine got to look at one, that program might have ended.
func (t *terminal) ignoreInterrupts() (heed func()) {
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	signal.Stop(t.interrupts)
	return func() {
		// Stopping a channel waits for the signals that are on their way.
		late := make(chan os.Signal, 1)
		signal.Notify(late, os.Interrupt)
		signal.Stop(ignored)

		signal.Notify(t.interrupts, os.Interrupt)
		signal.Stop(late)
	}
}

// handOver restores the terminal and stops drawing while use runs. Then it calls done with use's error.
func (t *terminal) handOver(use func(context.Context) error, done func(error)) {
	heedInterrupts := func() {}
	command := execFunc(func() error {
		heedInterrupts = t.ignoreInterrupts()
		ctx, cancel := context.WithCancel(t.background.ctx)
		defer cancel()
		t.stopHandover.Store(&cancel)
		return use(ctx)
	})
	t.send(tea.Exec(command, func(err error) tea.Msg {
		t.background.post(func() { done(err) })
		t.stopHandover.Store(nil)
		heedInterrupts()
		return nil
	}))
}

// An execFunc makes a tea.ExecCommand of a function that finds the terminal's files by itself.
type execFunc func() error

func (f execFunc) Run() error        { return f() }
func (execFunc) SetStdin(io.Reader)  {}
func (execFunc) SetStdout(io.Writer) {}
func (execFunc) SetStderr(io.Writer) {}
