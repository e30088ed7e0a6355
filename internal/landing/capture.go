package landing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

const (
	// maxEager is the size of the largest file that starting a task waits for. Base.Settle stores the others.
	maxEager = 16 << 20
	// maxPacks is how many packs a base may take over before it starts afresh.
	maxPacks = 64
)

// Capture stores the project's sources, as they are now, as the base of a new task.
// It reads only the files that have changed since the project's last base, and shares the rest with that.
func Capture(ctx context.Context, dirs state.Dirs, folder tasks.Folder) error {
	b := &Base{folder: folder, dir: baseDir(folder.Private), manifest: manifest{Dirs: dirs}}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	held, err := HoldFiles(ctx, dirs, folder.Project)
	if err != nil {
		return err
	}
	defer held.Release()
	earlier := b.takeOver(newestBase(folder))
	if err := b.capture(ctx, earlier, maxEager); err != nil {
		return fmt.Errorf("cannot store the project's files for the task: %w", err)
	}
	// Waiting for the disk is left to Settle.
	data, err := encodeList(&b.manifest)
	if err != nil {
		return err
	}
	path := manifestPath(b.dir)
	if err := os.WriteFile(path+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// capture fills in the manifest. Earlier are versions whose packs the base has already.
func (b *Base) capture(ctx context.Context, earlier map[string]File, largest int64) error {
	rules := newRules(b.folder.Project, b.Dirs)
	defer rules.close()
	pack := newPack(b.dir)
	found := newTree()
	others, err := scanProject(ctx, rules, func(seen sighting) (err error) {
		f := earlier[seen.rel]
		switch {
		case f.isStill(seen.info):
		case seen.info.Size() > largest:
			f = File{Exists: true, Mode: seen.info.Mode().Perm()}
		default:
			f, err = pack.read(join(rules.root, seen.rel), seen.info.Mode())
		}
		if err == nil {
			found.add(seen.rel, f)
		}
		return err
	})
	b.Files, b.Others = found.files, others
	return errors.Join(err, pack.close())
}

// isPutOff reports whether a file of the base was too large to store at once, and has not been stored yet.
func (f File) isPutOff() bool { return f.Exists && f.Hash == Hash{} }

// newestBase returns the directory of the base that was written last among a project's tasks, or "".
func newestBase(folder tasks.Folder) (newest string) {
	var newestTime time.Time
	for _, private := range siblings(folder) {
		info, err := os.Lstat(manifestPath(baseDir(private)))
		if err == nil && info.ModTime().After(newestTime) {
			newest, newestTime = baseDir(private), info.ModTime()
		}
	}
	return newest
}

// siblings lists the private directories of all the tasks of a task's project.
func siblings(folder tasks.Folder) []string { return state.Glob(filepath.Dir(folder.Private), "*") }

// takeOver links to the packs of another base, and returns the versions that it has gained by that.
func (b *Base) takeOver(otherDir string) map[string]File {
	var other manifest
	if otherDir == "" || readList(manifestPath(otherDir), &other) != nil {
		return nil
	}
	used := map[string]int64{}
	for _, f := range other.Files {
		used[f.Pack] += f.Size
	}
	delete(used, "")
	if len(used) > maxPacks {
		return nil
	}

	isLinked := map[string]bool{"": true}
	for pack, size := range used {
		from := filepath.Join(otherDir, pack)
		info, err := os.Lstat(from)
		// A pack that is mostly out of date is let go. One that a power cut has left short is no use.
		isWorthIt := err == nil && size <= info.Size() && size >= info.Size()/2
		isLinked[pack] = isWorthIt && os.Link(from, filepath.Join(b.dir, pack)) == nil
	}
	for rel, f := range other.Files {
		if isLinked[f.Pack] {
			f.packDir = b.dir
			other.Files[rel] = f
		} else {
			delete(other.Files, rel)
		}
	}
	return other.Files
}
