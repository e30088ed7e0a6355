package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/reflink"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/watchdog"
	"github.com/exarch-go/exarch/internal/worktree"
)

const (
	// maxCopied is the most bytes that one copy takes, where files cannot be cloned.
	maxCopied = 8 << 30
	// A copy leaves a tenth of the disk free, or this much if that is less.
	maxReserve = 10 << 30
	// leastRoom is taken even so, since such files as .env are small and needed.
	leastRoom = 4 << 20
	// attempts is how often packages are copied, if they keep changing meanwhile.
	attempts = 3
)

var errNoRoom = errors.New("it is too large to copy")

// A filler is one call of Fill.
type filler struct {
	Copy
	room int64 // how many more bytes may be copied
	// hasCheckout is false if the sources are carried too.
	hasCheckout bool

	mu     sync.Mutex
	report Report
}

// Fill gives the copy's directory all that the original has and it lacks, and mends what it had already.
func (c Copy) Fill(ctx context.Context) (Report, error) {
	return c.fill(ctx, roomFor(c.Dir, 0))
}

// roomFor returns how many bytes a copy in a directory may take, of which it has taken some already.
func roomFor(dir string, taken int64) int64 {
	free, total, known := watchdog.Space(dir)
	if !known {
		return maxCopied
	}
	spare := free - min(total/10, maxReserve)
	return min(maxCopied, taken+max(spare, leastRoom))
}

func (c Copy) fill(ctx context.Context, room int64) (Report, error) {
	_, err := nolinks.Lstat(c.inCopy(".git"))
	f := &filler{Copy: c, room: room, hasCheckout: err == nil}
	missing, present, err := f.compare(ctx)
	if err != nil {
		return Report{}, err
	}
	var loads []*load
	for _, top := range missing {
		loads = append(loads, f.survey(ctx, top))
	}
	// If room runs out, it is a data set that stays behind, and not .env.
	slices.SortFunc(loads, func(a, b *load) int { return cmp.Compare(a.bytes.Load(), b.bytes.Load()) })
	for _, l := range loads {
		if err := f.bring(ctx, l); err != nil {
			return Report{}, fmt.Errorf("copying %s: %w", l.top.rel, err)
		}
	}
	// Links come last, when all that they may lead to is there.
	for _, rel := range present {
		if err := f.mendCheckedOut(rel); err != nil {
			return Report{}, fmt.Errorf("mending %s: %w", rel, err)
		}
	}
	slices.Sort(f.report.Edited)
	f.report.Gaps = f.sortedGaps()
	return f.report, nil
}

func (f *filler) sortedGaps() []Gap {
	slices.SortFunc(f.report.Gaps, func(a, b Gap) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(f.report.Gaps)
}

// bring copies a load, or makes a gap of it.
func (f *filler) bring(ctx context.Context, l *load) error {
	rel := l.top.rel
	carriedBefore := len(f.report.Carried)
	for range attempts {
		if l.count.Load() > maxEntries {
			f.noteGap(rel, tooManyFiles)
			return nil
		}
		fits := l.bytes.Load() <= f.room
		err := f.copyTree(ctx, l.top, fits)
		if err == nil && !(l.installed.Load() && f.hasChanged(l.top)) {
			if fits {
				f.room -= l.bytes.Load()
			}
			return nil
		}
		if err != nil && !errors.Is(err, errNoRoom) {
			return err
		}

		f.report.Carried = f.report.Carried[:carriedBefore]
		if err := f.remove(rel); err != nil {
			return err
		}
		if err != nil {
			f.noteGap(rel, l.lacksRoom())
			return nil
		}
		info, err := nolinks.Lstat(f.inSource(rel))
		if err != nil {
			break
		}
		l = f.survey(ctx, &entry{rel: rel, info: info})
	}
	f.noteGap(rel, "it kept changing while it was copied")
	return nil
}

// copyTree copies an entry and all below it. Unless it fits, its files must be cloned.
func (f *filler) copyTree(ctx context.Context, top *entry, fits bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	parent := &entry{rel: path.Dir(top.rel), children: []*entry{top}}
	walk.Parallel([]*entry{parent}, func(dir *entry) []*entry {
		dirs, err := f.copyChildren(ctx, dir, fits)
		if err != nil {
			stop(err)
		}
		return dirs
	})
	return context.Cause(ctx)
}

// copyChildren copies the entries of one directory, and returns those that are directories.
func (f *filler) copyChildren(ctx context.Context, dir *entry, fits bool) (dirs []*entry, err error) {
	to, err := nolinks.OpenDir(f.inCopy(dir.rel))
	if err != nil {
		return nil, err
	}
	defer to.Close()
	var carried []worktree.Carried
	for _, child := range dir.children {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		item := worktree.Carried{Path: child.rel}
		switch {
		case child.info.IsDir():
			err = to.Mkdir(child.info.Name(), child.info.Mode().Perm()|0o700)
			dirs = append(dirs, child)
		case child.info.Mode().IsRegular():
			err = f.copyFile(child, to, fits)
			item.Modified = child.info.ModTime().UnixNano()
		default:
			err = f.copyLink(child, to)
		}
		if err != nil {
			return nil, err
		}
		carried = append(carried, item)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.report.Carried = append(f.report.Carried, carried...)
	return dirs, nil
}

// copyFile keeps a file's time, by which builds tell that it is older than the sources that were just checked out.
func (f *filler) copyFile(e *entry, to *os.Root, fits bool) error {
	from, err := open(f.inSource(e.rel))
	if err != nil {
		f.noteUnread(e.rel, err)
		return nil
	}
	defer from.Close()
	mended, err := f.mendCarried(e.rel, from, e.info.Size())
	if reason, ok := errors.AsType[unmendable](err); ok {
		f.noteGap(e.rel, string(reason))
		return nil
	}
	if err != nil {
		return err
	}

	name := e.info.Name()
	perm := e.info.Mode().Perm()
	switch {
	case mended != nil:
		err = create(to, name, perm, mended)
	case fits:
		err = cloneOrCopy(from, to, name, perm)
	case reflink.Clone(from, to, name, perm) != nil:
		err = errNoRoom
	}
	if err != nil || (!f.hasCheckout && isCompiled(e.rel)) {
		return err
	}
	return to.Chtimes(name, e.info.ModTime(), e.info.ModTime())
}

// isCompiled reports whether a file looks like the source of a program that may have the project's path built in.
// With a new time, it is compiled again.
func isCompiled(rel string) bool {
	isSource := slices.Contains([]string{".rs", ".c", ".cc", ".cpp", ".cxx"}, path.Ext(rel))
	return isSource && !isPackageContent(rel) && !strings.Contains("/"+rel, "/target/")
}

func create(dir *os.Root, name string, perm fs.FileMode, content io.Reader) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (f *filler) copyLink(e *entry, to *os.Root) error {
	target, ok := f.readLink(e)
	if !ok {
		return nil
	}
	return to.Symlink(f.mendTarget(e.rel, target), e.info.Name())
}

// readLink returns the target of one of the original's links, or makes a gap of it.
func (f *filler) readLink(e *entry) (target string, ok bool) {
	from, err := nolinks.OpenDir(f.inSource(path.Dir(e.rel)))
	if err == nil {
		defer from.Close()
		target, err = from.Readlink(e.info.Name())
	}
	if err != nil {
		f.noteUnread(e.rel, err)
	}
	return target, err == nil
}

func (c Copy) remove(rel string) error {
	parent, err := nolinks.OpenDir(c.inCopy(path.Dir(rel)))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.RemoveAll(path.Base(rel))
}

func (f *filler) noteGap(rel, reason string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.report.Gaps = append(f.report.Gaps, Gap{Path: rel, Reason: reason})
}

// cloneOrCopy leaves the choice to copy_file_range where there is that, since io.Copy calls it.
func cloneOrCopy(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	if runtime.GOOS != "linux" && reflink.Clone(from, dir, name, perm) == nil {
		return nil
	}
	return create(dir, name, perm, from)
}
