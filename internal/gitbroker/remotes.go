package gitbroker

import (
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file decides which addresses the user's credentials serve.

// UsersOwn lists the addresses in a project's git configuration that no agent has put there.
func UsersOwn(project address.Project, added protect.AddedRemotes) []string {
	return slices.DeleteFunc(project.Configured(), func(url string) bool {
		return added.Has(project.Dirs.Common, url) || added.Has(project.Dirs.Git, url)
	})
}

// reached returns what git would reach for some addresses, once url.insteadOf has had its say.
// More are settings to follow beside the user's own.
func (b *Broker) reached(urls []string, more ...gitfile.Entry) (remotes []address.Address) {
	user, err := b.account()
	if err != nil {
		return nil
	}
	for _, url := range urls {
		forFetch, forPush := user.Rewrite(url, more...)
		for _, rewritten := range []string{forFetch, forPush} {
			if remote, ok := address.Parse(rewritten); ok {
				remotes = append(remotes, remote)
			}
		}
	}
	return remotes
}

func has(remotes []address.Address, wanted address.Address) bool {
	return slices.ContainsFunc(remotes, func(remote address.Address) bool { return remote.String() == wanted.String() })
}

// stored lists the addresses that need no question, as they are written.
func (b *Broker) stored() (urls []string) {
	trust := b.options.Trust
	if trust.Stored != nil {
		urls = trust.Stored()
	}
	if trust.ForThisRun {
		urls = slices.Concat(urls, UsersOwn(b.atStart(), b.options.Added))
	}
	return urls
}

// isCommitted reports whether an address is in a file such as .gitmodules, as the user has committed that.
func (b *Broker) isCommitted(w *guard.World, wanted address.Address) bool {
	origin := b.atStart().Origin()
	if !slices.Contains(b.stored(), origin) {
		origin = ""
	}
	return w.Watch != nil && slices.ContainsFunc(address.TrackedFiles, func(name string) bool {
		content := address.ReadFile(filepath.Join(w.Frame.Project, name))
		return has(b.reached(address.InFile(content, origin)), wanted) && w.Watch.UserHasCommitted(name, content)
	})
}

func (b *Broker) describe(w *guard.World, remote address.Address) guard.Remote {
	isStored := has(b.reached(b.stored()), remote) || (b.options.Trust.ForThisRun && b.isCommitted(w, remote))
	return guard.Remote{Address: remote.String(), HostPort: remote.HostPort(), IsStored: isStored}
}

// Serves reports whether the user's credentials serve a remote with no question about its address.
func (b *Broker) Serves(w *guard.World, remote address.Address) bool {
	return w.LendsTo(b.describe(w, remote))
}

// Account returns the user, with their git settings.
func (b *Broker) Account() (*account.Account, error) { return b.account() }

// named lists all that the project names now, whoever wrote it. It may lead to a question, and to nothing else.
func (b *Broker) named(w *guard.World) (remotes []address.Address) {
	for _, root := range slices.Compact([]string{w.Frame.Project, b.options.Project}) {
		project := address.ReadProject(root, b.options.User.Home)
		urls := slices.Concat(project.Configured(), project.Tracked())
		remotes = append(remotes, b.reached(urls, project.Settings...)...)
	}
	return remotes
}

// admit gets permission for a command to use a remote with the user's credentials. It asks once for each command.
func (b *Broker) admit(caller guard.Caller, remote address.Address) error {
	return caller.Once("git "+remote.String(), func() error {
		err := caller.World.AuthorizeRemote(caller.Context, b.describe(caller.World, remote))
		if err == nil {
			b.admitted.add(remote.String(), true)
		}
		return err
	})
}

// client returns the session's client for a repository on the web.
func (b *Broker) client(remote address.Address) (*account.Client, error) {
	if client := b.clients.get(remote.String()); client != nil {
		return client, nil
	}
	user, err := b.account()
	if err != nil {
		return nil, err
	}
	// A login is taken from the address as the user wrote it, not from what a program has sent.
	remote.Login = nil
	for _, written := range b.reached(slices.Concat(b.stored(), UsersOwn(b.atStart(), b.options.Added))) {
		if written.Login != nil && written.String() == remote.String() {
			remote.Login = written.Login
		}
	}
	client, err := user.Client(remote)
	if err != nil {
		return nil, err
	}
	return b.clients.add(remote.String(), client), nil
}
