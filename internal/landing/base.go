package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/walk"
)

// A Base is the user's sources as a task found them. Only whoever holds the task's lease may change it.
type Base struct {
	manifest
	folder tasks.Folder
	dir    string
}

// A manifest is what is stored of a base, beside its packs.
type manifest struct {
	Dirs  state.Dirs
	Files map[string]File
	// Others are the outermost paths that were there and were no sources, in order. Nothing at them ever lands.
	Others []string

	IsSettled bool
	// Copied are the sources of the task's tree before any agent worked in it. They differ from Files where a path
	// was mended, where the grant hides a file, and where a setup command wrote.
	Copied map[string]File
	// CopiedOthers is to that tree what Others is to the user's.
	CopiedOthers []string
	// Repository is that tree's, at the same moment.
	Repository repository
}

func baseDir(private string) string { return filepath.Join(private, "base") }

func manifestPath(dir string) string { return filepath.Join(dir, "manifest") }

// Open reads a task's base.
func Open(folder tasks.Folder) (*Base, error) {
	b := &Base{folder: folder, dir: baseDir(folder.Private)}
	if err := readList(manifestPath(b.dir), &b.manifest); err != nil {
		return nil, fmt.Errorf("cannot read the files that the task started from: %w", err)
	}
	for _, files := range []map[string]File{b.Files, b.Copied} {
		for rel, f := range files {
			f.packDir = b.dir
			files[rel] = f
		}
	}
	return b, nil
}

func (b *Base) save() error {
	if err := syncDir(b.dir); err != nil {
		return err
	}
	return writeList(manifestPath(b.dir), &b.manifest)
}

// Tree is the real path of the task's own files, unless a link has been put in their place.
func (b *Base) Tree() string {
	return filepath.Join(grant.RealPath(b.folder.Work), filepath.Base(b.folder.Tree()))
}

// Has reports whether the base has a file or a link at a path.
func (b *Base) Has(rel string) bool { return b.Files[rel].Exists }

// Edits returns, in order of path, those that give a directory the base's sources. The directory is empty, or is a
// copy of the project from a later moment. Files of over 16 MiB are taken from that moment, or from the project.
func (b *Base) Edits(ctx context.Context, dir string) (edits []ready.Edit, err error) {
	rules := newRules(b.folder.Project, b.Dirs)
	defer rules.close()
	found, _, err := b.scanCopy(ctx, rules, grant.RealPath(dir))
	if err != nil {
		return nil, err
	}
	for _, rel := range pathsOf(b.Files, found) {
		want := b.Files[rel]
		if want.isPutOff() && found[rel].Exists {
			continue
		}
		if want.isPutOff() {
			want, err = look(join(b.folder.Project, rel))
		}
		if err != nil {
			return nil, err
		}
		if !want.Same(found[rel]) {
			edits = append(edits, want.Edit(rel))
		}
	}
	return edits, nil
}

// Settle says that nothing in the task's tree so far is work. Call it once, when the copy has been made, mended and
// set up. A source that the tree lacks then is not taken to have been removed.
func (b *Base) Settle(ctx context.Context) error {
	rules := newRules(b.folder.Project, b.Dirs)
	defer rules.close()
	found, others, err := b.scanCopy(ctx, rules, b.Tree())
	if err != nil {
		return err
	}
	pack := newPack(b.dir)
	defer pack.close()
	for rel, f := range found {
		stored := b.Files[rel]
		if !f.Same(stored) {
			stored, err = pack.put(f)
		}
		if err != nil {
			return fmt.Errorf("cannot store %q: %w", rel, err)
		}
		if b.Files[rel].isPutOff() {
			b.Files[rel] = withStampOf(join(b.folder.Project, rel), stored)
		}
		stored.Stamp = f.Stamp
		found[rel] = stored
	}
	b.Repository, err = b.readRepository()
	if err != nil {
		return err
	}
	b.Copied = found
	b.CopiedOthers = others
	b.IsSettled = true
	return b.save()
}

// withStampOf gives a version the stamp of a file that has it, by which the next base can share it.
func withStampOf(real string, f File) File {
	f.Stamp = filestamp.Stamp{}
	if now, err := look(real); err == nil && now.Same(f) {
		f.Stamp = now.Stamp
	}
	return f
}

// scanCopy describes the sources in a copy of the project. A new path is one unless it is ignored by the user's rules,
// as they were or as they are, or by the copy's own. So an agent can keep a file of its own from landing, which is
// then named, but cannot make an ignored one land.
func (b *Base) scanCopy(ctx context.Context, r *rules, dir string) (files map[string]File, others []string, err error) {
	known := map[string]bool{}
	for _, files := range []map[string]File{b.Files, b.Copied} {
		for rel := range files {
			addWithParents(known, rel)
		}
	}
	isSource := func(seen sighting) bool {
		_, wasOther := slices.BinarySearch(b.Others, seen.rel)
		if known[seen.rel] || wasOther {
			return known[seen.rel]
		}
		return r.admits(seen) && !seen.scope.Ignores(seen.info.Name(), seen.info.IsDir())
	}
	found := newTree()
	visit := func(seen sighting) (err error) {
		if seen.info.Size() > maxSource {
			return errors.New("it has grown past 1 GiB, which is more than can land; have the task shorten it")
		}
		f := b.Copied[seen.rel]
		if !f.isStill(seen.info) {
			f, err = read(join(dir, seen.rel), seen.info.Mode(), func(int64) io.Writer { return io.Discard })
		}
		found.add(seen.rel, f)
		return err
	}
	others, err = (&scan{root: dir, isSource: isSource, visit: visit}).run(ctx)
	return found.files, others, err
}

// pathsOf lists the paths of some trees, each directory's before those below it.
func pathsOf(trees ...map[string]File) (paths []string) {
	for _, files := range trees {
		paths = slices.AppendSeq(paths, maps.Keys(files))
	}
	slices.SortFunc(paths, walk.Compare)
	return slices.Compact(paths)
}
