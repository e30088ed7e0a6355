package guard

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// files is the part of a world that reads and changes files for the shell, in this process.
type files struct {
	options   *Options
	paths     *paths
	judge     *judge
	approvals *approvals
}

// Open opens a file or a directory for reading. Reading a pipe or a terminal ends when ctx does.
func (f *files) Open(ctx context.Context, path string) (*os.File, error) {
	file, err := f.openToRead(ctx, path)
	if err != nil {
		return nil, err
	}
	// Only what can block takes a deadline, and finding that out costs no system call.
	canBlock := file.SetDeadline(time.Time{}) == nil
	if !canBlock {
		return file, nil
	}
	context.AfterFunc(ctx, func() { file.SetDeadline(time.Now()) })
	if err := awaitWriter(file); err != nil {
		file.Close()
		return nil, pathError("open", path, errors.Join(context.Cause(ctx), err))
	}
	return file, nil
}

func (f *files) openToRead(ctx context.Context, path string) (*os.File, error) {
	const flags = os.O_RDONLY | nolinks.NoWait
	if f.paths.unrestricted {
		return os.OpenFile(path, flags, 0)
	}
	// Nearly every path is real already, which opening it proves.
	request := grant.Request{Kind: grant.Read, Target: f.paths.outside(path)}
	if filepath.Clean(path) == path && f.judge.decide(request).Verdict == grant.Allow {
		if file, err := f.paths.mount.OpenAs(request.Target, path, flags, 0); !errors.Is(err, nolinks.ErrLink) {
			return file, pathError("open", path, err)
		}
	}

	request.Target = f.paths.real(path)
	if decision := f.judge.decideAsking(ctx, request); decision.Verdict != grant.Allow {
		return nil, f.judge.refuse(world.Effect{Kind: grant.Read, Target: path}, request, decision)
	}
	file, err := f.paths.mount.OpenAs(request.Target, path, flags, 0)
	return file, pathError("open", path, err)
}

// checkVisible allows a look at what may be read, and at the directories on the way there.
func (f *files) checkVisible(path, real string) error {
	request := grant.Request{Kind: grant.Read, Target: real}
	decision := f.judge.decide(request)
	isReadableBelow := func(r grant.Region) bool { return r.Read == grant.Allow && grant.Within(r.Path, real) }
	isVisible := decision.Verdict == grant.Allow || decision.Cause == grant.Closed // the question waits for Open
	if isVisible || slices.ContainsFunc(f.judge.regions(), isReadableBelow) {
		return nil
	}
	return f.judge.refusal(world.Effect{Kind: grant.Read, Target: path}, request, decision).denial()
}

// Stat describes a file, following symbolic links.
func (f *files) Stat(path string) (fs.FileInfo, error) {
	if f.paths.unrestricted {
		return os.Stat(path)
	}
	return f.statReal(path, f.paths.real(path))
}

// statReal is Stat for a caller that has found the real path.
func (f *files) statReal(path, real string) (fs.FileInfo, error) {
	if err := f.checkVisible(path, real); err != nil {
		return nil, err
	}
	info, err := f.paths.lstat(real)
	if err != nil {
		return nil, pathError("stat", path, err)
	}
	if info.Mode().Type() == fs.ModeSymlink {
		return nil, pathError("stat", path, nolinks.ErrLink)
	}
	return renamed{FileInfo: info, name: filepath.Base(path)}, nil
}

// renamed describes a link's target under the link's name, as os.Stat does.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

// Lstat describes a file or a symbolic link.
func (f *files) Lstat(path string) (fs.FileInfo, error) {
	real, err := f.visibleEntry(path)
	if err != nil {
		return nil, err
	}
	info, err := f.paths.lstat(real)
	if err == nil && f.paths.mount.Holds(real) {
		info = renamed{FileInfo: info, name: filepath.Base(real)} // its root would be called "."
	}
	return info, pathError("lstat", path, err)
}

// Readlink returns a symbolic link's target.
func (f *files) Readlink(path string) (string, error) {
	real, err := f.visibleEntry(path)
	if err != nil {
		return "", err
	}
	target, err := os.Readlink(f.paths.mount.Path(real))
	return target, pathError("readlink", path, err)
}

// visibleEntry returns the real path of a directory entry, if it may be looked at.
// A link that leads to something visible is visible, as /bin is.
func (f *files) visibleEntry(path string) (string, error) {
	if f.paths.unrestricted {
		return path, nil
	}
	real := f.paths.realEntry(path)
	err := f.checkVisible(path, real)
	if err == nil {
		return real, nil
	}
	if !isProcessFile(real) && f.checkVisible(path, f.paths.real(path)) == nil {
		return real, nil
	}
	return "", err
}

// RealPath resolves every symbolic link in a path that exists.
func (f *files) RealPath(path string) (resolved string, err error) {
	resolved = f.paths.resolve(path)
	if f.paths.unrestricted {
		_, err = os.Stat(path)
	} else {
		_, err = f.statReal(path, f.paths.outside(resolved))
	}
	if err != nil {
		return "", err
	}
	return resolved, nil
}

// Mkdir makes one directory.
func (f *files) Mkdir(ctx context.Context, path string, perm fs.FileMode) error {
	if f.paths.unrestricted && f.options.saver == nil {
		return os.Mkdir(path, perm)
	}
	if _, err := f.Lstat(path); err == nil {
		return pathError("mkdir", path, fs.ErrExist)
	}
	write := f.judgeWrite(path, f.paths.realEntry(path))
	return write.changeEntry(ctx, "mkdir", func(dir *os.Root, name string) error {
		done, err := f.announce(ctx, sandbox.Create, write.request.Target)
		if err != nil {
			return err
		}
		defer done()
		return dir.Mkdir(name, perm)
	})
}

// RemoveAll removes a file or a tree. It removes nothing unless it may remove everything.
func (f *files) RemoveAll(ctx context.Context, path string) error {
	if f.paths.unrestricted && f.options.saver == nil {
		return os.RemoveAll(path)
	}
	real := f.paths.realEntry(path)
	write := f.strictestWriteIn(path, real)
	if write.decision.Verdict == grant.Ask {
		write.request.Target = real // the question must show all that would go
	}
	err := write.changeEntry(ctx, "remove", func(dir *os.Root, name string) error {
		done, err := f.announce(ctx, sandbox.RemoveTree, real)
		if err != nil {
			return err
		}
		defer done()
		return dir.RemoveAll(name)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// strictestWriteIn judges writing a tree and all that is in it, and returns the write that is least allowed.
// A decision can differ only at a path that a rule names or the watch protects.
func (f *files) strictestWriteIn(path, tree string) *write {
	strictest := f.judgeWrite(path, tree)
	named := f.judge.stack.Paths()
	if f.options.Watch != nil {
		named = append(named, f.options.Watch.Paths()...)
	}
	for _, below := range named {
		if !grant.Within(below, tree) {
			continue
		}
		write := f.judgeWrite(path, below)
		if !isStricter(write.decision, strictest.decision) {
			continue
		}
		if _, err := f.paths.lstat(below); err == nil {
			strictest = write
		}
	}
	return strictest
}

func isStricter(decision, than grant.Decision) bool {
	if decision.Verdict == than.Verdict {
		return isAskedEachTime(decision)
	}
	return decision.Verdict < than.Verdict
}
