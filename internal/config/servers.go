package config

import (
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// A Server is how to reach one MCP server: by Command or by URL.
type Server struct {
	Name string

	Command []string
	Dir     string // relative to the project
	Env     []string
	PassEnv []string
	// Grant, unless it is nil, has the command run in the sandbox with no more than this.
	Grant *grant.Spec

	URL     string
	Headers map[string]string
	// HeaderVars names, for each of some more headers, the variable that holds it.
	HeaderVars map[string]string
	// TokenVar and SecretVar name variables that hold a bearer token, and ClientID's secret.
	TokenVar, ClientID, SecretVar string

	// Timeout is how long it may take to start and list its tools.
	Timeout time.Duration
}

const serverSchema = `[command?: String, args?: [String], dir?: String,
	env?: Map (String | Int | Float | Bool), pass-env?: [String], grant?: Any,
	url?: String, headers?: Map String, header-env?: Map String, token?: String,
	client-id?: String, client-secret?: String, timeout?: Float]`

func (d *document) servers() (servers []Server) {
	for name, v := range d.top.table("mcp").All() {
		server := readServer(name, tableOf(v))
		if written, given := tableOf(v).Get("grant"); given {
			options := d.conform([]string{"mcp", name, "grant"}, ral.GrantOptions(), written)
			server.Grant = new(ral.GrantSpec(options.Map))
		}
		if problem := server.Problem(); problem != "" {
			d.mistake([]string{"mcp", name}, "%s", problem)
		}
		servers = append(servers, server)
	}
	return servers
}

func readServer(name string, t table) Server {
	seconds := float64(value.Field[value.Float](t.Map, "timeout"))
	seconds = min(seconds, time.Hour.Seconds())
	server := Server{
		Name:      name,
		Dir:       t.text("dir"),
		PassEnv:   t.strings("pass-env"),
		URL:       t.text("url"),
		Headers:   t.table("headers").texts(),
		TokenVar:  t.text("token"),
		ClientID:  t.text("client-id"),
		SecretVar: t.text("client-secret"),
		Timeout:   time.Duration(seconds * float64(time.Second)),
	}
	if headerVars := t.table("header-env").texts(); len(headerVars) > 0 {
		server.HeaderVars = headerVars
	}
	if command := t.text("command"); command != "" {
		server.Command = append([]string{command}, t.strings("args")...)
	}
	for variable, v := range t.table("env").All() {
		server.Env = append(server.Env, variable+"="+value.Text(v))
	}
	return server
}

// Problem says why the server cannot be used, or is "".
func (s Server) Problem() string {
	hasCommand := s.Command != nil
	hasURL := s.URL != ""
	switch {
	case !value.IsName(s.Name) || strings.Contains(s.Name, "__"):
		return "a server's name becomes part of its functions' names, " +
			"so it takes only letters, digits, `-` and single `_`"
	case hasCommand == hasURL:
		return "a server needs either `command` or `url`"
	case s.Timeout < 0:
		return "`timeout` is in seconds, and cannot be negative"
	case !isVariableOrEmpty(s.TokenVar) || !isVariableOrEmpty(s.SecretVar):
		return "`token` and `client-secret` take the name of an environment variable, not the secret itself"
	case slices.ContainsFunc(slices.Collect(maps.Values(s.HeaderVars)), isNoVariable):
		return "`header-env` takes the names of environment variables, not the secrets themselves"
	case s.Grant != nil && hasURL:
		return "only a server that exarch starts by `command` can be given a `grant`"
	case s.Grant != nil && s.Grant.Check() != nil:
		return s.Grant.Check().Error()
	case hasURL:
		return s.addressProblem()
	}
	return ""
}

func (s Server) addressProblem() string {
	address := parseWebAddress(s.URL)
	if address == nil {
		return "`url` must start with https:// or http://"
	}
	isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if address.Scheme == "http" && (s.TokenVar != "" || len(s.HeaderVars) > 0) && !isLocal {
		return "a token is not sent over plain http to another machine; use https"
	}
	return ""
}

func isNoVariable(name string) bool { return name == "" || !isVariableOrEmpty(name) }

func isVariableOrEmpty(name string) bool {
	return name == "" || (value.IsName(name) && name == strings.ToUpper(name))
}

func (d *document) skillSecrets() map[string][]string {
	secrets := map[string][]string{}
	for name, v := range d.top.table("skills").All() {
		secrets[name] = tableOf(v).strings("secrets")
	}
	return secrets
}
