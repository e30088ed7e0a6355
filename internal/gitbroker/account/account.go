// Package account acts as the user, outside the sandbox: it has their git settings, and uses their ssh and their
// credential helper.
//
// A program is taken only from the user's own settings, never from a repository's, and never from where an agent
// could have written it. It runs in the root directory, with no terminal to ask on.
package account

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/outside"
	"github.com/exarch-go/exarch/internal/proctree"
)

// A User is whose programs are run.
type User struct {
	// Env is their whole environment.
	Env  []string
	Home string
	// MayBePlanted reports whether an agent could have written a real path.
	MayBePlanted func(path string) bool
	// Hide keeps a credential out of all that is shown or recorded.
	Hide func(name, value string)
}

// Find returns the path of one of the user's programs.
func (u User) Find(name string) (string, error) {
	found := outside.Find(name, grant.Getenv(u.Env, "PATH"), u.MayBePlanted)
	if found == "" {
		return "", fmt.Errorf("there is no %s on the PATH, outside what the agent may write; install it", name)
	}
	return found, nil
}

// Command returns a command that runs one of the user's programs.
func (u User) Command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, err := u.Find(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	u.Detach(cmd)
	return cmd, nil
}

// Detach keeps a command from the project, and from the terminal.
func (u User) Detach(cmd *exec.Cmd) {
	const ownSession = true
	cmd.SysProcAttr = proctree.Attributes(ownSession)
	// A shared ssh connection, or a credential cache, stays behind with the command's outputs open.
	cmd.WaitDelay = time.Second
	cmd.Dir = string(filepath.Separator)
	cmd.Env = append(u.environ(), "GIT_TERMINAL_PROMPT=0", "GPG_TTY="+os.DevNull, "GH_PROMPT_DISABLED=1")
}

// ofRepository are the variables that would take git to a repository.
var ofRepository = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_CONFIG"}

// environ leaves out the places in which a program would look for code, if an agent may have written there.
func (u User) environ() (env []string) {
	for _, pair := range u.Env {
		name, value, _ := strings.Cut(pair, "=")
		loadsCode := slices.Contains([]string{"LD_PRELOAD", "BASH_ENV", "ENV", "RUBYLIB", "PERL5LIB"}, name)
		switch {
		case slices.Contains(ofRepository, name):
		case name == "NODE_OPTIONS" && u.namesPlanted(value):
		case strings.HasSuffix(name, "PATH") || loadsCode:
			places := slices.DeleteFunc(filepath.SplitList(value), u.isPlanted)
			env = append(env, name+"="+strings.Join(places, string(filepath.ListSeparator)))
		default:
			env = append(env, pair)
		}
	}
	return env
}

func (u User) isPlanted(path string) bool {
	return filepath.IsAbs(path) && u.MayBePlanted(grant.RealPath(path))
}

// namesPlanted reports whether a command line names a file that an agent may have written.
func (u User) namesPlanted(line string) bool {
	line = strings.NewReplacer("$HOME", u.Home, "${HOME}", u.Home, "~/", u.Home+"/").Replace(line)
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n'\"!=;|&<>()", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, "/dev/") && u.isPlanted(word)
	})
}

// Output runs a command, and returns what it printed. An error has what it complained of.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w: %.2000s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}

// An Account is a user with their git settings, as those hold in one project.
type Account struct {
	User
	settings []gitfile.Entry
}

// ownData are the settings that are taken from the repository too. They say who the user is, and run nothing.
var ownData = []string{
	"user.name", "user.email", "committer.name", "committer.email", "user.signingkey", "gpg.format",
	"commit.gpgsign", "tag.gpgsign", "credential.username", "credential.usehttppath", "http.extraheader",
}

// Open reads the user's settings.
func (u User) Open(project address.Project) (*Account, error) {
	// A FIFO in the place of one of the repository's files would hold git up for ever.
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// Git is told of the repository, since the user's files may include others for it alone. Listing runs nothing.
	cmd, err := u.Command(ctx, "git", "--git-dir", project.Dirs.Git,
		"config", "--list", "--null", "--show-scope", "--show-origin")
	if err != nil {
		return nil, err
	}
	listed, err := Output(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot read the user's git settings: %w", err)
	}

	a := &Account{User: u}
	var fromEnv []gitfile.Entry
	for fields := strings.Split(listed, "\x00"); len(fields) >= 3; fields = fields[3:] {
		scope, file := fields[0], strings.TrimPrefix(fields[1], "file:")
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		entry := gitfile.EntryOf(key, value)
		switch {
		case scope == "local" || scope == "worktree" || strings.HasPrefix(entry.Section, "include"):
		case scope == "command":
			fromEnv = append(fromEnv, entry)
		case !u.isPlanted(file):
			a.settings = append(a.settings, entry)
		}
	}
	for _, entry := range project.Settings {
		if slices.Contains(ownData, entry.Key()) {
			a.settings = append(a.settings, entry)
		}
	}
	a.settings = append(a.settings, fromEnv...)
	return a, nil
}

// Settings returns the last value of each setting, by its full key.
func (a *Account) Settings() map[string]string {
	settings := map[string]string{}
	for _, entry := range a.settings {
		settings[entry.FullKey()] = entry.Value
	}
	return settings
}

// git returns a git command that is in no repository, and has the account's settings and no others.
func (a *Account) git(ctx context.Context, args ...string) (*exec.Cmd, error) {
	cmd, err := a.Command(ctx, "git", args...)
	if err != nil {
		return nil, err
	}
	var settings [][2]string
	for _, entry := range a.settings {
		settings = append(settings, [2]string{entry.FullKey(), entry.Value})
	}
	cmd.Env = append(cmd.Env, helper.ConfigEnv(nil, settings...)...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	cmd.Env = append(cmd.Env, "GIT_CONFIG_PARAMETERS=")
	return cmd, nil
}

// shell returns a command that runs a command line of the user's, with some more arguments.
func (a *Account) shell(ctx context.Context, line string, args ...string) (*exec.Cmd, error) {
	if a.namesPlanted(line) {
		return nil, fmt.Errorf("%q names a file that the agent may write, so it is not run outside the sandbox", line)
	}
	return a.Command(ctx, "sh", append([]string{"-c", line + ` "$@"`, "sh"}, args...)...)
}

// Rewrite returns what url.insteadOf, and then url.pushInsteadOf, make of an address.
// More are further settings to follow.
func (a *Account) Rewrite(url string, more ...gitfile.Entry) (forFetch, forPush string) {
	settings := slices.Concat(a.settings, more)
	rewrite := func(key, otherwise string) string {
		longest := -1
		for _, entry := range settings {
			if entry.Key() == key && strings.HasPrefix(url, entry.Value) && len(entry.Value) > longest {
				longest = len(entry.Value)
				otherwise = entry.Subsection + url[longest:]
			}
		}
		return otherwise
	}
	forFetch = rewrite("url.insteadof", url)
	return forFetch, rewrite("url.pushinsteadof", forFetch)
}
