package account

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
)

// SSH returns a command that has the user's ssh run a command line on a remote's host.
// Protocol is the version of git's that is wanted, or "".
func (a *Account) SSH(ctx context.Context, remote address.Address, line, protocol string) (*exec.Cmd, error) {
	args := []string{"-o", "BatchMode=yes", "-o", "SendEnv=GIT_PROTOCOL"}
	if remote.Port != "" {
		args = append(args, "-p", remote.Port)
	}
	cmd, err := a.ssh(ctx, append(args, strings.TrimPrefix(remote.User+"@"+remote.Host, "@"), line)...)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+protocol)
	return cmd, nil
}

// HostName returns the name that the user's ssh configuration gives to a host, which may be an alias.
func (a *Account) HostName(ctx context.Context, host string) string {
	cmd, err := a.ssh(ctx, "-G", host)
	if err != nil {
		return host
	}
	settings, _ := Output(cmd)
	_, name, _ := strings.Cut("\n"+settings, "\nhostname ")
	name, _, _ = strings.Cut(name, "\n")
	return cmp.Or(name, host)
}

func (a *Account) ssh(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if config := filepath.Join(a.Home, ".ssh", "config"); a.isPlanted(config) {
		return nil, fmt.Errorf("the agent may write %s, so ssh is not run outside the sandbox", config)
	}
	line := cmp.Or(grant.Getenv(a.Env, "GIT_SSH_COMMAND"), a.Settings()["core.sshcommand"])
	if program := grant.Getenv(a.Env, "GIT_SSH"); line == "" && program != "" {
		line = helper.Quote(program)
	}
	if line == "" {
		return a.Command(ctx, "ssh", args...)
	}
	return a.shell(ctx, line, args...)
}
