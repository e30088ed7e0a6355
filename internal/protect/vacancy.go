package protect

import (
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/filestamp"
)

// Most protected paths do not exist, and each is checked twice for every command. One cannot come into being without a
// change to the nearest directory above it, which many of them share.

// A vacancy is proof that nothing is at a path, for as long as a directory keeps its stamp.
type vacancy struct {
	dir   string
	stamp filestamp.Stamp
}

// vacancyAt returns the zero vacancy if it has no proof.
func vacancyAt(path string) vacancy {
	dir := filepath.Dir(path)
	info, err := os.Lstat(dir)
	if os.IsNotExist(err) && dir != path {
		return vacancyAt(dir)
	}
	if err != nil || !info.IsDir() {
		return vacancy{}
	}
	stamp := filestamp.Of(info).Settled()
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		return vacancy{}
	}
	return vacancy{dir: dir, stamp: stamp}
}

// holds uses, and adds to, the stamps that have been taken in one check.
func (v vacancy) holds(stamps map[string]filestamp.Stamp) bool {
	if v.stamp == (filestamp.Stamp{}) {
		return false
	}
	if _, taken := stamps[v.dir]; !taken {
		stamps[v.dir] = filestamp.At(v.dir)
	}
	return stamps[v.dir] == v.stamp
}
