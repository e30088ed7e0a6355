//go:build unix

package landing

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// A lab is a project and a place for its tasks.
type lab struct {
	testing.TB
	store tasks.Store
	count int
}

// files describe a tree. A content that starts with "->" is a link's target, and one that starts with "#!" may be run.
// In a change, gone removes a path.
type files map[string]string

const gone = "(gone)"

func newLab(t testing.TB, project files) *lab {
	home := grant.RealPath(t.TempDir())
	dirs, err := state.FindDirs(func(name string) string { return map[string]string{"HOME": home}[name] })
	l := &lab{TB: t, store: tasks.Store{Dirs: dirs, Project: filepath.Join(home, "project")}}
	l.must(err)
	l.must(os.Mkdir(l.store.Project, 0o777))
	l.edit(project)
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) edit(changes files) { l.write(l.store.Project, changes) }

func (l *lab) write(root string, changes files) {
	l.Helper()
	for name := range changes {
		os.RemoveAll(join(root, name))
	}
	for name, content := range changes {
		if content == gone {
			continue
		}
		real := join(root, name)
		l.must(os.MkdirAll(filepath.Dir(real), 0o777))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			l.must(os.Symlink(target, real))
		} else {
			l.must(os.WriteFile(real, []byte(content), withExecutable(0o644, strings.HasPrefix(content, "#!"))))
		}
	}
}

// read is the opposite of write. It marks a file whose mode does not go with its content.
func (l *lab) read(root string) files {
	found := files{}
	l.must(filepath.WalkDir(root, func(real string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" {
			return fs.SkipDir
		}
		f, err := look(real)
		content, _ := f.Bytes()
		text := string(content)
		if f.IsLink() {
			text = "->" + text
		} else if f.IsExecutable() != strings.HasPrefix(text, "#!") {
			text += " (other mode)"
		}
		if f.Exists {
			found[filepath.ToSlash(real[len(root)+1:])] = text
		}
		return err
	}))
	return found
}

func (l *lab) expect(root string, want files) {
	l.Helper()
	if got := l.read(root); !maps.Equal(got, want) {
		l.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (l *lab) same(got []string, want ...string) {
	l.Helper()
	if !slices.Equal(got, want) {
		l.Errorf("got %q, want %q", got, want)
	}
}

func (l *lab) git(input string, args ...string) string {
	l.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir = l.store.Project
	cmd.Env = []string{"HOME=" + l.store.Dirs.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.Fatalf("git %s: %v\n%s\n%s", args, err, out, input)
	}
	return string(out)
}

func (l *lab) capture() *Base {
	l.Helper()
	l.count++
	folder := l.store.Folder(fmt.Sprint("task", l.count))
	l.must(Capture(l.Context(), l.store.Dirs, folder))
	base, err := Open(folder)
	l.must(err)
	return base
}

// start gives a task a copy of all the project, which some changes make differ from it before any work is done.
func (l *lab) start(mending files) *Base {
	l.Helper()
	base := l.capture()
	l.must(os.MkdirAll(base.Tree(), 0o777))
	l.write(base.Tree(), l.read(l.store.Project))
	l.write(base.Tree(), mending)
	l.must(base.Settle(l.Context()))
	base, err := Open(base.folder)
	l.must(err)
	return base
}

func (l *lab) work(base *Base, changes files) *Work {
	l.Helper()
	l.write(base.Tree(), changes)
	work, err := base.Work(l.Context())
	l.must(err)
	return work
}

func (l *lab) content(f File) string {
	l.Helper()
	content, err := f.Bytes()
	l.must(err)
	return string(content)
}
