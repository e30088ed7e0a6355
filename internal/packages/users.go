package packages

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/walk"
)

// This file finds which packages use which. Manifests do not tell: go.work and npm's workspaces let a package import
// another that it does not declare, and a test may read any file. So it searches each package's text for the names
// and paths of the others. A chance match only runs a command that was not needed.

// These limit the search of one package. One that is larger is taken to use all the others.
const (
	maxSearchedBytes = 32 << 20
	maxSearchedFiles = 10_000
)

// findUsers maps each package to those that may use it. The packages in skipped are not searched, and are no users.
// A package that may use anything is a user of the root, which every change affects.
func (t *tree) findUsers(skipped map[string]bool) (users map[string][]string, ok bool) {
	known, ok := t.findNames()
	if !ok {
		return nil, false
	}
	var searches []*search
	for _, dir := range t.dirs[1:] {
		if !skipped[dir] {
			s := &search{tree: t, names: known, dir: dir, used: map[string]bool{}, queued: map[part]bool{}}
			searches = append(searches, s)
		}
	}
	walk.Parallel(slices.Clone(searches), func(s *search) []*search {
		s.run()
		return nil
	})

	users = map[string][]string{}
	for _, s := range searches {
		for used := range s.used {
			users[used] = append(users[used], s.dir)
		}
	}
	for _, group := range t.peers() {
		for _, dir := range group {
			users[dir] = append(users[dir], group...)
		}
	}
	return users, true
}

// A search finds what one package uses.
type search struct {
	tree  *tree
	names names
	dir   string
	used  map[string]bool
	// pending is what is still to be read: the package's folders, and the shared code that it refers to.
	pending []part
	queued  map[part]bool
	bytes   int
	files   int
}

// A part is those entries of a folder whose names start with prefix.
type part struct{ dir, prefix string }

func (s *search) giveUp() { s.used[rootDir] = true }

func (s *search) run() {
	s.queue(s.dir, "")
	for len(s.pending) > 0 && !s.used[rootDir] {
		next := s.pending[0]
		s.pending = s.pending[1:]
		s.readPart(next)
	}
}

func (s *search) queue(dir, prefix string) {
	wanted := part{dir: dir, prefix: prefix}
	if !s.queued[wanted] {
		s.queued[wanted] = true
		s.pending = append(s.pending, wanted)
	}
}

func (s *search) readPart(wanted part) {
	entries, err := s.tree.list(wanted.dir)
	if len(s.queued) > maxSearchedFiles || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		s.giveUp()
	}
	for _, entry := range entries {
		file := path.Join(wanted.dir, entry.Name())
		switch {
		case s.used[rootDir]:
			return
		case !strings.HasPrefix(entry.Name(), wanted.prefix), isInstalled(entry.Name()):
		case s.tree.isPackage(file):
			// A shared folder may hold packages. Those inside the package itself affect it anyway.
			s.used[file] = true
		case entry.Type() == fs.ModeSymlink:
			s.followLink(file)
		case s.tree.ignored.Ignores(file, entry.IsDir()):
		case entry.IsDir():
			s.queue(file, "")
		case entry.Type().IsRegular() && path.Ext(file) != ".md":
			s.readFile(file)
		}
	}
}

func isInstalled(name string) bool {
	return name == "node_modules" || name == ".venv" || name == ".git"
}

func (s *search) followLink(link string) {
	target, err := s.tree.files.Readlink(link)
	if err != nil || filepath.IsAbs(target) {
		s.giveUp()
		return
	}
	s.usePath(path.Join(path.Dir(link), filepath.ToSlash(target)))
}

func (s *search) readFile(name string) {
	data, err := s.read(name)
	s.bytes += len(data)
	s.files++
	if err != nil || s.bytes > maxSearchedBytes || s.files > maxSearchedFiles {
		s.giveUp()
		return
	}

	base := path.Base(name)
	listsNames := base == "go.mod" || base == "Cargo.toml" || strings.HasPrefix(base, "requirements")
	isPython := path.Ext(name) == ".py"
	for line := range strings.Lines(textfile.DecodeLossy(data)) {
		s.readLine(name, line, listsNames)
		if isPython && strings.Contains(line, "import") {
			s.readImport(line)
		}
	}
}

// read returns nothing for a binary file.
func (s *search) read(name string) ([]byte, error) {
	const sniffed = 4096
	file, err := s.tree.files.OpenFile(name, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, sniffed))
	if err != nil || strings.Contains(textfile.DecodeLossy(start), "\x00") {
		return nil, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), io.LimitReader(file, maxSearchedBytes)))
}

// isWordRune reports whether a character can be part of a package's name or path.
func isWordRune(r rune) bool {
	isLetter := (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z') || r >= utf8.RuneSelf
	return isLetter || (r >= '0' && r <= '9') || r == '_' || r == '-' || r == '.' || r == '/' || r == '@'
}

// readLine looks at every path in a line, and at the names that are in quotes or, if bare is set, at all names.
func (s *search) readLine(file, line string, bare bool) {
	for start := 0; start < len(line); start++ {
		end := start
		for end < len(line) && isWordRune(rune(line[end])) {
			end++
		}
		word := line[start:end]
		// The colon is that of an alias, as in "workspace:name@*".
		isQuoted := start > 0 && strings.IndexByte("\"'`:~#", line[start-1]) >= 0
		switch {
		case word == "", strings.HasPrefix(word, "//"): // the second is the rest of a URL
		case strings.Contains(word, "../"), word == ".." && isQuoted:
			s.readPath(file, word)
		case strings.HasPrefix(word, "./") && !isIn(s.dir, file):
			s.readPath(file, word)
		case bare, isQuoted, strings.Contains(word, "/"):
			s.readName(word)
		}
		start = end
	}
}

// readPath tries a relative path from the file's folder, as an import means it, and from the package's, as a test does.
func (s *search) readPath(file, word string) {
	relative := word[max(0, strings.Index(word, "..")):]
	fromFile := path.Join(path.Dir(file), relative)
	s.usePath(fromFile)

	fromPackage := path.Join(s.dir, relative)
	if fs.ValidPath(fromPackage) && s.tree.ownerOf(fromPackage) != rootDir {
		s.usePath(fromPackage)
	}
}

func (s *search) usePath(target string) {
	if !fs.ValidPath(target) || isIn(s.dir, target) || strings.Contains(target, "node_modules") {
		return
	}
	owner := s.tree.ownerOf(target)
	isSettings := slices.Contains([]string{".json", ".toml", ".yaml", ".yml", ".md", ".txt"}, path.Ext(target))
	switch {
	case isSettings && isIn(owner, s.dir):
		// Shared settings, such as tsconfig.json, name every package and use none.
	case owner != rootDir, target == rootDir:
		s.used[owner] = true
	default:
		// Shared code may lead on to a package. An import may leave out the extension, or give another.
		name := path.Base(target)
		s.queue(path.Dir(target), strings.TrimSuffix(name, path.Ext(name)))
	}
}

// readName takes the longest start of a word that names a package, as "a/b" does in "a/b/c" and "a" in "a@1".
func (s *search) readName(word string) {
	const longestName = 256
	word = strings.TrimPrefix(plain(word[:min(len(word), longestName)]), "./")
	for name := word; name != ""; name = name[:max(0, strings.LastIndexAny(name, "/@."))] {
		if s.use(s.names.packages[name]) {
			return
		}
	}
	// An alias, such as @app/b, usually has the name of its folder. So has a path that starts with a variable.
	if strings.HasPrefix(word, "@") || strings.Contains(word, "/") {
		for part := range strings.SplitSeq(strings.TrimPrefix(word, "@"), "/") {
			s.use(s.names.packages[part])
		}
	}
}

func (s *search) readImport(line string) {
	isSeparator := func(r rune) bool { return r == '.' || !isWordRune(r) }
	for word := range strings.FieldsFuncSeq(line, isSeparator) {
		s.use(s.names.modules[plain(word)])
	}
}

// use reports whether there was any package.
func (s *search) use(dirs []string) bool {
	for _, dir := range dirs {
		s.used[dir] = true
	}
	return len(dirs) > 0
}
