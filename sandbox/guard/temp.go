package guard

import (
	"crypto/rand"
	"io"
	"io/fs"
	"math"
	"os"
)

// A temp is a file that nobody else looks at. Where the system allows, it has no
// name, so that a listing does not show it and a kill leaves nothing behind.
type temp struct {
	*os.File
	dir       *os.Root
	name      string // empty while it has none
	elsewhere bool   // it is not in the directory of the file that it is for
}

func tempIn(dir *os.Root, perm fs.FileMode) (*temp, error) {
	if file, err := openUnnamed(dir, perm); err == nil {
		return &temp{File: file, dir: dir}, nil
	}
	name := tempName()
	file, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	return &temp{File: file, dir: dir, name: name}, nil
}

func tempName() string { return ".exarch-" + rand.Text()[:12] }

// rename gives the file a name in its directory, in place of whatever has it.
func (t *temp) rename(name string) error {
	if t.name == "" {
		interim := tempName()
		if err := linkUnnamed(t.File, t.dir, interim); err != nil {
			return err
		}
		t.name = interim
	}
	if err := t.dir.Rename(t.name, name); err != nil {
		return err
	}
	t.name = ""
	return nil
}

func (t *temp) discard() {
	t.Close()
	if t.name != "" {
		t.dir.Remove(t.name)
	}
	if t.elsewhere {
		t.dir.Close()
	}
}

// reader reads the whole file, without moving its offset.
func (t *temp) reader() io.Reader { return io.NewSectionReader(t, 0, math.MaxInt64) }
