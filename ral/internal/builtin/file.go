package builtin

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/djherbis/times"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

func files() []eval.Function {
	const test = "String -> Bool"
	const entry = "name: String, type: `file | `dir | `symlink | `other, size: Int, mtime: Int"
	return []eval.Function{
		row("exists", test, "Whether there is anything at the path, even a broken link.",
			fileTest(world.World.Lstat, func(fs.FileInfo) bool { return true })),
		row("is-file", test, "Whether the path is a regular file.",
			fileTest(world.World.Stat, func(i fs.FileInfo) bool { return i.Mode().IsRegular() })),
		row("is-dir", test, "Whether the path is a directory.", fileTest(world.World.Stat, fs.FileInfo.IsDir)),
		row("is-link", test, "Whether the path is a symbolic link.", fileTest(world.World.Lstat, isLink)),
		row("is-readable", test, "Whether the path exists, and its mode and the grant let it be read.",
			accessTest(world.Read)),
		row("is-writable", test, "Whether the path exists, and its mode and the grant let it be written.",
			accessTest(world.Write)),
		row("file-empty", test, "Whether the file has no bytes, or the directory no entries.", fileEmpty),
		row("glob", "String -> [String]",
			"The sorted paths that match a pattern with * ? [a-z] {a,b} and **. Wildcards skip hidden names.", glob),
		row("list-dir", "String -> [["+entry+"]]", "The entries of a directory, by name. Times are Unix seconds.",
			listDir),
		row("file-info", "String -> ["+entry+", atime: Int, btime: Int, readonly: Bool, target: Opt String]",
			"Describes a path without following a link. A time that is not known is 0.", fileInfo),
		row("line-count", "String -> Int", "The number of lines in a file.", lineCount),
		row("extension", "String -> Opt String", "`some text after the last dot of a file's name, or `none.",
			pure(extension)),
		row("absolute-path", "String -> String", "The path from the root, without looking at the disk.",
			func(t thread, args values) (value.Value, error) {
				return value.String(filepath.Clean(t.Path(text(args[0])))), nil
			}),
		row("resolve-path", "String -> String", "The real path, with links followed. Fails if it does not exist.",
			func(t thread, args values) (value.Value, error) {
				resolved, err := t.World().RealPath(t.Path(text(args[0])))
				return value.String(resolved), pathError("cannot resolve", args[0], err)
			}),
		row("abbreviate-home", "String -> String", "The path with ~ for the home directory.",
			func(t thread, args values) (value.Value, error) {
				home, _ := t.Getenv("HOME")
				return value.String(AbbreviateHome(text(args[0]), home)), nil
			}),
		row("temp-dir", "String", "Makes a temporary directory, and gives its path.", tempDir),
		row("temp-file", "String", "Makes an empty temporary file, and gives its path.", tempFile),
		row("with-temp-dir", "{String -> g a} -> g a", "Runs a block with a temporary directory, and then removes it.",
			withTemporary(tempDir)),
		row("with-temp-file", "{String -> g a} -> g a", "Runs a block with a temporary file, and then removes it.",
			withTemporary(tempFile)),
	}
}

// AbbreviateHome writes a path below home with ~.
func AbbreviateHome(path, home string) string {
	rest, hasPrefix := strings.CutPrefix(path, home)
	if home != "" && hasPrefix && (rest == "" || rest[0] == filepath.Separator) {
		return "~" + rest
	}
	return path
}

func extension(args values) value.Value {
	name := strings.TrimLeft(filepath.Base(text(args[0])), ".") // the dot of a hidden file starts no extension
	if dotted := filepath.Ext(name); dotted != "" {
		return value.Some(value.String(dotted[1:]))
	}
	return value.Tag("none")
}

// pathError is eval.PathError, but returns nil if err is nil.
func pathError(action string, path value.Value, err error) error {
	if err == nil {
		return nil
	}
	return eval.PathError(action, text(path), err)
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

// fileTest makes the body of a test of a path. It fails where it cannot tell, as under a denial,
// because false would be a wrong answer.
func fileTest(stat func(world.World, string) (fs.FileInfo, error), test func(fs.FileInfo) bool) body {
	return func(t thread, args values) (value.Value, error) {
		info, err := stat(t.World(), t.Path(text(args[0])))
		if text(args[0]) == "" || nolinks.IsAbsent(err) {
			return value.Bool(false), nil
		}
		return value.Bool(err == nil && test(info)), pathError("cannot examine", args[0], err)
	}
}

func accessTest(kind world.EffectKind) body {
	return func(t thread, args values) (value.Value, error) {
		path := t.Path(text(args[0]))
		if t.World().Permits(world.Effect{Kind: kind, Target: path}) != nil {
			return value.Bool(false), nil
		}
		info, err := t.World().Stat(path)
		return value.Bool(err == nil && modeAllows(info, kind == world.Write)), nil
	}
}

func fileEmpty(t thread, args values) (value.Value, error) {
	info, err := t.World().Stat(t.Path(text(args[0])))
	if err == nil && info.IsDir() {
		entries, err := t.ReadDir(text(args[0]))
		return value.Bool(len(entries) == 0), pathError("cannot list", args[0], err)
	}
	return value.Bool(err == nil && info.Size() == 0), pathError("cannot examine", args[0], err)
}

func glob(t thread, args values) (value.Value, error) {
	patterns := syntax.ExpandBraces(text(args[0]))
	if patterns == nil {
		return nil, eval.Errorf("the pattern's braces make too many alternatives")
	}
	var all []string
	var denial error
	for _, pattern := range patterns {
		matches, err := t.Glob(pattern)
		all = append(all, matches...)
		denial = cmp.Or(denial, err)
	}
	slices.Sort(all)
	if all == nil && denial != nil {
		return nil, denial
	}
	return value.Strings(slices.Compact(all)), t.Poll()
}

// describeEntry returns the fields that list-dir and file-info share.
func describeEntry(info fs.FileInfo) fields {
	kind := "other"
	switch info.Mode().Type() {
	case 0:
		kind = "file"
	case fs.ModeDir:
		kind = "dir"
	case fs.ModeSymlink:
		kind = "symlink"
	}
	return fields{
		"name":  value.String(info.Name()),
		"type":  value.Tag(kind),
		"size":  value.Int(info.Size()),
		"mtime": value.Int(info.ModTime().Unix()),
	}
}

func listDir(t thread, args values) (value.Value, error) {
	entries, err := t.ReadDir(text(args[0]))
	if err != nil {
		return nil, pathError("cannot list", args[0], err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	var list values
	for _, entry := range entries {
		path := t.Path(text(args[0]) + "/" + entry.Name())
		if t.World().Permits(world.Effect{Kind: world.Read, Target: path}) != nil && entry.Type() != fs.ModeSymlink {
			continue
		}
		if info, err := t.World().Lstat(path); err == nil {
			list = append(list, value.NewRecord(describeEntry(info)))
		}
	}
	return value.NewList(list), nil
}

func fileInfo(t thread, args values) (value.Value, error) {
	path := t.Path(text(args[0]))
	info, err := t.World().Lstat(path)
	if err != nil {
		return nil, pathError("cannot examine", args[0], err)
	}
	entry := describeEntry(info)
	const anyWriteBit = 0o222
	entry["readonly"] = value.Bool(info.Mode()&anyWriteBit == 0)

	when := times.Get(info)
	entry["atime"] = value.Int(when.AccessTime().Unix())
	entry["btime"] = value.Int(0)
	if when.HasBirthTime() {
		entry["btime"] = value.Int(when.BirthTime().Unix())
	}

	entry["target"] = value.Tag("none")
	if isLink(info) {
		target, err := t.World().Readlink(path)
		if err != nil {
			return nil, pathError("cannot read the link", args[0], err)
		}
		entry["target"] = value.Some(value.String(target))
	}
	return value.NewRecord(entry), nil
}

func lineCount(t thread, args values) (value.Value, error) {
	file, err := t.World().Open(t.Context(), t.Path(text(args[0])))
	if err != nil {
		return nil, pathError("cannot read", args[0], err)
	}
	defer file.Close()
	in := textfile.LineReader(t.Stoppable(file))
	buffer := make([]byte, 256<<10)
	lines := 0
	last := byte('\n')
	for {
		n, err := in.Read(buffer)
		if n > 0 {
			lines += bytes.Count(buffer[:n], []byte{'\n'})
			last = buffer[n-1]
		}
		if err == io.EOF && last != '\n' {
			lines++
		}
		if err == io.EOF {
			return value.Int(lines), nil
		}
		if err != nil {
			return nil, pathError("cannot read", args[0], err)
		}
	}
}

func tempPath(t thread) value.String {
	return value.String(filepath.Join(t.World().TempDir(), "ral-"+strings.ToLower(rand.Text()[:12])))
}

func tempDir(t thread, _ values) (value.Value, error) {
	path := tempPath(t)
	err := t.World().Mkdir(t.Context(), string(path), 0o700)
	return path, pathError("cannot make", path, err)
}

func tempFile(t thread, _ values) (value.Value, error) {
	path := tempPath(t)
	draft, err := t.World().Create(t.Context(), string(path), world.Truncate)
	if err == nil {
		err = errors.Join(draft.File().Chmod(0o600), draft.Commit(t.Context()))
	}
	return path, pathError("cannot make", path, err)
}

func withTemporary(create body) body {
	return func(t thread, args values) (value.Value, error) {
		return t.Guard(
			func() (value.Value, error) { return create(t, nil) },
			func(path value.Value) (value.Value, error) { return t.Apply(args[0], path) },
			func(path value.Value, _ error) error {
				err := t.World().RemoveAll(t.Context(), text(path))
				return pathError("cannot remove", path, err)
			})
	}
}
