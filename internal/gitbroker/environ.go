package gitbroker

import (
	"context"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Environ returns the environment in which git uses the broker, if a world lets it reach one.
// A variable that the agent has set itself stays as it is. HasImage says that git is not the user's own.
func (b *Broker) Environ(w *guard.World, env []string, hasImage bool) []string {
	stack := w.Stack()
	mayUseHelpers := b.program != "" && stack.Verdict(grant.Exec, b.program) == grant.Allow &&
		stack.Verdict(grant.Read, b.options.Cache) == grant.Allow
	if !mayUseHelpers || (!w.HasProxy() && !w.HasDoor()) {
		return env
	}
	b.atStart() // no program has run yet
	dir := b.helpers()
	if dir == "" {
		return env
	}

	added := helper.ConfigEnv(env, b.signingSettings(dir, w.Frame.GitDirs)...)
	setUnlessChanged := func(name, value string) {
		if grant.Getenv(env, name) == grant.Getenv(b.options.User.Env, name) || grant.Getenv(env, name) == "" {
			added = append(added, name+"="+value)
		}
	}
	if w.HasProxy() {
		setUnlessChanged("GIT_SSH_COMMAND", dir.SSHCommand())
		setUnlessChanged("GIT_SSH_VARIANT", "ssh")
	} else {
		setUnlessChanged(helper.ProxyVariable, "http://"+proxy.Door) // for signing
	}
	if w.HasProxy() && !hasImage {
		setUnlessChanged("GIT_EXEC_PATH", dir.ExecPath())
	}

	isReplaced := func(pair string) bool {
		name := pair[:strings.IndexByte(pair, '=')+1]
		return strings.HasPrefix(name, "GIT_") &&
			slices.ContainsFunc(added, func(other string) bool { return strings.HasPrefix(other, name) })
	}
	return append(slices.DeleteFunc(slices.Clone(env), isReplaced), added...)
}

// signingSettings have git sign in the project's repository as it does for the user. It signs in no other, such as
// those that tests make.
func (b *Broker) signingSettings(dir helper.Dir, gitDirs []string) (settings [][2]string) {
	files := []string{dir.Signers()}
	for _, kind := range b.alwaysSigned() {
		files = append(files, dir.AlwaysSign(kind))
	}
	for _, gitDir := range gitDirs {
		pattern := gitfile.EscapeGlob(gitDir)
		for _, file := range files {
			// The second is for submodules and other work trees.
			settings = append(settings, [2]string{"includeIf.gitdir:" + pattern + ".path", file})
			settings = append(settings, [2]string{"includeIf.gitdir:" + pattern + "/.path", file})
		}
	}
	return settings
}

// findAlwaysSigned runs git only if some file speaks of signing.
func (b *Broker) findAlwaysSigned() (kinds []string) {
	entries := b.atStart().Settings
	for _, file := range b.options.ConfigFiles {
		included, _ := gitfile.ReadConfigWithIncludes(file, b.options.User.Home)
		entries = slices.Concat(entries, included)
	}
	inFiles := slices.ContainsFunc(entries, func(entry gitfile.Entry) bool { return entry.Name == "gpgsign" })
	inEnv := slices.ContainsFunc(b.options.User.Env, func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_CONFIG_") && strings.Contains(strings.ToLower(pair), "gpgsign")
	})
	if !inFiles && !inEnv {
		return nil
	}
	user, err := b.account()
	if err != nil {
		b.options.Notice("commits will not be signed: " + err.Error())
		return nil
	}
	return slices.DeleteFunc([]string{"commit", "tag"}, func(kind string) bool {
		return !gitfile.IsTrue(user.Settings()[kind+".gpgsign"])
	})
}

func (b *Broker) installHelpers() helper.Dir {
	user := b.options.User
	git, err := user.Find("git")
	if err != nil {
		return ""
	}
	_, noLFS := user.Find("git-lfs")
	installation := helper.Installation{Git: grant.RealPath(git), HasLFS: noLFS == nil}
	installation.ExecPath = func() (string, error) {
		cmd, err := user.Command(context.Background(), "git", "--exec-path")
		if err != nil {
			return "", err
		}
		path, err := account.Output(cmd)
		return strings.TrimSpace(path), err
	}
	dir, err := installation.In(b.options.Cache)
	if err != nil {
		b.options.Notice("git can neither use your credentials nor sign: " + err.Error())
	}
	return dir
}
