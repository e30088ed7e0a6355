package protect

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// A Proposal is a change that was undone although git could have checked it out, as it does when a pull brings a
// colleague's new hook. Left undone it looks to git like an edit, which the next `git commit -a` would take along.
type Proposal struct {
	path          string
	before, after files
}

// An Edit is what a proposal does to one file.
type Edit struct {
	Path          string
	Before, After []byte
	// Existed and Exists say whether there was a file, and whether there would be one.
	Existed, Exists bool
}

// proposalOf returns nil unless all that differs in an item is ordinary files whose content the repository has.
func (w *Watch) proposalOf(path string, it *item, now files) *Proposal {
	if !w.isVersioned(path, it) || grant.RealPath(path) != path {
		return nil
	}
	place, root := w.placeOf(path)
	search := w.history.Search(gitfile.Dirs{Git: locate(root).Git, Common: place.repository})
	if search == nil {
		return nil
	}
	defer search.Close()

	c := &checkout{Watch: w, search: search, root: root, path: path}
	p := &Proposal{path: path, before: it.Files, after: now}
	for _, name := range p.changedNames() {
		if !c.isCheckedOut(name, p) {
			return nil
		}
	}
	if len(p.Edits()) == 0 {
		return nil
	}
	return p
}

// isCheckedOut reports whether git could have made a proposal's change to one entry.
func (c *checkout) isCheckedOut(name string, p *Proposal) bool {
	path := filepath.Join(c.path, name)
	was, existed := p.before[name]
	f, exists := p.after[name]
	switch {
	case was.Link != "" || was.isUnread() || f.isUnread():
		return false
	case !exists:
		place, _ := c.placeOf(path)
		isStored := slices.ContainsFunc(c.versionsOf(path, was), c.search.Stores)
		return was.Mode.IsDir() || (isStored && !c.search.MayBeStaged(place.name))
	case !c.hasUsualMode(f) || (existed && (was.Mode.IsDir() || f.Mode.IsDir())):
		return false
	}
	return f.Mode.IsDir() || (f.Mode.IsRegular() && slices.ContainsFunc(c.versionsOf(path, f), c.search.Stores))
}

// changedNames lists the entries that differ, each directory before what is in it.
func (p *Proposal) changedNames() []string {
	both := files{}
	maps.Copy(both, p.before)
	maps.Copy(both, p.after)
	return slices.DeleteFunc(both.names(), func(name string) bool {
		was, existed := p.before[name]
		f, exists := p.after[name]
		return existed && exists && was.equal(f)
	})
}

// Edits lists the files that the proposal changes.
func (p *Proposal) Edits() (edits []Edit) {
	for _, name := range p.changedNames() {
		was, existed := p.before[name]
		f, exists := p.after[name]
		if !was.Mode.IsDir() && !f.Mode.IsDir() {
			edits = append(edits, Edit{
				Path:    filepath.Join(p.path, name),
				Before:  was.Content,
				After:   f.Content,
				Existed: existed,
				Exists:  exists,
			})
		}
	}
	return edits
}

// Adopt makes a proposed change again, now that the user has agreed to it.
func (w *Watch) Adopt(p *Proposal) error {
	return w.Accept(p.path, func() error {
		if grant.RealPath(p.path) != p.path || !snapshot(p.path, nil).equal(p.before) {
			return errors.New("it changed while the user was being asked")
		}
		parent, err := os.OpenRoot(filepath.Dir(p.path))
		if err != nil {
			return err
		}
		defer parent.Close()

		top, names := filepath.Base(p.path), p.changedNames()
		for _, name := range slices.Backward(names) {
			if _, existed := p.before[name]; existed {
				err = errors.Join(err, parent.Remove(filepath.Join(top, name)))
			}
		}
		for _, name := range names {
			if f, exists := p.after[name]; exists {
				err = errors.Join(err, restore(parent, filepath.Join(top, name), f))
			}
		}
		return err
	})
}
