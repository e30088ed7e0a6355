package exarch

import (
	"context"
	"net/url"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/mcp"
)

// Servers is the MCP servers in the user's config. None starts until it is needed. It is safe for concurrent use.
type Servers struct {
	setup      *Setup
	inner      *mcp.Servers
	configured []config.Server
}

// A ListedServer is one of the user's MCP servers.
type ListedServer struct {
	Name string
	// Address is the server's command line, or its URL without any password.
	Address string
}

// A ServerTool is a tool of an MCP server, as the ral function that calls it.
type ServerTool struct {
	Name string
	Type string
}

// Servers returns the user's MCP servers, which the caller must close. It needs no trust.
func (s *Setup) Servers(ctx context.Context) (*Servers, error) {
	inner, configured, err := s.inner.UserServers(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}
	return &Servers{setup: s, inner: inner, configured: configured}, nil
}

// List returns the servers in the config's order.
func (s *Servers) List() (list []ListedServer) {
	for _, server := range s.configured {
		address := strings.Join(server.Command, " ")
		if parsed, err := url.Parse(server.URL); err == nil && address == "" {
			address = parsed.Redacted()
		}
		list = append(list, ListedServer{Name: server.Name, Address: s.setup.Redact(address)})
	}
	return list
}

// CheckName returns an error that lists the servers, unless one has this name.
func (s *Servers) CheckName(name string) error {
	_, err := s.inner.Find(name)
	return s.setup.redacted(err)
}

// Tools connects to a server, and lists its tools.
func (s *Servers) Tools(ctx context.Context, name string) ([]ServerTool, error) {
	server, err := s.inner.Find(name)
	if err != nil {
		return nil, s.setup.redacted(err)
	}
	toolbox := mcp.Toolbox{Prefix: "mcp__" + name}
	functions, err := toolbox.Functions(ctx, server)
	var tools []ServerTool
	for _, function := range functions {
		tools = append(tools, ServerTool{Name: function.Name, Type: s.setup.Redact(function.Type)})
	}
	return tools, s.setup.redacted(err)
}

// Login signs in to a server, and stores its token. It calls show with the address for the user's browser.
// signedIn is false if the server asked for no sign-in.
func (s *Servers) Login(ctx context.Context, name string, show func(address string)) (signedIn bool, err error) {
	signedIn, err = s.inner.Login(ctx, name, show)
	return signedIn, s.setup.redacted(err)
}

// Close ends the servers that were started.
func (s *Servers) Close() error { return s.setup.redacted(s.inner.Close()) }
