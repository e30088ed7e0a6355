package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// A Refresher does for some files what `git status` does for all: it notes in the index that they are unchanged.
// Git otherwise has to read a file that has been touched, or that is as new as the index, as all are after a checkout.
type Refresher struct {
	// Top is the real path of the work tree.
	Top string
	Dir gitdir.Dir
	// Covers picks the files, by their paths in the index.
	Covers func(path string) bool

	// differing has the files that were not as they are staged. Each is compared once, since a program could
	// otherwise stage one guess after another, and so learn what is in a file that it may not read.
	differing map[string]filestamp.Stamp
}

// Refresh rewrites the index if that spares git a file. Read is the index as it is, with the size of its ids.
// The stamp was taken before it was read.
func (r *Refresher) Refresh(read Index, idSize int, stamp filestamp.Stamp) error {
	file := filepath.Join(r.Dir.Path, "index")
	info, err := nolinks.Lstat(file)
	if err != nil {
		return err
	}
	refreshed := map[int]fs.FileInfo{}
	for i, entry := range read.Entries {
		if entry.Flags != 0 || !r.Covers(entry.Path) {
			continue
		}
		if found := r.confirm(entry, idSize, info.ModTime()); found != nil {
			refreshed[i] = found
		}
	}
	if len(refreshed) == 0 {
		return nil
	}

	for i, found := range refreshed {
		read.Entries[i].stat = statOf(found, read.Entries[i].Mode)
		read.Entries[i].isConfirmed = true
	}
	unlock, err := r.Dir.Lock("index")
	if err != nil {
		return err
	}
	defer unlock()
	if filestamp.At(file) != stamp {
		return errors.New("the index has changed meanwhile")
	}
	return r.Dir.Write("index", read.Encode(idSize, info.ModTime()))
}

// confirm describes a file that git would read only to find it unchanged. It returns nil for any other.
func (r *Refresher) confirm(entry Entry, idSize int, indexWritten time.Time) fs.FileInfo {
	path := filepath.Join(r.Top, filepath.FromSlash(entry.Path))
	info, err := nolinks.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || r.differing[path] == filestamp.Of(info) {
		return nil
	}
	if info.ModTime().Unix() < indexWritten.Unix() && bytes.Equal(entry.stat, statOf(info, entry.Mode)) {
		return nil
	}

	// Git tells times apart by the second, so a later change must fall in another.
	const clockLag = 20 * time.Millisecond
	wait := time.Until(info.ModTime().Truncate(time.Second).Add(time.Second + clockLag))
	if wait > time.Second+clockLag {
		return nil
	}
	time.Sleep(wait)

	if !bytes.Equal(idOfFile(path, info, idSize), entry.ID) {
		if r.differing == nil {
			r.differing = map[string]filestamp.Stamp{}
		}
		r.differing[path] = filestamp.Of(info)
		return nil
	}
	return info
}

// idOfFile returns nil if a file cannot be read, or is no longer as it was described.
func idOfFile(path string, info fs.FileInfo, idSize int) []byte {
	file, err := nolinks.Open(path, nolinks.ReadEntry, 0)
	if err != nil {
		return nil
	}
	defer file.Close()

	id := gitfile.ObjectID(idSize, "blob", file, info.Size())
	if now, err := file.Stat(); err != nil || filestamp.Of(now) != filestamp.Of(info) {
		return nil
	}
	return id
}

// statOf returns what an entry remembers of a file. Git keeps the lower 32 bits of each number.
func statOf(info fs.FileInfo, mode uint32) (stat []byte) {
	status := filestamp.StatusOf(info)
	changed, modified := time.Unix(0, status.Changed), info.ModTime()
	for _, number := range []int64{
		changed.Unix(), int64(changed.Nanosecond()), modified.Unix(), int64(modified.Nanosecond()),
		int64(status.Device), int64(status.Inode), int64(mode), int64(status.User), int64(status.Group), info.Size(),
	} {
		stat = binary.BigEndian.AppendUint32(stat, uint32(number))
	}
	return stat
}
