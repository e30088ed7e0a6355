package session

import (
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/trust"
)

// remotes says which git remotes the user's credentials serve. The store is read at each use,
// so that a session that is running sees what `exarch trust` changes.
func (s *Setup) remotes() policy.Remotes {
	place := s.Place
	remotes := policy.Remotes{Project: place.Project}
	remotes.ForThisRun = s.Trust
	remotes.Stored = func() []string {
		decision, _ := place.trustStore().Get(place.Root())
		return decision.Remotes
	}
	return remotes
}

// remotesToStore lists the addresses that full trust would let git use the user's credentials for.
func (s *Setup) remotesToStore() []string {
	project := address.ReadProject(s.Place.Project, s.Place.Home)
	urls := gitbroker.UsersOwn(project, policy.AddedRemotes(grant.RealPath(s.Place.State)))
	before, _ := s.Place.trustStore().Get(s.Place.Root())
	for _, url := range project.Tracked() {
		// Once an agent has been at work, a new entry in .gitmodules may be its own.
		hasRun := before.Level == trust.Full || policy.HasRun(grant.RealPath(s.Place.State), s.Place.Project)
		if !hasRun || slices.Contains(before.Remotes, address.WithoutLogin(url)) {
			urls = append(urls, url)
		}
	}
	return address.Public(urls)
}
