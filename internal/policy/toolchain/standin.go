package toolchain

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/grant"
)

// An entry is one thing that exarch puts in a project's cache: a link, or else a file.
type entry struct {
	name   string // below the cache
	target string // of a link
	// content gives a file's. It is written again only if the version has changed, so the tool may add to it.
	content func() ([]byte, error)
	version string
	mode    fs.FileMode
}

// A sharing turns paths in one of the user's directories into entries of its stand-in.
// It leaves out what the grant does not let be read, to which a link would only stop the tool.
type sharing struct {
	from  string // a real path
	to    string // below the cache
	stack grant.Stack
}

func (s sharing) nameOf(path string) string { return s.to + strings.TrimPrefix(path, s.from) }

func (s sharing) links(paths []string) (entries []entry) {
	for _, path := range paths {
		if allows(s.stack, grant.Read, path) || allows(s.stack, grant.Read, grant.RealPath(path)) {
			entries = append(entries, entry{name: s.nameOf(path), target: path})
		}
	}
	return entries
}

func (s sharing) copies(paths []string) (entries []entry) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !allows(s.stack, grant.Read, grant.RealPath(path)) {
			continue
		}
		entries = append(entries, entry{
			name:    s.nameOf(path),
			content: func() ([]byte, error) { return os.ReadFile(path) },
			version: fmt.Sprint(info.ModTime().UnixNano(), info.Size()),
			mode:    info.Mode().Perm() | 0o600,
		})
	}
	return entries
}

// textEntry returns an entry for a file that exarch has made up.
func textEntry(name, text string) entry {
	content := func() ([]byte, error) { return []byte(text), nil }
	return entry{name: name, content: content, version: text, mode: 0o600}
}

// placedFile lists the entries that are in a cache, each with its target or version.
const placedFile = "shared.json"

// furnish puts entries in a cache, and takes out those of an earlier call that are no longer wanted.
// Of two with one name, the first counts. Programs write there too, so nothing in it is followed out of it.
func furnish(root *os.Root, entries []entry) {
	before := readPlaced(root)
	wanted := map[string]bool{}
	for _, e := range entries {
		wanted[e.name] = true
	}
	for name := range before {
		if !wanted[name] {
			removeUnlessDir(root, name)
		}
	}

	placed := map[string]string{}
	for _, e := range entries {
		if _, done := placed[e.name]; !done && e.place(root, before[e.name]) {
			placed[e.name] = e.target + e.version
		}
	}
	if !maps.Equal(before, placed) {
		text, _ := json.Marshal(placed)
		replace(root, placedFile, func(temp string) error { return root.WriteFile(temp, text, 0o600) })
	}
}

// removeUnlessDir leaves what a tool has made in an entry's place.
func removeUnlessDir(root *os.Root, name string) {
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		root.Remove(name)
	}
}

func readPlaced(root *os.Root) (placed map[string]string) {
	// A program may have put a FIFO there.
	file, err := root.OpenFile(placedFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		json.NewDecoder(io.LimitReader(file, 64<<20)).Decode(&placed)
	}
	return placed
}

// place puts an entry in a cache unless it is there already, and reports whether it is there now.
// Was is the target or version that it had last time.
func (e entry) place(root *os.Root, was string) bool {
	info, err := root.Lstat(e.name)
	exists := err == nil
	if e.content != nil {
		return (exists && was == e.version) || e.write(root)
	}

	// A download that failed leaves an empty directory.
	if !exists || (info.IsDir() && root.Remove(e.name) == nil) {
		root.MkdirAll(filepath.Dir(e.name), 0o700)
		err = root.Symlink(e.target, e.name)
		return err == nil || os.IsExist(err) // another session may have been quicker
	}
	if info.Mode().Type() != fs.ModeSymlink {
		return false // the tool has made its own
	}
	if was != e.target {
		replace(root, e.name, func(temp string) error { return root.Symlink(e.target, temp) })
	}
	return true
}

func (e entry) write(root *os.Root) bool {
	content, err := e.content()
	if err != nil {
		return false
	}
	replace(root, e.name, func(temp string) error {
		err = root.WriteFile(temp, content, e.mode)
		return err
	})
	return err == nil
}
