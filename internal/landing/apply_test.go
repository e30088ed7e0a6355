//go:build linux || darwin

package landing

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func (l *lab) merge(work *Work) (*Plan, *Journal) {
	l.Helper()
	dir := l.TempDir()
	plan, err := Merge(l.store.Project, work.Changes, dir)
	l.must(err)
	return plan, NewJournal(dir, "task", l.store.Project, plan.Changes, nil)
}

func TestMerge(t *testing.T) {
	l := newLab(t, files{
		"both": "1\n2\n3\n", "same": "1", "clash": "1\n", "edited": "1", "removed": "1", "binary": "\x001",
		"link": "->a", "mode": "#!1\n", "dir/a": "1",
	})
	base := l.start(nil)
	l.must(os.Chmod(join(base.Tree(), "mode"), 0o644))
	work := l.work(base, files{
		"both": "1\n2\ntask\n", "same": "2", "clash": "task\n", "edited": gone, "removed": "task", "binary": "\x00task",
		"link": "->task", "new": "task", "file/new": "task", "linked/new": "task", "dir": "task",
	})
	l.edit(files{
		"both": "user\n2\n3\n", "same": "2", "clash": "user\n", "edited": "user", "removed": gone, "binary": "\x00user",
		"link": "->user", "new": "user", "file": "user", "linked": "->dir", "dir/b": "user", "mode": "#!2\n",
	})
	l.must(os.Chmod(join(l.store.Project, "both"), 0o600))
	plan, journal := l.merge(work)
	l.same(plan.Conflicts, "binary", "clash", "dir", "edited", "file/new", "link", "linked/new", "new", "removed")
	l.same(plan.Merged, "both", "mode")

	l.must(journal.Apply())
	now := l.read(l.store.Project)
	l.same([]string{now["both"], now["mode"]}, "user\n2\ntask\n", "#!2\n (other mode)")
	if info, _ := os.Stat(join(l.store.Project, "both")); info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

// stopAfter leaves a journal as a process would that was killed after so many renames, and opens it again.
func (l *lab) stopAfter(j *Journal, count int) *Journal {
	l.Helper()
	l.must(errors.Join(j.storeVersions(), j.writeSpares(), j.enter(swapping)))
	var removals, others []step
	for _, s := range j.Steps {
		if s.After.Exists {
			others = append(others, s)
		} else {
			removals = append(removals, s)
		}
	}
	j.Steps = slices.Concat(removals, others)[:count]
	l.must(j.swapAll())
	found, err := OpenJournal(j.dir)
	l.must(err)
	return found
}

func TestRandomChangesAreMadeWholeOrNotAtAll(t *testing.T) {
	for seed := range 6 {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		old, next := randomTree(random), randomTree(random)
		l := newLab(t, old)
		work := l.work(l.start(nil), becoming(old, next))
		for _, count := range []int{random.IntN(len(work.Changes)), len(work.Changes)} {
			_, journal := l.merge(work)
			l.must(l.stopAfter(journal, count).Recover())
			l.expect(l.store.Project, old)
		}
		_, journal := l.merge(work)
		l.must(journal.Apply())
		l.expect(l.store.Project, next)
	}
}

func TestAnEditAfterTheMergeIsNotOverwritten(t *testing.T) {
	for _, edit := range []files{{"b": "user"}, {"b": gone}, {"c": "user"}, {"d": "user"}, {"e": "user"}} {
		l := newLab(t, files{"a": "1", "b": "1", "c": "1"})
		_, journal := l.merge(l.work(l.start(nil), files{"a": "2", "b": "2", "c": gone, "d": "2", "e/f": "2"}))
		l.edit(edit)
		want := l.read(l.store.Project)
		if err := journal.Apply(); !errors.Is(err, ErrEdited) || journal.IsApplied() {
			t.Errorf("%v: %v", edit, err)
		}
		l.expect(l.store.Project, want)
	}
}

func TestEditsToAHalfChangedTreeAreKept(t *testing.T) {
	l := newLab(t, files{"merges": "1\n2\n3\n", "clashes": "1\n", "removed": "1"})
	_, journal := l.merge(l.work(l.start(nil), files{"merges": "task\n2\n3\n", "clashes": "task\n", "removed": gone}))
	journal = l.stopAfter(journal, 3)
	l.edit(files{"merges": "task\n2\nuser\n", "clashes": "user\n", "removed": "user"})
	l.must(journal.Recover())
	want := files{"merges": "1\n2\nuser\n", "clashes": "user\n", "removed": "user"}
	maps.Copy(want, files{journal.Kept[0]: "1\n", journal.Kept[1]: "1"})
	l.expect(l.store.Project, want)
}

func TestALateWriteToTheOldFileIsKept(t *testing.T) {
	l := newLab(t, files{"log": "1\n2\n3\n"})
	_, journal := l.merge(l.work(l.start(nil), files{"log": "task\n2\n3\n"}))
	open, err := os.OpenFile(join(l.store.Project, "log"), os.O_WRONLY|os.O_APPEND, 0)
	l.must(err)
	l.must(journal.goForward())
	open.WriteString("user\n")
	l.must(errors.Join(open.Close(), journal.Recover()))
	l.expect(l.store.Project, files{"log": "task\n2\n3\nuser\n"})
}

func TestAReplacedFileKeepsItsAttributes(t *testing.T) {
	l := newLab(t, files{"a": "1"})
	real := join(l.store.Project, "a")
	if err := unix.Setxattr(real, "user.note", []byte("kept"), 0); err != nil {
		t.Skip(err)
	}
	_, journal := l.merge(l.work(l.start(nil), files{"a": "2"}))
	l.must(journal.Apply())
	value := make([]byte, len("kept"))
	_, err := unix.Getxattr(real, "user.note", value)
	l.must(err)
	l.same([]string{string(value), l.read(l.store.Project)["a"]}, "kept", "2")
}

func TestAnUpdateLeavesOnlyTheTasksWork(t *testing.T) {
	l := newLab(t, files{"go.mod": "/abs\n\n1\n", "edited": "1", "removed": "1", "dir/a": "1"})
	base := l.start(files{"go.mod": "./rel\n\n1\n"})
	l.work(base, files{"edited": "task", "removed": gone, "taken": "task"})
	l.edit(files{"go.mod": "/abs\n\n2\n", "edited": gone, "removed": "user", "taken/a": "user", "dir": "user"})
	update, err := base.Update(t.Context(), func(string) bool { return true })
	l.must(err)
	l.same(update.Blocked, "taken/a")
	l.expect(base.Tree(), files{
		"go.mod": "./rel\n\n2\n", "dir": "user", "taken": "task", "edited" + AsideSuffix: "task", "removed": "user",
		"removed" + AsideSuffix: "This task had removed the file.\n",
	})
	base, err = Open(base.folder)
	l.must(err)
	work := l.work(base, nil)
	l.same(work.Paths(), "edited"+AsideSuffix, "removed"+AsideSuffix, "taken")
	l.same(work.Unresolved(), "edited"+AsideSuffix, "removed"+AsideSuffix)
}
