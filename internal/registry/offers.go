package registry

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
)

// An Offer is an address that a project names, with a credential of the user's that its settings would send there.
// An agent can write those settings, so it takes the user's yes.
type Offer struct {
	Address string
	Source  string // of the credential, in words

	registries []*registry
}

// maxFolders bounds how many folders of a directory are looked into.
const maxFolders = 40

// readProject reads the package managers' settings in a directory, in those above it in the project,
// and in its folders, into which a command often moves.
func (s *Set) readProject(project, dir string) *reader {
	r := &reader{User: s.user}
	if project == "" {
		return r
	}
	dir = filepath.Clean(dir)
	if !grant.Within(dir, project) {
		dir = project
	}
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || e.Name()[0] == '.' })
	for _, entry := range entries[:min(len(entries), maxFolders)] {
		r.readFolder(filepath.Join(dir, entry.Name()))
	}
	for ; dir != project; dir = filepath.Dir(dir) {
		r.readFolder(dir)
	}
	r.readFolder(project)
	return r
}

func (r *reader) readFolder(dir string) {
	r.projectsNPM(dir)
	r.projectsPython(dir)
	r.projectsCargo(dir)
	r.projectsMaven(dir)
	r.projectsGradle(dir)
}

// Offers lists what a project proposes for a host:port, as seen from a directory in it.
// It leaves out the addresses for which the user's own settings have a credential already.
func (s *Set) Offers(project, dir, destination string) []Offer {
	var offers []Offer
	for _, found := range s.readProject(project, dir).found {
		if found.destination != destination || found.credential == nil || found.credential.source == "" {
			continue
		}
		isNew := found.beside == nil && !slices.ContainsFunc(offers, func(o Offer) bool { return o.covers(found) })
		if isNew && !slices.ContainsFunc(s.written().found, found.isCreditedBy) {
			offers = append(offers, Offer{Address: found.url.String(), Source: found.credential.source})
		}
		for i := range offers {
			if offers[i].covers(found) {
				offers[i].registries = append(offers[i].registries, found)
			}
		}
	}
	return offers
}

// covers reports whether a registry is the offer's own, or the place beside it where its files are.
func (o *Offer) covers(r *registry) bool {
	address := r.url
	if r.beside != nil {
		address = r.beside
	}
	return o.Address == address.String() && o.Source == r.credential.source
}

// isCreditedBy reports whether another registry gives a credential to this one's reads.
func (r *registry) isCreditedBy(other *registry) bool {
	rest, _ := restBelow(other.url, r.url)
	isSame := other.holds(r.destination, r.url) && (rest == "" || other.shape == nil)
	return isSame && other.kind == r.kind && other.credential != nil && other.beside == nil
}
