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
	dirs   map[int32]watched
	failed bool // some directory could not be watched
}

type watched struct {
	node *node
	path Path
}

// newWatcher returns nil where there are no watches to be had, or where other machines change the files.
func newWatcher(root string) *watcher {
	shared := []uint32{unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_FS_MAGIC}
	var system unix.Statfs_t
	if unix.Statfs(root, &system) != nil || slices.Contains(shared, uint32(system.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, buffer: make([]byte, 64<<10), dirs: map[int32]watched{}}
}

func (w *watcher) add(n *node, absolute string, path Path) {
	if w == nil {
		return
	}
	// A write through a mapping shows only when the file is closed.
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := unix.InotifyAddWatch(w.fd, absolute, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err != nil {
		// A directory that has gone or is closed is its parent's news.
		w.failed = w.failed || err != unix.ENOENT && err != unix.ENOTDIR && err != unix.EACCES
		return
	}
	if n.watch != int32(id) {
		w.drop(n)
	}
	n.watch = int32(id)
	w.dirs[int32(id)] = watched{n, path}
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
	set, complete := map[Path]bool{}, !w.failed
	// A program that writes without pause must not keep this reading for ever.
	for range 64 {
		n, err := unix.Read(w.fd, w.buffer)
		if n <= 0 {
			return slices.Collect(maps.Keys(set)), complete && err == unix.EAGAIN
		}
		for events := w.buffer[:n]; len(events) > 0; {
			id := int32(binary.NativeEndian.Uint32(events))
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			events = events[end:]
			switch dir, known := w.dirs[id]; {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				complete = false
			case known && len(name) > 0:
				set[dir.path.join(string(name))] = true
			case known && dir.path == "":
				complete = false // the root itself
			}
		}
		if n < len(w.buffer)/2 {
			return slices.Collect(maps.Keys(set)), complete
		}
	}
	return nil, false
}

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
