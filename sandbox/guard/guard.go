// Package guard is the [world.World] that a grant shows. It judges what the
// shell does itself, in this process, and hands programs to a sandbox.
//
// [New] starts a session, which has one sandbox, one proxy and one tree of
// scratch directories. Each [World] is that session under one stack of grants,
// and is made of these parts, each of which uses only those before it:
//
//   - a reporter sends events to the host;
//   - paths turns the paths that programs use into the machine's real ones;
//   - a finder looks up programs;
//   - a judge gives the grant's decision on an effect, and words denials;
//   - approvals asks the user where the decision is "ask";
//   - variables explains the credentials that programs do not get, and offers some;
//   - limits hands what runs to the session's watchdog;
//   - files, network and programs carry effects out.
//
// A path is judged by its real path and then opened in a way that follows no
// symbolic link, so a swap between the check and the use gains nothing.
package guard

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/internal/watchdog"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options describe a session. Only Frame is required.
type Options struct {
	Frame grant.Frame
	// Backend makes the sandbox when it is first needed. The default is the best that the machine has.
	Backend func(sandbox.Hooks) sandbox.Backend
	// Imaged says that the sandbox will have an image, in which programs must be looked for.
	Imaged bool
	// Watch protects the files that run later, outside the sandbox. Make one with [NewWatch].
	Watch *Watch
	// State is where to keep what a program made at an excluded path. The default is the user's state directory.
	State string
	// Getenv reads the settings for the user's own proxy, which may be withheld from programs.
	// The default is the frame's.
	Getenv func(string) string
	// Approver answers what the grant leaves to the user. Without one, the answer is no.
	Approver Approver
	// Report hears of denials, connections and the like.
	Report func(world.Event)
	// Sockets are the user's Unix sockets that programs may connect to.
	Sockets []string
	// Withheld names variables that were kept from programs, so that a program which misses one is explained.
	Withheld []string
	// Logins are files with the user's credentials. No remedy suggests a directory that holds one.
	Logins []string
	// Offers, if set, has those of them that the user may be asked about.
	Offers *Offers
	// User, if set, lets the shell run a program outside the sandbox with [OutsideCommand], where the grant allows.
	User *User
	// Environ adapts a confined program's environment to the world that it runs in.
	Environ func(w *World, env []string) []string
	// Advise says what else there is to know about a confined program that has ended.
	Advise func(stack grant.Stack, ended Ended) []Advice
	// Opener, if set, puts the questions that the grant's rules leave to the user.
	Opener Opener
	// ShownByGit lists the real paths whose content a command could print from git's history.
	// Tracked lists the denied paths that git tracks.
	ShownByGit func(args []string, dir string, tracked func() []string) []string
	// StagedByGit reports whether a command would have git stage a file.
	StagedByGit func(args []string, dir, path string) bool
	// Vet may refuse a write for its content.
	Vet func(before, after []byte) error
	// Resolver looks up hosts. The default is the system's.
	Resolver Resolver
	// Services answer for names in [proxy.ServiceDomain], such as "git.exarch.invalid".
	Services map[string]Service
	// Registries, if set, are kept read-only where a grant has them, and their credentials are added at the proxy.
	Registries *Registries
	// Limits, if set, has programs stopped before they use up the memory or fill a disk.
	Limits *Limits
	// FreeRoom is called before a program is stopped for want of disk, and after one has left a disk nearly full.
	// It reports whether it freed any. Calls never overlap, and the program is held still meanwhile.
	FreeRoom func() bool

	offerAnswers *offerAnswers
	saver        sandbox.Saver // nil unless SaveWith has been called
	stage        *stage        // nil unless the session is a stage
}

// A Resolver looks up the addresses of a host. A *net.Resolver is one.
type Resolver = proxy.Resolver

// A Watch undoes what programs do to the files that run later, such as git's hooks and an editor's tasks.
type Watch = protect.Watch

// WatchOptions say what a [Watch] protects.
type WatchOptions = protect.Options

// A Change is a change to a protected file that a [Watch] undid.
type Change = protect.Change

// NewWatch returns a watch for [Options]. It calls options when it is first used, so they may depend on the grant.
func NewWatch(options func() WatchOptions) *Watch { return protect.New(options) }

// A session is what all the worlds that come from one call of New share.
type session struct {
	Options
	proxy       *proxy.Server
	egress      *egress
	sandbox     *lazySandbox
	scratchRoot *scratchRoot
	watchdog    *watchdog.Watchdog // nil without Limits
	declined    declinedEdits
	unstaged    unstagedDenials
}

// New starts a session and returns its unrestricted world. Close it when done.
func New(options Options) *World {
	s := &session{Options: options}
	s.offerAnswers = &offerAnswers{turn: make(chan struct{}, 1)}
	if s.Getenv == nil {
		s.Getenv = options.Frame.Getenv
	}
	s.State = cmp.Or(s.State, filepath.Join(options.Frame.Anchor("xdg-state"), "exarch"))
	s.egress = newEgress(&s.Options)
	s.proxy = s.egress.newProxy()
	s.watchdog = newWatchdog(&s.Options)
	s.sandbox = &lazySandbox{options: &s.Options, proxy: s.proxy, watchdog: s.watchdog}
	s.scratchRoot = &scratchRoot{parent: options.Frame.Anchor("tempdir")}
	return s.newWorld(grant.Stack{}, newAgent(nil))
}

// Own returns a world with the user's own authority and no sandbox. Programs
// under a narrower grant are confined, which needs [warden.Main].
func Own(env []string) *World {
	dir, _ := os.Getwd()
	return New(Options{Frame: grant.NewFrame(cmp.Or(dir, "/"), env), User: &User{Env: env}})
}

// Sandbox returns the session's back end, and starts it if it has not started.
func (w *World) Sandbox() sandbox.Backend { return w.session.sandbox.get() }

// Recover undoes what programs did to protected files in a session that was killed.
func (w *World) Recover() {
	if w.Watch != nil {
		w.reporter.quarantined(w.Watch.Recover())
	}
}

// Close ends the session: every confined program, and every world's scratch. For a stage, it ends only the stage.
func (w *World) Close() error {
	backend, closedBefore := w.session.sandbox.markClosed()
	if closedBefore {
		return nil
	}
	var err error
	lingering := false
	if backend != nil {
		lingering = backend.Lingering()
		err = backend.Close()
	}
	w.session.proxy.Close()
	if w.stage != nil {
		return errors.Join(err, w.stage.close())
	}
	if w.session.watchdog != nil {
		w.session.watchdog.Close()
	}
	if w.Watch != nil {
		w.reporter.quarantined(w.Watch.Close(lingering))
	}
	return errors.Join(err, w.scratchRoot.remove())
}
