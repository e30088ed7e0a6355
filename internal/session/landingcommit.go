package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker/sign"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/worktree"
)

// This file makes a landing's commit. Git runs only in the sandbox, and its hooks only in the merged copy.

// prepareCommit finds what would stand in a commit's way before any test is run. It returns nil if none is to be made.
func (l *lander) prepareCommit(ctx context.Context, changes []landing.Change) (*worktree.Commit, error) {
	if (!l.options.Commit && l.options.Branch == "") || len(changes) == 0 {
		return nil, nil
	}
	commit, err := l.newCommit(ctx, changes)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return nil, fmt.Errorf("the task builds on changes of yours that are not committed; "+
			"commit those first, or land it with no commit:\n%s", listPaths(conflict.Files))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot commit, so nothing has landed: %w", err)
	}
	if commit.IsEmpty() {
		return nil, nil
	}
	return commit, nil
}

func (l *lander) newCommit(ctx context.Context, changes []landing.Change) (*worktree.Commit, error) {
	project := l.folder.Project
	if !state.Exists(filepath.Join(project, ".git")) {
		return nil, errors.New("the project is no git repository")
	}
	for _, c := range changes {
		for dir := path.Dir(c.Path); dir != "."; dir = path.Dir(dir) {
			if state.Exists(l.inProject(dir + "/.git")) {
				return nil, fmt.Errorf("%q is in a repository of its own", c.Path)
			}
		}
	}
	git := worktree.Git{World: l.Authority.World, Env: l.Authority.Env}
	listed, err := git.Config(ctx, project)
	if err != nil {
		return nil, err
	}
	signer := l.signer(listed)
	l.identity = identityOf(signer.Settings, listed)
	git.Env = slices.Concat(l.identity, git.Env)

	commit, err := git.NewCommit(ctx, project, l.options.Branch)
	if err != nil {
		return nil, err
	}
	commit.Message = cmp.Or(l.options.Message, messageFor(l.status.Task))
	if signer.IsWanted() {
		commit.Sign = func(text string) (string, error) { return signer.Sign(ctx, text) }
	}
	before := versionsOf(changes, func(c landing.Change) landing.File { return c.Before })
	return commit, commit.Change(ctx, before, versionsOf(changes, afterOf))
}

func afterOf(c landing.Change) landing.File { return c.After }

func versionsOf(changes []landing.Change, side func(landing.Change) landing.File) (files worktree.Files) {
	for _, c := range changes {
		files.Paths = append(files.Paths, c.Path)
	}
	files.Write = func(root *os.Root) (err error) {
		for _, c := range changes {
			err = errors.Join(err, side(c).Edit(c.Path).Apply(root))
		}
		return err
	}
	return files
}

// signer has git's settings as they are outside the sandbox, which signs in its own way and may hide the user's file.
func (l *lander) signer(listed []worktree.Setting) sign.Signer {
	own := []string{filepath.Join(l.Place.ConfigHome, "git", "config"), filepath.Join(l.Place.Home, ".gitconfig")}
	if chosen := l.setup.Env.Get("GIT_CONFIG_GLOBAL"); chosen != "" {
		own = []string{chosen}
	}
	settings := map[string]string{}
	for _, file := range own {
		for _, entry := range gitfile.ReadConfig(file) {
			settings[strings.ReplaceAll(entry.Section+"."+entry.Subsection+"."+entry.Name, "..", ".")] = entry.Value
		}
	}
	for _, setting := range listed {
		isOverridden := setting.Scope == "system" && settings[setting.Key] != ""
		isSandboxes := setting.Scope == "command" && strings.Contains(setting.Key, "gpg")
		if !isOverridden && !isSandboxes {
			settings[setting.Key] = setting.Value
		}
	}

	files := append(own, "/etc/gitconfig")
	for _, dir := range l.Authority.World.Frame.GitDirs {
		files = append(files, filepath.Join(dir, "config"), filepath.Join(dir, "config.worktree"))
	}
	stack := l.Authority.World.Stack()
	return sign.Signer{
		Settings:    settings,
		ConfigFiles: files,
		Env:         l.options.Env,
		Home:        l.Place.Home,
		Project:     l.folder.Project,
		Scratch:     landing.AttemptDir(l.Place.Dirs, l.folder.Project),
		Writable:    func(path string) bool { return stack.Verdict(grant.Write, path) != grant.Deny },
	}
}

// identityOf returns the variables that give git the user's name and address, where it cannot read them itself.
func identityOf(settings map[string]string, listed []worktree.Setting) (env []string) {
	for _, part := range []string{"name", "email"} {
		key := "user." + part
		isListed := slices.ContainsFunc(listed, func(s worktree.Setting) bool { return s.Key == key })
		if value := settings[key]; value != "" && !isListed {
			suffix := strings.ToUpper(part) + "=" + value
			env = append(env, "GIT_AUTHOR_"+suffix, "GIT_COMMITTER_"+suffix)
		}
	}
	return env
}

// messageFor makes a commit's message of what a task was asked.
func messageFor(task string) string {
	const longestSubject = 72
	subject, rest, _ := strings.Cut(task, "\n")
	if short := fmt.Sprintf("%.*s", longestSubject, subject); short != subject {
		if end := strings.LastIndexByte(short, ' '); end > 0 {
			short = short[:end]
		}
		return short + "\n\n" + task
	}
	return subject + "\n\n" + rest
}

// commit runs the hooks and stores the commit, which may be nil. No ref has it yet.
func (a *attempt) commit(ctx context.Context, commit *worktree.Commit) (*gitundo.Advance, error) {
	if commit == nil {
		return nil, nil
	}
	a.options.Progress("committing in a copy, where git's hooks run")
	rewrites, err := a.runHooks(ctx, commit)
	if err == nil && len(rewrites) > 0 {
		err = a.takeRewrites(ctx, commit, rewrites)
	}
	if err == nil {
		err = commit.Store(ctx)
	}
	if hook, ok := errors.AsType[*worktree.HookError](err); ok {
		return nil, a.refuse(event.LandFailed, nil, hook.Error())
	}
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return nil, fmt.Errorf("what you have staged does not merge with the task's commit; "+
			"commit or unstage it first:\n%s", listPaths(conflict.Files))
	}
	return &commit.Advance, err
}

func (a *attempt) runHooks(ctx context.Context, commit *worktree.Commit) ([]worktree.Rewrite, error) {
	request := ready.StageRequest{World: a.Authority.World, Env: slices.Concat(a.identity, a.Authority.Env)}
	request.Edits = func() ([]ready.Edit, error) {
		var edits []ready.Edit
		for _, c := range a.plan.Changes {
			edits = append(edits, c.After.Edit(c.Path))
		}
		return append(edits, a.ignored.installed(a.work)...), nil
	}
	stage, err := a.stager.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	defer stage.Close()
	return commit.RunHooks(ctx, worktree.Git{World: stage.World, Env: stage.Env}, stage.Root)
}

// takeRewrites lets a hook, such as a formatter, change the files that hold nothing but the commit's own work.
// In any other it may have staged what the user has not committed.
func (a *attempt) takeRewrites(ctx context.Context, commit *worktree.Commit, rewrites []worktree.Rewrite) error {
	var rewritten []landing.Change
	for _, rewrite := range rewrites {
		i := slices.IndexFunc(a.plan.Changes, func(c landing.Change) bool { return c.Path == rewrite.Path })
		if i < 0 || !a.plan.Changes[i].After.Holds([]byte(rewrite.Before)) {
			why := fmt.Sprintf("it stages %q, which has more than the task's work", rewrite.Path)
			return &worktree.HookError{Output: why}
		}
		change := &a.plan.Changes[i]
		change.After = change.After.Holding([]byte(rewrite.After))
		rewritten = append(rewritten, *change)
	}
	if err := commit.Replace(ctx, versionsOf(rewritten, afterOf)); err != nil {
		return err
	}
	a.verdict = nil
	return a.check(ctx)
}
