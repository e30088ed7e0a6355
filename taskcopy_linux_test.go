package exarch_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/scripted"
)

// Under namespaces the ignored files are in an overlay's lower layer, which the second process mounts anew.
func TestALaterProcessUndoesWhatATaskDidToIgnoredFiles(t *testing.T) {
	t.Parallel()
	const work = "sh -ec 'echo new | tee code data/a/file node_modules/a/file; mv data/b data/e; rm -r data/c; " +
		"mv node_modules/b node_modules/e; rm -r node_modules/c; chmod +x data/a/file; mv data moved'"
	options, _ := project(t, scripted.Turns(call(work), say("done")))
	const files = `git init -q; printf 'data\nnode_modules\n' > .gitignore; echo old > code
		for dir in data/a data/b data/c node_modules/a node_modules/b node_modules/c; do
			mkdir -p $dir; echo $dir > $dir/file
		done`
	const list = `for file in $(find * -type f | sort); do echo $(stat -c '%n %a' $file) $(cat $file); done`
	user := exec.Command("sh", "-ec", files+"; "+list)
	user.Dir = options.Dir
	want, err := user.Output()
	must(t, err)

	tasks, id := startTask(t, options, "work")
	ctx := t.Context()
	a := attach(t, tasks, id, nil)
	_, err = a.Wait(ctx)
	must(t, err)
	must(t, tasks.Stop(ctx, id))
	look := func() string {
		var output strings.Builder
		_, err := a.Command(ctx, "sh -c #'"+list+"'#", &output)
		must(t, err)
		return output.String()
	}
	if changed := look(); !strings.Contains(changed, "moved/e/file") {
		t.Fatalf("before the undo it has:\n%s", changed)
	}
	_, err = a.Undo(ctx, exarch.UndoOptions{})
	must(t, err)
	if got := look(); got != string(want) {
		t.Errorf("it has:\n%s\nand had:\n%s", got, want)
	}
}
