package account

import (
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/sign"
)

// Committer returns who the user is to git, as "Name <address>".
func (a *Account) Committer(ctx context.Context) (string, error) {
	cmd, err := a.git(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "", err
	}
	line, err := Output(cmd)
	if err != nil {
		return "", errors.New("git does not know who the user is; they must set user.name and user.email")
	}
	identity, _, _ := strings.Cut(line, ">")
	return identity + ">", nil
}

// Signer returns what signs as the user. Scratch is a directory that no agent can write.
func (a *Account) Signer(ctx context.Context, project, scratch string) (sign.Signer, error) {
	settings := a.Settings()
	line := settings["gpg.ssh.defaultkeycommand"]
	if settings["user.signingkey"] == "" && settings["gpg.format"] == "ssh" && line != "" {
		cmd, err := a.shell(ctx, line)
		if err != nil {
			return sign.Signer{}, err
		}
		keys, err := Output(cmd)
		if err != nil {
			return sign.Signer{}, err
		}
		first, _, _ := strings.Cut(keys, "\n")
		settings["user.signingkey"] = "key::" + strings.TrimPrefix(first, "key::")
	}
	return sign.Signer{
		Settings:  settings,
		IsTrusted: true,
		Env:       a.Env,
		Home:      a.Home,
		Project:   project,
		Scratch:   scratch,
		Writable:  a.MayBePlanted,
		Prepare:   a.Detach,
	}, nil
}
