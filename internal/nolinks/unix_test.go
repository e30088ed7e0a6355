//go:build unix

package nolinks

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func TestLinksAreRefused(t *testing.T) {
	dir := realTempDir(t)
	must(t, os.Mkdir(dir+"/d", 0o755))
	must(t, os.WriteFile(dir+"/d/file", nil, 0o644))
	must(t, os.Symlink("d", dir+"/l"))
	must(t, os.Symlink("file", dir+"/d/l"))
	for path, want := range map[string]error{"/d/file": nil, "/l/file": ErrLink, "/d/l": ErrLink} {
		for _, way := range []func(string, int, uint32) (int, error){open, openStepwise} {
			fd, err := way(dir+path, os.O_RDONLY, 0)
			if err != want {
				t.Errorf("%s: %v, want %v", path, err, want)
			}
			unix.Close(fd)
		}
	}
	if err := Rename(dir+"/l/file", dir+"/moved"); !errors.Is(err, ErrLink) {
		t.Errorf("renaming through a link: %v", err)
	}
	if info, err := Lstat(dir + "/d/l"); err != nil || info.Mode().Type() != os.ModeSymlink {
		t.Errorf("a link itself: %v, %v", info, err)
	}
}

func TestPathsPastTheSystemsLimit(t *testing.T) {
	dir := realTempDir(t)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	deep := strings.Repeat(strings.Repeat("n", 99)+"/", 100) + "last"
	must(t, root.MkdirAll(deep, 0o755))

	opened, err := OpenDir(dir + "/" + deep)
	must(t, err)
	defer opened.Close()
	must(t, opened.WriteFile("file", []byte("abc"), 0o644))
	if info, err := Lstat(dir + "/" + deep + "/file"); err != nil || info.Size() != 3 {
		t.Errorf("%v, %v", info, err)
	}
}
