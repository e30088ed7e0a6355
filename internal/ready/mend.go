package ready

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// This file decides which files are searched for the original's path, and mends them.

const (
	maxText = 64 << 20
	// headSize is how much of a file is read to tell text from binary.
	headSize = 4096
	// maxInterpreterLine is what every kernel reads of a script's first line.
	maxInterpreterLine = 127
)

// unmendable is why a file cannot be made to lead to the copy.
type unmendable string

func (u unmendable) Error() string { return string(u) }

// isManifest reports whether a file is one in which a relative path starts from the file's own directory.
func isManifest(name string) bool {
	return slices.Contains([]string{
		"go.mod", "go.work", "Cargo.toml", "package.json", "tsconfig.json", "Gemfile",
		"pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini",
	}, name)
}

// namesOnlyDependencies reports whether a manifest's paths are this machine's. In the others, one such as /app is more
// likely a container's.
func namesOnlyDependencies(name string) bool {
	return slices.Contains([]string{"go.mod", "go.work", "Cargo.toml"}, name)
}

// isPackageContent reports whether a file came from a registry as it is. That is most files, and they are not read.
// Installers and tools write beside the packages, or under names that start with a dot.
func isPackageContent(rel string) bool {
	rel = "/" + rel
	if i := strings.LastIndex(rel, "/node_modules/"); i >= 0 {
		inside := rel[i+len("/node_modules/"):]
		return !strings.HasPrefix(inside, ".")
	}
	_, inside, found := strings.Cut(rel, "/site-packages/")
	return found && strings.Contains(inside, "/") && path.Base(inside) != "direct_url.json"
}

// isWrittenByTool reports whether a file is known to hold paths of this machine, however short they are.
func isWrittenByTool(rel string) bool {
	name := path.Base(rel)
	inDir := func(dir string) bool { return strings.Contains("/"+rel, "/"+dir+"/") }
	return slices.Contains([]string{"bin", ".bin", "Scripts"}, path.Base(path.Dir(rel))) ||
		slices.Contains([]string{".pth", ".egg-link", ".cmake", ".ninja", ".d"}, path.Ext(name)) ||
		slices.Contains([]string{"pyvenv.cfg", "CMakeCache.txt", "Makefile", "compile_commands.json"}, name) ||
		strings.HasPrefix(name, ".env") || namesOnlyDependencies(name) ||
		slices.ContainsFunc([]string{"site-packages", "CMakeFiles", ".git"}, inDir)
}

// mendCarried returns the content that a file which git ignores should have in the copy, or nil if that is its own.
// It leaves the file's offset alone.
func (c Copy) mendCarried(rel string, file *os.File, size int64) (io.Reader, error) {
	if isPackageContent(rel) {
		return nil, nil
	}
	head, err := readUpTo(file, min(size, headSize))
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte(elfMagic)) {
		return c.mendLibraryPath(rel, file, size)
	}
	isBinary := bytes.IndexByte(head, 0) >= 0
	isLauncher := path.Base(path.Dir(rel)) == "Scripts" && path.Ext(rel) == ".exe"
	if size > maxText || (isBinary && !isLauncher) || !(c.isDistinctive() || isWrittenByTool(rel)) {
		return nil, nil
	}

	text := head
	if size > headSize {
		text, err = readUpTo(file, size)
		if err != nil {
			return nil, err
		}
	}
	moved := c.move(text, c.aliasesIn(pathsNamed(rel, text))...)
	if bytes.Equal(moved, text) {
		return nil, nil
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, unmendable("it is a binary file that holds the project's path")
	}
	if special, found := c.needsQuoting(); found && !(special == ' ' && takesSpaces(rel)) {
		return nil, unmendable(fmt.Sprintf("it holds the project's path, and the copy's has %q in it", special))
	}
	moved, err = fitInterpreter(moved)
	return bytes.NewReader(moved), err
}

// takesSpaces reports whether a file is known to have each path in quotes, or on a line of its own.
func takesSpaces(rel string) bool {
	return path.Base(rel) == "pyvenv.cfg" || strings.Contains(rel, "/site-packages/")
}

func readUpTo(file *os.File, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if err == io.EOF {
		err = nil
	}
	return data[:n], err
}

// pathsNamed returns the paths that decide whose code runs: a script's interpreter, and an editable install's sources.
func pathsNamed(rel string, text []byte) []string {
	if interpreter, isScript := bytes.CutPrefix(text, []byte("#!")); isScript {
		line, _, _ := bytes.Cut(interpreter, []byte("\n"))
		return strings.Fields(string(line))
	}
	switch name := path.Base(rel); {
	case isPathFile(name):
		return linesOf(text)
	case isEditableHook(name):
		return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\'' || c == '"' })
	}
	return nil
}

// fitInterpreter has sh start a Python script whose first line has grown too long for the kernel.
func fitInterpreter(text []byte) ([]byte, error) {
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	command, isScript := strings.CutPrefix(string(line), "#!")
	if !isScript || len(line) <= maxInterpreterLine {
		return text, nil
	}
	if !strings.Contains(command, "/bin/python") && !strings.Contains(command, "/bin/pypy") {
		return nil, unmendable("the path of its interpreter would be too long")
	}
	// To Python, the second line is a string.
	return append(fmt.Appendf(nil, "#!/bin/sh\n'''exec' %s \"$0\" \"$@\" #'''\n", command), rest...), nil
}

// Mend is for files that were put in the copy after it was filled, as they were in the original. Those that git
// ignores are mended as Fill would have. The others are left as they are, but for links and manifests.
// Paths are below the root, with slashes, and may be absent. A file that is mended gets a new time.
func (c Copy) Mend(paths []string, isIgnored func(rel string) bool) (Report, error) {
	f := &filler{Copy: c}
	for _, rel := range paths {
		info, err := nolinks.Lstat(c.inCopy(rel))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case info.Mode().IsRegular() && isIgnored(rel):
			err = f.mendIgnored(rel, info)
		default:
			err = f.mendCheckedOut(rel)
		}
		if err != nil {
			return Report{}, fmt.Errorf("mending %s: %w", rel, err)
		}
	}
	return f.report, nil
}

func (f *filler) mendIgnored(rel string, info fs.FileInfo) error {
	file, err := open(f.inCopy(rel))
	if err != nil {
		return err
	}
	defer file.Close()
	mended, err := f.mendCarried(rel, file, info.Size())
	if reason, ok := errors.AsType[unmendable](err); ok {
		f.noteGap(rel, string(reason))
		return f.remove(rel)
	}
	if err != nil || mended == nil {
		return err
	}
	dir, err := nolinks.OpenDir(f.inCopy(path.Dir(rel)))
	if err != nil {
		return err
	}
	defer dir.Close()
	return replace(dir, info, mended)
}

// mendCheckedOut makes a link's or a manifest's paths into the project relative. They are then right in the
// original too, so it does no harm if they are committed.
func (f *filler) mendCheckedOut(rel string) error {
	dir, err := nolinks.OpenDir(f.inCopy(path.Dir(rel)))
	if err != nil {
		return err
	}
	defer dir.Close()
	name := path.Base(rel)
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}

	edited := false
	if info.Mode().Type() == fs.ModeSymlink {
		edited, err = f.mendCheckedOutLink(dir, rel)
	} else if info.Mode().IsRegular() && isManifest(name) && info.Size() <= maxText {
		edited, err = f.mendManifest(dir, rel, info)
	}
	if edited {
		f.report.Edited = append(f.report.Edited, rel)
	}
	return err
}

func (c Copy) mendCheckedOutLink(dir *os.Root, rel string) (edited bool, err error) {
	name := path.Base(rel)
	target, err := dir.Readlink(name)
	if err != nil {
		return false, err
	}
	mended := c.mendTarget(rel, target)
	if mended == target || filepath.IsAbs(mended) {
		return false, nil
	}
	if err := dir.Remove(name); err != nil {
		return false, err
	}
	return true, dir.Symlink(mended, name)
}

func (c Copy) mendManifest(dir *os.Root, rel string, info fs.FileInfo) (edited bool, err error) {
	if !c.isDistinctive() && !namesOnlyDependencies(info.Name()) {
		return false, nil
	}
	text := readText(c.inCopy(rel))
	toRoot, _ := filepath.Rel(filepath.Dir(c.inSource(rel)), c.Source)
	toRoot = filepath.ToSlash(toRoot)
	moved := move{from: "file://" + c.Source, to: "file:" + toRoot}.apply(text)
	moved = move{from: c.Source, to: toRoot}.apply(moved)
	if bytes.Equal(moved, text) {
		return false, nil
	}
	return true, replace(dir, info, bytes.NewReader(moved))
}

// replace makes a new file, since the old one may have other names.
func replace(dir *os.Root, old fs.FileInfo, content io.Reader) error {
	if err := dir.Remove(old.Name()); err != nil {
		return err
	}
	return create(dir, old.Name(), old.Mode().Perm(), content)
}
