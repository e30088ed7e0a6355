// Package config reads the user's config.ral, and the little that a repository's may add to it.
//
// A config is a ral program that returns a record. It is run with no authority and checked against a schema, and
// what a schema cannot express is checked as each setting is read. A repository's config is only a [Proposal].
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/sandbox"
)

// FileName is the config's name in the user's config directory.
const FileName = "config.ral"

// Config is the user's settings, with defaults for those left out.
type Config struct {
	Models        route.Config
	Limits        Limits
	Verify, Check []string
	Setup         []string // run once in a new copy of the project
	PassEnv       []string
	Hosts         []string
	Sockets       []string
	Dirs          []string // PATH or PATH:ro
	Push          []string // patterns of branches
	Outside       []string // starts of commands
	MCP           []Server
	AllowMCP      []string // servers, or server/tool
	Hooks         []hook.Hook
	Sandbox       sandbox.Settings
	// SkillSecrets names, for each skill, the variables that it may be given.
	SkillSecrets map[string][]string
	// InheritedFrom is the main work tree, if the project is a linked one that uses its settings.
	InheritedFrom string

	projects []*document
}

// sharedSchema has the settings that a repository may propose too.
const sharedSchema = `model?: String, roles?: Map String, verify?: [String], check?: [String], setup?: [String],
	limits?: [task?: Float, session?: Float, day?: Float, parallel?: Int, agents?: Int, tasks?: Int, memory?: Int]`

// projectSchema has the settings that the user may also give for one project.
const projectSchema = sharedSchema + `, pass-env?: [String], hosts?: [String], sockets?: [String], dirs?: [String],
	push?: [String], outside?: [String], hooks?: [Any], mcp-allow?: [String],
	sandbox?: ` + sandboxSchema + `, mcp?: Map ` + serverSchema

// userSchema leaves projects, and servers' grants, to be checked where there are any. It is read at every start.
const userSchema = `[` + projectSchema + `, projects?: Map Any,
	skills?: Map [secrets?: [String]],
	models?: Map [window?: Int, max-output?: Int, input?: Float, output?: Float,
		cache-read?: Float, cache-write?: Float, images?: Bool, reasons?: Bool],
	...: Any]`

func sharedKeys() []string { return []string{"model", "roles", "verify", "check", "setup", "limits"} }

func userKeys() []string {
	return append(sharedKeys(),
		"pass-env", "hosts", "sockets", "dirs", "push", "outside", "sandbox", "mcp", "hooks",
		"mcp-allow", "projects", "skills", "models")
}

// Load reads the user's config, if there is one.
func Load(ctx context.Context, dirs state.Dirs) (*Config, error) {
	name := filepath.Join(dirs.Config, FileName)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{Limits: defaultLimits()}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read your config: %w", err)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return Parse(ctx, name, text)
}

// Parse evaluates the text of a user's config. name is for messages.
func Parse(ctx context.Context, name, text string) (*Config, error) {
	d, err := evaluate(ctx, name, text, userSchema)
	if err != nil {
		return nil, err
	}
	c := &Config{Limits: defaultLimits()}
	c.Models = d.models()
	c.SkillSecrets = d.skillSecrets()
	c.add(d)
	c.projects = d.projects()
	return c, d.err
}

// add reads the settings that may be for all projects or for one. Lists grow, and any other value is replaced.
func (c *Config) add(d *document) {
	c.Verify = Distinct(slices.Concat(c.Verify, d.commands("verify")))
	c.Check = Distinct(slices.Concat(c.Check, d.commands("check")))
	c.Setup = Distinct(slices.Concat(c.Setup, d.commands("setup")))
	c.PassEnv = append(c.PassEnv, d.top.strings("pass-env")...)
	c.Hosts = append(c.Hosts, d.top.strings("hosts")...)
	c.Sockets = append(c.Sockets, d.checked("sockets", checkRooted)...)
	c.Dirs = append(c.Dirs, d.checked("dirs", checkRooted)...)
	c.Push = append(c.Push, d.checked("push", grant.CheckPush)...)
	c.Outside = append(c.Outside, d.checked("outside", grant.CheckOutside)...)
	c.AllowMCP = append(c.AllowMCP, d.top.strings("mcp-allow")...)
	c.Hooks = append(c.Hooks, d.hooks()...)

	c.Models.Model = cmp.Or(d.top.text("model"), c.Models.Model)
	roles := map[string]string{}
	maps.Copy(roles, c.Models.Roles)
	maps.Copy(roles, d.top.table("roles").texts())
	c.Models.Roles = roles
	c.Sandbox = cmp.Or(d.sandbox(), c.Sandbox)
	for name, limit := range d.limits() {
		c.Limits.set(name, limit)
	}
	for _, server := range d.servers() {
		c.MCP = slices.DeleteFunc(c.MCP, func(other Server) bool { return other.Name == server.Name })
		c.MCP = append(c.MCP, server)
	}
}

// Distinct drops repeats, and keeps the order.
func Distinct(items []string) (distinct []string) {
	seen := map[string]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			distinct = append(distinct, item)
		}
	}
	return distinct
}
