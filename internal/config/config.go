// Package config reads the user's config.ral, and the little that a repository's may add to it.
package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox"
)

// FileName is the config's name in the user's config directory.
const FileName = "config.ral"

// Config is the user's settings, with defaults for those left out.
type Config struct {
	Models        route.Config
	Limits        Limits
	Verify, Check []string
	PassEnv       []string
	Hosts         []string
	MCP           []Server
	Sandbox       sandbox.Settings
	// SkillSecrets names, for each skill, the variables that it may be given.
	SkillSecrets map[string][]string
}

// Limits bound what agents may use.
type Limits struct {
	Spend    budget.Limits
	Parallel int // requests in flight
	Agents   int // alive at once
}

// The settings that a repository may propose too.
const sharedSchema = `model?: String, roles?: Map String, verify?: [String], check?: [String],
	limits?: [task?: Float, session?: Float, day?: Float, parallel?: Int, agents?: Int]`

const userSchema = `[` + sharedSchema + `, pass-env?: [String], hosts?: [String], mcp?: Map ` + serverSchema + `,
	sandbox?: ` + sandboxSchema + `,
	skills?: Map [secrets?: [String]],
	models?: Map [window?: Int, max-output?: Int, input?: Float, output?: Float,
		cache-read?: Float, cache-write?: Float, images?: Bool, reasons?: Bool],
	...: Any]`

func sharedKeys() []string { return []string{"model", "roles", "verify", "check", "limits"} }
func userKeys() []string {
	return append(sharedKeys(), "pass-env", "hosts", "sandbox", "mcp", "skills", "models")
}

// Load reads the user's config, if there is one.
func Load(ctx context.Context, dirs state.Dirs) (*Config, error) {
	c := &Config{Limits: Limits{Spend: budget.Limits{Task: 10, Session: 50, Day: 100}, Parallel: 16, Agents: 256}}
	name := filepath.Join(dirs.Config, FileName)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read your config: %w", err)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	d, err := evaluate(ctx, name, text, userSchema)
	if err != nil {
		return nil, err
	}
	c.Models = d.models()
	c.Verify = d.commands("verify")
	c.Check = d.commands("check")
	c.PassEnv = d.strings("pass-env")
	c.Hosts = d.strings("hosts")
	c.Sandbox = d.sandbox()
	c.MCP = d.servers()
	c.SkillSecrets = d.skillSecrets()
	for name, limit := range d.limits() {
		c.Limits.set(name, limit)
	}
	return c, d.err
}

func (l *Limits) get(name string) float64 {
	return map[string]float64{
		"task": l.Spend.Task, "session": l.Spend.Session, "day": l.Spend.Day,
		"parallel": float64(l.Parallel), "agents": float64(l.Agents),
	}[name]
}

func (l *Limits) set(name string, limit float64) {
	switch name {
	case "task":
		l.Spend.Task = limit
	case "session":
		l.Spend.Session = limit
	case "day":
		l.Spend.Day = limit
	case "parallel":
		l.Parallel = int(min(limit, 1<<20))
	case "agents":
		l.Agents = int(min(limit, 1<<20))
	}
}

// A document is a config that has passed its schema. It keeps the first mistake found after that.
type document struct {
	source *ral.Document
	top    *value.Map
	err    error
}

// evaluate runs a config with no authority. A file of only comments sets nothing.
func evaluate(ctx context.Context, name, text, schema string) (*document, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	source, err := ral.Load(ctx, name, text, schema+" | Unit")
	if err != nil {
		return nil, err
	}
	top, ok := source.Value.(*value.Map)
	if !ok {
		if slices.ContainsFunc(strings.Split(text, "\n"), isCode) {
			return nil, fmt.Errorf("%s returns no settings; end it with a record, such as: return [model: 'provider/model']", name)
		}
		top = value.NewRecord(nil)
	}
	return &document{source: source, top: top}, nil
}

func isCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

func (d *document) mistake(path []string, format string, args ...any) {
	if d.err == nil {
		d.err = d.source.Errorf(path, format, args...)
	}
}

func (d *document) table(key string) *value.Map {
	if m := value.Field[*value.Map](d.top, key); m != nil {
		return m
	}
	return value.NewRecord(nil)
}

func (d *document) strings(key string) []string {
	if list := value.Field[*value.List](d.top, key); list != nil {
		return list.Strings()
	}
	return nil
}

func (d *document) commands(key string) []string {
	commands := d.strings(key)
	if slices.ContainsFunc(commands, func(c string) bool { return strings.TrimSpace(c) == "" }) {
		d.mistake([]string{key}, "a %s command is empty", key)
	}
	return Distinct(commands)
}

func (d *document) limits() map[string]float64 {
	limits := map[string]float64{}
	for name, v := range d.table("limits").All() {
		limits[name] = float64(value.AsFloat(v))
		if limits[name] < 0 {
			d.mistake([]string{"limits", name}, "a limit cannot be negative")
		} else if name == "parallel" && limits[name] < 1 {
			d.mistake([]string{"limits", name}, "parallel must be at least 1")
		}
	}
	return limits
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
