package guard

import (
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Repository is the project's or a submodule's, with the outermost paths in its work tree that may not be read.
type Repository struct {
	Top, GitDir string
	Denied      []string
	// Tracked are those of them that are in its index, or hold a file that is.
	Tracked []string
}

// DeniedByRepository lists the repositories in the project that have denied paths.
func (w *World) DeniedByRepository() (repositories []Repository) {
	denials := w.programs.policies.tracked()
	denials.mu.Lock()
	defer denials.mu.Unlock()
	for _, tree := range denials.trees {
		repository := Repository{Top: tree.top, GitDir: tree.gitDir, Denied: tree.denied, Tracked: tree.tracked}
		repositories = append(repositories, repository)
	}
	return repositories
}

// checkHistory refuses a command that would have git print a denied file from its history. That is a guide and no
// wall, since the kernel cannot tell one file from another in there.
func (p *programs) checkHistory(request grant.Request, dir string) error {
	if !request.ByShell || p.options.ShownByGit == nil || p.paths.unrestricted {
		return nil
	}
	tracked := func() []string { return p.policies.tracked().refresh() }
	for _, path := range p.options.ShownByGit(request.Args, dir, tracked) {
		read := grant.Request{Kind: grant.Read, Target: path}
		decision := p.judge.decide(read)
		if decision.Verdict != grant.Deny {
			continue
		}
		r := p.judge.refusal(world.Effect{Kind: grant.Exec, Target: request.Args[0]}, read, decision)
		r.help = "git could print that from its history; name the paths that you need after `--`, " +
			"or leave it out there with ':!PATH'"
		return p.reporter.refused(r)
	}
	return nil
}
