// Package pullrequest pushes a branch and opens a pull request for it.
//
// Git, and so its hooks, run in the sandbox and reach the remote through the broker. Only the user's gh runs outside,
// where it is in no repository and is told everything by its arguments.
package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker"
	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A Project is the user's work tree, under a grant that allows the push.
type Project struct {
	Dir    string
	World  *guard.World
	Env    []string
	Broker *gitbroker.Broker
}

// A Plan says where a branch goes.
type Plan struct {
	project Project
	account *account.Account
	branch  string
	// The branch is pushed to head, and is proposed to base. They differ for a fork.
	head, base remote
	// baseBranch is empty for the repository's default.
	baseBranch string
}

type remote struct {
	name string
	// The repository is HOST/OWNER/NAME to gh.
	host, owner, repository string
}

func (p Project) git(ctx context.Context, args ...string) (string, error) {
	return worktree.Git{World: p.World, Env: p.Env}.Run(ctx, p.Dir, args...)
}

// ask returns "" if a command fails.
func (p Project) ask(ctx context.Context, args ...string) string {
	answer, err := p.git(ctx, args...)
	if err != nil {
		return ""
	}
	return answer
}

// Plan finds the remotes, and gh. It changes nothing.
func (p Project) Plan(ctx context.Context, branch string) (_ *Plan, err error) {
	plan := &Plan{project: p, branch: branch, baseBranch: p.ask(ctx, "config", baseKey(branch))}
	plan.account, err = p.Broker.Account()
	if err != nil {
		return nil, err
	}
	if _, err := plan.account.Find("gh"); err != nil {
		return nil, fmt.Errorf("a pull request is opened with GitHub's command, and %w", err)
	}

	names := strings.Fields(p.ask(ctx, "remote"))
	if len(names) == 0 {
		return nil, errors.New("the project has no git remote; add one with 'git remote add origin ADDRESS'")
	}
	firstOf := func(wanted ...string) string {
		i := slices.IndexFunc(wanted, func(name string) bool { return slices.Contains(names, name) })
		return wanted[i]
	}
	plan.head, err = plan.find(ctx, firstOf(p.ask(ctx, "config", "remote.pushDefault"), "origin", names[0]), "--push")
	if err != nil {
		return nil, err
	}
	// This is where `gh repo set-default` keeps the user's choice.
	chosen := p.ask(ctx, "config", "--get-regexp", `^remote\..*\.gh-resolved$`, "^base$")
	chosen, _, _ = strings.Cut(strings.TrimPrefix(chosen, "remote."), ".gh-resolved")
	plan.base, err = plan.find(ctx, firstOf(chosen, "upstream", "origin", names[0]))
	return plan, err
}

// baseKey is the setting in which gh, too, looks for the branch that another is to be merged into.
func baseKey(branch string) string { return "branch." + branch + ".gh-merge-base" }

func (p *Plan) find(ctx context.Context, name string, flags ...string) (remote, error) {
	url, err := p.project.git(ctx, slices.Concat([]string{"remote", "get-url"}, flags, []string{"--", name})...)
	if err != nil {
		return remote{}, err
	}
	found, ok := address.Parse(url)
	parts := strings.Split(strings.Trim(strings.TrimSuffix(found.Path, ".git"), "/"), "/")
	if !ok || len(parts) < 2 {
		return remote{}, fmt.Errorf("the remote %s is no repository on a forge, since its address does not end in "+
			"OWNER/NAME; land with --branch, and push that yourself", name)
	}
	// An agent may have added it, to be sent the work and the report.
	if !p.project.Broker.Serves(p.project.World, found) {
		return remote{}, fmt.Errorf("the remote %s, at %s, is not stored with the project's trust; "+
			"if you added it, run 'exarch trust --full'", name, found)
	}
	host := found.URL().Host
	if found.IsSSH() {
		// GitHub has a second name, for ssh on the web's port.
		host = strings.Replace(p.account.HostName(ctx, found.Host), "ssh.github.com", "github.com", 1)
	}
	return remote{name: name, host: host, owner: parts[len(parts)-2], repository: parts[len(parts)-1]}, nil
}

// Start is for before the branch is made from what is checked out. It tries the remote, where the branch must be new.
func (p *Plan) Start(ctx context.Context) error {
	current := p.project.ask(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	taken, err := p.project.git(ctx, "ls-remote", "--", p.head.name, "refs/heads/"+p.branch)
	if err != nil {
		return err
	}
	if taken != "" || current == p.branch {
		return fmt.Errorf("a pull request needs a new branch, and %s exists; choose another with --branch", p.branch)
	}
	p.baseBranch = ""
	if p.project.ask(ctx, "config", "branch."+current+".remote") == p.base.name {
		p.baseBranch = strings.TrimPrefix(p.project.ask(ctx, "config", "branch."+current+".merge"), "refs/heads/")
	}
	return nil
}

// Push pushes the branch. It returns the other commits that go with its newest, one on each line.
func (p *Plan) Push(ctx context.Context) (others []string, err error) {
	if p.baseBranch != "" {
		p.project.ask(ctx, "config", baseKey(p.branch), p.baseBranch) // for another try, should this one fail
	}
	ref := "refs/heads/" + p.branch
	listed := p.project.ask(ctx, "log", "--no-show-signature", "--format=%h %s", ref+"^", "--not", "--remotes", "--")
	if listed != "" {
		others = strings.Split(listed, "\n")
	}
	_, err = p.project.git(ctx, "push", "--set-upstream", "--no-follow-tags", "--", p.head.name, ref+":"+ref)
	return others, err
}

// Subject returns the first line of a commit's message.
func (p *Plan) Subject(ctx context.Context, commit string) string {
	return p.project.ask(ctx, "log", "-1", "--no-show-signature", "--format=%s", commit, "--")
}

// Open opens the pull request, and returns its address.
func (p *Plan) Open(ctx context.Context, title, text string) (string, error) {
	head := p.branch
	if p.head.owner != p.base.owner {
		head = p.head.owner + ":" + head
	}
	// Each value is joined to its flag, so that none can be read as one.
	args := []string{
		"pr", "create", "--repo=" + p.base.host + "/" + p.base.owner + "/" + p.base.repository,
		"--head=" + head, "--title=" + cmp.Or(title, p.branch), "--body-file=-",
	}
	if p.baseBranch != "" {
		args = append(args, "--base="+p.baseBranch)
	}
	cmd, err := p.account.Command(ctx, "gh", args...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(text)
	output, err := account.Output(cmd)
	return strings.TrimSpace(output), err
}
