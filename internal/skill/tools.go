package skill

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/world"
)

// tools is the state of one skill's tools.
type tools struct {
	mu        sync.Mutex
	manifest  *manifest
	blocks    []ral.Function // the tools that are written in ral
	box       *mcp.Toolbox
	served    []ral.Function // the tools of the skill's program
	functions []ral.Function // both sorts
	// A program runs under its caller's grant, so each shell has one of its own.
	servers map[*ral.Host]*mcp.Server

	asking   sync.Mutex
	approved bool
}

// functions starts the skill's program, if it has one, to learn its tools.
func (s *loaded) functions(ctx context.Context, host *ral.Host) ([]ral.Function, error) {
	t := &s.tools
	server, err := s.prepare(ctx, host)
	if err != nil || server == nil {
		return t.blocks, err
	}
	if err := s.approve(ctx); err != nil {
		return nil, err
	}
	served, err := t.box.Functions(ctx, server)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.functions == nil || !isSameSlice(served, t.served) {
		t.served = served
		t.functions = slices.Concat(served, t.blocks)
	}
	return t.functions, err
}

// isSameSlice compares identity, not content. A toolbox returns the same slice until the tools change.
func isSameSlice(a, b []ral.Function) bool {
	if len(a) != len(b) {
		return false
	}
	return len(a) == 0 || &a[0] == &b[0]
}

// prepare reads the manifest on first use, and returns this shell's server, or nil if the skill has no program.
func (s *loaded) prepare(ctx context.Context, host *ral.Host) (*mcp.Server, error) {
	t := &s.tools
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.manifest == nil {
		if err := s.readManifest(ctx); err != nil {
			return nil, err
		}
	}
	if t.servers[host] == nil && t.manifest.server != nil {
		t.servers[host] = s.newServer(host.World)
	}
	return t.servers[host], nil
}

func (s *loaded) readManifest(ctx context.Context) error {
	c, err := s.content()
	if err != nil {
		return err
	}
	m, err := loadManifest(ctx, c.files, filepath.Join(s.Dir, manifestFile), c.dir)
	if err != nil {
		return err
	}
	prefix := "skill__" + s.Name
	blocks, err := m.export(prefix, func(c *ral.Call) (world.World, []string, error) {
		if err := s.approve(c.Context()); err != nil {
			return nil, nil, err
		}
		return s.enter(c.World())
	})
	if err != nil {
		return err
	}

	t := &s.tools
	t.manifest = m
	t.blocks = blocks
	t.servers = map[*ral.Host]*mcp.Server{}
	t.box = &mcp.Toolbox{Prefix: prefix, Via: s.serverFor}
	return nil
}

// approve asks the user before the first use of a skill that no trusted key has signed. The question is about
// these very bytes, so that an answer that is remembered does not cover a later version.
func (s *loaded) approve(ctx context.Context) error {
	t := &s.tools
	c, _ := s.content()
	t.asking.Lock()
	defer t.asking.Unlock()
	if t.approved || c.signer.Trusted {
		return nil
	}
	reason := fmt.Sprintf("the skill %s, in %s, is %v. Its tools ask for the grant %s",
		s.Name, s.Dir, c.signer, t.manifest.asked)
	if len(t.manifest.secrets) > 0 {
		reason += ", and the secrets " + strings.Join(t.manifest.secrets, ", ")
	}
	effect := world.Effect{Kind: world.Call, Target: "skill:" + s.Name + "@" + c.files.digest()}
	t.approved = s.options.Confirm(ctx, world.Item{Effect: effect, Reason: reason})
	if t.approved {
		return nil
	}
	s.options.Warn(reason + ". To allow them, answer yes, pass --yes, or sign the skill and trust its key")
	return &world.Denial{
		Effect:  effect,
		Message: fmt.Sprintf("the tools of the skill %s need the user's yes, because it is %v", s.Name, c.signer),
	}
}

// enter returns the world and the environment that a tool has when it is called from w.
func (s *loaded) enter(w world.World) (world.World, []string, error) {
	c, _ := s.content()
	state := ral.State{Env: s.options.Env()}
	state.Setenv("SKILL_DIR", c.dir, true)
	for _, name := range s.tools.manifest.secrets {
		if !s.Own {
			const rule = "only a skill that the user has installed is given one"
			return nil, nil, fmt.Errorf("the skill %s needs the secret %s, and %s", s.Name, name, rule)
		}
		secret, err := s.options.Secret(s.Name, name)
		if err != nil {
			return nil, nil, fmt.Errorf("the skill %s needs the secret %s: %w", s.Name, name, err)
		}
		state.Setenv(name, secret, true)
	}
	narrowed, err := w.Narrow(s.tools.manifest.grant, s.options.Dir)
	return narrowed, state.Env, err
}

// newServer returns a server that will run the skill's program for callers in w.
func (s *loaded) newServer(w world.World) *mcp.Server {
	return &mcp.Server{
		Name:    s.Name,
		Version: s.options.Version,
		Warn:    s.options.Warn,
		Dial:    func() (*mcp.Link, error) { return s.startProgram(w) },
	}
}

// startProgram runs the skill's program in the session's folder or, if it may not read that, in its own.
func (s *loaded) startProgram(w world.World) (*mcp.Link, error) {
	narrowed, env, err := s.enter(w)
	if err != nil {
		return nil, err
	}
	dir := s.options.Dir
	if err := narrowed.Permits(world.Effect{Kind: world.Read, Target: dir}); err != nil {
		c, _ := s.content()
		dir = c.dir
	}
	return mcp.Start(narrowed, world.Command{Argv: s.tools.manifest.server, Dir: dir, Env: env})
}

// serverFor returns the shell's server for a call. A call inside a grant block gets a server of its own, since the
// shell's program is not under that grant.
func (s *loaded) serverFor(c *ral.Call, _ string) (*mcp.Server, func(), error) {
	s.tools.mu.Lock()
	defer s.tools.mu.Unlock()
	if server := s.tools.servers[c.Host()]; server != nil && !c.Narrowed() {
		return server, func() {}, nil
	}
	server := s.newServer(c.World())
	return server, server.Close, nil
}

func (t *tools) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, server := range t.servers {
		server.Close()
	}
}
