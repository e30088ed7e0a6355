package checkpoint

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// doors lets this process into directories that their owner has closed, until shut is called.
// Each is noted in a file first, so that the next process can shut it after a kill.
type doors struct {
	store *store
	notes string // the file
	modes map[Path]fs.FileMode
}

// A door is a directory that has been opened, and the mode to leave it with.
type door struct {
	Path Path        `json:"path"`
	Mode fs.FileMode `json:"mode"`
}

func newDoors(s *store, process liveFiles) *doors {
	return &doors{store: s, notes: process.doors(), modes: map[Path]fs.FileMode{}}
}

// open gives the owner the rights that are needed on a directory, and a way to it.
func (d *doors) open(dir Path, need fs.FileMode) {
	if os.Geteuid() == 0 {
		return
	}
	info, err := nolinks.Lstat(dir.native())
	if errors.Is(err, fs.ErrPermission) && dir.parent() != dir {
		d.open(dir.parent(), ownerSearch)
		info, err = nolinks.Lstat(dir.native())
	}
	if err == nil && info.IsDir() && info.Mode()&need != need && filestamp.StatusOf(info).User == os.Geteuid() {
		d.setMode(dir, info.Mode()&modeBits)
	}
}

// setMode gives a directory a mode, but keeps it open.
func (d *doors) setMode(dir Path, mode fs.FileMode) error {
	_, isOpen := d.modes[dir]
	if isOpen || mode&ownerAll != ownerAll {
		if err := d.note(door{Path: dir, Mode: mode}); err != nil {
			return err
		}
	}
	return setMode(dir, mode|ownerAll)
}

func (d *doors) note(opened door) error {
	d.modes[opened.Path] = opened.Mode
	return d.store.withRoom(func() error {
		file, err := os.OpenFile(d.notes, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		return appendLine(file, opened)
	})
}

// beforeMove notes the open directories in a tree under the names that they are about to have too.
func (d *doors) beforeMove(from, to Path) {
	for dir, mode := range maps.Clone(d.modes) {
		if dir.isWithin(from) {
			d.note(door{Path: dir.moved(from, to), Mode: mode})
		}
	}
}

// forget is for a tree that has gone from its place, where another may come.
func (d *doors) forget(tree Path) {
	maps.DeleteFunc(d.modes, func(dir Path, _ fs.FileMode) bool { return dir.isWithin(tree) })
}

// observe is the function of that name, but finds a way in, and sees a directory's mode as it will be left.
func (d *doors) observe(path Path) (sighting, error) {
	seen, err := observe(path, d.store.blobs)
	if errors.Is(err, fs.ErrPermission) {
		d.open(path.parent(), ownerSearch)
		seen, err = observe(path, d.store.blobs)
	}
	if mode, isOpen := d.modes[path]; isOpen && seen.Kind == Dir {
		seen.Mode = mode
	}
	return seen, err
}

// shut goes from children to parents, since a parent's mode may bar the way.
func (d *doors) shut() {
	if len(d.modes) == 0 {
		return
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(d.modes))) {
		info, err := nolinks.Lstat(dir.native())
		if err == nil && info.IsDir() && info.Mode()&modeBits == d.modes[dir]|ownerAll {
			setMode(dir, d.modes[dir])
		}
	}
	clear(d.modes)
	os.Remove(d.notes)
}

// shutAbandoned shuts what a process that was killed had opened.
func (d *doors) shutAbandoned() {
	opened, _ := readLines[door](d.notes)
	for _, door := range opened {
		d.modes[door.Path] = door.Mode
	}
	d.shut()
}
