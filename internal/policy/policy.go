// Package policy turns the user's flags, a project and an environment into the
// world that an agent acts in.
//
// [Open] evaluates the base profile, widens it by --extend, --add-dir and --allow-host, and puts under it a layer
// for each flag that narrows and one for exarch's own files. The result is an [Authority], which also
// remembers the user's answers and describes the grant to the user and to the model.
package policy

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker"
	"github.com/exarch-go/exarch/internal/policy/siblings"
	"github.com/exarch-go/exarch/internal/policy/toolchain"
	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options are all that goes into an authority.
type Options struct {
	Flags
	Settings sandbox.Settings // from the user's config
	Dir      string
	// Copy is set if Dir is in a background task's copy of a project.
	Copy Copy
	// Server is set if the grant is for one MCP server, and not for an agent.
	Server *Server
	// Env is what programs get: the user's environment, less credentials. Withheld names those.
	Env, Withheld []string
	// Offered has the values of those withheld variables that the user may be asked about, by name.
	Offered map[string]string
	// UserEnv is the user's whole environment, for the programs that run outside the sandbox.
	UserEnv []string
	// Getenv reads settings that Env may lack for holding a password, such as the user's proxy.
	Getenv func(string) string
	// ReadOnly caps the grant at the read-only profile, for a project that is trusted no further.
	ReadOnly bool
	// NoWrites leaves the grant as it is, but that only its scratch directory and build cache can be written.
	NoWrites bool
	// Rules says whose deny and ask rules narrow the grant.
	Rules RuleSource
	// Before is the grant of a session that is being resumed. It stays in force unless Base is given.
	Before Terms
	// AllowMCP names the servers, and the tools as server/tool, that a profile which would ask need not ask about.
	AllowMCP []string
	// RunLater are more files that programs may not change, since something of the user's will run them.
	RunLater []string
	// Asker puts questions to the user. Without one the answer is no, unless Yes is set.
	Asker world.Asker
	// Report hears of denials, connections and answers, from any goroutine, until Close returns.
	Report func(world.Event)
	// Remotes says which git remotes the user's credentials serve.
	Remotes Remotes
	// Hide, which may be nil, keeps a credential that was found from being shown or recorded.
	Hide func(name, value string)
	// Vet may refuse a write for its content.
	Vet func(before, after []byte) error

	// Memory is how many bytes programs may hold together. Zero is most of the machine's.
	Memory int64

	// Backend, Resolver and MaxLandlock stand in for the machine's own.
	Backend     func(sandbox.Hooks) sandbox.Backend
	Resolver    guard.Resolver
	MaxLandlock int
}

// An Authority is a session's grant, with all that enforces it.
type Authority struct {
	World   *guard.World
	Env     []string // for the shell
	Project string   // empty in home or above
	Base    string   // the name of the profile

	options    Options
	frame      grant.Frame
	toolchains *toolchain.Toolchains
	git        *gitbroker.Broker
	registries *registry.Set
	siblings   func() []grant.Offer
	opener     *opener
	added      additions
	sockets    []string
	terms      Terms
	// stack is World's grant as Open left it. watchedProfiles are the files of it that are protected, not denied.
	stack           grant.Stack
	watchedProfiles []string
	// excludedInOriginal is empty unless the work is done in a copy.
	excludedInOriginal []string

	reach     sandbox.Reach
	granted   chan struct{} // closed when reach is known, or Open has failed
	recovered chan struct{} // closed when what killed sessions left has been checked
}

// Open builds the grant and starts the sandbox in the background. Every error is the user's to fix.
func Open(ctx context.Context, options Options) (*Authority, error) {
	a, err := newAuthority(options)
	if err != nil {
		return nil, err
	}
	session := a.newSession()
	if a.Base != "dangerous" {
		session.Sandbox() // it starts while the grant is being worked out
	}
	if a.Base == DefaultProfile {
		// So do these searches, whose results are kept.
		go a.siblings()
		go a.toolchains.Installed()
		go a.frame.Programs("path")
	}
	err = a.makeWorld(ctx, session)
	close(a.granted)
	if err != nil {
		session.Close()
		return nil, err
	}

	go func() {
		defer close(a.recovered)
		if a.stack.Restricts(grant.Write) {
			session.Recover()
		}
	}()
	return a, nil
}

// newAuthority checks the options and resolves the paths in them. It starts nothing.
func newAuthority(options Options) (*Authority, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	frame := grant.NewFrame(options.Dir, options.Env)
	if frame.Home == "" {
		return nil, errors.New("cannot find your home directory; set HOME to an absolute path")
	}
	if frame.Project != "" {
		frame.BuildCache = BuildCache(ownDir(frame, "xdg-cache"), cmp.Or(options.Copy.Original, frame.Project))
	}
	if options.Server != nil {
		frame.BuildCache = options.Server.cache(ownDir(frame, "xdg-cache"))
	}
	added, err := options.additions(frame)
	if err != nil {
		return nil, err
	}
	added.mcp = options.AllowMCP
	added.read = append(added.read, options.Copy.Objects...)
	sockets, err := options.sockets(frame)
	if err != nil {
		return nil, err
	}
	if len(sockets) > 0 && options.sandboxKind() == vm.Kind {
		return nil, errors.New("--allow-socket: a virtual machine cannot reach your Unix sockets; " +
			"use --sandbox container, or allow a port with --allow-host localhost:PORT")
	}

	toolchains := toolchain.New(frame, options.Env, options.Getenv, added.write)
	defaults := filepath.Join(ownDir(frame, "xdg-state"), "registries.json")
	registries := toolchains.Registries(options.Withheld, defaults, options.Hide)
	frame.IsRegistry = registries.Has
	return &Authority{
		Project:    frame.Project,
		Base:       options.baseProfile(),
		options:    options,
		frame:      frame,
		toolchains: toolchains,
		registries: registries,
		siblings:   sync.OnceValue(func() []grant.Offer { return siblingsOf(frame, options.Copy) }),
		opener:     newOpener(options, frame),
		added:      added,
		sockets:    sockets,
		granted:    make(chan struct{}),
		recovered:  make(chan struct{}),
	}, nil
}

// siblingsOf returns the folders to offer. In a task's copy the user's variables may still lead to the original,
// whose code the task must never run in place of its own.
func siblingsOf(frame grant.Frame, taskCopy Copy) []grant.Offer {
	isInOriginal := func(offer grant.Offer) bool {
		return taskCopy.Original != "" && grant.Within(offer.Path, taskCopy.Original)
	}
	return slices.DeleteFunc(siblings.Find(frame), isInOriginal)
}

// baseProfile names the profile to start from. A resumed session is never dangerous unless --base says so again.
func (o Options) baseProfile() string {
	switch {
	case o.Base != "":
		return o.Base
	case o.ReadOnly:
		return "read-only"
	case o.Before.Base != "" && o.Before.Base != "dangerous":
		return o.Before.Base
	}
	return DefaultProfile
}

// newSession returns the unrestricted world of a new session.
func (a *Authority) newSession() *guard.World {
	stateDir := protectedDir(ownDir(a.frame, "xdg-state"), cmp.Or(a.options.Copy.Tree, a.Project, a.frame.Dir))
	a.git = a.newBroker(stateDir)
	return guard.New(guard.Options{
		Frame:    a.frame,
		Backend:  a.backend,
		Imaged:   a.options.Settings.Image != "",
		Watch:    guard.NewWatch(func() guard.WatchOptions { return a.watchOptions(stateDir) }),
		State:    stateDir,
		Getenv:   a.options.Getenv,
		Approver: newApprover(a.options, a.frame),
		Report:   a.options.Report,
		Sockets:  a.sockets,
		Withheld: a.options.Withheld,
		Offers:   &guard.Offers{Values: a.options.Offered},
		User:     &guard.User{Env: a.options.UserEnv, Dir: a.frame.Dir},
		Environ:  a.environ,
		Advise:   a.toolchains.Advise,
		Logins:   logins(a.frame.Home, grant.Getenv(a.options.UserEnv, "XDG_CONFIG_HOME")),
		Opener:   a.opener,
		Vet:      a.options.Vet,
		Resolver: a.options.Resolver,
		Limits:   &guard.Limits{Memory: a.options.Memory, State: ownDir(a.frame, "xdg-state")},

		ShownByGit:  a.shownByGit,
		StagedByGit: rules.History{Project: a.Project, Home: a.frame.Home}.Stages,
		Registries:  a.registries,
		Services:    map[string]guard.Service{gitbroker.Host: a.git.Serve},
	})
}

// makeWorld sets a.World to the first agent's world under the whole grant, and all that follows from that.
func (a *Authority) makeWorld(ctx context.Context, session *guard.World) error {
	var err error
	a.World, err = session.ForAgent()
	if err != nil {
		return err
	}
	a.frame.Scratch = a.World.TempDir()
	if err := a.restrict(ctx); err != nil {
		return err
	}
	a.Env = a.World.Env(a.options.Env)
	a.stack = a.World.Stack()
	a.excludedInOriginal = a.findExcludedInOriginal()
	a.Env = a.toolchains.WithCargoTarget(a.Env, a.stack)
	a.hideGitTokens()
	if isBuiltToGrant(a.options.sandboxKind()) {
		a.reach = reachOf(a.World)
	}
	return nil
}

// BuildCache is where the builds of a project keep their caches.
func BuildCache(cacheDir, project string) string {
	return filepath.Join(cacheDir, "projects", state.Project(project).Key())
}

// protectedDir is where a project's journals, and the changes that were undone, are kept.
func protectedDir(stateDir, project string) string {
	return filepath.Join(stateDir, "protected", state.Project(project).Key())
}

// Snapshots is the directory in exarch's cache that holds the files under every project's overlays.
func Snapshots(cacheDir string) string { return filepath.Join(cacheDir, "snapshots") }

// Snapshot is one project's directory in [Snapshots].
func Snapshot(cacheDir, project string) string {
	return filepath.Join(Snapshots(cacheDir), state.Project(project).Key())
}

// Kept lists what is kept for a project in exarch's cache and state directories.
func Kept(cacheDir, stateDir, project string) []string {
	return []string{BuildCache(cacheDir, project), Snapshot(cacheDir, project), protectedDir(stateDir, project)}
}

// ownDir returns the real path of exarch's directory below an XDG anchor.
func ownDir(frame grant.Frame, anchor string) string {
	return grant.RealPath(filepath.Join(frame.Anchor(anchor), "exarch"))
}

func (a *Authority) watchOptions(stateDir string) guard.WatchOptions {
	stack := a.stack
	commits := commitsDir(a.frame)
	if a.options.Copy.Tree != "" {
		commits = "" // its repository is not the user's, though it may be at the same path
	}
	return guard.WatchOptions{
		Project:    a.Project,
		GitDirs:    a.frame.GitDirs,
		Roots:      a.added.write,
		Extra:      slices.Concat(a.watchedProfiles, a.options.RunLater),
		Absent:     guard.UnmadeExclusions(stack.Regions()),
		Home:       a.frame.Home,
		UserConfig: a.toolchains.GitConfigs(),
		Writable:   func(path string) bool { return stack.Verdict(grant.Write, path) != grant.Deny },
		State:      stateDir,
		Commits:    commits,
		Remotes:    AddedRemotes(ownDir(a.frame, "xdg-state")),
		Path:       a.frame.Getenv("PATH"),
		OnCheckout: a.keepRules,
		Notice:     a.notify,
	}
}

func (a *Authority) notify(message string) {
	if a.options.Report != nil {
		a.options.Report(world.Event{Kind: world.Notice, Message: message})
	}
}

// Level says what enforces the grant. It waits for the sandbox to have started.
func (a *Authority) Level() sandbox.Level {
	if !a.World.Confined() {
		return sandbox.Level{Name: "none", Summary: "no limits and no sandbox: the agent can do whatever you can"}
	}
	level, err := a.World.Sandbox().Level()
	if err != nil {
		return sandbox.Level{
			Name:    "unavailable",
			Summary: "no program will be started: " + err.Error() + "; see `exarch doctor`",
		}
	}
	return level
}

// Close ends every program, makes the last check of protected files, and removes scratch.
func (a *Authority) Close() error {
	err := a.World.Close()
	<-a.recovered
	return err
}

// logins lists the files with the user's logins, other agents' among them.
func logins(home, configHome string) []string {
	claudes, codexs := filepath.Join(home, ".claude", ".credentials.json"), filepath.Join(home, ".codex", "auth.json")
	return append(secret.Logins(home, configHome), claudes, codexs)
}
