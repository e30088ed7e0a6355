package config

import (
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/exarch-go/exarch/ral/value"
)

// A Server is how to reach one MCP server: by Command or by URL.
type Server struct {
	Name string

	Command []string
	Dir     string // relative to the project
	Env     []string
	PassEnv []string

	URL     string
	Headers map[string]string
	// TokenVar and SecretVar name variables that hold a bearer token, and ClientID's secret.
	TokenVar, ClientID, SecretVar string

	// Timeout is how long it may take to start and list its tools.
	Timeout time.Duration
}

const serverSchema = `[command?: String, args?: [String], dir?: String, env?: Map (String | Int | Float | Bool), pass-env?: [String],
	url?: String, headers?: Map String, token?: String, client-id?: String, client-secret?: String, timeout?: Float]`

func (d *document) servers() (servers []Server) {
	for name, v := range d.table("mcp").All() {
		entry := &document{top: v.(*value.Map)}
		text := func(key string) string { return string(value.Field[value.String](entry.top, key)) }
		s := Server{
			Name:      name,
			Dir:       text("dir"),
			PassEnv:   entry.strings("pass-env"),
			URL:       text("url"),
			Headers:   map[string]string{},
			TokenVar:  text("token"),
			ClientID:  text("client-id"),
			SecretVar: text("client-secret"),
			Timeout:   time.Duration(min(float64(value.Field[value.Float](entry.top, "timeout")), 3600) * float64(time.Second)),
		}
		if text("command") != "" {
			s.Command = append([]string{text("command")}, entry.strings("args")...)
		}
		for name, v := range entry.table("env").All() {
			s.Env = append(s.Env, name+"="+value.Text(v))
		}
		for name, v := range entry.table("headers").All() {
			s.Headers[name] = value.Text(v)
		}
		if problem := s.Problem(); problem != "" {
			d.mistake([]string{"mcp", name}, "%s", problem)
		}
		servers = append(servers, s)
	}
	return servers
}

// Problem says why the server cannot be used, or is "".
func (s Server) Problem() string {
	address, err := url.Parse(s.URL)
	isVariable := func(name string) bool { return name == "" || value.IsName(name) && name == strings.ToUpper(name) }
	switch {
	case !value.IsName(s.Name) || strings.Contains(s.Name, "__"):
		return "a server's name becomes part of its functions' names, so it takes only letters, digits, `-` and single `_`"
	case (s.Command == nil) == (s.URL == ""):
		return "a server needs either `command` or `url`"
	case s.Timeout < 0:
		return "`timeout` is in seconds, and cannot be negative"
	case !isVariable(s.TokenVar) || !isVariable(s.SecretVar):
		return "`token` and `client-secret` take the name of an environment variable, not the secret itself"
	case s.URL == "":
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return "`url` must start with https:// or http://"
	case address.Scheme == "http" && s.TokenVar != "" && address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback():
		return "a token is not sent over plain http to another machine; use https"
	}
	return ""
}

func (d *document) skillSecrets() map[string][]string {
	secrets := map[string][]string{}
	for name, v := range d.table("skills").All() {
		secrets[name] = (&document{top: v.(*value.Map)}).strings("secrets")
	}
	return secrets
}
