// Package policy turns the user's flags, a project and an environment into the
// world that an agent acts in.
package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy/toolchain"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/internal/proxy"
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
	// Env is what programs get: the user's environment, less credentials. Withheld names those.
	Env, Withheld []string
	// Getenv reads settings that Env may lack for holding a password, such as the user's proxy.
	Getenv func(string) string
	// ReadOnly caps the grant at the read-only profile, for a project that is trusted no further.
	ReadOnly bool
	// Before is the grant of a session that is being resumed. It stays in force unless Base is given.
	Before Terms
	// Asker puts questions to the user. Without one the answer is no, unless Yes is set.
	Asker world.Asker
	// Report hears of denials, connections and answers, from any goroutine, until Close returns.
	Report func(world.Event)
	// Vet may refuse a write for its content.
	Vet func(before, after []byte) error

	// Backend, Resolver and MaxLandlock stand in for the machine's own.
	Backend     func(sandbox.Hooks) sandbox.Backend
	Resolver    proxy.Resolver
	MaxLandlock int
}

// An Authority is a session's grant, with all that enforces it.
type Authority struct {
	World   *guard.World
	Env     []string // for the shell
	Project string   // empty in home or above
	Base    string

	options    Options
	frame      grant.Frame
	toolchains *toolchain.Toolchains
	added      additions
	terms      Terms
	recovered  chan struct{}
	reach      sandbox.Reach
	granted    chan struct{} // closed when reach is known
}

// Open builds the grant and starts the sandbox in the background. Every error is the user's to fix.
func Open(ctx context.Context, options Options) (_ *Authority, err error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	a := &Authority{
		Base:    cmp.Or(options.Base, DefaultProfile),
		options: options,
		frame:   grant.NewFrame(options.Dir, options.Env),
	}
	if a.frame.Home == "" {
		return nil, errors.New("cannot find your home directory; set HOME to an absolute path")
	}
	if before := options.Before.Base; options.Base == "" && before != "" && before != "dangerous" {
		a.Base = before
	}
	if options.ReadOnly && options.Base == "" {
		a.Base = "read-only"
	}
	a.Project = a.frame.Project
	if a.Project != "" {
		a.frame.BuildCache = buildCache(own(a.frame, "xdg-cache"), a.Project)
	}
	a.added, err = options.additions(a.frame)
	if err != nil {
		return nil, err
	}
	sockets, err := options.sockets(a.frame)
	if err != nil {
		return nil, err
	}
	if len(sockets) > 0 && options.sandboxKind() == vm.Kind {
		return nil, errors.New("--allow-socket: a virtual machine cannot reach your Unix sockets; use --sandbox container, or allow a port with --allow-host localhost:PORT")
	}
	a.toolchains = toolchain.New(a.frame, options.Env, options.Getenv, a.added.write)
	a.frame.Registries = a.toolchains.Registries
	state := filepath.Join(own(a.frame, "xdg-state"), "protected", projectKey(cmp.Or(a.Project, a.frame.Dir)))
	var stack grant.Stack
	var watched []string
	watch := protect.New(func() protect.Options { return a.watchOptions(stack, state, watched) })
	session := guard.New(guard.Options{
		Frame:    a.frame,
		Backend:  a.backend,
		Imaged:   options.Settings.Image != "",
		Watch:    watch,
		State:    state,
		Getenv:   options.Getenv,
		Approver: newApprover(options, a.frame),
		Report:   options.Report,
		Sockets:  sockets,
		Withheld: options.Withheld,
		Environ:  a.environ,
		Vet:      options.Vet,
		Resolver: options.Resolver,
	})
	defer func() {
		if err != nil {
			session.Close()
		}
	}()
	a.granted = make(chan struct{})
	defer close(a.granted)
	if a.Base != "dangerous" {
		session.Sandbox() // it starts while the grant is being worked out
	}
	a.World, err = session.ForAgent()
	if err != nil {
		return nil, err
	}
	a.frame.Scratch = a.World.TempDir()
	watched, err = a.restrict(ctx, sockets)
	if err != nil {
		return nil, err
	}
	a.Env, stack = a.World.Env(options.Env), a.World.Stack()
	if isWalled(options.sandboxKind()) {
		a.reach = reachOf(a.World)
	}
	a.recovered = make(chan struct{})
	go func() {
		defer close(a.recovered)
		if stack.Restricts(grant.Write) {
			session.Recover()
		}
	}()
	return a, nil
}

func buildCache(cache, project string) string {
	return filepath.Join(cache, "projects", projectKey(project))
}

// Kept lists what is kept for a project in exarch's cache and state directories.
func Kept(cache, state, project string) []string {
	return []string{buildCache(cache, project), filepath.Join(state, "protected", projectKey(project))}
}

// own returns exarch's directory below an XDG anchor.
func own(frame grant.Frame, anchor string) string {
	return grant.RealPath(filepath.Join(frame.Anchor(anchor), "exarch"))
}

// projectKey names a project's directories so that a person can tell whose they are.
func projectKey(project string) string {
	sum := sha256.Sum256([]byte(project))
	// Some toolchains cannot cope with anything else in a path.
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(project))
	return name[:min(len(name), 32)] + "-" + hex.EncodeToString(sum[:8])
}

func (a *Authority) environ(w *guard.World, env []string) []string {
	return a.toolchains.Environ(w, env)
}

// layers evaluates the grants that the flags ask for, outermost first.
func (a *Authority) layers(ctx context.Context, sockets []string) (layers []Layer, files []string, err error) {
	o := a.options
	base, err := a.Profile(ctx, a.Base)
	if err != nil {
		return nil, nil, err
	}
	load := func(flag, file string) (grant.Spec, error) {
		path := userPath(a.frame, file)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, path)
		} else if filepath.IsAbs(file) {
			path = file // a pipe, as in <(...)
		}
		return loadFile(ctx, flag, file, path)
	}
	name := "the profile " + a.Base
	var extension *grant.Spec
	if o.Extend != "" {
		spec, err := load("--extend", o.Extend)
		if err != nil {
			return nil, nil, err
		}
		extension, name = &spec, name+" as extended by "+o.Extend
	}
	widen := func(base grant.Spec) grant.Spec {
		if extension != nil {
			base = base.Join(*extension)
		}
		return additions{read: sockets}.joinTo(a.added.joinTo(base))
	}
	base = widen(base)
	layers = []Layer{{Name: name, Spec: base, Base: true}}
	if o.ReadOnly {
		ceiling, err := a.Profile(ctx, "read-only")
		if err != nil {
			return nil, nil, err
		}
		looking := additions{read: slices.Concat(a.added.read, a.added.write), hosts: a.added.hosts}
		layers = append(layers, Layer{Name: "the read-only trust that this project has", Spec: looking.joinTo(ceiling)})
	}
	for _, file := range o.Restrict {
		spec, err := load("--restrict", file)
		if err != nil {
			return nil, nil, err
		}
		layers = append(layers, Layer{Name: "--restrict " + file, Spec: spec})
	}
	if len(o.Ask) > 0 {
		layers = append(layers, Layer{Name: "--ask " + strings.Join(o.Ask, ","), Spec: o.askLayer(base)})
	}
	if o.Offline {
		layers = append(layers, Layer{
			Name: "the session (--offline)",
			Spec: grant.Spec{Net: &grant.NetSpec{Offline: true}},
		})
	}
	a.terms = Terms{a.Base, o.underBefore(layers, widen)}
	return a.terms.Layers, files, nil
}

// restrict puts the world under its grants. It returns the profile files that are protected instead of denied.
func (a *Authority) restrict(ctx context.Context, sockets []string) (watched []string, err error) {
	specs, files, err := a.layers(ctx, sockets)
	if err != nil {
		return nil, err
	}
	var layers []*grant.Layer
	push := func(name string, spec grant.Spec) error {
		layer, err := a.frame.Freeze(name, spec)
		if err == nil {
			layers = append(layers, layer)
			a.World = a.World.With(layers...)
			a.notify(layer.Notices...)
		}
		return err
	}
	for _, s := range specs {
		if err := push(s.Name, s.Spec); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if !a.World.Stack().Restricts(grant.Write) {
		return nil, nil
	}
	denied := append([]string{own(a.frame, "xdg-state"), own(a.frame, "xdg-config")}, rootsSecrets()...)
	for _, dir := range denied[:2] {
		if a.writable(dir) {
			os.MkdirAll(dir, 0o700) // the kernel can only keep programs from what exists
		}
	}
	if config := grant.RealPath(filepath.Join(denied[1], "config.ral")); !grant.Within(config, denied[1]) {
		files = append(files, config) // it is kept with the user's other dotfiles
	}
	for _, file := range files {
		// Without mounts, denying a file would close the directory that it is in to new files.
		if a.writable(filepath.Dir(file)) && !a.hasMounts() {
			watched = append(watched, file)
		} else {
			denied = append(denied, file)
		}
	}
	if err := push(guard.HostLayer, grant.Spec{FS: &grant.FSSpec{Deny: absolute(denied...)}}); err != nil {
		return nil, err
	}
	if a.Project == "" && len(a.added.write) == 0 {
		a.notify(a.frame.Dir + " is not a project, since it is or holds your home directory, so the agent has only its scratch directory; start in a project, or use --add-dir")
	}
	if cache := a.frame.BuildCache; cache != "" && a.writable(cache) {
		if err := os.MkdirAll(cache, 0o700); err != nil {
			a.notify("builds will start from nothing in each session: " + err.Error())
		}
	}
	a.World, err = a.World.WithPrivateTemp()
	return watched, err
}

// rootsSecrets are the system's files that only their permissions would keep from a program.
func rootsSecrets() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	secrets, _ := filepath.Glob("/etc/ssh/ssh_host_*_key")
	for _, path := range []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/krb5.keytab"} {
		if _, err := os.Lstat(path); err == nil {
			secrets = append(secrets, path)
		}
	}
	return secrets
}

func (a *Authority) hasMounts() bool {
	if isWalled(a.options.sandboxKind()) {
		return true
	}
	level, _ := a.World.Sandbox().Level()
	return level.Mounts
}

func (a *Authority) writable(path string) bool {
	return a.World.Stack().Decide(grant.Request{Kind: grant.Write, Target: path}).Verdict != grant.Deny
}

func (a *Authority) watchOptions(stack grant.Stack, state string, extra []string) protect.Options {
	writable := func(path string) bool {
		return stack.Decide(grant.Request{Kind: grant.Write, Target: path}).Verdict != grant.Deny
	}
	return protect.Options{
		Project:    a.Project,
		GitDirs:    a.frame.GitDirs,
		Roots:      a.added.write,
		Extra:      extra,
		Absent:     guard.UnmadeExclusions(stack.Regions()),
		Home:       a.frame.Home,
		UserConfig: a.toolchains.GitConfigs(),
		Writable:   writable,
		State:      state,
		Notice:     func(message string) { a.notify(message) },
	}
}

func (a *Authority) notify(messages ...string) {
	for _, message := range messages {
		if a.options.Report != nil {
			a.options.Report(world.Event{Kind: world.Notice, Message: message})
		}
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
