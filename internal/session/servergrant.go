package session

import (
	"context"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/policy"
)

// confineServer opens a sandbox for one MCP server alone, under the grant that the user has given it.
// Nobody is asked anything there, and none of the flags that widen the agent's grant apply.
func (s *Setup) confineServer(session authorityRequest, server config.Server, argv []string) (mcp.Sandbox, error) {
	isFile := func(arg string) bool {
		info, err := os.Stat(arg)
		return filepath.IsAbs(arg) && err == nil && info.Mode().IsRegular()
	}
	granted := &policy.Server{Name: server.Name, Grant: *server.Grant}
	for _, arg := range argv {
		if isFile(arg) {
			granted.Files = append(granted.Files, arg)
		}
	}

	authority, err := s.openAuthority(context.Background(), authorityRequest{
		flags: policy.Flags{
			Sandbox: s.Authority.Sandbox,
			Offline: s.Authority.Offline || s.Model.Offline,
			PassEnv: server.PassEnv,
		},
		server:   granted,
		settings: session.settings,
		dir:      session.dir,
		taskCopy: session.taskCopy,
		report:   session.report,
	})
	if err != nil {
		return mcp.Sandbox{}, err
	}
	w := authority.World
	return mcp.Sandbox{World: w, Env: authority.Env, Dir: authority.BuildCache(), Close: authority.Close}, nil
}
