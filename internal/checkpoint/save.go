package checkpoint

import (
	"cmp"
	"os"
	"syscall"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/reflink"
)

// maxCompared is the size up to which a source file is known by its content, so that two changes to it can be merged.
const maxCompared = 8 << 20

func isCompared(class Class, file State) bool {
	mayBeText := class == Source || class == GitFile || class == ChildTree
	return mayBeText && file.Kind == File && file.Size <= maxCompared
}

// A saver puts files' contents in the store.
type saver struct {
	store *store
	// known has files that are costly to copy again and again, so that one that has not changed is not read.
	known map[Path]knownFile
}

type knownFile struct {
	stamp filestamp.Stamp
	hash  Hash
}

// beforeRemoval saves a file that is about to lose its name. A link will do, since the agent's writes never reach
// a file through one of its other names while the store has one too (hardlinks.go).
func (s *saver) beforeRemoval(task *Task, class Class, file *sighting) error {
	if s.givesUp(class, file) {
		return nil
	}
	// A small source file is copied, since diffs and merges need its content.
	wantsLink := file.isLarge() || class.isDisposable() || class == GitHistory || file.Shared != 0
	if wantsLink && s.link(task, class, file) == nil {
		return nil
	}
	err := s.copy(file)
	if err != nil && !wantsLink && s.link(task, class, file) == nil {
		return nil
	}
	return err
}

// beforeWriting saves a file that is about to be written in place.
func (s *saver) beforeWriting(task *Task, class Class, file *sighting) error {
	if s.givesUp(class, file) {
		return nil
	}
	isMergeable := isCompared(class, file.State)
	if file.isLarge() && !isMergeable && s.clone(task, class, file) == nil {
		return nil
	}
	return s.copy(file)
}

// givesUp reports whether a file is build output for which there is no room, and then marks it as left out.
func (s *saver) givesUp(class Class, file *sighting) bool {
	if !class.isDisposable() {
		return false
	}
	room := s.store.room()
	if room.hasSpare(0) && !(room.isShort() && file.isLarge()) {
		return false
	}
	file.LeftOut = true
	s.store.notifyOnce("the disk is short of room, so undo will not restore all the build output that is now replaced")
	return true
}

func (s *saver) link(task *Task, class Class, file *sighting) error {
	name, err := s.store.keep(task, shelfFor(class, file.State), func(kept string) error {
		return nolinks.Link(file.path.native(), kept)
	})
	if err == nil {
		file.Kept = name
	}
	if err == nil && file.Size > maxCompared && !class.isDisposable() && s.store.room().isShort() {
		s.store.notifyOnce("the disk is short of room, and the files that tasks remove are kept for undo; " +
			"'exarch undo --forget' frees them")
	}
	return err
}

// clone works on file systems whose files can share blocks.
func (s *saver) clone(task *Task, class Class, file *sighting) error {
	return file.read(func(f *os.File) error {
		name, err := s.store.keep(task, shelfFor(class, file.State), func(kept string) error {
			return inParent(pathOf(kept), func(dir *os.Root, name string) error {
				return reflink.Clone(f, dir, name, 0o600)
			})
		})
		if err == nil {
			file.Kept = name
		}
		return err
	})
}

// copy puts a file among the blobs. If only writing them fails, the file's hash is known all the same.
func (s *saver) copy(file *sighting) error {
	if file.isLarge() {
		return s.copyOnce(file)
	}
	return s.copyAgain(file)
}

func (s *saver) copyOnce(file *sighting) error {
	stamp := file.stamp()
	if known := s.known[file.path]; known.stamp == stamp && s.store.blobs.has(known.hash) {
		file.Hash = known.hash
		return nil
	}
	stamp = stamp.Settled()
	err := s.copyAgain(file)
	if err == nil {
		s.known[file.path] = knownFile{stamp: stamp, hash: file.Hash}
	}
	return err
}

func (s *saver) copyAgain(file *sighting) error {
	return file.read(func(f *os.File) error {
		if file.isLarge() && !s.makeRoomFor(f, file.Size) {
			return syscall.ENOSPC
		}
		return s.store.withRoom(func() error {
			putErr := s.store.blobs.putFile(f, &file.State)
			return cmp.Or(putErr, s.store.blobs.flush())
		})
	})
}

// makeRoomFor reports whether a copy would leave the disk with some to spare.
func (s *saver) makeRoomFor(f *os.File, size int64) bool {
	if s.store.room().hasSpare(size) {
		return true
	}
	needed := s.store.blobs.newBytes(f, size)
	for needed > chunkSize && !s.store.room().hasSpare(needed) {
		if !s.store.freeRoom() {
			return false
		}
	}
	return true
}

// discard gives up the link or the clone of a file that has not changed after all.
func (s *saver) discard(file State) {
	if file.Kept != "" {
		os.Remove(s.store.keptPath(file.Kept))
	}
}
