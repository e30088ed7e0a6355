package checkpoint

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A watcher learns from the kernel which paths to look at. The kernel queues an
// event before the call that caused it returns, so reading the queue when a
// program has ended misses nothing, and needs no goroutine. Nil watches nothing.
type watcher struct {
	fd     int
	buffer []byte

	mu     sync.Mutex
	dirs   map[int32]watchedDir
	failed bool // some directory could not be watched
}

type watchedDir struct {
	node *node
	path Path
}

// remoteFileSystems can be changed by other machines, of which the kernel says nothing.
var remoteFileSystems = []uint32{
	unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC,
	unix.CEPH_SUPER_MAGIC, unix.AFS_FS_MAGIC,
}

const (
	// IN_CLOSE_WRITE is for a write through a mapping, which shows only when the file is closed.
	watchEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB |
		unix.IN_CLOSE_WRITE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	watchFlags = unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
)

// newWatcher returns nil where there are no watches to be had, or where other machines change the files.
func newWatcher(root string) *watcher {
	var system unix.Statfs_t
	if err := unix.Statfs(root, &system); err != nil || slices.Contains(remoteFileSystems, uint32(system.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, buffer: make([]byte, 64<<10), dirs: map[int32]watchedDir{}}
}

// add watches the directory of a node, given its absolute path and its path in the project.
func (w *watcher) add(n *node, absolute string, path Path) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := unix.InotifyAddWatch(w.fd, absolute, watchEvents|watchFlags)
	if err == unix.ENOENT || err == unix.ENOTDIR || err == unix.EACCES {
		return // its parent's watch tells of a directory that has gone or is closed
	}
	if err != nil {
		w.failed = true
		return
	}
	if n.watch != int32(id) {
		w.drop(n)
	}
	n.watch = int32(id)
	w.dirs[n.watch] = watchedDir{node: n, path: path}
}

func (w *watcher) remove(n *node) {
	if w != nil && n.Kind == Dir {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.drop(n)
	}
}

// drop leaves alone the watch of a directory that has been found again under a new name.
func (w *watcher) drop(n *node) {
	if w.dirs[n.watch].node == n {
		unix.InotifyRmWatch(w.fd, uint32(n.watch))
		delete(w.dirs, n.watch)
	}
}

// touched returns the paths that may have changed since the last call, and whether that is all of them.
func (w *watcher) touched() (paths []Path, complete bool) {
	if w == nil {
		return nil, false
	}
	const maxReads = 64 // a program that writes without pause must not keep this reading for ever
	found := map[Path]bool{}
	complete = !w.failed
	for range maxReads {
		n, err := unix.Read(w.fd, w.buffer)
		if n <= 0 {
			return slices.Collect(maps.Keys(found)), complete && err == unix.EAGAIN
		}
		if !w.addPaths(w.buffer[:n], found) {
			complete = false
		}
		if n < len(w.buffer)/2 { // there was room for more, so the queue is empty
			return slices.Collect(maps.Keys(found)), complete
		}
	}
	return nil, false
}

// addPaths adds the paths that events name to found. It reports false if they say that there may be others.
func (w *watcher) addPaths(events []byte, found map[Path]bool) (complete bool) {
	// The offsets of the fields of struct inotify_event, which the name follows.
	const watchAt, maskAt, nameLengthAt = 0, 4, 12
	complete = true
	for len(events) > 0 {
		id := int32(binary.NativeEndian.Uint32(events[watchAt:]))
		mask := binary.NativeEndian.Uint32(events[maskAt:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[nameLengthAt:])
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		events = events[end:]

		dir, known := w.dirs[id]
		switch {
		case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
			complete = false
		case known && len(name) > 0:
			found[dir.path.join(string(name))] = true
		case known && dir.path == "":
			complete = false // the root itself has changed
		}
	}
	return complete
}

// giveUp has every later look scan.
func (w *watcher) giveUp() {
	if w != nil {
		w.failed = true
	}
}

// broken reports whether the watcher can never be complete again.
func (w *watcher) broken() bool { return w != nil && w.failed }

func (w *watcher) close() {
	if w != nil {
		go unix.Close(w.fd) // the kernel takes tens of milliseconds over it
	}
}
