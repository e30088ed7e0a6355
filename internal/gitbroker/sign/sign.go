// Package sign signs a commit as git would, by running the user's signing program and no git.
//
// That program needs the user's keys, so it runs outside the sandbox. It is therefore taken only from configuration
// files that this process has read itself, and never from where an agent could have written it.
package sign

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/outside"
)

// A Signer has what signing depends on.
type Signer struct {
	// Settings are git's, by keys such as "gpg.ssh.program".
	Settings map[string]string
	// ConfigFiles are those that may name the program.
	ConfigFiles []string
	// IsTrusted says that no agent had a hand in Settings, so that the program need not be found in ConfigFiles.
	IsTrusted bool
	// Env is the user's whole environment.
	Env           []string
	Home, Project string
	// Scratch is a directory that no confined agent can write.
	Scratch string
	// Writable reports whether an agent could write a real path.
	Writable func(path string) bool
	// Prepare, which may be nil, adjusts the program's command before it starts.
	Prepare func(*exec.Cmd)
}

// IsWanted reports whether the user has git sign commits.
func (s Signer) IsWanted() bool {
	return gitfile.IsTrue(s.Settings["commit.gpgsign"])
}

// Sign returns the signature of a commit's text or, if Settings name a key, of a tag's.
func (s Signer) Sign(ctx context.Context, text string) (signature string, err error) {
	switch format := cmp.Or(s.Settings["gpg.format"], "openpgp"); format {
	case "openpgp":
		chosen := cmp.Or(s.Settings["gpg.openpgp.program"], s.Settings["gpg.program"])
		signature, err = s.withGPG(ctx, chosen, "gpg", text)
	case "x509":
		signature, err = s.withGPG(ctx, s.Settings["gpg.x509.program"], "gpgsm", text)
	case "ssh":
		signature, err = s.withSSH(ctx, text)
	default:
		err = fmt.Errorf("gpg.format is %q, which is not known", format)
	}
	if err == nil && !strings.Contains(signature, "-----BEGIN ") {
		err = errors.New("the program gave no signature")
	}
	if err != nil {
		return "", fmt.Errorf("cannot sign: %w", err)
	}
	return signature, nil
}

func (s Signer) withGPG(ctx context.Context, chosen, usual, text string) (string, error) {
	_, committer, _ := strings.Cut(text, "\ncommitter ")
	committer, _, _ = strings.Cut(committer, ">")
	key := cmp.Or(s.Settings["user.signingkey"], committer+">")
	return s.run(ctx, chosen, usual, text, "--status-fd=2", "-bsau", key)
}

// withSSH passes files, as git does, since the programs that stand in for ssh-keygen expect that.
func (s Signer) withSSH(ctx context.Context, text string) (string, error) {
	key := s.Settings["user.signingkey"]
	if key == "" {
		return "", errors.New("user.signingKey is not set")
	}
	dir, err := os.MkdirTemp(s.Scratch, "signing-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	args := []string{"-Y", "sign", "-n", "git", "-f", gitfile.Path(key, s.Project, s.Home)}
	if literal, isLiteral := strings.CutPrefix(key, "key::"); isLiteral || strings.HasPrefix(key, "ssh-") {
		args[len(args)-1] = filepath.Join(dir, "key")
		err = os.WriteFile(args[len(args)-1], []byte(literal), 0o600)
	}
	commit := filepath.Join(dir, "commit")
	if err := errors.Join(err, os.WriteFile(commit, []byte(text), 0o600)); err != nil {
		return "", err
	}
	if _, err := s.run(ctx, s.Settings["gpg.ssh.program"], "ssh-keygen", "", append(args, commit)...); err != nil {
		return "", err
	}
	signature, err := os.ReadFile(commit + ".sig")
	return string(signature), err
}

func (s Signer) run(ctx context.Context, chosen, usual, input string, args ...string) (string, error) {
	if chosen != "" && !s.IsTrusted && !s.isConfigured(chosen) {
		return "", fmt.Errorf("no configuration file of git's names the program %q", chosen)
	}
	program, err := s.find(cmp.Or(chosen, usual))
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.Home
	cmd.Env = s.Env
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	if s.Prepare != nil {
		s.Prepare(cmd)
	}
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w\n%s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}

func (s Signer) isConfigured(program string) bool {
	names := func(e gitfile.Entry) bool { return e.Key() == "gpg.program" && e.Value == program }
	return slices.ContainsFunc(s.ConfigFiles, func(file string) bool {
		entries, _ := gitfile.ReadConfigWithIncludes(file, s.Home)
		return slices.ContainsFunc(entries, names)
	})
}

// find passes over any program that an agent could have put there.
func (s Signer) find(name string) (string, error) {
	dirs := grant.Getenv(s.Env, "PATH")
	if filepath.Base(name) != name {
		dirs = filepath.Dir(gitfile.Path(name, s.Project, s.Home))
	}
	// An agent that can write anywhere has nothing to gain.
	mayBePlanted := func(path string) bool { return s.Writable(path) && !s.Writable(s.Scratch) }
	if found := outside.Find(filepath.Base(name), dirs, mayBePlanted); found != "" {
		return found, nil
	}
	return "", fmt.Errorf("there is no program %q outside what an agent may write", name)
}
