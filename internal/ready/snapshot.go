package ready

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trash"
	"github.com/exarch-go/exarch/internal/walk"
)

// A project has one snapshot: a plain copy of its files in the cache, which is the lower tree of all its overlays.
// It changes only while no stage has it mounted. A stage that finds it in use takes the difference into its own
// upper tree instead, so no stage ever waits for another to end.

const (
	// A snapshot is removed when it has not been used for this long, or when those used since take this many bytes.
	keepUnused    = 14 * 24 * time.Hour
	keepSnapshots = 16 << 30
)

// A snapshot is the directory that holds one.
type snapshot string

func (s snapshot) tree() string { return filepath.Join(string(s), "tree") }

// stages has the sites of the stages that use it.
func (s snapshot) stages() string { return filepath.Join(string(s), "stages") }

func (s snapshot) indexFile() string { return filepath.Join(string(s), "index-1") }

// sizeFile holds how many bytes the tree takes. Its time is that of the last use.
func (s snapshot) sizeFile() string { return filepath.Join(string(s), "size") }

// lockFile is held to read the index, to change anything, and to add a stage.
func (s snapshot) lockFile() string { return string(s) + leaseSuffix }

func (s snapshot) lock(ctx context.Context) (*state.Lease, error) {
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return nil, err
	}
	return state.Await(ctx, s.lockFile())
}

func (s snapshot) isInUse() bool {
	isOfCopy := func(pin string) bool { return state.Exists(string(readText(pin))) }
	return slices.ContainsFunc(state.Glob(s.stages(), "*"+leaseSuffix), state.Held) ||
		slices.ContainsFunc(state.Glob(s.pins(), "*"), isOfCopy)
}

// pins has a file for each lasting copy that lies over it, with the path of the copy's directory.
func (s snapshot) pins() string { return filepath.Join(string(s), "pins") }

func (s snapshot) pinOf(dir string) string {
	return filepath.Join(s.pins(), state.Project(dir).Key())
}

// pin keeps the snapshot as it is for as long as a directory exists.
func (s snapshot) pin(dir string) error {
	if err := os.MkdirAll(s.pins(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.pinOf(dir), []byte(dir), 0o600)
}

func (s snapshot) unpin(dir string) { os.Remove(s.pinOf(dir)) }

// discard puts the snapshot in the trash, unless it is in use.
func (s snapshot) discard(cache string) (trashed bool) {
	lease, err := state.Acquire(s.lockFile())
	if err != nil {
		return false
	}
	defer lease.Release()
	return !s.isInUse() && trash.Put(cache, string(s)) == nil
}

// An index says what a snapshot's tree holds.
type index struct {
	// Boot tells one run of the kernel from the next. Files that had not reached the disk may be empty after a crash.
	Boot string
	// Clones says that the tree has been found to share its files' blocks with the original.
	Clones bool
	Root   *held

	changed atomic.Bool // since it was read
}

// A held is a file, a link or a directory of a snapshot.
type held struct {
	Mode fs.FileMode
	// Original is the stamp of what it is a copy of, and zero if that is not known. Own is its own stamp.
	Original, Own filestamp.Stamp
	Entries       map[string]*held
}

// readIndex returns an index that is true of the tree, whatever a kill or a cleaner of caches has done to either.
func (s snapshot) readIndex() *index {
	x := &index{}
	if file, err := os.Open(s.indexFile()); err == nil {
		defer file.Close()
		if gob.NewDecoder(bufio.NewReader(file)).Decode(x) != nil {
			x = &index{}
		}
	}
	if x.Root == nil {
		x.Root = &held{Mode: fs.ModeDir}
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	hasRebooted := x.Boot != string(boot)
	x.Boot = string(boot)

	type dirAt struct {
		*held
		path string
	}
	walk.Parallel([]dirAt{{held: x.Root, path: s.tree()}}, func(dir dirAt) (dirs []dirAt) {
		// A snapshot's files are only ever made and removed, which their directory's stamp shows.
		if now := filestamp.At(dir.path); now != dir.Own || hasRebooted {
			x.changed.Store(true)
			dir.Own = now
			dir.relist(dir.path)
		}
		for name, child := range dir.Entries {
			if child.Mode.IsDir() {
				dirs = append(dirs, dirAt{held: child, path: filepath.Join(dir.path, name)})
			}
		}
		return dirs
	})
	return x
}

// relist makes a directory's entries those that it has on disk. What is not as it was made is a copy of nothing.
func (h *held) relist(path string) {
	entries, _ := readDir(path)
	before := h.Entries
	h.Entries = map[string]*held{}
	for _, entry := range entries {
		known := before[entry.Name()]
		if known == nil || known.Mode.Type() != entry.Type() {
			known = &held{Mode: entry.Type()}
		}
		if now := filestamp.At(filepath.Join(path, entry.Name())); !entry.IsDir() && known.Own != now {
			known.Original = filestamp.Stamp{}
			known.Own = now
		}
		h.Entries[entry.Name()] = known
	}
}

func (s snapshot) writeIndex(x *index) error {
	if !x.changed.Load() {
		return nil
	}
	// One that is cut short cannot be decoded, and then the tree is made again.
	next := s.indexFile() + ".next"
	file, err := os.Create(next)
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(x), file.Close()); err != nil {
		return err
	}
	return os.Rename(next, s.indexFile())
}

// copyOfItself makes an index true of the tree as a copy of an overlay over it, which shows its files' own stamps.
func (h *held) copyOfItself() {
	h.Original = h.Own
	for _, child := range h.Entries {
		child.copyOfItself()
	}
}

// size is about how many bytes the tree takes.
func (h *held) size() int64 {
	bytes := max(h.Own.Size, block)
	for _, child := range h.Entries {
		bytes += child.size()
	}
	return bytes
}

func (s snapshot) noteUse(bytes int64) {
	os.WriteFile(s.sizeFile(), strconv.AppendInt(nil, bytes, 10), 0o600)
}

// lastUse returns the zero time if the snapshot has never been finished.
func (s snapshot) lastUse() (when time.Time, bytes int64) {
	info, err := os.Stat(s.sizeFile())
	if err != nil {
		return when, 0
	}
	bytes, _ = strconv.ParseInt(string(readText(s.sizeFile())), 10, 64)
	return info.ModTime(), bytes
}

// pruneSnapshots removes those that have not been used of late. It reports whether it put any in the trash.
func pruneSnapshots(cache string) (trashed bool) {
	type use struct {
		snapshot
		when  time.Time
		bytes int64
	}
	var uses []use
	for _, lock := range state.Glob(policy.Snapshots(cache), "*"+leaseSuffix) {
		u := use{snapshot: snapshot(strings.TrimSuffix(lock, leaseSuffix))}
		u.when, u.bytes = u.lastUse()
		uses = append(uses, u)
	}
	slices.SortFunc(uses, func(a, b use) int { return b.when.Compare(a.when) })

	var kept int64
	for i, u := range uses {
		kept += u.bytes
		isWanted := time.Since(u.when) < keepUnused && (kept <= keepSnapshots || i == 0)
		if isWanted || !state.Exists(string(u.snapshot)) {
			continue
		}
		trashed = u.discard(cache) || trashed
	}
	return trashed
}
