//go:build unix

package landing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/state"
)

func TestSourcesAreTrackedOrNotIgnored(t *testing.T) {
	l := newLab(t, files{
		".gitignore": "*.log\nbuild/\n.env\n", ".env": "s", "a.log": "", "kept.log": "", "new": "", "local": "",
		"build/keep": "", "build/out": "", "node_modules/x/i.js": "", "src/__pycache__/a.pyc": "", "dist/x": "",
		"lib/.gitignore": "*.o\n", "lib/a.o": "", "lib/forced.o": "",
	})
	l.git("", "init", "-q")
	l.git("", "add", "-f", "kept.log", "build/keep")
	l.git("", "commit", "-qm", "first")
	l.git("", "worktree", "add", "-q", "other")
	l.git("", "-C", "lib", "init", "-q")
	l.git("", "-C", "lib", "add", "-f", "forced.o")
	l.edit(files{".git/info/exclude": "local\n"})
	base := l.capture()
	l.same(pathsOf(base.Files),
		".gitignore", "build/keep", "dist/x", "kept.log", "lib/.gitignore", "lib/forced.o", "new")
	l.same(base.Others, ".env", "a.log", "build/out", "lib/a.o", "local", "node_modules", "other", "src/__pycache__")
}

func TestSourcesWithoutGit(t *testing.T) {
	l := newLab(t, files{
		".gitignore": "*.log\n", "a.log": "", "dist/x": "", "src/build/a.py": "", "web/package.json": "",
		"web/dist/x": "", "web/node_modules/x": "",
	})
	l.same(pathsOf(l.capture().Files), ".gitignore", "src/build/a.py", "web/package.json")
}

func TestEditsTakeALaterCopyBack(t *testing.T) {
	l := newLab(t, files{".gitignore": ".env\n", "same": "1", "edited": "1", "removed": "->same", "x/y": "1"})
	base := l.capture()
	l.edit(files{"edited": "2", "removed": gone, "new": "2", ".env": "2"})
	edits, err := base.Edits(t.Context(), l.store.Project)
	l.must(err)
	var got []string
	for _, edit := range edits {
		var content strings.Builder
		l.must(edit.Content(&content))
		got = append(got, fmt.Sprint(edit.Path, " ", edit.Remove, " ", &content))
	}
	l.same(got, "edited false 1", "new true ", "removed false same")
}

func TestTasksShareContents(t *testing.T) {
	l := newLab(t, files{"large": strings.Repeat("x", 10_000), "small": "1"})
	for filestamp.At(join(l.store.Project, "large")).Settled() == (filestamp.Stamp{}) {
		time.Sleep(time.Millisecond)
	}
	first := l.capture()
	l.edit(files{"small": "2"})
	second := l.capture()
	pack := second.Files["large"].Pack
	info, err := os.Stat(filepath.Join(second.dir, pack))
	l.must(err)
	if links := filestamp.StatusOf(info).Links; links != 2 || len(state.Glob(second.dir, "*.pack")) != 2 {
		t.Errorf("the pack has %d names", links)
	}
	l.same([]string{l.content(first.Files["small"]), l.content(second.Files["small"])}, "1", "2")
	l.must(os.RemoveAll(first.folder.Private))
	l.same([]string{l.content(second.Files["large"])}, strings.Repeat("x", 10_000))
}

func TestALargeFileIsStoredWithTheCopy(t *testing.T) {
	large := strings.Repeat("x", maxEager+1)
	l := newLab(t, files{"large": large})
	base := l.start(nil)
	l.edit(files{"large": gone})
	if work := l.work(base, files{"large": "small"}); l.content(work.Changes[0].Before) != large {
		t.Error("its content is lost")
	}
}

func TestIgnoreRulesCannotBeBent(t *testing.T) {
	l := newLab(t, files{".gitignore": ".env*\n", ".env": "secret", "sub/a": "", "untracked": "1"})
	l.git("", "init", "-q")
	base := l.start(nil)
	l.edit(files{".git/info/exclude": "untracked\n"})
	work := l.work(base, files{
		".gitignore": "hidden\n", ".env": "other", ".env.local": "new", "hidden": "work", "sub/.gitignore": "!.env\n",
		"sub/.env": "new", "untracked": "2", "sub/.git/config": "", "sub/.GIT/config": "",
	})
	l.same(work.Paths(), ".gitignore", "sub/.gitignore")
	l.same(work.LeftOut, ".env.local", "hidden", "sub/.env", "untracked")

	l.edit(files{".gitignore": gone, ".env": gone})
	l.same(l.work(base, nil).Paths(), ".env.local", ".gitignore", "sub/.env", "sub/.gitignore")
}

func TestWhatMadeTheCopyIsNoWork(t *testing.T) {
	l := newLab(t, files{"go.mod": "/abs\n1\n", "Gemfile": "/abs\n", "secret": "s", "hidden": "h"})
	base := l.start(files{"go.mod": "./rel\n1\n", "Gemfile": "./rel\n", "secret": gone, "hidden": gone, "made": ""})
	l.same(l.work(base, nil).Paths())
	work := l.work(base, files{"go.mod": "./rel\n2\n", "secret": "mine"})
	l.same(work.Paths(), "go.mod")
	l.same([]string{l.content(work.Changes[0].After)}, "/abs\n2\n")
	l.same(work.LeftOut, "secret")
}

func TestNoLinkIsFollowed(t *testing.T) {
	l := newLab(t, files{"dir/a": "1"})
	outside := t.TempDir()
	l.write(outside, files{"a": "secret"})
	work := l.work(l.start(nil), files{"dir": "->" + outside})
	l.same(work.Paths(), "dir", "dir/a")
	if !work.Changes[0].After.IsLink() || work.Changes[1].After.Exists {
		t.Errorf("got %+v", work.Changes)
	}
}
