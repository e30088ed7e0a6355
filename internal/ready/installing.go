package ready

import (
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/filestamp"
)

// This file tells whether packages are being installed in the original. Half an installation would fail tests.

const (
	// quietTime is how long packages must have been left alone.
	quietTime = time.Second
	// longestDownload is how long an installer may be thought to be waiting for a package.
	longestDownload = 5 * time.Minute
	// installPatience is how long a stage waits for an installation to end.
	installPatience = 30 * time.Second
)

func holdsPackages(name string) bool { return name == "node_modules" || name == "site-packages" }

// isToolCache reports whether a directory among packages is one that tools write whenever they run.
func isToolCache(name string) bool {
	return derived.IsCacheName(name) || (strings.HasPrefix(name, ".") && derived.InCache("node_modules/"+name))
}

// isInstalled reports whether a path is part of an installed package.
func isInstalled(rel string) bool {
	names := strings.Split(rel, "/")
	return slices.ContainsFunc(names[:len(names)-1], holdsPackages) && !slices.ContainsFunc(names, isToolCache)
}

// installing returns the directories of packages, below one that was listed at a time, that are not at rest.
func installing(dir *entry, listed time.Time) (busy []*entry) {
	for _, child := range dir.children {
		if !holdsPackages(child.info.Name()) {
			busy = append(busy, installing(child, listed)...)
		} else if child.hasChangedSince(listed.Add(-quietTime)) || child.awaitsDownload(listed) {
			busy = append(busy, child)
		}
	}
	return busy
}

func (e *entry) changed() time.Time { return time.Unix(0, filestamp.Of(e.info).Changed) }

// hasChangedSince takes a time that is still to come for a clock's mistake.
func (e *entry) hasChangedSince(moment time.Time) bool {
	if isToolCache(e.info.Name()) {
		return false
	}
	// Making a cache changes the directory that holds it.
	holdsCache := slices.ContainsFunc(e.children, func(child *entry) bool { return isToolCache(child.info.Name()) })
	if !holdsCache && e.changed().After(moment) && e.changed().Before(time.Now()) {
		return true
	}
	return slices.ContainsFunc(e.children, func(child *entry) bool { return child.hasChangedSince(moment) })
}

// awaitsDownload reports whether npm is in the middle of filling a node_modules. It first makes an empty directory
// for each package, and last writes its own list of them.
func (e *entry) awaitsDownload(now time.Time) bool {
	since := now.Add(-longestDownload)
	var packages []*entry
	for _, child := range e.children {
		switch name := child.info.Name(); {
		case name == ".package-lock.json" && child.changed().After(since):
			since = child.changed()
		case strings.HasPrefix(name, "@"):
			packages = append(packages, child.children...)
		case !strings.HasPrefix(name, "."):
			packages = append(packages, child)
		}
	}
	isAwaited := func(p *entry) bool { return p.info.IsDir() && len(p.children) == 0 && p.changed().After(since) }
	return e.info.Name() == "node_modules" && slices.ContainsFunc(packages, isAwaited)
}
