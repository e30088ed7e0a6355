// Package config reads the user's config.ral, and the little that a repository's may add to it.
//
// A config is a ral program that returns a record. It is run with no authority and checked against a schema, and
// what a schema cannot express is checked as each setting is read. A repository's config is only a [Proposal].
package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
	Push          []string // patterns of branches
	Outside       []string // starts of commands
	MCP           []Server
	Sandbox       sandbox.Settings
	// SkillSecrets names, for each skill, the variables that it may be given.
	SkillSecrets map[string][]string
}

// sharedSchema has the settings that a repository may propose too.
const sharedSchema = `model?: String, roles?: Map String, verify?: [String], check?: [String], setup?: [String],
	limits?: [task?: Float, session?: Float, day?: Float, parallel?: Int, agents?: Int, tasks?: Int, memory?: Int]`

const userSchema = `[` + sharedSchema + `, pass-env?: [String], hosts?: [String], mcp?: Map ` + serverSchema + `,
	push?: [String], outside?: [String], sandbox?: ` + sandboxSchema + `,
	skills?: Map [secrets?: [String]],
	models?: Map [window?: Int, max-output?: Int, input?: Float, output?: Float,
		cache-read?: Float, cache-write?: Float, images?: Bool, reasons?: Bool],
	...: Any]`

func sharedKeys() []string { return []string{"model", "roles", "verify", "check", "setup", "limits"} }

func userKeys() []string {
	return append(sharedKeys(), "pass-env", "hosts", "push", "outside", "sandbox", "mcp", "skills", "models")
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
	c.Verify = d.commands("verify")
	c.Check = d.commands("check")
	c.Setup = d.commands("setup")
	c.PassEnv = d.top.strings("pass-env")
	c.Hosts = d.top.strings("hosts")
	c.Push = d.top.strings("push")
	c.Outside = d.top.strings("outside")
	c.Sandbox = d.sandbox()
	c.MCP = d.servers()
	c.SkillSecrets = d.skillSecrets()
	for name, limit := range d.limits() {
		c.Limits.set(name, limit)
	}
	return c, d.err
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
