package protect

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/protect/history"
)

// A checkout judges the changes to one item, file by file, by whether git could have made them from the user's work.
type checkout struct {
	*Watch
	search *history.Search
	root   string // of the work tree
	path   string // the item's, with no link in its directory
}

// acceptUsersVersions takes into an item's snapshot each file that has become a version of the user's.
func (w *Watch) acceptUsersVersions(path string, it *item, now files) {
	real := filepath.Join(grant.RealPath(filepath.Dir(path)), filepath.Base(path))
	place, root := w.placeOf(real)
	if !w.isVersioned(path, it) || !w.isVersioned(real, it) {
		return
	}
	search := w.history.Search(gitfile.Dirs{Git: locate(root).Git, Common: place.repository})
	if search == nil {
		return
	}
	defer func() {
		if err := search.Close(); err != nil {
			w.notify("cannot tell whether you have committed this version of " + path + ": " + err.Error())
		}
	}()
	c := &checkout{Watch: w, search: search, root: root, path: real}

	isKnownAlias := it.Alias && w.items[real] != nil
	if real != path && !isKnownAlias && !c.isUsersLink(filepath.Dir(path)) {
		return
	}
	kept := files{}
	maps.Copy(kept, it.Files)
	removed := c.takeRemovals(kept, now)
	if written := c.takeWrites(kept, now); !written && !removed {
		return
	}
	it.Files = kept
	w.accepted.note(path, it)
	it.Alias = real != path
	w.journal.Stale = true
	if w.items[real] == nil {
		w.add(real, &item{Kind: plain, Mount: true, Files: kept})
	}
}

// takeRemovals deletes from kept what is gone and may be. It reports whether there was such a file.
func (c *checkout) takeRemovals(kept, now files) (removed bool) {
	for _, name := range slices.Backward(kept.names()) {
		path := filepath.Join(c.path, name)
		was := kept[name]
		f, exists := now[name]
		switch {
		case exists && f.Mode.IsDir() == was.Mode.IsDir():
		case was.Mode.IsDir() && len(kept.childrenOf(name)) == 0:
			delete(kept, name)
		case !was.Mode.IsDir() && c.mayRemove(path, was) && c.announce(path, was, file{}):
			delete(kept, name)
			removed = true
		}
	}
	return removed
}

// takeWrites puts in kept what is new and is the user's. It reports whether there was such a file.
func (c *checkout) takeWrites(kept, now files) (written bool) {
	for _, name := range now.names() {
		f := now[name]
		path := filepath.Join(c.path, name)
		was, existed := kept[name]
		hasDirectory := name == "." || kept[filepath.Dir(name)].Mode.IsDir()
		switch {
		case existed && (was.equal(f) || was.Mode.IsDir() != f.Mode.IsDir()):
		case !hasDirectory || !c.hasUsualMode(f):
		case f.Mode.IsDir() && !f.isUnread():
			kept[name] = f
		case c.isUsers(path, f) && (f.Link == "" || c.watchTarget(path, f)) && c.announce(path, was, f):
			kept[name] = f
			written = true
		}
	}
	return written
}

// announce tells of a change that is about to be accepted. It reports whether that may be.
func (c *checkout) announce(path string, before, after file) bool {
	return c.OnCheckout == nil || c.OnCheckout(path, before.Content, after.Content) == nil
}

// mayRemove reports whether a file is gone as after a checkout: git has its content and no longer tracks it,
// and one of the user's commits does without it. A file that was never given to git is therefore put back.
func (c *checkout) mayRemove(path string, was file) bool {
	place, _ := c.placeOf(path)
	if c.search.MayBeStaged(place.name) {
		return false
	}
	// There is no copy of an unread file to put back.
	isStored := was.isUnread() || slices.ContainsFunc(c.versionsOf(path, was), c.search.Stores)
	return isStored && c.search.UserHas(place.name, history.Version{})
}

// hasUsualMode reports whether an entry gives no more ways to write it than git would.
func (c *checkout) hasUsualMode(f file) bool {
	if f.Link != "" {
		return true
	}
	if f.Mode.IsRegular() && (f.Links > 1 || f.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0) {
		return false
	}
	const anyoneWrites = 0o002
	root, err := os.Stat(c.root)
	return err == nil && f.Mode&anyoneWrites <= root.Mode()&anyoneWrites
}

// isUsers reports whether a file is a version that the user has had at a path.
func (c *checkout) isUsers(path string, f file) bool {
	place, root := c.placeOf(path)
	if root != c.root {
		return false
	}
	return slices.ContainsFunc(c.seen[place], f.isSameVersion) || c.search.UserHas(place.name, c.versionsOf(path, f)...)
}

// versionsOf returns what a file could be in the repository.
func (c *checkout) versionsOf(path string, f file) []history.Version {
	of := func(content []byte) history.Version {
		return c.search.VersionOf(f.gitMode(), bytes.NewReader(content), int64(len(content)))
	}
	switch {
	case f.Link != "":
		return []history.Version{of([]byte(f.Link))}
	case !f.Mode.IsRegular():
		return nil
	case !f.isUnread():
		return []history.Version{of(f.Content), of(withoutCRLF(f.Content))}
	}
	large, err := os.OpenFile(path, nolinks.ReadEntry, 0)
	if err != nil {
		return nil
	}
	defer large.Close()
	version := c.search.VersionOf(f.gitMode(), large, f.Large.Size)
	if info, err := large.Stat(); err != nil || filestamp.Of(info) != f.Large {
		return nil
	}
	return []history.Version{version}
}

// isUsersLink reports whether a path is a link of the user's that leads through no other.
func (c *checkout) isUsersLink(path string) bool {
	link := snapshot(path, nil)["."]
	return link.Link != "" && linkTarget(path, link) == grant.RealPath(path) && c.isUsers(path, link)
}

// watchTarget starts to watch where a link leads, since that is what runs. It reports whether that is the user's too.
func (c *checkout) watchTarget(path string, link file) bool {
	target := linkTarget(path, link)
	if c.isSafe(target) {
		return true
	}
	it := &item{Kind: plain, Mount: true}
	if target == "" || target != grant.RealPath(target) || !c.isVersioned(target, it) || target == c.root {
		return false
	}
	it.Files = snapshot(target, nil)
	for name, f := range it.Files {
		below := filepath.Join(target, name)
		isDirectory := f.Mode.IsDir() && !f.isUnread()
		if !c.hasUsualMode(f) || (!isDirectory && !c.isUsers(below, f)) {
			return false
		}
		if next := linkTarget(below, f); f.Link != "" && !grant.Within(next, target) && !c.isSafe(next) {
			return false
		}
	}
	c.add(target, it)
	return true
}

// isSafe reports whether a path is watched already, or cannot be written.
func (w *Watch) isSafe(path string) bool {
	for watched, it := range w.items {
		if it.Kind == plain && grant.Within(path, watched) {
			return true
		}
	}
	return path != "" && !w.Writable(path)
}

// linkTarget returns the path that a link names, or "" if its spelling does not show that.
func linkTarget(path string, link file) string {
	if goesBackUp(link.Link) {
		return ""
	}
	if filepath.IsAbs(link.Link) {
		return filepath.Clean(link.Link)
	}
	return filepath.Join(filepath.Dir(path), link.Link)
}

// goesBackUp reports whether a path has ".." after a name, which may be a link's.
func goesBackUp(path string) bool {
	hasName := false
	for part := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if part == ".." && hasName {
			return true
		}
		hasName = hasName || (part != ".." && part != "." && part != "")
	}
	return false
}

func (f file) gitMode() history.Mode {
	switch {
	case f.Link != "":
		return history.Link
	case f.Mode&0o100 != 0:
		return history.Executable
	}
	return history.Regular
}

// isSameVersion reports whether git would store two files alike.
func (f file) isSameVersion(g file) bool {
	isKnown := func(f file) bool { return f.Link != "" || (f.Mode.IsRegular() && !f.isUnread()) }
	sameKind := isKnown(f) && isKnown(g) && f.gitMode() == g.gitMode()
	return sameKind && f.Link == g.Link && bytes.Equal(withoutCRLF(f.Content), withoutCRLF(g.Content))
}

// withoutCRLF returns text as git stores it where it converts line endings. Mixed endings stay as they are.
func withoutCRLF(text []byte) []byte {
	crlf, lf := []byte("\r\n"), []byte("\n")
	if bytes.Count(text, crlf) != bytes.Count(text, lf) {
		return text
	}
	return bytes.ReplaceAll(text, crlf, lf)
}
