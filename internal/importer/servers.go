package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/ral/value"
)

// A server is an MCP server on its way from another agent's form to exarch's.
type server struct {
	config.Server
	env     map[string]string
	timeout float64
	isOff   bool
	notes   []string
}

// A serverReader reads one agent's form of a server. It returns nil after noting an omission.
type serverReader func(from source, what string, raw json.RawMessage) *server

func (s *survey) addServers(from source, servers object, read serverReader) {
	for _, name := range sortedKeys(servers) {
		what := "the MCP server " + name
		found := read(from, what, servers[name])
		if found == nil {
			continue
		}
		found.Name = serverName(name)
		if !from.isRepository {
			s.OwnServers = append(s.OwnServers, found.Name)
		}
		isSame := func(other config.Server) bool { return other.Name == found.Name }
		if problem := found.Problem(); problem != "" {
			s.omit(from, what, problem)
		} else if found.isOff || (from.project != "" && slices.Contains(s.declined, name)) {
			s.omit(from, what, "it is turned off there")
		} else if slices.ContainsFunc(s.Config.MCP, isSame) {
			s.Present++
		} else if err := s.addServer(from, found); err != nil {
			s.omit(from, what, err.Error())
		}
	}
}

func (s *survey) addServer(from source, found *server) error {
	secrets := found.secrets()
	var entry record
	if found.URL != "" {
		entry.addText("url", found.URL)
		entry.addText("token", found.TokenVar)
		entry.addTable("headers", found.Headers)
		entry.addTable("header-env", found.HeaderVars)
		entry.addText("client-id", found.ClientID)
	} else if err := s.writeCommand(from, found, &entry); err != nil {
		return err
	}
	entry.addSeconds("timeout", found.timeout)
	if s.isClaimed(from, "server "+found.Name) {
		return fmt.Errorf("one of that name is taken from %s", s.claimed["server "+found.Name])
	}

	given := slices.Concat(found.PassEnv, []string{found.TokenVar})
	for _, header := range sortedKeys(found.HeaderVars) {
		given = append(given, found.HeaderVars[header])
	}
	given = slices.DeleteFunc(given, func(name string) bool { return name == "" })
	if len(given) > 0 {
		found.notes = append(found.notes, "it is given your "+strings.Join(given, ", "))
	} else if found.URL != "" && len(secrets) == 0 {
		found.notes = append(found.notes, "if it needs a sign-in, run 'exarch mcp login "+found.Name+"'")
	}
	s.offer(from, Item{
		Title:     "the MCP server " + found.Name,
		Notes:     found.notes,
		Additions: []config.Addition{{Under: "mcp", Key: found.Name, Source: entry.String()}},
	}, secrets...)
	return nil
}

var notInNames = lazy.Regexp(`[^A-Za-z0-9-]+`)

// serverName makes a name one that can be part of a function's.
func serverName(name string) string {
	name = strings.Trim(notInNames().ReplaceAllString(name, "_"), "_-")
	if !value.IsName(name) {
		return strings.TrimSuffix("server-"+name, "-")
	}
	return name
}

// secrets returns the keys that are written into a server's definition.
func (found *server) secrets() (secrets []string) {
	note := func(name, text string) {
		if secret.IsCredential(name, text) {
			secrets = append(secrets, text)
		}
	}
	for name, text := range found.env {
		if !variable().MatchString(text) {
			note(name, text)
		}
	}
	for name, text := range found.Headers {
		note(name, text)
	}
	if address, err := url.Parse(found.URL); err == nil {
		for pair := range strings.SplitSeq(address.RawQuery, "&") {
			name, text, _ := strings.Cut(pair, "=")
			note(name, text)
		}
	}
	flag := ""
	for _, arg := range found.Command {
		if name, text, isPair := strings.Cut(arg, "="); isPair && !variable().MatchString(arg) {
			note(name, text)
		} else if header, text, isHeader := strings.Cut(arg, ": "); isHeader && !variable().MatchString(arg) {
			note(header, text)
		} else if !variable().MatchString(arg) && !strings.HasPrefix(arg, "-") {
			note(flag, arg)
		}
		flag = ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
		}
	}
	return secrets
}

func (s *survey) claudeServer(from source, what string, raw json.RawMessage) *server {
	var written struct {
		Type, Command, URL, Cwd, HeadersHelper string
		Args                                   []scalar
		Env, Headers                           map[string]scalar
		OAuth                                  struct{ ClientID string }
		Disabled                               bool
	}
	if !s.decode(from, what, raw, &written) {
		return nil
	}
	found := &server{isOff: written.Disabled}
	found.ClientID = written.OAuth.ClientID
	var err error
	switch {
	case written.Type == "ws" || written.Type == "sdk":
		err = errors.New("exarch does not speak the transport " + written.Type)
	case written.HeadersHelper != "":
		err = errors.New("exarch runs no helper for headers; put its token in a variable, and name that as `token`")
	case written.URL != "":
		err = s.takeAddress(found, written.URL, written.Headers)
	default:
		s.takeCommand(from, found, written.Command, written.Args, written.Env)
		found.Dir = s.fillPlaces(from, written.Cwd)
	}
	if err != nil {
		s.omit(from, what, err.Error())
		return nil
	}
	return found
}

func (s *survey) codexServer(from source, what string, raw json.RawMessage) *server {
	var written struct {
		Command, URL, Cwd string
		Args              []scalar
		Env               map[string]scalar
		Enabled           *bool
		PassEnv           []string          `json:"env_vars"`
		TokenVar          string            `json:"bearer_token_env_var"`
		Headers           map[string]scalar `json:"http_headers"`
		HeaderVars        map[string]string `json:"env_http_headers"`
		Seconds           seconds           `json:"startup_timeout_sec"`
		Milliseconds      seconds           `json:"startup_timeout_ms"`
		Only              []string          `json:"enabled_tools"`
		Never             []string          `json:"disabled_tools"`
	}
	if !s.decode(from, what, raw, &written) {
		return nil
	}
	found := &server{isOff: written.Enabled != nil && !*written.Enabled}
	found.timeout = float64(max(written.Seconds, written.Milliseconds/1000))
	found.PassEnv = written.PassEnv
	found.TokenVar = written.TokenVar
	found.HeaderVars = written.HeaderVars
	found.Dir = written.Cwd
	if written.Only != nil || len(written.Never) > 0 {
		s.omit(from, what, "only some of its tools are turned on, and here it would have all; "+
			"add it by hand, with a --restrict file whose `mcp` denies the others")
		return nil
	}
	if written.URL == "" {
		s.takeCommand(from, found, written.Command, written.Args, written.Env)
	} else if err := s.takeAddress(found, written.URL, written.Headers); err != nil {
		s.omit(from, what, err.Error())
		return nil
	}
	return found
}
