// Package spare keeps a copy of a git repository while an agent works. Undo never writes to .git,
// and an agent that may commit may also delete, so without this, history that was never pushed could be lost.
package spare

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/gofrs/flock"
)

// maxCopied bounds what is copied where links cannot be made.
const maxCopied = 256 << 20

// A Copy is made of hard links, which cost no space. That is enough, because git replaces files and never rewrites them.
type Copy struct {
	Dir, GitDir string
	lock        *flock.Flock
}

// Make copies gitDir to a new directory in store. It first removes the copies that earlier sessions left and that are not needed.
func Make(gitDir, store string) (_ *Copy, err error) {
	if err := os.MkdirAll(store, 0o700); err != nil {
		return nil, err
	}
	earlier, _ := os.ReadDir(store)
	for _, entry := range earlier {
		if entry.IsDir() {
			if c, ok := claim(gitDir, filepath.Join(store, entry.Name())); ok {
				c.Close()
			}
		}
	}
	c, ok := claim(gitDir, filepath.Join(store, strings.ToLower(rand.Text()[:8])))
	if !ok {
		return nil, errors.New("cannot lock a file in " + store)
	}
	if err := c.fill(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func claim(gitDir, dir string) (*Copy, bool) {
	c := &Copy{Dir: dir, GitDir: gitDir, lock: flock.New(dir + ".lock")}
	free, _ := c.lock.TryLock()
	return c, free
}

// fill leaves out config and hooks. They are protected where they are, and a second name for one would look like tampering.
func (c *Copy) fill() error {
	room := int64(maxCopied)
	return filepath.WalkDir(c.GitDir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(c.GitDir, path)
		parts := strings.Split(name, string(filepath.Separator))
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == "info" && !slices.Contains(parts, "refs"):
			return fs.SkipDir
		case entry.IsDir():
			err = os.Mkdir(filepath.Join(c.Dir, name), 0o700)
		case entry.Type().IsRegular() && slices.ContainsFunc(parts, isHistory) && !strings.HasSuffix(name, ".lock"):
			if os.Link(path, filepath.Join(c.Dir, name)) != nil {
				err = copyFile(path, filepath.Join(c.Dir, name), &room)
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // git has just replaced it
			return nil
		}
		return err
	})
}

func isHistory(name string) bool {
	return slices.Contains([]string{"objects", "refs", "packed-refs", "reftable", "HEAD", "logs", "index", "shallow"}, name) || strings.HasPrefix(name, "sharedindex.")
}

func copyFile(from, to string, room *int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil {
		*room -= info.Size()
	}
	if *room < 0 {
		return errors.New("it is over 256 MiB, and on another file system than exarch's state")
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Needed reports whether the repository has lost most of the copy's objects. Repacking moves them, and loses only garbage.
func (c *Copy) Needed() bool {
	files := objectFiles(c.Dir)
	if !slices.ContainsFunc(files, func(name string) bool { return !exists(filepath.Join(c.GitDir, name)) }) {
		return false
	}
	had := objectNames(c.Dir, files)
	has := objectNames(c.GitDir, objectFiles(c.GitDir))
	lost := 0
	for _, name := range had {
		if _, found := sort.Find(len(has), func(i int) int { return bytes.Compare(name, has[i]) }); !found {
			lost++
		}
	}
	return 2*lost > len(had)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// objectFiles lists a repository's loose objects and packs.
func objectFiles(gitDir string) []string {
	loose, _ := fs.Glob(os.DirFS(gitDir), "objects/??/*")
	packs, _ := fs.Glob(os.DirFS(gitDir), "objects/pack/*.pack")
	return append(loose, packs...)
}

// objectNames gives the names of the objects in files, sorted.
func objectNames(gitDir string, files []string) (names [][]byte) {
	for _, file := range files {
		if pack, ok := strings.CutSuffix(file, ".pack"); ok {
			// A pack is named by a hash of the repository's kind.
			names = append(names, packed(filepath.Join(gitDir, pack+".idx"), len(pack[strings.LastIndex(pack, "-")+1:])/2)...)
		} else if name, err := hex.DecodeString(strings.Replace(strings.TrimPrefix(file, "objects/"), "/", "", 1)); err == nil {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, bytes.Compare)
	return names
}

// packed reads a pack's index: a header, 256 running counts, then the names.
func packed(index string, size int) [][]byte {
	const start = 8 + 256*4
	if info, err := os.Lstat(index); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<30 {
		return nil
	}
	data, _ := os.ReadFile(index)
	if len(data) < start || size == 0 {
		return nil
	}
	count := min(int(binary.BigEndian.Uint32(data[start-4:])), (len(data)-start)/size)
	return slices.Collect(slices.Chunk(data[start:start+count*size], size))
}

// Close removes the copy, unless it is needed.
func (c *Copy) Close() error {
	defer c.lock.Unlock()
	if c.Needed() {
		return nil
	}
	return errors.Join(os.RemoveAll(c.Dir), os.Remove(c.lock.Path()))
}
