package mcp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
}

// Servers is the user's servers. None starts until it is needed.
type Servers struct {
	options Options
	own     func() *guard.World
	list    []*Server
	groups  []*ral.Group
}

// New starts nothing.
func New(options Options) *Servers {
	all := &Servers{
		options: options,
		own:     sync.OnceValue(func() *guard.World { return guard.Own(options.Env.Child(nil)) }),
	}
	for _, c := range options.Servers {
		s := &Server{Name: c.Name, Version: options.Version, Timeout: c.Timeout, Warn: options.Warn}
		s.Dial = func() (*Link, error) { return all.dial(c) }
		all.list, all.groups = append(all.list, s), append(all.groups, group(s))
	}
	return all
}

func (all *Servers) dial(c config.Server) (*Link, error) {
	if c.URL != "" {
		return all.dialHTTP(c, nil)
	}
	// A server runs outside the sandbox. Started in the project, npx or python -m
	// would run what the agent has put there, so it starts elsewhere unless the user says so.
	dir := all.options.Dirs.Config
	argv := slices.Clone(c.Command)
	if c.Dir != "" {
		dir = all.expand(c.Dir, true)
	}
	for i, arg := range argv {
		argv[i] = all.expand(arg, c.Dir == "" && (arg == "." || strings.HasPrefix(arg, "./")))
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	state := ral.State{Env: all.options.Env.Child(c.PassEnv)}
	for _, entry := range append([]string{"PWD=" + dir}, c.Env...) {
		state.Setenv(strings.Cut(entry, "="))
	}
	return Start(all.own(), world.Command{Argv: argv, Dir: dir, Env: state.Env})
}

func (all *Servers) expand(path string, inProject bool) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(all.options.Dirs.Home, rest)
	}
	if inProject && !filepath.IsAbs(path) {
		return filepath.Join(all.options.Project, path)
	}
	return path
}

func effect(target string) world.Effect { return world.Effect{Kind: world.Call, Target: target} }

func group(s *Server) *ral.Group {
	box := &Toolbox{
		Prefix:  "mcp__" + s.Name,
		Effects: func(tool string) []world.Effect { return []world.Effect{effect(s.Name + "/" + tool)} },
		Via: func(c *ral.Call, tool string) (*Server, func(), error) {
			return s, func() {}, c.World().Use(c.Context(), effect(s.Name+"/"+tool))
		},
	}
	return &ral.Group{Name: box.Prefix, Load: func(ctx context.Context, host *ral.Host) ([]ral.Function, error) {
		if err := host.World.Permits(effect(s.Name + "/")); err != nil {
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
		return nil, fmt.Errorf("there is no MCP server %q; add it under `mcp` in %s", name, filepath.Join(all.options.Dirs.Config, config.FileName))
	}
	return nil, fmt.Errorf("there is no MCP server %q; there are %s", name, strings.Join(all.Names(), ", "))
}

// Prompt tells the model of the servers, and nothing of their tools.
func (all *Servers) Prompt() string {
	if len(all.list) == 0 {
		return ""
	}
	return "\n# MCP servers\n" + strings.Join(all.Names(), ", ") + ". `explain mcp__SERVER` lists a server's tools with their types. " +
		"Each is a function of one record, as in `mcp__SERVER__TOOL [name: value]`, so loop over, filter and join results in one program. " +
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

// onServer makes the body of a function whose first argument names a server.
func (all *Servers) onServer(method string, run func(*ral.Call, *connection, []value.Value) (value.Value, error)) func(*ral.Call, []value.Value) (value.Value, error) {
	return func(call *ral.Call, args []value.Value) (value.Value, error) {
		s, err := all.Find(value.Text(args[0]))
		if err == nil {
			err = call.World().Use(call.Context(), effect(s.Name+"/"+method))
		}
		if err != nil {
			return nil, err
		}
		c, err := s.connect(call.Context())
		if err != nil {
			return nil, err
		}
		if capabilities := c.InitializeResult().Capabilities; capabilities == nil || capabilities.Resources == nil {
			return nil, fmt.Errorf("the server '%s' has no resources", s.Name)
		}
		v, err := run(call, c, args[1:])
		return v, s.explain(call.Context(), c, err)
	}
}

func listResources(call *ral.Call, c *connection, _ []value.Value) (value.Value, error) {
	var list []value.Value
	add := func(uri, name, description string) bool {
		list = append(list, value.NewRecord(map[string]value.Value{
			"uri":         value.String(uri),
			"name":        value.String(name),
			"description": value.String(description),
		}))
		return len(list) < 100*maxTools
	}
	for r, err := range c.Resources(call.Context(), nil) {
		if err != nil {
			return nil, err
		} else if r != nil && !add(r.URI, r.Name, r.Description) {
			return nil, value.ErrTooLarge
		}
	}
	for r, err := range c.ResourceTemplates(call.Context(), nil) {
		if err != nil || r != nil && !add(r.URITemplate, r.Name, r.Description) {
			break // many servers have none, and refuse the request
		}
	}
	return value.NewList(list), nil
}

func readResource(call *ral.Call, c *connection, args []value.Value) (value.Value, error) {
	result, err := c.ReadResource(call.Context(), &sdk.ReadResourceParams{URI: value.Text(args[0])})
	if err != nil {
		return nil, err
	}
	var contents []sdk.Content
	for _, resource := range result.Contents {
		contents = append(contents, &sdk.EmbeddedResource{Resource: resource})
	}
	text, err := textOf(call, contents)
	return value.String(text), err
}

// Close ends the servers.
func (all *Servers) Close() error {
	var closing sync.WaitGroup
	started := false
	for _, s := range all.list {
		started = started || s.State() != "not started"
		closing.Go(s.Close)
	}
	closing.Wait()
	if !started {
		return nil
	}
	return all.own().Close()
}
