package guard

import (
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/internal/watchdog"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/seatbelt"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A lazySandbox is a session's back end, which starts when it is first needed.
type lazySandbox struct {
	options  *Options
	proxy    *proxy.Server
	watchdog *watchdog.Watchdog // may be nil
	// listening has the ports that programs have kept open, as keys.
	listening sync.Map

	mu      sync.Mutex
	backend sandbox.Backend // nil until it has been started
	closed  bool
}

// get returns the back end, and starts it on the first call.
func (l *lazySandbox) get() sandbox.Backend {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backend != nil {
		return l.backend
	}
	hooks := l.hooks()
	switch {
	case l.options.Backend != nil:
		l.backend = l.options.Backend(hooks)
	case runtime.GOOS == "darwin":
		l.backend = seatbelt.Start(hooks)
	default:
		l.backend = warden.Start(warden.Options{Hooks: hooks})
	}
	if l.closed {
		l.backend.Close()
	}
	return l.backend
}

func (l *lazySandbox) hooks() sandbox.Hooks {
	hooks := sandbox.Hooks{Proxy: l.proxy.Serve}
	if l.watchdog != nil {
		hooks.Launched = l.watchdog.Confine
	}
	if st := l.options.stage; st != nil {
		hooks.Missed = st.noteMissed
		hooks.Sealed = st.noteLeaving
	} else {
		hooks.Listening = l.reportListening
	}
	return hooks
}

// markClosed returns the back end for the caller to close, if one was started.
// One that is started later is closed at once.
func (l *lazySandbox) markClosed() (backend sandbox.Backend, closedBefore bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	closedBefore = l.closed
	l.closed = true
	return l.backend, closedBefore
}

// hasMounts reports whether programs have their own view of the file system.
func (l *lazySandbox) hasMounts() bool {
	level, _ := l.get().Level()
	return level.Mounts
}

// isExternal reports whether the user has said that something other than exarch confines programs.
func (l *lazySandbox) isExternal() bool { return l.get() == sandbox.Direct{} }

func (l *lazySandbox) reportListening(port int) {
	l.listening.Store(port, true)
	event := world.Event{
		Kind:    world.Listening,
		Effect:  world.Effect{Kind: grant.Connect, Target: "localhost:" + strconv.Itoa(port)},
		Message: fmt.Sprintf("a program in the sandbox listens on port %d", port),
	}
	if level, _ := l.get().Level(); level.OwnPorts {
		event.Remedy = fmt.Sprintf("/expose %d", port)
	}
	reporter{options: l.options}.report(event)
}
