//go:build unix

package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/exarch-go/exarch/internal/checkpoint"
)

// picture describes each entry of a tree by its mode and content.
func picture(root string) map[string]string {
	entries := map[string]string{}
	filepath.WalkDir(root, func(path string, d fs.DirEntry, _ error) error {
		info, _ := d.Info()
		content, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		entries[path[len(root):]] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	})
	return entries
}

func (b *bench) looksLike(want map[string]string, story []string) {
	b.Helper()
	got := picture(b.dir)
	for _, path := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[path] != want[path] {
			b.Fatalf("%s is %s, want %s, after\n%s", path, got[path], want[path], strings.Join(story, "\n"))
		}
	}
}

// The user works in the project and in a twin that the agent never sees. After an undo the two must be alike.
func TestUndoRestoresExactlyTheAgentsChanges(t *testing.T) {
	seeds := uint64(12)
	if os.Getenv("EXARCH_TEST_FULL") != "" {
		seeds = 150
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 36))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		shared := ""
		for line := range 20 {
			shared += fmt.Sprintf("line %d.\r\n", line)
		}
		files := map[string]string{
			".gitignore": "*.log\n",
			"a":          "one\n",
			"b.log":      "one\xE9",
			"d/a":        "\x00one",
			"d/e/b.log":  "",
			"both":       shared,
			"mine/u0":    "u",
		}
		b := newBench(t, files)
		twin := newBench(t, files)
		b.ws.Checkpoints.BeginTask("random")
		var story []string
		for step := range 25 {
			path := func() string { return pick("", "", "d/", "d/e/", "n/") + pick("a", "b.log", "c", "d", "e", "n") }
			p := path()
			q := path()
			fresh := fmt.Sprint("text", step)
			source := pick(
				"echo "+fresh+" > "+p, "echo "+fresh+" >> "+p, "edit-replace "+p+" one "+fresh,
				"let l = view-hash "+p+" 1 2; edit-hash "+p+" [[hash: $l[0][hash], line: "+fresh+"]]",
				fmt.Sprintf("edit-replace both 'line %d.' %s", 2*random.IntN(10), fresh),
				"sh -c 'printf "+fresh+" 1<>"+p+"'", "rm -rf "+p, "mv "+p+" "+q, "cp -R "+p+" "+q, "mkdir -p "+p,
				"chmod "+pick("700", "755", "4711", "1777")+" "+p,
				"ln -sfn "+pick("a", "d", "nowhere", "c")+" "+p,
				"ln "+p+" "+q,
				"atomically { rm -rf "+p+"; echo "+fresh+" > "+q+"; "+pick("true", "^false")+" }",
			)
			b.work(source)
			mine := pick(
				"true",
				"mkdir -p mine; echo "+fresh+" >>mine/u"+pick("0", "1"),
				"rm -rf mine/u0",
				"echo "+fresh+" >u.log",
				"chmod 600 both",
				fmt.Sprintf("sed 's/line %d\\./%s/' both >u.tmp; cat u.tmp >both; rm u.tmp",
					2*random.IntN(10)+1, "my"+fresh),
			)
			for _, dir := range []string{b.dir, twin.dir} {
				cmd := exec.Command("sh", "-ec", mine)
				cmd.Dir = dir
				b.must(cmd.Run())
			}
			story = append(story, "agent: "+source, "user: "+mine)
		}
		before := picture(b.dir)
		_, err := b.ws.Checkpoints.Undo(t.Context(), checkpoint.Request{})
		if !errors.Is(err, checkpoint.ErrNothingToUndo) {
			b.must(err)
			b.looksLike(picture(twin.dir), story)
			_, err = b.ws.Checkpoints.Undo(t.Context(), checkpoint.Request{Redo: true})
			b.must(err)
			b.looksLike(before, append(story, "redo"))
		}
		b.ws.Close()
	}
}

// A limit on the size of files stands for a full disk: writes fail part of the way through.
func TestAFailedWriteLosesNothing(t *testing.T) {
	content := "old\n" + strings.Repeat("x", 8192)
	if dir := os.Getenv("WORKSPACE_TEST_DIR"); dir != "" {
		b := newBench(t, nil)
		b.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: 4096}))
		for _, name := range []string{"plain", "linked"} {
			b.fails("edit-replace "+dir+"/"+name+" old new", "too large")
		}
		return
	}
	b := newBench(t, map[string]string{"plain": content, "linked": content})
	b.must(os.Link(b.path("linked"), b.path("other")))
	before := picture(b.dir)
	cmd := exec.Command(os.Args[0], "-test.run=TestAFailedWriteLosesNothing")
	cmd.Env = append(os.Environ(), "WORKSPACE_TEST_DIR="+b.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	b.looksLike(before, nil)
}

func TestAKillInMidWriteLosesNothing(t *testing.T) {
	if dir := os.Getenv("WORKSPACE_TEST_DIR"); dir != "" {
		newBench(t, nil).call("sh -c 'echo half; kill -9 " + fmt.Sprint(os.Getpid()) + "' > " + dir + "/f")
		return
	}
	b := newBench(t, map[string]string{"f": "whole"})
	cmd := exec.Command(os.Args[0], "-test.run=TestAKillInMidWriteLosesNothing")
	cmd.Env = append(os.Environ(), "WORKSPACE_TEST_DIR="+b.dir, "TMPDIR="+t.TempDir())
	if err := cmd.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatal(err)
	}
	b.holds("f", "whole")
}

func TestAnEditAndItsUndoKeepTheGroup(t *testing.T) {
	groups, _ := os.Getgroups()
	groups = slices.DeleteFunc(groups, func(id int) bool { return id == os.Getegid() })
	if os.Geteuid() == 0 {
		groups = []int{4321}
	} else if len(groups) == 0 {
		t.Skip("this user has only one group")
	}
	b := newBench(t, map[string]string{"f": "old"})
	b.must(os.Chown(b.path("f"), -1, groups[0]))
	hasGroup := func(want string) {
		if info, _ := os.Stat(b.path("f")); int(info.Sys().(*syscall.Stat_t).Gid) != groups[0] {
			t.Errorf("the %s file has lost its group", want)
		}
		b.holds("f", want)
	}
	b.ws.Checkpoints.BeginTask("edit")
	b.work("edit-replace f old new")
	hasGroup("new")
	b.ws.Checkpoints.Undo(t.Context(), checkpoint.Request{})
	hasGroup("old")
}
