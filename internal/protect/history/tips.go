package history

import (
	"cmp"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
	"github.com/exarch-go/exarch/internal/nolinks"
)

const (
	branchPrefix = "refs/heads/"
	// remoteDefault stands for the remote's default branch among the names of the local ones.
	remoteDefault = "remote"
	maxRefFile    = 256 << 20
)

// tips says where a repository's local branches, and its remote's default branch, are at one moment.
type tips struct {
	Branches map[string]id `json:"branches"`
	// Remote has all the settings that decide what a fetch puts under remoteDefault.
	Remote       string `json:"remote"`
	ObjectFormat string `json:"object_format"`
}

func (t tips) equal(u tips) bool {
	return t.Remote == u.Remote && t.ObjectFormat == u.ObjectFormat && maps.Equal(t.Branches, u.Branches)
}

// A tipReader reads one repository's tips again and again. It reads only the files that have changed.
type tipReader struct {
	common string
	format refs.Format // as of the last reading
	config cache[[]gitfile.Entry]
	loose  cache[string]
	packed cache[map[string]string] // of packed-refs, or of the list of reftables
}

// A cache holds what was made of some files, by path.
type cache[T any] map[string]cached[T]

type cached[T any] struct {
	stamp filestamp.Stamp
	value T
}

// get returns what parse makes of a file, or the zero value if there is no such file.
func (c cache[T]) get(path string, parse func(text string) T) (value T) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return value
	}
	stamp := filestamp.Of(info)
	if earlier := c[path]; earlier.stamp == stamp {
		return earlier.value
	}
	file, err := os.OpenFile(path, nolinks.ReadEntry, 0)
	if err != nil {
		return value
	}
	defer file.Close()
	stamp = stamp.Settled()
	text, _ := io.ReadAll(io.LimitReader(file, maxRefFile))
	value = parse(string(text))
	c[path] = cached[T]{stamp: stamp, value: value}
	return value
}

func newTipReader(common string) *tipReader {
	return &tipReader{
		common: common,
		config: cache[[]gitfile.Entry]{},
		loose:  cache[string]{},
		packed: cache[map[string]string]{},
	}
}

func (r *tipReader) read() tips {
	config := r.readConfig()
	r.format = refs.FormatOf(config)
	t := tips{Branches: map[string]id{}, ObjectFormat: objectFormat(r.format)}

	// Loose refs come first, since git packs a ref before it removes the loose file.
	values := r.looseBranches()
	packed := r.readPacked()
	for name, value := range packed {
		if values[name] == "" && strings.HasPrefix(name, branchPrefix) {
			values[name] = value
		}
	}
	t.Remote, values[remoteDefault] = r.defaultBranch(config, packed)

	// A symbolic ref is left out, since it could follow any other.
	for name, value := range values {
		if r.format.IsID(value) {
			t.Branches[name] = value
		}
	}
	return t
}

func (r *tipReader) lookUp(name string, packed map[string]string) string {
	return cmp.Or(r.readLoose(filepath.Join(r.common, name)), packed[name])
}

// readLoose returns the value in a ref's own file, or "" if it has none.
func (r *tipReader) readLoose(path string) string {
	text := r.loose.get(path, strings.TrimSpace)
	if text == "" {
		return ""
	}
	return r.format.ParseLoose(text)
}

func (r *tipReader) readConfig() []gitfile.Entry {
	return r.config.get(filepath.Join(r.common, "config"), func(text string) []gitfile.Entry {
		entries, _ := gitfile.ParseConfig(text)
		return entries
	})
}

// readPacked returns the values of the refs that have no file of their own.
func (r *tipReader) readPacked() map[string]string {
	file := "packed-refs"
	if r.format.Reftable {
		file = refs.TableList
	}
	return r.packed.get(filepath.Join(r.common, file), func(string) map[string]string {
		state, _ := r.format.Read(refs.Source{Read: gitdir.Dir{Path: r.common}.Read})
		return state.Values
	})
}

func objectFormat(format refs.Format) string {
	if format.IDSize == sha256.Size {
		return "sha256"
	}
	return "sha1"
}

func (r *tipReader) looseBranches() map[string]string {
	values := map[string]string{}
	filepath.WalkDir(filepath.Join(r.common, branchPrefix), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".lock") {
			values[filepath.ToSlash(path[len(r.common)+1:])] = r.readLoose(path)
		}
		return nil
	})
	return values
}

// defaultBranch returns the settings behind the remote's default branch, and that ref's value.
func (r *tipReader) defaultBranch(config []gitfile.Entry, packed map[string]string) (settings, value string) {
	remote := mainRemote(config)
	if remote == "" {
		return "", ""
	}
	prefix := "refs/remotes/" + remote + "/"
	lookUp := func(name string) string {
		if !strings.HasPrefix(name, prefix) || !filepath.IsLocal(name) {
			return ""
		}
		return r.lookUp(name, packed)
	}

	name, isKnown := strings.CutPrefix(lookUp(prefix+"HEAD"), refs.Symbolic)
	if !isKnown { // as after "git remote add"
		name = prefix + "main"
		if lookUp(name) == "" && lookUp(prefix+"master") != "" {
			name = prefix + "master"
		}
	}
	settings = name
	for _, e := range config {
		if e.Subsection == remote && (e.Key() == "remote.url" || e.Key() == "remote.fetch") {
			settings += "\n" + e.Value
		}
	}
	return digest(settings), lookUp(name) // a URL may hold a password
}

// mainRemote returns origin, or else the only remote. Any other may be a stranger's fork.
func mainRemote(config []gitfile.Entry) string {
	var remotes []string
	for _, e := range config {
		if e.Key() == "remote.url" && !slices.Contains(remotes, e.Subsection) {
			remotes = append(remotes, e.Subsection)
		}
	}
	switch {
	case slices.Contains(remotes, "origin"):
		return "origin"
	case len(remotes) == 1:
		return remotes[0]
	}
	return ""
}
