//go:build linux || darwin

package landing

import (
	"fmt"
	"testing"
)

func lines(name, first, last string) string {
	const format = "%s\n%s has a long second line\nand a third in %[2]s\nand then a fourth\n%s\n"
	return fmt.Sprintf(format, first, name, last)
}

func TestAnEditFollowsTheOtherSidesRename(t *testing.T) {
	project := files{}
	for _, name := range []string{"moved", "reworked", "split", "hidden", "taken", "clash"} {
		project[name] = lines(name, "1", "2")
	}
	l := newLab(t, project)
	base := l.start(nil)
	work := l.work(base, files{
		"moved": lines("moved", "task", "2"), "reworked": lines("reworked", "task", "2"),
		"split": lines("split", "task", "2"), "hidden": lines("hidden", "task", "2"),
		"taken": gone, "lib/taken": lines("taken", "task", "2"),
		"clash": gone, "lib/clash": lines("clash", "task", "2"),
	})
	l.edit(files{
		"moved": gone, "src/moved": project["moved"],
		"reworked": gone, "renamed": lines("reworked", "1", "user"),
		"split": gone, "one": project["split"], "two": project["split"],
		"hidden": gone, "secret": project["hidden"],
		"taken": lines("taken", "1", "user"), "clash": lines("clash", "user", "2"),
	})
	now, err := Now(l.Context(), l.store.Dirs, l.store.Project)
	l.must(err)
	followed := base.FollowRenames(work, now, func(rel string) bool { return rel != "secret" })

	plan, journal := l.merge(&Work{Changes: followed})
	l.same(plan.Conflicts, "clash", "hidden", "split")
	l.same(plan.Merged, "lib/taken", "renamed")
	l.must(journal.Apply())
	got := l.read(l.store.Project)
	for name, want := range (files{
		"src/moved": lines("moved", "task", "2"),
		"renamed":   lines("reworked", "task", "user"),
		"lib/taken": lines("taken", "task", "user"),
		"moved":     "",
		"taken":     "",
	}) {
		if got[name] != want {
			t.Errorf("%s has %q", name, got[name])
		}
	}
}
