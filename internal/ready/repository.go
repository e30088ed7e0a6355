package ready

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
)

// This file gives a stage a repository of its own without running git. It has the original's index, HEAD, refs and
// config, so git says the same in both, and it borrows the objects.

// A loan is a directory of the original's objects, and the place of the stage's own that borrows from it.
type loan struct {
	from string // a real path
	to   string // below the root, with slashes
}

// A repositoryCopier is one call of copyRepository.
type repositoryCopier struct {
	Copy
	ctx   context.Context
	root  *os.Root
	loans []loan
}

// copyRepository makes the copy's .git, if the original has one that may be read. The caller must then call lend.
func (c Copy) copyRepository(ctx context.Context, root *os.Root) ([]loan, error) {
	dirs := gitfile.Locate(c.Source, func(file string) []byte {
		if !c.mayRead(grant.RealPath(file)) {
			return nil
		}
		return readText(grant.RealPath(file))
	})
	own, common := grant.RealPath(dirs.Git), grant.RealPath(dirs.Common)
	if _, err := nolinks.Lstat(filepath.Join(own, "HEAD")); err != nil || !c.mayRead(own) || !c.mayRead(common) {
		return nil, nil
	}

	r := &repositoryCopier{Copy: c, ctx: ctx, root: root}
	if own != common {
		// A linked work tree's own files come first, and the main one's of the same names are then passed over.
		if err := r.copyDir(own, ".git", "commondir", "gitdir", "locked"); err != nil {
			return nil, err
		}
		if err := r.copyDir(common, ".git", "index", "modules", "config.worktree", "MERGE_HEAD"); err != nil {
			return nil, err
		}
	} else if err := r.copyDir(common, ".git"); err != nil {
		return nil, err
	}
	if err := r.skipDenied(own); err != nil {
		return nil, err
	}
	if common == c.inSource(".git") {
		return r.loans, nil
	}
	// The config may say that the work tree is elsewhere, or that there is none. The last setting wins.
	config := append(readText(filepath.Join(common, "config")), "\n[core]\n\tbare = false\n\tworktree = ..\n"...)
	return r.loans, root.WriteFile(".git/config", config, 0o666)
}

// copyDir copies a directory of git's but for some of its entries. It leaves alone the files that are there already.
func (r *repositoryCopier) copyDir(from, to string, except ...string) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	entries, _ := readDir(from)
	if err := r.root.MkdirAll(to, 0o777); err != nil {
		return err
	}
	isRepository := walk.Has(entries, "HEAD") && walk.Has(entries, "objects")
	if isRepository {
		if objects := grant.RealPath(filepath.Join(from, "objects")); r.World.MayReadAll(objects) {
			r.loans = append(r.loans, loan{from: objects, to: to + "/objects"})
		}
		// Other tools keep their own data in there too, which can be large.
		except = append(except, "objects", "worktrees", "lfs", "annex", "exarch-carried")
	}
	for _, entry := range entries {
		name := entry.Name()
		real := filepath.Join(from, name)
		var err error
		switch {
		case slices.Contains(except, name) || strings.HasSuffix(name, ".lock") || !r.mayRead(real):
		case entry.IsDir():
			err = r.copyDir(real, path.Join(to, name))
		case entry.Type().IsRegular():
			err = r.copyFile(real, path.Join(to, name))
		case entry.Type() == fs.ModeSymlink && (name == "hooks" || path.Base(to) == "hooks"):
			err = r.copyHookLink(real, path.Join(to, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile keeps a file's time, by which git judges the index.
func (r *repositoryCopier) copyFile(real, to string) error {
	if _, err := r.root.Lstat(to); err == nil {
		return nil
	}
	from, err := open(real)
	if err != nil {
		return nil // git has removed it meanwhile
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	if strings.HasPrefix(info.Name(), "config") {
		return r.root.WriteFile(to, r.move(readText(real)), 0o666) // core.worktree may name the original
	}
	if err := create(r.root, to, info.Mode().Perm(), from); err != nil {
		return err
	}
	return r.root.Chtimes(to, info.ModTime(), info.ModTime())
}

// copyHookLink has a link that leads into the original lead into the copy.
func (r *repositoryCopier) copyHookLink(real, to string) error {
	target := grant.RealPath(real)
	if grant.Within(target, r.Source) {
		target = r.Dir + strings.TrimPrefix(target, r.Source)
	}
	if err := r.root.Symlink(target, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// lend has the stage's repository find objects in a directory.
func (l loan) lend(root *os.Root, objects string) error {
	for _, dir := range []string{"info", "pack"} {
		if err := root.MkdirAll(path.Join(l.to, dir), 0o777); err != nil {
			return err
		}
	}
	return root.WriteFile(path.Join(l.to, "info", "alternates"), []byte(objects+"\n"), 0o666)
}

// isSubmodulePointer reports whether a .git file leads, by a relative path, to a repository within the project's.
func (c Copy) isSubmodulePointer(rel string) bool {
	target := gitfile.ParsePointer(readText(c.inSource(rel)))
	return !path.IsAbs(target) && strings.HasPrefix(path.Join(path.Dir(rel), target), ".git/modules/")
}
