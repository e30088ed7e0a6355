package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
)

// A write to a file shows under all of its names. If undo covers them all, each becomes pending. If not, as when pnpm
// or uv has linked it from a store, or undo's own store holds a link to it, this name first gets a copy of its own.

func idOf(info fs.FileInfo) filestamp.ID { return filestamp.StatusOf(info).ID }

// hardLinks finds the names of files. What it remembers may be out of date, so each name is checked before use.
type hardLinks struct {
	root   Path
	sorter *sorter
	// announced has the files that agents have linked, or that are kept by a link, with the names that are known.
	announced map[filestamp.ID][]Path
	// found has the project's files with several names. It is nil until it is needed.
	found map[filestamp.ID][]Path
}

func (h *hardLinks) noteLink(from, to Path) {
	if !h.sorter.covers(from) && !h.sorter.covers(to) {
		return
	}
	if info, err := nolinks.Lstat(from.native()); err == nil {
		h.announced[idOf(info)] = append(h.announced[idOf(info)], from, to)
	}
}

func (h *hardLinks) noteRename(file sighting, to Path) {
	if file.Shared != 0 {
		h.announced[idOf(file.info)] = append(h.announced[idOf(file.info)], to)
	}
}

func (h *hardLinks) noteKept(file sighting) {
	if _, known := h.announced[idOf(file.info)]; file.Kept != "" && !known {
		h.announced[idOf(file.info)] = nil
	}
}

// coveredNames returns a file's names, if undo covers them all. Search allows a walk of the project to find them.
func (h *hardLinks) coveredNames(file sighting, search bool) (names []Path, areAll bool) {
	id := idOf(file.info)
	check := func(candidates []Path) bool {
		for _, name := range candidates {
			info, err := nolinks.Lstat(name.native())
			if err == nil && idOf(info) == id && h.sorter.covers(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return uint64(len(names)) >= filestamp.StatusOf(file.info).Links
	}
	if check(append([]Path{file.path}, h.announced[id]...)) {
		return names, true
	}
	if !search {
		return nil, false
	}
	if h.found == nil {
		h.search()
	}
	areAll = check(h.found[id])
	return names, areAll
}

func (h *hardLinks) search() {
	h.found = map[filestamp.ID][]Path{}
	walkTree(h.root, func(seen sighting) bool {
		if seen.Shared != 0 {
			h.found[idOf(seen.info)] = append(h.found[idOf(seen.info)], seen.path)
		}
		_, name := seen.path.split()
		return seen.Kind == Dir && name != ".git" && h.sorter.outputSort(seen.path).Class == Source
	})
}

var errShared = errors.New("it is a hard link to a file that undo does not cover; change it by its name instead")

// writeInPlace is for a write that changes a file itself, and not one of its names.
func (a *attempt) writeInPlace(path Path) error {
	kind := a.write.Kind
	if a.write.IsNew {
		return a.pend(path, kind)
	}
	covered := a.sorter.covers(path)
	if !covered && len(a.links.announced) == 0 {
		return nil
	}
	// This is the quickest way to see that a file has one name, as nearly all have.
	info, _ := os.Lstat(path.native())
	if kindOf(info) != File || filestamp.StatusOf(info).Links == 1 {
		return a.pend(path, kind)
	}
	file := glance(path)
	if file.Shared == 0 {
		return a.pend(path, kind)
	}
	if _, known := a.links.announced[idOf(file.info)]; !covered && !known {
		return nil
	}
	sort, _ := a.sorter.sort(path, false)
	if kind == sandbox.Metadata && sort.Class == GitHistory {
		return a.pend(path, kind) // git sets an object's time to say that it is in use, which is not worth a copy
	}

	names, areAll := a.links.coveredNames(file, sort.Class == Source || a.write.ByDescriptor)
	if !areAll {
		if a.write.ByDescriptor {
			return errShared
		}
		if err := a.unshare(path); err != nil {
			return err
		}
		names = []Path{path}
	}
	for _, name := range names {
		if err := a.pend(name, kind); err != nil {
			return err
		}
	}
	return nil
}

// unshare puts a copy of a file in its place.
func (a *attempt) unshare(path Path) error {
	temp := path.parent().join(newTempName())
	if err := errors.Join(a.pend(path, sandbox.Remove), a.pend(temp, sandbox.Create)); err != nil {
		return err
	}
	if err := a.commit(); err != nil {
		return err
	}
	file, err := observe(path, a.store.blobs)
	if err == nil {
		err = a.store.blobs.flush()
	}
	if err == nil && file.Kind == File {
		err = copyFile(file, temp, path, file.State, a.store.blobs)
	}
	if err != nil {
		return fmt.Errorf("it is a hard link, and could not be given a copy of its own: %w", err)
	}
	return nil
}
