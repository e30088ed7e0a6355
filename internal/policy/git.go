package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker"
	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Remotes says which git remotes the user's credentials serve without a question.
type Remotes struct {
	// Project is the work tree that the user has trusted, if the agent works in another.
	Project string
	gitbroker.Trust
}

// AddedRemotes says which addresses in git's configuration are the work of agents.
func AddedRemotes(stateDir string) protect.AddedRemotes {
	return protect.AddedRemotes(filepath.Join(stateDir, "protected", "remotes"))
}

// Git returns what reaches remotes, and signs, as the user.
func (a *Authority) Git() *gitbroker.Broker { return a.git }

func (a *Authority) gitHelpers() string { return filepath.Join(ownDir(a.frame, "xdg-cache"), "git") }

func (a *Authority) newBroker(stateDir string) *gitbroker.Broker {
	user := account.User{Env: a.usersEnv(), Home: a.frame.Home, Hide: a.hide}
	user.MayBePlanted = func(path string) bool {
		inOriginal := a.options.Copy.Original != "" && grant.Within(path, a.options.Copy.Original)
		// An agent that can write anywhere has nothing to gain.
		return a.stack.Restricts(grant.Write) && (inOriginal || a.stack.Verdict(grant.Write, path) != grant.Deny)
	}
	return gitbroker.New(gitbroker.Options{
		User:        user,
		Project:     cmp.Or(a.options.Remotes.Project, a.Project),
		ConfigFiles: append(a.toolchains.GitConfigs(), "/etc/gitconfig"),
		Trust:       a.options.Remotes.Trust,
		Added:       AddedRemotes(ownDir(a.frame, "xdg-state")),
		Cache:       a.gitHelpers(),
		Scratch:     stateDir,
		Settled:     func() { <-a.recovered },
		Notice:      a.notify,
	})
}

// usersEnv is the environment that exarch was started with, credentials and all.
func (a *Authority) usersEnv() (env []string) {
	if a.options.Getenv == nil {
		return a.options.Env
	}
	for _, pair := range slices.Concat(a.options.Env, a.options.Withheld) {
		name, _, _ := strings.Cut(pair, "=")
		if value := a.options.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (a *Authority) hide(name, value string) {
	if a.options.Hide != nil {
		a.options.Hide(name, value)
	}
}

// addGitHelpers gives a spec, which has lists of files and programs, what git needs to reach the broker.
func (a *Authority) addGitHelpers(spec *grant.Spec) {
	program := helper.Program()
	if program == "" {
		return
	}
	os.MkdirAll(a.gitHelpers(), 0o700) // a sandbox can be given only what exists
	spec.FS.Read = append(spec.FS.Read, absolute(a.gitHelpers())...)
	spec.Exec.Allow = append(spec.Exec.Allow, grant.Target{Place: absolute(program)[0]})
}

// hideGitTokens is for the tokens in the repository's own configuration, which git must be able to read.
func (a *Authority) hideGitTokens() {
	found := false
	for _, entry := range address.ReadProject(a.Project, a.frame.Home).Settings {
		for _, token := range gitbroker.Tokens(entry) {
			a.hide("git token", token)
			found = true
		}
	}
	if found && a.World.Confined() {
		a.notify("this repository's git config holds a token. It is redacted, but programs can read that file; " +
			"to keep it from them, move it to a credential helper or to your global git config")
	}
}

// environ adapts a confined program's environment to the world that it runs in.
func (a *Authority) environ(w *guard.World, env []string) []string {
	env = a.toolchains.Environ(w, env)
	env = a.toolchains.WithGitDenials(w, env, a.opener.set, a.excludedInOriginal)
	return a.git.Environ(w, env, a.options.Settings.Image != "")
}

// HasRun reports whether an agent's program has ever run in a project.
func HasRun(stateDir, project string) bool { return state.Exists(protectedDir(stateDir, project)) }
