package skill

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on one skill, or on one archive of them.
const (
	maxBytes = 256 << 20
	maxFiles = 20_000
)

var errTooLarge = errors.New("it is larger than 256 MiB or 20,000 files")

// Files is all of a skill, in memory, so that what is checked is what is used.
type Files map[string]file

type file struct {
	content    []byte
	executable bool
}

func newFile(content []byte, mode fs.FileMode) file {
	const ownerMayRun = 0o100
	return file{content: content, executable: mode&ownerMayRun != 0}
}

func (f file) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if f.executable {
		return os.WriteFile(path, f.content, 0o755)
	}
	return os.WriteFile(path, f.content, 0o644)
}

// readFile reads a file of at most limit bytes. It follows links only within the folder.
func readFile(root *os.Root, name string, limit int64) (file, error) {
	info, err := root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{}, err
	case err != nil:
		return file{}, fmt.Errorf("%s leaves the skill's folder, or cannot be read: %w", name, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return file{}, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > limit:
		return file{}, fmt.Errorf("%s is too large", name)
	}
	content, err := root.ReadFile(name)
	return newFile(content, info.Mode()), err
}

// ReadFolder reads everything but a top-level .git.
func ReadFolder(dir string) (Files, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := Files{}
	bytesLeft := int64(maxBytes)
	return files, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".git" && entry.IsDir():
			return fs.SkipDir
		case err != nil, entry.IsDir(), name == ".git":
			return err
		case len(files) == maxFiles:
			return errTooLarge
		}
		files[name], err = readFile(root, name, bytesLeft)
		bytesLeft -= int64(len(files[name].content))
		return err
	})
}

// text returns the content of SKILL.md, which people also spell in other cases.
func (files Files) text() []byte {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.EqualFold(name, textFile) {
			return files[name].content
		}
	}
	return nil
}

// below returns the files in a folder, by their names there.
func (files Files) below(dir string) Files {
	prefix := dir + "/"
	if dir == "." {
		prefix = ""
	}
	inside := Files{}
	for name, f := range files {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			inside[rest] = f
		}
	}
	return inside
}

// listing is what a signature is over: every file's name, its content, and whether it is a program.
func (files Files) listing() []byte {
	listing := []byte("exarch skill 1\n")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name != signatureFile {
			f := files[name]
			listing = fmt.Appendf(listing, "%x %t %q\n", sha256.Sum256(f.content), f.executable, name)
		}
	}
	return listing
}

// digest returns a short name for exactly these files.
func (files Files) digest() string { return fmt.Sprintf("%.16x", sha256.Sum256(files.listing())) }

// writeAs makes dir hold exactly these files, all at once.
func (files Files) writeAs(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), ".writing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	newDir := filepath.Join(work, "new")
	for name, f := range files {
		if err := f.write(filepath.Join(newDir, filepath.FromSlash(name))); err != nil {
			return err
		}
	}

	oldDir := filepath.Join(work, "old")
	moveErr := os.Rename(dir, oldDir) // it fails if there is nothing to replace
	err = os.Rename(newDir, dir)
	if err != nil && moveErr == nil {
		restoreErr := os.Rename(oldDir, dir)
		return errors.Join(err, restoreErr)
	}
	return err
}

// sameAs reports whether dir holds exactly these files.
func (files Files) sameAs(dir string) bool {
	other, err := ReadFolder(dir)
	return err == nil && bytes.Equal(other.listing(), files.listing())
}
