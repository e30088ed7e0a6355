package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options say which servers the user has, and where they are used.
type Options struct {
	Servers []config.Server
	Dirs    state.Dirs
	Project string // what `.` means in a server's command
	Env     *secret.Env
	Version string
	Offline bool
	Warn    func(message string)
	// Watch may be nil.
	Watch Watcher
	// Confine opens the sandbox of a server that has a grant. argv is its command, with its paths filled in.
	Confine func(server config.Server, argv []string) (Sandbox, error)
}

// A Sandbox is where one server with a grant runs.
type Sandbox struct {
	World world.World
	Env   []string
	Dir   string // a directory that is the server's own
	Close func() error
}

// Servers is the user's servers. None starts until it is needed.
type Servers struct {
	options Options
	own     func() *guard.World // where servers without a grant run, with the user's own authority
	list    []*Server
	groups  []*ral.Group
}

// New prepares the user's servers, and starts none.
func New(options Options) *Servers {
	all := &Servers{
		options: options,
		own:     sync.OnceValue(func() *guard.World { return guard.Own(options.Env.Child(nil)) }),
	}
	for _, c := range options.Servers {
		s := &Server{Name: c.Name, Version: options.Version, Timeout: c.Timeout, Warn: options.Warn}
		s.Dial = func() (*Link, error) { return all.dial(c) }
		all.list = append(all.list, s)
		all.groups = append(all.groups, toolGroup(s, all.options.Watch))
	}
	return all
}

// dial starts a server that is a program, or links to one that is an address.
func (all *Servers) dial(c config.Server) (*Link, error) {
	if c.URL != "" {
		return all.dialHTTP(c, nil)
	}
	argv := slices.Clone(c.Command)
	for i, arg := range argv {
		isRelative := arg == "." || strings.HasPrefix(arg, "./")
		argv[i] = all.expand(arg, isRelative && c.Dir == "")
	}
	if c.Grant == nil {
		none := Sandbox{World: all.own(), Env: all.options.Env.Child(c.PassEnv), Dir: all.options.Dirs.Config}
		return all.start(c, argv, none)
	}

	sandbox, err := all.options.Confine(c, argv)
	if err != nil {
		return nil, err
	}
	link, err := all.start(c, argv, sandbox)
	if err != nil {
		return nil, errors.Join(err, sandbox.Close())
	}
	endServer := link.Close
	link.Close = sync.OnceValue(func() string {
		defer sandbox.Close()
		return endServer()
	})
	return link, nil
}

// start runs a server's command. Started in the project, npx or python -m would run what the agent
// has put there, with the server's authority. So it starts elsewhere, unless the user says so.
func (all *Servers) start(c config.Server, argv []string, place Sandbox) (*Link, error) {
	dir := place.Dir
	if c.Dir != "" {
		dir = all.expand(c.Dir, true)
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	state := ral.State{Env: place.Env}
	for _, entry := range append([]string{"PWD=" + dir}, c.Env...) {
		state.Setenv(strings.Cut(entry, "="))
	}
	return Start(place.World, world.Command{Argv: argv, Dir: dir, Env: state.Env})
}

// expand replaces a leading ~/ and, if inProject is set, places a relative path in the project.
func (all *Servers) expand(path string, inProject bool) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(all.options.Dirs.Home, rest)
	}
	if inProject && !filepath.IsAbs(path) {
		return filepath.Join(all.options.Project, path)
	}
	return path
}

// callEffect is what a grant must allow for a tool or a method of a server. With no tool, it stands for any.
func callEffect(s *Server, tool string) world.Effect {
	return world.Effect{Kind: world.Call, Target: s.Name + "/" + tool}
}

// toolGroup offers a server's tools to a shell, which loads them when one is first named.
func toolGroup(s *Server, watch Watcher) *ral.Group {
	box := &Toolbox{
		Prefix:  "mcp__" + s.Name,
		Effects: func(tool string) []world.Effect { return []world.Effect{callEffect(s, tool)} },
		Watch:   watch,
		Via: func(c *ral.Call, tool string) (*Server, func(), error) {
			return s, func() {}, c.World().Use(c.Context(), callEffect(s, tool))
		},
	}
	return &ral.Group{Name: box.Prefix, Load: func(ctx context.Context, host *ral.Host) ([]ral.Function, error) {
		if err := host.World.Permits(callEffect(s, "")); err != nil {
			return nil, err
		}
		return box.Functions(ctx, s)
	}}
}

// Names returns the servers' names, in order.
func (all *Servers) Names() (names []string) {
	for _, s := range all.list {
		names = append(names, s.Name)
	}
	return names
}

// Find returns a server by name.
func (all *Servers) Find(name string) (*Server, error) {
	if i := slices.Index(all.Names(), name); i >= 0 {
		return all.list[i], nil
	}
	if len(all.list) == 0 {
		file := filepath.Join(all.options.Dirs.Config, config.FileName)
		return nil, fmt.Errorf("there is no MCP server %q; add it under `mcp` in %s", name, file)
	}
	return nil, fmt.Errorf("there is no MCP server %q; there are %s", name, strings.Join(all.Names(), ", "))
}

// Prompt tells the model of the servers, and nothing of their tools.
func (all *Servers) Prompt() string {
	if len(all.list) == 0 {
		return ""
	}
	return "\n# MCP servers\n" + strings.Join(all.Names(), ", ") + ". " +
		"`explain mcp__SERVER` lists a server's tools with their types. " +
		"Each is a function of one record, as in `mcp__SERVER__TOOL [name: value]`, " +
		"so loop over, filter and join results in one program. " +
		"`mcp-resources SERVER` and `mcp-read SERVER URI` read resources.\n"
}

// Define adds the servers' functions to a shell.
func (all *Servers) Define(shell *ral.Shell) {
	if len(all.list) == 0 {
		return
	}
	shell.DefineGroups(all.groups...)
	shell.DefineSection("MCP", ral.Function{
		Name: "mcp-servers",
		Type: "[[name: String, state: String]]",
		Doc:  "The MCP servers, and whether each is running.",
		Run: func(*ral.Call, []value.Value) (value.Value, error) {
			return value.ListOf(all.list, func(s *Server) value.Value {
				return value.NewRecord(map[string]value.Value{
					"name":  value.String(s.Name),
					"state": value.String(s.State()),
				})
			}), nil
		},
	}, ral.Function{
		Name: "mcp-resources",
		Type: "String -> [[uri: String, name: String, description: String]]",
		Doc:  "mcp-resources SERVER: its resources, and its templates for their addresses.",
		Run:  all.onServer("resources/list", listResources),
	}, ral.Function{
		Name: "mcp-read",
		Type: "String -> String -> String",
		Doc:  "mcp-read SERVER URI: a resource's text. Anything else is saved to a file.",
		Run:  all.onServer("resources/read", readResource),
	})
}

// Close ends the servers.
func (all *Servers) Close() error {
	var closing sync.WaitGroup
	started := false
	for _, s := range all.list {
		started = started || s.wasStarted()
		closing.Go(s.Close)
	}
	closing.Wait()
	if !started {
		return nil
	}
	return all.own().Close()
}
