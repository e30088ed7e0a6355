package policy

import (
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
)

// A Server is one of the user's MCP servers that has a grant of its own. That stands in for the base profile.
type Server struct {
	Name  string
	Grant grant.Spec
	// Files are those that its command line names, without which it could not start.
	Files []string
}

// cache is the server's build cache. It is not the project's, where the agent could change the server's code.
func (s *Server) cache(cacheDir string) string { return filepath.Join(cacheDir, "servers", s.Name) }

// serverLayer returns a server's grant, with what any program needs to start.
func (a *Authority) serverLayer(server *Server) Layer {
	needed := grant.Spec{FS: &grant.FSSpec{
		Read:  absolute(server.Files...),
		Write: []grant.Place{{Anchor: "build-cache", Path: "."}},
	}}
	spec := server.Grant
	if spec.FS == nil {
		// Even so, exarch's own files and those that run later stay out of its reach.
		spec.FS = &grant.FSSpec{Write: absolute("/")}
	}
	spec = spec.Join(needed).Join(grant.Spec{FS: a.toolchainExtension(DefaultProfile).FS})
	return Layer{Name: "the grant of the MCP server " + server.Name, Spec: spec, Base: true}
}
