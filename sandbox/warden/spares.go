//go:build linux && (amd64 || arm64)

package warden

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// Without mounts, a directory that holds an excluded path is granted entry by entry, and so is closed: no rule would
// cover a new entry. But a rule binds to a file, whatever its name. So the cell has rules for some spare files and
// directories, which are empty. When a program makes an entry in a closed directory, a spare is moved there for it.

// A spareKind is files or directories.
type spareKind struct {
	folder string
	least  int // how many a cell starts with
}

var (
	spareFiles = spareKind{folder: "files", least: 128}
	spareDirs  = spareKind{folder: "dirs", least: 32}
)

const (
	// A stock that has run out is made spareGrowth times as large, up to mostGrowth times its first size.
	spareGrowth = 8
	mostGrowth  = 64
)

// stockFor returns the directory of the cell's spares that can be moved to dir, or "" if there is no place for any.
func (c *cell) stockFor(dir string, kind spareKind) string {
	for _, place := range c.policy.Spares {
		if mount := mountOf(dir); mount != 0 && mount == mountOf(filepath.Dir(place)) {
			// Another policy's rules must not follow a spare to where only this one may write.
			sum := sha256.Sum256([]byte(c.policy.Key))
			return filepath.Join(place, fmt.Sprintf("%x", sum[:8]), kind.folder)
		}
	}
	return ""
}

// mountOf returns the number of the mount that a path is on, or zero.
func mountOf(path string) uint64 {
	var stat unix.Statx_t
	unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id
}

// allowSpares stocks up on spares for the closed directories, and gives them the rights of those directories.
func (r *rules) allowSpares() {
	if r.warden.Namespaces || len(r.policy.Spares) == 0 {
		return
	}
	holes := r.holes(grant.Region.Writable)
	var access uint64 = accessRead | accessList | accessWrite | accessExec
	if slices.ContainsFunc(holes, func(hole string) bool { return !r.view.At(filepath.Dir(hole)).Runnable() }) {
		access &^= accessExec
	}
	var stocked []string
	for _, hole := range holes {
		for _, kind := range []spareKind{spareFiles, spareDirs} {
			stock := r.stockFor(filepath.Dir(hole), kind)
			if stock != "" && !slices.Contains(stocked, stock) {
				stocked = append(stocked, stock)
				r.allowStock(stock, kind, access)
			}
		}
	}
}

// allowStock fills one directory of spares. If it cannot, a new entry is still made, but has no rule at first.
func (r *rules) allowStock(stock string, kind spareKind, access uint64) {
	dir, err := makeStock(stock)
	if err != nil {
		return
	}
	defer dir.Close()
	fd := int(dir.Fd())
	names, _ := dir.Readdirnames(-1)

	if r.stockSizes == nil {
		r.stockSizes = map[string]int{}
	}
	size, wasFilled := r.stockSizes[stock]
	if wasFilled && len(names) == 0 {
		size = min(size*spareGrowth, kind.least*mostGrowth)
	}
	size = max(size, kind.least)
	r.stockSizes[stock] = size

	// A program that is still running has no rule for a newer spare, so the old ones are used first.
	if len(names) < size/2 {
		for len(names) < size {
			name := rand.Text()
			if kind.make(fd, name, 0o600) != nil {
				break
			}
			names = append(names, name)
		}
	}
	for _, name := range names {
		r.add(fd, name, access)
	}
}

// makeStock makes and opens a stock's directory. A program may be able to write there, so no link is followed.
func makeStock(stock string) (*os.File, error) {
	policyDir := filepath.Dir(stock)
	for _, dir := range []string{filepath.Dir(policyDir), policyDir, stock} {
		if parent, err := openDir(filepath.Dir(dir)); err == nil {
			unix.Mkdirat(int(parent), filepath.Base(dir), 0o700)
			unix.Close(int(parent))
		}
	}
	return nolinks.Open(stock, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

func openDir(real string) (handle, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, real, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	return handle(fd), err
}

// make makes an empty entry of this kind in a directory.
func (kind spareKind) make(dir int, name string, mode uint32) error {
	if kind == spareDirs {
		return unix.Mkdirat(dir, name, mode|0o100)
	}
	return unix.Mknodat(dir, name, unix.S_IFREG|mode, 0)
}

// moveSpare puts a spare at an entry. It reports false if there is none to be had.
func (c *cell) moveSpare(kind spareKind, to entry) (moved bool, err error) {
	stock := c.stockFor(filepath.Dir(to.path), kind)
	if stock == "" {
		return false, nil
	}
	dir, err := nolinks.Open(stock, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false, nil
	}
	defer dir.Close()
	const enoughToChooseFrom = 8 // another command may take one first
	spares, _ := dir.ReadDir(enoughToChooseFrom)
	for _, spare := range spares {
		if isRightKind := spare.IsDir() == (kind == spareDirs) && spare.Type()&^os.ModeDir == 0; !isRightKind {
			continue
		}
		err := unix.Renameat2(int(dir.Fd()), spare.Name(), int(to.dir), to.name, unix.RENAME_NOREPLACE)
		if err == nil || err == unix.EEXIST {
			return err == nil, err
		}
	}
	return false, nil
}
